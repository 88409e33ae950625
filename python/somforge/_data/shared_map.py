"""A picklable wrapper that sends a native map to Dask workers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core


class SharedMap:
    """A native map and its active `Hooks`."""

    def __init__(self, native: _core.Map) -> None:
        self.native = native
        self.hooks = native.space.hooks

    def __reduce__(self) -> tuple[Any, ...]:
        grid, space = self.native.grid, self.native.space
        grid_fields = grid.rows, grid.cols, grid.lattice, grid.wrap, grid.diagonals
        space_fields = space.metric, space.feature_scale, self.hooks
        return _rebuild_map, (grid_fields, self.native.codebook, space_fields)


def _rebuild_map(
    grid_fields: tuple[Any, ...], codebook: NDArray[Any], space_fields: tuple[Any, ...]
) -> SharedMap:
    aligned = np.require(codebook, requirements="A")  # Dask's transfer buffers may be unaligned.
    return SharedMap(_core.Map(_core.Grid(*grid_fields), aligned, _core.Space(*space_fields)))
