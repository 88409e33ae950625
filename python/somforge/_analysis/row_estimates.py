"""Estimates for each row from its nearest units: positions and missing values."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._analysis.frames import wrap_per_row
from somforge._chunks import Chunks
from somforge._data.blocks import as_block
from somforge._data.detection import is_dask, is_frame, is_pandas_frame, is_sparse
from somforge._data.names import FeatureNames, find_column_order, get_column_names, unwrap_rows
from somforge._data.queries import Query, Results
from somforge._data.rows import convert_rows
from somforge._data.sources import query_rows
from somforge._utils.arguments import check_integer, resolve_thread_count

if TYPE_CHECKING:
    from somforge import Map


_SPARSE_BLOCK_VALUE_COUNT = 1 << 22


class RowEstimateMixin:
    """The methods of `Map` that give a position or a vector per row."""

    _native: _core.Map
    _feature_names: FeatureNames | None

    def positions(
        self,
        X: Any,
        *,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.floating[Any]] | Any:
        """Find the grid position of each row's winner.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        as_frame : bool, default=False
            Whether to return a pandas object with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray or DataFrame of shape (n_rows, 2)
            x and y, as in `Grid.positions`. NaN for an all-NaN row.
        """
        som = cast("Map", self)
        # Index -1, for a row without a winner, selects the last row.
        table = np.vstack([som.grid.positions, [np.nan, np.nan]])
        positions = table.take(
            np.asarray(som.predict(X, n_threads=n_threads, value_weight=value_weight)), axis=0
        )
        return wrap_per_row(positions, X, ["x", "y"]) if as_frame else positions

    def project_rows(
        self,
        X: Any,
        *,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.floating[Any]] | Any:
        """Compute a continuous position on the grid for each row.

        It is a weighted mean of the positions of the row's winner and of the adjacent units, so
        rows with the same winner are separated according to their values.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        as_frame : bool, default=False
            Whether to return a pandas object with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray or DataFrame of shape (n_rows, 2)
            x and y, as in `Grid.positions`. NaN for an all-NaN row. Lazy for Dask input.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 3), [[0.0], [10.0], [20.0]])
        >>> som.project_rows([[7], [10], [13]])[:, 0].round(2)
        array([0.73, 1.  , 1.27])
        """
        thread_count = resolve_thread_count(n_threads)
        (positions,) = query_rows(
            X,
            self._native,
            self._feature_names,
            _project_block,
            thread_count,
            value_weight=value_weight,
        )
        return wrap_per_row(positions, X, ["x", "y"]) if as_frame else positions

    def impute(
        self,
        X: Any,
        *,
        k: int | None = None,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> Any:
        """Replace missing values with those of the nearest units.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        k : int, optional
            Number of nearest units to average, with weights 1 / distance^4. By default all units
            are averaged, weighted by their probability given the row's values. That needs
            `statistics`; without them, and under the dot metric or a winner hook, the default is 1.
        as_frame : bool, default=False
            Whether to return a pandas object with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        {ndarray, sparse matrix, data frame} of shape (n_rows, n_features)
            A copy of `X`. All-NaN rows, and features that had no values in training, stay NaN. It
            is CSR for sparse input and lazy for Dask input. A map with a `schema` returns a data
            frame of the same type for a data frame, and a pandas one for chunks of them.
        """
        som, names = cast("Map", self), self._feature_names
        if k is not None and check_integer(k, "k") < 1:
            raise ValueError(f"k must be from 1 to the {som.grid.units} units, not {k}")
        query = partial(_impute_block, 0 if k is None else check_integer(k, "k"))
        thread_count = resolve_thread_count(n_threads)
        X = Chunks(X) if isinstance(X, Iterator) else X
        is_streamed = is_dask(X) or isinstance(X, Chunks)
        if som.schema is not None and is_streamed and value_weight is None and get_column_names(X):
            from somforge._schema.frames import map_frames

            return map_frames(partial(som.impute, k=k, n_threads=n_threads), X)
        if is_sparse(unwrap_rows(X).values) and value_weight is None:
            if as_frame:
                raise TypeError("as_frame=True requires dense rows, but X is sparse")
            filled = _impute_sparse(som._native, convert_rows(X, names), query, thread_count)
            input_names = get_column_names(X)
        else:
            input_names = get_column_names(X)
            (filled,) = query_rows(
                X, som._native, names, query, thread_count, value_weight=value_weight
            )
        if som.schema is not None and is_frame(X):
            return som.schema.fill_missing(X, filled)
        if (column_order := find_column_order(names, input_names)) is not None:
            filled = filled[:, column_order]
        if not as_frame:
            return filled
        columns = X.columns if is_pandas_frame(X) else input_names or names
        return wrap_per_row(filled, X, range(filled.shape[1]) if columns is None else columns)


# Queries are module-level functions, so that Dask can pickle them.


def _project_block(som: _core.Map, block: _core.ArraySource, thread_count: int) -> Results:
    return (_core.project_rows(som, block, thread_count),)


def _impute_block(k: int, som: _core.Map, block: _core.ArraySource, thread_count: int) -> Results:
    return (_core.impute(som, block, k, thread_count),)


def _impute_sparse(som: _core.Map, matrix: Any, query: Query, thread_count: int) -> Any:
    """Return a copy of a CSR matrix with its NaN entries filled."""
    query(som, as_block(matrix[:0]), 1)  # Validates the arguments, even if no entry is NaN.
    filled = matrix.astype(np.promote_types(matrix.dtype, np.float32))
    filled.sum_duplicates()
    entries = np.flatnonzero(np.isnan(filled.data))
    entry_rows = np.searchsorted(filled.indptr, entries, "right") - 1
    incomplete_rows, positions = np.unique(entry_rows, return_inverse=True)
    block_size = 1 + _SPARSE_BLOCK_VALUE_COUNT // filled.shape[1]
    for first in range(0, len(incomplete_rows), block_size):
        block = as_block(filled[incomplete_rows[first : first + block_size]])
        (estimates,) = query(som, block, thread_count)
        part = slice(*np.searchsorted(positions, [first, first + block_size]))
        filled.data[entries[part]] = estimates[
            positions[part] - first, filled.indices[entries[part]]
        ]
    return filled
