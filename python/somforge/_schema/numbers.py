"""Columns as numbers. Text may have digit groups, a currency, a percent sign or a unit."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.cells import (
    MISSING_NUMBER,
    Cells,
    clean_text,
    is_numeric,
    is_text,
    match_cells,
    sample_cells,
)
from somforge._schema.notation import Notation, make_cell_error

_CURRENCY_CODES = (
    "USD EUR GBP JPY CNY RMB CHF CAD AUD NZD INR KRW BRL MXN SEK NOK DKK PLN CZK HUF RUB TRY ZAR "
    "SGD HKD TWD THB IDR MYR PHP VND AED SAR ILS EGP NGN KES ARS CLP COP UAH RON kr Rs zł"
)
CURRENCY = "|".join(["[A-Z]{0,2}[$€£¥￥₹₩₽₺₪₫₱₦฿]", *_CURRENCY_CODES.split()])
# What surrounds the digits, which "#" replaces. Parentheses or a final minus mean a negative.
_AFFIXES = re.compile(
    rf"(?P<before>[-+\u2212\u2013(]?)\s*(?P<currency>{CURRENCY})?\s*(?P<after>[-+\u2212\u2013(]?)#"
    rf"\s*(?P<unit>{CURRENCY}|%|(?:°|[^\W\d_])(?:[^\W\d]|[/.°]){{0,11}}[23]?)?(?P<closing>[-)]?)"
)
_GROUP_MARKS = r"\p{Zs}'\x{2019}"
# A number in any notation, also with a qualifier, a currency or a percent sign.
NUMBER_PATTERN = (
    rf"(?:[<>~\x{{2264}}\x{{2265}}(']=?)? ?[-+\x{{2212}}]?(?:{CURRENCY})?[-\p{{Zs}}]?[.,]?\p{{Nd}}"
    rf"[\p{{Nd}}.,\x{{ff0e}}{_GROUP_MARKS}]*(?:[eEdD][-+]?\d+)?(?:{CURRENCY}|%)?\)?"
)
_BOOLEAN_WORDS = ["false", "true"]
_TRIAL_CELL_COUNT = 200
_MAX_SAMPLED_COLUMN_COUNT = 200


class Numbers(NamedTuple):
    values: NDArray[Any]  # float32 or float64; NaN for missing and invalid cells.
    invalid_indices: NDArray[np.intp] = np.empty(0, np.intp)
    unit: str = ""


def _detect_decimal_mark(columns: Iterable[Cells]) -> str | None:
    """Return the mark that the text cells imply, or None if they allow both.

    ``39,1`` and ``1.234,5`` imply a comma, and ``$1,200`` a point. ``3,750`` implies neither.
    If both marks are implied, the one with more distinct cells is returned.
    """
    texts = islice(filter(is_text, columns), _MAX_SAMPLED_COLUMN_COUNT)
    samples = [sample_cells(cells).chunk(0).cast(pa.string()).unique() for cells in texts]
    text = pa.chunked_array(samples, pa.string())
    counts = {}
    for mark, other in (".,", ",."):
        implied = (
            rf"(?:\d*[{mark}](?:\d\d?|\d{{4,}})|(?:0|\d{{4,}})[{mark}]\d+)(?:[eE][-+]?\d+)?"
            rf"|\d{{1,3}}(?:[{other}{_GROUP_MARKS}]\d{{2,3}})+[{mark}]\d+"
            rf"|\d{{1,3}}(?:[{other}]\d{{3}}){{2,}}"
        )
        pattern = rf"[-+\x{{2212}}( ]*(?:{CURRENCY})?[-\p{{Zs}}]*(?:{implied})[^\d.,]{{0,6}}"
        if mark == ".":
            pattern += r"|[-( ]*(?:[$£¥₹]|USD|GBP) ?\d[\d,.]*[) ]*"
        counts[mark] = np.count_nonzero(match_cells(text, pattern))
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def detect_notation(
    columns: Iterable[Cells], decimal: str | None = None, thousands: str | None = None
) -> Notation:
    """Complete the given marks: a point and a comma imply each other, or `columns` decide."""
    other_marks: dict[str | None, str] = {".": ",", ",": "."}
    decimal = decimal or other_marks.get(thousands) or _detect_decimal_mark(columns)
    return Notation(decimal or ".", thousands or other_marks.get(decimal))


def cast_numbers(text: Cells) -> Cells | None:
    """Convert text such as ``-1.5e3`` exactly, or return None if a cell has another form."""
    with suppress(pa.ArrowInvalid):
        text[:_TRIAL_CELL_COUNT].cast(pa.float64())  # A cast visits every cell before it fails.
        return text.cast(pa.float64())
    return None


def parse_numbers(cells: Cells, notation: Notation) -> Numbers:
    """Parse a column, and list the cells that are neither a number nor missing."""
    if is_numeric(cells):
        is_narrow = cells.type in (pa.float16(), pa.float32())
        return Numbers(cells.cast(pa.float32() if is_narrow else pa.float64(), False).to_numpy())
    if (numbers := _cast_in_notation(cells, notation) if is_text(cells) else None) is not None:
        return Numbers(numbers.to_numpy())
    text = clean_text(cells, notation, MISSING_NUMBER)
    if (numbers := _cast_in_notation(text, notation)) is not None:
        return Numbers(numbers.to_numpy())
    encoded = pc.dictionary_encode(text.combine_chunks(), null_encoding="encode")
    indices = encoded.indices.to_numpy()
    values, unit = _parse_formatted(encoded.dictionary, np.bincount(indices), notation)
    is_invalid = np.isnan(values) & np.asarray(encoded.dictionary.is_valid())
    return Numbers(values[indices], np.flatnonzero(is_invalid[indices]), unit)


def read_numbers(name: str, cells: Cells, notation: Notation) -> Numbers:
    """Parse the column `name`, and raise `CellError` for an invalid or infinite cell."""
    numbers = parse_numbers(cells, notation)
    if (invalid := numbers.invalid_indices).size:
        others = f" (nor are {invalid.size - 1:,} more in that column)" if invalid.size > 1 else ""
        description = f"is not a number{numbers.unit and ' in ' + numbers.unit}{others}"
        raise make_cell_error(name, invalid[0], cells[invalid[0]], "number", description)
    values = mask_values(numbers.values, _parse_missing_values(notation))
    if (is_infinite := np.isinf(values)).any():
        index = int(is_infinite.argmax())
        raise make_cell_error(name, index, cells[index], "infinite", "is infinite")
    return numbers._replace(values=values)


def get_range(values: NDArray[Any]) -> tuple[Any, Any]:
    """Return the minimum and maximum of the values that are not NaN, or NaN if there are none."""
    return np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)


def mask_values(values: NDArray[Any], missing_values: Iterable[float]) -> NDArray[Any]:
    """Replace `missing_values`, compared in the precision of `values`, by NaN."""
    with np.errstate(over="ignore"):
        markers = np.array(list(missing_values), values.dtype)
    return np.where(np.isin(values, markers), np.nan, values) if markers.size else values


def _parse_missing_values(notation: Notation) -> Iterable[float]:
    for word in notation.missing_values:
        with suppress(ValueError):
            yield float(word.replace(notation.decimal, "."))


def _cast_in_notation(text: Cells, notation: Notation) -> Cells | None:
    if notation.decimal == ".":
        return cast_numbers(text)
    # A point is no decimal mark here, so it must make the cast fail.
    text = pc.replace_substring(text, ".", "_")
    return cast_numbers(pc.replace_substring(text, notation.decimal, "."))


def _parse_formatted(
    text: Cells, counts: NDArray[np.intp], notation: Notation
) -> tuple[NDArray[np.float64], str]:
    """Parse distinct cells that occur `counts` times. Returns NaN where invalid, and the unit."""
    decimal = f"\\x{{{ord(notation.decimal):x}}}"
    thousands = f"\\x{{{ord(notation.thousands):x}}}" if notation.thousands else ""
    group = f"[{_GROUP_MARKS}{thousands}]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d\d)*(?:{group}\d{{3}})+|\d+"  # 12,34,567 is Indian.
    digits = rf"(?:(?:{whole})(?:{decimal}\d*)?|{decimal}\d+)(?:[eE][-+]?\d+)?"
    parts = pc.extract_regex(
        text, rf"^(?P<prefix>[^\d.,]{{0,8}})(?P<digits>{digits})(?P<suffix>\D{{0,14}}[23]?)$"
    )
    prefixes, digit_text, suffixes = parts.flatten()
    digit_text = pc.replace_substring_regex(digit_text, group, "")
    magnitudes = pc.replace_substring(digit_text, notation.decimal, ".").cast(pa.float64())

    affixes = pc.binary_join_element_wise(prefixes, suffixes, pa.scalar("#", text.type))
    affixes = pc.dictionary_encode(affixes, null_encoding="encode")
    indices = affixes.indices.to_numpy()
    signs, units = zip(*map(_parse_affixes, affixes.dictionary.to_pylist()), strict=True)
    unit_counts: Counter[str] = Counter()
    for sign, unit, count in zip(signs, units, np.bincount(indices, counts), strict=True):
        unit_counts[unit] += count if sign else 0
    # A currency sign is optional. Any other unit must be the same in every cell.
    currencies = [unit for unit, _ in unit_counts.most_common() if re.fullmatch(CURRENCY, unit)]
    unit = currencies[0] if currencies else unit_counts.most_common(1)[0][0]
    is_valid = np.isin(units, [unit, ""] if currencies else [unit]) & np.not_equal(signs, 0)
    values = np.asarray(magnitudes) * np.where(is_valid, signs, np.nan)[indices]
    booleans = np.asarray(pc.index_in(pc.utf8_lower(text), pa.array(_BOOLEAN_WORDS, text.type)))
    return np.where(np.isnan(booleans), values / (100 if unit == "%" else 1), booleans), unit


def _parse_affixes(affixes: str | None) -> tuple[int, str]:
    """Return the sign, which is 0 for invalid affixes, and the unit."""
    match = _AFFIXES.fullmatch(affixes or "")
    if not match or (match["currency"] and match["unit"]):
        return 0, ""
    sign = match["before"] + match["after"] + match["closing"]
    if sign not in ("", "+", "-", "\u2212", "\u2013", "()"):
        return 0, ""
    return 1 if sign in ("", "+") else -1, match["currency"] or match["unit"] or ""
