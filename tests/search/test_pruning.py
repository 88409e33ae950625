"""Pruned search is bitwise-identical to brute-force search for any codebook and rows."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import somforge as sf
from support.problems import add_missing_values, make_blobs

GRID = sf.Grid(17, 19, "rect")
UNIT_COUNT = 17 * 19
ROW_COUNT = 700


@cache
def make_trained_codebook(features):
    X = make_blobs(ROW_COUNT, features)
    initial_map = sf.initialize(X, GRID, method="pca")
    return sf.train_batch(initial_map, X, epochs=4, radius=sf.Exponential(4, 1)).codebook, X


def generate_edge_cases(feature_count, dtype):
    """Yield (name, codebook, X) tuples."""
    rng = np.random.default_rng(feature_count)
    codebook, X = make_trained_codebook(feature_count)
    tiny, huge = (1e-21, 1e15) if dtype == np.float32 else (1e-160, 1e120)
    yield "trained", codebook, X
    yield "random", rng.normal(size=codebook.shape), X
    yield "collapsed", np.tile(codebook[7], (UNIT_COUNT, 1)), X
    yield "nearly collapsed", 1 + codebook * np.finfo(dtype).eps, X
    yield "on a line", np.outer(np.arange(UNIT_COUNT), codebook[0]) / UNIT_COUNT, X
    yield "duplicated", codebook[rng.integers(20, size=UNIT_COUNT) * 16], X
    yield (
        "mirrored",
        np.vstack([codebook[: UNIT_COUNT // 2 + 1], codebook[: UNIT_COUNT // 2][::-1]]),
        X,
    )
    yield "rows on units", codebook, np.vstack([codebook, codebook])
    midpoints = [(codebook[step:] + codebook[:-step]) / 2 for step in (1, 19)]
    yield "rows between units", codebook, np.vstack(midpoints)
    yield "integers", codebook.round(), X.round()
    yield "outlying rows", codebook, X * 10.0 ** rng.integers(9, size=(ROW_COUNT, 1))
    yield "rare outlying rows", codebook, X * np.where(np.arange(ROW_COUNT) % 48, 1, -4)[:, None]
    yield "an outlying unit", np.vstack([codebook[1:], 1e7 * codebook[:1]]), X
    yield "offset", codebook + 1e6, X + 1e6
    yield "offset rows", codebook, X + 1e6
    halves = [1e5 * (np.arange(len(values)) % 2)[:, None] + values for values in (codebook, X)]
    yield "tight clusters far apart", *halves
    yield "squares underflow", codebook * tiny, X * tiny
    yield "huge", codebook * huge, X * huge
    yield "missing values", codebook, np.vstack([X[:300], add_missing_values(X[300:], 0.1)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("feature_count", [1, 2, 3, 7, 16, 24, 64, 65, 300, 1030])
def test_pruned_search_matches_brute_force(
    instruction_set, set_search_strategy, feature_count, dtype
):
    for name, codebook, X in generate_edge_cases(feature_count, dtype):
        X = X[:: 4 if feature_count > 64 else 1].astype(dtype)
        results = {}
        for strategy in ("brute", "pruned", "auto"):
            set_search_strategy(strategy)
            som = sf.Map(GRID, codebook.astype(dtype))
            results[strategy] = [
                som.predict(X),
                *som.winners(X, k=2),
                [som.winner(x) for x in X[:9]],
            ]
        for strategy in ("pruned", "auto"):
            for actual, expected in zip(results[strategy], results["brute"], strict=True):
                assert_array_equal(actual, expected, err_msg=f"{name}, {strategy}")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("feature_count", [2, 7, 24, 65])
@pytest.mark.parametrize("metric", ["cosine", "dot", "manhattan", "chebyshev"])
def test_pruned_search_other_metrics_match_brute_force(
    instruction_set, set_search_strategy, metric, feature_count, dtype
):
    codebook, X = make_trained_codebook(feature_count)
    norms = 10.0 ** np.random.default_rng(0).integers(-25, 10, size=(ROW_COUNT, 1))
    every_fifth = (np.arange(ROW_COUNT) % 5 > 0)[:, None]
    for name, units, rows in [
        *generate_edge_cases(feature_count, dtype),
        ("rows of any length", codebook, X * norms),
        ("units of any length", codebook * norms[:UNIT_COUNT], X),
        ("zero rows and units", codebook * every_fifth[:UNIT_COUNT], X * every_fifth),
    ]:
        rows = rows[::5].astype(dtype) if "zero" not in name else rows[:140].astype(dtype)
        set_search_strategy("pruned")
        som = sf.Map(GRID, units.astype(dtype), metric)
        pruned = som.winners(rows, k=2)
        # Small batches bypass the filters and evaluate every unit.
        set_search_strategy("brute")
        brute_force = zip(
            *(som.winners(part, k=2) for part in np.array_split(rows, 20)), strict=True
        )
        for actual, expected in zip(pruned, brute_force, strict=True):
            assert_array_equal(actual, np.vstack(expected), err_msg=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("feature_count", [2, 20, 150])
@pytest.mark.parametrize("layout", ["plain", "integers", "offset", "missing"])
def test_search_strategy_does_not_change_training(
    set_search_strategy, feature_count, dtype, layout
):
    X = make_blobs(1500, feature_count)
    X = {
        "plain": X,
        "integers": X.round(),
        "offset": X + 1e6,
        "missing": add_missing_values(X, 0.02),
    }[layout].astype(dtype)
    results = {}
    for strategy in ("brute", "pruned", "auto"):
        set_search_strategy(strategy)
        initial_map = sf.initialize(X, sf.Grid(12, 13), method="sample", seed=0)
        batch = sf.train_batch(initial_map, X, epochs=5, radius=sf.Exponential(4, 0.5))
        errors = [batch.quantization_error(X), batch.topographic_error(X)]
        results[strategy] = [batch.codebook, sf.compete(batch, X, max_rounds=8).codebook, errors]
    for strategy in ("pruned", "auto"):
        for actual, expected in zip(results[strategy], results["brute"], strict=True):
            assert_array_equal(actual, expected, err_msg=strategy)


@pytest.mark.parametrize("name", ["astronaut_rgb", "letter", "cytof_bcrxl", "fashion_mnist_20k"])
def test_search_strategy_does_not_change_train_on_real_data(
    data_directory, set_search_strategy, name
):
    X = np.load(data_directory / "data" / "real" / f"{name}.npz")["X"]
    X = np.ascontiguousarray(X[:: max(1, X.size // 400_000)], np.float32)
    results = {}
    for strategy in ("brute", "pruned", "auto"):
        set_search_strategy(strategy)
        som = sf.train(X, sf.Grid(16, 16), seed=0)
        results[strategy] = [som.codebook, *som.winners(X, k=2)]
    for strategy in ("pruned", "auto"):
        for actual, expected in zip(results[strategy], results["brute"], strict=True):
            assert_array_equal(actual, expected, err_msg=strategy)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("feature_count", [2, 24, 65])
def test_winners_large_k_matches_sorted_distances(instruction_set, feature_count, dtype):
    for name, codebook, X in generate_edge_cases(feature_count, dtype):
        som, X = sf.Map(GRID, codebook.astype(dtype)), X[::20].astype(dtype)
        all_distances = som.distances(X)
        ranked, _ = som.winners(X, k=UNIT_COUNT)
        assert_array_equal(
            np.sort(ranked), np.tile(np.arange(UNIT_COUNT), (len(X), 1)), err_msg=name
        )
        for k in (3, 5, 9, 17, 40, UNIT_COUNT):
            units, distances = som.winners(X, k=k)
            assert_array_equal(distances, np.sort(all_distances)[:, :k], err_msg=f"{name}, {k}")
            assert_array_equal(np.take_along_axis(all_distances, units, 1), distances)
            assert_array_equal(units, ranked[:, :k], err_msg=f"{name}, {k}")


@pytest.mark.parametrize("feature_count", [60, 300])
def test_auto_search_abandoned_filter_matches_brute_force(
    instruction_set, set_search_strategy, feature_count
):
    rng = np.random.default_rng(0)
    codebook, X = (rng.random((count, feature_count), "f4") for count in (400, 12_000))
    results = []
    for strategy in ("auto", "brute"):
        set_search_strategy(strategy)
        results.append(sf.Map(sf.Grid(20, 20), codebook).winners(X, 2))
    assert_array_equal(*results)


@pytest.mark.parametrize("metric", ["euclidean", "dot"])
@pytest.mark.parametrize("feature_count", [67, 128, 385])
def test_pruned_search_extreme_int8_sums_match_brute_force(
    instruction_set, set_search_strategy, feature_count, metric
):
    """Rows parallel to units maximize the sums. Few nonzero values maximize single products."""
    rng = np.random.default_rng(feature_count)
    densities = rng.choice([0.01, 0.05, 0.3, 1], (60, 1))
    signs = rng.choice([-1, 1], (60, feature_count)) * (rng.random((60, feature_count)) < densities)
    codebook = np.vstack([signs, -signs]).astype(np.float32)
    X = np.vstack([codebook, codebook + 0.1 * rng.normal(size=codebook.shape).astype(np.float32)])
    results = []
    for strategy in ("brute", "pruned"):
        set_search_strategy(strategy)
        som = sf.Map(sf.Grid(10, 12), codebook, metric)
        results.append([som.winners(X, k) for k in (1, 1, 3)])
    for actual, expected in zip(*results, strict=True):
        assert_array_equal(actual, expected)
