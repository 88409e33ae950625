"""The quality measures of `Map.evaluate_quality`, other than QE and TE."""

import numpy as np

from somforge import Grid

from .arrays import FloatArray
from .grid import adjacency
from .metrics import distances
from .search import winners


def explained_variance(
    codebook: FloatArray,
    X: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
    weights: FloatArray | None = None,
) -> float:
    """Compare the squared distances to the winners with those to the mean row.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    metric : {"euclidean", "manhattan", "chebyshev"}, default="euclidean"
        Distance metric.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.
    weights : ndarray of shape (n_rows,), optional
        Weight of each row.

    Returns
    -------
    float
        1 minus the ratio of the two sums.
    """
    w = np.ones(len(X)) if weights is None else weights
    mean = w @ np.nan_to_num(X) / (w @ ~np.isnan(X))
    residual, total = (
        np.nansum(w * winners(units, X, 1, metric, feature_scale)[1][:, 0] ** 2)
        for units in (codebook, mean[None])
    )
    return float(1 - residual / total)


def combined_error(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
    weights: FloatArray | None = None,
) -> float:
    """Compute Kaski and Lagus's combined error.

    Parameters
    ----------
    grid : Grid
        Layout of the units.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.
    weights : ndarray of shape (n_rows,), optional
        Weight of each row.

    Returns
    -------
    float
        Mean of the distance to the winner plus the shortest path to the second winner.
    """
    paths = np.where(adjacency(grid), distances(codebook, codebook, metric, feature_scale), np.inf)
    for via in range(len(paths)):  # Floyd-Warshall.
        paths = np.minimum(paths, paths[:, via, None] + paths[via])
    units, d = winners(codebook, X, 2, metric, feature_scale)
    errors = d[:, 0] + paths[units[:, 0], units[:, 1]]
    w = np.where(units[:, 0] < 0, 0, 1 if weights is None else weights)
    return float(np.nansum(w * errors) / w.sum())


def trustworthiness(data_distances: FloatArray, map_distances: FloatArray, k: int = 10) -> float:
    """Compute Venna and Kaski's trustworthiness. Exchanging the arguments gives continuity.

    Parameters
    ----------
    data_distances, map_distances : ndarray of shape (n_rows, n_rows)
        Distances between the rows, and between their positions on the map.
    k : int, default=10
        Neighborhood size, less than n_rows / 2.

    Returns
    -------
    float
        The expected value if tied distances are ordered at random.
    """
    n = len(data_distances)
    penalty = 0.0
    for i in range(n):
        a, b = np.delete(map_distances[i], i), np.delete(data_distances[i], i)
        for j in range(n - 1):
            # With ties in random order, each of a range of ranks is equally likely.
            map_ranks = np.arange((a < a[j]).sum(), (a <= a[j]).sum()) + 1
            data_ranks = np.arange((b < b[j]).sum(), (b <= b[j]).sum()) + 1
            penalty += (map_ranks <= k).mean() * np.maximum(data_ranks - k, 0).mean()
    return 1 - 2 * penalty / (n * k * (2 * n - 3 * k - 1))
