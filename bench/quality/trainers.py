"""Each library's default map on a square rect grid, as a (units, features) codebook."""

from functools import cache
from importlib.metadata import version

import numpy as np

import somforge as sf
from bench.common import datasets, peers
from bench.quality.datasets import load_dataset


def train_baseline(X: np.ndarray, side: int, seed: int) -> np.ndarray:
    """A tuned batch map."""
    initial_map = sf.initialize(X, sf.Grid(side, side, "rect"), seed=seed)
    return sf.train_batch(initial_map, X, epochs=30, radius=sf.Exponential(side / 3, 0.6)).codebook


def train_somforge(X: np.ndarray, side: int, seed: int) -> np.ndarray:
    return sf.train(X, sf.Grid(side, side, "rect"), seed=seed).codebook


def train_fastersom(X: np.ndarray, side: int, seed: int) -> np.ndarray:
    return peers.train_fastersom(X, side, random_state=seed)


def train_minisom(X: np.ndarray, side: int, seed: int) -> np.ndarray:
    """MiniSom has no default step count; this runs 50 steps per unit from sampled rows."""
    from minisom import MiniSom

    som = MiniSom(side, side, X.shape[1], random_seed=seed)
    som.random_weights_init(X)
    som.train(X, 50 * side * side, random_order=True)
    return som.get_weights()


TRAINERS = {
    "baseline": train_baseline,
    "somforge": train_somforge,
    "fastersom": train_fastersom,
    "minisom": train_minisom,
}


@cache
def load_split(name: str) -> tuple[np.ndarray, np.ndarray, int]:
    """A set's training rows, its held-out rows and the side of its map."""
    data = load_dataset(name)
    return *datasets.split_rows(data.X), data.side


def get_trained_codebook(library: str, name: str, seed: int) -> np.ndarray:
    """Return the codebook. All but those of the default `train` are cached on disk."""
    X, _, side = load_split(name)
    if library == "somforge":
        return train_somforge(X, side, seed)
    release = "" if library == "baseline" else version(library)
    file_name = f"quality-{library}-{release}-{name}-{X[0].sum():.4f}-{seed}.npy"
    path = datasets.CACHE_DIRECTORY / file_name
    if not path.exists():
        codebook = np.asarray(TRAINERS[library](X, side, seed), np.float32)
        datasets.CACHE_DIRECTORY.mkdir(exist_ok=True)
        np.save(path, codebook.reshape(side * side, -1))
    return np.load(path)
