"""Rows with a missing target train the map, and contribute no target."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

from somforge.estimators import LVQClassifier, SOMClassifier, SOMRegressor

X, Y = load_iris(return_X_y=True)
IS_UNLABELED = np.arange(len(Y)) % 5 > 0
MASKED_Y = np.ma.masked_equal(np.where(IS_UNLABELED, -9999, Y), -9999)
PARTIAL_TARGETS = {
    "masked": MASKED_Y,
    "NaN": np.where(IS_UNLABELED, np.nan, Y),
    "None": MASKED_Y.tolist(),
    "ma.masked": list(MASKED_Y),
    "pd.NA": pd.array(MASKED_Y.tolist(), "Int64").tolist(),
    "nullable": pd.Series(MASKED_Y.tolist(), dtype="Int64"),
    "categorical": pd.Series(MASKED_Y.tolist(), dtype="category"),
    "Polars": pl.Series(MASKED_Y.tolist()),
    "Arrow": pa.chunked_array([pa.array(MASKED_Y.tolist()).dictionary_encode()]),
    "Dask": da.from_array(MASKED_Y, 100),
}


@pytest.mark.parametrize("y", PARTIAL_TARGETS.values(), ids=PARTIAL_TARGETS)
@pytest.mark.parametrize("estimator_type", [SOMClassifier, SOMRegressor])
def test_fit_with_unlabeled_rows_trains_on_all_and_averages_labeled(estimator_type, y):
    model = estimator_type((3, 3), random_state=0).fit(X, y)
    fully_labeled = estimator_type((3, 3), random_state=0).fit(X, Y)
    assert_array_equal(model.map_.codebook, fully_labeled.map_.codebook)
    labeled_X, labeled_y = X[~IS_UNLABELED], Y[~IS_UNLABELED]
    if estimator_type is SOMClassifier:
        assert model.classes_.tolist() == [0, 1, 2]
        assert_allclose(model.unit_proba_, model.map_.unit_means(labeled_X, np.eye(3)[labeled_y]))
        assert_allclose(model.predict_proba([[np.nan] * 4]), 1 / 3)
    else:
        assert_allclose(model.unit_means_, model.map_.unit_means(labeled_X, labeled_y))
        assert_allclose(model.predict([[np.nan] * 4]), 1)
    assert model.score(X, y) == model.score(labeled_X, labeled_y)
    assert model.score(X, Y) > 0.8


def test_lvq_classifier_with_unlabeled_rows_learns_only_present_classes():
    model = LVQClassifier(6, random_state=0).fit(X, MASKED_Y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X, Y) > 0.85


def test_regressor_with_disjoint_targets_predicts_every_target():
    is_setosa = Y == 0
    y = np.where(np.column_stack([is_setosa, ~is_setosa]), [10.0, 20.0], np.nan)
    assert_allclose(SOMRegressor((3, 3)).fit(X, y).predict(X), np.tile([10, 20], (len(X), 1)))


def test_classifier_with_interval_labels_predicts_their_strings():
    y = pd.qcut(X[:, 2], 3)
    model = SOMClassifier((4, 4), random_state=0).fit(X, y)
    assert set(model.classes_) == set(map(str, y.categories))
    assert model.score(X, y) > 0.85


@pytest.mark.parametrize("estimator_type", [SOMClassifier, SOMRegressor, LVQClassifier])
def test_fit_without_labeled_row_raises(estimator_type):
    with pytest.raises(ValueError, match="no labeled row"):
        estimator_type().fit(X, np.ma.masked_all(len(X)))
    with pytest.raises(ValueError, match=r"no labeled row|no rows to use"):
        estimator_type().fit(X, MASKED_Y, sample_weight=IS_UNLABELED)
