"""From features back to a table's own units and categories."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.categories import MISSING_CODE
from somforge._schema.cells import Cells, decode_dictionary, is_date, is_numeric
from somforge._schema.columns import Column
from somforge._schema.dates import convert_to_datetimes
from somforge._schema.encoding import read_column
from somforge._schema.frames import Frame, replace_columns
from somforge._schema.schema import Schema


def decode_to_pandas(schema: Schema, values: NDArray[np.float64]) -> Any:
    """Build a data frame from the result of `Schema.invert_transforms`."""
    import pandas as pd

    columns = {
        c.name: _decode_cells(c, values[:, features]) for c, features in schema.feature_groups
    }
    return pa.table(columns).to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)


def fill_missing_cells(schema: Schema, frame: Any, estimates: NDArray[np.float64]) -> Any:
    """Copy `frame` with its missing cells from `estimates`, which are in the table's units.

    A cell of an unknown category is not overwritten, and complete columns are not converted.
    """
    table, columns = Frame(frame), {}
    for column, features in schema.feature_groups:
        cells = decode_dictionary(table.get_cells(column.name))
        values = read_column(column, cells, schema.notation)[0]
        is_missing = values == MISSING_CODE if column.role == "category" else np.isnan(values)
        if not is_missing.any():
            continue
        if column.role == "category":
            filled = _decode_cells(column, estimates[:, features]).dictionary_decode()
            filled = pc.if_else(is_missing, _cast_like(filled, cells), cells)
        elif column.role == "date" and is_date(cells):
            filled = _decode_cells(column, estimates[:, features]).cast(cells.type, safe=False)
            filled = pc.if_else(is_missing, filled, cells)
        else:
            merged = np.where(is_missing, estimates[:, features.start], values)
            filled = _decode_cells(column, merged[:, None].astype(values.dtype))
            if column.role == "boolean" and is_numeric(cells):
                filled = filled.cast(cells.type)
        columns[table.find_name(column.name)] = filled
    return replace_columns(frame, columns)


def _decode_cells(column: Column, values: NDArray[Any]) -> Cells:
    """Convert a column's features, of shape (n_rows, n_features), to cells."""
    is_missing = np.isnan(values).any(axis=1)
    if column.role == "category":
        codes = pa.array(values.argmax(axis=1), pa.int32(), mask=is_missing)
        return pa.DictionaryArray.from_arrays(codes, column.categories)
    if column.role == "date":
        return pa.array(convert_to_datetimes(values[:, 0]), mask=is_missing)
    return pa.array(
        values[:, 0] > 0.5 if column.role == "boolean" else values[:, 0], mask=is_missing
    )


def _cast_like(categories: Cells, cells: Cells) -> Cells:
    """Convert category names to the type of `cells`, which may be integer codes or booleans."""
    if pa.types.is_boolean(cells.type):
        return pc.if_else(
            categories.is_valid(), pc.match_substring_regex(categories, "(?i)^(true|yes|1)$"), None
        )
    return categories.cast(cells.type)
