"""Conversion of tables to rows whose columns have the order of a map's features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge._data.arrays import as_numeric_array
from somforge._data.detection import is_dask, is_frame, is_sparse, supports_slicing
from somforge._data.names import (
    FeatureNames,
    find_column_order,
    get_column_names,
    is_positional,
    unwrap_row,
    unwrap_rows,
)

__all__ = [
    "FeatureNames",
    "as_numeric_array",
    "as_row",
    "as_rows",
    "check_two_dimensional",
    "convert_rows",
    "get_column_names",
    "is_sparse",
]


def convert_rows(X: Any, names: FeatureNames | None = None, name: str = "X") -> Any:
    """Return `X` as a 2-D numeric array or a CSR matrix, with its columns in the order of `names`.

    Every table, chunk and Dask partition passes through this function.
    """
    if type(X) is np.ndarray and X.ndim == 2:
        return as_numeric_array(X, name)
    values, actual_names = unwrap_rows(X)
    if not isinstance(values, np.ndarray):
        if is_dask(values):
            values = values.compute()
        elif not is_sparse(values) and not hasattr(values, "__array__"):
            # A slice of an array in a file may be sparse.
            values = values[: values.shape[0]] if supports_slicing(values) else values
        # The names of a map with a schema are `_schema.names.EncodedNames`.
        if (schema := getattr(names, "schema", None)) is not None and is_frame(values):
            return schema.encode(values)
    rows = values if is_sparse(values) else as_numeric_array(values, name)
    if rows.ndim > 2 and actual_names is not None:
        rows = rows.reshape(rows.shape[0], len(actual_names))
    check_two_dimensional(rows, name)
    if not isinstance(rows, np.ndarray):
        rows = _convert_sparse(rows)
    column_order = find_column_order(actual_names, names)
    return rows if column_order is None else rows[:, column_order]


def as_rows(X: Any, names: FeatureNames | None = None, name: str = "X") -> NDArray[Any]:
    """Return the result of `convert_rows`, which must be dense."""
    return as_numeric_array(convert_rows(X, names, name), name)


def as_row(x: Any, names: FeatureNames | None, name: str = "x") -> NDArray[Any]:
    """Return one value per feature as a 1-D array. Labeled values get the order of `names`."""
    values, actual_names = unwrap_row(x)
    if actual_names is not None and is_sparse(values) and values.shape[0] == 1:
        values = values.toarray()
    row = as_numeric_array(values, name)
    if actual_names is not None and row.size == len(actual_names):
        row = row.reshape(-1)
    if row.ndim != 1:
        raise ValueError(f"{name} must be one row (1-D), but has shape {row.shape}")
    if actual_names is None or names is None or actual_names == names:
        return row
    if is_positional(actual_names) and set(actual_names) != set(names):
        return row
    return row[find_column_order(actual_names, names, f"the labels of {name}")]


def check_two_dimensional(rows: Any, name: str = "X") -> None:
    """Raise ValueError unless `rows` has two dimensions."""
    if rows.ndim != 2:
        raise ValueError(f"{name} must be 2-D, (rows, features), but has shape {rows.shape}")


def _convert_sparse(matrix: Any) -> Any:
    matrix = matrix.tocsr()
    # The core sums duplicate entries as floats. SciPy sums them in the matrix's dtype, which
    # differs for bools and for integers that overflow.
    if matrix.dtype.itemsize < 4 and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
