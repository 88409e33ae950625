"""Distances of rows with missing values, and features with scale 0."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.metrics.pairwise import nan_euclidean_distances

import somforge as sf
from support.problems import METRICS, add_missing_values, make_blobs

GRID = sf.Grid(6, 6)


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("feature_count", [6, 70])
def test_queries_missing_values_match_nan_euclidean_distances(feature_count, convert):
    codebook, X = np.split(make_blobs(136, feature_count), [GRID.units])
    X[:, 1:] = add_missing_values(X[:, 1:], 0.5)
    som, expected = sf.Map(GRID, codebook), nan_euclidean_distances(X, codebook)
    assert_allclose(som.distances(convert(X)), expected, rtol=1e-7)
    for k in (1, 2, GRID.units):
        assert_allclose(som.winners(convert(X), k)[1], np.sort(expected)[:, :k], rtol=1e-7)
    assert_allclose(som.quantization_error(convert(X)), expected.min(axis=1).mean())


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", 18**0.5), ("manhattan", 6), ("chebyshev", 3)]
)
def test_distances_rescaling_counts_only_active_features(metric, expected):
    som = sf.Map(sf.Grid(1, 1), [[0, 0, 0, np.nan]], metric, feature_scale=[1, 1, 0, 1])
    assert_allclose(som.distances([[3, np.nan, 7, 7], [3, np.nan, np.nan, np.nan]]), expected)


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
@pytest.mark.parametrize("metric", METRICS)
def test_row_with_values_only_in_zero_scale_features_has_no_winner(metric, convert):
    X = make_blobs(80, 3)
    som = sf.Map(GRID, X[: GRID.units] + 0.5, metric, feature_scale=[0, 1, 1])
    with_empty_row = convert(np.vstack([[5, np.nan, np.nan], X]))
    assert_array_equal(som.predict(with_empty_row), [-1, *som.predict(convert(X))])
    assert np.isnan(som.distances(with_empty_row)[0]).all()
    assert_allclose(som.quantization_error(with_empty_row), som.quantization_error(convert(X)))
    trained = sf.train_online(som, with_empty_row, order=[0])
    assert_array_equal(trained.codebook, som.codebook)


def test_predict_distance_hook_ignores_zero_scale_features():
    hooks = sf.Hooks(distance=lambda x, w: np.nansum(abs(x - w)))
    som = sf.Map(sf.Grid(1, 2), np.eye(2, 3), feature_scale=[0, 1, 1], hooks=hooks)
    assert_array_equal(som.predict([[5, np.nan, np.nan], [5, 1, np.nan]]), [-1, 1])


def test_predict_all_scales_zero_ties_at_first_unit():
    som = sf.Map(sf.Grid(1, 2), np.eye(2), feature_scale=[0, 0])
    assert_array_equal(som.predict([[0, 1], [np.nan, np.nan]]), [0, -1])
