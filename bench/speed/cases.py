"""The inputs of each workload."""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import numpy as np

from bench.common import datasets, peers
from bench.common.runner import Runner
from bench.speed.unseen_datasets import UNSEEN_DATASETS, load_unseen_dataset

# (features, side, steps)
ONLINE_SHAPES = [(2, 10, 500_000), (24, 10, 200_000), (24, 30, 50_000), (784, 20, 5_000)]

# (rows, features, side) of the sweep over shapes that nothing was tuned to.
SWEEP_SHAPES = [
    (1, 24, 30),
    (10, 100, 10),
    (100, 8, 3),
    (100, 32, 200),
    (1_000, 1, 10),
    (1_000, 10_000, 10),
    (5_000, 2_000, 20),
    (10_000, 12, 200),
    (30_000, 128, 50),
    (100_000, 5, 3),
    (100_000, 48, 15),
    (300_000, 1, 20),
    (1_000_000, 8, 12),
    (10_000_000, 2, 5),
]
SWEEP_TRAINING_ROWS = 5_000


@dataclass(frozen=True)
class Case:
    """The input of one measurement. A `group` of cases is reported by its lowest speedup."""

    group: str
    X: np.ndarray
    side: int
    codebook: np.ndarray | None = None
    variant: str = ""
    steps: int | None = None

    def __setstate__(self, state: dict) -> None:
        # An unpickled array is a view of a bytes object, and is not aligned as NumPy's own are.
        self.__dict__.update(state, X=state["X"].copy())

    @property
    def size(self) -> int:
        """The step or row count, to which the time is proportional."""
        return self.steps or len(self.X)

    def truncate_to_size(self, size: int) -> "Case":
        if self.steps:
            return dataclasses.replace(self, steps=size)
        return dataclasses.replace(self, X=self.X[:size])

    def astype(self, dtype: str) -> "Case":
        codebook = None if self.codebook is None else self.codebook.astype(dtype)
        return dataclasses.replace(self, X=self.X.astype(dtype, copy=False), codebook=codebook)


@dataclass(frozen=True)
class Selection:
    """Which cases to make: `names` (all if empty), of the sweep, the unseen or the real sets."""

    names: tuple[str, ...] = ()
    sweep: bool = False
    unseen: bool = False

    def includes_name(self, name: str) -> bool:
        return not self.names or name in self.names

    def iter_real_datasets(self) -> Iterator[datasets.Dataset]:
        names = UNSEEN_DATASETS if self.unseen else datasets.REAL_DATASETS
        return (_load_dataset(name) for name in names if self.includes_name(name))

    def iter_sweep_datasets(self) -> Iterator[tuple[datasets.Dataset, np.ndarray]]:
        """Yield each data set, and rows of the same distribution to train its map on."""
        for rows, features, side in SWEEP_SHAPES:
            if self.includes_name(name := f"{rows}x{features}/{side}"):
                X = datasets.make_clusters(
                    max(rows, min(SWEEP_TRAINING_ROWS, 50 * side**2)), features
                )
                yield datasets.Dataset(name, X[:rows], side), X[:SWEEP_TRAINING_ROWS]


CaseGenerator = Callable[[Selection], Iterator[Case]]


@cache
def _load_dataset(name: str) -> datasets.Dataset:
    return load_unseen_dataset(name) if name in UNSEEN_DATASETS else datasets.load_dataset(name)


def _get_fastersom_codebook(data: datasets.Dataset) -> np.ndarray:
    path = datasets.CACHE_DIRECTORY / f"fastersom-{version('fastersom')}-{data.name}.npy"
    if not path.exists():
        datasets.CACHE_DIRECTORY.mkdir(exist_ok=True)
        with Runner() as runner:
            np.save(
                path, runner.call_in_worker("fastersom", peers.train_fastersom, data.X, data.side)
            )
    return np.load(path)


def _train_default_codebook(X: np.ndarray, side: int) -> np.ndarray:
    import somforge as sf

    return sf.train(X, sf.Grid(side, side, "rect"), seed=0).codebook


def generate_trained(selection: Selection) -> Iterator[Case]:
    if selection.sweep:
        for data, rows in selection.iter_sweep_datasets():
            yield Case(data.name, data.X, data.side, _train_default_codebook(rows, data.side))
        return
    for data in selection.iter_real_datasets():
        yield Case(data.name, data.X, data.side, _get_fastersom_codebook(data))


def generate_trained_by_both(selection: Selection) -> Iterator[Case]:
    if selection.sweep:
        yield from generate_trained(selection)
        return
    for data in selection.iter_real_datasets():
        yield Case(
            data.name, data.X, data.side, _get_fastersom_codebook(data), "fastersom's codebook"
        )
        yield Case(
            data.name,
            data.X,
            data.side,
            _train_default_codebook(data.X, data.side),
            "train's codebook",
        )


def generate_sampled_for_kmeans(selection: Selection) -> Iterator[Case]:
    """KMeans requires at least as many rows as clusters."""
    return (case for case in generate_sampled(selection) if len(case.X) >= case.side**2)


def generate_sampled(selection: Selection) -> Iterator[Case]:
    swept = (data for data, _ in selection.iter_sweep_datasets())
    for data in swept if selection.sweep else selection.iter_real_datasets():
        yield Case(data.name, data.X, data.side, datasets.sample_rows(data.X, data.side**2))


def generate_online(selection: Selection) -> Iterator[Case]:
    shapes = ONLINE_SHAPES
    if selection.sweep:
        sizes = sorted({(features, side) for _, features, side in SWEEP_SHAPES})
        shapes = [(f, side, max(500, 10**9 // ((f + 4) * side**2 + 2000))) for f, side in sizes]
    for features, side, steps in shapes:
        if selection.includes_name(name := f"{features}/{side}"):
            X = datasets.make_uniform(min(steps, 10_000), features)
            yield Case(name, X, side, datasets.make_uniform(side**2, features, seed=1), steps=steps)


def generate_single_rows(selection: Selection) -> Iterator[Case]:
    shapes = [(1, 3), (8, 50), (784, 20), (12, 200)] if selection.sweep else [(24, 10)]
    for features, side in shapes:
        if selection.includes_name(name := f"{features}/{side}"):
            codebook = datasets.make_uniform(side**2, features, seed=1)
            yield Case(name, datasets.make_uniform(500, features), side, codebook)


def generate_unstructured(selection: Selection) -> Iterator[Case]:
    """Codebooks and rows on which pruning is ineffective."""
    for data in selection.iter_real_datasets():
        low, high = data.X.min(axis=0), data.X.max(axis=0)
        codebook = low + (high - low) * datasets.make_uniform(data.side**2, len(low))
        yield Case(data.name, data.X, data.side, codebook, "random codebook")
    if selection.includes_name("noise"):
        X = datasets.make_uniform(50_000, 64)
        yield Case("noise", X, 30, _train_default_codebook(X, 30), "64 features, trained codebook")
        yield Case(
            "noise", X, 30, datasets.make_uniform(900, 64, 1), "64 features, random codebook"
        )


def generate_training_rows(selection: Selection) -> Iterator[Case]:
    for data in selection.iter_real_datasets():
        yield Case(data.name, datasets.split_rows(data.X)[0], data.side)
