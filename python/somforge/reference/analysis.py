"""The U-matrix, statistics and labels per unit, imputation and continuous positions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from somforge import Grid

from .arrays import FloatArray, IndexArray
from .grid import adjacency, grid_distances, positions
from .metrics import distances
from .search import winners


def umatrix(
    grid: Grid,
    codebook: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Compute each unit's median distance to the units at grid distance 1.

    Parameters
    ----------
    grid : Grid
        Layout of the units.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_units,)
        Median distances.
    """
    d = distances(codebook, codebook, metric, feature_scale)
    is_neighbor = np.isclose([grid_distances(grid, i) for i in range(len(d))], 1)
    return np.array([np.median(d[i, is_neighbor[i]]) for i in range(len(d))])


def hits(groups: IndexArray, group_count: int, weights: FloatArray | None = None) -> FloatArray:
    """Sum the weights of each group's rows.

    Parameters
    ----------
    groups : ndarray of shape (n_rows,)
        Winner or cluster of each row, or -1.
    group_count : int
        Number of groups.
    weights : ndarray of shape (n_rows,), optional
        Weight of each row.

    Returns
    -------
    ndarray of shape (group_count,)
        Total weights.
    """
    weights = np.ones(len(groups)) if weights is None else weights
    return np.array([weights[groups == group].sum() for group in range(group_count)])


def aggregate_values(
    groups: IndexArray,
    group_count: int,
    values: FloatArray,
    statistic: str | float = "mean",
    weights: FloatArray | None = None,
) -> FloatArray:
    """Compute a statistic of one column in each group.

    Parameters
    ----------
    groups : ndarray of shape (n_rows,)
        Winner or cluster of each row, or -1.
    group_count : int
        Number of groups.
    values : ndarray of shape (n_rows,)
        Values. NaN is ignored.
    statistic : str or float, default="mean"
        "mean", "std", "sum", "count", "min", "max", or the probability of a quantile.
    weights : ndarray of shape (n_rows,), optional
        Weight of each row.

    Returns
    -------
    ndarray of shape (group_count,)
        The statistic of each group.
    """
    is_weighted = weights is not None
    weights = np.ones(len(groups)) if weights is None else weights
    result = np.full(group_count, 0.0 if statistic in ("sum", "count") else np.nan)
    for group in range(group_count):
        is_selected = (groups == group) & (weights > 0) & ~np.isnan(values)
        v, w = values[is_selected], weights[is_selected]
        if not len(v):
            continue
        if isinstance(statistic, str):
            mean = w @ v / w.sum()
            std = np.sqrt(w @ (v - mean) ** 2 / w.sum())
            moments = {"mean": mean, "std": std, "sum": w @ v, "count": w.sum()}
            result[group] = (moments | {"min": v.min(), "max": v.max()})[statistic]
        elif is_weighted:
            # The mean of the lowest and the highest value that split the weight at the probability.
            v, cumulative = np.sort(v), np.cumsum(w[np.argsort(v)]) / w.sum()
            bounds = np.searchsorted(cumulative, [statistic - 1e-12, statistic + 1e-12])
            result[group] = v.take(bounds, mode="clip").mean()
        else:
            result[group] = np.quantile(v, statistic)
    return result


def label_rankings(groups: IndexArray, group_count: int, y: Sequence[Any]) -> list[list[Any]]:
    """Rank the labels in each group by count, and then by which reached its count first.

    Parameters
    ----------
    groups : ndarray of shape (n_rows,)
        Winner or cluster of each row, or -1.
    group_count : int
        Number of groups.
    y : sequence of length n_rows
        Label of each row.

    Returns
    -------
    list of list
        The labels of each group, most frequent first.
    """
    rankings = []
    for group in range(group_count):
        votes = [y[row] for row in np.flatnonzero(groups == group).tolist()]
        counts = Counter(votes)
        # A label reaches its final count with its last vote.
        last_votes = {label: index for index, label in enumerate(votes)}
        rankings.append(sorted(counts, key=lambda label: (-counts[label], last_votes[label])))
    return rankings


def impute(
    codebook: FloatArray,
    X: FloatArray,
    k: int = 1,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Fill missing values from the `k` nearest units, weighted by 1 / distance^4.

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

    Returns
    -------
    ndarray of shape (n_rows, n_features)
        A copy of `X` with the estimates.
    """
    result = X.copy()
    for row, units, d in zip(result, *winners(codebook, X, k, metric, feature_scale), strict=True):
        if units[0] >= 0:
            weights = (d[0] / d) ** 4 if d[0] > 0 else (d == d[0]).astype(float)
            row[np.isnan(row)] = (weights @ codebook[units] / weights.sum())[np.isnan(row)]
    return result


def impute_posterior_mean(
    codebook: FloatArray, hits: FloatArray, X: FloatArray, feature_scale: FloatArray | None = None
) -> FloatArray:
    """Fill missing values as `Map.impute` does by default, with the Euclidean metric.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors. Above 61 units, the core estimates their spacing from a subset.
    hits : ndarray of shape (n_units,)
        Weight of each unit's training rows.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    feature_scale : ndarray of shape (n_features,), optional
        Positive factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_rows, n_features)
        A copy of `X` with the estimates.
    """
    prior = hits / hits.mean() + 0.01
    prior /= prior.sum()
    between = distances(codebook, codebook, "euclidean", feature_scale) ** 2
    spacing, variance = prior @ np.sort(between)[:, 1], prior @ between @ prior / 2
    squared = distances(codebook, X, "euclidean", feature_scale) ** 2
    nearest, count = squared.min(axis=1)[:, None], (~np.isnan(X)).sum(axis=1)[:, None]
    width = np.minimum((2 * count * nearest + 120 * spacing) / (count + 3), 2 * variance)
    weights = prior * np.exp(-count * (squared - nearest) / (2 * width))
    return np.where(np.isnan(X), weights @ codebook / weights.sum(axis=1)[:, None], X)


def project_rows(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Average the positions of each row's winner and its neighbors, with softmax weights.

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

    Returns
    -------
    ndarray of shape (n_rows, 2)
        Continuous positions. NaN for a row that has no winner.
    """
    unit_positions, is_adjacent = positions(grid), adjacency(grid)
    period = np.array([grid.cols, grid.rows * (0.75**0.5 if grid.lattice == "hex" else 1)])
    result = np.full((len(X), 2), np.nan)
    for row, d in enumerate(distances(codebook, X, metric, feature_scale)):
        if np.isnan(d).all():
            continue
        winner = d.argmin()
        neighbors = np.flatnonzero(is_adjacent[winner])
        result[row] = unit_positions[winner]
        offsets = unit_positions[neighbors] - unit_positions[winner]
        if grid.wrap:
            offsets -= period * np.round(offsets / period)
        squares = d * np.abs(d)
        excess = squares[neighbors] - squares[winner]
        if excess.any():
            weights = np.exp(-2 * excess / excess.mean())
            result[row] += weights @ offsets / (1 + weights.sum())
    return result
