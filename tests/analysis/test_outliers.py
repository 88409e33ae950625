"""Outlier scores and the outlier detector."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine

import somforge as sf
from somforge import reference
from somforge.estimators import SOMOutlierDetector
from support.problems import METRICS, make_blobs, problems

ROWS = make_blobs(1000, 4)


@settings(max_examples=60)
@given(problems(["float64"], METRICS, min_features=3), st.sampled_from([0.013, 0.2, 1]))
def test_score_outliers_matches_reference(problem, mass):
    som = problem.make_map().with_statistics(problem.X, sample_weight=problem.weights)
    expected = reference.score_outliers(
        problem.codebook, problem.X, som.statistics.hits, mass, **problem.distance_options
    )
    assert_allclose(som.score_outliers(problem.X, mass=mass), expected, atol=1e-6)


def test_score_outliers_on_large_map_without_statistics_matches_reference():
    som = sf.Map(sf.Grid(25, 25), ROWS[:625])
    expected = reference.score_outliers(som.codebook, ROWS, np.ones(625))
    assert_allclose(som.score_outliers(ROWS), expected)


def test_score_outliers_with_full_mass_equals_rms_distance_to_training_winners():
    som = sf.train(ROWS, sf.Grid(5, 5))
    squares = som.distances(ROWS[:50])[:, som.predict(ROWS)] ** 2
    assert_allclose(som.score_outliers(ROWS[:50], mass=1), np.sqrt(squares.mean(axis=1)))


def test_score_outliers_ranks_trained_outlier_group_first():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(2000, 3)), rng.normal(5, 0.1, (100, 3))])
    som = sf.train(X)
    assert np.median(som.winners(X[2000:])[1]) < np.median(som.winners(X[:2000])[1])
    scores = som.score_outliers(X)
    assert scores[2000:].min() > scores[:2000].max()


@pytest.mark.parametrize("column", range(13))
def test_score_outliers_ranks_row_with_one_corrupt_cell_first(column):
    X = load_wine().data
    X[13 * column, column] *= 100
    assert sf.train(X, feature_scale="standard").score_outliers(X).argmax() == 13 * column


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_score_outliers_scales_with_data(factor):
    som = sf.Map(sf.Grid(5, 5), ROWS[:25])
    scores = som.replace(codebook=ROWS[:25] * factor).score_outliers(ROWS * factor)
    assert_allclose(scores / factor, som.score_outliers(ROWS))


def test_score_outliers_in_other_process_uses_statistics():
    som = sf.train(ROWS, sf.Grid(5, 5))
    expected = som.score_outliers(ROWS)
    lazy = som.score_outliers(da.from_array(ROWS, (300, -1)))
    assert_array_equal(pickle.loads(pickle.dumps(lazy)).compute(), expected)


def test_score_outliers_and_predict_clusters_as_frame_keep_index():
    som, frame = sf.Map(sf.Grid(2, 2), ROWS[:4]), pd.DataFrame(ROWS[:3], index=[9, 2, 5])
    expected = pd.Series(som.score_outliers(ROWS[:3]), frame.index, name="outlier_score")
    pd.testing.assert_series_equal(som.score_outliers(frame, as_frame=True), expected)
    expected = pd.Series([0, 1, 2], frame.index, name="cluster")
    pd.testing.assert_series_equal(som.predict_clusters(frame, 4, as_frame=True), expected)


def test_score_outliers_with_distance_hook_uses_hook():
    som = sf.Map(
        sf.Grid(1, 2), [[0.0], [10.0]], hooks=sf.Hooks(distance=lambda x, w: 3 * abs(x - w)[0])
    )
    assert_allclose(som.score_outliers([[1.0], [14.0], [np.nan]]), [3, 12, np.nan])


@pytest.mark.parametrize("mass", [0, -1, 1.5, np.nan])
def test_score_outliers_rejects_invalid_mass(mass):
    with pytest.raises(ValueError, match=r"mass must be in \(0, 1\]"):
        sf.Map(sf.Grid(2, 2), ROWS[:4]).score_outliers(ROWS, mass=mass)


def test_outlier_detector_with_contamination_marks_that_weighted_fraction():
    weights = np.arange(len(ROWS)) % 4
    model = SOMOutlierDetector(contamination=0.1, random_state=0).fit(ROWS, sample_weight=weights)
    assert np.average(model.predict(ROWS) < 0, weights=weights) == pytest.approx(0.1, abs=0.003)


def test_outlier_detector_with_auto_contamination_marks_planted_rows():
    X = np.random.default_rng(0).normal(size=(2000, 5)) * [1, 1000, 1, 1, 1]
    X[:20, 0] += 9
    X[20] = np.nan
    labels = SOMOutlierDetector(random_state=0).fit_predict(X)
    assert labels[:21].tolist() == [-1] * 20 + [1]
    assert np.mean(labels[21:] < 0) < 0.03


@pytest.mark.parametrize("contamination", [0, 0.6, "high", None])
def test_outlier_detector_rejects_invalid_contamination(contamination):
    with pytest.raises(ValueError, match="contamination must be"):
        SOMOutlierDetector(contamination=contamination).fit(ROWS)
