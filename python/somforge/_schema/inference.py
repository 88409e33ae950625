"""From a table and the user's options to a schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge._schema.categories import UNKNOWN_CODE, find_categories, read_codes
from somforge._schema.cells import Cells, decode_dictionary, is_date, is_scalar, map_columns
from somforge._schema.columns import Column, Role
from somforge._schema.dates import read_dates
from somforge._schema.encoding import stack_features
from somforge._schema.fill_values import find_fill_values
from somforge._schema.frames import Frame
from somforge._schema.notation import Notation, make_cell_error
from somforge._schema.numbers import Numbers, get_range, mask_values, read_numbers
from somforge._schema.roles import infer_role, refine_number_role
from somforge._schema.scaling import scale_columns
from somforge._schema.schema import Schema

# A column and the result of `encoding.read_column` for it, which is None if it has no features.
_ColumnValues = tuple[Column, NDArray[Any] | None]

_MIN_SKEWNESS, _MIN_TRIMMED_SKEWNESS = 2.0, 0.75
_SKEWNESS_SAMPLE_SIZE = 20_000
_LOG_OFFSET_QUANTILE = 0.1


@dataclass(frozen=True)
class InferenceOptions:
    """The keywords of `Schema.infer` that are not part of the notation."""

    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    dates: Sequence[str] = ()
    log: Sequence[str] = ()
    keep_fill_values: Sequence[str] = ()
    auto_log: bool = True
    weights: Mapping[str, float] = field(default_factory=dict)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scale: str = "standard"
    max_categories: int = 100
    thread_count: int = 0  # The core's default.


def infer_schema(
    frame: Frame, options: InferenceOptions, notation: Notation
) -> tuple[Schema, NDArray[Any]]:
    """Return the schema, and the frame's rows encoded by it."""
    groups = {name: list(map(frame.find_name, names)) for name, names in options.groups.items()}
    weights = {
        name if name in groups else frame.find_name(name): weight
        for name, weight in options.weights.items()
    }
    results = infer_columns(frame, frame.names, options, notation)
    schema = Schema([column for column, _ in results], notation)
    used = [column for column, _ in schema.feature_groups]
    rows = stack_features(used, [values for _, values in results if values is not None])
    return scale_columns(schema, rows, options.scale, weights, groups, options.thread_count), rows


def infer_columns(
    frame: Frame, names: Sequence[str], options: InferenceOptions, notation: Notation
) -> list[_ColumnValues]:
    """Infer and read the named columns. Scales are left at 1."""
    if not frame.row_count:
        raise ValueError("cannot infer a schema: the table has no rows")
    if options.max_categories < 1:
        raise ValueError(f"max_categories must be at least 1, got {options.max_categories}")
    roles = _resolve_roles(frame, options)
    log_names = set(map(frame.find_name, options.log))
    unfilled_names = set(map(frame.find_name, options.keep_fill_values))

    def infer_column(name: str) -> _ColumnValues:
        if roles.get(name) == "ignored":
            return Column(name, "ignored"), None
        cells = frame.get_cells(name)
        role, reason = (roles[name], "") if name in roles else infer_role(name, cells, notation)
        if role in ("identifier", "ignored"):
            return Column(name, role, reason=reason), None
        cells = decode_dictionary(cells)
        if not is_scalar(cells) or (role == "number" and is_date(cells)):
            raise TypeError(f"column {name!r} has type {cells.type}, and cannot be a {role}")
        if role == "number":
            numbers = read_numbers(name, cells, notation)
            fill_values = () if name in unfilled_names else find_fill_values(numbers.values)
            numbers = numbers._replace(values=mask_values(numbers.values, fill_values))
            if name not in roles or np.isnan(numbers.values).all():
                role, reason = refine_number_role(name, numbers, cells)
            if role in ("number", "boolean"):
                column = Column(name, role, fill_values=fill_values, reason=reason)
                is_automatic = options.auto_log and role == "number" and name not in roles
                return _fit_numbers(column, numbers, cells, name in log_names, is_automatic)
        if role == "category":
            return _fit_categories(name, cells, notation, options, reason, name in roles)
        if role == "date":
            days, day_first = read_dates(name, cells, notation)
            if not np.isnan(days).all():
                return Column(name, role, day_first=day_first, reason=reason), days
            role, reason = "ignored", "empty"
        return Column(name, role, reason=reason), None

    return map_columns(infer_column, names, frame.row_count)


def _resolve_roles(frame: Frame, options: InferenceOptions) -> dict[str, Role]:
    """Return the roles that the options prescribe. `ignore` overrides the others."""
    requests: list[tuple[Role, Sequence[str]]] = [
        ("category", options.categorical),
        ("number", [*options.numeric, *options.log]),
        ("date", options.dates),
    ]
    roles: dict[str, Role] = {}
    for role, names in requests:
        for name in map(frame.find_name, names):
            if roles.setdefault(name, role) != role:
                raise ValueError(f"column {name!r} cannot be both a {roles[name]} and a {role}")
    for name in map(frame.find_name, options.ignore):
        roles[name] = "ignored"
    return roles


def _fit_categories(
    name: str,
    cells: Cells,
    notation: Notation,
    options: InferenceOptions,
    reason: str,
    is_prescribed: bool,
) -> _ColumnValues:
    if not (categories := find_categories(cells, notation, options.max_categories)):
        return Column(name, "ignored", reason="empty"), None
    codes = read_codes(cells, categories, notation)
    if omitted_count := np.count_nonzero(codes == UNKNOWN_CODE):
        if omitted_count > np.count_nonzero(codes >= 0) and not is_prescribed:
            return Column(name, "identifier", reason=reason or "too many categories"), None
        reason += f"{reason and '; '}{omitted_count:,} cells in rarer categories are missing"
    return Column(name, "category", categories=categories, reason=reason), codes


def _fit_numbers(
    column: Column, numbers: Numbers, cells: Cells, is_log: bool, is_automatic: bool
) -> _ColumnValues:
    values = numbers.values
    minimum, maximum = map(float, get_range(values))
    column = replace(column, minimum=minimum, maximum=maximum, unit=numbers.unit)
    if is_log and minimum < 0:
        index = int((values < 0).argmax())
        raise make_cell_error(column.name, index, cells[index], "log", "has no logarithm")
    if not (is_log or (is_automatic and 0 <= minimum < maximum)):
        return column, values
    sample = values[:: 1 + len(values) // _SKEWNESS_SAMPLE_SIZE].astype(np.float64)
    sample = np.append(sample[~np.isnan(sample)], [maximum] if len(sample) < len(values) else [])
    skewness = _compute_skewness(sample)
    if not is_log and not skewness > _MIN_SKEWNESS:
        return column, values
    # With zeros, a low quantile as the offset keeps them close to the small positive values.
    positive = sample[sample > 0] if maximum > 0 else np.ones(1)
    offset = 0.0 if minimum > 0 else float(np.quantile(positive, _LOG_OFFSET_QUANTILE))
    # A few outliers also give a high skewness, but not without the largest 1 % of the values.
    has_long_tail = (
        _compute_skewness(np.sort(sample)[: -1 - len(sample) // 100]) > _MIN_TRIMMED_SKEWNESS
    )
    if is_log or (has_long_tail and abs(_compute_skewness(np.log(sample + offset))) < skewness / 2):
        reason = "" if is_log else f"skewness {skewness:.1f}"
        column = replace(column, log_offset=offset, reason=reason)
    return column, values


def _compute_skewness(values: NDArray[np.float64]) -> float:
    if not (len(values) and (extent := np.ptp(values))):
        return 0.0
    deviations = values / extent - np.mean(values / extent)
    squares = deviations * deviations
    return float(np.mean(squares * deviations) / np.mean(squares) ** 1.5)
