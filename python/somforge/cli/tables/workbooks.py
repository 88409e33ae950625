"""Spreadsheets, read with calamine."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import zip_longest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from somforge.cli.tables.layout import SAMPLE_ROW_COUNT, build_table
from somforge.cli.tables.table import ReadOptions, Table

_UNCALCULATED = "#UNCALCULATED!"
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*)</v>)?'
)


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """Read one sheet. Its cells become text, so it is validated exactly as a CSV file is."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            name = options.sheet or names[0]
            if name not in names:
                raise ValueError(f"{path.name} has no sheet {name!r}; its sheets are {names}")
            sheet = book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
    except CalamineError as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None
    source = path.name
    if len(names) > 1:
        source += f" (sheet {name!r} of {names}; --sheet picks another)"
    if not (rows := sheet.to_python(skip_empty_area=False)):
        raise ValueError(f"{source} is empty")
    for letters, number in _find_uncalculated_cells(path, name):
        column = reduce(lambda index, letter: 26 * index + ord(letter) - 64, letters, 0) - 1
        rows += [[] for _ in range(number - len(rows))]
        rows[number - 1] += [""] * (column + 1 - len(rows[number - 1]))
        rows[number - 1][column] = f"{_UNCALCULATED}{letters}{number}"
    for (first_row, column), (last_row, _) in sheet.merged_cell_ranges or ():
        for row in rows[first_row + 1 : last_row + 1]:
            row[column : column + 1] = rows[first_row][column : column + 1]
    # Only cells that were typed as text show a notation. Numbers are then formatted in it.
    text = [cell for row in rows[:SAMPLE_ROW_COUNT] for cell in row if isinstance(cell, str)]
    notation = options.make_notation([pa.chunked_array([text], pa.string())])

    def format_cell(cell: Any) -> str | None:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", notation.decimal)
        return str(cell) or None

    columns = [pa.array(map(format_cell, c), pa.string()) for c in zip_longest(*rows, fillvalue="")]
    widths = np.full(len(rows), len(columns))
    table = build_table(source, pa.table(columns, [""] * len(columns)), widths, options)
    for cells in table.cells.drop_columns(list(set(table.find_names(options.ignore)))):
        for cell in cells.filter(pc.starts_with(cells, _UNCALCULATED)):
            raise ValueError(
                f"{source}, cell {str(cell).removeprefix(_UNCALCULATED)}: its formula has no "
                "calculated value. Recalculate and save the workbook in a spreadsheet program."
            )
    if len(names) > 1 and options.sheet is None and len(table.names) == 1:
        raise ValueError(f"{source} has only one column. To use it, name it with --sheet.")
    return replace(table, notation=notation)


def _find_uncalculated_cells(path: Path, sheet_name: str) -> Iterator[tuple[str, int]]:
    """Libraries write a formula with no value, or with 0 and a request to recalculate on load."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    with ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        sheet = next(e for e in ElementTree.XML(book).iter() if e.get("name") == sheet_name)
        relation_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        relations = ElementTree.XML(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(e.attrib["Target"] for e in relations if e.get("Id") == relation_id)
        content = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    cells = _FORMULA_CELL.findall(content) if b"><f" in content else []
    is_stale = re.search(rb'fullCalcOnLoad="(?:1|true)"', book)
    calculated = {column for column, _, _, value in cells if value not in (b"", b"0")}
    for column, row, attributes, value in cells:
        if not (value or b't="str"' in attributes) or (is_stale and column not in calculated):
            yield column.decode(), int(row)
