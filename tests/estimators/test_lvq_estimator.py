"""LVQClassifier."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from somforge import lvq
from somforge.estimators import LVQClassifier
from support.estimator_checks import EXPECTED_FAILURES

X, CULTIVAR = load_wine(return_X_y=True, as_frame=True)
Y = CULTIVAR.map(dict(enumerate("ABC")))


def test_lvq_classifier_passes_scikit_learn_checks():
    check_estimator(LVQClassifier(), expected_failed_checks=EXPECTED_FAILURES, on_skip=None)


@pytest.mark.parametrize("rule", ["olvq1", "lvq1", "lvq2", "lvq3"])
def test_lvq_classifier_with_any_rule_classifies_wine(rule):
    model = LVQClassifier(9, rule=rule, balance=True, standardize=True, random_state=0)
    assert cross_val_score(model, X, Y).mean() > 0.93


def test_lvq_classifier_predict_equals_map_and_defaults_to_majority_class():
    model = LVQClassifier(20, n_neighbors=3, random_state=0).fit(X, Y)
    assert model.map_.feature_names == tuple(X.columns)
    assert model.predict(X).tolist() == lvq.classify(model.map_, X, 3).tolist()
    assert model.predict(X[:1] * np.nan).tolist() == ["B"]
