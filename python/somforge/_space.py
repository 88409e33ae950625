"""Conversion of `metric`, `feature_scale` and `hooks` to the core's `Space`."""

from numpy.typing import ArrayLike

from somforge import _core
from somforge._data.names import FeatureNames
from somforge._data.rows import as_row
from somforge._data.scaling import compute_feature_scale
from somforge._hooks import Hooks
from somforge._utils.arguments import check_instance, check_option, resolve_thread_count

_METRICS = _core.Metric.__members__  # Each access builds a new dict.


def make_native_space(
    metric: str,
    feature_scale: ArrayLike | None,
    hooks: Hooks | None,
    names: FeatureNames | None,
    source: _core.Source | None = None,
    n_threads: int | None = None,
) -> _core.Space:
    """Build the core's `Space`.

    A `feature_scale` with labels, such as a Series, is matched to the features' `names`.
    If `feature_scale` is a method name, the scale is computed from `source`.
    """
    if hooks is not None:
        check_instance(hooks, Hooks, "hooks")
    native_metric = check_option(metric, _METRICS, "metric")
    scale: list[float] = []
    if isinstance(feature_scale, str):
        if source is None:
            raise ValueError(
                f"feature_scale={feature_scale!r} is computed from training rows: pass it to train "
                "or initialize, or pass one number for each feature"
            )
        thread_count = resolve_thread_count(n_threads)
        scale = compute_feature_scale(source, feature_scale, thread_count).tolist()
    elif feature_scale is not None:
        scale = as_row(feature_scale, names, "feature_scale").astype(float).tolist()
        if not scale:
            raise ValueError("feature_scale is empty, but must hold one number for each feature")
    return _core.Space(native_metric, scale, hooks)
