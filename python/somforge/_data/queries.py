"""Queries on one block of rows. They are module-level functions, so that Dask can pickle them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core

# (map, block, thread_count) -> arrays with one row per row of the block
Query = Callable[[_core.Map, _core.ArraySource, int], Sequence[NDArray[Any]]]
Results = tuple[NDArray[Any], ...]


def predict_block(som: _core.Map, block: _core.ArraySource, thread_count: int) -> Results:
    """Return each row's winner."""
    return (som.predict(block, thread_count),)


def find_block_winners(
    k: int, som: _core.Map, block: _core.ArraySource, thread_count: int
) -> Results:
    """Return each row's `k` nearest units, and their distances in the working precision."""
    units, unit_distances = som.winners(block, k, thread_count)
    dtype = np.promote_types(som.codebook.dtype, block.precision)
    return units, unit_distances.astype(dtype, copy=False)


def compute_block_distances(som: _core.Map, block: _core.ArraySource, thread_count: int) -> Results:
    """Return the distance from each row to each unit."""
    return (som.distances(block, thread_count),)
