"""The table that a report describes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from somforge._data.detection import is_dask, is_frame, is_instance_of
from somforge._data.names import get_column_names
from somforge._data.rows import as_rows
from somforge._map import Map
from somforge._schema.categories import UNKNOWN_CODE
from somforge._schema.columns import Column
from somforge._schema.encoding import stack_features
from somforge._schema.frames import Frame
from somforge._schema.inference import InferenceOptions, infer_columns
from somforge._schema.notation import Notation
from somforge._schema.numbers import detect_notation
from somforge._schema.schema import Schema

_SHOWN_OPTIONS = InferenceOptions(auto_log=False, max_categories=30)


@dataclass(frozen=True)
class ReportTable:
    title: str
    rows: NDArray[Any]  # Encoded, as the map searches them.
    frame: Frame  # All cells, as the user gave them.
    shown: list[tuple[Column, NDArray[Any]]]  # Each with its features, in the table's units.
    row_numbers: NDArray[np.intp]  # As the user counts the rows.
    is_file: bool = False  # Whether the report's advice names options instead of parameters.


def get_map_schema(som: Map) -> Schema:
    """Return the map's schema, or one that lists its features as numbers."""
    names = som.feature_names or [f"feature {index}" for index in range(som.codebook.shape[1])]
    return som.schema or Schema([Column(name) for name in names])


def make_report_table(som: Map, X: Any, shown: Sequence[str], title: str) -> ReportTable:
    X = X.compute() if is_dask(X) else X
    schema, names = get_map_schema(som), get_column_names(X)
    if is_frame(X):
        frame = shown_frame = Frame(X)
        # A schema ignores the columns that it does not list, whereas plain names reject them.
        has_other_columns = som.feature_names and set(som.feature_names) != set(names or ())
        rows = schema.encode(X) if has_other_columns else as_rows(X, som.feature_names)
    else:
        is_anndata = is_instance_of(X, "anndata", "AnnData")
        if shown and not is_anndata:
            raise ValueError(f"show={list(shown)} requires X to be a data frame or an AnnData")
        rows = as_rows(X, som.feature_names)
        som.predict(rows[:1])  # Validates the feature count.
        frame = Frame(pa.table(list(rows.T), list(schema.feature_names)))
        shown_frame = Frame(X.obs) if is_anndata else frame
    notation = som.schema and som.schema.notation
    notation = notation or detect_notation(map(shown_frame.get_cells, shown))
    shown_columns = read_shown_columns(shown_frame, shown, notation) if shown else []
    return ReportTable(title, rows, frame, shown_columns, np.arange(len(rows)))


def read_shown_columns(
    frame: Frame, names: Sequence[str], notation: Notation
) -> list[tuple[Column, NDArray[Any]]]:
    """Infer and encode the columns to show."""
    unique_names = list(dict.fromkeys(map(frame.find_name, names)))
    shown = []
    for column, values in infer_columns(frame, unique_names, _SHOWN_OPTIONS, notation):
        if values is None:
            raise ValueError(
                f"column {column.name!r} cannot be shown, because it has no mean or frequent "
                f"categories: its role is {column.role} ({column.reason})"
            )
        shown.append((column, stack_features([column], [values])))
    return shown


def read_label_column(
    frame: Frame, name: str, notation: Notation
) -> list[tuple[Column, NDArray[Any]]]:
    """Encode a column of labels to show, unless it has so many that they could identify rows."""
    options = replace(_SHOWN_OPTIONS, categorical=[name])
    column, codes = infer_columns(frame, [name], options, notation)[0]
    if codes is None or (codes == UNKNOWN_CODE).any() or 3 * len(column.categories) > len(codes):
        return []
    return [(column, stack_features([column], [codes]))]
