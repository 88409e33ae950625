"""Bitwise-identical results at any thread count, GIL release, Ctrl-C and fork."""

import _thread
import io
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

import somforge as sf
from somforge import lvq, pak
from support.problems import add_missing_values, make_blobs


def compute_results(X, grid, weights, **options):
    query_options = {"n_threads": options["n_threads"]}
    options["sample_weight"] = weights
    initial_map = sf.initialize(X, grid, **options)
    batch = sf.train_batch(initial_map, X, epochs=2, **options)
    return {
        "pca": initial_map.codebook,
        "batch": batch.codebook,
        "p = 3": sf.train_batch(
            batch, X, epochs=1, neighborhood=sf.Gaussian(p=3), **options
        ).codebook,
        "online": sf.train_online(initial_map, X, steps=200, **options).codebook,
        "compete": sf.compete(batch, X, max_rounds=3, **options).codebook,
        "adjacent": sf.compete(batch, X, max_rounds=2, scope="adjacent", **options).codebook,
        "winners": batch.winners(X, k=2, **query_options),
        "errors": [batch.quantization_error(X, **options), batch.topographic_error(X, **options)],
        "train": sf.train(X, sf.Grid(8, 8), seed=3, **options).codebook,
    }


@pytest.mark.parametrize(
    ("row_count", "feature_count", "side", "dtype", "is_irregular"),
    [
        (40_000, 3, 16, "f8", False),
        (10_000, 24, 20, "f4", False),
        (10_000, 12, 12, "f8", True),
        (1_000, 500, 20, "f4", False),
    ],
)
def test_n_threads_any_count_gives_identical_results(
    row_count, feature_count, side, dtype, is_irregular
):
    X = np.tile(make_blobs(row_count // 2, feature_count, dtype), (2, 1))
    weights = np.random.default_rng(0).random(row_count) if is_irregular else None
    X = add_missing_values(X, 0.05) if is_irregular else X
    one, *others = (
        compute_results(X, sf.Grid(side, side), weights, n_threads=n) for n in (1, 2, 3)
    )
    for other in others:
        for name in one:
            assert_array_equal(other[name], one[name], err_msg=name)


def test_predict_concurrently_on_new_map_matches_serial():
    X = make_blobs(8000, 16, "f4")
    codebook = sf.initialize(X, sf.Grid(20, 20)).codebook
    expected = sf.Map(sf.Grid(20, 20), codebook).predict(X)
    with ThreadPoolExecutor(4) as pool:
        for _ in range(10):
            som = sf.Map(sf.Grid(20, 20), codebook)
            parts = pool.map(som.predict, np.split(X, [1, 3000, 3010, 6000]))
            assert_array_equal(np.concatenate(list(parts)), expected)


@pytest.fixture(scope="module")
def long_calls():
    """Calls that would run for minutes. `repeated_rows` is a broadcast view of one row."""
    X = np.random.default_rng(0).random((4096, 256), np.float32)
    som, repeated_rows = sf.Map(sf.Grid(64, 64), X), np.broadcast_to(X[0] / 2, (20_000_000, 256))
    chain = sf.Map(sf.Grid(1, 100_000), np.linspace(0, 1, 100_000)[:, None])
    return {
        "predict": lambda: som.predict(repeated_rows),
        "errors": lambda: som.topographic_error(repeated_rows),
        "online": lambda: sf.train_online(som, X, steps=10**9),
        "small online": lambda: sf.train_online(sf.Map(sf.Grid(1, 2), X[:2]), X, steps=10**12),
        "batch": lambda: sf.train_batch(som, X, epochs=10**6, neighborhood=sf.Gaussian(p=3)),
        "long chain": lambda: sf.train_batch(chain, [[0.5]], epochs=10**6),
        "compete": lambda: sf.compete(som, repeated_rows),
        "train": lambda: sf.train(repeated_rows, sf.Grid(100, 100)),
    }


@pytest.mark.parametrize(
    "name",
    ["predict", "errors", "online", "small online", "batch", "long chain", "compete", "train"],
)
def test_long_call_releases_gil_and_stops_on_sigint(long_calls, name):
    """The signal comes from a Python thread, which could not send it if the call held the GIL.

    The delay is taken on the calling thread's CPU clock, which a busy machine does not affect.
    """
    clock, signal_times = time.pthread_getcpuclockid(threading.get_ident()), []

    def send_interrupt():
        signal_times.append(time.clock_gettime(clock))
        os.kill(os.getpid(), signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, send_interrupt)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            long_calls[name]()
        assert time.clock_gettime(clock) - signal_times[0] < 0.2
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)


class InfiniteFile(io.RawIOBase):
    def readable(self):
        return True

    def read(self, size):
        return b"1\n" * size


@pytest.fixture(scope="module")
def other_long_calls():
    """Calls that would run for minutes."""
    rng = np.random.default_rng(0)
    repeated_rows = np.broadcast_to(np.float32([0.5, 0.25]), (10**13, 2))
    X, y = rng.random((500_000, 2), np.float32), np.arange(500_000) % 2
    random_map = sf.Map(sf.Grid(500, 1000), X, "manhattan", labels=y)
    rows = np.broadcast_to(X[0], (10**7, 2))
    sparse = csr_array((X[:, 0], y, np.arange(len(X) + 1)), (len(X), 2))
    small = sf.Map(sf.Grid(2, 2), X[:4], labels=y[:4])
    return {
        "initialize": lambda: sf.initialize(repeated_rows, sf.Grid(2, 2)),
        "refine": lambda: sf.refine(small, repeated_rows),
        "incremental": lambda: sf.IncrementalTrainer().partial_fit(repeated_rows),
        "distortion": lambda: random_map.distortion(rows, radius=1000),
        "topographic product": random_map.topographic_product,
        "intersections": random_map.self_intersections,
        "lvq train": lambda: lvq.train(small, X[:4], y[:4], steps=10**13),
        "lvq classify": lambda: lvq.classify(random_map, rows),
        "lvq balance": lambda: lvq.balance(random_map, X, y),
        "pak": lambda: pak.read(InfiniteFile()),
        "sparse query": lambda: sf.Map(random_map.grid, X).predict(sparse),
        "sparse batch": lambda: sf.train_batch(small, sparse, epochs=10**9),
    }


def test_other_long_calls_stop_on_keyboard_interrupt(other_long_calls):
    """A call that ran to its end would raise too, but only after far more processor time."""
    for name, call in other_long_calls.items():
        timer, before = threading.Timer(0.1, _thread.interrupt_main), time.thread_time()
        timer.start()
        try:
            with pytest.raises(KeyboardInterrupt):
                call()
        finally:
            timer.cancel()
        assert time.thread_time() - before < 10, name


def test_train_batch_in_forked_child_matches_parent():
    script = """
import os, signal, numpy as np, somforge as sf
X = np.random.default_rng(0).random((30_000, 16), np.float32)
train = lambda: sf.train_batch(sf.Map(sf.Grid(16, 16), X[:256]), X, epochs=2, n_threads=2).codebook
expected = train()
if os.fork() == 0:
    signal.alarm(120)
    os._exit(0 if np.array_equal(train(), expected) else 1)
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="counts the threads in /proc")
@pytest.mark.parametrize("thread_count", [1, 3])
def test_n_threads_default_follows_omp_num_threads(thread_count):
    script = """
import os, numpy as np, somforge as sf
X = np.random.default_rng(0).random((50_000, 32), np.float32)
before = len(os.listdir("/proc/self/task"))
sf.Map(sf.Grid(20, 20), X[:400]).predict(X)
print(1 + len(os.listdir("/proc/self/task")) - before)
"""
    environment = os.environ | {"OMP_NUM_THREADS": str(thread_count)}
    assert (
        int(subprocess.check_output([sys.executable, "-c", script], env=environment))
        == thread_count
    )
