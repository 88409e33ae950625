"""Estimates for each row from the values of its nearest units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core


def interpolate_inverse_distance(
    unit_values: NDArray[Any], winners: NDArray[np.int64], distances: NDArray[Any]
) -> NDArray[np.float64]:
    """Average rows of `unit_values` over the output of `Map.winners`, weighted by 1 / d^4."""
    return _core.interpolate_unit_values(unit_values, winners, distances, 1)
