"""Statistics per unit: hits, aggregated values and the U-matrix."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._analysis.grouping import (
    as_value_block,
    assign_rows,
    compute_moments,
)
from somforge._chunks import Chunks
from somforge._data import queries
from somforge._data.arrays import as_numeric_array
from somforge._data.detection import is_dask
from somforge._data.labels import encode_labels
from somforge._data.names import FeatureNames, unwrap_rows
from somforge._data.sources import as_array_source, as_source, iter_blocks
from somforge._utils.arguments import check_integer, check_option, resolve_thread_count

if TYPE_CHECKING:
    pass


_MOMENT_METHODS = {
    "mean": _core.GroupMoments.means,
    "sum": _core.GroupMoments.sums,
    "count": _core.GroupMoments.weights,
    "std": _core.GroupMoments.deviations,
    "min": _core.GroupMoments.minima,
    "max": _core.GroupMoments.maxima,
}
_STATISTICS = dict.fromkeys([*_MOMENT_METHODS, "median", "quantile", "histogram"])
_DEFAULT_BIN_COUNT = 10


class UnitStatisticsMixin:
    """The methods of `Map` that give a result per unit."""

    _native: _core.Map
    _feature_names: FeatureNames | None

    def hits(
        self,
        X: Any,
        *,
        by: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[Any]:
        """Count the rows that each unit wins.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        by : array-like of shape (n_rows,), optional
            A group label per row, such as a sample ID. Rows with a missing label are not counted.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray of shape (n_units,) or (n_groups, n_units)
            Row counts as int64, or summed weights as float64 if the rows have weights. With `by`,
            there is one row for each distinct label, in sorted order.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 2), [[0.0], [10.0]])
        >>> som.hits([[1], [2], [9]], by=["b", "a", "b"]).tolist()
        [[1, 0], [1, 1]]
        """
        som, names = self._native, self._feature_names
        thread_count, unit_count = resolve_thread_count(n_threads), len(som.codebook)
        if by is not None:
            units, weights = assign_rows(
                som, X, names, sample_weight, thread_count, value_weight=value_weight
            )
            groups, codes = encode_labels(by, len(units), "by")
            counts = _core.count_labels(units, unit_count, codes, len(groups), weights)
            counts = counts.reshape(len(groups), unit_count)
        elif is_dask(unwrap_rows(X).values):
            counts = _core.count_hits(
                som, as_source(X, sample_weight, names, value_weight=value_weight), thread_count
            )
        else:
            counts = np.zeros(unit_count)
            for block in iter_blocks(X, sample_weight, names, value_weight=value_weight):
                counts += _core.count_block_hits(som, block, thread_count)
        is_weighted = sample_weight is not None or (isinstance(X, Chunks) and X._weighted)
        return counts if is_weighted else counts.astype(np.int64)

    def unit_means(
        self,
        X: Any,
        values: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.float64]:
        """Average `values` over the rows that each unit wins.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        values : array-like of shape (n_rows,) or (n_rows, n_columns), optional
            Values to aggregate, by default the features of `X`. NaN is ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray of shape (n_units,) or (n_units, n_columns)
            Weighted means. NaN for a unit without values.
        """
        return self.aggregate_values(
            X, values, sample_weight=sample_weight, n_threads=n_threads, value_weight=value_weight
        )

    def aggregate_values(
        self,
        X: Any,
        values: ArrayLike | None = None,
        statistic: str = "mean",
        *,
        q: ArrayLike | None = None,
        bins: int | ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.float64]:
        """Compute a statistic of `values` over the rows that each unit wins.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        values : array-like of shape (n_rows,) or (n_rows, n_columns), optional
            Values to aggregate, by default the features of `X`. NaN is ignored.
        statistic : str, default="mean"
            "mean", "std" (without Bessel's correction), "min", "max", "sum", "count" (of the
            non-missing values), "median", "quantile" or "histogram".
        q : float or array-like of float, optional
            Probabilities in [0, 1], for "quantile". Without weights the result equals that of
            `numpy.quantile`; with weights, that of its "averaged_inverted_cdf" method.
        bins : int or array-like of float, optional
            For "histogram": increasing bin edges, or the number of equal bins between the extremes
            of all finite `values`. The default is 10 bins.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
            It affects only the winners, and requires `values`.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray of shape (n_units,) or (n_units, n_columns)
            The statistic, with one more axis for histogram bins or an array `q`. A unit without
            values has 0 for "sum", "count" and "histogram", and NaN otherwise.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 2), [[0.0], [10.0]])
        >>> som.aggregate_values([[1], [2], [3], [9]], [5, 6, 40, 7], "median")
        array([6., 7.])
        """
        _check_statistic(statistic, q, bins)
        if value_weight is not None and values is None:
            raise ValueError("value_weight selects the winners, and requires values to aggregate")
        som, names = self._native, self._feature_names
        thread_count, unit_count = resolve_thread_count(n_threads), len(som.codebook)
        grouped_blocks: Iterable[tuple[NDArray[np.int64], _core.ArraySource]]
        if values is not None:
            units, weights = assign_rows(
                som, X, names, sample_weight, thread_count, value_weight=value_weight
            )
            block, row_shape = as_value_block(values, len(units), weights)
            grouped_blocks = [(units, block)]
        else:
            # Exact quantiles need all values at once.
            blocks = (
                [as_array_source(X, sample_weight, names)]
                if statistic in ("median", "quantile")
                else iter_blocks(X, sample_weight, names)
            )
            grouped_blocks = ((queries.predict_block(som, b, thread_count)[0], b) for b in blocks)
            row_shape = som.codebook.shape[1:]
        shape = unit_count, *row_shape
        if statistic in _MOMENT_METHODS:
            with_spread = statistic in ("std", "min", "max")
            moments = compute_moments(grouped_blocks, unit_count, with_spread)
            return _MOMENT_METHODS[statistic](moments).reshape(shape)
        if statistic == "histogram":
            points, compute = _resolve_bin_edges(bins, values), _core.compute_group_histograms
            shape += (len(points) - 1,)
        else:
            points = as_numeric_array(0.5 if q is None else q, "q")
            compute = _core.compute_group_quantiles
            shape += points.shape
        results = (
            compute(units, unit_count, block, points, thread_count)
            for units, block in grouped_blocks
        )
        total: NDArray[np.float64] = reduce(operator.iadd, results)
        return total.reshape(shape)

    def umatrix(self, *, full: bool = False) -> NDArray[np.float64]:
        """Compute the U-matrix: each unit's median distance to the units at grid distance 1.

        Parameters
        ----------
        full : bool, default=False
            Whether to return SOM_PAK's form. Its cell (2 r, 2 c) holds the median of unit (r, c),
            and cell (r1 + r2, c1 + c2) the distance between two units. On a rect grid, the cell
            between four units holds the mean of their diagonals, divided by sqrt(2).

        Returns
        -------
        ndarray
            Distances under `metric`, of shape (n_units,). The full form has shape (2 rows - 1, 2
            cols - 1), or (2 rows, 2 cols) on a torus.
        """
        return (_core.compute_full_umatrix if full else _core.compute_umatrix)(self._native)


def _check_statistic(statistic: str, q: Any, bins: Any) -> None:
    check_option(statistic, _STATISTICS, "statistic")
    if (q is None) == (statistic == "quantile"):
        raise ValueError(
            f"q is required with statistic='quantile', and invalid otherwise: "
            f"got statistic={statistic!r} and q={q!r}"
        )
    if bins is not None and statistic != "histogram":
        raise ValueError(f"bins requires statistic='histogram', not {statistic!r}")


def _resolve_bin_edges(bins: Any, values: Any) -> NDArray[Any]:
    if np.ndim(bins) > 1:
        raise ValueError(f"bins must be a count or 1-D edges, but has shape {np.shape(bins)}")
    if np.ndim(bins) == 1:
        return as_numeric_array(bins, "bins")
    if values is None:
        raise ValueError("bins must be an array of edges if values is None")
    array = as_numeric_array(values, "values")
    bin_count = _DEFAULT_BIN_COUNT if bins is None else check_integer(bins, "bins")
    finite_values = array[np.isfinite(array)]
    return np.histogram_bin_edges(
        finite_values.astype(np.promote_types(array.dtype, "f4")), bin_count
    )
