"""Per-row results as pandas objects that keep the index of the input."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from somforge._chunks import SINGLE_PASS_MESSAGE, Chunks, is_empty_chunk
from somforge._data.detection import is_dask, is_frame, is_instance_of, is_pandas_frame
from somforge._utils.extras import require_extra


def wrap_per_row(values: Any, X: Any, columns: str | Iterable[Any]) -> Any:
    """Return a Series named `columns`, or a DataFrame with those columns, indexed like `X`."""
    with require_extra("tables"):
        import pandas as pd

    index = _get_row_index(X)
    if isinstance(values, np.ma.MaskedArray):
        # Nullable dtypes keep integer labels exact.
        is_masked, values = np.ma.getmaskarray(values), pd.array(values.data)
        values[is_masked] = None
    else:
        values = np.asarray(values)
    if isinstance(columns, str):
        return pd.Series(values, index, name=columns, copy=False)
    return pd.DataFrame(values, index, list(columns), copy=False)


def _get_row_index(X: Any) -> Any:
    """Return the pandas index of `X`, or None if its rows have no labels."""
    if is_pandas_frame(X):
        return X.index
    if is_dask(X) and is_frame(X):
        return X.index.compute()
    if is_instance_of(X, "anndata", "AnnData"):
        return X.obs_names
    if is_instance_of(X, "xarray", "DataArray"):
        return X.indexes.get(X.dims[0])
    if isinstance(X, Iterator):
        raise ValueError(f"as_frame=True reads the index separately: {SINGLE_PASS_MESSAGE}")
    if not isinstance(X, Chunks):
        return None
    indexes = []
    for chunk, _ in X._open_pass():
        if not is_empty_chunk(chunk):
            if (index := _get_row_index(chunk)) is None:
                return None
            indexes.append(index)
    return indexes[0].append(indexes[1:]) if indexes else None
