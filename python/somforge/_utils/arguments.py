"""Type checks of scalar arguments and index arrays. The core checks their values."""

import numbers
import operator
import os
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core

_T = TypeVar("_T")


def check_integer(value: Any, name: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if abs(number) >= 2**63:
        raise ValueError(f"{name} is too large for a 64-bit integer: {number}")
    return number


def check_optional_integer(value: Any, name: str) -> int | None:
    return None if value is None else check_integer(value, name)


def check_real(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def check_integer_array(values: ArrayLike, name: str) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must be integers, not {array.dtype}")
    return array.astype(np.int64, copy=False)


def check_index_array(values: ArrayLike | None, name: str) -> NDArray[np.int64] | None:
    if values is None:
        return None
    indices = check_integer_array(values, name)
    if indices.ndim != 1 or not indices.size:
        raise ValueError(f"{name} must be a 1-D list of indices, but has shape {indices.shape}")
    return indices


def resolve_row_order(
    order: str | ArrayLike,
) -> tuple[_core.Order | None, NDArray[np.int64] | None]:
    """Return the core's `order` and `row_order` options, of which one is None."""
    if isinstance(order, str):
        return check_option(order, _core.Order.__members__, "order"), None
    return None, check_index_array(check_integer_array(order, "order"), "order")


def check_instance(value: object, expected_type: type[_T], name: str) -> _T:
    if not isinstance(value, expected_type):
        raise TypeError(
            f"{name} must be a somforge.{expected_type.__name__}, not {type(value).__name__}"
        )
    return value


def check_option(value: object, members: dict[str, _T], name: str) -> _T:
    if not isinstance(value, str) or value not in members:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, members))}, not {value!r}")
    return members[value]


def resolve_thread_count(n_threads: int | None) -> int:
    """Return the core's thread count, where 0 selects OpenMP's setting."""
    if n_threads is None:
        return 0
    if check_integer(n_threads, "n_threads") < 1:
        raise ValueError(f"n_threads must be at least 1, or None for all, not {n_threads}")
    return min(n_threads, 2**16)


def resolve_seed(seed: int | None) -> int:
    if seed is None:
        return int.from_bytes(os.urandom(7), "little")
    if check_integer(seed, "seed") < 0:
        raise ValueError(f"seed must not be negative, but is {seed}")
    return seed
