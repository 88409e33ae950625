"""Grouping of rows by their winners, and per-group moments of row values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._data import queries
from somforge._data.arrays import as_numeric_array
from somforge._data.blocks import as_block, as_weights
from somforge._data.detection import is_dask, is_sparse
from somforge._data.names import FeatureNames, unwrap_rows
from somforge._data.sources import iter_blocks, query_rows
from somforge._utils.array_types import Float64Array

if TYPE_CHECKING:
    pass


def assign_rows(
    som: _core.Map,
    X: Any,
    names: FeatureNames | None,
    sample_weight: Any,
    thread_count: int,
    *,
    value_weight: Any = None,
) -> tuple[NDArray[np.int64], Float64Array | None]:
    """Return each row's winner and weight, from one pass over any source."""
    if is_dask(unwrap_rows(X).values):
        # The workers search, so that only the winners are transferred.
        units = np.asarray(
            query_rows(
                X, som, names, queries.predict_block, thread_count, value_weight=value_weight
            )[0]
        )
        return units, check_sample_weight(sample_weight, len(units))
    parts = [
        (queries.predict_block(som, block, thread_count)[0], _core.copy_row_weights(block))
        for block in iter_blocks(X, sample_weight, names, value_weight=value_weight)
    ]
    if len(parts) == 1:
        return parts[0]
    weights = [part for _, part in parts if part is not None]
    return np.concatenate([part for part, _ in parts]), np.concatenate(weights) if weights else None


def check_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> Float64Array | None:
    """Return `sample_weight` as finite, nonnegative float64 of shape (row_count,), or None."""
    if (weights := as_weights(sample_weight)) is not None:
        _core.check_sample_weight_shape(weights.shape, row_count)
        if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
            row = is_valid.argmin()
            raise ValueError(
                f"sample_weight must be finite and not negative, but row {row} has {weights[row]:g}"
            )
    return weights


def as_value_block(
    values: Any, row_count: int, weights: Float64Array | None
) -> tuple[_core.ArraySource, tuple[int, ...]]:
    """Return 1-D or 2-D `values` as a block, and the shape of one of their rows."""
    array = values if is_sparse(values) else as_numeric_array(values, "values")
    if array.ndim not in (1, 2) or array.shape[0] != row_count:
        raise ValueError(
            f"values must have a row for each of {row_count} rows, not shape {array.shape}"
        )
    return as_block(array.reshape(-1, 1) if array.ndim == 1 else array, weights), array.shape[1:]


def compute_moments(
    grouped_blocks: Iterable[tuple[NDArray[np.int64], _core.ArraySource]],
    group_count: int,
    with_spread: bool,
) -> _core.GroupMoments:
    """Accumulate at least one pair of (group of each row, block of values)."""
    moments = None
    for groups, block in grouped_blocks:
        moments = moments or _core.GroupMoments(group_count, block.features, with_spread)
        moments.add(groups, block)
    assert moments is not None
    return moments


def compute_unit_means(
    units: NDArray[np.int64], unit_count: int, values: NDArray[Any], weights: Float64Array | None
) -> Float64Array:
    """Return the weighted mean of `values` for each unit, given each row's winner."""
    block, row_shape = as_value_block(values, len(units), weights)
    moments = compute_moments([(units, block)], unit_count, False)
    return moments.means().reshape(unit_count, *row_shape)
