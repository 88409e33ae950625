"""Clusters of units and rows. The tests of contiguous Ward are in test_analysis.py."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn import datasets
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import somforge as sf
from somforge import reference
from somforge.estimators import SOM
from support.problems import METRICS, make_blobs, problems

METHODS = ["density", "ward", "average", "kmeans"]


def make_separated_blobs(blob_count, feature_count, seed=0):
    """100 rows per blob, with centers at least 10 standard deviations apart."""
    rng = np.random.default_rng(seed)
    centers = np.empty((0, feature_count))
    while len(centers) < blob_count:
        center = rng.uniform(0, 20 * blob_count ** (1 / feature_count), feature_count)
        if (np.linalg.norm(centers - center, axis=1) > 10).all():
            centers = np.vstack([centers, center])
    return datasets.make_blobs(100 * blob_count, centers=centers, random_state=seed)


@settings(max_examples=40)
@given(problems(["float64"], METRICS, min_units=2, min_features=3), st.booleans(), st.data())
def test_clusters_density_matches_reference(problem, has_statistics, data):
    som = problem.make_map()
    if has_statistics:
        som = som.with_statistics(problem.X, sample_weight=problem.weights)
    count = data.draw(st.none() | st.integers(1, problem.grid.units))
    expected = reference.cluster_by_density(
        problem.grid, problem.codebook, som.statistics, count, **problem.distance_options
    )
    assert_array_equal(som.clusters(count), expected)


@pytest.mark.parametrize("count", [None, 20, 230])
def test_clusters_density_on_coarsened_graph_matches_reference(count):
    som = sf.train(make_separated_blobs(15, 3)[0], sf.Grid(21, 21))
    assert np.count_nonzero(som.statistics.hits) > 230
    expected = reference.cluster_by_density(som.grid, som.codebook, som.statistics, count)
    assert_array_equal(som.clusters(count), expected)


@settings(max_examples=25)
@given(problems(["float64"], min_features=2), st.sampled_from(METHODS[1:]), st.data())
def test_clusters_codebook_methods_match_reference(problem, method, data):
    som = problem.make_map().with_statistics(np.vstack([problem.codebook, problem.X]))
    count = data.draw(st.integers(1, problem.grid.units))
    scale = 1 if problem.feature_scale is None else problem.feature_scale
    expected = reference.cluster_by_linkage(
        np.nan_to_num(problem.codebook) * scale,
        count,
        method,
        weights=som.statistics.hits if method == "kmeans" else None,
        grid=problem.grid if method == "ward" else None,
    )
    assert_array_equal(som.clusters(count, method=method), expected)


def test_clusters_average_matches_sklearn():
    som = sf.Map(sf.Grid(12, 12), make_blobs(144, 5), "cosine", feature_scale=[1, 2, 3, 0, 1])
    expected = som.clusters(9, clusterer=AgglomerativeClustering(linkage="average"))
    assert_array_equal(som.clusters(9, method="average"), expected)


@pytest.mark.parametrize("method", METHODS)
def test_clusters_on_map_above_linkage_limit_finds_blobs(method):
    X, blobs = datasets.make_blobs(4900, centers=20 * np.eye(3), shuffle=False, random_state=0)
    assert_array_equal(sf.Map(sf.Grid(70, 70), X).clusters(3, method=method), blobs)


@pytest.mark.parametrize("feature_count", [2, 10, 50])
@pytest.mark.parametrize("blob_count", [2, 7, 15])
def test_predict_clusters_without_count_finds_separated_blobs(blob_count, feature_count):
    X, blobs = make_separated_blobs(blob_count, feature_count)
    clusters = sf.train(X).predict_clusters(X)
    assert clusters.max() + 1 == blob_count
    assert adjusted_rand_score(blobs, clusters) > 0.99


@pytest.mark.parametrize("shape", [(200, 2), (30_000, 2), (20_000, 5), (500, 50)], ids=str)
@pytest.mark.parametrize("distribution", ["normal", "uniform"])
def test_clusters_without_count_on_noise_finds_one_cluster(distribution, shape):
    X = getattr(np.random.default_rng(0), distribution)(size=shape)
    assert not sf.train(X).clusters().any()


@pytest.mark.parametrize("factor", [1, 1e-200, 1e200])
def test_predict_clusters_at_any_magnitude_separates_concentric_rings(factor):
    X, rings = datasets.make_circles(1500, noise=0.06, factor=0.4, random_state=0)
    assert adjusted_rand_score(rings, sf.train(X * factor).predict_clusters(X * factor, 2)) > 0.99


def test_predict_clusters_keeps_rare_distant_group_separate():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(10_000, 5)), rng.normal(4, 0.3, (40, 5))])
    clusters = sf.train(X).predict_clusters(X, 2)
    assert (clusters[10_000:] == clusters[-1]).all()
    assert np.count_nonzero(clusters[:10_000] == clusters[-1]) <= 2  # Rows of the far tail.


def test_predict_clusters_with_fewer_clusters_than_components_joins_nearest():
    X, blobs = datasets.make_blobs(1500, centers=[[0, 0], [30, 0], [0, 30]], random_state=0)
    X = np.hstack([X, 10 * np.eye(4)[np.arange(len(X)) % 4]])  # An independent category.
    som = sf.train(X)
    assert som.clusters().max() + 1 == 12
    assert adjusted_rand_score(blobs, som.predict_clusters(X, 3)) == 1


def test_predict_clusters_on_continuum_with_sparse_tail_divides_bulk():
    X, diagnoses = datasets.load_breast_cancer(return_X_y=True)
    clusters = sf.train(X, feature_scale="standard").predict_clusters(X, 2)
    assert adjusted_rand_score(diagnoses, clusters) > 0.4


def test_clusters_density_are_nested_and_have_requested_count():
    som = sf.train(make_blobs(200, 3), sf.Grid(9, 9))
    coarser = som.clusters(1)
    for count in range(2, 82):
        clusters = som.clusters(count)
        assert list(dict.fromkeys(clusters)) == list(range(count))
        assert len(set(zip(clusters, coarser, strict=True))) == count
        coarser = clusters


@pytest.mark.parametrize("method", METHODS)
def test_clusters_on_constant_data_have_requested_count(method):
    som = sf.train(np.ones((50, 2)), sf.Grid(4, 4))
    assert not som.clusters(method=method).any()
    assert set(som.clusters(5, method=method)) == set(range(5))


@pytest.mark.parametrize("method", METHODS)
def test_predict_clusters_returns_winner_cluster_or_minus_one(method):
    X, blobs = make_separated_blobs(3, 4)
    som = sf.train(X)
    expected = som.clusters(method=method)[som.predict(X)]
    assert adjusted_rand_score(blobs, expected) > 0.98
    X[0], expected[0] = np.nan, -1
    som.clusters(method=method)[:] = 7  # The cached result is not shared.
    assert_array_equal(som.predict_clusters(X, method=method), expected)
    lazy = som.predict_clusters(da.from_array(X, (64, -1)), method=method)
    assert_array_equal(lazy.compute(), expected)


def test_clusters_with_distance_hook_find_blobs():
    X, blobs = make_separated_blobs(2, 3)
    som = sf.train(X, sf.Grid(4, 4)).replace(hooks=sf.Hooks(distance=lambda x, w: abs(x - w).sum()))
    assert adjusted_rand_score(blobs, som.with_statistics(X).predict_clusters(X, 2)) == 1


def test_clusters_reject_invalid_arguments():
    som = sf.Map(sf.Grid(2, 2), np.eye(4))
    with pytest.raises(ValueError, match="n_clusters must be from 1 to the map's 4 units, got 0"):
        som.clusters(0)
    with pytest.raises(ValueError, match=r"method.*density.*single"):
        som.clusters(2, method="single")
    with pytest.raises(ValueError, match="cannot be combined with clusterer"):
        som.clusters(2, method="ward", clusterer=AgglomerativeClustering())


def test_som_estimator_passes_count_and_method_to_clusters():
    X, blobs = make_separated_blobs(4, 3)
    assert adjusted_rand_score(blobs, SOM(n_clusters="auto", random_state=0).fit_predict(X)) == 1
    model = SOM(n_clusters=9, method="ward", random_state=0).fit(X)
    assert_array_equal(model.unit_clusters_, model.map_.clusters(9, method="ward"))
    assert (model.unit_clusters_ != model.map_.clusters(9)).any()
