"""Sequential passes, one block at a time, over chunks and over arrays in files."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._chunks import SINGLE_PASS_MESSAGE, Chunks, is_empty_chunk
from somforge._data.arrays import as_numeric_array
from somforge._data.blocks import as_block, as_weights, make_block
from somforge._data.detection import is_sparse, supports_slicing
from somforge._data.names import FeatureNames, NamedValues, unwrap_rows
from somforge._data.rows import convert_rows
from somforge._data.value_weights import check_value_weight_shape, convert_value_weight

Blocks = Iterator[_core.ArraySource]

BLOCK_BYTES = 8 << 20
MAX_BLOCK_BYTES = 128 << 20


def is_read_in_slices(table: NamedValues) -> bool:
    """Return whether `table` is an array in a file, such as an HDF5, netCDF or Zarr array."""
    values = table.values
    if isinstance(values, np.ndarray):
        # The core reads an aligned memory map in native byte order without a copy.
        if not isinstance(values, np.memmap) or (values.dtype.isnative and values.flags.aligned):
            return False
    elif is_sparse(values) or not supports_slicing(values):
        return False
    return len(values.shape) == 2 or (len(values.shape) > 2 and table.names is not None)


def count_row_bytes(array: Any) -> int:
    """Return the size of one row of `array`, or 1 if rows are empty."""
    return max(1, int(math.prod(array.shape[1:]) * array.dtype.itemsize))


def slice_into_chunks(table: NamedValues) -> Chunks:
    """Return slices of about `BLOCK_BYTES`, aligned so that each stored chunk is decoded once."""
    array, names = table
    row_count, row_bytes = array.shape[0], count_row_bytes(array)
    stored_rows = (getattr(array, "chunks", None) or (1,))[0]
    alignment = stored_rows if isinstance(stored_rows, int) else 1
    aligned_rows = max(1, BLOCK_BYTES // row_bytes // alignment) * alignment
    step = max(1, min(aligned_rows, MAX_BLOCK_BYTES // row_bytes))
    return Chunks(
        lambda: (
            NamedValues(array[start : min(start + step, row_count)], names)
            for start in range(0, max(row_count, 1), step)
        )
    )


def iter_chunk_blocks(
    chunks: Chunks, sample_weight: Any, names: FeatureNames | None, value_weight: Any = None
) -> Blocks:
    """Make one pass. It yields at least one block, and an empty block only if there is no other."""
    if sample_weight is not None:
        if chunks._weighted:
            raise ValueError("sample_weight was given, but the chunks have weights of their own")
        if not isinstance(sample_weight, np.memmap):
            sample_weight = as_numeric_array(sample_weight, "sample_weight")
    weight_reader = None if value_weight is None else _ValueWeightReader(value_weight)
    first_row, feature_count = 0, None
    for index, (chunk, weights) in enumerate(chunks._open_pass()):
        if is_empty_chunk(chunk):
            continue
        try:
            table = unwrap_rows(chunk)
            names = names or table.names
            rows = convert_rows(table, names)
            if sample_weight is not None:
                weights = np.atleast_1d(sample_weight)[first_row : first_row + rows.shape[0]]
            value_weights = weight_reader.read(table, names, rows.shape) if weight_reader else None
            block = make_block(rows, as_weights(weights), first_row, value_weights)
        except (TypeError, ValueError) as error:
            error_type = TypeError if isinstance(error, TypeError) else ValueError
            raise error_type(f"chunk {index}: {error}") from error
        feature_count = feature_count or block.features
        if block.features != feature_count:
            raise ValueError(
                f"chunk {index} has {block.features} features (columns), "
                f"but the chunks before it have {feature_count}"
            )
        first_row += block.count
        yield block
    if feature_count is None:
        if len(getattr(unwrap_rows(chunk).values, "shape", ())) < 2:
            raise ValueError("X has no rows: all its chunks are empty")
        yield as_block(chunk, None, names)
    if sample_weight is not None:
        _core.check_sample_weight_shape(sample_weight.shape, first_row)
    if weight_reader is not None:
        weight_reader.check_exhausted(feature_count or 0)


class _ValueWeightReader:
    """Reads the weights of consecutive chunks, from matching chunks or from one array."""

    def __init__(self, value_weight: Any) -> None:
        values, self._names = unwrap_rows(value_weight)
        self._row_count = 0
        self._chunks: Iterator[Any] | None = None
        if isinstance(values, Chunks):
            self._chunks = (chunk for chunk, _ in values._open_pass() if not is_empty_chunk(chunk))
        elif not supports_slicing(values) or math.isnan(sum(values.shape)):
            values = as_numeric_array(values, "value_weight")
        self._array = values

    def read(
        self, table: NamedValues, names: FeatureNames | None, shape: tuple[int, ...]
    ) -> NDArray[Any]:
        """Return the weights of the next chunk, `table`, which has the converted `shape`."""
        first_row, self._row_count = self._row_count, self._row_count + shape[0]
        if self._chunks is not None:
            if (chunk := next(self._chunks, None)) is None:
                raise ValueError(
                    f"value_weight has fewer chunks than X: they end after {first_row} rows"
                )
            return convert_value_weight(chunk, table, names, shape)
        if first_row == 0:
            # An unlabeled array has the column order of the first chunk.
            self._names = self._names or table.names
        if self._array.shape[:1] < (self._row_count,):
            raise ValueError(
                f"value_weight has shape {self._array.shape}, "
                f"but X has at least {self._row_count} rows"
            )
        weights = NamedValues(self._array[first_row : self._row_count], self._names)
        return convert_value_weight(weights, table, names, shape)

    def check_exhausted(self, feature_count: int) -> None:
        """Raise ValueError if weights remain after the last chunk."""
        if self._chunks is not None:
            if next(self._chunks, None) is not None:
                raise ValueError(
                    f"value_weight has more chunks than X, which ends after {self._row_count} rows"
                )
        elif self._array.shape[:1] != (self._row_count,):
            shape = self._row_count, feature_count
            check_value_weight_shape(NamedValues(self._array, self._names), shape)


class StreamSource:
    """Implements each method of the core's `Source` as one pass over the chunks."""

    def __init__(
        self, chunks: Chunks, sample_weight: Any, names: FeatureNames | None, value_weight: Any
    ) -> None:
        self._arguments = chunks, sample_weight, names, value_weight
        self._row_count: int | None = None
        self._first_pass: Blocks | None = None

    def make_native_source(self) -> _core.Source:
        """Read the first block, which gives the feature count, and keep it for the first pass."""
        blocks = iter_chunk_blocks(*self._arguments)
        first_block = next(blocks)
        self._first_pass = chain(iter([first_block]), blocks)
        return _core.PythonSource(self, first_block)

    def summarize(self, thread_count: int) -> _core.Summary:
        summary = _core.Summary()
        for block in self._iter_blocks():
            summary.add(block, thread_count)
        return summary

    def sample(self, limit: int, seed: int, thread_count: int) -> _core.Sample:
        reservoir = _core.Reservoir(limit, seed)
        for block in self._iter_blocks():
            reservoir.add(block, thread_count)
        return reservoir.compact()

    def accumulate(
        self, som: _core.Map, request: _core.Request, thread_count: int
    ) -> _core.Statistics:
        statistics = _core.Statistics()
        for block in self._iter_blocks():
            statistics.add(block, som, request, thread_count)
        return statistics

    def _iter_blocks(self) -> Blocks:
        blocks, self._first_pass = self._first_pass or iter_chunk_blocks(*self._arguments), None
        row_count = 0
        for block in blocks:
            row_count += block.count
            yield block
        if self._row_count not in (None, row_count):
            raise ValueError(
                f"one pass gave {self._row_count} rows and the next {row_count}; "
                + SINGLE_PASS_MESSAGE
            )
        self._row_count = row_count
