"""Real data sets of 1,000 to 20,000 rows that no search or training code was tuned on."""

from collections.abc import Callable

import numpy as np

from bench.common.datasets import REAL_DATA_DIRECTORY, Dataset


def _load_digits() -> np.ndarray:
    from sklearn.datasets import load_digits

    return load_digits().data / 16


def _load_patches() -> np.ndarray:
    """Random 8 x 8 RGB patches of a photograph."""
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import extract_patches_2d

    patches = extract_patches_2d(
        load_sample_image("china.jpg"), (8, 8), max_patches=15_000, random_state=0
    )
    return patches.reshape(len(patches), -1) / 255


def _load_telco() -> np.ndarray:
    """Standardized numeric columns, and one-hot categories."""
    import pandas as pd

    table = pd.read_csv(REAL_DATA_DIRECTORY / "telco_churn.csv", index_col=0, na_values=" ")
    numeric = table.select_dtypes("number")
    table[numeric.columns] = ((numeric - numeric.mean()) / numeric.std()).fillna(0)
    return pd.get_dummies(table).to_numpy(float)


def _load_tfidf() -> np.ndarray:
    """TF-IDF of the 1,500 most frequent terms of the classic3 abstracts, as dense rows."""
    from scipy.sparse import load_npz
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = load_npz(REAL_DATA_DIRECTORY / "classic3.npz").toarray()
    frequent_terms = np.argsort(-np.count_nonzero(counts, axis=0), kind="stable")[:1500]
    return TfidfTransformer().fit_transform(counts[:, frequent_terms]).toarray()


def _load_lsa() -> np.ndarray:
    """Latent semantic analysis of `_load_tfidf`, with rows of length 1."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.preprocessing import normalize

    return normalize(TruncatedSVD(200, random_state=0).fit_transform(_load_tfidf()))


# name: (loader, side of the square map)
UNSEEN_DATASETS: dict[str, tuple[Callable[[], np.ndarray], int]] = {
    "digits": (_load_digits, 14),
    "telco": (_load_telco, 20),
    "patches": (_load_patches, 24),
    "lsa": (_load_lsa, 18),
    "tfidf": (_load_tfidf, 18),
}


def load_unseen_dataset(name: str) -> Dataset:
    load, side = UNSEEN_DATASETS[name]
    return Dataset(name, np.ascontiguousarray(load(), np.float32), side)
