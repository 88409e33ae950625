"""Map statistics, and the outlier scores that are computed from them."""

from __future__ import annotations

import numpy as np

from .arrays import FloatArray
from .metrics import distances
from .search import winners

LENGTH_METRICS = ("euclidean", "manhattan", "chebyshev")


def _convert_to_lengths(values: FloatArray, metric: str) -> FloatArray:
    """An angular distance is half the squared length between the normalized vectors."""
    return values if metric in LENGTH_METRICS else np.sqrt(2 * np.maximum(values, 0))


def compute_unit_lengths(
    codebook: FloatArray, metric: str = "euclidean", feature_scale: FloatArray | None = None
) -> FloatArray:
    """Compute the length between each pair of units, which is Euclidean under the dot metric.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_units, n_units)
        Lengths.
    """
    metric = "euclidean" if metric == "dot" else metric
    return _convert_to_lengths(distances(codebook, codebook, metric, feature_scale), metric)


def compute_statistics(
    codebook: FloatArray,
    X: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
    sample_weight: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray, FloatArray | None, float]:
    """Compute the statistics of a map with at least two units, from all rows of `X`.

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
    sample_weight : ndarray of shape (n_rows,), optional
        Weight of each row.

    Returns
    -------
    hits : ndarray of shape (n_units,)
        Total weight of each unit's rows.
    connectivity : ndarray of shape (n_units, n_units)
        The symmetric matrix of edge weights.
    spreads : ndarray of shape (n_units,) or None
        RMS offset of each unit's rows along the line to their second winner. None for dot.
    effective_row_count : float
        Kish's effective sample size, rounded.
    """
    unit_count = len(codebook)
    units, d = winners(codebook, X, min(3, unit_count), metric, feature_scale)
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    is_used = (units[:, 0] >= 0) & (weights > 0)
    units, d, weights = units[is_used], d[is_used], weights[is_used]
    hits = np.bincount(units[:, 0], weights, unit_count).astype(float)
    effective_row_count = float(np.round(weights.sum() ** 2 / (weights**2).sum()))

    costs = d if metric == "dot" else _convert_to_lengths(d, metric) ** 2
    gaps = costs[:, 1:] - costs[:, :1]
    positive_gaps = np.sort(gaps[gaps[:, 0] > 0, 0])
    median = positive_gaps[len(positive_gaps) // 2] if len(positive_gaps) else costs.max() or 1
    connectivity = np.zeros((unit_count, unit_count))
    np.add.at(connectivity, (units[:, :1], units[:, 1:]), weights[:, None] * np.exp(-gaps / median))
    connectivity += connectivity.T
    if metric == "dot":
        return hits, connectivity, None, effective_row_count

    spacing = compute_unit_lengths(codebook, metric, feature_scale)[units[:, 0], units[:, 1]]
    with np.errstate(divide="ignore", invalid="ignore"):
        offsets = np.fmin(abs(gaps[:, 0] / spacing - spacing) / 2, np.sqrt(costs[:, 0]))
    squares = np.bincount(units[:, 0], weights * offsets**2, unit_count)
    return hits, connectivity, np.sqrt(squares / np.where(hits > 0, hits, 1)), effective_row_count


def score_outliers(
    codebook: FloatArray,
    X: FloatArray,
    hits: FloatArray,
    mass: float = 0.2,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Score each row by its distance to the training mass that is nearest to its winner.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    hits : ndarray of shape (n_units,)
        Training weight of each unit.
    mass : float, default=0.2
        The fraction of the training weight to compare with.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_rows,)
        Scores. NaN for a row that has no winner.
    """
    weights = hits / hits.sum()
    point_count = np.ceil(max(256, 32 / mass))
    if np.count_nonzero(hits) > point_count:  # Systematic sampling.
        drawn_counts = np.floor(hits.cumsum() / hits.sum() * point_count + 0.5)
        weights = np.diff(drawn_counts, prepend=0) / point_count

    # shares[i, j] is the part of unit i's nearest mass that unit j contributes.
    unit_distances = distances(codebook, codebook, metric, feature_scale)
    order = unit_distances.argsort(axis=1, kind="stable")
    nearer_mass = weights[order].cumsum(axis=1) - weights[order]
    shares = np.empty_like(unit_distances)
    np.put_along_axis(shares, order, np.clip(mass - nearer_mass, 0, weights[order]) / mass, axis=1)
    centers = shares @ codebook

    power = 2 if metric in LENGTH_METRICS else 1
    center_distances = distances(centers, codebook, metric, feature_scale).diagonal()
    offsets = (shares * unit_distances**power).sum(axis=1) - center_distances**power
    offsets = np.maximum(offsets, 0) if power == 2 else offsets
    units = winners(codebook, X, 1, metric, feature_scale)[0][:, 0]
    row_distances = distances(centers, X, metric, feature_scale)[np.arange(len(X)), units]
    scores: FloatArray = (row_distances**power + offsets[units]) ** (1 / power)
    return scores
