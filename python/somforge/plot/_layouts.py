"""Positions of the units in the plane: grid, minimum spanning tree or Sammon mapping."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from somforge import Map
from somforge._core import list_grid_edges
from somforge._utils.array_types import Float64Array, Int64Array

# The stress covers the pairs of each unit with a set of pivot units, which are all units while
# there are at most this many pairs. Time and memory are therefore linear in the unit count.
_MAX_PAIR_COUNT = 250_000
_MIN_PIVOT_COUNT = 50
_ITERATION_COUNT = 150
_TOLERANCE = 1e-4


class Layout(NamedTuple):
    positions: Float64Array  # (n_units, 2)
    edges: Int64Array  # (n_edges, 2): the pairs of units to connect.
    spacing: float  # The typical distance between adjacent units, in layout coordinates.


def compute_layout(som: Map, name: str) -> Layout:
    if name == "grid":
        return Layout(som.grid.positions, np.empty((0, 2), np.int64), 1)
    if name == "tree":
        edges = compute_spanning_tree(som)
        positions = _compute_tree_positions(edges)
        # In a large tree, discs of one edge length would be too small to show their color.
        return Layout(positions, edges, max(1, np.ptp(positions, axis=0).max() / 60))
    if name == "sammon":
        positions = compute_sammon_positions(som)
        spacing = np.ptp(positions, axis=0).max() / np.sqrt(len(positions)) / 2
        return Layout(positions, list_grid_edges(som.grid._native).T, spacing or 1)
    raise ValueError(f"layout must be 'grid', 'tree' or 'sammon', got {name!r}")


def compute_spanning_tree(som: Map) -> Int64Array:
    """Return the (parent, child) edges of the minimum spanning tree, in Prim's order."""
    unit_count = som.grid.units
    som = _convert_to_nonnegative_metric(som)
    lengths, parents = np.full(unit_count, np.inf), np.zeros(unit_count, np.int64)
    is_unvisited, edges, unit = np.ones(unit_count, bool), [], 0
    for _ in range(unit_count - 1):
        is_unvisited[unit], lengths[unit] = False, np.inf
        distances = _compute_distances(som, [unit])[0]
        is_shorter = is_unvisited & (distances < lengths)
        lengths[is_shorter], parents[is_shorter] = distances[is_shorter], unit
        unit = int(lengths.argmin())
        edges.append((parents[unit], unit))
    return np.array(edges, np.int64).reshape(-1, 2)


def compute_sammon_positions(som: Map) -> Float64Array:
    """Minimize sum((d_ij - |y_i - y_j|)^2 / d_ij) over the positions y (Sammon, 1969)."""
    pivots = _select_pivots(som.grid.units)
    distances = _compute_distances(_convert_to_nonnegative_metric(som), pivots).T
    scale = distances.max() or 1
    distances = distances / scale
    # The initial positions are the classical scaling of the pivot distances (Brandes and Pich).
    products = np.square(distances)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(products, full_matrices=False)
    positions = np.zeros((len(distances), 2))
    positions[:, : len(values)] = vectors[:, :2] * np.sqrt(values[:2] / 2)
    return scale * _minimize_stress(positions, pivots[None], distances, exponent=1)


def _convert_to_nonnegative_metric(som: Map) -> Map:
    return som.replace(metric="cosine") if som.metric == "dot" else som


def _compute_distances(som: Map, units: Any) -> Float64Array:
    """Return the distances from `units` to all units; non-finite ones become the maximum."""
    distances = som.distances(som.codebook[units], n_threads=1).astype(np.float64)
    is_finite = np.isfinite(distances)
    return np.where(is_finite, distances, distances.max(where=is_finite, initial=0)).clip(0)


def _select_pivots(unit_count: int) -> Int64Array:
    count = max(_MIN_PIVOT_COUNT, _MAX_PAIR_COUNT // unit_count)
    return np.sort(np.random.default_rng(0).permutation(unit_count)[:count])


def _compute_tree_positions(edges: Int64Array) -> Float64Array:
    """Lay out a tree with edges of length 1, from an equal-angle drawing, which has no crossing."""
    unit_count = len(edges) + 1
    pivots = _select_pivots(unit_count)
    sizes, contains_pivot = np.ones(unit_count), np.arange(unit_count)[:, None] == pivots
    for parent, child in edges[::-1]:
        sizes[parent] += sizes[child]
        contains_pivot[parent] |= contains_pivot[child]
    # Each subtree gets an angular sector in proportion to its size.
    next_angles, points = np.zeros(unit_count), np.zeros(unit_count, complex)
    hops, parents = np.zeros(contains_pivot.shape), np.zeros(unit_count, np.int64)
    hops[0] = contains_pivot[1:].sum(axis=0)
    for parent, child in edges:
        sector = 2 * np.pi * sizes[child] / unit_count
        next_angles[child], parents[child] = next_angles[parent], parent
        points[child] = points[parent] + np.exp(1j * (next_angles[parent] + sector / 2))
        next_angles[parent] += sector
        hops[child] = hops[parent] + np.where(contains_pivot[child], -1, 1)
    targets = np.column_stack([np.broadcast_to(pivots, hops.shape), parents])
    distances = np.column_stack([hops, np.arange(unit_count) > 0])
    initial_positions = np.column_stack([points.real, points.imag])
    positions = _minimize_stress(initial_positions, targets, distances, exponent=2)
    positions -= positions.mean(axis=0)
    # The principal axis becomes horizontal.
    return np.asarray(positions @ np.linalg.eigh(positions.T @ positions)[1][:, ::-1])


def _minimize_stress(
    positions: Float64Array, targets: Int64Array, distances: Float64Array, exponent: int
) -> Float64Array:
    """Minimize sum((d - |y_i - y_target|)^2 / d^exponent) by localized stress majorization.

    Each step moves y_i to the weighted mean of the points at distance d from each target, in the
    direction of y_i (Gansner, Koren and North, 2004). A pair with d = 0 has weight 0.
    """
    weights = np.where(distances > 1e-9, distances, np.inf) ** -float(exponent)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    weights, lengths = weights.astype(np.float32), distances.astype(np.float32)
    points = (positions @ (1, 1j)).astype(np.complex64)
    velocity = np.zeros_like(points)
    # Momentum accelerates the global modes, but diverges unless every pair acts on both its units.
    momentum = 0.8 if targets.shape[1] >= len(points) else 0.0
    for _ in range(_ITERATION_COUNT):
        offsets = points[:, None] - points[targets]
        step = (offsets * (weights * (lengths / (np.abs(offsets) + 1e-12) - 1))).sum(axis=1)
        velocity = momentum * velocity + 0.9 * step
        points += velocity
        if np.abs(velocity).max() <= _TOLERANCE * np.abs(points).max():
            break
    return np.column_stack([points.real, points.imag]).astype(np.float64)
