"""Quantization and topographic error. Both exclude rows that have no winner."""

from __future__ import annotations

import numpy as np

from somforge import Grid

from .arrays import BoolArray, FloatArray
from .grid import adjacency
from .search import winners


def quantization_error(
    codebook: FloatArray,
    X: FloatArray,
    sample_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> float:
    """Compute the mean distance from a row to its winner.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    float
        Quantization error.
    """
    indices, distances = winners(codebook, X, 1, metric, feature_scale)
    return _compute_weighted_mean(distances[:, 0], sample_weight, indices[:, 0] >= 0)


def topographic_error(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    sample_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> float:
    """Compute the fraction of rows whose two nearest units are not adjacent.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    float
        Topographic error, in [0, 1].
    """
    first, second = winners(codebook, X, 2, metric, feature_scale)[0].T
    return _compute_weighted_mean(~adjacency(grid)[first, second], sample_weight, first >= 0)


def _compute_weighted_mean(
    values: FloatArray | BoolArray, weights: FloatArray | None, valid: BoolArray
) -> float:
    return float(np.average(values[valid], weights=None if weights is None else weights[valid]))
