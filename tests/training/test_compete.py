from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import make_blobs, problems


@pytest.mark.parametrize("scope", ["all", "adjacent"])
@given(problem=problems(dtypes=["float64"], min_features=2), max_rounds=st.sampled_from([1, 2, 50]))
def test_compete_matches_reference(instruction_set, scope, problem, max_rounds):
    options = {"scope": scope, "max_rounds": max_rounds, "sample_weight": problem.weights}
    som = sf.compete(problem.make_map(), problem.X, **options)
    expected = reference.compete(
        problem.grid, problem.codebook, problem.X, **options, **problem.distance_options
    )
    assert_allclose(som.codebook, expected.codebook, rtol=0, atol=1e-10)
    assert_allclose(som.history.qe, expected.qe, rtol=0, atol=1e-10)


@pytest.fixture(scope="module")
def map_and_rows():
    X = make_blobs(3000, 6)
    initial_map = sf.initialize(X, sf.Grid(7, 8))
    return sf.train_batch(initial_map, X, epochs=5, radius=sf.Linear(3, 1.5)), X


def test_compete_matches_lloyd_kmeans():
    from sklearn.cluster import KMeans

    X = make_blobs(6000, 10)
    initial_map = sf.Map(sf.Grid(6, 7), X[:42])
    means = KMeans(42, init=X[:42], n_init=1, max_iter=15, tol=0).fit(X).cluster_centers_
    assert_allclose(sf.compete(initial_map, X, max_rounds=15).codebook, means, atol=1e-9)


def test_compete_sum_of_squared_distances_decreases(map_and_rows):
    som, X = map_and_rows
    maps = [som, *(sf.compete(som, X, max_rounds=rounds) for rounds in range(1, 12))]
    sums = [(candidate.winners(X, k=1)[1] ** 2).sum() for candidate in maps]
    assert (np.diff(sums) < 0).all()


def test_compete_converges_to_unit_means(map_and_rows):
    som, X = map_and_rows
    som = sf.compete(som, X, max_rounds=1000)
    winners = som.predict(X)
    assert len(som.history.qe) < 1000
    assert som.history.qe[-1] == pytest.approx(som.quantization_error(X))
    for unit in np.unique(winners):
        assert_allclose(som.codebook[unit], X[winners == unit].mean(axis=0), atol=1e-10)


def test_compete_adjacent_scope_ignores_closer_nonadjacent_unit():
    initial_map = sf.Map(sf.Grid(1, 3, "rect"), [[4.0], [100.0], [13.0]])
    X = [[0.0], [0.0], [0.0], [8.0], [9.0]]
    assert_array_equal(sf.compete(initial_map, X, scope="all").codebook, [[0], [100], [8.5]])
    assert_array_equal(sf.compete(initial_map, X, scope="adjacent").codebook, [[2], [100], [9]])


@pytest.mark.parametrize("scope", ["all", "adjacent"])
def test_compete_reassigns_row_only_to_strictly_closer_unit(scope):
    """After one round the row at 2 is equidistant from its assigned unit, at 4, and unit 0."""
    initial_map = sf.Map(sf.Grid(1, 2, "rect"), [[0.0], [3.0]])
    assert_array_equal(
        sf.compete(initial_map, [[0.0], [2.0], [6.0]], scope=scope).codebook, [[0], [4]]
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot", "correlation"])
@pytest.mark.parametrize(
    ("feature_count", "dtype"), [(8, "f4"), (5, "f8"), (70, "f4"), (130, "f8")]
)
@pytest.mark.parametrize("variant", ["continuous", "ties", "missing values"])
def test_compete_cached_winners_match_full_search(variant, feature_count, dtype, metric):
    """Late rounds on an array search only the units that moved. Chunks are searched in full."""
    X = make_blobs(1500, feature_count, dtype)
    if variant == "ties":
        X = np.repeat(X[:750].round(), 2, axis=0)
    if variant == "missing values":
        X[100::7, 1] = X[100::50] = np.nan
    initial_map = sf.Map(sf.Grid(7, 9), X[:126:2] if variant == "ties" else X[:63], metric)
    maps = [initial_map]
    som = sf.compete(initial_map, X, max_rounds=25, callback=lambda p: maps.append(p.snapshot()))
    assert min((a.codebook != b.codebook).any(axis=1).mean() for a, b in pairwise(maps)) < 0.3
    assert_allclose(som.history.qe, [m.quantization_error(X) for m in maps[1:]], rtol=1e-13)
    if variant != "ties":
        expected = sf.compete(initial_map, sf.Chunks([X]), max_rounds=25)
        assert_array_equal(som.codebook, expected.codebook)
