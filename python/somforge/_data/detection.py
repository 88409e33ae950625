"""Detection of other libraries' types, without importing those libraries."""

import sys
from typing import Any

import numpy as np


def is_instance_of(value: Any, module_name: str, class_name: str) -> bool:
    """Return whether `value` is a `module_name.class_name`. False if that is not imported."""
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def is_pandas_frame(X: Any) -> bool:
    """Return whether `X` is a pandas DataFrame."""
    return is_instance_of(X, "pandas", "DataFrame")


def is_frame(X: Any) -> bool:
    """Return whether `X` is a table of named columns, such as a pandas, Polars or Arrow one."""
    # On an instance, pandas and xarray resolve unknown attributes as labels, which is slow, and
    # finds an xarray dimension named "columns".
    return hasattr(type(X), "columns") and hasattr(type(X), "__array__")


def is_sparse(X: Any) -> bool:
    """Return whether `X` is a SciPy sparse array or matrix."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def is_dask(X: Any) -> bool:
    """Return whether `X` is a Dask array, DataFrame or Series."""
    return hasattr(type(X), "__dask_graph__") and (
        is_instance_of(X, "dask.array", "Array") or hasattr(type(X), "to_dask_array")
    )


def supports_slicing(X: Any) -> bool:
    """Return whether `X` has a shape, a NumPy dtype and slices, as HDF5 and Zarr arrays do."""
    return (
        hasattr(type(X), "__getitem__")
        and not is_frame(X)
        and isinstance(getattr(X, "dtype", None), np.dtype)
        and hasattr(X, "shape")
    )


def format_type(value: Any) -> str:
    """Return the package and class of `value`, such as "polars.LazyFrame"."""
    package = type(value).__module__.partition(".")[0]
    return f"{package}.{type(value).__name__}".removeprefix("builtins.")
