"""Objects pickled by version 0.1 load, and give the results that they gave then."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf

STORED_DIRECTORY = Path(__file__).with_name("stored_maps")


@pytest.fixture
def objects():
    pytest.importorskip("numpy._core", reason="the arrays were pickled by NumPy 2")
    return pickle.loads((STORED_DIRECTORY / "v1_objects.pickle").read_bytes())


@pytest.fixture(scope="module")
def expected():
    with np.load(STORED_DIRECTORY / "v1_objects_expected.npz") as archive:
        return dict(archive)


def test_unpickle_v1_value_objects_keeps_fields(objects):
    assert objects["grid"] == sf.Grid(4, 6, "rect", wrap=True)
    assert objects["schedules"] == [sf.Linear(3, 1), sf.Exponential(3, 1), sf.InverseTime(0.5)]
    assert objects["neighborhoods"] == [sf.Gaussian(q=2), sf.Bubble(), sf.Asymmetric(1.5)]
    assert objects["hooks"].distance is np.dot
    assert objects["sweep"].q in (0.5, 2)
    assert objects["sweep"].best.grid == sf.Grid(3, 4)
    som = objects["labeled_map"]
    assert som.feature_names == ("u", "v", "w")
    assert som.labels.tolist() == ["a", "b", None] * 4
    assert_array_equal(som.feature_scale, [1, 2, 0.5])
    assert len(som.history.qe) > 0
    assert_array_equal(som.history.qe, objects["history"].qe)


def test_unpickle_v1_som_keeps_ward_clustering(objects):
    assert objects["clustering_som"].get_params()["method"] == "ward"
    assert objects["map"].statistics is None


@pytest.mark.parametrize(
    "name",
    [
        "map",
        "labeled_map",
        "som",
        "clustering_som",
        "partial_som",
        "classifier",
        "regressor",
        "lvq_classifier",
    ],
)
def test_unpickle_v1_model_keeps_predictions(objects, expected, name):
    actual = objects[name].predict(expected["X"])
    if actual.dtype.kind == "f":
        assert_allclose(actual, expected[name], rtol=1e-9)
    else:
        assert_array_equal(actual, expected[name])


def test_unpickle_v1_imputer_and_classifier_keep_estimates(objects, expected):
    assert_allclose(objects["imputer"].transform(expected["X_missing"]), expected["imputer"])
    assert_allclose(
        objects["classifier"].predict_proba(expected["X"]), expected["classifier_probabilities"]
    )


@pytest.mark.parametrize("name", ["trainer", "continued_trainer"])
def test_unpickle_v1_incremental_trainer_keeps_map(objects, expected, name):
    assert_array_equal(objects[name].map.predict(expected["X"]), expected[name])


@pytest.mark.parametrize("name", ["empty_trainer", "trainer", "continued_trainer", "partial_som"])
def test_unpickle_v1_incremental_model_resumes(objects, expected, name):
    model, X = objects[name], expected["X"]
    model.partial_fit(X)
    som = model.map_ if name == "partial_som" else model.map
    assert som.quantization_error(X) < 0.5 * np.linalg.norm(X - X.mean(axis=0), axis=1).mean()
