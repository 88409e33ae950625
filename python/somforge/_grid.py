"""The layout of a map's units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._utils.arguments import check_integer, check_integer_array, check_option


@dataclass(frozen=True)
class Grid:  # numpydoc ignore=PR02
    """Units in rows and columns: unit `i` is at row ``i // cols``, column ``i % cols``.

    Parameters
    ----------
    rows, cols : int
        Number of rows and columns.
    lattice : {"hex", "rect"}, default="hex"
        On "hex", odd rows are shifted right by half a unit.
    wrap : bool, default=False
        Whether opposite edges are joined into a torus.
    diagonals : bool, default=True
        On "rect", whether a unit is adjacent to 8 units instead of 4.

    Examples
    --------
    >>> import somforge as sf
    >>> sf.Grid(3, 4, "rect", diagonals=False).neighbors(5)
    array([1, 4, 6, 9])
    """

    rows: int
    cols: int
    lattice: str = "hex"
    wrap: bool = False
    diagonals: bool = True

    def __post_init__(self) -> None:
        for name in ("rows", "cols", "wrap", "diagonals"):
            object.__setattr__(self, name, getattr(self._native, name))

    @cached_property
    def _native(self) -> _core.Grid:
        return _core.Grid(
            check_integer(self.rows, "rows"),
            check_integer(self.cols, "cols"),
            check_option(self.lattice, _core.Lattice.__members__, "lattice"),
            bool(self.wrap),
            bool(self.diagonals),
        )

    @classmethod
    def _from_native(cls, grid: _core.Grid) -> Grid:
        return cls(grid.rows, grid.cols, grid.lattice.name, grid.wrap, grid.diagonals)

    def __reduce__(self) -> tuple[Any, ...]:
        return Grid, (self.rows, self.cols, self.lattice, self.wrap, self.diagonals)

    @property
    def units(self) -> int:
        """Number of units."""
        return self.rows * self.cols

    @property
    def positions(self) -> NDArray[np.float64]:
        """Array of shape (n_units, 2): x and y of each unit. The lattice spacing is 1."""
        return self._native.positions()

    def distance(self, i: ArrayLike, j: ArrayLike) -> Any:
        """Compute the distance on the grid between units `i` and `j`.

        Parameters
        ----------
        i, j : int or array-like of int
            Unit indices. Arrays broadcast.

        Returns
        -------
        float or ndarray
            Euclidean distance between the positions, and on a torus the shortest one.
        """
        return self._native.distance(
            check_integer_array(i, "units"), check_integer_array(j, "units")
        )

    def adjacent(self, i: ArrayLike, j: ArrayLike) -> Any:
        """Test whether units `i` and `j` are neighbors.

        Parameters
        ----------
        i, j : int or array-like of int
            Unit indices. Arrays broadcast.

        Returns
        -------
        bool or ndarray of bool
            True for adjacent units.
        """
        return self._native.adjacent(
            check_integer_array(i, "units"), check_integer_array(j, "units")
        )

    def neighbors(self, i: int) -> NDArray[np.int64]:
        """List the units adjacent to unit `i`.

        Parameters
        ----------
        i : int
            Unit index.

        Returns
        -------
        ndarray of shape (n_neighbors,)
            Unit indices, ascending.
        """
        return np.array(self._native.neighbors(check_integer(i, "unit")), np.int64)
