"""The nearest units of each row."""

from __future__ import annotations

import numpy as np

from .arrays import FloatArray, IndexArray
from .metrics import distances

BLOCK_VALUE_COUNT = 2**18


def winners(
    codebook: FloatArray,
    X: FloatArray,
    k: int = 1,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
    *,
    value_weight: FloatArray | None = None,
) -> tuple[IndexArray, FloatArray]:
    """Find the `k` nearest units of each row.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    k : int, default=1
        Number of units per row.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.
    value_weight : ndarray of shape (n_rows, n_features), optional
        Weight of each value in the squared Euclidean distance. 0 marks a missing value.

    Returns
    -------
    indices : ndarray of shape (n_rows, k)
        Unit indices by ascending distance. Ties select the lowest index. -1 for a row that has no
        winner.
    distances : ndarray of shape (n_rows, k)
        Distances. NaN for a row that has no winner.

    Examples
    --------
    >>> import numpy as np
    >>> from somforge import reference
    >>> indices, distances = reference.winners(np.array([[0.0], [10.0]]), np.array([[7.0]]), k=2)
    >>> indices.tolist(), distances.tolist()
    ([[1, 0]], [[3.0, 7.0]])
    """
    indices = np.empty((len(X), k), np.int64)
    nearest = np.empty((len(X), k), np.result_type(codebook, X))
    block_row_count = max(1, BLOCK_VALUE_COUNT // codebook.size)
    for rows in (
        slice(first, first + block_row_count) for first in range(0, len(X), block_row_count)
    ):
        v = None if value_weight is None else value_weight[rows]
        d = distances(codebook, X[rows], metric, feature_scale, value_weight=v)
        order = d.argmin(axis=1)[:, None] if k == 1 else d.argsort(axis=1, kind="stable")[:, :k]
        indices[rows], nearest[rows] = order, np.take_along_axis(d, order, axis=1)
    return np.where(np.isnan(nearest), -1, indices), nearest


def predict(
    codebook: FloatArray,
    X: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> IndexArray:
    """Find the nearest unit of each row.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_rows,)
        Unit indices. -1 for a row that has no winner.
    """
    return winners(codebook, X, 1, metric, feature_scale)[0][:, 0]
