"""Outlines of cells and clusters, in the coordinates of `Grid.positions`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge._core import list_grid_edges
from somforge._grid import Grid


def compute_cell_vertices(grid: Grid) -> NDArray[np.float64]:
    """Return the vertices, by ascending angle, of a cell at the origin with unit spacing."""
    side_count = 6 if grid.lattice == "hex" else 4
    angles = (2 * np.arange(side_count) + 1) * np.pi / side_count
    radius = 0.5 / math.cos(math.pi / side_count)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def compute_planar_edges(grid: Grid) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the pairs of units whose cells share a side, which excludes a torus's wraparound."""
    first, second = list_grid_edges(grid._native)
    positions = grid.positions
    is_planar = np.isclose(np.hypot(*(positions[second] - positions[first]).T), 1)
    return first[is_planar], second[is_planar]


def compute_border_segments(grid: Grid, groups: NDArray[Any]) -> NDArray[np.float64]:
    """Return the cell sides between units of different groups, of shape (n_sides, 2 ends, 2)."""
    first, second = compute_planar_edges(grid)
    is_border = groups[first] != groups[second]
    start, end = grid.positions[first[is_border]], grid.positions[second[is_border]]
    side = np.linalg.norm(np.subtract(*compute_cell_vertices(grid)[:2]))
    midpoints, half_sides = (start + end) / 2, (end - start)[:, ::-1] * (-side / 2, side / 2)
    return np.stack([midpoints - half_sides, midpoints + half_sides], axis=1)


def find_region_centers(grid: Grid, groups: NDArray[Any], max_count: int) -> list[int]:
    """Return the unit nearest to the centroid of each connected region, the largest first.

    A region is a set of adjacent units with the same non-negative entry of `groups`.
    """
    first, second = compute_planar_edges(grid)
    same_group = groups[first] == groups[second]
    regions = _find_connected_components(len(groups), first[same_group], second[same_group])
    areas = np.bincount(regions[groups >= 0])
    positions, centers = grid.positions, []
    for region in np.argsort(-areas, kind="stable")[: min(max_count, np.count_nonzero(areas))]:
        members = np.flatnonzero(regions == region)
        offsets = positions[members] - positions[members].mean(axis=0)
        centers.append(int(members[np.square(offsets).sum(axis=1).argmin()]))
    return centers


def _find_connected_components(
    size: int, first: NDArray[Any], second: NDArray[Any]
) -> NDArray[np.int64]:
    """Return the lowest index in each unit's component, given the edges (first, second)."""
    root = np.arange(size)
    while (root[first] != root[second]).any():
        ends = root[first], root[second]
        np.minimum.at(root, np.maximum(*ends), np.minimum(*ends))
        while (root[root] != root).any():
            root = root[root]
    return root
