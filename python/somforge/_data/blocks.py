"""Dense or sparse rows in memory as a block: the core's `ArraySource`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._data.arrays import as_numeric_array
from somforge._data.names import FeatureNames, unwrap_rows
from somforge._data.rows import convert_rows
from somforge._data.value_weights import convert_value_weight


def as_weights(sample_weight: Any) -> NDArray[np.float64] | None:
    """Return `sample_weight` as contiguous float64. The core checks its length and values."""
    if sample_weight is None:
        return None
    return np.ascontiguousarray(as_numeric_array(sample_weight, "sample_weight"), np.float64)


def as_block(
    X: Any,
    sample_weight: Any = None,
    names: FeatureNames | None = None,
    first_row: int = 0,
    value_weight: Any = None,
) -> _core.ArraySource:
    """Convert `X` to a block. `first_row` is the index of its first row in the whole data set."""
    rows, weights = convert_rows(X, names), as_weights(sample_weight)
    if value_weight is not None:
        value_weight = convert_value_weight(value_weight, unwrap_rows(X), names, rows.shape)
    return make_block(rows, weights, first_row, value_weight)


def make_block(
    rows: Any,
    weights: NDArray[np.float64] | None,
    first_row: int,
    value_weight: NDArray[Any] | None,
) -> _core.ArraySource:
    """Wrap converted rows and weights, without copying them."""
    if isinstance(rows, np.ndarray):
        return _core.ArraySource(rows, weights, first_row, value_weight)
    if value_weight is not None:
        raise TypeError("value_weight requires dense rows, but X is sparse: use X.toarray()")
    index_dtype = np.result_type(rows.indices, rows.indptr, np.int32)
    columns, row_offsets = (
        np.require(indices, index_dtype, ["C", "A"]) for indices in (rows.indices, rows.indptr)
    )
    values = as_numeric_array(rows.data, "X")
    return _core.ArraySource(values, columns, row_offsets, rows.shape[1], weights, first_row)
