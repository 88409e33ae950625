"""What the commands share: the output path, the map, and a table's rows in the map's order."""

import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import somforge as sf
from somforge import Column, Map, Schema, load
from somforge._schema.categories import read_labels
from somforge._schema.encoding import encode_frame
from somforge._schema.frames import Frame
from somforge._schema.roles import infer_role
from somforge.cli.tables.layout import check_last_row, check_unnamed_columns
from somforge.cli.tables.reading import is_pak, read_table
from somforge.cli.tables.table import ReadOptions, Table, get_default_name


def check_output(args: Namespace) -> None:
    """Reject, before any work, an output that cannot be written or would replace an input."""
    output: Path = args.output
    if not output.parent.is_dir():
        raise ValueError(f"cannot write {output}: the directory {output.parent} does not exist")
    inputs = [args.table, getattr(args, "map", args.table)]
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is an input too; give -o another name")


def load_table(args: Namespace) -> Table:
    if args.threads is not None:
        pa.set_cpu_count(args.threads)
    return read_table(args.table, ReadOptions.from_arguments(args))


def load_map(args: Namespace) -> Map:
    if not is_pak(args.map):
        return load(args.map)
    # --encoding describes the table, so it applies to the map only if both have the same format.
    som: Map = sf.pak.read_map(args.map, encoding=args.encoding if is_pak(args.table) else "utf-8")
    if som.labels is None:
        return som
    labels = [label and label.encode(errors="replace").decode() for label in som.labels.tolist()]
    return som.replace(labels=labels)


def encode_table(
    som: Map, table: Table, ignore: Sequence[str] = (), label: str | None = None
) -> NDArray[Any]:
    """Encode the table's rows for `som`. An ignored column of the map has only missing values."""
    ignored = table.find_names(ignore)
    excluded = ignored if label is None else [*ignored, table.find_name(label)]
    check_unnamed_columns(table, excluded)
    try:
        check_last_row(table)
    except ValueError as error:  # In a query, the row affects no other row's result.
        print(f"Note: {error}")
    names = som.feature_names or map(get_default_name, range(som.codebook.shape[1]))
    schema = som.schema or Schema(list(map(Column, names)))
    matches = _match_columns(schema, table, excluded)
    if absent := [name for name in matches.values() if name in ignored]:
        print(f"Features of the map that count as missing: {', '.join(absent)}")
    nulls = pa.nulls(len(table.cells))
    cells = {name: nulls if name in ignored else table.cells[name] for name in matches.values()}
    columns = [replace(column, name=matches[column.name]) for column, _ in schema.feature_groups]
    missing_values = (*schema.notation.missing_values, *table.notation.missing_values)
    notation = replace(table.notation, missing_values=missing_values)
    with table.locate_errors():
        X, notes = encode_frame(Schema(columns, notation), Frame(pa.table(cells)))
    for note in notes:
        print(f"Counted as missing in {note}")
    return X


def add_labels(
    som: Map, X: NDArray[Any], table: Table, name: str, n_threads: int | None = None
) -> Map:
    """Label the units by a column. Rows vote by index, which sorts faster than text."""
    name = table.find_name(name)
    is_verbatim = table.non_features.get(name) == "labels"
    labels, codes = read_labels(
        name, Frame(table.cells).get_cells(name), table.notation, is_verbatim
    )
    winning: Any = som.with_labels(X, np.ma.masked_less(codes, 0), n_threads=n_threads).labels
    return som.replace(labels=np.ma.masked_array(labels[winning.filled(0)], winning.mask))


def _match_columns(schema: Schema, table: Table, excluded: Sequence[str]) -> dict[str, str]:
    """Map the name of each column that has features to its name in the table."""
    used = [column.name for column, _ in schema.feature_groups]
    if table.has_header and not all(re.fullmatch(r"column \d+", name) for name in used):
        matches = dict(zip(used, map(table.find_name, used), strict=True))
        for expected, actual in matches.items():
            if actual != expected and actual in matches:
                raise ValueError(f"{table.source} has no column {expected!r}")
            if actual != expected:
                print(f"Matched in another letter case: {actual}")
        return matches
    frame = Frame(table.cells)
    remaining = [n for n in table.names if n not in excluded and n not in table.non_features]
    numeric = [
        n for n in remaining if infer_role("", frame.get_cells(n), table.notation)[0] == "number"
    ]
    all_names = [column.name for column in schema.columns]
    is_numeric = all(column.role in ("number", "boolean") for column, _ in schema.feature_groups)
    candidates = [
        (used, remaining),
        (used, numeric if is_numeric else []),
        (all_names, table.names),
    ]
    for expected_names, names in candidates:
        if len(expected_names) == len(names):
            return {name: names[expected_names.index(name)] for name in used}
    raise ValueError(
        f"the map has {len(used)} features, but {table.source} has {len(numeric)} columns of "
        "numbers. Without names they match by position; --ignore leaves columns out."
    )
