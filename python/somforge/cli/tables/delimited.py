"""Delimited text: detect the dialect, and split it into cells with Arrow's CSV parser."""

import gzip
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from somforge._schema.cells import match_cells
from somforge.cli.tables.layout import SAMPLE_ROW_COUNT, build_table
from somforge.cli.tables.table import ReadOptions, Table

_BLOCK_BYTES, _MAX_BLOCK_BYTES = 1 << 22, 1 << 30
# SOM Toolbox: the feature count, and the names after "#n". Labels follow each row's values.
_TOOLBOX_HEADER = re.compile(rb"(\s*\d+.*\n(?:#.*\n|\s*\n)*?)#n[ \t]+")
# ESOM: the row count, column count, column types and names, each on a line that starts with "%".
_ESOM_HEADER = re.compile(rb"((?:#.*\n|\s*\n)*(?:%\s*\d+\s*\n){2}%([\d\s]+)\n)%[ \t]*")


def read_delimited(path: Path, options: ReadOptions) -> Table:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        data = file.read()
    if options.encoding != "utf-8" or not data.isascii():
        data = data.decode(options.encoding).removeprefix("\ufeff").encode()
    if not data or data.isspace():
        raise ValueError(f"{path.name} is empty")
    if 5 * data[:1000].count(0) > len(data[:1000]):
        raise UnicodeError("more than 20% of the first 1000 bytes are NUL")
    toolbox, esom = _TOOLBOX_HEADER.match(data), _ESOM_HEADER.match(data)
    if header := toolbox or esom:
        body = re.sub(rb"(?m)^#.*", b"", data[header.end() :])
        data = header[1] + (body.replace(b"\t", b" ") if toolbox else body)
        options = replace(options, header_row=header[1].count(b"\n") + 1, pad_rows=bool(toolbox))

    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    head = "".join(islice(lines, SAMPLE_ROW_COUNT + (options.header_row or 0))).encode()
    separator = options.sep or _detect_separator(head)
    table = build_table(path.name, *_split_rows(data, head, separator), options)
    if toolbox and (unnamed := list(table.non_features)):
        cells = table.cells.rename_columns({unnamed[0]: "label"})
        labels = dict.fromkeys(["label", *unnamed[1:]], "labels")
        table = replace(table, cells=cells, non_features=labels)
    if esom:  # Type 1 is data. Type 9 is the key, and the others are labels.
        types = zip(table.names, esom[2].split(), strict=False)
        table = replace(table, non_features={n: "not data in ESOM" for n, t in types if t != b"1"})
    notation = options.make_notation(table.cells.columns)
    if notation.thousands is None and separator == ";":  # These countries write 3750 as 3.750.
        for name, cells in zip(table.names, table.cells.slice(0, SAMPLE_ROW_COUNT), strict=True):
            for index in np.flatnonzero(match_cells(cells, r" *-?[1-9]\d{0,2}\.\d{3} *")).tolist():
                advice = "Pass --decimal , if the point groups digits, or else --decimal ."
                raise table.make_error(index, name, f"'{cells[index]}' is ambiguous. {advice}")
    return replace(table, notation=notation)


def _detect_separator(head: bytes) -> str:
    """Select the one that splits most lines equally. A comma loses ties: it may be a decimal."""
    scores = {}
    for separator in "\t;|, ":
        width, count = max(_count_widths(head, separator).items(), key=lambda item: item[::-1])
        scores[separator] = count if width > 1 else 0
    best = max("\t;|,", key=scores.__getitem__)
    return best if scores[best] else " " if scores[" "] else ","


def _count_widths(head: bytes, separator: str) -> Counter[int]:
    """Count the non-empty rows by their number of cells."""
    rows, others = _parse_delimited(_prepare_text(head, separator), separator, 1, is_strict=False)
    return Counter([1] * len(rows.drop_null()) + [row.actual_columns for row in others] or [1])


def _prepare_text(data: bytes, separator: str) -> bytes:
    """Remove the padding that Arrow would read as cells, or that would hide an opening quote."""
    if not separator.isascii():
        return data.replace(separator.encode(), b"\x1f")
    if separator == " ":
        parts = (b"\n" + data + b"\n").split(b'"')
        for index in range(0, len(parts), 2):  # Even parts are outside quotes.
            for padded, plain in [(b"  ", b" "), (b"\n ", b"\n"), (b" \r", b"\r"), (b" \n", b"\n")]:
                while padded in parts[index]:
                    parts[index] = parts[index].replace(padded, plain)
        return b'"'.join(parts)[1:]
    if b'"' in data and separator.encode() + b' "' in data:
        return re.sub(rb'("[^"]*")|(?<=%s) +(?=")' % re.escape(separator.encode()), rb"\1", data)
    return data


def _split_rows(data: bytes, head: bytes, separator: str) -> tuple[Any, Any]:
    """Return every row, padded with nulls, and each row's number of cells."""
    width_counts, is_quoted = _count_widths(head, separator), b'"' in data
    modal_width, max_width = width_counts.most_common(1)[0][0], max(width_counts)
    data = _prepare_text(data, separator) + (b"\n\n" if is_quoted else b"")
    try:
        rows, others = _parse_delimited(data, separator, modal_width)
    except pa.ArrowInvalid:  # Only a serial parse reports the numbers of rows of another width.
        rows, others = _parse_delimited(data, separator, modal_width, is_strict=False)
    widths, parts = np.full(len(rows) + len(others), modal_width), {modal_width: rows}
    widths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
    # The appended empty row is the last one, unless an open quote has absorbed it.
    if is_quoted and (widths[-1] != modal_width or any(cells[-1].is_valid for cells in rows)):
        raise pa.ArrowInvalid(f"row {len(widths)}: a quotation mark is never closed")
    get_width = attrgetter("actual_columns")
    for width, group in groupby(sorted(others, key=get_width), get_width):
        part = _parse_delimited(
            "".join(r.text + "\n" for r in group).encode(), separator, width, False
        )[0]
        # One column holds all excess cells, so that one long row cannot widen every row.
        excess = [pc.coalesce(*part.columns[max_width:])] if width > max_width else []
        parts[width] = pa.table(
            part.columns[:max_width] + excess, part.column_names[: max_width + 1]
        )
    rows = pa.concat_tables(map(parts.get, sorted(parts)), promote_options="default")
    return rows.take(np.argsort(np.argsort(widths, kind="stable"))) if others else rows, widths


def _parse_delimited(
    data: bytes, separator: str, width: int, is_strict: bool = True
) -> tuple[Any, list[Any]]:
    """Return the rows of `width` cells, as text, and the others, for which `is_strict` raises."""
    others: list[Any] = []
    types = dict.fromkeys(map(str, range(width)), pa.string())
    block_size = _BLOCK_BYTES if is_strict else min(len(data) + 1, _MAX_BLOCK_BYTES)
    # The scalar is a copy: Arrow's threads must not hold memory that Python owns.
    return pyarrow.csv.read_csv(
        pa.BufferReader(pa.scalar(data, pa.large_binary()).as_buffer()),
        pyarrow.csv.ReadOptions(
            use_threads=is_strict, block_size=block_size, column_names=[*types]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator if separator.isascii() else "\x1f",
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=None if is_strict else lambda row: others.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
    ), others
