"""Conversion of class labels, which may be missing, to strings or numbers."""

import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge._data.arrays import find_missing_objects, load_array
from somforge._data.detection import format_type, is_dask, is_instance_of


def as_labels(
    y: Any, count: int, name: str = "y", element_name: str = "rows"
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the labels that are present, and which of the `count` elements have one.

    Labels other than strings and numbers, such as intervals and dates, become strings.
    """
    if is_dask(y):
        y = y.compute()
    categorical = getattr(y, "array", y)
    if is_instance_of(categorical, "pandas", "Categorical") and len(categorical) == count:
        # Each category is converted once, not once per row.
        categorical = categorical.remove_unused_categories()
        categories, _ = as_labels(categorical.categories, len(categorical.categories), name)
        is_present = categorical.codes >= 0
        return categories[categorical.codes[is_present]], is_present
    array = load_labels(y, name)
    if array.shape != (count,):
        raise ValueError(
            f"{name} must hold one label for each of {count} {element_name}, "
            f"not shape {array.shape}"
        )
    labels, is_present = np.asarray(array), ~np.ma.getmaskarray(array)
    if labels.dtype.kind in "TS":
        labels = labels.astype(object)
    if labels.dtype.kind == "O":
        is_present &= ~find_missing_objects(labels)
    if labels.dtype.kind in "fOmM":
        candidates = labels[is_present]
        is_present[is_present] = candidates == candidates  # False for NaN and NaT.
    labels = labels[is_present]
    if labels.dtype.kind == "O":
        labels = _convert_label_objects(labels.tolist(), name)
    if labels.dtype.kind in "mM":
        labels = labels.astype(str)
    if labels.dtype.kind not in "biufU":
        raise ValueError(f"{name} must hold strings or numbers, not {labels.dtype}")
    return labels, is_present


def encode_labels(y: Any, count: int, name: str = "y") -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the sorted distinct labels, and each row's index into them or -1 if it has none."""
    labels, is_present = as_labels(y, count, name)
    # A sample usually has every class, which saves a pass of np.unique over all rows.
    classes = np.unique(labels[:: 1 + len(labels) // 1000])
    present_codes = np.searchsorted(classes, labels)
    if not np.array_equal(classes.take(present_codes, mode="clip"), labels):
        classes = np.unique(labels)
        present_codes = np.searchsorted(classes, labels)
    if len(labels) == count:
        return classes, present_codes.astype(np.int64, copy=False)
    codes = np.full(count, -1, np.int64)
    codes[is_present] = present_codes
    return classes, codes


def load_labels(y: Any, name: str = "y") -> NDArray[Any]:
    """Read `y` into an array, which holds objects if a numeric dtype would change a label."""
    # NumPy converts integers beside a missing value to floats, and NaN beside strings to "nan".
    if is_instance_of(y, "polars", "Series") and y.null_count():
        y = y.to_list()
    elif hasattr(y, "to_pylist") and getattr(y, "null_count", False):
        y = y.to_pylist()
    elif getattr(y, "hasnans", False):
        y = y.tolist()
    return np.array(y, object) if isinstance(y, list | tuple) else load_array(y, name)


def _convert_label_objects(labels: list[Any], name: str) -> NDArray[Any]:
    label_types = set(map(type, labels))
    numeric_types = {cls for cls in label_types if issubclass(cls, numbers.Real | np.bool_)}
    if numeric_types and numeric_types != label_types:
        raise ValueError(f"{name} mixes strings and numbers")
    if numeric_types or all(issubclass(cls, str) for cls in label_types):
        return np.array(labels)
    for label in labels:
        if isinstance(label, tuple | complex) or not isinstance(label, Hashable):
            raise ValueError(f"{name} must hold strings or numbers, not {format_type(label)}")
    strings = {x: x.decode() if isinstance(x, bytes) else str(x) for x in set(labels)}
    return np.array([strings[label] for label in labels])
