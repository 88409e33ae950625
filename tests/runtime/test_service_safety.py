"""Interpreter exit, fork, thread creation failures and container limits."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, /proc and cgroups")

IMPORTS = """
import gc, os, signal, sys, threading, time
import numpy as np
X = np.random.default_rng(0).random((20_000, 16), np.float32)
count_threads = lambda: len(os.listdir("/proc/self/task"))
wait_for_child = lambda: os.waitstatus_to_exitcode(os.wait()[1])
"""


def run_script(script, **variables):
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    result = subprocess.run(
        [sys.executable, "-c", IMPORTS + textwrap.dedent(script)],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize(
    "call",
    [
        "som.predict(X)",
        "sf.train(X, som.grid)",
        "sf.train_online(som, X, steps=10**10)",
        "sf.train_batch(som, X, epochs=10**6, callback=lambda progress: time.sleep(0.001))",
        "sf.train_batch(som, sf.Chunks(lambda: (time.sleep(0.001) or X[:9] for _ in X)))",
        "som.replace(hooks=sf.Hooks(distance=lambda x, w: abs(x - w).sum())).predict(X)",
    ],
)
def test_interpreter_exit_during_daemon_call_returns_zero(call):
    """A slow finalizer gives the daemon thread time to request the GIL during finalization."""
    script = f"""
        import somforge as sf
        som = sf.Map(sf.Grid(8, 8), X[:64])
        class SlowFinalizer:
            def __del__(self, sleep=time.sleep, write=os.write):
                sleep(0.15)
                write(1, b"finalized")
        sys.finalizer = SlowFinalizer()
        def run_forever():
            while True:
                {call}
        thread = threading.Thread(target=run_forever, daemon=True)
        thread.start()
        time.sleep(0.1)
        assert thread.is_alive()
    """
    assert run_script(script) == "finalized"


def test_predict_in_finalizer_at_exit_completes():
    script = """
        import somforge as sf
        class Finalizer:
            def __del__(self, som=sf.Map(sf.Grid(8, 8), X[:64]), X=X, write=os.write, sys=sys):
                write(1, b"%d %d" % (som.predict(X)[5], sys.is_finalizing()))
        # Finalization collects this cycle before it clears the modules.
        gc.collect()
        finalizer = Finalizer()
        finalizer.cycle = finalizer
        del finalizer
    """
    assert run_script(script) == "5 1"


def test_predict_in_child_of_other_openmp_user_completes():
    """The parent starts a libgomp team on its main thread, as PyTorch and Numba do."""
    script = """
        import ctypes
        body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda data: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(body, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(120)
            import somforge as sf
            units = sf.Map(sf.Grid(16, 16), X[:256]).predict(X, n_threads=2)
            os._exit(0 if units[7] == 7 and count_threads() == 2 else 1)
        print(wait_for_child())
    """
    assert run_script(script) == "0"


def test_predict_in_child_forked_during_predict_uses_threads():
    script = """
        import somforge as sf
        som = sf.Map(sf.Grid(16, 16), X[:256])
        expected = som.predict(X, n_threads=2)
        def run_forever():
            while True:
                som.predict(X, n_threads=2)
        threading.Thread(target=run_forever, daemon=True).start()
        for _ in range(5):
            if os.fork() == 0:
                signal.alarm(120)
                equal = np.array_equal(som.predict(X, n_threads=2), expected)
                os._exit(0 if equal and count_threads() == 2 else 1)
            print(wait_for_child(), end="", flush=True)
    """
    assert run_script(script) == "00000"


def test_incremental_trainer_forked_during_partial_fit_raises():
    script = """
        import somforge as sf
        trainer = sf.IncrementalTrainer(sf.Grid(3, 3))
        started, resumed = threading.Event(), threading.Event()
        def generate_chunks():
            yield X[:100]
            started.set()
            resumed.wait()
        thread = threading.Thread(target=trainer.partial_fit, args=[generate_chunks()])
        thread.start()
        started.wait()
        if os.fork() == 0:
            signal.alarm(120)
            try:
                trainer.map
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        assert wait_for_child() == 0
        resumed.set()
        thread.join()
        if os.fork() == 0:
            os._exit(trainer.rows_seen)
        assert wait_for_child() == 100
    """
    assert "IncrementalTrainer was in use when the process forked" in run_script(script)


@pytest.mark.parametrize(
    ("free_megabytes", "variables"),
    [(300, {}), (30, {}), (6, {}), (300, {"OMP_STACKSIZE": "64M"})],
)
def test_predict_without_room_for_threads_uses_fewer(free_megabytes, variables):
    script = f"""
        import resource, somforge as sf
        som = sf.Map(sf.Grid(32, 32), X[:1024])
        expected = som.predict(X, n_threads=1)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + {free_megabytes} * 2**20, -1))
        try:
            assert np.array_equal(som.predict(X, n_threads=64), expected)
        except MemoryError:
            pass
        print(count_threads())
    """
    assert int(run_script(script, **variables)) < 64


def write_cgroup_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content + "\n")
    return {"SOMFORGE_CGROUP_ROOT": str(root)}


@pytest.mark.parametrize(
    ("files", "variables", "expected"),
    [
        ({"cpu.max": "250000 100000"}, {}, 3),
        ({"cpu.max": "20000 100000"}, {}, 1),
        ({"cpu.max": "max 100000"}, {}, 4),
        ({"cpu.max": "100000 100000"}, {"OMP_NUM_THREADS": "9"}, 4),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "50000"}, {}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, {}, 4),
    ],
)
def test_predict_default_thread_count_respects_cpu_quota(tmp_path, files, variables, expected):
    script = """
        import somforge as sf, threadpoolctl
        threadpoolctl.threadpool_limits(4, "openmp")
        sf.Map(sf.Grid(32, 32), X[:1024]).predict(X)
        print(count_threads())
    """
    assert int(run_script(script, **write_cgroup_files(tmp_path, files), **variables)) == expected


def get_own_memory_limit_path():
    """The limit file of this process's own cgroup, relative to the mount point."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    paths = dict(line.split(":", 2)[1:] for line in lines)
    if "memory" in paths:
        return f"memory{paths['memory']}/memory.limit_in_bytes"
    return f".{paths['']}/memory.max"


@pytest.mark.parametrize("name", ["memory.max", "memory/memory.limit_in_bytes", None])
def test_train_beyond_container_memory_limit_raises(tmp_path, name):
    script = """
        import somforge as sf
        try:
            sf.train(X, sf.Grid(1000, 1000))
        except MemoryError as error:
            print(error)
    """
    variables = write_cgroup_files(tmp_path, {name or get_own_memory_limit_path(): "200000000"})
    assert "0.2 GB" in run_script(script, **variables)


def test_predict_from_concurrent_callers_shares_workers():
    script = """
        import somforge as sf
        from concurrent.futures import ThreadPoolExecutor
        som = sf.Map(sf.Grid(16, 16), X[:256])
        expected = som.predict(X[:3000], n_threads=1)
        before = count_threads()
        with ThreadPoolExecutor(6) as pool:
            for units in pool.map(lambda _: som.predict(X[:3000], n_threads=3), range(200)):
                assert np.array_equal(units, expected)
            assert count_threads() - before <= 6 + 2
    """
    run_script(script)
