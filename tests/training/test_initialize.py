import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import add_missing_values, grids, make_blobs


@given(grids(), st.integers(1, 40), st.integers(5, 200), st.booleans(), st.booleans())
def test_initialize_pca_matches_reference(grid, features, rows, has_missing, scaled):
    X = make_blobs(rows, features, seed=rows)
    X[2:] = add_missing_values(X[2:], 0.1 * has_missing)
    scale = np.random.default_rng(0).uniform(0.5, 2, features) if scaled else None
    expected = reference.initialize(X, grid, "pca", feature_scale=scale)
    assert_allclose(sf.initialize(X, grid, feature_scale=scale).codebook, expected, atol=1e-4)


@pytest.mark.parametrize("row_count", [1, 2, 40])
def test_initialize_pca_wide_rows_matches_reference(row_count):
    X, grid = make_blobs(row_count, 9001), sf.Grid(3, 4)
    X[2:] = add_missing_values(X[2:], 0.1)
    scale = np.random.default_rng(0).uniform(0.5, 2, 9001)
    expected = reference.initialize(X, grid, "pca", feature_scale=scale)
    assert_allclose(sf.initialize(X, grid, feature_scale=scale).codebook, expected, atol=1e-6)


@pytest.mark.parametrize(("row_count", "feature_count"), [(2000, 6), (30, 100_000)])
def test_initialize_pca_spans_top_two_components_around_mean(row_count, feature_count):
    """At 100,000 features, a covariance matrix would take 80 GB."""
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(feature_count, 4)))[0].T
    latent = rng.normal(size=(row_count, 4)) * [9, 4, 1, 0.5]
    X = 100 + latent @ rotation
    axes = np.linalg.svd(latent - latent.mean(axis=0), full_matrices=False)[2][:2] @ rotation
    grid = sf.Grid(3, 5, "rect")
    codebook = sf.initialize(X, grid, method="pca").codebook
    centered = codebook - X.mean(axis=0)
    assert_allclose(centered.mean(axis=0), 0, atol=1e-9)
    assert_allclose(centered @ axes.T @ axes, centered, atol=1e-4)
    assert np.linalg.matrix_rank(centered @ axes.T, tol=1) == 2
    assert_allclose(
        sf.initialize(X[::-1], grid, method="pca", seed=5).codebook, codebook, atol=1e-4
    )


@pytest.mark.parametrize("initialize", [reference.initialize, None], ids=["reference", "core"])
def test_initialize_random_methods_stay_in_data_range(initialize):
    initialize = initialize or (lambda *args: sf.initialize(*args).codebook)
    X, grid = make_blobs(500, 3) - 1000, sf.Grid(20, 20)
    sampled = {tuple(unit) for unit in initialize(X, grid, "sample")}
    assert len(sampled) == 400
    assert sampled <= {tuple(row) for row in X}
    normalized = (initialize(X, grid, "uniform") - X.min(axis=0)) / np.ptp(X, axis=0)
    assert 0 <= normalized.min() <= normalized.max() <= 1
    assert abs(np.sort(normalized, axis=0) - np.linspace(0, 1, 400)[:, None]).max() < 0.1


@pytest.mark.parametrize("method", ["sample", "uniform"])
def test_initialize_random_methods_depend_only_on_seed(method):
    X, grid = make_blobs(100, 3), sf.Grid(3, 3)
    first, other_seed, repeated = (
        sf.initialize(X, grid, method, seed=s).codebook for s in (1, 2, 1)
    )
    assert_array_equal(first, repeated)
    assert not np.array_equal(first, other_seed)


@pytest.mark.parametrize("method", ["pca", "sample", "uniform"])
def test_initialize_ignores_zero_weight_rows(method):
    X = np.vstack([make_blobs(50, 3), np.full((50, 3), 1e6)])
    som = sf.initialize(X, sf.Grid(8, 8), method, sample_weight=np.repeat([1, 0], 50))
    assert abs(som.codebook).max() < 100
