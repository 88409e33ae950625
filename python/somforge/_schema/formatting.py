"""Cells as output that a spreadsheet can open safely."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from somforge._schema.cells import Cells, decode_dictionary, is_text
from somforge._schema.numbers import cast_numbers

# A spreadsheet runs a cell that starts like a formula, unless it is only a sign or a number.
_FORMULA_START = r"^[ \t\r\n]*[-+=@]"
_SIGNED_NUMBER = r"^ *[-+][$€£¥]?[0-9.,'\x{2019}\p{Zs}]*([eE][-+]?[0-9]+)?[%$€£¥]? *$"


def format_cells(cells: Cells, decimal: str) -> Cells:
    """Convert cells to numbers or to text that a spreadsheet will not run."""
    cells = decode_dictionary(cells)
    if pa.types.is_integer(cells.type):
        return cells
    if cells.type in (pa.float32(), pa.float64()):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        return cells if decimal == "." else pc.replace_substring(cells.cast("string"), ".", decimal)
    text = cells if is_text(cells) else _convert_to_text(cells)
    numbers = cast_numbers(text)  # This is several times faster than the patterns.
    if numbers is not None and pc.all(pc.is_finite(numbers), min_count=0).as_py():
        return text
    is_formula = pc.match_substring_regex(text, _FORMULA_START)
    if not pc.any(is_formula).as_py():
        return text
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _SIGNED_NUMBER))
    return pc.if_else(is_formula, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _convert_to_text(cells: Cells) -> Cells:
    """Convert lists and records to JSON, bytes to UTF-8 or hexadecimal, and the rest by pandas."""
    if pa.types.is_nested(cells.type):
        values = cells.to_pylist()
        text = [v if v is None else json.dumps(v, ensure_ascii=False, default=str) for v in values]
    elif "binary" in str(cells.type):
        try:
            return cells.cast(pa.string())
        except pa.ArrowInvalid:
            text = [value if value is None else f"0x{value.hex()}" for value in cells.to_pylist()]
    else:
        text = cells.to_pandas().astype("string")
    return pa.chunked_array([pa.array(text, pa.large_string())])
