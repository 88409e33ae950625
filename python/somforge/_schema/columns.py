"""One column of a schema, and its transform."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Role = Literal["number", "boolean", "category", "date", "identifier", "ignored"]


@dataclass(frozen=True)
class Column:  # numpydoc ignore=PR02
    """How one table column becomes features of a map.

    Parameters
    ----------
    name : str
        Column name.
    role : {"number", "boolean", "category", "date", "identifier", "ignored"}, default="number"
        A number, a boolean (0 or 1) and a date (days since 1970) are one feature each. A category
        has one indicator feature for each of `categories`. The other roles have no feature.
    scale : float, default=1.0
        The map's ``feature_scale`` for the column's features. It includes any weight.
    categories : tuple of str, default=()
        Values of a category. Any other value is missing.
    log_offset : float, optional
        If given, the feature is ``log(value + log_offset)``. Below `minimum` it continues along
        the tangent, so that every number has a feature value.
    minimum, maximum : float, optional
        Range of a number in the training table. `log_offset` requires `minimum`.
    fill_values : tuple of float, default=()
        Numbers that mark a missing value, such as -9999.
    unit : str, default=""
        Currency, unit or ``"%"`` that the training table's cells carried.
    day_first : bool, optional
        Order of day and month in the training table's dates.
    group : str, optional
        Name of the group that shares one weight with this column.
    reason : str, default=""
        Why the role was inferred, for display.
    """

    name: str
    role: Role = "number"
    scale: float = 1.0
    categories: tuple[str, ...] = ()
    log_offset: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    fill_values: tuple[float, ...] = ()
    unit: str = ""
    day_first: bool | None = None
    group: str | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", str(self.name))
        object.__setattr__(self, "categories", tuple(map(str, self.categories)))
        object.__setattr__(self, "fill_values", tuple(map(float, self.fill_values)))
        if problem := self._find_problem():
            raise ValueError(f"column {self.name!r}: {problem}")

    def _find_problem(self) -> str | None:
        if self.role not in get_args(Role):
            return f"role must be one of {get_args(Role)}, got {self.role!r}"
        if not 0 <= self.scale < math.inf:
            return f"scale must be finite and non-negative, got {self.scale!r}"
        if (self.role == "category") != bool(self.categories):
            return f"role='category' and categories go together, got role={self.role!r}"
        if len(set(self.categories)) < len(self.categories):
            return "categories must be distinct"
        if self.log_offset is None:
            return None
        if self.role != "number" or self.minimum is None or not self.minimum + self.log_offset > 0:
            return "log_offset requires role='number' and minimum + log_offset > 0"
        return None

    @property
    def feature_names(self) -> tuple[str, ...]:
        """Names of the column's features: its own, or ``name=category`` for each category."""
        if self.role == "category":
            return tuple(f"{self.name}={category}" for category in self.categories)
        return () if self.role in ("identifier", "ignored") else (self.name,)


def apply_transform(column: Column, values: NDArray[Any]) -> NDArray[Any]:
    """Convert values in the table's units to feature values."""
    if column.log_offset is None or column.minimum is None:
        return values
    shifted, threshold = values + column.log_offset, column.minimum + column.log_offset
    features: NDArray[Any] = np.log(np.maximum(shifted, threshold))
    if (is_below := shifted < threshold).any():
        features[is_below] += shifted[is_below] / threshold - 1
    return features


def invert_transform(column: Column, features: NDArray[Any]) -> NDArray[Any]:
    """Convert feature values to the table's units."""
    if column.log_offset is None or column.minimum is None:
        return features
    threshold = column.minimum + column.log_offset
    excess = features - math.log(threshold)
    ratios = np.where(excess < 0, 1 + excess, np.exp(excess))
    return np.asarray(threshold * ratios - column.log_offset)
