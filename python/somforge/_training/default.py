"""The default training algorithm, and refinement of an existing map."""

from __future__ import annotations

from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from somforge import _core
from somforge._data.names import FeatureNames
from somforge._data.sources import as_source
from somforge._grid import Grid
from somforge._hooks import Hooks
from somforge._map import Map
from somforge._schema.names import apply_schema
from somforge._schema.schema import Schema
from somforge._space import make_native_space
from somforge._training.classic import resolve_feature_names, run_trainer
from somforge._training.progress import Callback
from somforge._utils.arguments import check_instance, check_real, resolve_seed, resolve_thread_count

_TRAIN_DEFAULTS = _core.TrainOptions()


def train(
    X: Any,
    grid: Grid | None = None,
    *,
    topology: float = _TRAIN_DEFAULTS.topology,
    metric: str = "euclidean",
    feature_scale: ArrayLike | None = None,
    schema: Schema | str | None = None,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    seed: int | None = 0,
    track: bool = False,
    n_threads: int | None = None,
    progress: bool = False,
    callback: Callback | None = None,
) -> Map:
    """Train a map on the rows of `X`.

    Parameters
    ----------
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Training rows. NaN marks a missing value. A data frame's columns give `feature_names`.
    grid : Grid, optional
        Layout of the units. The default is hex, with about 5 sqrt(n_rows) units.
    topology : float, default=1
        Trade-off between the errors, in [0, 10]. 0 minimizes the quantization error (QE). Larger
        values lower the topographic error (TE) and raise QE.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev", "cosine", "correlation" or "dot".
    feature_scale : {"standard", "robust"} or array-like of shape (n_features,), optional
        Multiplies each feature of rows and units before distances are computed. "standard" is
        1 / standard deviation, and "robust" is 1.349 / interquartile range. Both give a constant
        or empty feature the scale 0.
    schema : Schema or "auto", optional
        Converts a data frame's numbers, categories and dates to features, and sets their scales.
        "auto" is ``Schema.infer(X)``. The map stores it, and applies it in every query.
    hooks : Hooks, optional
        Replacements for `distance` and `winner`. The other hooks raise `ValueError`.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    track : bool, default=False
        Whether to record QE and TE after each step in the map's `history`. They are measured on a
        fixed sample of up to 2,048 rows. It does not change the map.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    progress : bool, default=False
        Whether to show a progress bar.
    callback : callable, optional
        Called periodically with a `Progress`. Returning True stops the run.

    Returns
    -------
    Map
        The trained map.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> X = np.random.default_rng(0).random((500, 3))
    >>> som = sf.train(X, sf.Grid(6, 8))
    >>> som
    <Map: 6 x 8 hex, 3 features, float64, euclidean>
    >>> som.predict(X).shape
    (500,)
    """
    source, names, options = make_training_inputs(
        X,
        grid,
        topology=topology,
        metric=metric,
        feature_scale=feature_scale,
        schema=schema,
        hooks=hooks,
        sample_weight=sample_weight,
        seed=seed,
        track=track,
        n_threads=n_threads,
        value_weight=value_weight,
    )
    trainer = partial(_core.train, source, options)
    return run_trainer("train", trainer, names, n_threads, progress, callback)


def make_training_inputs(
    X: Any,
    grid: Grid | None = None,
    *,
    topology: float = _TRAIN_DEFAULTS.topology,
    metric: str = "euclidean",
    feature_scale: ArrayLike | None = None,
    schema: Schema | str | None = None,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    seed: int | None = 0,
    track: bool = False,
    n_threads: int | None = None,
) -> tuple[_core.Source, FeatureNames | None, _core.TrainOptions]:
    """Convert the arguments of `train`, which the model selection functions share."""
    names, feature_scale = apply_schema(X, schema, feature_scale)
    source = as_source(X, sample_weight, names, value_weight=value_weight)
    options = _core.TrainOptions(
        grid=None if grid is None else check_instance(grid, Grid, "grid")._native,
        space=make_native_space(metric, feature_scale, hooks, names, source, n_threads),
        seed=resolve_seed(seed),
        topology=check_real(topology, "topology"),
        track=bool(track),
    )
    return source, names, options


def refine(
    som: Map,
    X: Any,
    *,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    seed: int | None = 0,
    n_threads: int | None = None,
    progress: bool = False,
    callback: Callback | None = None,
) -> Map:
    """Lower the quantization and topographic errors of a map. Neither increases on `X`.

    A new codebook must also improve on held-out rows. If none does, or `callback` stops the run,
    the result has the original codebook.

    Parameters
    ----------
    som : Map
        Map to refine. It is not modified.
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Input rows. NaN marks a missing value. Data frame columns are matched to `feature_names`.
    hooks : Hooks, optional
        Replacements for `distance` and `winner`. The other hooks raise `ValueError`.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    progress : bool, default=False
        Whether to show a progress bar.
    callback : callable, optional
        Called periodically with a `Progress`. Returning True stops the run.

    Returns
    -------
    Map
        The refined map. Its `history` has the initial errors, and the final ones if the codebook
        changed.
    """
    names = resolve_feature_names(som, X)
    som = som._with_hooks(hooks)
    source = as_source(X, sample_weight, names, value_weight=value_weight)
    options = _core.RefineOptions(seed=resolve_seed(seed))
    source.summarize(resolve_thread_count(n_threads))  # Determines a stream's precision.
    trainer = partial(_core.refine, som._native, source, options)
    return run_trainer("refine", trainer, names, n_threads, progress, callback)
