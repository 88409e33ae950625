"""Per-feature statistics and scales, which the core computes."""

from typing import Any

import numpy as np

from somforge import _core
from somforge._data.sources import as_source
from somforge._utils.arguments import check_option
from somforge._utils.array_types import Float64Array


def check_scaling_method(method: str) -> _core.FeatureScaling:
    """Return the core's value for `feature_scale="standard"` or `"robust"`."""
    methods: dict[str, _core.FeatureScaling] = _core.FeatureScaling.__members__
    return check_option(method, methods, "feature_scale")


def compute_feature_scale(source: _core.Source, method: str, thread_count: int = 0) -> Float64Array:
    """Return 1 / spread of each feature, and 0 for a constant or empty one."""
    return _core.compute_feature_scale(source, check_scaling_method(method), thread_count)


def compute_column_moments(X: Any, sample_weight: Any = None) -> tuple[Float64Array, Float64Array]:
    """Return each column's mean and standard deviation, or NaN for a column with no values."""
    summary = as_source(X, sample_weight).summarize(0)
    means = summary.mean
    return means, np.where(np.isnan(means), np.nan, summary.deviation)
