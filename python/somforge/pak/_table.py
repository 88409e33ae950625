"""The in-memory representation of a .dat or .cod file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._data.rows import as_numeric_array, as_rows
from somforge._grid import Grid
from somforge._utils.arguments import check_instance, check_integer_array, check_option

Labels = tuple[str, ...]


class Table:
    """The content of a .dat or .cod file.

    Each parameter is stored in the attribute of the same name. `read` leaves `labels`, `weights`
    and `fixed` as None if no row has them.

    Parameters
    ----------
    values : array-like of shape (n_rows, n_features)
        Row values. NaN marks a missing value.
    labels : iterable of length n_rows, optional
        Per row: one label, a sequence of labels, or None or a masked entry for no label. Stored as
        a list of tuples of str.
    weights : array-like of shape (n_rows,), optional
        The ``weight=`` qualifiers.
    fixed : array-like of shape (n_rows, 2), optional
        The column and row of each ``fixed=`` qualifier, or (-1, -1).
    comments : sequence of str, default=()
        Comment lines, without the leading "#".
    kind : {"data", "lvq", "bubble", "gaussian"}, default="data"
        File type. The last two denote a map and its neighborhood.
    grid : Grid, optional
        The grid of a map. Must be None for the other kinds.
    """

    def __init__(
        self,
        values: Any,
        labels: Iterable[Any] | None = None,
        *,
        weights: ArrayLike | None = None,
        fixed: ArrayLike | None = None,
        comments: Sequence[str] = (),
        kind: str = "data",
        grid: Grid | None = None,
    ) -> None:
        self.values = as_rows(values, name="values")
        self.labels = None if labels is None else _as_label_lists(labels)
        self.weights = (
            None if weights is None else as_numeric_array(weights, "weights").astype(float)
        )
        self.fixed = None if fixed is None else check_integer_array(fixed, "fixed")
        self.comments = (comments,) if isinstance(comments, str) else tuple(comments)
        self.kind = kind
        self.grid = None if grid is None else check_instance(grid, Grid, "grid")
        self._validate_fields()

    def replace(self, **changes: Any) -> Table:
        """Return a table with some fields replaced.

        Parameters
        ----------
        **changes
            Constructor arguments to replace.

        Returns
        -------
        Table
            The new table.
        """
        return Table(**vars(self) | changes)

    @property
    def first_labels(self) -> NDArray[np.object_]:
        """The first label of each row, or None, as an object array of shape (n_rows,)."""
        if self.labels is None:
            return np.full(len(self.values), None)
        return np.array([labels[0] if labels else None for labels in self.labels], object)

    def fixed_winners(self, grid: Grid) -> NDArray[np.int64] | None:
        """Convert `fixed` to the `fixed_winners` argument of `train_online`.

        Parameters
        ----------
        grid : Grid
            Grid of the map to be trained.

        Returns
        -------
        ndarray of shape (n_rows,) or None
            Unit index of each row, or -1. None if `fixed` is None.
        """
        if self.fixed is None:
            return None
        col, row = self.fixed.T
        if (outside := np.flatnonzero((col >= grid.cols) | (row >= grid.rows))).size:
            raise ValueError(
                f"row {outside[0]} has fixed={col[outside[0]]},{row[outside[0]]}, outside the grid"
            )
        return np.where(col >= 0, row * grid.cols + col, -1)

    def _validate_fields(self) -> None:
        row_count = len(self.values)
        if self.labels is not None and len(self.labels) != row_count:
            raise ValueError(f"labels has {len(self.labels)} entries for {row_count} rows")
        if self.weights is not None and self.weights.shape != (row_count,):
            raise ValueError(f"weights must have shape ({row_count},), not {self.weights.shape}")
        if self.fixed is not None and self.fixed.shape != (row_count, 2):
            raise ValueError(f"fixed must have shape ({row_count}, 2), not {self.fixed.shape}")
        check_option(self.kind, _core.PakKind.__members__, "kind")
        if (self.grid is None) != (self.kind in ("data", "lvq")):
            raise ValueError(
                "grid must be given if and only if kind is 'bubble' or 'gaussian', "
                f"but kind={self.kind!r} and grid={self.grid}"
            )

    def __repr__(self) -> str:
        return f"<pak.Table: {self.kind}, {len(self.values)} rows, {self.values.shape[1]} features>"


def _as_label_lists(labels: Any) -> list[Labels]:
    if isinstance(labels, str):
        raise TypeError("labels must have an entry for each row, not be one string")
    if hasattr(labels, "isna"):
        labels = np.where(labels.isna(), np.array(None), np.asarray(labels, object))
    entries = labels.tolist() if isinstance(labels, np.ndarray) else labels
    interned: dict[Labels, Labels] = {}
    return [
        interned.setdefault(row_labels, row_labels) for row_labels in map(_as_label_tuple, entries)
    ]


def _as_label_tuple(entry: Any) -> Labels:
    if isinstance(entry, str):
        return (str(entry),)
    entries = entry if isinstance(entry, tuple | list | np.ndarray) else (entry,)
    present = (label for label in entries if label is not None and label == label)
    return tuple(label.decode() if isinstance(label, bytes) else str(label) for label in present)
