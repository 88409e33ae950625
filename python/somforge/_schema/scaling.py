"""Feature scales that give each column, or group of columns, its weight.

The weight of a set of features is the sum of their variances after scaling, so a standardized
number has weight 1.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge._data.scaling import compute_feature_scale
from somforge._data.sources import as_source
from somforge._schema.schema import Schema

SCALINGS = ("standard", "robust", "none")
# All boolean columns together weigh at most this fraction of the other columns, or else 1.
_MAX_BOOLEAN_WEIGHT_FRACTION = 0.5
# At a larger weight, one-hot columns split each cluster of the measurements into one per level.
_MAX_ONE_HOT_WEIGHT_FRACTION, _MIN_ONE_HOT_COLUMN_COUNT = 0.1, 3
_EXCLUSION_SAMPLE_SIZE = 8192
_MAX_OPEN_SET_COUNT = 32


def scale_columns(
    schema: Schema,
    rows: NDArray[Any],
    scaling: str,
    weights: Mapping[str, float],
    groups: Mapping[str, Sequence[str]],
    thread_count: int,
) -> Schema:
    """Return `schema` with each column's scale fitted to the encoded `rows`."""
    if scaling not in SCALINGS:
        raise ValueError(f"scale must be one of {SCALINGS}, got {scaling!r}")
    group_names = _check_weights(schema, weights, groups)
    scales = _compute_unit_scales(schema, rows, scaling, thread_count)

    # A component is a column, or a set of booleans that one-hot encode one variable.
    components: dict[str | None, list[list[str]]] = defaultdict(list)
    booleans: dict[str | None, dict[str, NDArray[Any]]] = defaultdict(dict)
    for column, features in schema.feature_groups:
        if scales[column.name] and column.role == "boolean":
            booleans[group_names.get(column.name)][column.name] = rows[:, features.start]
        elif scales[column.name]:
            components[group_names.get(column.name)].append([column.name])
    other_weight = len(components[None]) + sum(weights.get(group, 1) for group in groups)
    for group, indicators in booleans.items():
        exclusive_sets = _find_exclusive_sets(indicators)
        components[group] += exclusive_sets
        boolean_limit = max(1, _MAX_BOOLEAN_WEIGHT_FRACTION * other_weight)
        one_hot_limit = _MAX_ONE_HOT_WEIGHT_FRACTION * other_weight
        for names in exclusive_sets:
            weight = 1.0
            if group is None and other_weight:
                is_one_hot = len(names) >= _MIN_ONE_HOT_COLUMN_COUNT
                limit = one_hot_limit if is_one_hot else boolean_limit
                weight = min(1, limit / len(exclusive_sets))
            variance = sum(scales[name] ** -2 for name in names)
            scales.update(dict.fromkeys(names, math.sqrt(weight / variance)))

    columns = []
    for column in schema.columns:
        weight, group = weights.get(column.name, 1), group_names.get(column.name)
        if group is not None:
            weight *= weights.get(group, 1) / max(1, len(components[group]))
        scale = scales.get(column.name, 1) * math.sqrt(weight)
        columns.append(replace(column, scale=scale, group=group))
    return replace(schema, columns=columns)


def _check_weights(
    schema: Schema, weights: Mapping[str, float], groups: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Validate the weights and groups, and return each grouped column's group."""
    columns = {column.name: column for column in schema.columns}
    for name, weight in weights.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < math.inf):
            raise ValueError(f"the weight of {name!r} must be finite and >= 0, got {weight!r}")
        if name not in groups and not columns[name].feature_names:
            raise ValueError(f"column {name!r} has a weight, but its role is {columns[name].role}")
    group_names: dict[str, str] = {}
    for group, names in groups.items():
        if group in columns:
            raise ValueError(f"group {group!r} has the name of a column")
        for name in names:
            if group_names.setdefault(name, group) != group:
                raise ValueError(f"column {name!r} is in two groups: {group_names[name]}, {group}")
    return group_names


def _compute_unit_scales(
    schema: Schema, rows: NDArray[Any], scaling: str, thread_count: int
) -> dict[str, float]:
    """Return the scale that gives each column weight 1, or 0 for a constant column."""
    source = as_source(rows, None)
    number_scales = standard = compute_feature_scale(source, "standard", thread_count)
    if scaling == "robust":
        number_scales = compute_feature_scale(source, scaling, thread_count)
    elif scaling == "none":
        number_scales = np.ones_like(standard)
    scales = {}
    for column, features in schema.feature_groups:
        if column.role in ("number", "date"):
            scales[column.name] = float(number_scales[features.start])
        else:
            variance = float(np.sum(standard[features][standard[features] > 0] ** -2))
            scales[column.name] = variance**-0.5 if variance else 0.0
    return scales


def _find_exclusive_sets(indicators: Mapping[str, NDArray[Any]]) -> list[list[str]]:
    """Partition boolean columns, first fit, into sets of which no row has two true."""
    sets: list[list[str]] = []
    unions: list[int] = []  # Bit i is set if a column of the set is true in sampled row i.
    for name, values in indicators.items():
        is_true = values[:: 1 + len(values) // _EXCLUSION_SAMPLE_SIZE] == 1
        bits = int.from_bytes(np.packbits(is_true).tobytes(), "big")
        recent = range(len(sets))[: -_MAX_OPEN_SET_COUNT - 1 : -1]
        index = next((index for index in recent if not unions[index] & bits), len(sets))
        if index == len(sets):
            sets.append([])
            unions.append(0)
        sets[index].append(name)
        unions[index] |= bits
    return sets
