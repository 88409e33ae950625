"""Feature names of labeled data, and column matching by name."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from somforge._data.arrays import get_frame_labels
from somforge._data.detection import is_dask, is_frame, is_instance_of

FeatureNames = tuple[str, ...]

_MAX_REPORTED_NAMES = 10


class NamedValues(NamedTuple):
    """Unconverted values and the names of their features.

    If `names` is not None, `values` may have more than one feature dimension, and `names` lists
    the features in C order.
    """

    values: Any
    names: FeatureNames | None


def unwrap_rows(X: Any) -> NamedValues:
    """Split a table into its values and its feature names, without reading the values."""
    if type(X) is np.ndarray:
        return NamedValues(X, None)
    if isinstance(X, NamedValues):
        return X
    if is_frame(X):
        return NamedValues(X, tuple(map(str, get_frame_labels(X))))
    if is_instance_of(X, "xarray", "DataArray"):
        # Variable.data would load an array that is backed by a file.
        is_in_file = X.chunks is None and not getattr(X, "_in_memory", False)
        return NamedValues(X.variable if is_in_file else X.data, _format_coordinates(X, X.dims[1:]))
    if is_instance_of(X, "xarray", "Variable") and X.chunks is not None:
        return NamedValues(X.data, None)
    if is_instance_of(X, "anndata", "AnnData"):
        if (values := X.X) is None:
            raise ValueError("the AnnData has no X: pass one of its layers, or an array of obsm")
        return NamedValues(values, tuple(map(str, X.var_names.tolist())))
    if isinstance(X, list | tuple) and X and is_instance_of(X[0], "pandas", "Series"):
        import pandas as pd

        if not is_positional(unwrap_row(X[0]).names):
            return unwrap_rows(pd.DataFrame(X))
    return NamedValues(X, None)


def unwrap_row(x: Any) -> NamedValues:
    """Split one value per feature, such as a row or `feature_scale`, into values and names."""
    if is_dask(x):
        x = x.compute()
    if is_instance_of(x, "pandas", "Series"):
        return NamedValues(x, tuple(map(str, x.index.tolist())))
    if is_instance_of(x, "xarray", "DataArray"):
        return NamedValues(x, _format_coordinates(x, x.dims))
    if isinstance(x, Mapping) and not is_instance_of(x, "xarray", "Dataset"):
        return NamedValues(list(x.values()), tuple(map(str, x)))
    return unwrap_rows(x)


def get_column_names(X: Any) -> FeatureNames | None:
    """Return the feature names of a table or of `Chunks`, or None if it has none."""
    names = unwrap_rows(X).names
    if names is None and is_instance_of(X, "somforge", "Chunks"):
        names = X.column_names
    return names


def is_positional(names: FeatureNames | None) -> bool:
    """Return whether `names` is 0, 1, ..., n - 1: the index of a Series without labels."""
    return names is not None and all(name == str(index) for index, name in enumerate(names))


def find_column_order(
    actual_names: FeatureNames | None,
    expected_names: FeatureNames | None,
    description: str = "the columns",
) -> list[int] | None:
    """Return the index in `actual_names` of each expected name, or None to keep the order."""
    if actual_names is None or expected_names is None or actual_names == expected_names:
        return None
    column_indices = {name: index for index, name in enumerate(actual_names)}
    missing_names = [name for name in expected_names if name not in column_indices]
    unknown_names = sorted(column_indices.keys() - set(expected_names))
    if missing_names or unknown_names:
        raise ValueError(
            f"{description} are not the map's features: "
            f"missing {missing_names[:_MAX_REPORTED_NAMES]}, "
            f"unknown {unknown_names[:_MAX_REPORTED_NAMES]}"
        )
    if not len(column_indices) == len(actual_names) == len(expected_names):
        raise ValueError("columns with repeated names must have the order of feature_names")
    return [column_indices[name] for name in expected_names]


def _format_coordinates(array: Any, dimensions: Sequence[Any]) -> FeatureNames | None:
    """Name each position of an xarray's feature `dimensions` by its coordinates.

    One coordinate gives its values, like a frame's columns. Several give "lat=10, lon=20", sorted
    by coordinate name, so that stacked, unstacked and transposed arrays have the same names.
    """
    keys = set()
    for dimension in dimensions:
        if dimension in array.indexes:
            keys.update(array.indexes[dimension].names)
            continue
        unindexed_keys = [
            key
            for key, coordinate in array.coords.items()
            if dimension in coordinate.dims and set(coordinate.dims) <= set(dimensions)
        ]
        # Without a coordinate, array[dimension] is the position along the dimension.
        keys.update(unindexed_keys or ([dimension] if len(dimensions) > 1 else []))
    sizes = {dimension: array.sizes[dimension] for dimension in dimensions}
    if not keys or math.prod(sizes.values()) == 0:
        return None
    columns = []
    for key in sorted(keys, key=str):
        coordinate = array[key].variable
        values = coordinate.values
        # tolist() would turn nanosecond dates into integers.
        values = values.astype(str) if values.dtype.kind in "mM" else values
        prefix = f"{key}=" if len(keys) > 1 else ""
        labels = np.array([f"{prefix}{value}" for value in values.ravel().tolist()], object)
        labeled = coordinate.to_base_variable().copy(data=labels.reshape(values.shape))
        columns.append(labeled.set_dims(sizes).values.ravel().tolist())
    return tuple(map(", ".join, zip(*columns, strict=True)))
