"""The lattice. Unit i is at row i // cols and column i % cols."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import Grid

from .arrays import BoolArray, FloatArray, IndexArray


def get_row_height_squared(grid: Grid) -> float:
    """Return the squared row spacing: 3/4 is exact in floating point and its root is not."""
    return 0.75 if grid.lattice == "hex" else 1.0


def _compute_x_and_row(grid: Grid, units: int | IndexArray) -> tuple[FloatArray, FloatArray]:
    row, col = np.divmod(np.asarray(units, float), grid.cols)
    return col + (row % 2 / 2 if grid.lattice == "hex" else 0), row


def _wrap_difference(grid: Grid, difference: NDArray[Any], period: int) -> NDArray[Any]:
    """On a torus, reduce `difference` modulo `period` to [-period / 2, period / 2)."""
    return difference - period * np.floor(difference / period + 0.5) if grid.wrap else difference


def positions(grid: Grid) -> FloatArray:
    """Compute the unit positions. Odd rows of a hexagonal grid are shifted right by 0.5.

    Parameters
    ----------
    grid : Grid
        Map geometry.

    Returns
    -------
    ndarray of shape (n_units, 2)
        The x and y coordinates.
    """
    x, row = _compute_x_and_row(grid, np.arange(grid.rows * grid.cols))
    return np.column_stack([x, row * np.sqrt(get_row_height_squared(grid))])


def offsets(grid: Grid, center: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute the offsets from `center` to each unit.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    center : int
        Unit index.

    Returns
    -------
    x, rows, cols : ndarray of shape (n_units,)
        Differences in x coordinate, row index and column index.
    """
    units = np.arange(grid.rows * grid.cols)
    (x, row), (center_x, center_row) = (
        _compute_x_and_row(grid, units),
        _compute_x_and_row(grid, center),
    )
    return (
        _wrap_difference(grid, x - center_x, grid.cols),
        _wrap_difference(grid, row - center_row, grid.rows),
        _wrap_difference(grid, units % grid.cols - center % grid.cols, grid.cols),
    )


def grid_distances(grid: Grid, center: int) -> FloatArray:
    """Compute the map distance from `center` to each unit.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    center : int
        Unit index.

    Returns
    -------
    ndarray of shape (n_units,)
        Euclidean distances between unit positions.
    """
    x, rows, _ = offsets(grid, center)
    return np.sqrt(x**2 + get_row_height_squared(grid) * rows**2)


def adjacency(grid: Grid) -> BoolArray:
    """Compute the adjacency matrix of a grid.

    Parameters
    ----------
    grid : Grid
        Map geometry.

    Returns
    -------
    ndarray of shape (n_units, n_units)
        True where two different units are neighbors.
    """
    d = np.array([grid_distances(grid, unit) for unit in range(grid.rows * grid.cols)])
    max_distance = np.sqrt(2) if grid.lattice == "rect" and grid.diagonals else 1
    adjacent: BoolArray = (d > 0) & (d <= max_distance)
    return adjacent
