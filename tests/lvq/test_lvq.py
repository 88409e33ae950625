"""Learning vector quantization, against the reference and against analytically computed steps."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_digits

import somforge as sf
from somforge import lvq
from somforge.reference import lvq as reference
from support.problems import METRICS, add_missing_values, make_blobs, problems, rates

RULES = ["lvq1", "olvq1", "lvq2", "lvq3"]
SEEDS = st.integers(0, 999)


def make_chain_map(codebook, labels, **options):
    return sf.Map(sf.Grid(1, len(labels), "rect"), codebook, labels=labels, **options)


def make_overlapping_classes(row_count, feature_count, class_count, seed):
    """Classes of unequal size and spread."""
    rng = np.random.default_rng(seed)
    y = (class_count * rng.random(row_count) ** 2).astype(int)
    spread, centers = (
        rng.uniform(0.3, 2, (class_count, 1)),
        2 * rng.normal(size=(class_count, feature_count)),
    )
    return centers[y] + spread[y] * rng.normal(size=(row_count, feature_count)), y


def train_core_and_reference(problem, rule, steps, seed, **options):
    rng = np.random.default_rng(seed)
    labels, y = rng.integers(2, size=len(problem.codebook)), rng.integers(3, size=len(problem.X))
    y[0] = labels[0]
    options |= {"order": rng.integers(len(y), size=steps), "sample_weight": problem.weights}
    som = lvq.train(problem.make_map().replace(labels=labels), problem.X, y, rule, **options)
    assert_array_equal(som.labels, labels)
    arrays = problem.codebook, labels, problem.X, y
    return som.codebook, reference.train(*arrays, rule, **options, **problem.distance_options)


@pytest.mark.parametrize("rule", RULES)
@given(
    problem=problems(dtypes=["float64"], min_units=2),
    steps=st.integers(1, 40),
    seed=SEEDS,
    rate=rates,
    window=st.sampled_from([0, 0.02, 0.3, 1]),
    epsilon=st.sampled_from([0, 0.1, 0.5]),
)
def test_lvq_train_matches_reference(rule, problem, steps, seed, rate, window, epsilon):
    rate = getattr(rate, "start", rate) if rule == "olvq1" else rate
    codebooks = train_core_and_reference(
        problem, rule, steps, seed, rate=rate, window=window, epsilon=epsilon
    )
    assert_allclose(*codebooks, rtol=1e-10, atol=1e-10)


@given(problem=problems(min_units=2), rule=st.sampled_from(RULES), seed=SEEDS)
def test_lvq_train_matches_reference_for_each_dtype_and_instruction_set(
    instruction_set, problem, rule, seed
):
    codebook, expected = train_core_and_reference(problem, rule, 3, seed, rate=0.3)
    assert codebook.dtype == problem.X.dtype
    assert_allclose(codebook, expected, rtol=0, atol=5e-6)


@pytest.mark.parametrize("metric", METRICS[1:])
@given(data=st.data(), seed=SEEDS)
def test_lvq_train_other_metrics_match_reference(metric, data, seed):
    problem = data.draw(problems(["float64"], [metric], min_units=2, min_features=3))
    rule = data.draw(st.sampled_from(RULES[:2] if metric == "dot" else RULES))
    assert_allclose(
        *train_core_and_reference(problem, rule, 10, seed, rate=0.2), rtol=0, atol=1e-10
    )


@pytest.mark.parametrize(
    ("rule", "x", "label", "expected"),
    [
        ("lvq1", 4, "a", [2, 10, 12]),
        ("lvq1", 4, "b", [-2, 10, 12]),
        # The distance ratio 4 / 6 exceeds the window bound 0.7 / 1.3; its square does not.
        ("lvq2", 4, "b", [-2, 7, 12]),
        ("lvq2", 3, "b", [0, 10, 12]),
        ("lvq2", 10, "b", [0, 10, 12]),
        ("lvq3", 10, "b", [0, 10, 11.9]),
    ],
)
def test_lvq_train_single_step_matches_known_values(rule, x, label, expected):
    initial_map = make_chain_map([[0.0], [10], [12]], list("abb"))
    som = lvq.train(initial_map, [[x]], [label], rule, steps=1, rate=0.5, window=0.3, epsilon=0.1)
    assert_allclose(som.codebook[:, 0], expected)


def test_lvq_train_olvq1_single_class_converges_to_mean():
    X = make_blobs(3000, 3)
    som = lvq.train(make_chain_map(X[:1], [0]), X, np.zeros(3000), rate=1, steps=3000)
    assert_allclose(som.codebook[0], X.mean(axis=0))


@given(problem=problems(dtypes=["float64"]), k=st.integers(1, 40), seed=SEEDS)
def test_lvq_classify_matches_reference(problem, k, seed):
    labels = np.random.default_rng(seed).integers(4, size=len(problem.codebook))
    k = min(k, len(labels))
    actual = lvq.classify(problem.make_map().replace(labels=labels), problem.X, k)
    expected = reference.classify(
        problem.codebook, labels, problem.X, k, **problem.distance_options
    )
    assert_array_equal(actual.filled(-1), expected)


def test_lvq_classify_breaks_ties_by_first_to_reach_count_and_skips_unlabeled_units():
    som = make_chain_map(np.arange(5.0)[:, None], [None, "a", "b", "b", "a"])
    votes = [lvq.classify(som, [[0]], k).tolist()[0] for k in range(1, 6)]
    assert votes == [None, "a", "a", "b", "b"]


@given(
    rows=st.integers(30, 150),
    classes=st.integers(1, 6),
    units=st.integers(1, 60),
    method=st.sampled_from(["even", "proportional"]),
    k=st.integers(1, 7),
    seed=SEEDS,
)
def test_lvq_initialize_and_balance_match_reference(rows, classes, units, method, k, seed):
    X, y = make_overlapping_classes(rows, 3, classes, seed)
    X[5::7], y[5::7] = X[0], y[0]
    initial_map = lvq.initialize(X, y, units, method, k=k, shuffle=False, keep_outvoted=False)
    codebook, labels = reference.initialize(X, y, units, method, k)
    assert_array_equal(initial_map.codebook, codebook)
    assert_array_equal(initial_map.labels, labels)
    assert len(np.unique(codebook, axis=0)) == len(codebook)
    assert lvq.spacings(initial_map) == pytest.approx(reference.spacings(codebook, labels))

    balanced = lvq.balance(initial_map, X, y, k=k, shuffle=False)
    codebook, labels = reference.balance(codebook, labels, X, y, k)
    assert_array_equal(balanced.labels, labels)
    assert_allclose(balanced.codebook, codebook, atol=1e-10)


def test_lvq_initialize_wide_rows_matches_reference():
    X, y = make_blobs(150, 5000), np.random.default_rng(0).integers(3, size=150)
    initial_map = lvq.initialize(X, y, 12, shuffle=False)
    assert_array_equal(initial_map.codebook, reference.initialize(X, y, 12)[0])


def test_lvq_initialize_fills_missing_values_and_skips_unusable_rows():
    nan = np.nan
    X = [[9, 9, nan], [nan, nan, nan], [7, 7, nan], [0, nan, nan], [1, 3, nan], [50, nan, nan]]
    y, weights = [None, "a", "a", "a", "a", "b"], [1, 1, 0, 1, 1, 1]
    initial_map = lvq.initialize(X, y, 4, k=3, shuffle=False, sample_weight=weights)
    assert_array_equal(initial_map.codebook, [[0, 3, nan], [1, 3, nan], [50, 3, nan]])
    assert initial_map.labels.tolist() == ["a", "a", "b"]
    outvoted = lvq.initialize(X, y, 4, k=3, keep_outvoted=False, sample_weight=weights)
    assert outvoted.labels.tolist() == ["a", "a"]


def test_lvq_defaults_classify_incomplete_digits_after_save_and_load(tmp_path):
    X, y = load_digits(return_X_y=True, as_frame=True)
    X, y = pd.DataFrame(add_missing_values(X, 0.05), columns=X.columns), y.astype(str)
    initial_map = lvq.initialize(X[::2], y[::2], 30)
    lvq.train(lvq.balance(initial_map, X[::2], y[::2]), X[::2], y[::2]).save(tmp_path / "lvq.npz")
    X_test = X[X.columns[::-1]][1::2]
    before, after = (
        lvq.classify(som, X_test) for som in (initial_map, sf.load(tmp_path / "lvq.npz"))
    )
    assert np.mean(after == y[1::2].to_numpy()) > 0.92 > np.mean(before == y[1::2].to_numpy())


def test_lvq_sparse_input_matches_dense():
    X, y = make_overlapping_classes(200, 6, 3, seed=0)
    X[X < 0] = 0

    def train_classifier(rows):
        som = lvq.train(lvq.balance(lvq.initialize(rows, y, 12), rows, y), rows, y, "lvq3")
        return som.codebook, lvq.classify(som, rows, 3)

    for sparse, dense in zip(train_classifier(csr_array(X)), train_classifier(X), strict=True):
        assert_array_equal(sparse, dense)


@pytest.mark.parametrize(("rule", "updated_units"), [("lvq1", [3]), ("lvq3", [3, 19])])
def test_lvq_train_ties_select_lowest_unit(instruction_set, rule, updated_units):
    codebook = np.where(np.isin(np.arange(40), [3, 19, 20, 35, 39]), 1.0, 9)[:, None]
    som = lvq.train(make_chain_map(codebook, [0] * 40), [[0]], [0], rule, steps=1)
    assert np.flatnonzero(som.codebook != codebook).tolist() == updated_units


def test_lvq_hooks_apply_to_initialize_train_and_classify():
    X, y = make_overlapping_classes(60, 3, 3, seed=0)
    amounts = []

    def adapt_vector(w, x, amount):
        amounts.append(amount)
        w += amount * (x - w)

    manhattan = sf.Hooks(distance=lambda x, w: abs(x - w).sum())
    training_hooks = sf.Hooks(adapt_vector=adapt_vector, rate=lambda step, steps: 0.125)
    initial_map = lvq.balance(lvq.initialize(X, y, 9, hooks=manhattan), X, y)
    hooked = lvq.train(initial_map, X, y, "lvq2", hooks=training_hooks)
    initial_map = lvq.balance(lvq.initialize(X, y, 9, metric="manhattan"), X, y)
    built_in = lvq.train(initial_map, X, y, "lvq2", rate=0.125)
    assert_allclose(hooked.codebook, built_in.codebook)
    assert_array_equal(lvq.classify(hooked, X, 3), lvq.classify(built_in, X, 3))
    assert set(amounts) == {0.125, -0.125}
    with pytest.raises(ValueError, match="map_distance"):
        lvq.train(initial_map, X, y, hooks=sf.Hooks(map_distance=min))


def test_lvq_is_independent_of_thread_count():
    X, y = make_overlapping_classes(20_000, 8, 5, seed=0)

    def train_classifier(**options):
        initial_map = lvq.balance(lvq.initialize(X, y, 100, **options), X, y, **options)
        return lvq.train(initial_map, X, y, "lvq3", **options).codebook

    assert_array_equal(train_classifier(seed=1, n_threads=1), train_classifier(seed=1, n_threads=3))
    assert not np.array_equal(train_classifier(seed=1), train_classifier(seed=2))


def test_lvq_train_callback_receives_labeled_snapshot_and_can_stop():
    X, y = make_overlapping_classes(50, 2, 3, seed=0)
    initial_map, records = lvq.initialize(X, y, 6), []

    def record_and_stop(progress):
        records.append((progress.done, progress.snapshot()))
        return True

    som = lvq.train(initial_map, X, y, callback=record_and_stop, checkpoints=[7])
    [(done, snapshot)] = records
    assert (done, snapshot.labels.tolist()) == (7, initial_map.labels.tolist())
    assert_array_equal(som.codebook, lvq.train(initial_map, X, y, steps=7).codebook)


INITIAL_MAP, ROWS, Y = make_chain_map([[0.0], [1]], ["0", "1"]), [[0.2], [0.9]], ["0", "1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lvq.train(INITIAL_MAP.replace(labels=None), ROWS, Y), "the map has no labels"),
        (lambda: lvq.train(INITIAL_MAP, ROWS, ["0"]), "one label for each of 2 rows"),
        (
            lambda: lvq.train(INITIAL_MAP, ROWS, [0, 1]),
            "y has none of the map's labels: it has 0, ",
        ),
        (lambda: lvq.train(INITIAL_MAP, ROWS, ["a", "b"]), "y has none of the map's labels"),
        (lambda: lvq.train(INITIAL_MAP, ROWS, [None, None]), "none of the rows has a label"),
        (lambda: lvq.train(INITIAL_MAP, [[0], [np.inf]], Y), "infinite value at row 1"),
        (lambda: lvq.train(INITIAL_MAP, np.eye(2), Y), "X has 2 features"),
        (lambda: lvq.train(INITIAL_MAP, ROWS, Y, "lvq4"), "rule must be one of"),
        (lambda: lvq.train(INITIAL_MAP, ROWS, Y, rate=sf.Linear(0.3, 0)), "olvq1 adjusts"),
        (lambda: lvq.train(INITIAL_MAP, ROWS, Y, "lvq2", window=np.nan), "window must be"),
        (lambda: lvq.train(INITIAL_MAP, ROWS, Y, "lvq3", epsilon=2), "epsilon must be"),
        (lambda: lvq.train(INITIAL_MAP.replace(metric="dot"), ROWS, Y, "lvq2"), "dot metric"),
        (lambda: lvq.train(make_chain_map([[0.0]], ["0"]), ROWS, Y, "lvq2"), "at least 2 units"),
        (lambda: lvq.train(INITIAL_MAP, [[0.5]] * 50, ["0"] + ["z"] * 49, steps=10**4), "diverged"),
        (lambda: lvq.initialize(ROWS, Y, 0), "units must be"),
        (lambda: lvq.initialize(ROWS, Y, k=0), "k must be at least 1"),
        (lambda: lvq.initialize(ROWS, [None, None]), "none of the 2 rows has a label"),
        (lambda: lvq.initialize([[0], [np.inf]], Y), "infinite value at row 1"),
        (lambda: lvq.initialize(ROWS, Y, sample_weight=[0, 0]), "no rows to use"),
        (lambda: lvq.classify(INITIAL_MAP, ROWS, 3), "k must be from 1 to the 2 units"),
        (
            lambda: lvq.classify(INITIAL_MAP.replace(labels=[None, None]), ROWS),
            "none of the 2 units",
        ),
    ],
)
def test_lvq_rejects_invalid_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
