"""The default `train`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import METRICS, add_missing_values, make_blobs, problems


@given(
    problems(["float64"], METRICS, min_units=4, min_features=3, rows=st.integers(100, 150)),
    st.sampled_from([0, 0.2, 1, 6]),
    st.sampled_from([40, 41, 51, 63]),
)
def test_train_step_matches_reference(problem, topology, step):
    options = {"topology": topology, "sample_weight": problem.weights, **problem.distance_options}
    before = []

    def record_snapshot(progress):
        if progress.done == step:
            before.append(progress.snapshot().codebook)
        return progress.done > step

    after = sf.train(problem.X, problem.grid, callback=record_snapshot, **options)
    expected = reference.train_step(problem.grid, before[0], problem.X, step, **options)
    assert_allclose(after.codebook, expected, atol=1e-6)


@pytest.mark.parametrize(
    "grid", [sf.Grid(9, 12), sf.Grid(8, 7, "rect"), sf.Grid(10, 8, wrap=True), sf.Grid(1, 15)]
)
def test_train_ordering_matches_reference(grid):
    X = make_blobs(300, 4)
    som = sf.train(X, grid, callback=lambda progress: progress.done == 40)
    assert_allclose(som.codebook, reference.order_map(grid, X), atol=1e-6)


def test_train_track_records_errors_of_each_step():
    X = make_blobs(500, 4)
    som = sf.train(X, track=True)
    qe, te = som.history.qe, som.history.te
    assert len(qe) == len(te) == 65
    assert qe[-1] < qe[0] / 2
    assert_allclose((qe[-1], te[-1]), som.errors(X))
    assert_array_equal(som.codebook, sf.train(X).codebook)
    assert sf.train(X).history.qe == ()


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("lattice", ["hex", "rect"])
@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_train_held_out_te_is_below_batch_at_equal_qe(lattice, wrap, missing_fraction):
    X, held_out = np.split(make_blobs(8000, 8, "f4"), [6000])
    X, grid = add_missing_values(X, missing_fraction), sf.Grid(12, 14, lattice, wrap=wrap)
    qe, te = sf.train(X, grid).errors(held_out)
    initial_map = sf.initialize(X, grid)
    radii = [sf.Exponential(4, end) for end in (0.3, 0.5, 0.7, 1)]
    batch = [sf.train_batch(initial_map, X, epochs=20, radius=r).errors(held_out) for r in radii]
    assert qe < batch[-1][0]
    assert te < np.interp(qe, *np.transpose(batch))


def test_train_topology_trades_qe_for_te():
    X, held_out = np.split(make_blobs(8000, 8, "f4"), [6000])
    maps = [sf.train(X, sf.Grid(16, 16), topology=t) for t in (0, 0.1, 1, 8)]
    qe, te = np.transpose([som.errors(held_out) for som in maps])
    assert (np.diff(qe) > 0).all()
    assert (np.diff(te) < 0).all()


def test_train_sample_weight_equals_repeated_rows():
    X, repeats = make_blobs(200, 4), np.arange(200) % 4
    weighted = sf.train(X, sf.Grid(5, 5), sample_weight=repeats / 1000)
    repeated = sf.train(X.repeat(repeats, axis=0), sf.Grid(5, 5))
    assert_allclose(weighted.codebook, repeated.codebook, atol=1e-6)


def test_train_feature_scale_equals_scaled_rows():
    X, scale = make_blobs(500, 3), np.array([0.25, 1, 16])
    scaled = sf.train(X * scale, sf.Grid(5, 5)).codebook
    assert_allclose(sf.train(X, sf.Grid(5, 5), feature_scale=scale).codebook * scale, scaled)


@pytest.mark.parametrize(("factor", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e6)])
def test_train_is_invariant_to_scale_and_offset(factor, offset):
    X, grid = make_blobs(500, 3), sf.Grid(6, 6)
    transformed_qe = sf.train(X * factor + offset, grid).quantization_error(X * factor + offset)
    assert transformed_qe / factor == pytest.approx(
        sf.train(X, grid).quantization_error(X), rel=0.02
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_train_codebook_stays_in_data_range(metric):
    X = add_missing_values(np.random.default_rng(0).lognormal(0, 2, (500, 10)))
    som = sf.train(X, metric=metric)
    low, high = (0, 1) if metric == "cosine" else (np.nanmin(X, axis=0), np.nanmax(X, axis=0))
    for codebook in (som.codebook, sf.refine(sf.train(X, metric=metric, topology=9), X).codebook):
        assert ((low <= codebook) & (codebook <= high)).all()


def test_train_outliers_are_counted_by_weight():
    X = np.r_[np.random.default_rng(0).normal(size=(100, 2)), [[1e4, 0]] * 4]
    weights, grid = [10] * 100 + [1] * 4, sf.Grid(8, 8)
    repeated = sf.train(np.repeat(X, weights, axis=0), grid)
    weighted = sf.train(X, grid, sample_weight=weights)
    assert_allclose(weighted.quantization_error(X), repeated.quantization_error(X), rtol=0.02)


@pytest.mark.parametrize(
    ("value", "message"),
    [(1e160, "^a row of X is too large"), (-1.7e308, "^column 0 of X .* too large")],
)
def test_train_overflowing_values_raise_with_cause(value, message):
    X = np.random.default_rng(0).normal(size=(2000, 4))
    X[:5, 0] = value
    with pytest.raises(ValueError, match=message):
        sf.train(X)


def test_train_unsampled_outlier_does_not_affect_initialization():
    X, grid = np.random.default_rng(0).random((2_000_000, 2), np.float32), sf.Grid(6, 6)
    clean, held_out = sf.train(X, grid), X[:5000].copy()
    X[-1] = 1e30
    assert sf.train(X, grid).quantization_error(held_out) < 1.05 * clean.quantization_error(
        held_out
    )


@pytest.mark.parametrize(("noise", "signal"), [(0, 30), (1e-4, 300)])
def test_train_sparse_signal_is_not_treated_as_outliers(noise, signal):
    rng = np.random.default_rng(0)
    X = rng.normal(0, noise, (5000, 2))
    X[:signal] = rng.random((signal, 2))
    # n evenly spread units give a QE of about 0.38 / sqrt(n), so QE < 0.1 requires n >= 15.
    assert sf.train(X, sf.Grid(8, 8)).quantization_error(X[:signal]) < 0.1


def test_train_accepts_more_features_than_rows():
    X = make_blobs(50, 2000, "f4")
    qe, te = sf.train(X).errors(X)
    assert qe < 0.3 * np.linalg.norm(X - X.mean(axis=0), axis=1).mean()
    assert te < 0.05


def test_train_sorted_rows_beyond_sample_size_are_represented():
    X = np.random.default_rng(0).random((600_000, 2), np.float32)
    X[-30_000:] += 50
    som = sf.train(X, sf.Grid(8, 8))
    assert som.quantization_error(X[-100:]) < 0.5
    assert_array_equal(som.codebook, sf.train(X, sf.Grid(8, 8), n_threads=1).codebook)


def test_train_callback_receives_each_step_and_can_stop():
    X, records = make_blobs(100, 3), []
    som = sf.train(
        X, metric="dot", callback=lambda p: records.append((p.done, p.total, p.snapshot()))
    )
    assert [state[:2] for state in records] == [(done, 65) for done in range(1, 66)]
    assert_array_equal(records[-1][2].codebook, som.codebook)
    stopped = sf.train(X, metric="dot", callback=lambda progress: progress.done == 5)
    assert_array_equal(stopped.codebook, records[4][2].codebook)
    assert stopped.metric == "dot"


@pytest.mark.parametrize("topology", [-1, 11, np.nan, "1"])
def test_train_rejects_invalid_topology(topology):
    with pytest.raises((TypeError, ValueError), match="topology"):
        sf.train(make_blobs(20, 2), topology=topology)
