"""Sparse rows give the results of their dense copy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import METRICS, make_blobs, problems

GRID = sf.Grid(5, 7)


def zero_random_values(X, zero_fraction=0.7):
    """Set random values to 0, except in the first row."""
    is_zero = (np.random.default_rng(0).random(X.shape) < zero_fraction) & ~np.isnan(X)
    is_zero[0] = False
    return np.where(is_zero, 0, X).astype(X.dtype)


def make_documents(row_count=300, feature_count=200, dtype=np.float64):
    return sp.csr_array(
        zero_random_values(np.abs(make_blobs(row_count, feature_count, dtype)), 0.9)
    )


@given(problems(metrics=METRICS), st.integers(1, 40))
def test_sparse_queries_equal_reference(instruction_set, problem, k):
    dense, som = zero_random_values(problem.X), problem.make_map()
    X, k = sp.csr_array(dense), min(k, problem.grid.units)
    exact = reference.distances(
        problem.codebook.astype(float), dense.astype(float), **problem.distance_options
    )
    tolerance = {
        "atol": 1e-4 if dense.itemsize == 4 else 1e-11,
        "rtol": 1e-5 * (dense.itemsize == 4),
    }
    assert_allclose(som.distances(X), exact, **tolerance)
    units, distances = som.winners(X, k)
    assert distances.dtype == dense.dtype
    assert_allclose(distances, np.sort(exact)[:, :k], **tolerance)
    assert_allclose(np.take_along_axis(exact, units, 1), distances, **tolerance)
    assert_array_equal(units < 0, np.isnan(distances))
    assert_array_equal(som.predict(X), units[:, 0])


@given(problems(dtypes=["float64"], metrics=["euclidean", "cosine", "dot"], min_features=3))
def test_sparse_batch_epoch_equals_reference(problem):
    dense = zero_random_values(problem.X, 0.5)
    options = {"epochs": 1, "radius": 1.3, "sample_weight": problem.weights}
    som = sf.train_batch(problem.make_map(), sp.csr_array(dense), **options)
    options |= {"neighborhood": sf.Gaussian(), **problem.distance_options}
    expected = reference.train_batch(problem.grid, problem.codebook, dense, **options)
    assert_allclose(som.codebook, expected, rtol=0, atol=1e-7)


@given(problems(dtypes=["float64"]), st.sampled_from(["sample", "uniform"]))
def test_sparse_initialize_equals_dense_result(problem, method):
    dense = zero_random_values(problem.X)
    codebooks = [
        sf.initialize(X, problem.grid, method, sample_weight=problem.weights).codebook
        for X in (sp.csr_array(dense), dense)
    ]
    assert_allclose(*codebooks, atol=1e-12)


@pytest.mark.parametrize("feature_count", [10, 200])
def test_sparse_pca_initialization_equals_dense_result(feature_count):
    dense = zero_random_values(make_blobs(400, feature_count) + 2, 0.3)
    dense[::7, 3] = dense[:, 5] = np.nan
    options = {
        "sample_weight": np.arange(400) % 3,
        "feature_scale": np.linspace(0, 2, feature_count),
    }
    codebooks = [sf.initialize(X, GRID, **options).codebook for X in (sp.csr_array(dense), dense)]
    assert_allclose(*codebooks, atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("spread", [1e-3, 1e-5, 1e-7])
def test_sparse_winners_with_near_ties_are_exact(instruction_set, metric, spread):
    """Units differ by less than the rounding error of a float32 product."""
    rng = np.random.default_rng(0)
    X = make_documents(100, dtype=np.float32)
    codebook = (rng.random(200) + spread * rng.normal(size=(GRID.units, 200))).astype(np.float32)
    exact = reference.distances(codebook.astype(float), X.toarray().astype(float), metric=metric)
    units, _ = sf.Map(GRID, codebook, metric).winners(X, 2)
    assert_allclose(np.take_along_axis(exact, units, 1), np.sort(exact)[:, :2], rtol=1e-14)


def test_sparse_winners_with_duplicate_units_selects_lowest_index_at_distance_zero(instruction_set):
    X = make_documents(10, dtype=np.float32)
    som = sf.Map(sf.Grid(7, 10), np.tile(X.toarray(), (7, 1)))
    units, distances = som.winners(X, 7)
    assert_array_equal(units, np.arange(70).reshape(7, 10).T)
    assert_array_equal(distances, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_winners_with_large_offset_avoids_cancellation(dtype):
    dense = make_documents(dtype=dtype).toarray()
    dense[:, 0] += 1e6
    som = sf.initialize(dense, GRID, "sample")
    units, distances = som.winners(sp.csr_array(dense))
    assert_array_equal(units[:, 0], som.predict(dense))
    assert_allclose(distances, som.winners(dense)[1], rtol=1e-6)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("dtype", "size"),
    [("float32", 1e-30), ("float32", 1e30), ("float64", 1e-200), ("float64", 1e200)],
)
def test_sparse_predict_at_extreme_magnitude_keeps_winners(metric, dtype, size):
    X = make_documents(60, dtype=dtype)
    som = sf.initialize(X, GRID, "sample", metric=metric)
    assert_array_equal(som.replace(codebook=som.codebook * size).predict(X * size), som.predict(X))


def make_noncanonical(X, index):
    """Split each entry into two duplicates, in random order within its row."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)).repeat(2)
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    noncanonical = sp.csr_array(
        (X.data.repeat(2)[order] / 2, X.indices.repeat(2)[order], X.indptr * 2), X.shape
    )
    noncanonical.indices, noncanonical.indptr = (
        noncanonical.indices.astype(index),
        noncanonical.indptr.astype(index),
    )
    return noncanonical


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_sparse_noncanonical_matrix_gives_bitwise_identical_results(index, metric):
    X = make_documents(100, 60)
    noncanonical = make_noncanonical(X, index)
    original_indices = noncanonical.indices.copy()
    som, expected = (sf.train(rows, GRID, metric=metric) for rows in (noncanonical, X))
    assert_array_equal(som.codebook, expected.codebook)
    assert_array_equal(som.winners(noncanonical, 2), som.winners(X, 2))
    assert_array_equal(noncanonical.indices, original_indices)


@pytest.mark.parametrize("matrix_type", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.lil_array])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_sparse_train_batch_with_any_format_and_dtype_equals_dense_result(matrix_type, dtype):
    dense = make_documents(80, 40).toarray().astype(dtype)
    start = sf.initialize(dense, GRID, "uniform")
    som, expected = (sf.train_batch(start, X, epochs=1) for X in (matrix_type(dense), dense))
    assert som.codebook.dtype == expected.codebook.dtype
    assert_allclose(som.codebook, expected.codebook, atol=1e-6)


def test_sparse_online_compete_and_analysis_equal_dense_results():
    X = make_documents()
    dense, start = X.toarray(), sf.initialize(X, GRID)
    for trainer in (
        lambda rows: sf.train_online(start, rows, steps=500),
        lambda rows: sf.compete(start, rows),
        lambda rows: sf.compete(start, rows, scope="adjacent"),
    ):
        assert_allclose(trainer(X).codebook, trainer(dense).codebook, atol=1e-9)
    assert_array_equal(start.hits(X), start.hits(dense))
    assert start.distortion(X) == pytest.approx(start.distortion(dense))
    assert start.winner(X[[3]]) == start.winner(dense[3])


def test_sparse_train_batch_is_independent_of_thread_count():
    X = make_documents(3000, dtype=np.float32)
    maps = [
        sf.train_batch(sf.initialize(X, GRID, n_threads=n), X, epochs=2, n_threads=n)
        for n in (1, 3)
    ]
    assert_array_equal(maps[0].codebook, maps[1].codebook)


def test_sparse_zero_rows_have_winners_except_under_cosine():
    X = sp.csr_array((3, 2))
    codebook = [[3.0, 4.0], [0.0, 2.0]]
    assert_array_equal(sf.Map(sf.Grid(1, 2), codebook).winners(X), [[[1]] * 3, [[2]] * 3])
    assert_array_equal(sf.Map(sf.Grid(1, 2), codebook, "cosine").predict(X), -1)
    assert_array_equal(sf.train(X, GRID).codebook, 0)
    assert sf.Map(sf.Grid(1, 2), codebook).predict(X[:0]).shape == (0,)


def test_sparse_train_batch_never_densifies_rows():
    """The dense copy would take 800 GB."""
    size = 1_000_000
    X = sp.csr_array(
        (np.arange(size) % 2 + 1.0, np.arange(size) % 2, np.arange(size + 1)), (size, size // 10)
    )
    som = sf.train_batch(sf.initialize(X, sf.Grid(1, 3), "uniform"), X, epochs=1, radius=5)
    assert som.quantization_error(X) < 1.2


@pytest.mark.parametrize(
    ("attribute", "index", "value", "message"),
    [
        ("data", 4, np.inf, "infinite value at row 1, column 1"),
        ("indices", 4, 3, "row 1 has an entry in column 3, expected"),
        ("indices", 4, -1, "row 1 has an entry in column -1, expected"),
        ("indptr", 2, 99, r"row 1 has the entry range \[3, 99\)"),
        ("indptr", 2, 1, r"row 1 has the entry range \[3, 1\)"),
    ],
)
def test_sparse_invalid_entry_raises_with_its_location(attribute, index, value, message):
    X = sp.csr_array(np.ones((4, 3)))
    som = sf.initialize(X, GRID)
    getattr(X, attribute)[index] = value
    for call in (sf.train, som.predict, som.quantization_error):
        with pytest.raises(ValueError, match=message):
            call(X)


def test_sparse_wrong_shape_or_dtype_raises():
    som = sf.Map(sf.Grid(1, 2), np.eye(2))
    with pytest.raises(ValueError, match="3 features"):
        som.predict(sp.eye_array(3))
    with pytest.raises(TypeError, match="complex"):
        som.predict(sp.eye_array(2, dtype=complex))
    with pytest.raises(TypeError, match="must be dense"):
        sf.Map(sf.Grid(1, 2), sp.eye_array(2))
