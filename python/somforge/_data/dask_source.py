"""Passes over Dask arrays and data frames, with one task per block of rows."""

# Dask's array functions have no annotations.
# mypy: disable-error-code="no-untyped-call"

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import accumulate
from operator import itemgetter
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.delayed import delayed

from somforge import _core
from somforge._data.arrays import as_numeric_array
from somforge._data.blocks import as_block
from somforge._data.detection import is_dask, is_frame
from somforge._data.names import FeatureNames, NamedValues, find_column_order
from somforge._data.queries import Query
from somforge._data.rows import check_two_dimensional, convert_rows
from somforge._data.shared_map import SharedMap
from somforge._data.value_weights import check_value_weight_shape, unwrap_value_weight

# The reduction tree depends only on the blocks, so results are bitwise-identical for any number of
# workers and after a worker fails.
REDUCTION_FAN_IN = 8

_HOOKS_LOCK = threading.RLock()


def as_dask_rows(table: NamedValues, names: FeatureNames | None) -> Any:
    """Return a 2-D Dask array whose blocks hold whole rows, with columns ordered as `names`."""
    array, actual_names = table
    if is_frame(array):
        return _convert_partitions(array, names or actual_names)
    if not isinstance(array, da.Array):
        raise ValueError("X must be 2-D, (rows, features), but is a Dask Series")
    if np.isnan(array.shape[1:]).any():
        raise ValueError(
            f"X is a Dask array of unknown width, with shape {array.shape}: "
            "call X.compute_chunk_sizes() first"
        )
    if array.ndim < 2 or actual_names is None:
        check_two_dimensional(array)
    if max(array.numblocks[1:]) > 1:
        row_chunks = {} if np.isnan(array.shape[0]) else {0: "auto"}
        array = array.rechunk(row_chunks | dict.fromkeys(range(1, array.ndim), -1))
    if array.ndim > 2:
        array = array.reshape(array.shape[0], -1)
    column_order = find_column_order(actual_names, names)
    if column_order is None:
        return array
    return array.map_blocks(itemgetter((slice(None), column_order)), meta=array._meta)


def resolve_row_counts(array: Any) -> Any:
    """Return `array` with known block lengths. That takes one pass if they are unknown."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[:1]).any() else array


class DaskSource:
    """Implements each method of the core's `Source` as a tree reduction on the workers."""

    def __init__(
        self, table: NamedValues, names: FeatureNames | None, sample_weight: Any, value_weight: Any
    ) -> None:
        rows = resolve_row_counts(as_dask_rows(table, names))
        self._row_count = rows.shape[0]
        self._empty_block = _make_empty_block(rows)
        weights = value_weights = [None] * rows.numblocks[0]
        if sample_weight is not None:
            weights = _align_sample_weight(sample_weight, rows).to_delayed()
        if value_weight is not None:
            aligned = _align_value_weight(value_weight, table, names, rows)
            value_weights = aligned.to_delayed().ravel()
        first_rows = accumulate(rows.chunks[0][:-1], initial=0)
        row_blocks = rows.to_delayed().ravel()
        self._blocks = list(zip(row_blocks, weights, first_rows, value_weights, strict=True))

    def make_native_source(self) -> _core.Source:
        return _core.PythonSource(self, self._empty_block)

    def summarize(self, thread_count: int) -> _core.Summary:
        summary: _core.Summary = self._reduce_blocks(
            _summarize_block, _merge_summaries, thread_count or 1
        )
        return summary

    def sample(self, limit: int, seed: int, thread_count: int) -> _core.Sample:
        # Blocks return only rows with keys up to last_key. If too many of those rows have weight 0
        # or no values, the pass is repeated with a larger key range.
        candidate_count = limit
        while True:
            last_key = _core.Sample.likely_last_key(candidate_count, self._row_count)
            merge = partial(_merge_samples, limit)
            sample: _core.Sample = self._reduce_blocks(
                _sample_block, merge, limit, seed, last_key, thread_count or 1
            )
            if len(sample) >= limit or candidate_count >= self._row_count:
                return sample
            candidate_count *= 2 * limit // (len(sample) + 1) + 1

    def accumulate(
        self, som: _core.Map, request: _core.Request, thread_count: int
    ) -> _core.Statistics:
        statistics: _core.Statistics = self._reduce_blocks(
            _accumulate_block, _merge_statistics, _share_map(som), request, thread_count or 1
        )
        return statistics

    def _reduce_blocks(
        self, task: Callable[..., Any], merge: Callable[..., Any], *arguments: Any
    ) -> Any:
        """Compute `task(block, *arguments)` for each block, and merge the results in order."""
        results = [delayed(_run_on_block)(task, block, *arguments) for block in self._blocks]
        while len(results) > 1:
            results = [
                delayed(merge)(*results[start : start + REDUCTION_FAN_IN])
                for start in range(0, len(results), REDUCTION_FAN_IN)
            ]
        return results[0].compute()


def query_lazily(
    table: NamedValues,
    names: FeatureNames | None,
    value_weight: Any,
    som: _core.Map,
    query: Query,
    thread_count: int,
) -> list[Any]:
    """Return a Dask array for each result of `query`."""
    rows = as_dask_rows(table, names)
    if value_weight is not None:
        rows = resolve_row_counts(rows)
        value_weight = _align_value_weight(value_weight, table, names, rows)
    # An empty block gives the dtypes and shapes of the results, and raises for invalid arguments.
    empty_results = query(som, _make_empty_block(rows, value_weight is not None), 1)
    block_results = rows.map_blocks(
        _query_block,
        value_weight,
        _share_map(som),
        query,
        thread_count or 1,
        meta=np.empty(0, object),
        drop_axis=1,
        name=f"somforge-{uuid4().hex}",
    )
    return [
        block_results.map_blocks(
            itemgetter(index),
            meta=empty_result,
            chunks=(rows.chunks[0], *empty_result.shape[1:]),
            new_axis=1 if empty_result.ndim == 2 else None,
        )
        for index, empty_result in enumerate(empty_results)
    ]


def _convert_partitions(frame: Any, names: FeatureNames | None) -> Any:
    """Convert each partition separately, since their column orders and dtypes may differ."""
    # A partial object keeps Dask from rebuilding `names` as a plain tuple.
    convert = partial(convert_rows, names=names)
    empty_rows = convert(frame._meta)
    shape = np.nan, empty_rows.shape[1]
    blocks = [
        da.from_delayed(delayed(convert)(partition), shape, meta=empty_rows)
        for partition in frame.to_delayed()
    ]
    return da.concatenate(blocks, allow_unknown_chunksizes=True)


def _make_empty_block(rows: Any, has_value_weight: bool = False) -> _core.ArraySource:
    empty_rows = np.empty((0, rows.shape[1]), rows.dtype)
    return as_block(empty_rows, value_weight=empty_rows if has_value_weight else None)


def _align_sample_weight(sample_weight: Any, rows: Any) -> Any:
    """Return `sample_weight` as a Dask array with the row blocks of `rows`."""
    if not is_dask(sample_weight):
        weights = da.from_array(as_numeric_array(sample_weight, "sample_weight"), -1, name=False)
    elif isinstance(sample_weight, da.Array):
        weights = resolve_row_counts(sample_weight)
    else:
        weights = sample_weight.to_dask_array(lengths=True)
    _core.check_sample_weight_shape(weights.shape, rows.shape[0])
    return weights.rechunk(rows.chunks[:1])


def _align_value_weight(
    value_weight: Any, table: NamedValues, names: FeatureNames | None, rows: Any
) -> Any:
    """Return `value_weight` as a Dask array with the blocks and column order of `rows`."""
    values, weight_names = unwrap_value_weight(value_weight, table, names)
    if not is_dask(values):
        values = da.from_array(as_numeric_array(values, "value_weight"), -1, name=False)
    elif not isinstance(values, da.Array):
        values = as_dask_rows(NamedValues(values, weight_names), None)
    weights = NamedValues(resolve_row_counts(values), weight_names)
    check_value_weight_shape(weights, rows.shape)
    return as_dask_rows(weights, names or table.names).rechunk(rows.chunks)


def _share_map(som: _core.Map) -> Any:
    """Return the map as one graph key, so that each worker fetches it once."""
    return delayed(SharedMap(som), name=f"somforge-map-{uuid4().hex}", traverse=False)


def _lock_hooks(som: SharedMap) -> AbstractContextManager[Any]:
    """Serialize a worker's threads if the map's hooks are not thread-safe."""
    return nullcontext() if som.hooks is None or som.hooks._thread_safe else _HOOKS_LOCK


def _run_on_block(task: Callable[..., Any], block: tuple[Any, ...], *arguments: Any) -> Any:
    rows, weights, first_row, value_weights = block
    return task(as_block(rows, weights, None, first_row, value_weights), *arguments)


def _summarize_block(block: _core.ArraySource, thread_count: int) -> _core.Summary:
    summary = _core.Summary()
    summary.add(block, thread_count)
    return summary


def _sample_block(block: _core.ArraySource, *arguments: int) -> _core.Sample:
    return _core.Sample(block, *arguments)


def _accumulate_block(
    block: _core.ArraySource, som: SharedMap, request: _core.Request, thread_count: int
) -> _core.Statistics:
    statistics = _core.Statistics()
    with _lock_hooks(som):
        statistics.add(block, som.native, request, thread_count)
    return statistics


def _query_block(
    rows: Any,
    value_weights: Any,
    som: SharedMap,
    query: Query,
    thread_count: int,
    block_info: Any = None,
) -> Any:
    first_row = np.nan_to_num(block_info[0]["array-location"][0][0])
    block = as_block(rows, None, None, int(first_row), value_weights)
    with _lock_hooks(som):
        return query(som.native, block, thread_count)


# pybind11's static methods cannot be pickled, so tasks refer to these functions.


def _merge_summaries(*summaries: _core.Summary) -> _core.Summary:
    return _core.Summary.merge(summaries)


def _merge_samples(limit: int, *samples: _core.Sample) -> _core.Sample:
    return _core.Sample.merge(samples, limit)


def _merge_statistics(*statistics: _core.Statistics) -> _core.Statistics:
    return _core.Statistics.merge(statistics)
