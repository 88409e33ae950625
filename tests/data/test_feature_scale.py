"""feature_scale="standard" and "robust"."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import make_blobs, problems

METHODS = ["standard", "robust"]
SOURCE_FACTORIES = {
    "array": np.asarray,
    "sparse": sp.csr_array,
    "chunks": lambda X: sf.Chunks(np.array_split(X, 3)),
    "dask": lambda X: da.from_array(X, (1 + len(X) // 2, -1)),
}
parametrize_methods = pytest.mark.parametrize("method", METHODS)
parametrize_sources = pytest.mark.parametrize(
    "make_source", SOURCE_FACTORIES.values(), ids=SOURCE_FACTORIES
)


def compute_scale(X, method, **options):
    return sf.initialize(X, sf.Grid(1, 1), "uniform", feature_scale=method, **options).feature_scale


@given(problems(), st.sampled_from(METHODS), st.sampled_from(["array", "sparse", "chunks"]))
def test_feature_scale_equals_reference(instruction_set, problem, method, source_type):
    X = np.where(np.abs(problem.X) < 0.5, 0, problem.X)
    actual = compute_scale(SOURCE_FACTORIES[source_type](X), method, sample_weight=problem.weights)
    expected = reference.compute_feature_scale(X, method, sample_weight=problem.weights)
    assert_allclose(actual, expected, rtol=1e-9)


@parametrize_sources
def test_feature_scale_equals_numpy_deviation_and_quartiles(make_source):
    X = np.exp(make_blobs(1000, 3) / 4)
    assert_allclose(compute_scale(make_source(X), "standard"), 1 / X.std(axis=0), rtol=1e-12)
    low, high = np.quantile(X, [0.25, 0.75], axis=0, method="averaged_inverted_cdf")
    assert_allclose(compute_scale(make_source(X), "robust"), 1.34898 / (high - low), rtol=1e-6)


@parametrize_methods
@parametrize_sources
def test_feature_scale_of_constant_or_empty_column_is_zero(method, make_source):
    X = np.column_stack([make_blobs(500, 2), np.tile([0.3, 0.1 + 0.2], 250), np.full(500, np.nan)])
    som = sf.train(make_source(X), sf.Grid(3, 3), feature_scale=method)
    assert_array_equal(som.feature_scale[2:], 0)
    assert_array_equal(som.predict(X + np.array([0, 0, 0.01, 0])), som.predict(X))


@parametrize_methods
@parametrize_sources
def test_feature_scale_at_extreme_magnitude_or_offset_is_accurate(method, make_source):
    column = make_blobs(20_000, 1)
    factors = np.array([1e200, 1e-200, 1e-3])
    X = column * factors + [0, 0, 1e9]
    expected = compute_scale((X - [0, 0, 1e9]) / factors, method)
    tolerance = 1e-9 if method == "standard" else 1e-4  # A quartile is rounded to 1e-7 of 1e-3.
    assert_allclose(compute_scale(make_source(X), method) * factors, expected, rtol=tolerance)


@parametrize_methods
def test_feature_scale_with_integer_weights_equals_repeated_rows(method):
    X, weights = make_blobs(200, 3), np.arange(200) % 4
    X[0] = 1e300
    expected = compute_scale(X.repeat(weights, axis=0), method)
    assert_allclose(compute_scale(X, method, sample_weight=weights), expected)


def test_robust_scale_ignores_outliers_and_keeps_mostly_constant_column():
    X = np.column_stack([np.random.default_rng(0).normal(size=100_000), np.arange(100_000) < 1000])
    X[::100, 0] = -9999
    assert_allclose(compute_scale(X, "robust"), [1, 1 / X[:, 1].std()], rtol=0.03)


@parametrize_methods
def test_feature_scale_is_independent_of_thread_count(method):
    X = make_blobs(50_000, 8)
    assert_array_equal(*(compute_scale(X, method, n_threads=n) for n in (1, 3)))


@parametrize_methods
def test_train_on_identical_rows_keeps_distances_defined(method):
    X = np.ones((5, 2))
    assert sf.train(X, feature_scale=method).quantization_error(X) == 0


def test_standard_scale_of_frames_keeps_column_order():
    columns = {"b": [0.0, 4.0], "a": [0.0, 1.0], "empty": [None, None]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert compute_scale(frame, "standard").tolist() == [0.5, 2, 0]


@parametrize_methods
def test_incremental_trainer_with_scaling_follows_stream_and_resumes(method, tmp_path):
    X = make_blobs(801, 3) * [1, 100, 0.01]
    trainer = sf.IncrementalTrainer(sf.Grid(3, 3), feature_scale=method)
    trainer = pickle.loads(pickle.dumps(trainer)).partial_fit(X[:1]).partial_fit(X[1:100])
    trainer.save(tmp_path / "trainer.npz")
    copies = (
        sf.IncrementalTrainer.load(tmp_path / "trainer.npz"),
        pickle.loads(pickle.dumps(trainer)),
    )
    expected = trainer.partial_fit(X[100:]).map
    assert_allclose(expected.feature_scale, compute_scale(X, method))
    for restored in copies:
        assert_array_equal(restored.partial_fit(X[100:]).map.codebook, expected.codebook)


def test_feature_scale_with_unknown_method_or_without_rows_raises():
    with pytest.raises(ValueError, match="feature_scale must be one of 'standard', 'robust'"):
        sf.train(np.eye(2), feature_scale="minmax")
    with pytest.raises(ValueError, match="computed from training rows"):
        sf.Map(sf.Grid(1, 2), np.eye(2), feature_scale="standard")
