"""Winners are exact: nearest up to the rounding of the direct formula, ties to the lowest index."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import somforge as sf
from somforge import reference
from support.problems import METRICS, add_missing_values, grids, make_blobs, problems

DTYPES = [np.float32, np.float64]


def assert_nearest(som, X, k, metric="euclidean", feature_scale=None):
    """Compare with the reference in extended precision, within the core's rounding error."""
    indices, distances = som.winners(X, k=k)
    codebook, rows = som.codebook.astype(np.longdouble), X.astype(np.longdouble)
    exact = reference.distances(codebook, rows, metric, feature_scale)
    has_winner = ~np.isnan(exact[:, 0])
    assert indices.shape == distances.shape == (len(X), k)
    assert (indices[~has_winner] == -1).all()
    assert np.isnan(distances[~has_winner]).all()
    assert (np.diff(np.sort(indices[has_winner], axis=1), axis=1) > 0).all()
    assert_array_equal(som.predict(X), indices[:, 0])

    rounding = (X.shape[1] + 8) * np.finfo(np.result_type(som.codebook, X)).eps
    # Products cancel, and scaled values are rounded before they are subtracted.
    has_cancellation = metric in ("cosine", "dot") or feature_scale is not None
    tolerance = {
        "rtol": rounding,
        "atol": rounding * (50 if metric == "dot" else 4) * has_cancellation,
    }
    expected = np.sort(exact[has_winner], axis=1)[:, :k]
    assert_allclose(
        np.take_along_axis(exact[has_winner], indices[has_winner], axis=1), expected, **tolerance
    )
    assert_allclose(distances[has_winner], expected, **tolerance)


@pytest.mark.parametrize("metric", METRICS)
@given(data=st.data(), k=st.integers(1, 5))
def test_winners_match_reference(instruction_set, metric, data, k):
    problem = data.draw(problems(metrics=[metric], rows=st.integers(1, 40)))
    som = problem.make_map()
    assert_nearest(som, problem.X, min(k, len(problem.codebook)), **problem.distance_options)
    assert [som.winner(x) for x in problem.X] == list(som.predict(problem.X))


@given(
    grid=grids(max_side=12),
    features=st.integers(1, 20),
    dtype=st.sampled_from(DTYPES),
    metric=st.sampled_from(["euclidean", "manhattan", "chebyshev", "dot"]),
    missing_fraction=st.sampled_from([0, 0.3]),
    k=st.integers(1, 4),
)
def test_winners_ties_select_lowest_index(
    instruction_set, grid, features, dtype, metric, missing_fraction, k
):
    rng = np.random.default_rng(features)
    codebook = rng.integers(3, size=(grid.rows * grid.cols, features)).astype(dtype)
    X = add_missing_values(rng.integers(3, size=(70, features)).astype(dtype), missing_fraction)
    som, k = sf.Map(grid, codebook, metric=metric), min(k, len(codebook))
    expected = reference.winners(codebook, X, k, metric)[0]
    assert_array_equal(som.winners(X, k=k)[0], expected)
    assert [som.winner(x) for x in X] == list(expected[:, 0])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("feature_count", [2, 24, 100])
@pytest.mark.parametrize("layout", ["offset", "far apart", "one wide column", "missing"])
def test_winners_are_exact_under_catastrophic_cancellation(
    instruction_set, dtype, feature_count, layout
):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(64 + 100, feature_count))
    offset = 1e6 if dtype == np.float32 else 1e12
    if layout == "far apart":
        values += (
            offset * rng.integers(2, size=(3, feature_count))[rng.integers(3, size=len(values))]
        )
    elif layout == "one wide column":
        values[:, 0] += offset * rng.integers(-1, 2, size=len(values))
    else:
        values += offset
    codebook, X = np.split(values.astype(dtype), [64])
    som = sf.Map(sf.Grid(8, 8), codebook)
    for k in (1, 2):
        assert_nearest(som, add_missing_values(X) if layout == "missing" else X, k)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("f4", 1e-25), ("f4", 1e-15), ("f4", 1e15), ("f4", 1e25), ("f8", 1e-120), ("f8", 1e120)],
)
def test_winners_are_scale_invariant(instruction_set, dtype, scale):
    codebook, X = np.split((make_blobs(400, 9) * scale).astype(dtype), [100])
    assert_nearest(sf.Map(sf.Grid(10, 10), codebook), X, 2)


def test_winners_accepts_k_equal_to_unit_count():
    codebook, X = np.split(make_blobs(60, 5), [35])
    assert_nearest(sf.Map(sf.Grid(5, 7), codebook), X, 35)


def test_winners_float32_map_and_float64_rows_use_float64():
    som = sf.Map(sf.Grid(1, 2), np.array([[0], [1]], np.float32))
    X = np.array([[0.5 - 1e-12], [0.5 + 1e-12]])
    indices, distances = som.winners(X, k=1)
    assert list(indices[:, 0]) == [som.winner(x) for x in X] == [0, 1]
    assert distances.dtype == np.float64


def test_winners_float64_map_and_float32_rows_use_float64():
    som = sf.Map(sf.Grid(1, 2), np.array([[1 + 2e-12], [1 + 1e-12]]))
    X = np.ones((1, 1), np.float32)
    assert som.predict(X)[0] == som.winner(X[0]) == 1
    assert som.winners(X, k=1)[1].dtype == np.float64


def test_search_results_have_documented_dtypes():
    som = sf.Map(sf.Grid(2, 2), make_blobs(4, 3, np.float32))
    indices, distances = som.winners(som.codebook, k=2)
    assert som.predict(som.codebook).dtype == indices.dtype == np.int64
    assert distances.dtype == np.float32
    assert type(som.winner(som.codebook[0])) is int


def test_winners_ignore_column_missing_from_codebook():
    som = sf.Map(sf.Grid(1, 2), [[0, np.nan], [10, np.nan]])
    indices, distances = som.winners([[7, 1e9], [np.nan, 5]], k=1)
    assert_array_equal(indices[:, 0], [1, -1])
    assert_array_equal(distances[:, 0], [3, np.nan])


@given(problems(min_units=2, min_features=2, metrics=METRICS, dtypes=["float64"]))
def test_quantization_and_topographic_error_match_reference(instruction_set, problem):
    som, X, weights = problem.make_map(), problem.X, problem.weights
    qe = reference.quantization_error(problem.codebook, X, weights, **problem.distance_options)
    te = reference.topographic_error(
        problem.grid, problem.codebook, X, weights, **problem.distance_options
    )
    assert som.quantization_error(X, sample_weight=weights) == pytest.approx(qe, rel=1e-10)
    assert som.topographic_error(X, sample_weight=weights) == pytest.approx(te, rel=1e-10)


def test_quantization_error_is_not_squared():
    assert sf.Map(sf.Grid(1, 1), [[0, 0]]).quantization_error([[3, 4]]) == 5


def test_topographic_error_counts_nonadjacent_winners():
    folded = sf.Map(sf.Grid(1, 3, "rect"), [[0], [10], [1]])
    assert folded.topographic_error([[0.2], [0.4], [0.9], [9]]) == 0.75


def test_cosine_metric_ignores_norm_in_every_method():
    som, X = sf.Map(sf.Grid(1, 2), [[10, 0], [1, 1]], metric="cosine"), [[1, 0]]
    assert som.predict(X)[0] == som.winner(X[0]) == som.winners(X, k=2)[0][0, 0] == 0
    assert som.quantization_error(X) == 0
    assert som.distances(X).argmin() == som.hits(X).argmax() == som.predict(csr_array(X))[0] == 0
    assert som.with_labels(X, ["a"]).labels.tolist() == ["a", None]
    assert_array_equal(som.positions(X), [[0, 0]])
    winner_only = {"radius": 0.5, "neighborhood": sf.Bubble()}
    for trained in (
        sf.train_online(som, X, steps=1, rate=0.5, **winner_only),
        sf.train_batch(som, X, epochs=1, **winner_only),
        sf.compete(som, X),
    ):
        assert trained.metric == "cosine"
        assert_allclose(trained.codebook[1] / trained.codebook[1, 0], [1, 1])
        assert trained.codebook[0, 1] == 0


def test_predict_cosine_zero_row_has_no_winner():
    som = sf.Map(sf.Grid(1, 2), [[1, 0], [0, 1]], metric="cosine")
    assert list(som.predict([[0, 0], [0, 2], [0, np.nan]])) == [-1, 1, -1]


def test_chebyshev_metric_is_maximum_absolute_difference():
    som = sf.Map(sf.Grid(1, 1), [[0, 0]], metric="chebyshev")
    assert_array_equal(som.winners([[-7, 2], [-1, -3], [1, 4]], k=1)[1][:, 0], [7, 3, 4])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("feature_count", [3, 24, 150])
def test_winners_distances_are_independent_of_missing_values_in_other_rows(
    instruction_set, metric, dtype, feature_count
):
    rng = np.random.default_rng(0)
    codebook, X = (rng.normal(size=(count, feature_count)).astype(dtype) for count in (63, 200))
    som, incomplete = sf.Map(sf.Grid(7, 9), codebook, metric=metric), X.copy()
    incomplete[::2, 0] = np.nan
    assert_array_equal(som.winners(incomplete, 2)[1][1::2], som.winners(X, 2)[1][1::2])
