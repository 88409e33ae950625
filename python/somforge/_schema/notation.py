"""How a table spells numbers, dates and missing values, and the error for a cell that differs."""

from dataclasses import dataclass
from typing import Literal

CellProblem = Literal["number", "infinite", "unit", "log", "date", "date_order"]


@dataclass(frozen=True)
class Notation:  # numpydoc ignore=PR02
    """The spelling of values in text columns.

    Parameters
    ----------
    decimal : str, default="."
        Decimal mark.
    thousands : str, optional
        Digit group mark. Spaces and apostrophes are always accepted. With None, ``3,750`` is
        ambiguous and therefore invalid.
    day_first : bool, optional
        Whether ``01/02/2024`` is in February. With None, the column's other dates decide.
    missing_values : tuple of str, default=()
        Additional words and numbers that mark a missing value.
    """

    decimal: str = "."
    thousands: str | None = None
    day_first: bool | None = None
    missing_values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing_values", tuple(self.missing_values))
        if len(self.decimal) != 1 or len(self.thousands or " ") != 1:
            raise ValueError(f"decimal and thousands must be one character each, got {self}")
        if self.thousands == self.decimal:
            raise ValueError(f"thousands and decimal must differ, but both are {self.decimal!r}")


class CellError(ValueError):
    """An invalid cell. The attributes let the command line name its own rows and options."""

    column: str
    row_index: int
    cell: str
    problem: CellProblem
    description: str


_REMEDIES: dict[CellProblem, str] = {
    "number": "Correct it, or pass missing_values=[{cell!r}], categorical=[{column!r}] or "
    "ignore=[{column!r}] to Schema.infer",
    "infinite": "Correct it, or pass missing_values=[{cell!r}] to Schema.infer",
    "unit": "Convert the column to the unit of the training table",
    "log": "Remove {column!r} from log, or pass missing_values=[{cell!r}] to Schema.infer",
    "date": "Correct it, or pass missing_values=[{cell!r}] or ignore=[{column!r}] to Schema.infer",
    "date_order": "Convert the column to dates, or pass day_first=True or False to Schema.infer",
}


def make_cell_error(
    column: str, row_index: int, cell: object, problem: CellProblem, description: str
) -> CellError:
    """Build the error for the cell at `row_index`, counted from 0."""
    text = str(cell).strip()
    remedy = _REMEDIES[problem].format(cell=text, column=column)
    error = CellError(f"row {row_index}, column {column!r}: {text[:80]!r} {description}. {remedy}")
    error.column, error.row_index, error.cell = column, int(row_index), text
    error.problem, error.description = problem, description
    return error
