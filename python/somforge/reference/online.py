"""Online training: Kohonen's rule, with one row per step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from somforge import Grid
from somforge._neighborhoods import Neighborhood

from .arrays import FloatArray, IndexArray
from .grid import adjacency
from .metrics import normalize
from .neighborhoods import influence
from .schedules import Schedule, value_at
from .search import winners


class OnlineResult(NamedTuple):
    """The running errors are means over the steps, or NaN without `track`."""

    codebook: FloatArray
    running_qe: float
    running_te: float


def train_online(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    *,
    order: IndexArray,
    radius: Schedule,
    rate: Schedule,
    neighborhood: Neighborhood,
    fixed_winners: IndexArray | None = None,
    sample_weight: FloatArray | None = None,
    value_weight: FloatArray | None = None,
    track: bool = False,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> OnlineResult:
    """Train a codebook with Kohonen's online rule.

    Step t applies w_i += rate * h(winner, i, radius) * (x - w_i), with x = X[order[t]]. The dot
    metric normalizes w_i + rate * h * x instead.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    order : ndarray of shape (n_steps,)
        Row index of each step.
    radius : {Linear, Exponential, InverseTime, float}
        Neighborhood radius schedule.
    rate : {Linear, Exponential, InverseTime, float}
        Learning rate schedule.
    neighborhood : {Gaussian, Bubble, Asymmetric}
        Neighborhood function h.
    fixed_winners : ndarray of shape (n_rows,), optional
        Unit that replaces each row's winner, or -1.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    value_weight : ndarray of shape (n_rows, n_features), optional
        Weight of each value in the squared Euclidean distance. 0 marks a missing value.
    track : bool, default=False
        Whether to compute the running errors.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    OnlineResult
        The trained codebook and the running errors.
    """
    w = codebook.copy()
    is_adjacent = adjacency(grid) if track else None
    errors, weights = [], []
    relative_weights = (
        None if value_weight is None else compute_relative_weights(X, value_weight, sample_weight)
    )
    for t, row in enumerate(order):
        x, weight = X[row], 1.0 if sample_weight is None else sample_weight[row]
        v = None if value_weight is None else value_weight[row, None]
        (nearest,), (distance,) = winners(
            w, x[None], 2 if track else 1, metric, feature_scale, value_weight=v
        )
        if nearest[0] < 0 or weight == 0:
            continue
        if is_adjacent is not None:
            errors.append([distance[0], not is_adjacent[nearest[0], nearest[1]]])
            weights.append(weight)
        fraction = t / len(order)
        center = (
            nearest[0] if fixed_winners is None or fixed_winners[row] < 0 else fixed_winners[row]
        )
        h = influence(grid, neighborhood, center, value_at(radius, fraction))
        exponent = weight if relative_weights is None else weight * relative_weights[row]
        a = (1 - (1 - value_at(rate, fraction)) ** exponent) * h[:, None].astype(w.dtype)
        if metric == "dot":
            w[:] = np.where(a > 0, normalize(w + a * np.nan_to_num(x), feature_scale), w)
        else:
            w += a * np.where(np.isnan(x), 0, x - w)
    qe, te = np.average(errors, axis=0, weights=weights) if track else (np.nan, np.nan)
    return OnlineResult(w, qe, te)


def compute_relative_weights(
    X: FloatArray, value_weight: FloatArray, sample_weight: FloatArray | None
) -> FloatArray:
    """Divide each feature's weights v by (mean of sqrt(v))^2, taken over the positive ones."""
    v = np.where(np.isnan(X), 0, value_weight)
    row_weights = np.ones(len(X)) if sample_weight is None else sample_weight
    sums, totals = row_weights @ np.sqrt(v), row_weights @ (v > 0)
    return np.asarray(v * (totals / np.where(sums > 0, sums, 1)) ** 2)
