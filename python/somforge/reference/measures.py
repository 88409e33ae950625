"""Distortion, the topographic product and self-intersections."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from somforge import Grid
from somforge._neighborhoods import Neighborhood

from .arrays import BoolArray, FloatArray
from .grid import grid_distances
from .metrics import distances
from .neighborhoods import influence


def distortion(
    grid: Grid,
    codebook: FloatArray,
    X: FloatArray,
    radius: float,
    neighborhood: Neighborhood,
    *,
    squared: bool = False,
    average: bool = False,
    sample_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> float:
    """Compute sum_x sum_i h(winner of x, i) d(x, w_i).

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    radius : float
        Neighborhood radius.
    neighborhood : {Gaussian, Bubble, Asymmetric}
        Neighborhood function h.
    squared : bool, default=False
        Whether to square the distances.
    average : bool, default=False
        Whether to divide by the total row weight.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    float
        Distortion.
    """
    d = distances(codebook, X, metric, feature_scale)
    valid = ~np.isnan(d[:, 0])
    d, weights = d[valid], (np.ones(len(X)) if sample_weight is None else sample_weight)[valid]
    h = np.array([influence(grid, neighborhood, c, radius) for c in range(len(codebook))])
    total = weights @ (h[d.argmin(axis=1)] * (d**2 if squared else d)).sum(axis=1)
    return float(total / weights.sum() if average else total)


def topographic_product(
    grid: Grid,
    codebook: FloatArray,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> float:
    """Compute the topographic product.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    float
        The mean over units j and ranks k of log (prod_{l <= k} Q1(j, l) Q2(j, l))^(1 / 2k).
    """
    logs = []
    for j in range(len(codebook)):
        feature_distances = np.delete(
            distances(codebook, codebook[[j]], metric, feature_scale)[0], j
        )
        map_distances = np.delete(grid_distances(grid, j), j)
        grid_order, feature_order = (
            np.lexsort((feature_distances, map_distances)),
            np.lexsort((map_distances, feature_distances)),
        )
        q1, q2 = (
            feature_distances[grid_order] / feature_distances[feature_order],
            map_distances[grid_order] / map_distances[feature_order],
        )
        logs.append(np.cumsum(np.log(q1 * q2)) / (2 * np.arange(1, len(codebook))))
    return float(np.mean(logs))


def self_intersections(grid: Grid, codebook: FloatArray) -> int:
    """Count the pairs of lattice triangles that intersect and share no unit.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    codebook : ndarray of shape (n_units, 2)
        Unit vectors, of which no three are collinear.

    Returns
    -------
    int
        Number of pairs.
    """
    return sum(
        not set(a) & set(b) and _triangles_intersect(codebook[a], codebook[b])
        for a, b in combinations(_triangulate_grid(grid), 2)
    )


def _triangulate_grid(grid: Grid) -> list[list[int]]:
    rows, cols = (n if grid.wrap and n > 2 else n - 1 for n in (grid.rows, grid.cols))
    triangles = []
    for row, col in np.ndindex(rows, cols):
        nw, ne, sw, se = (
            (row + down) % grid.rows * grid.cols + (col + right) % grid.cols
            for down, right in np.ndindex(2, 2)
        )
        shifted = grid.lattice == "hex" and row % 2
        triangles += [[nw, se, ne], [nw, se, sw]] if shifted else [[ne, sw, nw], [ne, sw, se]]
    return triangles


def _triangles_intersect(a: FloatArray, b: FloatArray) -> bool:
    """Return whether two edges cross, or one triangle is inside the other."""
    b_left, a_left = _is_left_of_edges(a, b), _is_left_of_edges(b, a)
    crossing = (b_left != np.roll(b_left, -1, 1)) & (a_left != np.roll(a_left, -1, 1)).T
    return bool(crossing.any() or len(set(b_left[:, 0])) == 1 or len(set(a_left[:, 0])) == 1)


def _is_left_of_edges(triangle: FloatArray, points: FloatArray) -> BoolArray:
    """Return an (n_edges, n_points) mask of the points to the left of each edge."""
    edge, to_point = (np.roll(triangle, -1, 0) - triangle)[:, None], points - triangle[:, None]
    return np.greater(edge[..., 0] * to_point[..., 1], edge[..., 1] * to_point[..., 0])
