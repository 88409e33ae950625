"""CSV output, written by Arrow."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from somforge._io.files import open_atomic_writer
from somforge._schema.cells import map_columns
from somforge._schema.formatting import format_cells

_BLOCK_CELL_COUNT = 1 << 19


def write_table(cells: Any, path: Path, decimal: str) -> None:
    """Write a ``pyarrow.Table``. Text is quoted throughout if any cell needs quotes."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ";" if decimal == "," else ","
    header = pa.table([[name] for name in cells.column_names], cells.column_names)
    with open_atomic_writer(path) as file:
        for rows in (header, cells):
            for block in _format_rows(rows, separator, decimal):
                file.write(block)


def _format_rows(rows: Any, separator: str, decimal: str) -> list[Any]:
    columns = map_columns(lambda cells: format_cells(cells, decimal), rows.columns, len(rows))
    blocks = pa.table(columns, rows.column_names).to_batches(1 + _BLOCK_CELL_COUNT // len(columns))

    def format_blocks(quoting_style: str) -> list[Any]:
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style=quoting_style
        )

        def format_block(block: Any) -> Any:
            output = pa.BufferOutputStream()
            pyarrow.csv.write_csv(block, output, options)
            return output.getvalue()

        return map_columns(format_block, blocks, len(rows))

    try:
        return format_blocks("none")
    except pa.ArrowInvalid:  # A cell holds the separator, a quotation mark or a line end.
        return format_blocks("needed")
