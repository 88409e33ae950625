"""A table's cells with their location in the file, and the options for reading it."""

import shlex
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from somforge._schema.frames import find_column_name
from somforge._schema.notation import CellError, Notation
from somforge._schema.numbers import detect_notation, parse_numbers

_MARKS = {"--thousands ,": Notation(".", ","), "--decimal ,": Notation(",", ".")}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name."""

    encoding: str = "utf-8"
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_order: str | None = None
    na: Sequence[str] = ()
    sheet: str | None = None
    skip_row: Sequence[int] = ()
    pad_rows: bool = False
    header_row: int | None = None
    no_header: bool = False
    ignore: Sequence[str] = ()

    @classmethod
    def from_arguments(cls, args: Namespace) -> "ReadOptions":
        return cls(**{field.name: getattr(args, field.name) for field in fields(cls)})

    def make_notation(self, columns: Iterable[Any] = ()) -> Notation:
        """Build the notation. The text of `columns` decides the marks that no option gives."""
        notation = detect_notation(columns, self.decimal, self.thousands)
        day_first = None if self.date_order is None else self.date_order == "dmy"
        return replace(notation, day_first=day_first, missing_values=tuple(self.na))


@dataclass(frozen=True)
class Table:
    source: str  # The file's name, for messages.
    cells: Any  # pyarrow.Table. Cells of a text file or a workbook are text, as spelled there.
    row_numbers: NDArray[np.intp]  # Counted from 1, as a spreadsheet shows the file.
    notation: Notation
    has_header: bool = True
    non_features: Mapping[str, str] = field(default_factory=dict)  # Column name -> reason.

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.column_names)

    def find_name(self, name: str) -> str:
        is_exact = self.cells.schema.get_field_index(name) >= 0
        return name if is_exact else find_column_name(self.names, name, self.source)

    def find_names(self, arguments: Sequence[str]) -> list[str]:
        """Resolve option values, each of which is one column name or a list: a,b,c."""
        lists = ([text] if text in self.names else text.split(",") for text in arguments)
        return [self.find_name(name) for names in lists for name in names]

    def make_error(self, row_index: int, name: str, message: str) -> ValueError:
        row = self.row_numbers[row_index]
        return ValueError(f"{self.source}, row {row}, column {name!r}: {message}")

    @contextmanager
    def locate_errors(self, *, is_training: bool = False) -> Iterator[None]:
        """Restate a `CellError` with the file's row number and the options that resolve it."""
        try:
            yield
        except CellError as error:
            advice = self._suggest_options(error, is_training)
            message = f"{error.cell[:80]!r} {error.description}. {advice}"
            raise self.make_error(error.row_index, error.column, message) from None
        except ValueError as error:
            raise ValueError(f"{self.source}: {error}") from None

    def _suggest_options(self, error: CellError, is_training: bool) -> str:
        row, na = self.row_numbers[error.row_index], f"--na={shlex.quote(error.cell)}"
        ignore = f"{format_option('--ignore', error.column)} to leave the column out."
        if error.problem == "number" and self.notation.thousands is None and "," in error.cell:
            cell = pa.chunked_array([[error.cell]])
            values = {name: parse_numbers(cell, each).values[0] for name, each in _MARKS.items()}
            if options := [f"{name} if it means {v:.15g}" for name, v in values.items() if v == v]:
                return f"Pass {', or '.join(options)}."
        options = [f"{na} if it means no value", f"--skip-row {row} to leave the row out"]
        if is_training and error.problem != "log":
            options.append(f"{format_option('--categorical', error.column)} if it holds categories")
        if error.row_index == 0 and self.has_header and error.problem == "number":
            options.append(f"--header-row {row} if the row holds the names")
        if error.problem == "date_order":
            return f"Pass --date-order dmy or --date-order mdy, or {ignore}"
        options = [] if error.problem == "unit" else options
        return f"Correct it, or pass {', '.join([*options, ignore])}"


def get_default_name(column_index: int) -> str:
    return f"column {column_index + 1}"


def format_option(option: str, value: str) -> str:
    """Spell an option as a shell and argparse accept it."""
    return f"{option}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
