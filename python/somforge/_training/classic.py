"""Initialization and the classic trainers. Each returns a new map and modifies no argument."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from somforge import _core
from somforge._data.names import FeatureNames, get_column_names
from somforge._data.sources import as_array_source, as_source
from somforge._grid import Grid
from somforge._hooks import Hooks
from somforge._io.files import PathLike
from somforge._map import Map
from somforge._neighborhoods import Neighborhood, to_native_neighborhood
from somforge._schedules import ScheduleLike, to_native_schedule
from somforge._schema.names import apply_schema
from somforge._schema.schema import Schema
from somforge._space import make_native_space
from somforge._training.checkpoints import Checkpoint
from somforge._training.progress import Callback, NativeCallback, report_progress
from somforge._utils.arguments import (
    check_index_array,
    check_instance,
    check_integer,
    check_option,
    check_optional_integer,
    resolve_row_order,
    resolve_seed,
    resolve_thread_count,
)

_START_DEFAULTS = _core.StartOptions()
_ONLINE_DEFAULTS = _core.OnlineOptions()
_BATCH_DEFAULTS = _core.BatchOptions()
_COMPETE_DEFAULTS = _core.CompeteOptions()


def resolve_feature_names(start: Map, X: Any) -> FeatureNames | None:
    """Return the feature names of a map that is trained from `start` on `X`."""
    return check_instance(start, Map, "start").feature_names or get_column_names(X)


def run_trainer(
    title: str,
    trainer: Callable[[int, NativeCallback | None], _core.Trained],
    names: FeatureNames | None,
    n_threads: int | None,
    progress: bool,
    callback: Callback | None,
) -> Map:
    """Call ``trainer(thread_count, native_callback)`` and wrap its result."""
    with report_progress(
        title, progress, callback, lambda native: Map._from_native(native, names)
    ) as report:
        trained = trainer(resolve_thread_count(n_threads), report)
    return Map._from_native(trained.map, names, trained.history)


def initialize(
    X: Any,
    grid: Grid,
    method: str = _START_DEFAULTS.method.name,
    *,
    metric: str = "euclidean",
    feature_scale: ArrayLike | None = None,
    schema: Schema | str | None = None,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    seed: int | None = 0,
    n_threads: int | None = None,
) -> Map:
    """Create an initial map for `train_online`, `train_batch` or `compete`.

    Parameters
    ----------
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Training rows. NaN marks a missing value. A data frame's columns give `feature_names`.
    grid : Grid
        Layout of the units.
    method : {"pca", "sample", "uniform"}, default="pca"
        "pca" spans the plane of a sample's two leading principal axes, "sample" copies random rows
        of `X`, and "uniform" draws between each feature's minimum and maximum.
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
        Hooks of the new map, which trainers that start from it inherit.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Returns
    -------
    Map
        The initial map.
    """
    names, feature_scale = apply_schema(X, schema, feature_scale)
    source = as_source(X, sample_weight, names, value_weight=value_weight)
    native_grid = check_instance(grid, Grid, "grid")._native
    options = _core.StartOptions(
        method=check_option(method, _core.Start.__members__, "method"),
        space=make_native_space(metric, feature_scale, hooks, names, source, n_threads),
        seed=resolve_seed(seed),
    )
    native = _core.initialize(source, native_grid, options, resolve_thread_count(n_threads))
    return Map._from_native(native, names)


def train_online(
    start: Map,
    X: Any,
    *,
    steps: int | None = None,
    radius: ScheduleLike | None = None,
    rate: ScheduleLike | None = None,
    neighborhood: Neighborhood | None = None,
    order: str | ArrayLike = _ONLINE_DEFAULTS.order.name,
    fixed_winners: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    seed: int | None = 0,
    track: bool = False,
    hooks: Hooks | None = None,
    n_threads: int | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    checkpoints: ArrayLike | None = None,
) -> Map:
    """Train with Kohonen's online rule, ``w += rate * h * (x - w)``, one row per step.

    Parameters
    ----------
    start : Map
        Initial map. It is not modified.
    X : {array-like, sparse matrix} of shape (n_rows, n_features)
        Input rows, in memory or in a memory map. NaN marks a missing value.
    steps : int, optional
        Number of steps, by default 500 per unit and at least one per row.
    radius : schedule, callable or float, optional
        Neighborhood radius. By default it falls linearly from half the grid's longer side to 1.
        A callable maps the fraction completed, ``step / steps``, to the value at that step.
    rate : schedule, callable or float, optional
        Learning rate in [0, 1], by default ``Linear(0.1, 0)``.
    neighborhood : Gaussian, Bubble or Asymmetric, optional
        Neighborhood function, by default ``Gaussian()``.
    order : {"shuffle", "random", "sequential"} or array-like of int, default="shuffle"
        Row order: a new permutation per pass, sampling with replacement, input order, or row
        indices.
    fixed_winners : array-like of shape (n_rows,), optional
        For each row, a unit index that replaces its winner, or -1 to search.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    track : bool, default=False
        Whether to record QE and TE in the map's `history`.
    hooks : Hooks, optional
        Overrides the initial map's hooks. A hook that this trainer cannot use raises `ValueError`.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    progress : bool, default=False
        Whether to show a progress bar.
    callback : callable, optional
        Called periodically with a `Progress`. Returning True stops the run.
    checkpoints : array-like of int, optional
        Ascending step counts at which `callback` is guaranteed to be called.

    Returns
    -------
    Map
        The trained map.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> start = sf.initialize(X, sf.Grid(5, 5), "uniform")
    >>> sf.train_online(start, X, steps=2000, radius=sf.Linear(3, 1))
    <Map: 5 x 5 hex, 2 features, float64, euclidean>
    """
    names = resolve_feature_names(start, X)
    start = start._with_hooks(hooks)
    source = as_array_source(X, sample_weight, names, value_weight=value_weight)
    named_order, row_order = resolve_row_order(order)
    options = _core.OnlineOptions(
        steps=check_optional_integer(steps, "steps"),
        radius=to_native_schedule(radius, "radius"),
        rate=to_native_schedule(rate, "rate"),
        neighborhood=to_native_neighborhood(neighborhood),
        order=named_order,
        row_order=row_order,
        fixed_winners=check_index_array(fixed_winners, "fixed_winners"),
        seed=resolve_seed(seed),
        track=bool(track),
        checkpoints=check_index_array(checkpoints, "checkpoints"),
    )
    trainer = partial(_core.train_online, start._native, source, options)
    return run_trainer("train_online", trainer, names, n_threads, progress, callback)


def train_batch(
    start: Map,
    X: Any,
    *,
    epochs: int = _BATCH_DEFAULTS.epochs,
    radius: ScheduleLike | None = None,
    neighborhood: Neighborhood | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    track: bool = False,
    hooks: Hooks | None = None,
    checkpoint: PathLike | None = None,
    n_threads: int | None = None,
    progress: bool = False,
    callback: Callback | None = None,
) -> Map:
    """Train with the batch rule: each epoch sets every unit to a neighborhood-weighted mean.

    Parameters
    ----------
    start : Map
        Initial map. It is not modified.
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Input rows. NaN marks a missing value. Data frame columns are matched to `feature_names`.
    epochs : int, default=10
        Number of passes over `X`.
    radius : schedule, callable or float, optional
        Neighborhood radius. By default it falls exponentially from a quarter of the grid's longer
        side to 0.7. A callable maps the fraction ``epoch / (epochs - 1)`` to the radius.
    neighborhood : Gaussian, Bubble or Asymmetric, optional
        Neighborhood function, by default ``Gaussian()``.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    track : bool, default=False
        Whether to record QE and TE in the map's `history`.
    hooks : Hooks, optional
        Overrides the initial map's hooks. A hook that this trainer cannot use raises `ValueError`.
    checkpoint : str or path-like, optional
        File that is written after each epoch. If it exists, the same call resumes from it, with a
        result that is bitwise-identical to that of an uninterrupted run.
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
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> som = sf.train_batch(sf.initialize(X, sf.Grid(5, 5)), X, epochs=5, track=True)
    >>> len(som.history.qe)
    5
    """
    names = resolve_feature_names(start, X)
    start = start._with_hooks(hooks)
    epochs = check_integer(epochs, "epochs")
    schedule = to_native_schedule(radius, "radius")
    make_options = partial(
        _core.BatchOptions,
        epochs=epochs,
        radius=schedule,
        neighborhood=to_native_neighborhood(neighborhood),
        track=bool(track),
    )
    source = as_source(
        X,
        sample_weight,
        names,
        one_pass=epochs == 1 and checkpoint is None,
        value_weight=value_weight,
    )

    def run_epochs(som: Map, options: _core.BatchOptions) -> Map:
        trainer = partial(_core.train_batch, som._native, source, options)
        return run_trainer("train_batch", trainer, names, n_threads, progress, callback)

    if checkpoint is None:
        return run_epochs(start, make_options())
    settings = epochs, schedule, neighborhood, bool(track)
    checkpoint_file = Checkpoint(
        checkpoint, start, names, source, settings, resolve_thread_count(n_threads)
    )
    options = make_options(
        first_epoch=checkpoint_file.completed_epochs, after_epoch=checkpoint_file.write
    )
    return checkpoint_file.prepend_history(run_epochs(checkpoint_file.start, options))


def compete(
    som: Map,
    X: Any,
    *,
    scope: str = _COMPETE_DEFAULTS.scope.name,
    max_rounds: int = _COMPETE_DEFAULTS.max_rounds,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    n_threads: int | None = None,
    progress: bool = False,
    callback: Callback | None = None,
) -> Map:
    """Run the different-elements competition, which lowers QE and usually raises TE.

    Each round moves every unit to the mean of its rows, and then reassigns rows to strictly closer
    units. It stops when no row is reassigned.

    Parameters
    ----------
    som : Map
        Initial map. It is not modified.
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Input rows. NaN marks a missing value. Data frame columns are matched to `feature_names`.
    scope : {"all", "adjacent"}, default="all"
        Whether a row may move to any unit, or only to a neighbor of its current unit.
    max_rounds : int, default=100
        Maximum number of rounds.
    hooks : Hooks, optional
        Overrides the initial map's hooks. A hook that this trainer cannot use raises `ValueError`.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    progress : bool, default=False
        Whether to show a progress bar.
    callback : callable, optional
        Called periodically with a `Progress`. Returning True stops the run.

    Returns
    -------
    Map
        The trained map. Its `history` has the errors of each round.
    """
    names = resolve_feature_names(som, X)
    som = som._with_hooks(hooks)
    source = as_source(X, sample_weight, names, value_weight=value_weight)
    options = _core.CompeteOptions(
        scope=check_option(scope, _core.Scope.__members__, "scope"),
        max_rounds=check_integer(max_rounds, "max_rounds"),
    )
    trainer = partial(_core.compete, som._native, source, options)
    return run_trainer("compete", trainer, names, n_threads, progress, callback)
