"""Seven real data sets, and generated data that replaces them if they are absent."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = Path(os.environ.get("SOMFORGE_DATA", ROOT.parent / "shared"))
REAL_DATA_DIRECTORY = DATA_DIRECTORY / "data" / "real"
CACHE_DIRECTORY = ROOT / ".bench_cache"

# name: (file, rows, features, side of the square map)
REAL_DATASETS = {
    "astronaut": ("astronaut_rgb.npz", 262_144, 3, 32),
    "letter": ("letter.npz", 20_000, 16, 20),
    "cytof": ("cytof_bcrxl.npz", 172_791, 24, 30),
    "fashion": ("fashion_mnist_20k.npz", 20_000, 784, 30),
    "flow": ("flow_68983.npz", 19_225, 11, 20),
    "pendigits": ("pendigits.npz", 10_992, 16, 16),
    "minilm": ("minilm_16k.npz", 16_000, 384, 24),
}


@dataclass(frozen=True)
class Dataset:
    """Rows in float32, and the side of the square map that is trained on them."""

    name: str
    X: np.ndarray
    side: int


def load_dataset(name: str) -> Dataset:
    """Load one of REAL_DATASETS, or generate rows of its shape if its file does not exist."""
    file_name, row_count, feature_count, side = REAL_DATASETS[name]
    path = REAL_DATA_DIRECTORY / file_name
    if not path.exists():
        return Dataset(f"generated-{name}", make_clusters(row_count, feature_count), side)
    X = np.load(path)["X"].astype(np.float32, order="C")
    if name == "cytof":
        X = np.arcsinh(X / 5)
    elif name not in ("flow", "minilm"):
        X /= X.max()
    return Dataset(name, X, side)


def split_rows(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return training rows and held-out rows, which are the last fifth of a fixed permutation."""
    order = np.random.default_rng(0).permutation(len(X))
    training_row_count = len(X) - len(X) // 5
    return X[order[:training_row_count]], X[order[training_row_count:]]


def make_clusters(row_count: int, feature_count: int, seed: int = 0) -> np.ndarray:
    """Twelve overlapping clusters whose variance decays along random axes, plus noise."""
    rng = np.random.default_rng(seed)
    rank = min(feature_count, 32)
    axes = np.linalg.qr(rng.normal(size=(feature_count, rank)))[0].T
    axes = (axes / np.arange(1, rank + 1)[:, None] ** 0.75).astype(np.float32)
    centers = rng.standard_normal((12, rank), np.float32) * 2
    latent = centers[rng.integers(12, size=row_count)] + rng.standard_normal(
        (row_count, rank), np.float32
    )
    noise = rng.standard_normal((row_count, feature_count), np.float32) * (0.5 / feature_count**0.5)
    return latent @ axes + noise


def make_uniform(row_count: int, feature_count: int, seed: int = 0) -> np.ndarray:
    """Rows that are uniform in the unit cube."""
    return np.random.default_rng(seed).random((row_count, feature_count), np.float32)


def sample_rows(X: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """Random rows of X, without replacement if count <= len(X)."""
    return X[np.random.default_rng(seed).choice(len(X), count, replace=count > len(X))]


def add_missing_values(X: np.ndarray, fraction: float, seed: int = 0) -> np.ndarray:
    """A copy of X in which each value is NaN with probability `fraction`."""
    return np.where(np.random.default_rng(seed).random(X.shape, np.float32) < fraction, np.nan, X)
