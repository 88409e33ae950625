"""Neighborhood functions: the update weight h of a unit at grid distance d, for radius R."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._grid import Grid
from somforge._utils.arguments import check_integer, check_option

_WINDOWS = {"disc": _core.Window.disc, "square": _core.Window.square}


def _make_native_neighborhood(
    q: float, p: float, window: str | None, beta: float = 1, direction: tuple[float, float] = (1, 0)
) -> _core.Neighborhood:
    native_window = (
        _core.Window.none if window is None else check_option(window, _WINDOWS, "window")
    )
    return _core.Neighborhood(q, p, native_window, beta, direction)


class Neighborhood:
    """Base class of the neighborhood functions."""

    def __post_init__(self) -> None:
        self._to_native()

    def _to_native(self) -> _core.Neighborhood:
        raise NotImplementedError

    def influence(self, grid: Grid, winner: int, radius: float) -> NDArray[np.float64]:
        """Evaluate the neighborhood function around one winner.

        Parameters
        ----------
        grid : Grid
            Layout of the units.
        winner : int
            Index of the center unit.
        radius : float
            Neighborhood radius R.

        Returns
        -------
        ndarray of shape (n_units,)
            Weight h of each unit.
        """
        return self._to_native().influence(grid._native, check_integer(winner, "winner"), radius)


@dataclass(frozen=True)
class Gaussian(Neighborhood):  # numpydoc ignore=PR02
    """Neighborhood ``h = exp(-q * (d / R) ** p)``. The defaults give the classic Gaussian.

    Parameters
    ----------
    q : float, default=0.5
        Coefficient of the exponent.
    p : float, default=2
        Power of the relative distance d / R.
    window : {"disc", "square"}, optional
        Truncation: "disc" sets h to 0 for d > R, and "square" beyond round(R) rows or columns.
    """

    q: float = 0.5
    p: float = 2
    window: str | None = None

    def _to_native(self) -> _core.Neighborhood:
        return _make_native_neighborhood(self.q, self.p, self.window)


@dataclass(frozen=True)
class Bubble(Neighborhood):  # numpydoc ignore=PR02
    """Neighborhood with h = 1 inside the window and 0 outside.

    Parameters
    ----------
    window : {"disc", "square"}, default="disc"
        "disc" covers grid distances up to the radius R, and "square" round(R) rows and columns.
    """

    window: str = "disc"

    def _to_native(self) -> _core.Neighborhood:
        check_option(self.window, _WINDOWS, "window")
        return _make_native_neighborhood(0, 2, self.window)


@dataclass(frozen=True)
class Asymmetric(Neighborhood):  # numpydoc ignore=PR02
    """Gaussian neighborhood that is stretched along one direction.

    It is scaled by ``2 / (beta + 1 / beta)``, which preserves the Gaussian's volume.

    Parameters
    ----------
    beta : float, default=1.5
        The radius is multiplied by `beta` along `direction`, and by ``1 / beta`` against it.
    direction : tuple of float, default=(1, 0)
        Direction (x, y) on the grid.
    q : float, default=0.5
        Coefficient of the exponent.
    p : float, default=2
        Power of the relative distance d / R.
    window : {"disc", "square"}, optional
        Truncation: "disc" sets h to 0 for d > R, and "square" beyond round(R) rows or columns.
    """

    beta: float = 1.5
    direction: tuple[float, float] = (1, 0)
    q: float = 0.5
    p: float = 2
    window: str | None = None

    def _to_native(self) -> _core.Neighborhood:
        if np.shape(self.direction) != (2,):
            raise ValueError(f"direction must be a pair (x, y), not {self.direction!r}")
        return _make_native_neighborhood(self.q, self.p, self.window, self.beta, self.direction)


def to_native_neighborhood(neighborhood: Neighborhood | None) -> _core.Neighborhood:
    if neighborhood is None:
        return Gaussian()._to_native()
    if not isinstance(neighborhood, Neighborhood):
        raise TypeError(
            f"neighborhood must be a Gaussian(), Bubble() or Asymmetric(), not {neighborhood!r}"
        )
    return neighborhood._to_native()
