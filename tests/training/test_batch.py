import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import add_missing_values, make_blobs, neighborhoods, problems, radii


def train_core_and_reference(problem, **options):
    options["sample_weight"] = problem.weights
    som = sf.train_batch(problem.make_map(), problem.X, **options)
    codebook, X = problem.codebook.astype(float), problem.X.astype(float)
    return som, reference.train_batch(
        problem.grid, codebook, X, **options, **problem.distance_options
    )


@given(problems(), radii, neighborhoods)
def test_train_batch_one_epoch_matches_reference(instruction_set, problem, radius, neighborhood):
    som, expected = train_core_and_reference(
        problem, epochs=1, radius=radius, neighborhood=neighborhood
    )
    assert som.codebook.dtype == problem.X.dtype
    assert_allclose(
        som.codebook, expected, rtol=0, atol=5e-6 if som.codebook.itemsize == 4 else 1e-9
    )


@given(
    problem=problems(dtypes=["float64"], min_features=3, rows=st.integers(200, 300)),
    epochs=st.integers(2, 4),
    radius=radii,
    q=st.sampled_from([0.5, 2.0]),
)
def test_train_batch_multiple_epochs_match_reference(problem, epochs, radius, q):
    """Uses many rows and a Gaussian: units that average the same rows tie up to rounding."""
    som, expected = train_core_and_reference(
        problem, epochs=epochs, radius=radius, neighborhood=sf.Gaussian(q=q)
    )
    assert_allclose(som.codebook, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize("grid", [sf.Grid(20, 23, "hex", wrap=True), sf.Grid(21, 22, "rect")])
def test_train_batch_multiple_blocks_on_large_map_match_reference(grid, missing_fraction):
    X = add_missing_values(make_blobs(5000, 4), missing_fraction)
    codebook = make_blobs(grid.rows * grid.cols, 4)
    options = {"epochs": 2, "radius": sf.Linear(5, 1), "neighborhood": sf.Gaussian()}
    som = sf.train_batch(sf.Map(grid, codebook), X, **options)
    assert_allclose(som.codebook, reference.train_batch(grid, codebook, X, **options), atol=1e-9)


def test_train_batch_sample_weight_equals_repeated_rows():
    X, repeats = make_blobs(200, 5), np.random.default_rng(0).integers(4, size=200)
    initial_map = sf.initialize(X, sf.Grid(4, 5))
    options = {"epochs": 5, "radius": sf.Exponential(2, 0.7)}
    weighted = sf.train_batch(initial_map, X, sample_weight=repeats, **options)
    repeated = sf.train_batch(initial_map, X.repeat(repeats, axis=0), **options)
    assert_allclose(weighted.codebook, repeated.codebook, atol=1e-10)


def test_train_batch_missing_values_use_per_feature_denominators():
    X = [[10, 1], [10, 2], [np.nan, 3], [np.nan, 6]]
    som = sf.train_batch(sf.Map(sf.Grid(1, 1), [[0, 0]]), X, epochs=1, radius=1)
    assert_array_equal(som.codebook, [[10, 3]])


@pytest.mark.parametrize("radius", [1e-3, 1e-30, 1e-200])
def test_train_batch_tiny_radius_keeps_empty_units(radius):
    initial_map = sf.Map(sf.Grid(1, 3), [[0.0], [50.0], [100.0]])
    som = sf.train_batch(initial_map, [[1.0], [3.0], [90.0]], epochs=1, radius=radius)
    assert_array_equal(som.codebook, [[2], [50], [90]])


def test_train_batch_float32_large_offset_keeps_precision():
    X = (1e4 + np.random.default_rng(0).random((500_000, 2))).astype(np.float32)
    som = sf.train_batch(sf.Map(sf.Grid(1, 1), X[:1]), X, epochs=1, radius=1)
    assert_allclose(som.codebook[0], X.mean(axis=0, dtype=float), rtol=1.2e-7)


@pytest.mark.parametrize("metric", ["cosine", "dot"])
@given(data=st.data(), radius=radii)
def test_train_batch_directional_metric_matches_reference(metric, data, radius):
    problem = data.draw(problems(dtypes=["float64"], metrics=[metric], min_features=3))
    som, expected = train_core_and_reference(
        problem, epochs=1, radius=radius, neighborhood=sf.Gaussian()
    )
    assert_allclose(som.codebook, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
@pytest.mark.parametrize("trainer", [sf.train_batch, sf.compete])
def test_train_batch_and_compete_reject_metric_without_mean_centroid(trainer, metric):
    with pytest.raises(ValueError, match=f"(?i){metric}"):
        trainer(sf.Map(sf.Grid(2, 2), np.eye(4), metric=metric), np.eye(4))
