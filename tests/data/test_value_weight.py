"""value_weight: one weight per value, in the trainers, queries and errors."""

import pickle
from dataclasses import astuple
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import make_blobs, problems

GRID = sf.Grid(5, 6)
X = make_blobs(300, 4)
LABELS = np.arange(len(X)) % 3
INITIAL_MAP = sf.initialize(X, GRID)


def make_weights(shape, zero_fraction=0.15):
    rng = np.random.default_rng(1)
    weights = rng.lognormal(0, 2, shape) * (rng.random(shape) >= zero_fraction)
    weights[0] = 0.5
    return weights


WEIGHTS = make_weights(X.shape)
CALLS = {
    "train": lambda X, **options: sf.train(X, GRID, **options).codebook,
    "standard": lambda X, **options: (
        sf.initialize(X, GRID, feature_scale="standard", **options).codebook
    ),
    "robust": lambda X, **options: sf.initialize(
        X, GRID, "sample", feature_scale="robust", **options
    ).distances(np.eye(4)),
    "train_batch": lambda X, **options: sf.train_batch(INITIAL_MAP, X, **options).codebook,
    "train_online": lambda X, **options: (
        sf.train_online(INITIAL_MAP, X, steps=5000, radius=sf.Linear(3, 0.3), **options).codebook
    ),
    "tune_neighborhood": lambda X, **options: (
        sf.tune_neighborhood(INITIAL_MAP, X, q=1, runs=1, steps=200, **options).best.codebook
    ),
    "compete": lambda X, **options: sf.compete(INITIAL_MAP, X, **options).codebook,
    "adjacent": lambda X, **options: (
        sf.compete(INITIAL_MAP, X, scope="adjacent", **options).codebook
    ),
    "refine": lambda X, **options: sf.refine(INITIAL_MAP, X, **options).codebook,
    "partial_fit": lambda X, **options: (
        sf.IncrementalTrainer(GRID).partial_fit(X, **options).map.codebook
    ),
    "predict": INITIAL_MAP.predict,
    "winners": lambda X, **options: INITIAL_MAP.winners(X, 3, **options)[1],
    "distances": INITIAL_MAP.distances,
    "quantization_error": INITIAL_MAP.quantization_error,
    "topographic_error": INITIAL_MAP.topographic_error,
    "errors": INITIAL_MAP.errors,
    "distortion": INITIAL_MAP.distortion,
    "hits": INITIAL_MAP.hits,
    "hits by group": partial(INITIAL_MAP.hits, by=LABELS),
    "positions": INITIAL_MAP.positions,
    "project_rows": INITIAL_MAP.project_rows,
    "impute": partial(INITIAL_MAP.impute, k=2),
    "unit_means": partial(INITIAL_MAP.unit_means, values=X[:, 0]),
    "with_labels": lambda X, **options: (
        INITIAL_MAP.with_labels(X, LABELS, **options).classify(X, **options).filled(-1)
    ),
    "evaluate_quality": lambda X, **options: astuple(INITIAL_MAP.evaluate_quality(X, **options)),
    "cross_validate": lambda X, **options: astuple(
        sf.cross_validate(X, GRID, n_folds=2, **options)
    ),
    "spreads": lambda X, **options: INITIAL_MAP.with_statistics(X, **options).statistics.spreads,
    "predict_clusters": partial(INITIAL_MAP.with_statistics(X).predict_clusters, n_clusters=3),
    "score_outliers": INITIAL_MAP.with_statistics(X).score_outliers,
}
parametrize_calls = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture(autouse=True)
def use_synchronous_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


@given(problems(), st.sampled_from([1, 2, 6, 40]))
def test_weighted_queries_equal_reference(instruction_set, problem, k):
    som, k = problem.make_map(), min(k, problem.grid.units)
    weights = make_weights(problem.X.shape)
    weights[2::5] = weights[2::5] > 0
    expected = reference.distances(
        problem.codebook.astype(float),
        problem.X.astype(float),
        **problem.distance_options,
        value_weight=weights,
    )
    tolerance = 2e-5 if problem.X.itemsize == 4 else 1e-12
    assert_allclose(som.distances(problem.X, value_weight=weights), expected, rtol=tolerance)
    units, distances = som.winners(problem.X, k, value_weight=weights)
    assert_allclose(distances, np.sort(expected)[:, :k], rtol=tolerance)
    assert_allclose(np.take_along_axis(expected, units, 1), distances, rtol=tolerance)
    assert_array_equal(units < 0, np.isnan(distances))
    assert som.winner(problem.X[0], value_weight=weights[0]) == units[0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("feature_count", [3, 70])
def test_weighted_winners_on_ordered_map_equal_exhaustive_search(
    instruction_set, dtype, feature_count
):
    rows = make_blobs(300, feature_count, dtype) + 1000
    codebook = sf.train_batch(sf.initialize(rows, sf.Grid(27, 25)), rows, epochs=2).codebook.copy()
    codebook[-100:] = codebook[200:300]
    som, weights = sf.Map(sf.Grid(27, 25), codebook), make_weights(rows.shape, 0)
    expected = som.winners(rows, som.grid.units, value_weight=weights)
    is_tied = expected[1][:, 0] == expected[1][:, 1]
    assert (expected[0][is_tied, 0] < 300).any()
    for k in (1, 5):
        units, distances = som.winners(rows, k, value_weight=weights)
        assert_array_equal(units, expected[0][:, :k])
        assert_array_equal(distances, expected[1][:, :k])


@given(problems(dtypes=["float64"], min_units=2))
def test_weighted_batch_and_online_training_equal_reference(instruction_set, problem):
    options = {
        "radius": 1.3,
        "neighborhood": sf.Gaussian(),
        "sample_weight": problem.weights,
        "value_weight": make_weights(problem.X.shape),
    }
    arguments = problem.grid, problem.codebook, problem.X
    actual = sf.train_batch(problem.make_map(), problem.X, epochs=1, **options)
    expected = reference.train_batch(*arguments, epochs=1, **options, **problem.distance_options)
    assert_allclose(actual.codebook, expected, rtol=0, atol=1e-7)
    options |= {"order": np.arange(40) % len(problem.X), "rate": 0.2, "track": True}
    actual = sf.train_online(problem.make_map(), problem.X, **options)
    result = reference.train_online(*arguments, **options, **problem.distance_options)
    assert_allclose(actual.codebook, result.codebook, rtol=0, atol=1e-7)
    assert actual.history.running_qe == pytest.approx(result.running_qe)


def test_weighted_train_step_equals_reference():
    codebooks = {}

    def record_codebook(progress):
        codebooks[progress.done] = progress.snapshot().codebook

    step = reference.descent.ORDERING_STEPS + 5
    sf.train(X, GRID, value_weight=WEIGHTS, callback=record_codebook)
    expected = reference.train_step(GRID, codebooks[step], X, step, value_weight=WEIGHTS)
    assert_allclose(codebooks[step + 1], expected, atol=1e-6)


@parametrize_calls
def test_binary_weights_equal_missing_values(call):
    is_present = WEIGHTS > 0
    expected = call(np.where(is_present, X, np.nan))
    assert_allclose(call(np.where(is_present, X, -9999), value_weight=is_present), expected, 1e-9)


def test_binary_weights_with_near_ties_give_bitwise_winners_of_missing_values():
    rng = np.random.default_rng(0)
    rows, is_present = rng.random((200, 150), np.float32), rng.random((200, 150)) < 0.7
    som = sf.Map(GRID, (0.5 + 1e-6 * rng.normal(size=(GRID.units, 150))).astype(np.float32))
    expected = som.winners(np.where(is_present, rows, np.nan), 2)
    assert_array_equal(som.winners(rows, 2, value_weight=is_present), expected)


@pytest.mark.parametrize("factor", [2.0**-200, 2.0**200])
@pytest.mark.parametrize(
    "name",
    ["train", "train_batch", "train_online", "partial_fit", "predict", "spreads", "score_outliers"],
)
def test_weights_times_constant_give_same_result(name, factor):
    rows = X.astype(np.float32)
    expected = CALLS[name](rows, value_weight=WEIGHTS)
    assert_allclose(CALLS[name](rows, value_weight=factor * WEIGHTS), expected, atol=1e-4)


def test_weighted_winners_beyond_float32_range_are_exact():
    som = sf.Map(sf.Grid(1, 3), np.float32([[0, 3], [0, 1], [1, 2]]))
    rows = np.float32([[0, 0], [1e30, 0]])
    units, distances = som.winners(rows, 2, value_weight=[[1e10, 1e-60], [2, 1e70]])
    assert units.tolist() == [[1, 0], [1, 2]]
    assert_allclose(distances, [[1e-30, 3e-30], [1e35, 2e35]], rtol=1e-6)


@pytest.mark.parametrize("name", ["train", "train_batch", "train_online", "partial_fit"])
@pytest.mark.parametrize("error_columns", [4, 1], ids=["per value", "per row"])
def test_weighted_training_suppresses_noisy_values(name, error_columns):
    rng = np.random.default_rng(0)
    clean = make_blobs(2000, 4)
    errors = np.where(rng.random((len(clean), error_columns)) < 0.2, 15, 0.3) * np.ones(4)
    noisy = clean + errors * rng.normal(size=clean.shape)
    weighted, unweighted, ideal = (
        sf.Map(GRID, CALLS[name](rows, value_weight=weights)).quantization_error(clean)
        for rows, weights in ((noisy, errors**-2), (noisy, None), (clean, None))
    )
    assert weighted - ideal < 0.25 * (unweighted - ideal)


def test_weighted_training_is_independent_of_thread_count():
    rows = make_blobs(20_000, 8)
    options = {"value_weight": make_weights(rows.shape)}
    assert_array_equal(*(CALLS["train"](rows, n_threads=n, **options) for n in (1, 3)))


def make_frame(values):
    return pd.DataFrame(values, columns=list("abcd"))


SOURCES = {
    "chunks, array": lambda X, v: (sf.Chunks(np.split(X, [0, 70, 200])), v),
    "chunks, chunks": lambda X, v: (sf.Chunks(np.split(X, 3)), sf.Chunks(np.split(v, 3))),
    "chunks, Dask": lambda X, v: (sf.Chunks(np.split(X, 3)), da.from_array(v, (70, 2))),
    "Dask, array": lambda X, v: (da.from_array(X, (110, 4)), v),
    "Dask, Dask": lambda X, v: (da.from_array(X, (110, 4)), da.from_array(v, (70, 2))),
    "Dask frames": lambda X, v: (
        dd.from_pandas(make_frame(X), 2),
        dd.from_pandas(make_frame(v).iloc[:, ::-1], 3),
    ),
    "frames": lambda X, v: (make_frame(X), make_frame(v).iloc[:, ::-1]),
    "xarray, array": lambda X, v: (xr.DataArray(X.reshape(-1, 2, 2)), v.reshape(-1, 2, 2)),
}


@pytest.mark.parametrize("make_source", SOURCES.values(), ids=SOURCES)
def test_weighted_source_equals_array_result(make_source):
    rows, weights = make_source(X, WEIGHTS)
    for name in ("standard", "robust", "winners", "errors", "hits"):
        expected = CALLS[name](X, value_weight=WEIGHTS)
        assert_allclose(np.asarray(CALLS[name](rows, value_weight=weights)), expected, 1e-9)
    actual, expected = (
        sf.train_batch(INITIAL_MAP, source, epochs=2, value_weight=v).codebook
        for source, v in ((rows, weights), (X, WEIGHTS))
    )
    assert_allclose(actual, expected, 1e-9)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: sf.Chunks([x]), dd.from_pandas])
def test_unlabeled_weights_follow_reordered_columns(wrap):
    som = INITIAL_MAP.replace(feature_names=list("abcd"))
    rows = wrap(make_frame(X).iloc[:, ::-1])
    expected = som.predict(X, value_weight=WEIGHTS)
    assert_array_equal(np.asarray(som.predict(rows, value_weight=WEIGHTS[:, ::-1])), expected)
    assert_array_equal(
        som.hits(rows, value_weight=WEIGHTS[:, ::-1]), np.bincount(expected + 1, None, 31)[1:]
    )


def test_incremental_trainer_with_weights_resumes_after_pickle():
    trainer = sf.IncrementalTrainer(GRID).partial_fit(X[:100], value_weight=WEIGHTS[:100])
    restored = pickle.loads(pickle.dumps(trainer))
    for each in (trainer, restored):
        each.partial_fit(X[100:], value_weight=WEIGHTS[100:])
    assert_array_equal(restored.map.codebook, trainer.map.codebook)


@parametrize_calls
@pytest.mark.parametrize("value", [-1, np.inf, np.nan])
def test_invalid_weight_raises_with_row_and_column(call, value):
    weights = WEIGHTS.copy()
    weights[271, 2] = value
    with pytest.raises(ValueError, match=r"value_weight.*row 271, column 2"):
        call(X, value_weight=weights)


@pytest.mark.parametrize("make_source", SOURCES.values(), ids=SOURCES)
def test_invalid_weight_in_source_raises_with_global_row(make_source):
    weights = WEIGHTS.copy()
    weights[271, 2] = -1
    rows, weights = make_source(X, weights)
    for name in ("predict", "errors"):
        with pytest.raises(ValueError, match=r"value_weight.*row 271, column 2"):
            np.asarray(CALLS[name](rows, value_weight=weights))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array, lambda x: sf.Chunks([x])])
@pytest.mark.parametrize("shape", [(299, 4), (301, 4), (300, 5), (300,), (4,), (), (300, 2, 2)])
def test_misshapen_weights_raise(wrap, shape):
    with pytest.raises(ValueError, match=r"value_weight.*shape"):
        INITIAL_MAP.errors(wrap(X), value_weight=np.ones(shape))


def test_nan_weight_beside_missing_value_is_accepted():
    rows, weights = (np.where(WEIGHTS > 0, values, np.nan) for values in (X, WEIGHTS))
    expected = INITIAL_MAP.errors(X, value_weight=WEIGHTS)
    assert INITIAL_MAP.errors(rows, value_weight=weights) == expected


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (X, {"metric": "cosine"}, "euclidean metric, not cosine"),
        (X, {"hooks": sf.Hooks(distance=np.dot)}, "distance or winner hook"),
        (sp.csr_array(X), {}, "sparse"),
        (make_frame(X), {"schema": "auto"}, "schema"),
    ],
)
def test_weights_with_unsupported_combination_raise(rows, options, cause):
    with pytest.raises((TypeError, ValueError), match=f"value_weight.*{cause}"):
        sf.train(rows, GRID, value_weight=WEIGHTS, **options)


def test_weighted_map_on_galaxies_estimates_redshifts(data_directory):
    with np.load(data_directory / "data" / "real" / "boss_galaxies.npz") as file:
        magnitudes, errors, redshifts = file["X"], file["errors"], file["y"]
    rows = np.column_stack([magnitudes[:, 3], -np.diff(magnitudes)])
    variances = errors[:, :-1] ** 2 + errors[:, 1:] ** 2 + 0.02**2
    weights = 1 / np.insert(variances, 0, 0.3**2, axis=1)
    calibration, test = slice(30_000), slice(30_000, None)
    som = sf.train(rows[test], sf.Grid(64, 64), value_weight=weights[test])
    medians = som.aggregate_values(
        rows[calibration], redshifts[calibration], "median", value_weight=weights[calibration]
    )
    is_known = ~np.isnan(medians)
    nearest_known = sf.Map(sf.Grid(1, is_known.sum()), som.codebook[is_known]).predict(som.codebook)
    estimates = medians[is_known][nearest_known][
        som.predict(rows[test], value_weight=weights[test])
    ]
    residuals = (estimates - redshifts[test]) / (1 + redshifts[test])
    assert 1.4826 * np.median(np.abs(residuals - np.median(residuals))) <= 0.024
