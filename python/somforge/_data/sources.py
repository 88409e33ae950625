"""Selection of the source that reads a data set: an array, a stream or Dask tasks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._chunks import SINGLE_PASS_MESSAGE, Chunks
from somforge._data import streams
from somforge._data.blocks import as_block
from somforge._data.detection import format_type, is_dask
from somforge._data.names import FeatureNames, NamedValues, unwrap_rows
from somforge._data.queries import Query
from somforge._data.value_weights import unwrap_value_weight


def as_source(
    X: Any,
    sample_weight: Any,
    names: FeatureNames | None = None,
    *,
    one_pass: bool = False,
    value_weight: Any = None,
) -> _core.Source:
    """Return a source for `X`. An iterator is accepted only if the caller makes `one_pass`."""
    if type(X) is np.ndarray:
        return as_block(X, sample_weight, names, 0, value_weight)
    table = unwrap_rows(X)
    if is_dask(table.values):
        from somforge._data.dask_source import DaskSource

        return DaskSource(table, names, sample_weight, value_weight).make_native_source()
    if (chunks := _as_chunks(table)) is None:
        return as_block(table, sample_weight, names, 0, value_weight)
    if chunks._one_shot and not one_pass:
        raise ValueError(SINGLE_PASS_MESSAGE)
    return streams.StreamSource(chunks, sample_weight, names, value_weight).make_native_source()


def as_array_source(
    X: Any, sample_weight: Any, names: FeatureNames | None, *, value_weight: Any = None
) -> _core.ArraySource:
    """Return a source with random access. A small Dask array or array in a file is loaded."""
    table = unwrap_rows(X)
    if is_dask(table.values):
        from somforge._data.dask_source import as_dask_rows, resolve_row_counts

        byte_count = resolve_row_counts(as_dask_rows(table, names)).nbytes
    elif streams.is_read_in_slices(table):
        byte_count = table.values.shape[0] * streams.count_row_bytes(table.values)
    elif _as_chunks(table) is None:
        byte_count = 0
    else:
        raise _make_random_access_error(f"a stream ({format_type(X)})")
    if byte_count > streams.MAX_BLOCK_BYTES:
        limit = f"{streams.MAX_BLOCK_BYTES >> 20} MB"
        raise _make_random_access_error(f"a {format_type(X)} of more than {limit}")
    return as_block(table, sample_weight, names, 0, value_weight)


def iter_blocks(
    X: Any, sample_weight: Any, names: FeatureNames | None, *, value_weight: Any = None
) -> Iterator[_core.ArraySource]:
    """Make one pass over `X` in this process. Dask blocks are computed one at a time."""
    table = unwrap_rows(X)
    if is_dask(table.values):
        from somforge._data.dask_source import as_dask_rows

        blocks = as_dask_rows(table, names).to_delayed().ravel()
        chunks: Chunks | None = Chunks(block.compute() for block in blocks)
        if value_weight is not None:
            value_weight = unwrap_value_weight(value_weight, table, names)
        names = names or table.names
    else:
        chunks = _as_chunks(table)
    if chunks is None:
        return iter([as_block(table, sample_weight, names, 0, value_weight)])
    return streams.iter_chunk_blocks(chunks, sample_weight, names, value_weight)


def query_rows(
    X: Any,
    som: _core.Map,
    names: FeatureNames | None,
    query: Query,
    thread_count: int,
    *,
    value_weight: Any = None,
) -> Sequence[NDArray[Any]]:
    """Return the results of `query` for all rows of `X`. For Dask input they are lazy."""
    if type(X) is np.ndarray:
        return query(som, as_block(X, None, names, 0, value_weight), thread_count)
    table = unwrap_rows(X)
    if is_dask(table.values):
        from somforge._data.dask_source import query_lazily

        return query_lazily(table, names, value_weight, som, query, thread_count)
    blocks = iter_blocks(table, None, names, value_weight=value_weight)
    block_results = [query(som, block, thread_count) for block in blocks]
    if len(block_results) == 1:
        return block_results[0]
    return [np.concatenate(arrays) for arrays in zip(*block_results, strict=True)]


def _as_chunks(table: NamedValues) -> Chunks | None:
    """Return `table` as chunks, or None if it is one block in memory."""
    if isinstance(table.values, Chunks):
        return table.values
    if isinstance(table.values, Iterator):
        return Chunks(table.values)
    return streams.slice_into_chunks(table) if streams.is_read_in_slices(table) else None


def _make_random_access_error(source_description: str) -> TypeError:
    return TypeError(
        "this function needs all the rows in memory or in a memory map, but X is "
        f"{source_description}: load it, or use train, train_batch or an IncrementalTrainer"
    )
