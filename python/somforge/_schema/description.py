"""Schemas for describing a table, including the columns that a map was not trained on."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from somforge._schema.columns import Column
from somforge._schema.frames import load_frame
from somforge._schema.inference import InferenceOptions, infer_columns
from somforge._schema.notation import CellError, Notation
from somforge._schema.numbers import detect_notation
from somforge._schema.schema import Schema

_MAX_CATEGORY_COUNT = 30


def infer_description_schema(
    source: Any, schema: Schema | None = None, notation: Notation | None = None
) -> Schema:
    """Return a schema that encodes every usable column of `source` in the table's own units.

    Columns that have features in `schema` keep their role and categories, without log transforms.
    The others are inferred, and one that does not parse is left out. `source` is anything that
    `Schema.infer` accepts.
    """
    frame = load_frame(source)
    if notation is None:
        notation = schema.notation if schema else detect_notation(map(frame.get_cells, frame.names))
    known = {}
    for trained, _ in schema.feature_groups if schema else ():
        with suppress(ValueError):  # The table need not have every column of the map.
            known[frame.find_name(trained.name)] = trained
    options = InferenceOptions(auto_log=False, max_categories=_MAX_CATEGORY_COUNT)
    columns = []
    for name in frame.names:
        if column := known.get(name):
            columns.append(replace(column, name=name, log_offset=None))
            continue
        try:
            columns.append(infer_columns(frame, [name], options, notation)[0][0])
        except CellError as error:
            columns.append(Column(name, "ignored", reason=f"{error.cell!r} {error.description}"))
    return Schema(columns, notation)
