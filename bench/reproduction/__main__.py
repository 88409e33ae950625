"""Reproduce the 2019 chapter's tables and figures, then run `compete` and `refine` on its maps."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

import somforge as sf
from bench.common import datasets
from bench.reproduction import figures, protocol
from bench.reproduction.protocol import Cell

METHODS = {
    "compete, all": partial(sf.compete, scope="all"),
    "compete, adjacent": partial(sf.compete, scope="adjacent"),
    "refine": sf.refine,
}


def print_table(number: int, pairs: list[tuple[Cell, Cell]]) -> None:
    print(f"\nTable {number}: ours (the chapter's)")
    for name in protocol.list_dataset_names():
        row = [pair for pair in pairs if pair[0].dataset == name]
        titles = [
            cell.neighborhood if cell.q is None else f"q={cell.q:g} p={cell.p:g}" for cell, _ in row
        ]
        print(f"  {name:<12}" + "".join(f"{title:>17}" for title in titles))
        print(f"  {'  QE':<12}" + "".join(f"{b.qe:8.4f} ({a.qe:.4f})" for a, b in row))
        print(f"  {'  TE':<12}" + "".join(f"{b.te:8.4f} ({a.te:.4f})" for a, b in row))
    for neighborhood_name in dict.fromkeys(cell.neighborhood for cell, _ in pairs):
        selected = [pair for pair in pairs if pair[0].neighborhood == neighborhood_name]
        published, reproduced = np.transpose(
            [[(a.qe, a.te), (b.qe, b.te)] for a, b in selected], (1, 0, 2)
        )
        qe_deviation, te_deviation = np.median(abs(reproduced / published - 1), axis=0)
        print(
            f"  {neighborhood_name}: median deviation QE {qe_deviation:.1%}, TE {te_deviation:.0%};"
            f" mean TE {reproduced[:, 1].mean():.3f} ({published[:, 1].mean():.3f})"
        )
    if number != 3:
        parameter = "q" if number == 1 else "p"
        for value in dict.fromkeys(getattr(cell, parameter) for cell, _ in pairs):
            column = [(b.qe / a.qe, b.te, a.te) for a, b in pairs if getattr(a, parameter) == value]
            ratio, reproduced, published = np.mean(column, axis=0)
            print(
                f"  {parameter} = {value:<4g} mean QE {ratio:.2f}x, "
                f"TE {reproduced:.3f} ({published:.3f})"
            )


def measure_effect(method: str, X: np.ndarray, X_scored: np.ndarray, seed: int) -> list[float]:
    """Return the relative QE reduction, and the TE and empty fraction before and after."""
    initial_map = protocol.train_classic_map(X, seed)
    maps = (initial_map, METHODS[method](initial_map, X))
    before, after = (som.quantization_error(X_scored) for som in maps)
    empty = [1 - len(np.unique(som.predict(X))) / 100 for som in maps]
    return [1 - after / before, *(som.topographic_error(X_scored) for som in maps), *empty]


def print_effects(run_count: int) -> None:
    print("\nThe 2015 paper claims 50-60 % lower QE and 10-20 % lower TE. On the q = 0.5 maps:")
    line = "QE reduction {:5.1%}  TE {:.3f} -> {:.3f}  empty {:3.0%} -> {:3.0%}".format
    for method in METHODS:
        print(f"  {method:<70}| trained on four fifths, scored on the rest")
        results = {}
        for name in protocol.list_dataset_names():
            X = protocol.load_dataset(name)
            results[name] = [
                np.mean([measure_effect(method, *rows, seed) for seed in range(run_count)], axis=0)
                for rows in ((X, X), datasets.split_rows(X))
            ]
        results["mean"] = np.mean(list(results.values()), axis=0)
        for name, (training, held_out) in results.items():
            print(f"    {name:<12}{line(*training)}  | {line(*held_out)}")


def main() -> None:
    workloads = ["tables", "effects"]
    parser = argparse.ArgumentParser(prog="python -m bench.reproduction", description=__doc__)
    parser.add_argument("--work", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--figures", type=Path, default=datasets.ROOT / "build" / "papers")
    options = parser.parse_args()
    if not (datasets.DATA_DIRECTORY / "papers").is_dir():
        parser.error(
            f"no papers in {datasets.DATA_DIRECTORY}; set SOMFORGE_DATA to the data directory"
        )
    if "tables" in options.work:
        pairs = [
            (cell, protocol.reproduce_cell(cell, options.runs))
            for cell in protocol.load_published_cells()
        ]
        for number in (1, 2, 3):
            print_table(number, [pair for pair in pairs if pair[0].table == number])
        figures.draw_figures(options.figures, pairs)
        print(f"\nThe figures are in {options.figures}")
    if "effects" in options.work:
        print_effects(options.runs)


if __name__ == "__main__":
    main()
