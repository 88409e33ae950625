"""evaluate_quality, cross_validate and select_grid."""

from dataclasses import astuple

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.manifold import trustworthiness
from sklearn.metrics import r2_score

import somforge as sf
from somforge import reference
from support.problems import make_blobs, problems

X = make_blobs(400, 5)
SOM = sf.train(X, sf.Grid(5, 6))


@given(problems(["float64"], ["euclidean", "manhattan"], min_units=2, rows=st.integers(1, 40)))
def test_evaluate_quality_errors_match_reference(problem):
    som, X, weights = problem.make_map(), problem.X, problem.weights
    options = problem.distance_options | {"weights": weights}
    quality = som.evaluate_quality(X, sample_weight=weights)
    assert_allclose(astuple(quality)[:2], som.errors(X, sample_weight=weights))
    assert quality.empty_unit_fraction == (som.hits(X, sample_weight=weights) == 0).mean()
    expected = reference.combined_error(problem.grid, problem.codebook, X, **options)
    assert_allclose(quality.combined_error, expected)
    if quality.baseline_error > 1e-9:
        with np.errstate(invalid="ignore"):
            expected = reference.explained_variance(problem.codebook, X, **options)
        assert_allclose(quality.explained_variance, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("grid", "metric", "k"),
    [
        (sf.Grid(4, 5), "euclidean", 5),
        (sf.Grid(1, 2), "manhattan", 1),
        (sf.Grid(6, 6, "rect", wrap=True), "chebyshev", 3),
        (sf.Grid(1, 1), "euclidean", 30),
    ],
)
def test_evaluate_quality_neighbor_measures_with_ties_match_reference(grid, metric, k):
    rows = np.random.default_rng(0).integers(4, size=(70, 5)).astype(float)
    options = {"metric": metric, "feature_scale": np.array([1, 2, 0.5, 1, 1])}
    som = sf.Map(grid, 1.5 + X[: grid.units] / 9, **options)
    units = som.predict(rows)
    in_data, on_grid = (
        reference.distances(rows, rows, **options),
        grid.distance(units[:, None], units),
    )
    quality = som.evaluate_quality(rows, n_neighbors=k)
    assert_allclose(quality.trustworthiness, reference.trustworthiness(in_data, on_grid, k))
    assert_allclose(quality.continuity, reference.trustworthiness(on_grid, in_data, k))


def test_evaluate_quality_matches_sklearn():
    quality, rng = SOM.evaluate_quality(X), np.random.default_rng(0)
    jittered = SOM.positions(X) + rng.normal(0, 1e-3, (8, len(X), 2))
    scores = [
        [
            trustworthiness(X, positions, n_neighbors=10),
            trustworthiness(positions, X, n_neighbors=10),
        ]
        for positions in jittered
    ]
    assert_allclose([quality.trustworthiness, quality.continuity], np.mean(scores, 0), atol=5e-4)
    expected = r2_score(X, SOM.codebook[SOM.predict(X)], multioutput="variance_weighted")
    assert_allclose(quality.explained_variance, expected)


def test_evaluate_quality_under_cosine_explains_variance_of_directions():
    som = SOM.replace(metric="cosine")
    directions = X / np.linalg.norm(X, axis=1, keepdims=True)
    baseline = sf.Map(sf.Grid(1, 1), [directions.mean(0)], "cosine").quantization_error(X)
    assert_allclose(som.evaluate_quality(X).explained_variance, 1 - som.errors(X)[0] / baseline)


def test_evaluate_quality_returns_nan_for_undefined_measures():
    dot = SOM.replace(metric="dot").evaluate_quality(X)
    assert np.isnan([dot.explained_variance, dot.combined_error]).all()
    single = SOM.evaluate_quality(X[:1])
    assert np.isnan([single.explained_variance, single.trustworthiness, single.continuity]).all()
    assert np.isnan(SOM.evaluate_quality(X, sample_size=0).trustworthiness)
    with pytest.raises(ValueError, match="no rows"):
        SOM.evaluate_quality(np.full((3, 5), np.nan))


def test_evaluate_quality_ignores_rows_without_values_or_weight():
    rows = np.vstack([X, np.full((9, 5), np.nan), 100 + X[:9]])
    quality = SOM.evaluate_quality(rows, sample_weight=np.arange(len(rows)) < len(X) + 9)
    assert_allclose(astuple(quality), astuple(SOM.evaluate_quality(X)))


def test_evaluate_quality_uses_distance_hook():
    som = SOM.replace(hooks=sf.Hooks(distance=lambda x, w: np.abs(x - w).sum()))
    expected = SOM.replace(metric="manhattan").evaluate_quality(X[:40])
    assert_allclose(astuple(som.evaluate_quality(X[:40])), astuple(expected))


@pytest.mark.parametrize(
    "source", [sp.csr_array(X), sf.Chunks(np.array_split(X, 3)), da.from_array(X, (150, 5))]
)
def test_evaluate_quality_and_cross_validate_on_every_source_match_array_results(source):
    expected = SOM.evaluate_quality(X, sample_size=100, n_threads=1)
    assert_allclose(astuple(SOM.evaluate_quality(source, sample_size=100)), astuple(expected))
    actual, expected = (sf.cross_validate(rows, SOM.grid, max_folds=1) for rows in (source, X))
    tolerance = 0.1 if sp.issparse(source) else 1e-12  # Sparse training rounds differently.
    assert_allclose(actual.quantization_error, expected.quantization_error, rtol=tolerance)


def test_cross_validate_evaluates_only_rows_outside_the_training_folds():
    # Each row has a feature of its own, so it is at distance 1 or more from a map without it.
    rows, grid = np.eye(12), sf.Grid(5, 5)
    assert sf.train(rows, grid, topology=0).quantization_error(rows) < 0.9
    assert sf.cross_validate(rows, grid, n_folds=4, topology=0).quantization_error > 1 - 1e-9


def test_cross_validate_passes_options_and_is_reproducible():
    options = {"max_folds": 2, "metric": "manhattan", "seed": 3}
    quality = sf.cross_validate(X, **options)
    assert quality == sf.cross_validate(X, n_threads=1, **options)
    scaled = sf.cross_validate(X, feature_scale=[4] * 5, **options)
    assert_allclose(scaled.baseline_error, 4 * quality.baseline_error)
    assert quality != sf.cross_validate(X, **options | {"seed": 4})


def test_select_grid_follows_aspect_ratio_and_has_interior_size():
    selection = sf.select_grid(np.random.default_rng(0).random((800, 2)) * [8, 1], max_folds=1)
    table, grid = selection.table, selection.grid
    sizes = table["rows"] * table["cols"]
    assert grid.cols >= 3 * grid.rows
    assert sizes.min() < grid.units < sizes.max()
    best = table[table["score"].argmin()]
    assert (best["rows"], best["cols"]) == (grid.rows, grid.cols)
    assert best.tolist()[3:] == astuple(selection.quality)
    expected = table["combined_error"] / table["baseline_error"] + np.sqrt(sizes / 800)
    assert_allclose(table["score"], expected)


def test_select_grid_prefers_small_grid_for_noise():
    noise = np.random.default_rng(0).normal(size=(300, 30))
    candidates = [sf.Grid(10, 10), sf.Grid(3, 3, "rect")]
    assert sf.select_grid(noise, candidates, max_folds=1).grid == candidates[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SOM.evaluate_quality(X, n_neighbors=0), "n_neighbors must be at least 1"),
        (lambda: SOM.evaluate_quality(iter([X])), "several passes"),
        (lambda: sf.cross_validate(X, n_folds=1), "n_folds must be at least 2"),
        (lambda: sf.cross_validate(X, max_folds=0), "max_folds must be at least 1"),
        (lambda: sf.cross_validate(X[:3]), "n_folds=5 needs .* X has 3"),
        (lambda: sf.select_grid(X, []), "at least one Grid"),
        (lambda: sf.select_grid(X, size_penalty=-1), "size_penalty"),
        (lambda: sf.select_grid(X, metric="dot", max_folds=1), "dot metric"),
    ],
)
def test_evaluation_rejects_invalid_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
