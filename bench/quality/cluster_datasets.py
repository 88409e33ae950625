"""Labeled data sets for clustering. Each function yields (name, rows, classes)."""

from collections.abc import Iterator

import numpy as np

from bench.common.datasets import DATA_DIRECTORY, REAL_DATA_DIRECTORY

LabeledSets = Iterator[tuple[str, np.ndarray, np.ndarray]]

GATING_COLUMNS = [1, 4, 6, 7, 8, 9, 10]


def load_tuning_sets() -> LabeledSets:
    """The 21 sets that the density method was tuned on."""
    for directory in ("clustering", "paper"):
        for path in sorted((DATA_DIRECTORY / "data" / directory).glob("*.csv")):
            if path.stem == "vowel":
                continue
            table = np.loadtxt(path, delimiter=",", skiprows=1)
            X = table[:, :-1]
            yield path.stem, X / X.std(axis=0) if path.stem in ("wine", "zoo") else X, table[:, -1]
    for name in ("letter", "pendigits"):
        data = np.load(REAL_DATA_DIRECTORY / f"{name}.npz")
        yield name, data["X"].astype(np.float32), data["y"]


def load_unseen_real_sets() -> LabeledSets:
    """Images and documents, with 64 to 4,303 features. Documents are tf-idf vectors of length 1."""
    from scipy.sparse import load_npz
    from sklearn.datasets import load_digits
    from sklearn.feature_extraction.text import TfidfTransformer

    yield "digits", *load_digits(return_X_y=True)
    data = np.load(REAL_DATA_DIRECTORY / "fashion_mnist_20k.npz")
    yield "fashion", data["X"] / np.float32(255), data["y"]
    for name in ("classic3", "cstr"):
        X = TfidfTransformer().fit_transform(load_npz(REAL_DATA_DIRECTORY / f"{name}.npz"))
        yield name, X, np.load(REAL_DATA_DIRECTORY / f"{name}_labels.npz")["y"]


def make_unseen_shapes(row_count: int = 3000) -> LabeledSets:
    """Curves with Gaussian noise."""
    rng = np.random.default_rng(0)
    t = rng.random(row_count)
    two, three, four = (rng.integers(count, size=row_count) for count in (2, 3, 4))

    def make_polar(radii: np.ndarray, turns: np.ndarray, *others: np.ndarray) -> np.ndarray:
        angles = 2 * np.pi * turns
        return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), *others])

    shapes = {
        "rings": (make_polar(1 + three, t), three),
        "spirals": (make_polar(0.6 + 3 * t, 1.5 * t + two / 2), two),
        "bars": (np.column_stack([10 * t, four]), four),
        "helices": (make_polar(np.ones(row_count), 2 * t + two / 2, 5 * t), two),
    }
    for name, (X, classes) in shapes.items():
        yield name, X + rng.normal(0, 0.1, X.shape), classes


def make_blobs(row_count_per_blob: int = 100) -> LabeledSets:
    """Gaussian blobs whose centers are at least 8 standard deviations apart."""
    rng = np.random.default_rng(1)
    for feature_count in (2, 3, 5, 10, 20, 50):
        for blob_count in (2, 3, 5, 8, 12, 15):
            centers = np.empty((0, feature_count))
            while len(centers) < blob_count:
                center = rng.uniform(0, 14 * blob_count ** (1 / feature_count), feature_count)
                if (np.linalg.norm(centers - center, axis=1) > 8).all():
                    centers = np.vstack([centers, center])
            classes = np.repeat(np.arange(blob_count), row_count_per_blob)
            X = centers[classes] + rng.normal(size=(len(classes), feature_count))
            yield f"{blob_count} blobs in {feature_count}-D", X, classes


def make_noise() -> LabeledSets:
    rng = np.random.default_rng(3)
    for feature_count in (2, 3, 5, 10, 20, 50):
        for row_count in (200, 2000, 15_000):
            for distribution in ("normal", "uniform"):
                X = getattr(rng, distribution)(size=(row_count, feature_count))
                yield f"{distribution} {row_count} x {feature_count}", X, np.zeros(row_count)


def load_gates() -> tuple[np.ndarray, np.ndarray]:
    """Flow cytometry cells and their manual gates, with -1 for an unlabeled cell."""
    data = np.load(REAL_DATA_DIRECTORY / "flow_68983.npz")
    is_unlabeled = data["label_names"][data["y"]] == "Unlabeled"
    return data["X"][:, GATING_COLUMNS], np.where(is_unlabeled, -1, data["y"].astype(int))


def load_lineage_markers() -> np.ndarray:
    return np.arcsinh(np.load(REAL_DATA_DIRECTORY / "cytof_bcrxl.npz")["X"][:, :10] / 5)


def make_rare_population(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Replace 0.1 % of the cells by a population that is high in 4 random markers."""
    X, rng = load_lineage_markers(), np.random.default_rng(seed)
    center = np.median(X, axis=0)
    center[rng.choice(10, 4, replace=False)] = 4.5
    is_rare = rng.permutation(len(X)) < len(X) // 1000
    X[is_rare] = rng.normal(center, 0.4, (is_rare.sum(), 10))
    return X, is_rare
