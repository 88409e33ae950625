"""Distances between rows and units."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .arrays import FloatArray


def distances(
    codebook: FloatArray,
    X: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
    *,
    value_weight: FloatArray | None = None,
) -> FloatArray:
    """Compute the distance from each row to each unit, over the features present in both.

    Features with scale 0 are ignored. Euclidean and Manhattan distances of rows with missing values
    are rescaled to all features.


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
    value_weight : ndarray of shape (n_rows, n_features), optional
        Weight of each value in the squared Euclidean distance. 0 marks a missing value.

    Returns
    -------
    ndarray of shape (n_rows, n_units)
        Distances. NaN for a row that has no winner.
    """
    active = ~np.isnan(codebook[0])
    if feature_scale is not None:
        codebook, X = codebook * feature_scale, X * feature_scale
        if feature_scale[active].any():
            active &= feature_scale > 0
    present = ~np.isnan(X) & active
    x, w = X[:, None, :], codebook[None, :, :]
    if value_weight is not None:
        present &= value_weight > 0
        x, w = np.sqrt(value_weight)[:, None] * (x - w), np.zeros_like(w)
    if not present.all():
        x, w = np.where(present[:, None], x, 0), np.where(present[:, None], w, 0)
    present_counts = present.sum(axis=1, keepdims=True)
    if metric == "correlation":
        x, w = (
            np.nan_to_num(_center_vectors(np.where(present[:, None], v, np.nan))) for v in (x, w)
        )
    result = METRICS[metric](x, w)
    if metric in ADDITIVE_POWERS:
        result *= (active.sum() / present_counts.clip(1)) ** (1 / ADDITIVE_POWERS[metric])
    return np.where(present_counts > 0, result, np.nan)


def _center_vectors(vectors: FloatArray) -> FloatArray:
    """Subtract the mean along the last axis, ignoring NaN. A constant vector becomes exactly 0."""
    shifted = vectors - np.fmin.reduce(vectors, axis=-1, keepdims=True)
    counts = (~np.isnan(shifted)).sum(axis=-1, keepdims=True).clip(1)
    centered: FloatArray = shifted - np.nansum(shifted, axis=-1, keepdims=True) / counts
    return centered


def normalize_for_metric(vectors: FloatArray, metric: str, scale: FloatArray | None) -> FloatArray:
    """Normalize each vector. The correlation metric first centers its scaled values.

    Parameters
    ----------
    vectors : ndarray of shape (n_vectors, n_features)
        Rows or units.
    metric : str
        Name of the metric.
    scale : ndarray of shape (n_features,) or None
        Factor of each feature.

    Returns
    -------
    ndarray of shape (n_vectors, n_features)
        Vectors whose scaled values have norm 1 or 0.
    """
    if metric == "correlation":
        divisor = np.ones(vectors.shape[1]) if scale is None else np.where(scale > 0, scale, np.nan)
        vectors = np.where(np.isnan(divisor), vectors, _center_vectors(vectors * divisor) / divisor)
    return normalize(vectors, scale)


def normalize(vectors: FloatArray, feature_scale: FloatArray | None = None) -> FloatArray:
    """Divide each vector by the norm of its scaled values, unless that norm is 0.

    Parameters
    ----------
    vectors : ndarray of shape (n_vectors, n_features)
        Input vectors. NaN is excluded from the norm.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature in the norm.

    Returns
    -------
    ndarray of shape (n_vectors, n_features)
        Normalized vectors.
    """
    scaled = vectors if feature_scale is None else vectors * feature_scale
    norm = np.sqrt(np.nansum(scaled**2, axis=1, keepdims=True))
    return vectors / np.where(norm > 0, norm, 1)


def _compute_cosine_distance(x: FloatArray, w: FloatArray) -> FloatArray:
    """A zero row has no winner, and a zero unit is orthogonal to every row."""
    x_norm, w_norm = np.linalg.norm(x, axis=2), np.linalg.norm(w, axis=2)
    with np.errstate(invalid="ignore"):
        cos: FloatArray = (x * w).sum(axis=2) / (x_norm * np.where(w_norm > 0, w_norm, 1))
    return 1 - cos


# The p for which distance ** p is a sum over features.
ADDITIVE_POWERS = {"euclidean": 2, "manhattan": 1}
METRICS: dict[str, Callable[[FloatArray, FloatArray], FloatArray]] = {
    "euclidean": lambda x, w: np.sqrt(((x - w) ** 2).sum(axis=2)),
    "manhattan": lambda x, w: abs(x - w).sum(axis=2),
    "chebyshev": lambda x, w: abs(x - w).max(axis=2),
    "cosine": _compute_cosine_distance,
    "correlation": _compute_cosine_distance,  # Of centered vectors.
    "dot": lambda x, w: -(x * w).sum(axis=2),
}
