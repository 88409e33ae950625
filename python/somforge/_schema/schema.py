"""The `Schema` class."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge._schema.columns import Column, invert_transform
from somforge._schema.notation import Notation
from somforge._utils.extras import require_extra


@dataclass(frozen=True, repr=False)
class Schema:  # numpydoc ignore=PR02
    """A declarative mapping from a table's columns to a map's numeric features.

    A map that is trained with ``schema=`` stores it, and applies it to every data frame that it
    is given. Use `infer` to build one from data.

    Parameters
    ----------
    columns : sequence of Column
        The table's columns. Their features, in this order, are the map's.
    notation : Notation, optional
        How text cells spell numbers, dates and missing values.

    Examples
    --------
    >>> schema = Schema([Column("age", scale=0.1), Column("sex", "category", categories="FM")])
    >>> schema.feature_names
    ('age', 'sex=F', 'sex=M')
    """

    columns: Sequence[Column]
    notation: Notation = field(default_factory=Notation)

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))
        if not all(isinstance(column, Column) for column in self.columns):
            raise TypeError("columns must be Column objects; for a data frame, use Schema.infer")
        names = Counter(column.name for column in self.columns)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"column names must be unique, but {repeated[0]!r} is repeated")
        if not self.feature_names:
            roles = ", ".join(f"{c.name} ({c.reason or c.role})" for c in self.columns[:20])
            raise ValueError(f"no column can be trained on: {roles}")

    @classmethod
    def infer(
        cls,
        frame: Any,
        *,
        ignore: Iterable[str] = (),
        categorical: Iterable[str] = (),
        numeric: Iterable[str] = (),
        dates: Iterable[str] = (),
        log: Iterable[str] = (),
        auto_log: bool = True,
        weights: Mapping[str, float] | None = None,
        groups: Mapping[str, Iterable[str]] | None = None,
        scale: str = "standard",
        max_categories: int = 100,
        missing_values: Iterable[str | float] = (),
        keep_fill_values: Iterable[str] = (),
        decimal: str | None = None,
        thousands: str | None = None,
        day_first: bool | None = None,
    ) -> "Schema":
        """Infer each column's role, transform and scale from a table.

        Parameters
        ----------
        frame : pandas, Polars, Arrow or Dask data frame, or Chunks of data frames
            The table. Chunks and Dask frames are read once, into a uniform sample of at least
            100,000 rows.
        ignore : iterable of str, default=()
            Columns to leave out.
        categorical, numeric, dates : iterable of str, default=()
            Columns that have this role, whatever they look like. A `numeric` column gets no log
            transform unless it is in `log`.
        log : iterable of str, default=()
            Non-negative columns to log-transform.
        auto_log : bool, default=True
            Whether to also log-transform every strongly skewed non-negative column.
        weights : mapping of str to float, optional
            Weights of columns and groups. Weight 2 counts as two standardized columns.
        groups : mapping of str to iterable of str, optional
            Named sets of columns. Each set counts as one standardized column.
        scale : {"standard", "robust", "none"}, default="standard"
            Scaling of numbers and dates, as for ``feature_scale``. "none" keeps their units.
        max_categories : int, default=100
            Categories per column. The least frequent others are missing values.
        missing_values : iterable of str or float, default=()
            Additional words and numbers that mark a missing value in any column.
        keep_fill_values : iterable of str, default=()
            Columns in which a number such as -9999 is data.
        decimal, thousands : str, optional
            Marks in numbers that are stored as text. By default the cells determine them.
        day_first : bool, optional
            Whether the text ``01/02/2024`` is in February. By default the column determines it.

        Returns
        -------
        Schema
            One `Column` for each column of `frame`.

        Raises
        ------
        ValueError
            If a cell of a column of numbers or dates is invalid or ambiguous.
        """
        with require_extra("tables"):
            from somforge._schema import frames, inference, numbers

        options = inference.InferenceOptions(
            ignore=_list_names(ignore),
            categorical=_list_names(categorical),
            numeric=_list_names(numeric),
            dates=_list_names(dates),
            log=_list_names(log),
            keep_fill_values=_list_names(keep_fill_values),
            auto_log=auto_log,
            weights={str(name): weight for name, weight in (weights or {}).items()},
            groups={str(name): _list_names(members) for name, members in (groups or {}).items()},
            scale=scale,
            max_categories=max_categories,
        )
        table = frames.load_frame(frame)
        notation = numbers.detect_notation(map(table.get_cells, table.names), decimal, thousands)
        words = tuple(_list_names(missing_values))
        notation = replace(notation, day_first=day_first, missing_values=words)
        return inference.infer_schema(table, options, notation)[0]

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """Names of the encoded features."""
        return tuple(name for column in self.columns for name in column.feature_names)

    @property
    def feature_scale(self) -> NDArray[np.float64]:
        """Scale of each encoded feature, of shape (n_features,)."""
        return np.array([c.scale for c in self.columns for _ in c.feature_names], np.float64)

    @cached_property
    def feature_groups(self) -> tuple[tuple[Column, slice], ...]:
        """Each column that has features, with their range in an encoded row."""
        used = [column for column in self.columns if column.feature_names]
        ends = np.cumsum([0] + [len(column.feature_names) for column in used]).tolist()
        return tuple(zip(used, map(slice, ends, ends[1:]), strict=False))

    def __getitem__(self, name: str) -> Column:
        return {column.name: column for column in self.columns}[name]

    def encode(self, frame: Any) -> NDArray[np.floating[Any]]:
        """Convert a table to the rows that a map searches.

        Parameters
        ----------
        frame : pandas, Polars or Arrow data frame
            Columns are matched by name. Those without features may be absent.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            Unscaled features, with NaN for a missing value or an unknown category.
        """
        with require_extra("tables"):
            from somforge._schema import encoding, frames

        return encoding.encode_frame(self, frames.Frame(frame))[0]

    def decode(self, rows: ArrayLike) -> Any:
        """Convert encoded rows, such as a codebook, to the table's own units and categories.

        Parameters
        ----------
        rows : array-like of shape (n_rows, n_features)
            Encoded rows.

        Returns
        -------
        pandas.DataFrame
            The columns that have features. A category is the one with the largest indicator, and
            a boolean is true above 0.5.
        """
        with require_extra("tables"):
            from somforge._schema import decoding

        return decoding.decode_to_pandas(self, self.invert_transforms(rows))

    def fill_missing(self, frame: Any, rows: ArrayLike) -> Any:
        """Fill a table's missing cells from encoded rows, as `Map.impute` does.

        Parameters
        ----------
        frame : pandas, Polars or Arrow data frame
            The table. It is not modified.
        rows : array-like of shape (n_rows, n_features)
            An encoded estimate for each row of `frame`.

        Returns
        -------
        data frame
            A copy of `frame`, of the same type. Unknown categories are kept. A column of numbers
            that had missing cells becomes floating-point.
        """
        with require_extra("tables"):
            from somforge._schema import decoding

        return decoding.fill_missing_cells(self, frame, self.invert_transforms(rows))

    def invert_transforms(self, rows: ArrayLike) -> NDArray[np.float64]:
        """Undo the log transforms of encoded rows.

        Parameters
        ----------
        rows : array-like of shape (n_rows, n_features)
            Encoded rows.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            Numbers in the table's units. Indicators and days are unchanged.
        """
        values = np.array(rows, np.float64)
        if values.ndim != 2 or values.shape[1] != len(self.feature_names):
            raise ValueError(
                f"rows must have shape (n_rows, {len(self.feature_names)}), got {values.shape}"
            )
        for column, features in self.feature_groups:
            values[:, features] = invert_transform(column, values[:, features])
        return values

    def to_json(self) -> str:
        """Serialize the schema as map files store it.

        Returns
        -------
        str
            A JSON object with the fields ``columns`` and ``notation``.
        """
        fields = {"columns": list(map(vars, self.columns)), "notation": vars(self.notation)}
        return json.dumps(fields, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Schema":
        """Deserialize the output of `to_json`.

        Parameters
        ----------
        text : str or bytes
            JSON text.

        Returns
        -------
        Schema
            A schema that equals the serialized one.
        """
        fields = json.loads(text)
        return cls([Column(**c) for c in fields["columns"]], Notation(**fields["notation"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.from_json, (self.to_json(),)

    def __repr__(self) -> str:
        width = max(len(column.name) for column in self.columns)
        lines = (f"  {c.name:{width}}  {describe_column(c)}" for c in self.columns)
        header = f"Schema of {len(self.columns)} columns and {len(self.feature_names)} features"
        return "\n".join([header, *lines])


def describe_column(column: Column) -> str:
    """Summarize a column's role and transforms in one line."""
    details = [f"{column.role}{column.unit and ' in ' + column.unit}"]
    if column.categories:
        shown = textwrap.shorten(", ".join(column.categories), 30, placeholder=" ...")
        details = [f"category of {len(column.categories)}: {shown}"]
    if column.log_offset is not None:
        details.append("log")
    details += [f"{value:.15g} is missing" for value in column.fill_values]
    if column.group is not None:
        details.append(f"group {column.group}")
    return ", ".join(details) + (column.reason and f" ({column.reason})")


def _list_names(names: Any) -> list[str]:
    return [str(names)] if np.isscalar(names) else list(map(str, names))
