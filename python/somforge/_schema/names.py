"""Feature names that carry a map's schema through the input conversion."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from somforge._data.detection import is_frame
from somforge._data.names import get_column_names, is_positional, unwrap_row
from somforge._schema.schema import Schema
from somforge._utils.arguments import check_instance
from somforge._utils.extras import require_extra


class EncodedNames(tuple[str, ...]):
    """The feature names of a map that has a schema.

    The input conversion matches a data frame's columns to a map's feature names. Given these, it
    applies `schema` instead, so every query, trainer and data source shares one code path.
    """

    schema: Schema

    def __new__(cls, schema: Schema) -> "EncodedNames":
        names = super().__new__(cls, schema.feature_names)
        names.schema = schema
        return names

    def __reduce__(self) -> tuple[Any, ...]:
        return EncodedNames, (self.schema,)


def get_schema(names: Iterable[str] | None) -> Schema | None:
    """Return the schema that `names` carry, if any."""
    return names.schema if isinstance(names, EncodedNames) else None


def attach_schema(names: Iterable[str] | None, schema: Schema | None) -> tuple[str, ...] | None:
    """Combine a map's `feature_names` and `schema`. Other names rename the schema's columns."""
    schema = get_schema(names) if schema is None else check_instance(schema, Schema, "schema")
    names = None if names is None else tuple(map(str, names))
    if schema is None:
        return names
    if names is None or names == schema.feature_names:
        return EncodedNames(schema)
    used = [column for column, _ in schema.feature_groups]
    if len(names) != len(used) or any(column.categories for column in used):
        raise ValueError("feature_names must be None or equal schema.feature_names")
    renamed = [replace(column, name=name) for column, name in zip(used, names, strict=True)]
    return EncodedNames(replace(schema, columns=renamed))


def apply_schema(
    X: Any, schema: Schema | str | None, feature_scale: Any
) -> tuple[tuple[str, ...] | None, Any]:
    """Return the feature names and `feature_scale` of a new map that is trained on `X`."""
    if schema is None:
        return get_column_names(X), feature_scale
    if feature_scale is not None:
        raise ValueError(
            "feature_scale must be None with a schema, which sets the scales: "
            "pass scale= or weights= to Schema.infer"
        )
    if isinstance(schema, str) and schema == "auto":
        schema = Schema.infer(X)
    elif not isinstance(schema, Schema):
        raise TypeError(f"schema must be a Schema, 'auto' or None, got {schema!r}")
    return EncodedNames(schema), schema.feature_scale


def encode_row(x: Any, schema: Schema | None) -> Any:
    """Encode one labeled row: a Series, a mapping or a frame. Any other `x` is already encoded."""
    if schema is None:
        return x
    values, names = unwrap_row(x)
    if names is None or (is_positional(names) and names[0] != schema.columns[0].name):
        return x
    if not is_frame(values):
        with require_extra("tables"):
            import pandas as pd

        values = pd.DataFrame([list(values)], columns=list(names))
    rows = schema.encode(values)
    return rows[0] if len(rows) == 1 else rows
