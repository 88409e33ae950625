"""Throughput of default threading when there are more processes than cores.

Each process calls `predict` or `train` in a loop. The result is the total number of calls with the
default `n_threads`, divided by the total with ``n_threads=1``. The two settings alternate.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.synchronize import Barrier

import numpy as np

import somforge as sf

# (function, row count, feature count, grid side)
CASES = [
    ("predict", 2_000, 16, 20),
    ("predict", 100_000, 24, 30),
    ("train", 2_000, 16, 10),
    ("train", 20_000, 24, 20),
    ("train_online", 2_000, 128, 40),
]
THREAD_SETTINGS = (1, None)


def make_call(name: str, row_count: int, feature_count: int, side: int) -> Callable[..., object]:
    generator = np.random.default_rng(0)
    X = generator.normal(size=(row_count, 4)) @ generator.normal(size=(4, feature_count))
    X = (X + 0.3 * generator.normal(size=X.shape)).astype(np.float32)
    som = sf.train(X, sf.Grid(side, side), n_threads=1)
    return {
        "predict": lambda **options: som.predict(X, **options),
        "train": lambda **options: sf.train(X, som.grid, **options),
        "train_online": lambda **options: sf.train_online(som, X, steps=2_000, **options),
    }[name]


def measure_call_rates(barrier: Barrier, duration: float, repetition_count: int) -> np.ndarray:
    """Return this process's calls per second, with shape (cases, thread settings)."""
    rates = np.zeros((len(CASES), len(THREAD_SETTINGS)))
    for case_index, case in enumerate(CASES):
        call = make_call(*case)
        for _ in range(repetition_count):
            for setting_index, n_threads in enumerate(THREAD_SETTINGS):
                barrier.wait()
                start_time, call_count = time.perf_counter(), 0
                while (elapsed := time.perf_counter() - start_time) < duration:
                    call(n_threads=n_threads)
                    call_count += 1
                rates[case_index, setting_index] += call_count / elapsed / repetition_count
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=2 * len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=1, help="duration of one measurement")
    parser.add_argument("--repetitions", type=int, default=2)
    args = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, context.Pool(args.processes) as pool:
        task = (manager.Barrier(args.processes), args.seconds, args.repetitions)
        rates = np.sum(pool.starmap(measure_call_rates, [task] * args.processes, 1), axis=0)
    print(f"{args.processes} processes; calls per second with n_threads=1 and by default")
    for (name, row_count, feature_count, side), (serial, default) in zip(CASES, rates, strict=True):
        shape = f"{row_count} x {feature_count}, side {side}"
        print(f"{name:13}{shape:24}{serial:10.1f}{default:10.1f}{default / serial:7.0%}")


if __name__ == "__main__":
    main()
