"""The default algorithm: ordering, then descent on QE and a smoothed TE.

Every step uses all rows. Fill values, outliers and unit relocation are not modeled.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from somforge import Gaussian, Grid

from .arrays import FloatArray
from .batch import compute_unit_sums
from .grid import adjacency, grid_distances
from .initialization import initialize
from .metrics import normalize_for_metric
from .neighborhoods import influence
from .online import compute_relative_weights
from .search import predict, winners

ORDERING_STEPS = 40
DESCENT_STEPS = 24


def train_step(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    step: int,
    *,
    topology: float = 1,
    sample_weight: FloatArray | None = None,
    value_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Apply one descent step of `somforge.train`, on a grid of at least 4 units.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    step : int
        Zero-based step index, from `ORDERING_STEPS` on.
    topology : float, default=1
        Weight of the topographic error, as in `somforge.train`.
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
        Codebook after the step.
    """
    metric = "cosine" if metric == "dot" else metric
    is_angular = metric in ("cosine", "correlation")
    w = _normalize_units(codebook, metric, feature_scale)
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    v = 1.0 if value_weight is None else value_weight
    X = np.where(v > 0, X, np.nan)
    is_counted = (weights > 0) & ~np.isnan(X).all(axis=1)
    counted_rows = X[is_counted]
    observation_count = _count_observations(weights[is_counted])
    nearest, d = winners(w, X, min(6, len(w)), metric, feature_scale, value_weight=value_weight)
    if value_weight is not None:
        relative = compute_relative_weights(X, value_weight, weights)
        relative = relative if feature_scale is None else relative[:, feature_scale > 0]
        row_means = relative.sum(axis=1) / (relative > 0).sum(axis=1).clip(1)
        weights = weights * row_means / row_means.clip(0.25) ** 2
    weights = weights * (nearest[:, 0] >= 0)
    d = np.sqrt(np.nan_to_num(d).clip(0)) if is_angular else np.nan_to_num(d)
    mean_margin = np.average(d[:, 1] - d[:, 0], weights=weights)
    distance_to_margin_ratio = float(np.average(d[:, 0], weights=weights) / mean_margin)
    radius, smoothing_weight, rate, strength = _compute_step_parameters(
        grid, step, topology, distance_to_margin_ratio, observation_count / len(w)
    )

    # a is the nearest unit that is adjacent to the winner, and b is the nearest that is not.
    is_adjacent = adjacency(grid)[nearest[:, :1], nearest[:, 1:]]
    rows, a, b = np.arange(len(X)), 1 + is_adjacent.argmax(axis=1), 1 + is_adjacent.argmin(axis=1)
    margin = (d[rows, a] - d[rows, b]) / mean_margin
    slope = np.where(margin > 0, 1 / (1 + 1.5 * margin**2), (1 - margin**2 / 4).clip(0) ** 4)
    separations = np.array([grid_distances(grid, c) for c in range(len(w))])
    separation = separations[nearest[:, 0], nearest[rows, b]].clip(1)
    coefficient = weights * strength * slope * np.sqrt(2 / separation) * (a != b)

    sums, counts = compute_unit_sums(w, X, nearest[:, 0], weights, metric, feature_scale, v)
    presence = counts.sum(axis=0) / weights.sum()
    gradient, margin_weights = sums - counts * w, np.zeros(w.shape)
    for units, signed_coefficient in (
        (nearest[rows, a], coefficient),
        (nearest[rows, b], -0.2 * coefficient),
    ):
        np.add.at(
            gradient, units, np.outer(signed_coefficient, presence) * (w[nearest[:, 0]] - w[units])
        )
        np.add.at(margin_weights, units, np.outer(abs(signed_coefficient), presence))
    hits = np.bincount(nearest[:, 0].clip(0), weights, len(w))
    median = np.quantile(hits[hits > 0], 0.5, method="higher")
    n = hits[:, None] + 0.02 * median
    balance = np.sqrt(median / n)
    unit_weights = balance * (counts + 0.02 * median * presence)
    damping = margin_weights / 2 + n * (1 - balance).clip(0) * presence

    h = np.array([influence(grid, Gaussian(), c, radius) for c in range(len(w))]).T
    smoothing = h @ (unit_weights * w) - w * (h @ unit_weights)
    change = (h @ gradient + smoothing_weight * smoothing) / (h @ (unit_weights + damping))
    low, high = np.fmin.reduce(counted_rows), np.fmax.reduce(counted_rows)
    if metric == "cosine":
        low, high = np.where(low < 0, -np.inf, 0), np.where(high > 0, np.inf, 0)
    updated_codebook: FloatArray = w + rate * change
    return _normalize_units(
        updated_codebook if metric == "correlation" else updated_codebook.clip(low, high),
        metric,
        feature_scale,
    )


def order_map(grid: Grid, X: FloatArray) -> FloatArray:
    """Run the ordering phase of `somforge.train` on complete rows, with the Euclidean metric.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    X : ndarray of shape (n_rows, n_features)
        Input rows.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        Codebook from which the descent starts.
    """
    first_scale = min(4 / max(grid.rows, grid.cols), 1)
    grids = [
        Grid(rows, cols, "rect", wrap=grid.wrap)
        for scale in np.geomspace(first_scale, max(first_scale, 0.85), ORDERING_STEPS)
        for rows, cols in [[max(int(scale * n + 0.5), min(n, 2)) for n in (grid.rows, grid.cols)]]
    ]
    w = initialize(X, grids[0])
    for coarse, finer in pairwise([*grids, grid]):
        nearest = predict(w, X)
        sums, counts = compute_unit_sums(w, X, nearest, np.ones(len(X)), "euclidean", None)
        prior = 0.02 * np.quantile(counts[counts[:, 0] > 0, 0], 0.5, method="higher")
        h = np.array([influence(coarse, Gaussian(), c, 0.75) for c in range(len(w))]).T
        w = (h @ (sums + prior * w) / (h @ (counts + prior))).clip(X.min(axis=0), X.max(axis=0))
        w = _resample_codebook(w, coarse, finer)
    return w


def _resample_codebook(w: FloatArray, source: Grid, grid: Grid) -> FloatArray:
    """Interpolate the codebook of a rect grid bilinearly onto `grid`."""

    def compute_weights(position: FloatArray, size: int, source_size: int) -> FloatArray:
        x = (position + 0.5) * source_size / size - 0.5
        offsets = (x if grid.wrap else x.clip(0, source_size - 1))[:, None] - np.arange(source_size)
        periods = (-source_size, 0, source_size) if grid.wrap else (0,)
        weights: FloatArray = np.sum([(1 - abs(offsets + p)).clip(0) for p in periods], axis=0)
        return weights

    row, col = np.divmod(np.arange(grid.units, dtype=float), grid.cols)
    col += (row % 2 / 2 - 0.25) * (grid.lattice == "hex")
    by_row = compute_weights(row, grid.rows, source.rows)
    by_col = compute_weights(col, grid.cols, source.cols)
    resampled: FloatArray = np.einsum(
        "ur,uc,rcf->uf", by_row, by_col, w.reshape(source.rows, source.cols, -1)
    )
    return resampled


def _normalize_units(w: FloatArray, metric: str, feature_scale: FloatArray | None) -> FloatArray:
    is_angular = metric in ("cosine", "correlation")
    return normalize_for_metric(w, metric, feature_scale) if is_angular else w


def _count_observations(weights: FloatArray) -> float:
    """Weights that are all multiples of the smallest are frequencies."""
    multiples = weights / weights.min()
    return float(
        multiples.sum() if np.allclose(multiples, multiples.round(), 0, 1e-6) else len(weights)
    )


def _compute_step_parameters(
    grid: Grid, step: int, topology: float, distance_to_margin_ratio: float, rows_per_unit: float
) -> tuple[float, float, float, float]:
    """Return the radius, the smoothing weight, the rate and the margin strength."""
    factor = (min(max(distance_to_margin_ratio, 4), 60) / 10) ** 0.55
    default_radius = max(
        0.49 * factor, 1.1 * min(distance_to_margin_ratio / 2, 1) * max(rows_per_unit, 1) ** -0.225
    )
    scale = topology**0.5 * min(max((max(grid.rows, grid.cols) - 2) / 4, 0), 1)
    last_radius = 0.2 + scale * (default_radius - 0.2)
    first_radius = np.hypot(last_radius, 0.7)
    fraction = (step - ORDERING_STEPS) / (DESCENT_STEPS - 1)
    return (
        first_radius * (last_radius / first_radius) ** fraction,
        0.35,
        1.5 - 1.45 * fraction,
        4.6 * factor * min(scale, 1.5),
    )
