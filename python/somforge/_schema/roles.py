"""Rules that infer a column's role from its name and its cells."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.cells import (
    MISSING_NUMBER,
    Cells,
    clean_text,
    decode_dictionary,
    is_date,
    is_scalar,
    is_text,
    match_cells,
    sample_cells,
)
from somforge._schema.columns import Role
from somforge._schema.dates import DATE_PATTERN, convert_compact_dates
from somforge._schema.notation import Notation
from somforge._schema.numbers import (
    CURRENCY,
    NUMBER_PATTERN,
    Numbers,
    cast_numbers,
    get_range,
    parse_numbers,
)

# Names are matched as lowercase words: "CustomerID" is "customer id".
_ID_NAME = re.compile(r"^(?:id|uuid|guid)\b|\b(?:id|uuid|guid|identifier)$|^unnamed 0$")
# These name an identifier only if no value repeats. "id" may end a word, except an English one.
_KEY_NAME = re.compile(
    r"(?<!ac|ip|pa|gr|qu|ol|lu|um|ap|ro|co)(?<!val)(?<!\b[abm])id$"
    r"|^(?:index|idx|row|record|case|subject|participant|respondent|account|serial)$"
    r"|(?:\b(?:no|nr|num|key|code|ref)|number|phone)$"
)
_POSTCODE_NAME = re.compile(r"\b(?:zip|zip ?code|post(?:al)? ?code|plz|fips)$")
_DATE_NAME = re.compile(r"\b(?:date|datum|fecha|dob|timestamp|datetime)\b|(?<!up)date$| (?:at|on)$")
# Also a number with a unit ("39.1 mm") or after a word ("about 39.1", but not "Site 12").
_NUMBER_LIKE = (
    rf"{NUMBER_PATTERN}(?:[^\s\d.,][^\s\d]{{0,5}}[23]?|\s\S{{1,12}})?|\D{{1,8}}\s\d+[.,]\d+"
)
_DOTTED_CODE = r"\d+(?:\.\d+){2,}"  # A version or an IP address.
_MAX_LEVEL_COUNT = 20  # More distinct integers than this are no list of levels.
_MIN_ROW_COUNT = 20  # In fewer rows, distinct or consecutive values are no evidence.
_EXCEL_DATES = 3_654, 55_153  # 1910 to 2050.
_RECENT_EXCEL_DATES = 32_874, 51_136  # 1990 to 2040.
_UNIX_SECONDS = 3e8, 2.6e9  # 1979 to 2052.


def infer_role(name: str, cells: Cells, notation: Notation) -> tuple[Role, str]:
    """Return a role, and its reason, from a sample. `refine_number_role` completes "number"."""
    is_dictionary = pa.types.is_dictionary(cells.type)
    cells = decode_dictionary(cells)
    if not is_scalar(cells):
        return "ignored", f"type {cells.type}"
    if is_date(cells):
        return "date", ""
    if not is_text(cells):
        return "category" if is_dictionary else "number", ""
    if _ID_NAME.search(_split_name(name)) and not match_cells(cells[:1000], r"\d+[.,]\d+").any():
        return "identifier", "named as an ID"
    if is_dictionary:
        return "category", ""
    text = sample_cells(cells)
    if cast_numbers(text) is None:
        text = clean_text(text, notation, MISSING_NUMBER).drop_null()
        if not len(text):  # The sample missed the values, or there are none.
            text = sample_cells(clean_text(cells, notation, MISSING_NUMBER))
        text = pa.chunked_array([text.combine_chunks()])
        if (role := _infer_text_role(text, notation)) is not None:
            return role
    has_leading_zeros = (
        pc.all(pc.ascii_is_decimal(text)).as_py() and match_cells(text, r"0\d+").any()
    )
    return _infer_label_role(text, "leading zeros") if has_leading_zeros else ("number", "")


def refine_number_role(name: str, numbers: Numbers, cells: Cells) -> tuple[Role, str]:
    """Decide whether a column of numbers holds quantities, booleans, identifiers or dates."""
    words, values = _split_name(name), numbers.values
    low, high = get_range(values)
    if np.isnan(low):
        return "ignored", "empty"
    if numbers.unit:
        return "number", ""
    if _DATE_NAME.search(words):
        if _is_within(low, high, _EXCEL_DATES):
            return "date", "Excel serial numbers"
        if any(_is_within(low / factor, high / factor, _UNIX_SECONDS) for factor in (1, 1000)):
            return "date", "Unix time"
    if not _is_integral(values[:100]) or not _is_integral(values):
        return "number", ""
    values = values[~np.isnan(values)]
    if _ID_NAME.search(words):
        return "identifier", "named as an ID"
    if (low, high) == (0, 1):
        return "boolean", ""
    if _is_within(low, high, (19000101, 21001231)) and _are_compact_dates(values):
        return "date", "yyyymmdd"
    if _POSTCODE_NAME.search(words):
        return _infer_label_role(sample_cells(cells), "named as a postal code")
    if len(values) >= _MIN_ROW_COUNT:
        is_counter = high - low == len(values) - 1 and (low in (0, 1) or len(values) > 500)
        if is_counter and _are_distinct(values):
            return "identifier", "counts the rows"
        if max(-low, high) > 2**53 and high < 2**64 and not pa.types.is_floating(cells.type):
            return "identifier", "64-bit integers"
        if _KEY_NAME.search(words) and _are_distinct(values):
            return "identifier", "distinct integers, named as a key"
    if _is_within(low, high, _RECENT_EXCEL_DATES) and low < high:
        return "number", "or dates as Excel serial numbers"
    return "number", ""


def _infer_text_role(text: Cells, notation: Notation) -> tuple[Role, str] | None:
    """Return the role of non-missing text, or None if it is meant as numbers.

    Distinct values are counted, so that a few numbers among many "n.d." are still noticed. A column
    that is meant as numbers has to parse, so a typing error never turns it into categories.
    """
    distinct = pa.chunked_array([text.unique()])
    if 2 * match_cells(distinct, DATE_PATTERN).sum() > len(distinct):
        return "date", ""
    numbers = parse_numbers(distinct, notation)
    invalid_count = len(numbers.invalid_indices)
    if not invalid_count and re.fullmatch(f"{CURRENCY}|%|", numbers.unit):
        return None
    is_number_like = match_cells(distinct, _NUMBER_LIKE) & ~match_cells(distinct, _DOTTED_CODE)
    number_count = int(is_number_like.sum())
    word_count = len(distinct) - number_count
    has_ranges = match_cells(distinct, r".*\d\D{0,3}(?:-|\x{2013}|to) ?\D?\d.*").sum() > 1
    if has_ranges and number_count <= _MAX_LEVEL_COUNT:
        return _infer_label_role(text)
    if word_count > min(3 * number_count, _MAX_LEVEL_COUNT):
        return _infer_label_role(text)
    # A few integers with words are levels: "12 months", or 0, 1, 2, "3+", or 2, 4, "more".
    has_fractions = match_cells(distinct.filter(is_number_like), r".*\d[.,]\d.*").any()
    plain_count = int(match_cells(distinct, r"[-+]?\d+").sum())
    has_placeholder = word_count == 1 and plain_count == number_count >= 3
    is_mostly_distinct = 2 * plain_count > len(text)
    if has_fractions or has_placeholder or is_mostly_distinct:
        return None
    if number_count <= _MAX_LEVEL_COUNT:
        return _infer_label_role(text)
    has_one_unit = numbers.unit and 10 * invalid_count < len(distinct)
    return None if has_one_unit or 2 * plain_count > len(distinct) else _infer_label_role(text)


def _infer_label_role(cells: Cells, reason: str = "") -> tuple[Role, str]:
    """Tell categories from identifiers and free text, whose values hardly repeat."""
    distinct_count = pc.count_distinct(cells).as_py()
    is_unique = distinct_count == len(cells) > 3
    if is_unique or distinct_count > max(2 * _MAX_LEVEL_COUNT, len(cells) // 2):
        return "identifier", reason or "mostly distinct text"
    return "category", reason


def _split_name(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^ID)(?=[A-Z][a-z])", " ", name)
    return re.sub(r"[\W_]+", " ", words).strip().lower()


def _is_within(low: float, high: float, bounds: tuple[float, float]) -> bool:
    return bool(bounds[0] <= low and high <= bounds[1])


def _is_integral(values: NDArray[Any]) -> bool:
    return not (np.abs(values - np.rint(values)) > 0).any()


def _are_distinct(values: NDArray[Any]) -> bool:
    return len(np.unique(values)) == len(values)


def _are_compact_dates(values: NDArray[Any]) -> bool:
    return not np.isnan(convert_compact_dates(values)).any()
