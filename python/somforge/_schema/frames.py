"""Data frames of pandas, Polars and Arrow as Arrow columns, and back."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from somforge._chunks import SINGLE_PASS_MESSAGE, Chunks, is_empty_chunk
from somforge._data.detection import format_type, is_dask, is_frame, is_pandas_frame
from somforge._schema.cells import Cells

SAMPLE_ROW_COUNT = 100_000


class Frame:
    """A data frame's columns by name. Each is converted to Arrow when it is requested."""

    def __init__(self, frame: Any) -> None:
        if not is_frame(frame):
            raise TypeError(
                "a schema requires a pandas, Polars or Arrow data frame with named columns, "
                f"got {format_type(frame)}"
            )
        self._frame = frame if is_pandas_frame(frame) else pa.table(frame)
        labels = frame.columns if is_pandas_frame(frame) else self._frame.column_names
        self.names = list(map(str, labels))
        self.row_count = len(self._frame)
        self._indices = {name: index for index, name in enumerate(self.names)}
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"column names must be unique, but {repeated[0]!r} is repeated")

    def find_name(self, name: str) -> str:
        """Return the column's name in this frame: `name`, or its only other letter case."""
        return name if name in self._indices else find_column_name(self.names, name)

    def get_cells(self, name: str) -> Cells:
        index = self._indices[self.find_name(name)]
        if not is_pandas_frame(self._frame):
            return _normalize_type(self._frame.column(index))
        return _normalize_type(_convert_series(self._frame.iloc[:, index]))


def load_frame(source: Any) -> Frame:
    """Wrap a data frame, or a sample of the rows of a Dask frame or of chunks."""
    if is_dask(source) and is_frame(source):
        return Frame(_sample_frames(partition.compute() for partition in source.to_delayed()))
    if isinstance(source, Iterator) or (isinstance(source, Chunks) and source._one_shot):
        raise ValueError(SINGLE_PASS_MESSAGE)
    if isinstance(source, Chunks):
        return Frame(
            _sample_frames(rows for rows, _ in source._open_pass() if not is_empty_chunk(rows))
        )
    return Frame(source)


def map_frames(function: Callable[[Any], Any], source: Any) -> Any:
    """Map each partition of a Dask frame lazily, or each chunk into one pandas frame."""
    if is_dask(source):
        return source.map_partitions(function, meta=source._meta, enforce_metadata=False)
    import pandas as pd

    frames = [function(rows) for rows, _ in source._open_pass() if not is_empty_chunk(rows)]
    if all(map(is_pandas_frame, frames)):
        return pd.concat(frames)
    return pd.concat([pa.table(frame).to_pandas() for frame in frames], ignore_index=True)


def find_column_name(names: Sequence[str], name: str, source: str = "the table") -> str:
    """Return `name` if it is in `names`, or else the only one that differs in case or padding."""
    key = name.strip().casefold()
    matches = [name] if name in names else [n for n in names if n.strip().casefold() == key]
    if len(matches) != 1:
        listed = ", ".join(names[:50]) + (", ..." if len(names) > 50 else "")
        raise ValueError(f"{source} has no column {name!r}; it has {listed}")
    return matches[0]


def replace_columns(frame: Any, columns: Mapping[str, Cells]) -> Any:
    """Copy `frame`, in its own type, with the named columns replaced."""
    if is_pandas_frame(frame):
        result = frame.copy()
        for index, label in enumerate(frame.columns):
            if (cells := columns.get(str(label))) is not None:
                result.isetitem(index, _convert_to_pandas(cells, frame.iloc[:, index]))
        return result
    if hasattr(frame, "with_columns"):
        import polars as pl

        return frame.with_columns(pl.Series(name, cells) for name, cells in columns.items())
    table = pa.table(frame)
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names})


def _sample_frames(frames: Iterable[Any]) -> Any:
    """Draw a uniform sample, in row order, from a sequence of frames, in bounded memory."""
    generator = np.random.default_rng(0)
    tables: list[Any] = []
    keys = np.empty(0)
    for frame in map(Frame, frames):
        names = tables[0].column_names if tables else frame.names
        tables.append(pa.table({name: frame.get_cells(name) for name in names}))
        keys = np.append(keys, generator.random(frame.row_count))
        if len(keys) > 2 * SAMPLE_ROW_COUNT:
            selected = np.sort(np.argpartition(keys, SAMPLE_ROW_COUNT)[:SAMPLE_ROW_COUNT])
            tables, keys = [_concatenate_tables(tables).take(selected)], keys[selected]
    if not tables:
        raise ValueError("cannot infer a schema: the data has no rows")
    return _concatenate_tables(tables)


def _concatenate_tables(tables: Sequence[Any]) -> Any:
    """Concatenate by name. A column whose types have no common type becomes text."""
    columns = {}
    for name in tables[0].column_names:
        parts = [table.select([name]) for table in tables]
        try:
            columns[name] = pa.concat_tables(parts, promote_options="permissive")[name]
        except (pa.ArrowTypeError, pa.ArrowInvalid):
            text_schema = pa.schema({name: pa.large_string()})
            columns[name] = pa.concat_tables(part.cast(text_schema) for part in parts)[name]
    return pa.table(columns)


def _convert_series(series: Any) -> Cells:
    if series.dtype == "category" and series.cat.categories.dtype.kind not in "biuf":
        series = series.cat.rename_categories(str)  # Such as the intervals of pandas.qcut.
    elif str(series.dtype).startswith("Sparse"):
        series = series.sparse.to_dense()
    elif str(series.dtype).startswith("period"):
        series = series.dt.start_time
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed objects, such as numbers among words.
        cells = pa.array(series.astype("string"))
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def _convert_to_pandas(cells: Cells, original: Any) -> Any:
    import pandas as pd

    series = cells.to_pandas().set_axis(original.index)
    if isinstance(original.dtype, pd.CategoricalDtype):
        categories = original.cat.categories
        if categories.dtype.kind not in "biuf":
            series = series.map(lambda word: {str(c): c for c in categories}.get(word, word))
        added = pd.Index(series.dropna().unique()).difference(categories, sort=False)
        return original.cat.add_categories(added).mask(original != series, series)
    return series.astype(original.dtype) if original.dtype in ("string", "boolean") else series


def _normalize_type(cells: Cells) -> Cells:
    """Convert the types that Arrow's compute functions do not accept."""
    if pa.types.is_null(cells.type) or pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    if pa.types.is_dictionary(cells.type) and pa.types.is_string_view(cells.type.value_type):
        return cells.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return cells
