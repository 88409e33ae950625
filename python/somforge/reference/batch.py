"""Batch training: every unit moves to a mean of all rows, weighted by the neighborhood."""

from __future__ import annotations

import numpy as np

from somforge import Grid
from somforge._neighborhoods import Neighborhood

from .arrays import BoolArray, FloatArray, IndexArray
from .metrics import normalize, normalize_for_metric
from .neighborhoods import influence
from .schedules import Schedule, value_at
from .search import winners


def compute_unit_sums(
    w: FloatArray,
    X: FloatArray,
    assignments: IndexArray,
    weights: FloatArray,
    metric: str,
    scale: FloatArray | None,
    value_weight: FloatArray | float = 1,
) -> tuple[FloatArray, FloatArray]:
    """Return the weighted sums and counts of each unit's rows, both (n_units, n_features)."""
    if metric in ("cosine", "correlation"):
        X = normalize_for_metric(np.where(np.isnan(w[0]), np.nan, X), metric, scale)
    weights = (weights * (assignments >= 0))[:, None] * np.where(np.isnan(X), 0, value_weight)
    sums, counts = np.zeros((2, *w.shape))
    np.add.at(sums, assignments, weights * np.nan_to_num(X))
    np.add.at(counts, assignments, weights)
    return sums, counts


def update_centroids(
    w: FloatArray,
    sums: FloatArray,
    counts: FloatArray,
    update_mask: BoolArray,
    metric: str,
    scale: FloatArray | None,
) -> FloatArray:
    """Move units to the means `sums / counts`.

    Parameters
    ----------
    w : ndarray of shape (n_units, n_features)
        Codebook.
    sums : ndarray of shape (n_units, n_features)
        Weighted sums of rows.
    counts : ndarray of shape (n_units, n_features)
        Sums of the row weights.
    update_mask : ndarray of shape (n_units, n_features)
        Values to update.
    metric : str
        Distance metric. The dot metric normalizes the updated units.
    scale : ndarray of shape (n_features,) or None
        Feature scale.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        The means where `update_mask` is true, and `w` elsewhere.
    """
    updated: FloatArray = np.divide(sums, counts, out=w.copy(), where=update_mask & ~np.isnan(w))
    if metric == "dot":
        return np.where(update_mask.any(axis=1, keepdims=True), normalize(updated, scale), w)
    return updated


def train_batch(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    *,
    epochs: int,
    radius: Schedule,
    neighborhood: Neighborhood,
    sample_weight: FloatArray | None = None,
    value_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Train a codebook with the batch algorithm.

    Each epoch sets w_i = sum_c h(c, i) S_c / sum_c h(c, i) n_c, where S_c is the sum and n_c the
    count of the rows whose winner is c.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    epochs : int
        Number of passes over `X`.
    radius : {Linear, Exponential, InverseTime, float}
        Neighborhood radius schedule.
    neighborhood : {Gaussian, Bubble, Asymmetric}
        Neighborhood function h.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    value_weight : ndarray of shape (n_rows, n_features), optional
        Weight of each value in the squared Euclidean distance. 0 marks a missing value.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        Trained codebook.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> from somforge import reference
    >>> codebook, X = np.array([[0.0], [10.0]]), np.array([[1.0], [3.0], [8.0]])
    >>> options = {"epochs": 1, "radius": 0.5, "neighborhood": sf.Bubble()}
    >>> reference.train_batch(sf.Grid(1, 2), codebook, X, **options).tolist()
    [[2.0], [8.0]]
    """
    w = codebook.copy()
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    v = np.where(np.isnan(X), 0, 1.0 if value_weight is None else value_weight)
    for fraction in np.linspace(0, 1, epochs):
        assignments = winners(w, X, 1, metric, feature_scale, value_weight=value_weight)[0][:, 0]
        sums, counts = compute_unit_sums(w, X, assignments, weights, metric, feature_scale, v)
        h = np.array(
            [influence(grid, neighborhood, c, value_at(radius, fraction)) for c in range(len(w))]
        )
        numerator, denominator = h.T @ sums, h.T @ counts
        min_weight = 1e-12 * weights[assignments >= 0].sum()
        unit_weights = h.T @ np.bincount(assignments + 1, weights, len(w) + 1)[1:, None]
        min_value_weight = v[(assignments >= 0)[:, None] & (v > 0)].min(initial=1)
        update_mask = (unit_weights >= min_weight) & (denominator >= min_weight * min_value_weight)
        w = update_centroids(w, numerator, denominator, update_mask, metric, feature_scale)
    return w
