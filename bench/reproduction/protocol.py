"""The chapter's 12 data sets, and the interpretation of its protocol that fits its tables best."""

import csv
from functools import cache
from typing import NamedTuple

import numpy as np

import somforge as sf
from bench.common.datasets import DATA_DIRECTORY

GRID = sf.Grid(10, 10, "rect")
# The chapter states no beta or direction.
ASYMMETRIC = sf.Asymmetric(1.5, (1, 0), window="square")


class Cell(NamedTuple):
    """An entry of the chapter's tables. q and p are None unless the neighborhood is Gaussian."""

    table: int
    dataset: str
    neighborhood: str
    q: float | None
    p: float | None
    qe: float
    te: float


@cache
def load_published_cells() -> list[Cell]:
    with open(DATA_DIRECTORY / "papers" / "tu2019_tables.csv", newline="") as file:
        return [
            Cell(int(table), dataset, neighborhood, *(float(x) if x else None for x in numbers))
            for table, dataset, neighborhood, *numbers in list(csv.reader(file))[1:]
        ]


def list_dataset_names() -> list[str]:
    return list(dict.fromkeys(cell.dataset for cell in load_published_cells()))


@cache
def load_dataset(name: str) -> np.ndarray:
    """The unscaled features. The chapter's XOR is not published; this one fills the unit square."""
    if name == "xor":
        return np.random.default_rng(0).random((1000, 2))
    table = np.genfromtxt(
        DATA_DIRECTORY / "data" / "paper" / f"{name}.csv", delimiter=",", names=True
    )
    return np.column_stack([table[n] for n in table.dtype.names if n not in ("label", "is_train")])


def train_with_protocol(X: np.ndarray, neighborhood: object, seed: int) -> sf.Map:
    """Train an online map for 20,000 steps with `neighborhood`.

    With a base-10 logarithm in the time constant, radius and rate fall by a factor e.
    """
    initial_map = sf.Map(GRID, np.random.default_rng(seed).random((100, X.shape[1])))
    return sf.train_online(
        initial_map,
        X,
        steps=20_000,
        radius=sf.Exponential(10, 10 / np.e),
        rate=sf.Exponential(1, 1 / np.e),
        neighborhood=neighborhood,
        order="random",
        seed=seed,
        track=True,
    )


def train_classic_map(X: np.ndarray, seed: int) -> sf.Map:
    return train_with_protocol(X, sf.Gaussian(0.5, 2, window="square"), seed)


def reproduce_cell(cell: Cell, run_count: int) -> Cell:
    """Return `cell` with the running means of QE and TE, averaged over `run_count` seeds."""
    qe, te = _measure_running_errors(cell.dataset, cell.neighborhood, cell.q, cell.p, run_count)
    return cell._replace(qe=qe, te=te)


@cache
def _measure_running_errors(
    dataset: str, neighborhood_name: str, q: float | None, p: float | None, run_count: int
) -> np.ndarray:
    if neighborhood_name == "gaussian":
        neighborhood = sf.Gaussian(q, p, window="square")
    else:
        neighborhood = sf.Bubble("square") if neighborhood_name == "bubble" else ASYMMETRIC
    histories = [
        train_with_protocol(load_dataset(dataset), neighborhood, seed).history
        for seed in range(run_count)
    ]
    return np.mean([(history.running_qe, history.running_te) for history in histories], axis=0)
