"""``somforge train``."""

import math
import sys
import time
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import somforge as sf
from somforge._schema.cells import Cells, decode_dictionary, is_date, sample_cells
from somforge._schema.frames import Frame
from somforge._schema.inference import InferenceOptions, infer_schema
from somforge._schema.numbers import parse_numbers
from somforge._schema.schema import describe_column
from somforge.cli.inputs import add_labels, check_output, load_table
from somforge.cli.tables.layout import check_last_row, check_unnamed_columns
from somforge.cli.tables.reading import is_pak
from somforge.cli.tables.table import Table, format_option

# The library's default grid reaches this size at this row count, and keeps growing. The command
# stops there: single units stay visible in the report, and training costs about as much as reading.
MAX_DEFAULT_GRID, MAX_DEFAULT_GRID_ROW_COUNT = sf.Grid(32, 32), 42_000
_MAX_NAME_WIDTH = 32
_FOLD_COUNT = 5
_HELD_OUT_ROW_COUNT = 2000
_MIN_HOLDOUT_TABLE_ROW_COUNT = 100 * _HELD_OUT_ROW_COUNT
_MAX_SCORED_ROW_COUNT = 50_000


def run(args: Namespace) -> None:
    if (args.rows is None) != (args.cols is None):
        raise ValueError("give both --rows and --cols, or neither")
    grid = sf.Grid(args.rows, args.cols) if args.rows else None
    if is_pak(args.output):
        raise ValueError(
            f"the map is a NumPy archive, but {args.output.name} would be read as a SOM_PAK file: "
            "name it .npz"
        )
    check_output(args)
    table = load_table(args)
    schema, X = infer_table_schema(table, args)
    _print_columns(table, schema, X)
    if not schema.feature_scale.any():
        raise ValueError(f"{table.source}: no column's values vary, so there is nothing to map")

    if grid is None and len(X) > MAX_DEFAULT_GRID_ROW_COUNT:
        grid = MAX_DEFAULT_GRID
    start = time.perf_counter()
    options = {"feature_scale": schema.feature_scale, "seed": args.seed, "n_threads": args.threads}
    som, quality = _train_map(X, grid, options)
    seconds = time.perf_counter() - start
    if args.label is not None:
        som = add_labels(som, X, table, args.label, args.threads)
    if table.has_header or not all(map(_is_used_as_given, schema.columns)):
        som = som.replace(schema=schema)
    som.save(args.output)
    print(f"Trained {som.grid.rows} x {som.grid.cols} units in {seconds:.3f} s", flush=True)
    if quality is None and len(X) >= 2 * _FOLD_COUNT:
        max_folds = min(_FOLD_COUNT, math.ceil(_FOLD_COUNT * _HELD_OUT_ROW_COUNT / len(X)))
        quality = sf.cross_validate(
            X, som.grid, n_folds=_FOLD_COUNT, max_folds=max_folds, **options
        )
    training_errors = som.errors(X[:: 1 + len(X) // _MAX_SCORED_ROW_COUNT], n_threads=args.threads)
    _print_quality(quality, training_errors, "" if args.scale == "none" else " standard deviations")
    print(f"Wrote {args.output}")


def infer_table_schema(table: Table, args: Namespace) -> tuple[sf.Schema, NDArray[Any]]:
    """Infer the schema under the command's options, and encode the table's rows."""
    prescribed = table.find_names([*args.categorical, *args.numeric, *args.date, *args.log])
    reasons = {
        name: reason for name, reason in table.non_features.items() if name not in prescribed
    }
    excluded = dict.fromkeys(table.find_names(args.ignore), "ignored")
    if args.label is not None:
        excluded[table.find_name(args.label)] = "the label"
    reasons |= excluded
    check_unnamed_columns(table, [*excluded, *prescribed])
    check_last_row(table)
    groups = {name: table.find_names([members]) for name, members in args.group}
    options = InferenceOptions(
        ignore=list(reasons),
        categorical=table.find_names(args.categorical),
        numeric=table.find_names(args.numeric),
        dates=table.find_names(args.date),
        log=table.find_names(args.log),
        keep_fill_values=table.find_names(args.keep_fill_values),
        # A map of an array is queried with arrays, which are taken as already transformed.
        auto_log=not args.no_log and (table.has_header or args.no_header),
        weights={
            name: weight
            for names, weight in args.weight
            for name in ([names] if names in groups else table.find_names([names]))
        },
        groups=groups,
        scale=args.scale,
        max_categories=args.max_categories,
        thread_count=args.threads or 0,
    )
    with table.locate_errors(is_training=True):
        schema, X = infer_schema(Frame(table.cells), options, table.notation)
    columns = [replace(c, reason=reasons.get(c.name, c.reason)) for c in schema.columns]
    return replace(schema, columns=columns), X


def _train_map(
    X: NDArray[Any], grid: sf.Grid | None, options: dict[str, Any]
) -> tuple[sf.Map, sf.Quality | None]:
    """Train a map. A large table can spare held-out rows, which saves training a second map."""
    progress = sys.stderr.isatty()
    if len(X) < _MIN_HOLDOUT_TABLE_ROW_COUNT:
        return sf.train(X, grid, progress=progress, **options), None
    # Swapping random rows to the end, and back, splits the table without copying it.
    count = len(X) - _HELD_OUT_ROW_COUNT
    selected = np.random.default_rng(0).choice(count, _HELD_OUT_ROW_COUNT, replace=False)
    swapped = np.r_[selected, count : len(X)]
    X[swapped] = X[swapped[::-1]]
    som = sf.train(X[:count], grid, progress=progress, **options)
    quality = som.evaluate_quality(X[count:], sample_size=0, n_threads=options["n_threads"])
    X[swapped] = X[swapped[::-1]]
    return som, quality


def _print_columns(table: Table, schema: sf.Schema, X: NDArray[Any]) -> None:
    first, last = table.row_numbers[[0, -1]]
    decimal = "; the decimal mark is a comma" if table.notation.decimal == "," else ""
    missing_count = sum(np.isnan(X[:, span.start]).sum() for _, span in schema.feature_groups)
    rows = f"{len(X):,} rows ({first} to {last}) of {table.source}"
    print(f"Read {rows}; {missing_count:,} values missing{decimal}")
    lines = [("Column", "Role", "To change it")]
    for column in schema.columns:
        name = column.name if column.name.isprintable() else repr(column.name)
        role = describe_column(column).replace("ignored (ignored)", "ignored")
        lines.append((name, " ".join(role.split()), _suggest_override(column, table)))
    name_width = min(_MAX_NAME_WIDTH, max(len(name) for name, _, _ in lines))
    role_width = max(len(role) for _, role, _ in lines)
    for name, role, override in lines:
        print(f"  {name:{name_width}}  {role:{role_width}}  {override}".rstrip())
    print(f"Columns used: {', '.join(column.name for column, _ in schema.feature_groups)}")
    unused = [f"{c.name} ({c.reason})" for c in schema.columns if not c.feature_names]
    print(f"Columns left out: {', '.join(unused) or 'none'}", flush=True)


def _print_quality(
    quality: sf.Quality | None, training_errors: tuple[float, float], unit: str
) -> None:
    qe, te = training_errors
    if quality is None:
        print(f"Too few rows to hold any out. On the training rows, QE is {qe:.4f} and TE {te:.4f}")
        return
    print(
        f"Quantization error (QE): {quality.quantization_error:.4f}{unit} on held-out rows "
        f"({qe:.4f} on training rows)\n"
        f"Topographic error (TE): {quality.topographic_error:.4f} on held-out rows "
        f"({te:.4f} on training rows)\n"
        f"Explained variance: {quality.explained_variance:.1%} on held-out rows"
    )


def _suggest_override(column: sf.Column, table: Table) -> str:
    """Return the option that reverses what was inferred for `column`."""
    cells = table.cells[column.name]
    if column.role == "ignored":
        return ""
    if column.fill_values:
        option = "--keep-fill-values"
    elif column.role == "number":
        is_logged, is_like_dates = column.log_offset is not None, "Excel" in column.reason
        option = "--numeric" if is_logged else "--date" if is_like_dates else "--ignore"
    elif _has_only_numbers(cells, table):
        option = "--numeric"
    else:
        option = "--categorical" if column.role == "identifier" else "--ignore"
    return format_option(option, column.name)


def _has_only_numbers(cells: Cells, table: Table) -> bool:
    sample = decode_dictionary(sample_cells(cells))
    return not is_date(sample) and not parse_numbers(sample, table.notation).invalid_indices.size


def _is_used_as_given(column: sf.Column) -> bool:
    """Return whether a map needs no schema to find and read this column by its position."""
    if column.role == "ignored":
        return column.reason != "empty"
    is_transformed = column.log_offset is not None or bool(column.fill_values)
    return column.role in ("number", "boolean") and not is_transformed
