"""From a table to encoded rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.categories import UNKNOWN_CODE, read_codes
from somforge._schema.cells import (
    Cells,
    decode_dictionary,
    is_date,
    is_scalar,
    is_text,
    map_columns,
)
from somforge._schema.columns import Column, apply_transform
from somforge._schema.dates import read_dates
from somforge._schema.fill_values import find_new_fill_values
from somforge._schema.frames import Frame
from somforge._schema.notation import Notation, make_cell_error
from somforge._schema.numbers import Numbers, mask_values, read_numbers
from somforge._schema.schema import Schema


def encode_frame(schema: Schema, frame: Frame) -> tuple[NDArray[Any], list[str]]:
    """Return the encoded rows, and a note on each column in which cells became missing values."""
    columns = [column for column, _ in schema.feature_groups]
    names = [frame.find_name(column.name) for column in columns]
    if len(set(names)) < len(names):
        absent = next(c.name for c, n in zip(columns, names, strict=True) if c.name != n)
        raise ValueError(f"the table has no column {absent!r}")
    results = map_columns(
        lambda column: read_column(column, frame.get_cells(column.name), schema.notation),
        columns,
        frame.row_count,
    )
    notes = [note for _, note in results if note]
    return stack_features(columns, [values for values, _ in results]), notes


def read_column(column: Column, cells: Cells, notation: Notation) -> tuple[NDArray[Any], str]:
    """Return category codes, or else values in the table's units; and a note, or ""."""
    cells = decode_dictionary(cells)
    is_mismatched = column.role in ("number", "boolean") and is_date(cells)
    if is_mismatched or not is_scalar(cells):
        raise TypeError(f"column {column.name!r} is a {column.role}, but has type {cells.type}")
    if column.role == "date":
        return read_dates(column.name, cells, notation, column.day_first)[0], ""
    if column.role == "category":
        codes = read_codes(cells, column.categories, notation)
        if not (unknown := np.flatnonzero(codes == UNKNOWN_CODE)).size:
            return codes, ""
        example = str(cells[unknown[0]])[:40]
        return codes, f"{column.name}: {unknown.size:,} in an unknown category, such as {example!r}"
    if column.role == "boolean" and is_text(cells):
        indices = pc.index_in(pc.utf8_lower(cells), pa.array(["no", "yes"], cells.type))
        cells = pc.coalesce(indices.cast(cells.type), cells)
    numbers = read_numbers(column.name, cells, notation)
    _check_unit(column, numbers, cells)
    fill_values = [*column.fill_values, *find_new_fill_values(column, numbers.values)]
    found = [f"{value:.15g}" for value in fill_values if (numbers.values == value).any()]
    note = f"{column.name}: the fill value {' and '.join(found)}" if found else ""
    return mask_values(numbers.values, fill_values), note


def stack_features(columns: Sequence[Column], values: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Transform the results of `read_column`, and join them as (n_rows, n_features)."""
    pairs = list(zip(columns, values, strict=True))
    dtypes = {array.dtype.type for column, array in pairs if column.role in ("number", "date")}
    precision = np.float32 if dtypes == {np.float32} else np.float64
    ends = np.cumsum([0] + [len(column.feature_names) for column in columns])
    features = np.empty((ends[-1], len(values[0])), precision)

    def write_features(index: int) -> None:
        (column, array), output = pairs[index], features[ends[index] : ends[index + 1]]
        if column.role == "category":
            np.equal(np.arange(len(output))[:, None], array, out=output, casting="unsafe")
            output[:, np.flatnonzero(array < 0)] = np.nan
        else:
            output[0] = apply_transform(column, array)

    map_columns(write_features, range(len(pairs)), len(values[0]))
    return features.T


def _check_unit(column: Column, numbers: Numbers, cells: Cells) -> None:
    """Reject another unit than the training table's, and 38% where that held 38, not 0.38."""
    if not numbers.unit or numbers.unit == column.unit:
        return
    if column.unit or (numbers.unit == "%" and (column.maximum or 0) > 2):
        index = int(np.isfinite(numbers.values).argmax())
        expected = column.unit or f"plain numbers up to {column.maximum:.6g}"
        description = f"is in {numbers.unit}, but the map was trained on {expected}"
        raise make_cell_error(column.name, index, cells[index], "unit", description)
