"""Conversion of array-like values to numeric arrays in which NaN marks a missing value."""

import math
import numbers
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._data.detection import (
    format_type,
    is_dask,
    is_frame,
    is_instance_of,
    is_pandas_frame,
    is_sparse,
    supports_slicing,
)

# Up to this size, reading a pandas frame's dtypes costs more than converting the frame.
_MAX_SMALL_FRAME_CELLS = 2000
_KIND_DESCRIPTIONS = {"U": "text", "S": "text", "T": "text", "c": "complex numbers"}
# NumPy would convert these to float without an error: "12" to 12, and a date to a day count.
_NON_REAL_TYPES = (str, bytes, np.datetime64, np.timedelta64, np.complexfloating)
_MISSING_CONSTANTS = (
    ("numpy.ma", "masked"),
    ("pandas", "NA"),
    ("pandas", "NaT"),
    ("pyarrow", "NA"),
)
_CONVERSION_HINTS = {
    "polars.LazyFrame": "call collect(), or pass its batches as somforge.Chunks",
    "somforge.Chunks": "this function needs one array, so call it on each chunk",
    "xarray.Dataset": "select one variable, or call to_stacked_array()",
}


def as_numeric_array(values: Any, name: str) -> NDArray[Any]:
    """Return `values` as an array of real numbers, with NaN for each missing value.

    An aligned numeric array in native byte order is not copied. `name` is used in errors.
    """
    array = values if type(values) is np.ndarray else _convert_array_like(values, name)
    if array.dtype.kind in "OUS" and array.size:
        array = _convert_objects(array.astype(object, copy=False), name)
    elif array.dtype.kind == "O":
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        actual = _KIND_DESCRIPTIONS.get(array.dtype.kind, array.dtype)
        raise TypeError(f"{name} must hold real numbers, not {actual}")
    if array.dtype.itemsize > 8:
        return array.astype(np.float64)
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def load_array(values: Any, name: str) -> NDArray[Any]:
    """Read `values` into an array of any dtype. The result is masked if `values` has a mask."""
    if is_dask(values):
        return load_array(values.compute(), name)
    if is_instance_of(values, "xarray", "DataArray"):
        return load_array(values.data, name)
    if is_sparse(values):
        raise TypeError(f"{name} must be dense here, not sparse: use {name}.toarray()")
    if is_instance_of(getattr(values, "type", None), "pyarrow", "DictionaryType"):
        # Arrow converts a null in a chunked dictionary array to one of the dictionary's values.
        values = values.cast(values.type.value_type)
    elif is_instance_of(values, "polars", "Series") and str(values.dtype).endswith("Int128"):
        values = values.cast(float)
    if format_type(values) not in _CONVERSION_HINTS:
        if hasattr(values, "__array__") or isinstance(values, Sequence | numbers.Number):
            array: NDArray[Any] = np.asanyarray(values)
            return array
        if supports_slicing(values):
            return load_array(values[: values.shape[0]], name)
    hint = _CONVERSION_HINTS.get(format_type(values), "convert it to an array or a data frame")
    raise TypeError(f"{name} has the unsupported type {format_type(values)}: {hint}")


def find_missing_objects(array: NDArray[Any]) -> NDArray[np.bool_]:
    """Return where an object array holds None or a library's missing-value constant."""
    missing_types = {
        type(getattr(sys.modules.get(module_name), constant, None))
        for module_name, constant in _MISSING_CONSTANTS
    } | {type(None)}
    is_missing = map(missing_types.__contains__, map(type, array.flat))
    return np.fromiter(is_missing, bool, array.size).reshape(array.shape)


def get_frame_labels(frame: Any) -> list[Any]:
    """Return the column labels of a data frame."""
    if is_pandas_frame(frame):
        return list(frame.columns.tolist())
    # An Arrow table's `columns` are its data.
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def _convert_array_like(values: Any, name: str) -> NDArray[Any]:
    if isinstance(values, list | tuple):
        return _convert_sequence(values, name)
    if is_frame(values):
        return _convert_frame(values.compute() if is_dask(values) else values, name)
    array = load_array(values, name)
    # Accessing np.ma imports it, which adds to the startup time of a script.
    if type(array) is np.ndarray or not np.ma.is_masked(array):
        return np.asarray(array)
    mask, unmasked = np.ma.getmaskarray(array), np.asarray(array)
    if unmasked.dtype.kind == "O":
        return np.where(mask, np.nan, unmasked)
    unmasked = as_numeric_array(unmasked, name)
    filled = unmasked.astype(np.promote_types(unmasked.dtype, np.float32))
    filled[mask] = np.nan
    return filled


def _convert_sequence(values: Sequence[Any], name: str) -> NDArray[Any]:
    if type(values) is list and (rows := _core.convert_nested_list(values)) is not None:
        return rows
    if _has_array_like_elements(values):
        # np.asarray would drop the elements' masks.
        values = [
            as_numeric_array(element, name)
            if isinstance(element, list | tuple) or _is_array_like_type(type(element))
            else element
            for element in values
        ]
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths") from error
    # One string turns every element into a string, and the error must name the original one.
    return np.asarray(values, object) if array.dtype.kind in "US" else array


def _has_array_like_elements(values: Sequence[Any]) -> bool:
    nested = chain.from_iterable(row for row in values if isinstance(row, list | tuple))
    return any(map(_is_array_like_type, set(map(type, chain(values, nested)))))


def _is_array_like_type(element_type: type) -> bool:
    return (
        hasattr(element_type, "__array__")
        and element_type is not np.ndarray
        and not issubclass(element_type, np.generic)
    )


def _convert_frame(frame: Any, name: str) -> NDArray[Any]:
    if is_pandas_frame(frame):
        if (array := _convert_numeric_pandas_frame(frame)) is not None:
            return array
        columns = [column for _, column in frame.items()]
    elif is_instance_of(frame, "polars", "DataFrame"):
        if all(dtype.is_float() for dtype in set(frame.dtypes)):
            return np.asarray(frame.to_numpy())
        columns = frame.get_columns()
    elif hasattr(frame, "itercolumns"):
        columns = list(frame.itercolumns())
    else:
        columns = [frame[label] for label in frame.columns]
    arrays = [
        _convert_column(column, label, name)
        for column, label in zip(columns, get_frame_labels(frame), strict=True)
    ]
    return np.stack(arrays).T if arrays else np.empty((len(frame), 0))


def _convert_numeric_pandas_frame(frame: Any) -> NDArray[Any] | None:
    """Convert a frame in one call, or return None if a column needs its own conversion."""
    if math.prod(frame.shape) <= _MAX_SMALL_FRAME_CELLS:
        # An integer result may hold a categorical column's NaN as -2^63, so it is discarded.
        with np.errstate(invalid="ignore"):
            array: NDArray[Any] = frame.to_numpy()
        if array.dtype.kind == "f":
            return array
    dtypes = set(frame.dtypes.tolist())
    kinds = {dtype.kind for dtype in dtypes}
    if not kinds <= set("biuf"):
        return None
    # By default pandas returns objects for nullable columns, and for bools beside numbers.
    if kinds > {"b"} or not all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return np.asarray(frame.to_numpy(np.float64, na_value=np.nan))
    return np.asarray(frame.to_numpy())


def _convert_column(column: Any, label: Any, name: str) -> NDArray[Any]:
    array = load_array(column, name)
    if array.ndim != 1 or array.dtype.kind not in "biufOUS":
        actual = getattr(column, "dtype", array.dtype)
        raise TypeError(f"{name} must hold real numbers, but column {label!r} has type {actual}")
    if array.dtype.kind in "biuf":
        return array
    return _convert_objects(array.astype(object, copy=False), name, label)


def _convert_objects(array: NDArray[Any], name: str, label: Any = None) -> NDArray[np.float64]:
    """Convert an object array. `label` names it if it is one column of a frame."""
    cell_types = set(map(type, array.flat))
    if not cell_types <= {float, int, bool, type(None)}:
        array = np.where(find_missing_objects(array), np.nan, array)
    try:
        if any(issubclass(cell_type, _NON_REAL_TYPES) for cell_type in cell_types):
            raise TypeError("it is not a real number")
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        index, problem = next(
            (index, problem)
            for index, cell in enumerate(array.flat)
            if (problem := _describe_invalid_cell(cell))
        )
        if label is None and array.ndim == 2:
            label = index % array.shape[1]
        location = f"element {index}" if label is None else f"column {label!r}"
        raise TypeError(f"{name} must hold real numbers, but {location} has {problem}") from error


def _describe_invalid_cell(cell: Any) -> str | None:
    if isinstance(cell, str | bytes):
        return f"the text {cell[:80]!r}"
    description = f"a value of type {format_type(cell)}"
    if isinstance(cell, (*_NON_REAL_TYPES, np.ndarray, Sequence)):
        return description
    try:
        float(math.nan if cell is None else cell)
    except (TypeError, ValueError, OverflowError) as error:
        return f"{description} ({error})"
    return None
