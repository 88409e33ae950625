"""The default `train` tells apart isolated outliers, fill values and groups of distant rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

import somforge as sf
from support.problems import add_missing_values, make_blobs

every_seed = pytest.mark.parametrize("seed", range(5))


def train_batch_map(X, grid):
    return sf.train_batch(sf.initialize(X, grid), X)


def compute_qe_ratio(som, clean_rows):
    """Return the QE of `clean_rows`, relative to that of a map trained on them alone."""
    clean_map = sf.train(clean_rows, som.grid)
    return som.quantization_error(clean_rows) / clean_map.quantization_error(clean_rows)


@every_seed
@pytest.mark.parametrize("distance", [20, 1000])
def test_train_isolated_outliers_have_largest_distances(seed, distance):
    rng = np.random.default_rng(seed)
    X, directions = rng.normal(size=(2000, 8)), rng.normal(size=(5, 8))
    X[:5] += distance * directions / np.linalg.norm(directions, axis=1)[:, None]
    distances = sf.train(X, seed=seed).winners(X)[1][:, 0]
    assert distances[:5].min() > max(distances[5:].max(), distance / 2)


@pytest.mark.parametrize("value", [-9999, 1e6, 9.97e36])
@pytest.mark.parametrize("convert", [np.asarray, add_missing_values, csr_array])
@pytest.mark.parametrize(("row_count", "outlier_count"), [(60, 1), (3000, 1), (3000, 25)])
def test_train_extreme_rows_do_not_stretch_map(value, convert, row_count, outlier_count):
    X, grid = make_blobs(row_count, 6, "f4"), sf.Grid(8, 8)
    contaminated = X.copy()
    contaminated[:outlier_count, 2:] = value
    clean, som = sf.train(convert(X), grid), sf.train(convert(contaminated), grid)
    inliers = X[outlier_count:]
    assert som.quantization_error(inliers) < 1.15 * clean.quantization_error(inliers)
    has_unit = som.quantization_error(convert(contaminated)[:outlier_count]) < 0.01 * abs(value)
    assert has_unit == (outlier_count >= 20)


@every_seed
@pytest.mark.parametrize("fraction", [0.003, 0.03])
def test_train_fill_values_do_not_stretch_map(seed, fraction):
    X = make_blobs(3000, 16, "f4")
    is_fill = np.random.default_rng(seed).random(X.shape) < fraction
    som = sf.train(np.where(is_fill, -9999, X), seed=seed)
    assert compute_qe_ratio(som, X[~is_fill.any(axis=1)]) < 1.1


@every_seed
def test_train_distant_cluster_is_quantized_as_well_as_by_batch(seed):
    X, grid = np.random.default_rng(seed).normal(size=(4000, 5)), sf.Grid(14, 14)
    X[:60] += 500
    som = sf.train(X, grid, seed=seed)
    assert som.quantization_error(X[:60]) <= train_batch_map(X, grid).quantization_error(X[:60])
    assert compute_qe_ratio(som, X[60:]) < 1.05


@every_seed
def test_train_small_clusters_around_dense_core_get_own_units(seed):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(0, 0.01, (8000, 5)), np.arange(240) % 8
    X[:240] = rng.normal(0, 5, (8, 5))[labels] + rng.normal(0, 0.3, (240, 5))
    winners = sf.train(X, sf.Grid(10, 10), seed=seed).predict(X[:240])
    majority_counts = [np.bincount(labels[winners == unit]).max() for unit in set(winners)]
    assert sum(majority_counts) >= 0.95 * 240


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (2, 3), (3, 3)])
def test_train_as_many_blobs_as_units_get_one_unit_each(shape):
    grid, merged_count = sf.Grid(*shape), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        centers = rng.normal(0, 6, (grid.units, 20))
        X = centers.repeat(40, axis=0) + rng.normal(size=(40 * grid.units, 20))
        merged_count += len(set(sf.train(X, grid, seed=seed).predict(X))) < grid.units
    assert merged_count <= 1


@pytest.fixture(scope="module")
def cells():
    """Two million rows in 12 populations, and a distinct population in the first 200."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2_000_000, 6), np.float32)
    X += rng.normal(0, 3, (12, 6)).astype("f4")[rng.integers(12, size=len(X))]
    X[:200] = rng.normal([8, -8, 8, 0, 0, 0], 0.4, (200, 6))
    return X


@every_seed
def test_train_rare_population_gets_unit(cells, seed):
    som = sf.train(cells, sf.Grid(8, 8), seed=seed)
    winners = som.predict(cells)
    unit = np.bincount(winners[:200]).argmax()
    assert np.count_nonzero(winners[:200] == unit) > np.count_nonzero(winners[200:] == unit)
    assert np.linalg.norm(som.codebook[unit] - cells[:200].mean(axis=0)) < 0.5


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "dot"])
def test_train_group_of_20_rows_gets_same_unit_from_chunks(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 4)).astype("f4") + np.float32([20, 0, 0, 0])
    X[-20:] = rng.normal([0, 0, 0, 20], 0.3, (20, 4))
    som = sf.train(X, sf.Grid(6, 6), metric=metric)
    assert not set(som.predict(X[-20:])) & set(som.predict(X[:-20]))
    chunked = sf.train(sf.Chunks(np.array_split(X, 7)), som.grid, metric=metric)
    assert_array_equal(chunked.codebook, som.codebook)


def test_refine_and_partial_fit_keep_units_of_distant_group():
    X = np.random.default_rng(0).normal(size=(8000, 3))
    X[::100] += 1000
    som = sf.train(X[:4000], sf.Grid(12, 12), topology=4)
    for updated in (sf.refine(som, X), sf.IncrementalTrainer(start=som).partial_fit(X[4000:]).map):
        assert updated.quantization_error(X[::100]) < 1.05 * som.quantization_error(X[::100])
        assert updated.quantization_error(X) <= som.quantization_error(X)
