"""Adapters that expose other libraries as functions of arrays.

Each function imports its library, so that a process loads only the one that it times. Codebooks are
(units, features), with the units in row-major order.
"""

import contextlib
import io
import os
from itertools import product
from typing import Any

import numpy as np


def _search_faiss(
    X: np.ndarray, codebook: np.ndarray, metric_name: str, use_index: bool
) -> np.ndarray:
    import faiss

    faiss_metric = getattr(faiss, f"METRIC_{metric_name}")
    if not use_index:
        return faiss.knn(X, codebook, 1, faiss_metric)[1][:, 0]
    index = faiss.IndexFlat(X.shape[1], faiss_metric)
    index.add(codebook)
    return index.search(X, 1)[1][:, 0]


def predict_faiss(X: np.ndarray, codebook: np.ndarray, method: str) -> np.ndarray:
    """`method` is "index" or "knn". Faiss supports only float32."""
    X, codebook = np.asarray(X, np.float32), np.asarray(codebook, np.float32)
    return _search_faiss(X, codebook, "L2", use_index=method == "index")


def find_winners_faiss(X: Any, codebook: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest units of each row, and their squared distances."""
    import faiss

    return faiss.knn(np.asarray(X, np.float32), codebook, k)[::-1]


def predict_matmul(X: np.ndarray, codebook: np.ndarray, block_row_count: int) -> np.ndarray:
    """Compute argmin of |w|^2 - 2 x.w, for `block_row_count` rows at a time."""
    columns = -2 * codebook.T
    norms = np.einsum("ij,ij->i", codebook, codebook)
    winners = np.empty(len(X), np.int64)
    buffer = np.empty((min(block_row_count, len(X)), len(codebook)), X.dtype)
    for offset in range(0, len(X), block_row_count):
        rows = X[offset : offset + block_row_count]
        scores = np.matmul(rows, columns, out=buffer[: len(rows)])
        scores += norms
        scores.argmin(axis=1, out=winners[offset : offset + block_row_count])
    return winners


def predict_sklearn(X: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    from sklearn import config_context
    from sklearn.metrics import pairwise_distances_argmin

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return pairwise_distances_argmin(X, codebook)


def predict_kdtree(X: np.ndarray, codebook: np.ndarray, worker_count: int) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(codebook).query(X, workers=worker_count)[1]


def train_fastersom(
    X: np.ndarray, side: int, cols: int | None = None, **options: object
) -> np.ndarray:
    """Train from sampled rows, in float32. `options` override fastersom's defaults."""
    import fastersom

    options = {"init": "sample", "random_state": 0, "device": "cpu", **options}
    return fastersom.SOM(side, cols or side, **options).fit(X).weights_


def train_numbasom(X: np.ndarray, side: int, steps: int) -> np.ndarray:
    """Online training from a uniform initial map, with numbasom's fixed schedule and window."""
    import numbasom

    with contextlib.redirect_stdout(io.StringIO()):
        lattice = numbasom.SOM((side, side)).train(X, steps)
    return lattice.reshape(side * side, -1)


def make_minisom(codebook: np.ndarray, grid_rows: int) -> Any:
    """Return a MiniSom with `codebook`, on a grid of `grid_rows` rows."""
    from minisom import MiniSom

    som = MiniSom(grid_rows, len(codebook) // grid_rows, codebook.shape[1])
    som._weights = codebook.reshape(grid_rows, -1, codebook.shape[1]).copy()
    return som


def train_kmeans(
    X: np.ndarray, codebook: np.ndarray, round_count: int, algorithm: str
) -> np.ndarray:
    """Run at most `round_count` rounds of scikit-learn's "lloyd" or "elkan" algorithm."""
    from sklearn.cluster import KMeans

    model = KMeans(
        len(codebook), init=codebook, n_init=1, max_iter=round_count, tol=0, algorithm=algorithm
    )
    return model.fit(X).cluster_centers_


def train_faiss_kmeans(X: np.ndarray, codebook: np.ndarray, round_count: int) -> np.ndarray:
    """`round_count` rounds of Faiss's k-means, on all rows."""
    import faiss

    model = faiss.Kmeans(
        X.shape[1],
        len(codebook),
        niter=round_count,
        min_points_per_centroid=1,
        max_points_per_centroid=len(X),
    )
    model.train(np.asarray(X, np.float32), init_centroids=np.asarray(codebook, np.float32))
    return model.centroids


def train_superkmeans(X: np.ndarray, cluster_count: int, round_count: int) -> np.ndarray:
    """`round_count` rounds of flat float32 SuperKMeans on all rows. It samples its initial rows."""
    from superkmeans import SuperKMeans

    model = SuperKMeans(
        cluster_count,
        X.shape[1],
        hierarchical=False,
        iters=round_count,
        sampling_fraction=1.0,
        max_points_per_cluster=len(X),
        early_termination=False,
        n_threads=int(os.environ.get("OMP_NUM_THREADS", "0")),
    )
    return model.train(np.asarray(X, np.float32))


def get_faiss_settings(metric: str) -> tuple[tuple[str, bool, bool], ...]:
    """List each (Faiss metric, use_index, use_blas) that finds the winners under `metric`."""
    faiss_metrics = {
        "euclidean": ["L2"],
        "manhattan": ["L1"],
        "chebyshev": ["Linf"],
        # With normalized units, both give the cosine winners for a row of any norm.
        "cosine": ["INNER_PRODUCT", "L2"],
        "dot": ["INNER_PRODUCT"],
    }[metric]
    use_blas = [True] if metric in ("manhattan", "chebyshev") else [True, False]
    return tuple(product(faiss_metrics, (True, False), use_blas))


def predict_faiss_metric(
    X: np.ndarray, codebook: np.ndarray, metric: str, setting: tuple[str, bool, bool]
) -> np.ndarray:
    """Find the winners under `metric`, with one of `get_faiss_settings(metric)`."""
    import faiss

    metric_name, use_index, use_blas = setting
    if metric == "cosine":
        codebook = codebook / np.linalg.norm(codebook, axis=1, keepdims=True)
    # The threshold is global, and other benchmarks share this process.
    previous_threshold = faiss.cvar.distance_compute_blas_threshold
    faiss.cvar.distance_compute_blas_threshold = 0 if use_blas else 2**31 - 1
    try:
        return _search_faiss(X, codebook, metric_name, use_index)
    finally:
        faiss.cvar.distance_compute_blas_threshold = previous_threshold


def train_lvq_numpy(
    codebook: np.ndarray,
    labels: list,
    X: np.ndarray,
    y: list,
    rule: str,
    rate: float = 0.05,
    window: float = 0.3,
    epsilon: float = 0.1,
) -> np.ndarray:
    """Apply one LVQ step per row, vectorized over units. It is faster than `somforge.reference`."""
    w, rates = codebook.copy(), [rate] * len(codebook)
    min_ratio = ((1 - window) / (1 + window)) ** 2
    for x, label in zip(X, y, strict=True):
        differences = x - w
        squared_distances = np.einsum("ij,ij->i", differences, differences)
        i = squared_distances.argmin()
        sign = 1 if labels[i] == label else -1
        if rule in ("lvq1", "olvq1"):
            w[i] += sign * rates[i] * differences[i]
            if rule == "olvq1":
                rates[i] = min(rate, rates[i] / (1 + sign * rates[i]))
            continue
        nearest, squared_distances[i] = squared_distances[i], np.inf
        j = squared_distances.argmin()
        if (labels[j] == label) != (sign > 0):
            if nearest > min_ratio * squared_distances[j]:
                w[i] += sign * rate * differences[i]
                w[j] -= sign * rate * differences[j]
        elif sign > 0 and rule == "lvq3":
            w[i] += epsilon * rate * differences[i]
            w[j] += epsilon * rate * differences[j]
    return w
