"""Time `somforge train` on a CSV file, compared with a process that only reads the file."""

import tempfile
from argparse import ArgumentParser
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.common import datasets
from bench.common.programs import run_python
from bench.common.runner import Implementation, Runner
from bench.common.timing import Call

# name: (number columns, fraction of missing values, category columns)
TABLES = {
    "train4": (4, 0, 0),
    "train16": (16, 0, 0),
    "train4missing": (4, 0.01, 0),
    "train4mixed": (4, 0, 4),
}
COMMANDS = {
    "read_csv": ("-c", "import pandas; pandas.read_csv('table.csv')"),
    "train": ("-m", "somforge", "train", "table.csv", "-o", "map.npz"),
    "help": ("-m", "somforge", "--help"),
}


def write_table(
    directory: str, row_count: int, feature_count: int, missing_fraction: float, category_count: int
) -> None:
    values = datasets.make_clusters(row_count, feature_count)
    values = datasets.add_missing_values(values, missing_fraction)
    frame = pd.DataFrame(values.astype(float).round(3)).add_prefix("x")
    random = np.random.default_rng(0)
    for index in range(category_count):
        levels = [f"level {letter}" for letter in "abcdefgh"[: 2 + index]]
        frame[f"c{index}"] = random.choice(levels, row_count)
    if category_count:
        frame["customer_id"] = [f"C-{number}" for number in random.permutation(row_count)]
    frame.to_csv(Path(directory, "table.csv"), index=False)


def prepare_command(directory: str, arguments: tuple[str, ...]) -> Call:
    return partial(run_python, directory, *arguments)


def main() -> None:
    parser = ArgumentParser("python -m bench.speed.train_command", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    implementations = [
        Implementation(name, prepare_command, (arguments,), library="launcher")
        for name, arguments in COMMANDS.items()
    ]
    runner = Runner(repetition_count=6, duration=0, trace=False)
    with runner, tempfile.TemporaryDirectory() as directory:
        for name in options.part:
            write_table(directory, options.rows, *TABLES[name])
            measurements = runner.compare_implementations(implementations, directory)
            read, train, usage = (measurement.seconds for measurement in measurements.values())
            print(
                f"{name}: read_csv {read:.2f} s, train {train:.2f} s ({train / read:.2f}x), "
                f"--help {usage:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
