"""The competition of different elements: alternating assignment and centroid updates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from somforge import Grid

from .arrays import FloatArray
from .batch import compute_unit_sums, update_centroids
from .grid import adjacency
from .metrics import distances
from .search import predict


class CompetitionResult(NamedTuple):
    """The final codebook, and the quantization error after each round."""

    codebook: FloatArray
    qe: list[float]


def compete(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    *,
    scope: str = "all",
    max_rounds: int = 100,
    sample_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> CompetitionResult:
    """Alternate centroid updates and reassignment until no assignment changes.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    scope : {"all", "adjacent"}, default="all"
        Units to which a row can be reassigned: all, or those adjacent to its current unit.
    max_rounds : int, default=100
        Maximum number of rounds.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    CompetitionResult
        The codebook, and the mean distance from a row to its assigned unit after each round.
    """
    w = codebook.copy()
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    assignments = predict(w, X, metric, feature_scale)
    valid = (assignments >= 0) & (weights > 0)
    X, weights, assignments = X[valid], weights[valid], assignments[valid]
    all_pairs = np.ones((len(w), len(w)), bool)
    candidates = all_pairs if scope == "all" else adjacency(grid) | np.eye(len(w), dtype=bool)
    qe = []
    for _ in range(max_rounds):
        sums, counts = compute_unit_sums(w, X, assignments, weights, metric, feature_scale)
        w = update_centroids(w, sums, counts, counts > 0, metric, feature_scale)
        previous, row_distances = assignments.copy(), np.empty(len(X))
        for row, current in enumerate(previous):
            d = np.where(
                candidates[current], distances(w, X[[row]], metric, feature_scale)[0], np.inf
            )
            assignments[row] = d.argmin() if d.min() < d[current] else current
            row_distances[row] = d.min()
        qe.append(float(np.average(row_distances, weights=weights)))
        if np.array_equal(assignments, previous):
            break
    return CompetitionResult(w, qe)
