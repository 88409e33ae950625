"""Alignment of `value_weight` with the rows and columns of `X`."""

import math
from typing import Any

from numpy.typing import NDArray

from somforge._data.arrays import as_numeric_array
from somforge._data.detection import is_frame
from somforge._data.names import (
    FeatureNames,
    NamedValues,
    find_column_order,
    unwrap_row,
    unwrap_rows,
)
from somforge._data.rows import as_row


def unwrap_value_weight(
    value_weight: Any, table: NamedValues, names: FeatureNames | None
) -> NamedValues:
    """Split `value_weight` into values and names. Unlabeled weights get the names of `table`."""
    if hasattr(names, "schema") and is_frame(table.values):
        raise ValueError(
            "value_weight cannot be combined with a frame that a schema encodes: "
            "pass schema.encode(frame), and one weight for each of its values"
        )
    values, weight_names = unwrap_rows(value_weight)
    return NamedValues(values, weight_names or table.names)


def convert_value_weight(
    value_weight: Any, table: NamedValues, names: FeatureNames | None, shape: tuple[int, ...]
) -> NDArray[Any]:
    """Return the weights of `table`, whose converted `shape` has the column order of `names`."""
    values, weight_names = unwrap_value_weight(value_weight, table, names)
    weights = as_numeric_array(values, "value_weight")
    check_value_weight_shape(NamedValues(weights, weight_names), shape)
    column_order = find_column_order(
        weight_names, names or table.names, "the columns of value_weight"
    )
    weights = weights.reshape(shape)
    return weights if column_order is None else weights[:, column_order]


def check_value_weight_shape(weights: NamedValues, expected_shape: tuple[int, ...]) -> None:
    """Raise ValueError unless `weights` has `expected_shape`, once its named features are flat."""
    shape = tuple(weights.values.shape)
    if len(shape) > 2 and weights.names is not None:
        shape = shape[0], math.prod(shape[1:])
    if shape != expected_shape:
        raise ValueError(
            f"value_weight must have the shape of X, {expected_shape[0]} rows and "
            f"{expected_shape[1]} columns, but has shape {tuple(weights.values.shape)}"
        )


def convert_row_weights(value_weight: Any, x: Any, names: FeatureNames | None) -> NDArray[Any]:
    """Return the weights of the single row `x`. Unlabeled weights have the order of `x`."""
    values, weight_names = unwrap_row(value_weight)
    weights = as_numeric_array(values, "value_weight")
    row_names = unwrap_row(x).names
    if weight_names is None and row_names is not None and weights.size == len(row_names):
        weight_names = row_names
    return as_row(NamedValues(weights, weight_names), names or row_names, "value_weight")
