"""`refine` lowers the quantization and topographic errors, also on held-out rows."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from support.problems import METRICS, make_blobs, problems


def train_batch_map(X, grid, radius=1, **distance_options):
    initial_map = sf.initialize(X, grid, "sample", **distance_options)
    return sf.train_batch(initial_map, X, epochs=20, radius=sf.Exponential(4, radius))


def count_empty_units(som, X):
    return som.grid.units - len(np.unique(som.predict(X)))


def compute_spacing_quantile(som):
    return np.quantile(som.winners(som.codebook, 2)[1][:, 1], 0.05)


@given(problems(metrics=METRICS))
def test_refine_never_increases_training_errors(problem):
    initial_map, X, weight_options = (
        problem.make_map(),
        problem.X,
        {"sample_weight": problem.weights},
    )
    som = sf.refine(initial_map, X, **weight_options)
    before, after = initial_map.errors(X, **weight_options), som.errors(X, **weight_options)
    assert after[0] <= before[0]
    assert after[1] <= before[1]
    assert_allclose(np.transpose([som.history.qe, som.history.te])[[0, -1]], [before, after])
    assert (som.grid, som.metric) == (initial_map.grid, initial_map.metric)


@pytest.mark.parametrize("grid", [sf.Grid(12, 12, "rect"), sf.Grid(12, 12, wrap=True)])
def test_refine_improves_held_out_errors_without_collapsing_units(grid):
    X, held_out = np.split(make_blobs(20_000, 6, "f4"), 2)
    initial_map = train_batch_map(X, grid)
    som = sf.refine(initial_map, X)
    assert som.quantization_error(held_out) < 0.95 * initial_map.quantization_error(held_out)
    assert som.topographic_error(held_out) < initial_map.topographic_error(held_out)
    assert count_empty_units(som, X) <= count_empty_units(initial_map, X) + 0.03 * grid.units
    assert compute_spacing_quantile(som) > 0.5 * compute_spacing_quantile(initial_map)


def test_refine_expands_contracted_map():
    X, held_out = np.split(np.random.default_rng(0).random((5400, 2)), [400])
    initial_map = train_batch_map(X, sf.Grid(10, 10, "rect"), 3)
    som = sf.refine(initial_map, X)
    assert som.quantization_error(held_out) < 0.5 * initial_map.quantization_error(held_out)
    assert som.topographic_error(held_out) < 0.03


@pytest.mark.parametrize("row_count", [600, 3000])
def test_refine_does_not_overfit_noise(row_count):
    """In high dimensions, both training errors can fall while the held-out errors do not."""
    X, held_out = np.split(
        np.random.default_rng(0).normal(size=(row_count + 10_000, 40)), [row_count]
    )
    initial_map = train_batch_map(X, sf.Grid(10, 10, "rect"), 1.5)
    qe, te = sf.refine(initial_map, X).errors(held_out)
    assert qe <= initial_map.quantization_error(held_out)
    assert te <= 1.1 * initial_map.topographic_error(held_out)


def test_refine_excludes_validation_rows_from_training():
    """Each feature is nonzero in one row, so a row's error falls only if it is trained on."""
    X = np.eye(60)
    initial_map = sf.Map(sf.Grid(1, 2), np.zeros((2, 60)))
    assert sf.compete(initial_map, X).quantization_error(X) < 1
    assert_array_equal(sf.refine(initial_map, X).codebook, initial_map.codebook)


def test_refine_optimal_map_is_returned_unchanged():
    grid = sf.Grid(4, 5)
    som = sf.refine(sf.Map(grid, grid.positions), grid.positions.repeat(5, axis=0))
    assert_array_equal(som.codebook, grid.positions)
    assert som.history.qe == (0,)


def test_refine_all_missing_feature_is_unchanged():
    X = make_blobs(500, 4)
    initial_map = train_batch_map(X, sf.Grid(6, 6))
    X[:, 2] = np.nan
    som = sf.refine(initial_map, X)
    assert som.quantization_error(X) < initial_map.quantization_error(X)
    assert_array_equal(som.codebook[:, 2], initial_map.codebook[:, 2])


def test_refine_is_independent_of_thread_count():
    X = make_blobs(20_000, 20, "f4")
    initial_map = train_batch_map(X, sf.Grid(12, 12))
    one_thread, three_threads = (sf.refine(initial_map, X, n_threads=n).codebook for n in (1, 3))
    assert_array_equal(one_thread, three_threads)
    assert not np.array_equal(one_thread, initial_map.codebook)


def test_refine_progress_reaches_total_and_early_stop_returns_input():
    X, fractions = make_blobs(300, 3), []
    initial_map = train_batch_map(X, sf.Grid(6, 6))
    sf.refine(
        initial_map, X, callback=lambda progress: fractions.append(progress.done / progress.total)
    )
    assert (np.diff(fractions) > 0).all()
    assert fractions[-1] == 1
    stopped = sf.refine(initial_map, X, callback=lambda progress: progress.done == 30)
    assert_array_equal(stopped.codebook, initial_map.codebook)


@pytest.mark.parametrize(
    ("X", "message"), [(np.ones((5, 2)), "features"), (np.full((5, 3), np.nan), "no rows to use")]
)
def test_refine_rejects_invalid_rows(X, message):
    with pytest.raises(ValueError, match=message):
        sf.refine(sf.Map(sf.Grid(1, 3), np.eye(3)), X)
