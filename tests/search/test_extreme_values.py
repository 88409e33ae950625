"""Values near 1e30 and 1e-30, whose squares do not fit a float32, never give a wrong winner."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import somforge as sf
from somforge import lvq, reference
from support.problems import METRICS, make_blobs

GRID = sf.Grid(6, 6)
parametrize_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def make_extreme_problems(feature_count, dtype):
    """Return (name, codebook, X) tuples."""
    units, X = np.split(make_blobs(100, feature_count), [GRID.units])
    magnitudes = 1e-30, 1, 1e30
    problems = {f"units {a}, rows {b}": (units * a, X * b) for a in magnitudes for b in magnitudes}
    for magnitude, outlier_magnitude in [(1, 1e30), (1e-30, 1), (1e-30, 1e30)]:
        one_unit = np.vstack(
            [units[:3] * magnitude, units[3] * outlier_magnitude, units[4:] * magnitude]
        )
        problems[f"one unit {outlier_magnitude}, the rest {magnitude}"] = one_unit, X * magnitude
        problems[f"one column {outlier_magnitude}, the rest {magnitude}"] = [
            np.insert(part * magnitude, 1, outlier_magnitude, axis=1) for part in (units, X)
        ]
    return [(name, w.astype(dtype), x.astype(dtype)) for name, (w, x) in problems.items()]


def assert_nearest(winners, codebook, X, metric, name):
    exact = reference.distances(codebook.astype(float), X.astype(float), metric, None)
    assert winners.min() >= 0, name
    actual, cancellation_error = exact[np.arange(len(X)), winners], 1e-5 * (metric == "cosine")
    assert_allclose(actual, exact.min(axis=1), rtol=1e-5, atol=cancellation_error, err_msg=name)


@parametrize_dtype
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # A product of 1e60 in float32.
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("feature_count", "strategy"), [(5, "brute"), (5, "pruned"), (70, "pruned")]
)
def test_search_extreme_values_finds_nearest_unit(
    set_search_strategy, strategy, feature_count, metric, dtype
):
    set_search_strategy(strategy)
    for name, codebook, X in make_extreme_problems(feature_count, dtype):
        som = sf.Map(GRID, codebook, metric)
        for winners in (
            som.predict(X),
            som.predict(csr_array(X)),
            som.winners(X, k=2)[0][:, 0],
            som.winners(X, k=GRID.units)[0][:, 0],
            np.array([som.winner(x) for x in X]),
        ):
            assert_nearest(winners, codebook, X, metric, name)


def find_online_winner(som, x):
    updated = sf.train_online(som, [x], steps=1, radius=0, rate=1).codebook
    return np.flatnonzero((updated != som.codebook).any(axis=1))


def find_lvq_winner(som, x):
    updated = lvq.train(som.replace(labels=[0] * GRID.units), [x], [0], steps=1, rate=1).codebook
    return np.flatnonzero((updated != som.codebook).any(axis=1))


@parametrize_dtype
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("find_updated_unit", [find_online_winner, find_lvq_winner])
def test_training_step_extreme_values_updates_winner(find_updated_unit, metric, dtype):
    for name, codebook, X in make_extreme_problems(5, dtype):
        winners = np.hstack([find_updated_unit(sf.Map(GRID, codebook, metric), x) for x in X[:8]])
        assert_nearest(winners, codebook, X[:8], metric, name)


def train_with_map_distance_hook(som, X, **options):
    return sf.train_online(som, X, hooks=sf.Hooks(map_distance=lambda i, j: abs(i - j)), **options)


def train_single_class_lvq(som, X, **options):
    return lvq.train(som.replace(labels=[0] * GRID.units), X, [0] * len(X), "lvq1", **options)


@pytest.mark.parametrize(
    "train", [sf.train_online, train_with_map_distance_hook, train_single_class_lvq]
)
def test_sequential_training_float32_overflow_restarts_in_float64(train):
    codebook, X = np.split(make_blobs(GRID.units + 20, 3, np.float32), [GRID.units])
    X[15] = 1e30
    options, snapshots = {"order": "sequential", "steps": 20, "checkpoints": [5, 10, 18]}, []

    def record_snapshot(progress):
        snapshots.append((progress.done, progress.snapshot().codebook.dtype))

    som = train(sf.Map(GRID, codebook), X, callback=record_snapshot, **options)
    expected = train(sf.Map(GRID, codebook.astype(np.float64)), X, **options).codebook
    assert som.codebook.dtype == np.float32
    assert_array_equal(som.codebook, expected.astype(np.float32))
    assert snapshots == [(done, np.float32) for done in (5, 10, 18, 20)]


def initialize_from_sample(X, metric):
    return sf.initialize(X, GRID, "sample", metric=metric)


def train_lvq(X, metric):
    y = X[:, 0] > np.median(X[:, 0])
    return lvq.train(lvq.initialize(X, y, 10, metric=metric), X, y)


# Under the dot metric, an updated unit has norm 1 and an empty unit keeps the data's scale.
SCALE_INVARIANT_METRICS = [metric for metric in METRICS if metric != "dot"]
TRAINERS = {
    "pca": (lambda X, metric: sf.initialize(X, GRID, metric=metric), METRICS),
    "train": (lambda X, metric: sf.train(X, GRID, metric=metric), METRICS),
    "online": (
        lambda X, metric: sf.train_online(initialize_from_sample(X, metric), X, steps=500),
        SCALE_INVARIANT_METRICS,
    ),
    "batch": (
        lambda X, metric: sf.train_batch(initialize_from_sample(X, metric), X),
        ["euclidean", "cosine", "dot", "correlation"],
    ),
    "compete": (
        lambda X, metric: sf.compete(initialize_from_sample(X, metric), X),
        ["euclidean", "cosine", "correlation"],
    ),
    "refine": (
        lambda X, metric: sf.refine(initialize_from_sample(X, metric), X),
        SCALE_INVARIANT_METRICS,
    ),
    "lvq": (train_lvq, SCALE_INVARIANT_METRICS),
}


@parametrize_dtype
@pytest.mark.parametrize(("trainer", "metrics"), TRAINERS.values(), ids=TRAINERS)
def test_training_is_invariant_to_power_of_two_scaling(trainer, metrics, dtype):
    """A power of two changes no rounding, except where float32 rows are normalized."""
    X = make_blobs(200, 5, dtype)
    for metric in metrics:
        expected = trainer(X, metric).predict(X)
        max_mismatch_fraction = 0.05 if metric in ("cosine", "dot") and dtype == np.float32 else 0
        for rows in (X * dtype(2.0**100), X * dtype(2.0**-100)):
            assert (
                np.mean(trainer(rows, metric).predict(rows) != expected) <= max_mismatch_fraction
            ), metric


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("exponent", [-1000, -500, 500, 1000])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_cosine_extreme_float64_values_give_result_of_rescaled_data(trainer, exponent, convert):
    X, train = make_blobs(200, 5), TRAINERS[trainer][0]
    rows = X * 2.0**exponent
    expected_map = train(X, "cosine")
    assert_allclose(expected_map.distances(convert(rows)), expected_map.distances(X), atol=1e-12)
    actual = train(rows if trainer == "lvq" else convert(rows), "cosine")
    assert_allclose(actual.quantization_error(X), expected_map.quantization_error(X), rtol=0.02)


@pytest.mark.parametrize("offset", [2e3, 1e6, 1e9])
def test_sparse_distances_large_shared_column_match_dense(offset):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(100, 40)) * (rng.random((100, 40)) < 0.2)
    values[:, 7] += offset
    values[-5:, 3] = np.nan
    som = sf.Map(GRID, values[: GRID.units], feature_scale=rng.uniform(0.5, 2, 40))
    assert_allclose(som.distances(csr_array(values)), som.distances(values), rtol=1e-12)
