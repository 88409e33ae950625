import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from support.problems import METRICS, add_missing_values, make_blobs

GRID = sf.Grid(6, 6)
X = make_blobs(6000, 5, np.float32)


def fit_in_chunks(trainer, rows, chunk_size=200):
    for offset in range(0, rows.shape[0], chunk_size):
        trainer.partial_fit(rows[offset : offset + chunk_size])
    return trainer


@pytest.mark.parametrize("order", ["shuffled", "sorted", "late cluster"])
def test_partial_fit_any_row_order_approximates_train(order):
    rows = {
        "shuffled": X,
        "sorted": X[np.argsort(X[:, 0])],
        "late cluster": np.concatenate([X[:5400], X[5400:] + 50]),
    }[order]
    trainer = fit_in_chunks(sf.IncrementalTrainer(GRID), rows)
    (qe, te), (baseline_qe, baseline_te) = (
        trainer.map.errors(rows),
        sf.train(rows, GRID).errors(rows),
    )
    assert trainer.rows_seen == len(rows)
    assert qe < 1.1 * baseline_qe
    assert te < baseline_te + 0.05


@pytest.mark.parametrize("metric", METRICS)
def test_partial_fit_single_chunk_approximates_train(metric):
    qe = sf.IncrementalTrainer(GRID, metric=metric).partial_fit(X).map.quantization_error(X)
    assert qe == pytest.approx(sf.train(X, GRID, metric=metric).quantization_error(X), rel=0.1)


def test_partial_fit_default_arguments_accepts_single_rows():
    trainer = sf.IncrementalTrainer().partial_fit(X[:0]).partial_fit(X[:2], [0, 0])
    with pytest.raises(ValueError, match="no map yet"):
        _ = trainer.map
    first = trainer.partial_fit(X[:1]).map
    assert_allclose(first.codebook, np.tile(X[0], (400, 1)), rtol=1e-5)
    assert (
        fit_in_chunks(trainer, X[1:4], 1).map.quantization_error(X[:4])
        < first.quantization_error(X[:4]) / 4
    )


def test_partial_fit_from_initial_map_is_weighted_running_mean():
    initial_map = sf.Map(sf.Grid(1, 1), [[0.0, 0.0]])
    trainer = sf.IncrementalTrainer(start=initial_map, start_weight=4)
    trainer.partial_fit([[10, np.nan]]).partial_fit([[2, 7], [99, 99]], [2, 0])
    assert_allclose(trainer.map.codebook, [[2, 2]])


def test_partial_fit_from_initial_map_tracks_shift_and_preserves_layout():
    initial_map, shifted = sf.train(X, GRID), X + 0.5
    som = fit_in_chunks(sf.IncrementalTrainer(start=initial_map), shifted).map
    assert som.quantization_error(shifted) < initial_map.quantization_error(shifted)
    assert np.mean(GRID.distance(som.predict(shifted), initial_map.predict(X)) <= 1) > 0.95


@pytest.mark.parametrize("kind", ["dense", "missing", "sparse", "start"])
def test_incremental_trainer_resumes_bitwise_identically_after_save_or_pickle(kind, tmp_path):
    rows = {"missing": add_missing_values(X), "sparse": sp.csr_array(X * (X > 0))}.get(kind, X)[
        :2000
    ]
    arguments = {"grid": GRID, "feature_scale": np.arange(1, 6), "seed": 3}
    if kind == "start":
        arguments = {"start": sf.initialize(X, GRID)}
    trainer = pickle.loads(pickle.dumps(sf.IncrementalTrainer(**arguments)))
    fit_in_chunks(trainer, rows[:600]).save(tmp_path / "stream.npz")
    assert_array_equal(sf.load(tmp_path / "stream.npz").codebook, trainer.map.codebook)
    expected = fit_in_chunks(sf.IncrementalTrainer(**arguments), rows).map.codebook
    for resumed in (
        sf.IncrementalTrainer.load(tmp_path / "stream.npz"),
        pickle.loads(pickle.dumps(trainer)),
    ):
        assert_array_equal(fit_in_chunks(resumed, rows[600:]).map.codebook, expected)
        assert resumed.rows_seen == 2000


def test_incremental_trainer_state_size_is_constant():
    trainer, rows = sf.IncrementalTrainer(sf.Grid(3, 3)), np.tile(X, (10, 1))
    sizes = [len(pickle.dumps(trainer.partial_fit(rows))) for _ in range(8)]
    # The map has statistics only directly after a retraining, so the size alternates.
    assert max(sizes[4:]) < max(sizes[:4]) + 100


def test_partial_fit_invalid_chunk_leaves_state_unchanged():
    trainer = fit_in_chunks(sf.IncrementalTrainer(GRID), X[:600])
    original_state = pickle.dumps(trainer)
    for rows, weights, message in (
        (X[:, :4], None, "4 features"),
        (np.vstack([X, np.full(5, np.inf)]), None, "infinite value at row 6000"),
        (X[:2], [1, -1], "sample_weight"),
    ):
        with pytest.raises(ValueError, match=message):
            trainer.partial_fit(rows, weights)
    assert pickle.dumps(trainer) == original_state


def test_partial_fit_learns_initially_missing_column():
    early_rows = X[:1000].copy()
    early_rows[:, 2] = np.nan
    trainer = sf.IncrementalTrainer(GRID).partial_fit(early_rows)
    assert np.isnan(trainer.map.codebook[:, 2]).all()
    assert np.isfinite(trainer.partial_fit(X[1000:1100]).map.codebook).all()


def test_partial_fit_cosine_accepts_leading_zero_rows():
    trainer = sf.IncrementalTrainer(GRID, metric="cosine").partial_fit(np.zeros((3, 5)))
    assert trainer.partial_fit(X).map.quantization_error(X) < 0.05


def test_partial_fit_matches_dataframe_columns_by_name():
    frame = pd.DataFrame(X[:400], columns=list("abcde"))
    trainer = sf.IncrementalTrainer(GRID).partial_fit(frame[:300])
    som = trainer.partial_fit(frame[300:][list("edcba")]).map
    assert som.feature_names == tuple("abcde")
    assert_array_equal(
        som.codebook, fit_in_chunks(sf.IncrementalTrainer(GRID), X[:400], 300).map.codebook
    )


def test_incremental_trainer_rejects_invalid_arguments(tmp_path):
    initial_map = sf.initialize(X, GRID)
    initial_map.save(tmp_path / "map.npz")
    with pytest.raises(ValueError, match="its own grid"):
        sf.IncrementalTrainer(GRID, start=initial_map)
    with pytest.raises(ValueError, match="start_weight must be"):
        sf.IncrementalTrainer(start=initial_map, start_weight=-1)
    with pytest.raises(ValueError, match="no trainer"):
        sf.IncrementalTrainer.load(tmp_path / "map.npz")
