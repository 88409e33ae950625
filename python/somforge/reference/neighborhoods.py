"""Neighborhood functions: the update weight of each unit, given the winner."""

from __future__ import annotations

import numpy as np

from somforge import Asymmetric, Bubble, Gaussian, Grid
from somforge._neighborhoods import Neighborhood

from .arrays import BoolArray, FloatArray
from .grid import get_row_height_squared, grid_distances, offsets


def influence(grid: Grid, neighborhood: Neighborhood, winner: int, radius: float) -> FloatArray:
    """Evaluate h(winner, i, radius) for each unit i.

    Parameters
    ----------
    grid : Grid
        Map geometry.
    neighborhood : {Gaussian, Bubble, Asymmetric}
        Neighborhood function h.
    winner : int
        Unit index of the neighborhood's center.
    radius : float
        Neighborhood radius.

    Returns
    -------
    ndarray of shape (n_units,)
        Neighborhood weights.
    """
    match neighborhood:
        case Gaussian(q=q, p=p, window=window):
            h = _evaluate_gaussian(grid_distances(grid, winner), radius, q, p)
            return h * _compute_window_mask(grid, window, winner, radius)
        case Bubble(window=window):
            return _compute_window_mask(grid, window, winner, radius).astype(float)
        case Asymmetric(beta=beta, direction=direction, q=q, p=p, window=window):
            x, rows, _ = offsets(grid, winner)
            y = rows * np.sqrt(get_row_height_squared(grid))
            ux, uy = np.divide(direction, np.hypot(*direction))
            along, across = x * ux + y * uy, y * ux - x * uy
            along = np.where(along > 0, along / beta, along * beta)
            h = 2 / (beta + 1 / beta) * _evaluate_gaussian(np.hypot(along, across), radius, q, p)
            return h * _compute_window_mask(grid, window, winner, radius)
    raise TypeError(f"neighborhood must be Gaussian, Bubble or Asymmetric, not {neighborhood!r}")


def _evaluate_gaussian(d: FloatArray, radius: float, q: float, p: float) -> FloatArray:
    with np.errstate(all="ignore"):
        return np.where(d == 0, 1, np.exp(-q * (d / radius) ** p))


def _compute_window_mask(grid: Grid, window: str | None, winner: int, radius: float) -> BoolArray:
    if window == "square":
        _, rows, cols = offsets(grid, winner)
        return np.less_equal(np.maximum(abs(rows), abs(cols)), round(radius))
    return grid_distances(grid, winner) <= (radius if window == "disc" else np.inf)
