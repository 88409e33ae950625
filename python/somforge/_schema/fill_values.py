"""Numbers such as -9999 that mark a missing value."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge._schema.columns import Column
from somforge._schema.numbers import get_range

# Repeated digits (99, -999.9, -8888), the LAS format's null, and 16- and 32-bit limits.
_FILL_VALUE_PATTERN = re.compile(
    r"-?(?:9{2,}(?:\.9+)?|8{4,}|7{4,}|999\.25|3276[78]|65535|214748364[78]|4294967295)"
)
_MIN_SENTINEL_MAGNITUDE = 1e20  # netCDF and NumPy fill with 9.97e36, 1e30 and 1e20.
_MIN_GAP_TO_RANGE_RATIO = 10
_MAX_CODE_COUNT = 6


def find_fill_values(values: NDArray[Any]) -> tuple[float, ...]:
    """Find codes at either end of a column that are far from all other values.

    A known code is a fill value if it is negative and no other value is, or if its distance from
    the others is more than 10 times their range. Its frequency does not matter. Any other integer
    up to -9 is a fill value if it repeats and no other value is negative.
    """
    codes: list[float] = []
    low, high = get_range(values)
    while len(codes) < _MAX_CODE_COUNT and (
        extreme_fill_values := [v for v in {low, high} if _is_known_fill_value(v)]
    ):
        codes += map(float, extreme_fill_values)
        values = values[~np.isin(values, extreme_fill_values)]
        low, high = get_range(values)
    if np.isnan(low):  # All values are candidates; those in [0, 1000] are kept as data.
        return tuple(sorted(code for code in codes if code < 0 or code > 1000))
    if low <= -9 and low == int(low) and np.count_nonzero(values == low) > 1:
        other_low = get_range(values[values != low])[0]
        if 0 <= other_low < high:
            codes.append(float(low))
            low = other_low
    margin = _MIN_GAP_TO_RANGE_RATIO * (float(high) - float(low)) or np.inf
    start, end = float(low) - margin, float(high) + margin
    return tuple(sorted(code for code in codes if code < 0 <= low or not start <= code <= end))


def find_new_fill_values(column: Column, values: NDArray[Any]) -> list[float]:
    """Find negative codes in a column that had no negative value in the training table."""
    if column.minimum is None or column.minimum < 0:
        return []
    candidates = np.unique(values[values <= -99])
    return [float(v) for v in candidates if _is_known_fill_value(v) and v not in column.fill_values]


def _is_known_fill_value(value: np.floating[Any]) -> bool:
    text = np.format_float_positional(value, trim="-")
    return bool(abs(value) >= _MIN_SENTINEL_MAGNITUDE or _FILL_VALUE_PATTERN.fullmatch(text))
