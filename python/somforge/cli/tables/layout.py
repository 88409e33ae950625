"""From the rows of a text file or a sheet to a `Table`: find the header, and validate the rows."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.cells import MISSING_NUMBER, match_cells
from somforge._schema.numbers import NUMBER_PATTERN
from somforge.cli.tables.table import ReadOptions, Table, get_default_name

SAMPLE_ROW_COUNT, _SAMPLE_COLUMN_COUNT = 200, 200
_SUMMARY_LABEL = re.compile(r"\s*(grand )?(totals?|sum|mean|average):?\s*", re.IGNORECASE)


def build_table(source: str, rows: Any, widths: NDArray[np.intp], options: ReadOptions) -> Table:
    """Build the table from all `rows` of a file, which had `widths` cells before padding."""
    is_kept = np.zeros(len(rows), bool)
    for column in rows.columns:
        if not is_kept.all():
            is_kept |= ~np.asarray(pc.utf8_is_space(column).fill_null(True))
    is_kept[[number - 1 for number in options.skip_row if number <= len(rows)]] = False
    header_row = options.header_row or 0
    if not (header_row or options.no_header):
        header_row = _find_header(source, rows, is_kept, options.na)
    if header_row > len(rows):
        raise ValueError(f"{source} has no row {header_row}")
    header = [(cells[header_row - 1].as_py() or "").strip() for cells in rows if header_row]
    is_kept[:header_row] = False
    if not len(indices := np.flatnonzero(is_kept)):
        raise ValueError(f"{source} has no rows of data")
    if header[:1] == ["#"] and widths[indices].max() < widths[header_row - 1]:
        header = header[1:]  # The comment mark of numpy.savetxt, split off by a space.
    is_contiguous = indices[-1] - indices[0] < len(indices)
    cells = rows.slice(indices[0], len(indices)) if is_contiguous else rows.filter(is_kept)

    modal_width = len(rows.columns) if options.pad_rows else np.bincount(widths[indices]).argmax()
    names = header or list(map(get_default_name, range(modal_width)))
    expected_width = max((index + 1 for index, name in enumerate(names) if name), default=0)
    if (short := indices[widths[indices] < expected_width] + 1).size and not options.pad_rows:
        raise ValueError(
            f"{source}, row {short[0]} has fewer than {expected_width} cells. If it lacks only its "
            f"last ones, pass --pad-rows. To leave it out, pass --skip-row {short[0]}."
        )
    columns: dict[str, Any] = {}
    unnamed: dict[str, str] = {}
    for index, (name, column) in enumerate(zip_longest(names, cells.columns)):
        if name in columns:
            raise ValueError(
                f"{source}, row {header_row}: several columns are named {name!r}. "
                "Rename them, or give the row of names with --header-row."
            )
        if name or column.null_count < len(column):
            columns[name or get_default_name(index)] = column
            unnamed |= {} if name else {get_default_name(index): "no name"}
    notation = options.make_notation()
    return Table(source, pa.table(columns), indices + 1, notation, bool(header), unnamed)


def check_unnamed_columns(table: Table, accepted: Sequence[str]) -> None:
    """Only a first column, of row names, may lack a name. Elsewhere cells may have shifted."""
    for name in table.names[1:]:
        if table.non_features.get(name) == "no name" and name not in accepted:
            index = pc.index(table.cells[name].is_valid(), True).as_py()
            message = (
                "it has a value but no name, so the cells may be out of step with the names. "
                f"Add the name to the header, or correct or --skip-row {table.row_numbers[index]}."
            )
            raise table.make_error(index, name, message)


def check_last_row(table: Table) -> None:
    """Reject a last row that is labeled as a total, or is a single cell below a blank row."""
    row = {name: cell for name, cell in table.cells[-1:].to_pylist()[0].items() if cell is not None}
    is_note = len(row) == 1 < len(table.names) and np.diff(table.row_numbers[-2:]).sum() > 1
    for name, cell in row.items():
        is_text = isinstance(cell, str) and table.non_features.get(name) != "labels"
        is_summary = is_text and (_SUMMARY_LABEL.fullmatch(cell) or (is_note and " " in cell))
        if is_summary and pc.index(table.cells[name], cell).as_py() == len(table.cells) - 1:
            advice = f"Pass --skip-row {table.row_numbers[-1]} to leave the row out"
            raise table.make_error(-1, name, f"{cell!r} looks like a summary or a note. {advice}.")


def _find_header(source: str, rows: Any, is_kept: NDArray[np.bool_], na: Sequence[str]) -> int:
    """Return the number of the fullest row above the first row of numbers."""
    head = rows.select(range(min(rows.num_columns, _SAMPLE_COLUMN_COUNT)))[:SAMPLE_ROW_COUNT]
    text = pc.utf8_trim_whitespace(pa.chunked_array(c.combine_chunks() for c in head.columns))
    is_filled = np.invert(pc.is_in(text.fill_null(""), pa.array([*MISSING_NUMBER, *na])))
    is_filled, is_value = np.reshape(
        [is_filled, match_cells(text, NUMBER_PATTERN)], (2, -1, len(head))
    )
    is_filled &= is_kept[: len(head)]
    is_value &= is_filled
    # Titles and comments fill few of the columns that most rows fill, or many that they do not.
    is_usual = 2 * is_filled.sum(axis=1) > is_filled.any(axis=0).sum()
    is_usual = is_usual if is_usual.any() else is_filled.any(axis=1)
    is_wide = 2 * is_filled[is_usual].sum(axis=0) > is_usual.sum()
    is_numeric = is_value.any(axis=1) & (2 * is_value.sum(axis=1) >= is_filled.sum(axis=1))
    is_data = is_wide & (2 * is_value[is_numeric].sum(axis=0) > is_numeric.sum())
    candidates = np.flatnonzero(is_wide[: is_data.argmax() if is_data.any() else None])
    if not len(candidates):
        raise ValueError(
            f"{source}: found no row of column names above the numbers. If the names are numbers, "
            f"pass --header-row {is_wide.argmax() + 1}. If there are none, pass --no-header."
        )
    is_comment = match_cells(head.column(0), r"(?s)\s*(?:#|//).*")
    # The first cell does not count: above row names it is often empty.
    return 1 + int(max(candidates, key=lambda row: (not is_comment[row], is_filled[1:, row].sum())))
