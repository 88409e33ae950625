"""Time each workload at 1, 2, 4, ... threads, and check that the results are bitwise-identical."""

import argparse
import os

import numpy as np

from bench.common import datasets
from bench.common.report import format_duration
from bench.common.runner import THREAD_VARIABLES, Implementation, Runner
from bench.speed import calls
from bench.speed.cases import Case

WORKLOADS = {
    "predict": calls.prepare_predict,
    "train_batch": calls.prepare_batch,
    "compete": calls.prepare_compete,
    "train": calls.prepare_train,
    "train_online": calls.prepare_online,
}
ONLINE_STEPS = 20_000


def report_scaling(runner: Runner, name: str, thread_counts: list[str]) -> None:
    """Each thread count has its own process, whose name is that count."""
    data = datasets.load_dataset(name)
    codebook = calls.prepare_train(Case(name, data.X, data.side), None)()
    case = Case(name, data.X, data.side, codebook, steps=ONLINE_STEPS)
    for workload, prepare in WORKLOADS.items():
        implementations = [Implementation(count, prepare) for count in thread_counts]
        serial, *parallel = runner.compare_implementations(implementations, case).values()
        speedups = (f"{serial.seconds / measurement.seconds:>5.1f}x" for measurement in parallel)
        is_identical = all(
            np.array_equal(serial.result, measurement.result) for measurement in parallel
        )
        status = "bitwise-identical" if is_identical else "RESULTS DIFFER"
        serial_time = format_duration(serial.seconds)
        print(f"{name:<11}{workload:<13}{serial_time:>10}", *speedups, status, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.speed.scaling", description=__doc__)
    add = parser.add_argument
    add("--data", nargs="+", choices=datasets.REAL_DATASETS, default=datasets.REAL_DATASETS)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="maximum thread count")
    options = parser.parse_args()
    thread_counts = [str(2**power) for power in range(options.threads.bit_length())]
    print(f"{'':<24}{'1 thread':>10}", *(f"{count:>6}" for count in thread_counts[1:]))
    with Runner(get_environment=lambda count: dict.fromkeys(THREAD_VARIABLES, count)) as runner:
        for name in options.data:
            report_scaling(runner, name, thread_counts)


if __name__ == "__main__":
    main()
