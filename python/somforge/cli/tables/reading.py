"""The table reader of every command. The file's suffix selects the format."""

import gzip
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import somforge as sf
from somforge.cli.tables.delimited import read_delimited
from somforge.cli.tables.table import ReadOptions, Table, get_default_name

PARQUET_SUFFIXES = ".parquet", ".pq"
WORKBOOK_SUFFIXES = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
_CORRUPTION_ERRORS = pa.ArrowException, gzip.BadGzipFile, zlib.error, EOFError, LookupError


def is_pak(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".dat", ".cod"))


def read_table(path: Path, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    try:
        if is_pak(path) and options.sep is None:
            return _read_pak(path, options)
        if suffix == ".npy":
            return _read_array(path, options)
        if suffix in PARQUET_SUFFIXES:
            return _read_parquet(path, options)
        if suffix in WORKBOOK_SUFFIXES:
            from somforge.cli.tables.workbooks import read_workbook

            return read_workbook(path, options)
        return read_delimited(path, options)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {options.encoding} text ({error}). "
            "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except _CORRUPTION_ERRORS as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None


def _read_array(path: Path, options: ReadOptions) -> Table:
    try:
        array: Any = np.lib.format.open_memmap(path, "r")
    except ValueError as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(f"{path.name} holds {array.dtype} of shape {array.shape}, not a table")
    array = array.astype(np.float64 if array.itemsize > 8 else array.dtype.newbyteorder("="), "F")
    return _make_table(path, _name_columns(array), options, has_header=False)


def _read_parquet(path: Path, options: ReadOptions) -> Table:
    import pyarrow.parquet

    cells = pyarrow.parquet.read_table(path)
    # pandas stores the levels of its index as columns, or as a range in the metadata.
    levels = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    stored = [level for level in levels if level in cells.column_names]
    index, cells = cells.select(stored).to_pandas().index, cells.drop_columns(stored)
    columns: dict[str, Any] = {}
    row_names: dict[str, str] = {}
    for position, level in enumerate(index.names if stored or index.name else ()):
        name = str(level or ("index" if index.nlevels == 1 else f"level_{position}"))
        if name in cells.column_names and cells[name].to_pylist() == index.tolist():
            continue
        name = f"{name}_0" if name in cells.column_names else name
        columns[name] = index.get_level_values(position)
        row_names |= {} if level else {name: "row names"}
    columns |= zip(cells.column_names, cells.columns, strict=True)
    return replace(_make_table(path, columns, options, has_header=True), non_features=row_names)


def _read_pak(path: Path, options: ReadOptions) -> Table:
    """Read the values as unnamed columns, then any labels as "label" and "other labels"."""
    advice = "If it is a plain table, give its --sep."
    layout = options.decimal, options.thousands, options.skip_row, options.header_row
    if any(layout) or options.pad_rows or options.no_header or len(options.na) > 1:
        raise ValueError(f"SOM_PAK's {path.name} takes only --encoding and one --na. {advice}")
    try:
        missing = options.na[0] if options.na else "x"
        data = sf.pak.read(path, missing=missing, keep_empty=True, encoding=options.encoding)
    except ValueError as error:
        raise ValueError(f"{error}. {advice}") from None
    labels = {}
    if data.labels is not None:
        labels["label"] = [row[0] if row else "" for row in data.labels]
        if any(len(row) > 1 for row in data.labels):
            labels["other labels"] = [" ".join(row[1:]) for row in data.labels]
    table = _make_table(path, _name_columns(data.values) | labels, options, has_header=False)
    return replace(table, non_features=dict.fromkeys(labels, "labels"))


def _name_columns(array: Any) -> dict[str, Any]:
    return {get_default_name(i): values for i, values in enumerate(np.atleast_2d(array.T))}


def _make_table(
    path: Path, columns: dict[str, Any], options: ReadOptions, has_header: bool
) -> Table:
    cells = pa.table(columns)
    if not len(
        numbers := np.flatnonzero(~np.isin(np.arange(len(cells)) + 1, options.skip_row)) + 1
    ):
        raise ValueError(f"{path.name} has no rows of data")
    cells = cells.take(numbers - 1) if options.skip_row else cells
    return Table(path.name, cells, numbers, options.make_notation(), has_header)
