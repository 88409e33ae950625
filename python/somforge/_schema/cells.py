"""Arrow columns: their kinds, their cells as text, and samples of them."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.notation import Notation

Cells: TypeAlias = Any  # pyarrow.ChunkedArray; PyArrow ships no type annotations.
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_SPREADSHEET_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC!"
# In a text column, "NA" may be North America and "None" an answer.
MISSING_TEXT = ("", *f"N/A n/a NaN nan NAN NULL null <NA> \\N {_SPREADSHEET_ERRORS}".split())
MISSING_NUMBER = (*MISSING_TEXT, "NA", "Na", "na", "N/a", "Nan", "Null", "NaT", "?")
MISSING_NUMBER += ("None", "none", "NONE", "#NA")

_SAMPLE_SLICE_COUNT, _SAMPLE_SLICE_LENGTH = 50, 100
_MIN_PARALLEL_ROW_COUNT = 20_000


def is_text(cells: Cells) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def is_numeric(cells: Cells) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(is_kind(cells.type) for is_kind in kinds)


def is_date(cells: Cells) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def is_scalar(cells: Cells) -> bool:
    """Return whether the cells are text, numbers or dates, and not lists, bytes or durations."""
    return is_text(cells) or is_numeric(cells) or is_date(cells)


def decode_dictionary(cells: Cells) -> Cells:
    """Replace a dictionary-encoded column by its values."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def clean_text(cells: Cells, notation: Notation, missing_words: Sequence[str]) -> Cells:
    """Convert cells to trimmed text, with null for `missing_words` and the notation's own."""
    text = pc.utf8_trim_whitespace(cells if is_text(cells) else cells.cast(pa.string()))
    words = [*missing_words, *(word.strip() for word in notation.missing_values)]
    return pc.if_else(pc.is_in(text, pa.array(words, text.type)), None, text)


def match_cells(text: Cells, pattern: str) -> NDArray[np.bool_]:
    """Test each cell against the RE2 `pattern` as a whole. A null does not match."""
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False))


def sample_cells(cells: Cells) -> Cells:
    """Select up to 5,000 non-null cells, in runs that are spread evenly over the column."""
    if len(cells) < 2 * cells.null_count:
        cells = cells.drop_null()
    if len(cells) > _SAMPLE_SLICE_COUNT * _SAMPLE_SLICE_LENGTH:
        starts = np.linspace(0, len(cells) - _SAMPLE_SLICE_LENGTH, _SAMPLE_SLICE_COUNT, dtype=int)
        runs = (cells.slice(start, _SAMPLE_SLICE_LENGTH) for start in starts)
        cells = pa.chunked_array([chunk for run in runs for chunk in run.chunks], cells.type)
    return pa.chunked_array([cells.combine_chunks().drop_null()])


def map_columns(
    function: Callable[[_Item], _Result], columns: Iterable[_Item], row_count: int
) -> list[_Result]:
    """Apply `function` in order, on Arrow's thread count if the columns are long."""
    if row_count < _MIN_PARALLEL_ROW_COUNT:
        return list(map(function, columns))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, columns))
