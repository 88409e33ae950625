"""The scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import somforge as sf
from somforge.estimators import SOM, SOMClassifier, SOMImputer, SOMOutlierDetector, SOMRegressor
from support.estimator_checks import EXPECTED_FAILURES

ESTIMATORS = [SOM, SOMClassifier, SOMRegressor, SOMImputer, SOMOutlierDetector]
IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_estimator_passes_scikit_learn_checks(estimator):
    check_estimator(estimator(), expected_failed_checks=EXPECTED_FAILURES, on_skip=None)


def test_som_queries_equal_map_queries():
    model = SOM((4, 5), random_state=0).fit(IRIS)
    assert model.map_.grid == sf.Grid(4, 5)
    assert list(model.map_.feature_names) == list(IRIS.columns)
    distances = np.linalg.norm(IRIS.to_numpy()[:, None] - model.map_.codebook, axis=2)
    np.testing.assert_allclose(model.transform(IRIS), distances)
    np.testing.assert_array_equal(model.predict(IRIS), distances.argmin(axis=1))
    assert model.score(IRIS) == pytest.approx(-distances.min(axis=1).mean())


def test_som_with_n_clusters_finds_blobs_and_outputs_position_frame():
    X, blobs = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    model = SOM(n_clusters=3, output="positions", random_state=0).set_output(transform="pandas")
    assert adjusted_rand_score(model.fit_predict(X), blobs) == 1
    assert model.predict([[np.nan, np.nan]]).tolist() == [-1]
    positions = model.transform(X)
    assert list(positions.columns) == ["som0", "som1"]
    np.testing.assert_array_equal(positions, model.map_.positions(X))


def test_som_partial_fit_updates_map_and_fit_resets_it():
    X = IRIS.to_numpy()
    model = SOM((5, 5), random_state=0).partial_fit(X[:50])
    initial_score = model.score(X)
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[50:100]).partial_fit(X[100:])
    assert initial_score < -2 < -0.5 < model.score(X)
    fitted = SOM((5, 5), random_state=0).fit(X)
    np.testing.assert_array_equal(model.fit(X).map_.codebook, fitted.map_.codebook)
    model.partial_fit(X + 1)
    assert model.score(X + 1) > fitted.score(X + 1)


def test_som_partial_fit_with_standardize_estimates_scale_from_stream():
    model = SOM((3, 3), standardize=True).partial_fit(IRIS[:50]).partial_fit(IRIS[50:])
    np.testing.assert_allclose(model.map_.feature_scale, 1 / IRIS.std(ddof=0))


def test_som_partial_fit_after_pickle_applies_topology():
    X = IRIS.to_numpy()
    scores = []
    for topology in (0, 10):
        model = SOM((5, 5), topology=topology, random_state=0).partial_fit(X[:20])
        clone = pickle.loads(pickle.dumps(model)).partial_fit(X)
        np.testing.assert_array_equal(clone.map_.codebook, model.partial_fit(X).map_.codebook)
        scores.append(model.score(X))
    assert scores[1] < 1.2 * scores[0]


def test_classifier_with_sparse_rows_equals_dense_result():
    X = IRIS.where(IRIS > 1.5, 0).assign(constant=0.1).to_numpy()
    model = SOMClassifier(standardize=True, random_state=0).fit(csr_array(X), SPECIES)
    np.testing.assert_allclose(model.map_.feature_scale, [*(1 / X.std(axis=0)[:4]), 0])
    np.testing.assert_allclose(model.predict_proba(csr_array(X)), model.predict_proba(X), atol=1e-6)
    assert model.score(csr_array(X), SPECIES) > 0.9


def test_grid_search_over_pipeline_with_missing_values_selects_larger_grid():
    incomplete = IRIS.mask(np.random.default_rng(0).random(IRIS.shape) < 0.05)
    pipeline = make_pipeline(
        SOMImputer(random_state=0), SOM(random_state=0), LogisticRegression(max_iter=1000)
    ).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"som__grid": [(1, 1), sf.Grid(3, 4, "rect")]}, cv=2)
    search = pickle.loads(pickle.dumps(search.fit(incomplete, SPECIES)))
    assert search.best_params_["som__grid"] == sf.Grid(3, 4, "rect")
    assert search.score(incomplete, SPECIES) > 0.9
    assert list(search.best_estimator_[:1].get_feature_names_out()) == list(IRIS.columns)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("columns", [list(IRIS.columns), [2, 0, 1, 3]])
def test_estimator_with_other_columns_reorders_or_raises(estimator, columns):
    frame = IRIS.set_axis(columns, axis=1)
    model = estimator((3, 3)).fit(frame, SPECIES)
    assert hasattr(model, "feature_names_in_") == isinstance(columns[0], str)
    query = getattr(model, "predict", None) or model.transform
    np.testing.assert_array_equal(query(frame.iloc[:, ::-1]), query(frame))
    with pytest.raises(ValueError, match="unknown \\['z'\\]"):
        query(frame.rename(columns={columns[0]: "z"}))


def test_standardize_robust_selects_robust_scale_and_rejects_other_strings():
    expected = sf.initialize(IRIS, sf.Grid(2, 2), feature_scale="robust").feature_scale
    actual = SOM((2, 2), standardize="robust").fit(IRIS).map_.feature_scale
    np.testing.assert_array_equal(actual, expected)
    with pytest.raises(ValueError, match="standardize must be"):
        SOM(standardize="minmax").fit(IRIS)


def test_classifier_with_standardize_is_invariant_to_column_scale():
    X, y = load_wine(return_X_y=True)
    model = SOMClassifier(standardize=True, random_state=0)
    proba = model.fit(X[::2], y[::2]).predict_proba(X[1::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    X = X * 2.0 ** np.arange(13)
    np.testing.assert_allclose(model.fit(X[::2], y[::2]).predict_proba(X[1::2]), proba, atol=1e-9)


def test_supervised_predict_skips_empty_units():
    X = np.repeat([[0.0, 0], [10, 10]], [3, 1], axis=0)
    queries = [[1, 1], [4, 4], [6, 6], [np.nan, np.nan]]
    classifier = SOMClassifier((6, 6), n_neighbors=1).fit(X, list("aabc"))
    assert np.isnan(classifier.unit_proba_[:, 0]).sum() == 34
    assert sorted(classifier.map_.labels.compressed()) == ["a", "c"]
    expected = [[2 / 3, 1 / 3, 0], [2 / 3, 1 / 3, 0], [0, 0, 1], [0.5, 0.25, 0.25]]
    np.testing.assert_allclose(classifier.predict_proba(queries), expected)
    regressor = SOMRegressor((6, 6), n_neighbors=1).fit(X, [1, 2, 6, 7], [2, 2, 0, 1])
    np.testing.assert_allclose(regressor.predict(queries), [1.5, 1.5, 7, 13 / 5])


def test_imputer_fills_masked_cells_and_empty_rows_but_not_empty_columns():
    X = IRIS.assign(empty=np.nan).to_numpy()
    imputer = SOMImputer(random_state=0).fit(X)
    filled = imputer.transform(np.ma.masked_array(X[:2], [[1] * 5, [0, 0, 1, 0, 0]]))
    np.testing.assert_allclose(filled[0], [*IRIS.mean(), np.nan])
    assert filled[1, 2] != X[1, 2]
    np.testing.assert_allclose(filled[1], X[1], atol=0.4)


def test_classifier_and_imputer_on_letter_reach_accuracy_targets(data_directory):
    letter = np.load(data_directory / "data" / "real" / "letter.npz")
    order = np.random.default_rng(1).permutation(20_000)
    X, y = letter["X"][order].astype(np.float32), letter["y"][order]
    train, test = X[:16_000], X[16_000:]
    classifier = SOMClassifier((40, 40), random_state=0).fit(train, y[:16_000])
    assert classifier.score(test, y[16_000:]) >= 0.75
    incomplete = pd.DataFrame(test).mask(np.random.default_rng(2).random(test.shape) < 0.1)
    filled = SOMImputer((40, 40), random_state=0).fit(train).transform(incomplete)
    mean_imputed = incomplete.fillna(pd.Series(train.mean(axis=0)))
    assert np.linalg.norm(filled - test) <= 0.55 * np.linalg.norm(mean_imputed - test)


@pytest.mark.parametrize("fill", [-1e9, -9.97e36, 1e300])
def test_imputer_with_zero_weight_row_excludes_it_from_scale_and_means(fill):
    X, weights = IRIS.to_numpy().copy(), np.arange(150) > 0
    X[0] = fill
    model = SOMImputer((3, 3), standardize=True).fit(X, sample_weight=weights)
    np.testing.assert_allclose(model.map_.feature_scale, 1 / X[1:].std(axis=0))
    np.testing.assert_allclose(model.means_, X[1:].mean(axis=0))
