"""Columns as dates, in days since 1970-01-01 UTC."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.cells import MISSING_NUMBER, Cells, clean_text, is_date, match_cells
from somforge._schema.notation import Notation, make_cell_error
from somforge._schema.numbers import parse_numbers

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR_LAST = r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b"
DATE_PATTERN = (
    r"(?i)(?:[a-z]{3,9},? )?"  # A weekday.
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_YEAR_LAST}"
    r"|\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d"
    rf"|{_DAY}[- /]?{_MONTH}[- /,]*\d\d(?:\d\d)?|{_MONTH}[- ](?:{_DAY},? )?\d{{4}})"
    r"(?:[T ,]+\d\d?:\d\d.*)?"
)
_SECONDS_PER_DAY = 86_400
_EXCEL_EPOCH_OFFSET = 25_569  # Excel's serial number of 1970-01-01.
# Databases write 0001-01-01 and 9999-12-31 for an open interval.
_MIN_DAY, _MAX_DAY = np.array(["0002", "9999"], "M8[D]").astype(int)


def read_dates(
    name: str, cells: Cells, notation: Notation, default_day_first: bool | None = None
) -> tuple[NDArray[np.float64], bool | None]:
    """Parse the column `name`, and raise `CellError` for an invalid or ambiguous cell.

    Returns the days, and whether the day preceded the month in dates such as 13/02/2024.
    `default_day_first` applies if neither `notation` nor any cell determines that.
    """
    day_first = None
    if is_date(cells):
        days = _convert_timestamps(cells)
    else:
        text = clean_text(cells, notation, MISSING_NUMBER)
        if parse_numbers(text[:1000], notation).invalid_indices.size or not len(text):
            days, day_first = _parse_text(name, text, notation.day_first, default_day_first)
        else:
            numbers = parse_numbers(text, notation)
            days = convert_date_numbers(numbers.values)
        if (is_invalid := np.isnan(days) & np.asarray(text.is_valid())).any():
            index = int(is_invalid.argmax())
            raise make_cell_error(name, index, text[index], "date", "is not a date")
    return np.where((days >= _MIN_DAY) & (days < _MAX_DAY), days, np.nan), day_first


def convert_date_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Convert Excel serial numbers, yyyymmdd, and Unix seconds or milliseconds, by magnitude."""
    values = values.astype(np.float64)
    days: NDArray[np.float64] = np.select(
        [values < 1e7, values < 1e8, values < 1e11, values < 1e14],
        [
            values - _EXCEL_EPOCH_OFFSET,
            convert_compact_dates(values),
            values / _SECONDS_PER_DAY,
            values / (1000 * _SECONDS_PER_DAY),
        ],
        np.nan,
    )
    return days


def convert_compact_dates(values: NDArray[Any]) -> NDArray[np.float64]:
    """Convert numbers of the form yyyymmdd. Any other number gives NaN."""
    digits = np.where((values >= 1e7) & (values < 1e8), values, 0).astype(np.int64)
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    months = (12 * (year - 1970) + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    is_valid = (digits == values) & (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    return np.where(is_valid, days.astype(np.float64), np.nan)


def convert_to_datetimes(days: NDArray[Any]) -> NDArray[np.datetime64]:
    """Convert days to ``datetime64[s]``, with NaT for NaN."""
    return np.asarray(np.round(days.astype(np.float64) * _SECONDS_PER_DAY).astype("M8[s]"))


def _convert_timestamps(cells: Cells) -> NDArray[np.float64]:
    microseconds = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    values: NDArray[np.float64] = np.asarray(microseconds.cast(pa.float64(), safe=False))
    return values / (1e6 * _SECONDS_PER_DAY)


def _parse_text(
    name: str, text: Cells, day_first: bool | None, default_day_first: bool | None
) -> tuple[NDArray[np.float64], bool | None]:
    with suppress(pa.ArrowInvalid):
        text[:100].cast(pa.timestamp("us"))  # A cast visits every cell before it fails.
        return _convert_timestamps(text.cast(pa.timestamp("us"))), None
    import pandas as pd

    encoded = pc.dictionary_encode(text.combine_chunks(), null_encoding="encode")
    indices, dates = encoded.indices.to_numpy(), encoded.dictionary
    dates = pc.if_else(match_cells(dates, DATE_PATTERN), dates, None)
    # Two-digit years are 1969 to 2068, as in POSIX.
    for years, century in ((r"69|[7-9]\d", "19"), (r"\d\d", "20")):
        pattern = rf"^(\d\d?[-/.]\d\d?[-/.])({years})\b"
        dates = pc.replace_substring_regex(dates, pattern, rf"\1{century}\2")
    fields = pc.extract_regex(dates, r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.]")
    if fields.null_count < len(fields):
        first, marks, second = fields.flatten()
        first, second = (np.asarray(field.cast(pa.float64())) for field in (first, second))
        if day_first is None:
            # No country writes month.day.year.
            if (first > 12).any() or (second > 12).any() or "." in marks.unique().to_pylist():
                day_first = bool(np.sum(first > 12) >= np.sum(second > 12))
            elif default_day_first is None and (is_ambiguous := abs(first - second) > 0).any():
                index = int(is_ambiguous[indices].argmax())
                description = "could be day/month/year or month/day/year"
                raise make_cell_error(name, index, text[index], "date_order", description)
            else:
                day_first = default_day_first
        dates = pc.if_else((second if day_first else first) > 12, None, dates)
        iso_form = r"\3-\2-\1" if day_first else r"\3-\1-\2"
        dates = pc.replace_substring_regex(dates, f"^{_YEAR_LAST}", iso_form)
    timestamps = pd.to_datetime(dates.to_pandas(), errors="coerce", format="mixed", utc=True)
    return _convert_timestamps(pa.array(timestamps))[indices], day_first
