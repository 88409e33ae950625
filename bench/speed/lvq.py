"""Time LVQ steps and the reading of SOM_PAK files, compared with NumPy."""

import tempfile
from argparse import ArgumentParser
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

import somforge as sf
from bench.common import datasets, peers
from bench.common.runner import Implementation, Runner
from bench.common.timing import Call, measure_best_time
from somforge import lvq, pak

RULES = ("lvq1", "olvq1", "lvq2", "lvq3")
RATE = 0.05
# (units, features, steps)
SHAPES = [(200, 20, 50_000), (10, 4, 50_000), (1000, 784, 2000)]
NUMPY_STEP_FRACTION = 1 / 50

LvqCase = tuple[sf.Map, np.ndarray, np.ndarray, str]


def make_labeled_rows(row_count: int, feature_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Generate five slightly overlapping classes."""
    X = datasets.make_clusters(row_count, feature_count)
    noisy = X + 0.1 * np.random.default_rng(1).standard_normal(X.shape, np.float32)
    return X, sf.Map(sf.Grid(1, 10), X[:10]).predict(noisy) % 5


def prepare_somforge_steps(case: LvqCase, steps: int) -> Call:
    return partial(lvq.train, *case, rate=RATE, order="sequential", steps=steps)


def prepare_numpy_steps(case: LvqCase, steps: int) -> Call:
    initial_map, X, y, rule = case
    arguments = initial_map.codebook, initial_map.labels.tolist(), X[:steps], y[:steps].tolist()
    return partial(peers.train_lvq_numpy, *arguments, rule, RATE)


def report_steps(runner: Runner) -> None:
    print("units x features, dtype, rule: ns per step of somforge and of NumPy")
    for (unit_count, feature_count, steps), dtype in product(SHAPES, ("float32", "float64")):
        X, y = make_labeled_rows(steps, feature_count)
        X, numpy_steps = X.astype(dtype), round(steps * NUMPY_STEP_FRACTION)
        initial_map = lvq.initialize(X, y, unit_count, k=1)
        implementations = [
            Implementation("somforge", prepare_somforge_steps, (steps,)),
            Implementation("numpy", prepare_numpy_steps, (numpy_steps,)),
        ]
        for rule in RULES:
            case = initial_map, X, y, rule
            subject, peer = runner.compare_implementations(implementations, case).values()
            actual = prepare_somforge_steps(case, numpy_steps)().codebook
            np.testing.assert_allclose(actual, peer.result, atol=1e-4)
            subject_time, peer_time = subject.seconds / steps, peer.seconds / numpy_steps
            print(
                f"{unit_count:5} x {feature_count:<4}{dtype} {rule:6}"
                f"{1e9 * subject_time:10,.0f}{1e9 * peer_time:12,.0f}"
                f"{peer_time / subject_time:7.1f}x"
            )


def prepare_pak_read(path: Path, _: None) -> Call:
    return lambda: pak.read(path).values


def prepare_loadtxt(path: Path, feature_count: int) -> Call:
    """Skip the header and the labels."""
    return partial(np.loadtxt, path, skiprows=1, usecols=range(feature_count))


def report_files(runner: Runner, row_count: int = 1_000_000) -> None:
    X, y = make_labeled_rows(row_count, 5)
    X = X.astype(np.float64)
    tables = {
        "5 values, 4 decimals": pak.Table(X.round(4)),
        "5 values and a label": pak.Table(X.round(4), y),
        "5 values, all digits": pak.Table(X),
        "2 values, 4 decimals": pak.Table(X[:, :2].round(4)),
        "2 values and a label": pak.Table(X[:, :2].round(4), y),
        "20 values, 2 decimals": pak.Table(np.tile(X, 4).round(2)),
    }
    print("row: seconds of write, read and loadtxt; peak memory of read / size of the array")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "rows.dat")
        for name, table in tables.items():
            write_seconds = measure_best_time(partial(pak.write, path, table), 0)
            implementations = [
                Implementation("somforge", prepare_pak_read),
                Implementation("numpy", prepare_loadtxt, (table.values.shape[1],)),
            ]
            subject, peer = runner.compare_implementations(implementations, path).values()
            assert np.array_equal(subject.result, table.values)
            memory_ratio = subject.megabytes * 2**20 / subject.result.nbytes
            print(
                f"{name:22}{write_seconds:7.3f}{subject.seconds:7.3f}{peer.seconds:7.3f}"
                f"{peer.seconds / subject.seconds:6.1f}x{memory_ratio:7.2f}"
            )


def main() -> None:
    parts = {"steps": report_steps, "files": report_files}
    parser = ArgumentParser("python -m bench.speed.lvq", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    with Runner(duration=0.1) as runner:
        for name in parser.parse_args().part:
            parts[name](runner)


if __name__ == "__main__":
    main()
