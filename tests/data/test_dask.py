"""Dask arrays on a local cluster of two worker processes."""

import pickle

import dask
import dask.array as da
import distributed
import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from support.problems import add_missing_values, make_blobs

GRID = sf.Grid(6, 5)
X = add_missing_values(make_blobs(60_000, 6), 0.01)
INITIAL_MAP = sf.initialize(X, GRID)


@pytest.fixture(scope="module")
def client():
    # The scheduler serves HTTP even without a dashboard, by default on a fixed port.
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def rows(client):
    """Yield X as a persisted Dask array of 12 blocks."""
    with dask.config.set(scheduler=client), client.as_current():
        persisted = client.persist(da.from_array(X, (5000, 6)))
        distributed.wait(persisted)
        yield persisted


def test_trainers_on_cluster_equal_in_memory_results(rows):
    weights = np.arange(len(X)) % 3
    options = {"epochs": 1, "track": True}
    som = sf.train_batch(INITIAL_MAP, rows, sample_weight=da.from_array(weights, 7000), **options)
    expected = sf.train_batch(INITIAL_MAP, X, sample_weight=weights, **options)
    assert_allclose(som.codebook, expected.codebook, rtol=0, atol=1e-11)
    assert som.history.te == expected.history.te
    qe = sf.train(rows, GRID).quantization_error(rows)
    assert qe == pytest.approx(sf.train(X, GRID).quantization_error(X), rel=0.005)
    assert_array_equal(som.predict(rows).compute(), som.predict(X))


def test_initialize_on_cluster_with_sparse_blocks_equals_dense_result(rows):
    som = sf.initialize(rows.map_blocks(sp.csr_array), GRID, "sample")
    assert_allclose(som.codebook, sf.initialize(X, GRID, "sample").codebook)


def test_train_batch_on_cluster_transfers_map_once_and_no_rows(client, rows, monkeypatch):
    gathered, gather = [], client.gather
    monkeypatch.setattr(
        client, "gather", lambda *a, **k: gathered.append(gather(*a, **k)) or gathered[-1]
    )
    client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    sf.train_batch(INITIAL_MAP, rows, epochs=1)
    assert 0 < len(pickle.dumps(gathered)) < X[:500].nbytes
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    map_transfer_counts = [
        sum("somforge-map" in str(key) for item in log for key in item["keys"])
        for log in logs.values()
    ]
    assert sorted(map_transfer_counts) == [0, 1]  # The scheduler sends it to one worker only.


def test_train_batch_after_worker_failure_is_bitwise_identical(client, rows, tmp_path):
    def kill_worker_if_requested(block):
        """The worker that renames the file is killed during a pass, with results in its memory."""
        try:
            (tmp_path / "requested").rename(tmp_path / "killed")
        except FileNotFoundError:
            return block
        psutil.Process().kill()

    def request_kill(progress):
        if progress.done == 2:
            (tmp_path / "requested").touch()

    with dask.config.set(scheduler="threads"):
        expected = sf.train_batch(INITIAL_MAP, da.from_array(X, (5000, 6)), epochs=4)
    initial_workers = set(client.scheduler_info()["workers"])
    som = sf.train_batch(
        INITIAL_MAP,
        rows.map_blocks(kill_worker_if_requested, meta=X[:0]),
        epochs=4,
        callback=request_kill,
    )
    assert (tmp_path / "killed").exists()
    assert len(initial_workers - set(client.nthreads())) == 1
    assert_array_equal(som.codebook, expected.codebook)


def test_queries_on_dask_array_are_lazy_and_validate_eagerly():
    def raise_on_read(block):
        raise OSError("the block was read")

    rows = da.from_array(X, (25_000, 6)).map_blocks(raise_on_read, meta=X[:0])
    units, (nearest, distances) = INITIAL_MAP.predict(rows), INITIAL_MAP.winners(rows, 3)
    assert units.chunks == rows.chunks[:1]
    assert (nearest.shape, nearest.dtype, distances.dtype) == ((len(X), 3), np.int64, np.float64)
    with pytest.raises(OSError, match="was read"):
        units.compute(scheduler="threads")
    with pytest.raises(ValueError, match="5 features"):
        INITIAL_MAP.predict(rows[:, :5])


def test_dask_array_with_column_blocks_or_unknown_length_equals_array_result():
    rows = da.from_array(X, (25_000, 4))
    for dask_rows, expected in ((rows, X), (rows[rows[:, 0] > 0], X[X[:, 0] > 0])):
        assert_array_equal(INITIAL_MAP.predict(dask_rows).compute(), INITIAL_MAP.predict(expected))
        assert_allclose(
            sf.initialize(dask_rows, GRID).codebook, sf.initialize(expected, GRID).codebook
        )
