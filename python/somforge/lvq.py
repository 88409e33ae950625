"""Learning vector quantization (LVQ): a classifier made of labeled units.

An LVQ codebook is a `Map` with `labels`, so it is saved and queried like any map, and a labeled SOM
is a valid initial map. Unlabeled rows are ignored.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._data.labels import as_labels
from somforge._data.names import FeatureNames
from somforge._data.sources import as_array_source, iter_blocks
from somforge._hooks import Hooks
from somforge._map import Map
from somforge._schedules import ScheduleLike, to_native_schedule
from somforge._schema.names import apply_schema
from somforge._schema.schema import Schema
from somforge._space import make_native_space
from somforge._training.classic import resolve_feature_names
from somforge._training.progress import Callback, report_progress
from somforge._utils.arguments import (
    check_index_array,
    check_instance,
    check_integer,
    check_option,
    check_optional_integer,
    check_real,
    resolve_row_order,
    resolve_seed,
    resolve_thread_count,
)

__all__ = ["balance", "classify", "initialize", "spacings", "train"]


_START_DEFAULTS = _core.LvqStartOptions()
_PICKING_DEFAULTS = _core.LvqPicking()
_TRAIN_DEFAULTS = _core.LvqTrainOptions()


def initialize(
    X: Any,
    y: ArrayLike,
    units: int | None = None,
    method: str = _START_DEFAULTS.shares.name,
    *,
    k: int = _PICKING_DEFAULTS.k,
    keep_outvoted: bool = _START_DEFAULTS.keep_outvoted,
    shuffle: bool = _PICKING_DEFAULTS.shuffle,
    metric: str = "euclidean",
    feature_scale: ArrayLike | None = None,
    schema: Schema | str | None = None,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    seed: int | None = 0,
    n_threads: int | None = None,
) -> Map:
    """Select distinct rows of `X` as the initial prototypes.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_rows, n_features)
        Input rows, in memory or in a memory map. NaN marks a missing value.
    y : array-like of shape (n_rows,)
        A string or number per row. None, NaN and masked entries mark unlabeled rows.
    units : int, optional
        Number of prototypes, by default 4 sqrt(n_rows). There are fewer if too few rows are
        eligible.
    method : {"even", "proportional"}, default="even"
        Whether classes get equal numbers of prototypes, or numbers proportional to their sizes.
    k : int, default=5
        A row is eligible as a prototype if its `k` nearest rows vote for its label.
    keep_outvoted : bool, default=True
        Whether a class without an eligible row still gets one prototype.
    shuffle : bool, default=True
        Whether candidate rows are visited in random order instead of input order.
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
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Returns
    -------
    Map
        The prototypes, with `labels`.
    """
    names, feature_scale = apply_schema(X, schema, feature_scale)
    rows = as_array_source(X, sample_weight, names)
    labels, present = as_labels(y, rows.count)
    classes = np.unique(labels)
    selected = _core.lvq_initialize(
        rows,
        _encode_classes(labels, present, classes),
        _core.LvqStartOptions(
            units=check_optional_integer(units, "units"),
            shares=check_option(method, _core.LvqShares.__members__, "method"),
            space=make_native_space(metric, feature_scale, hooks, names, rows, n_threads),
            picking=_make_picking(k, shuffle, seed),
            keep_outvoted=bool(keep_outvoted),
        ),
        resolve_thread_count(n_threads),
    )
    return _make_labeled_map(selected.map, names, _decode_classes(selected.classes, classes))


def balance(
    start: Map,
    X: Any,
    y: ArrayLike,
    *,
    k: int = _PICKING_DEFAULTS.k,
    shuffle: bool = _PICKING_DEFAULTS.shuffle,
    sample_weight: ArrayLike | None = None,
    seed: int | None = 0,
    n_threads: int | None = None,
) -> Map:
    """Redistribute prototypes to equalize the classes' `spacings`, then run one OLVQ1 pass.

    A class whose spacing differs from the mean by a factor of 1.3 loses or gains one or two
    prototypes. New prototypes are selected as in `initialize`.

    Parameters
    ----------
    start : Map
        Initial map, with `labels`. It is not modified.
    X : {array-like, sparse matrix} of shape (n_rows, n_features)
        Input rows, in memory or in a memory map. NaN marks a missing value.
    y : array-like of shape (n_rows,)
        A string or number per row. None, NaN and masked entries mark unlabeled rows.
    k : int, default=5
        A row is eligible as a prototype if its `k` nearest rows vote for its label.
    shuffle : bool, default=True
        Whether candidate rows are visited in random order instead of input order.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Returns
    -------
    Map
        The balanced prototypes, with `labels`.
    """
    names = resolve_feature_names(start, X)
    rows = as_array_source(X, sample_weight, names)
    classifier, row_classes, classes = _prepare_training_labels(start, y, rows.count)
    balanced = _core.lvq_balance(
        classifier,
        rows,
        row_classes,
        _make_picking(k, shuffle, seed),
        resolve_thread_count(n_threads),
    )
    return _make_labeled_map(balanced.map, names, _decode_classes(balanced.classes, classes))


def train(
    start: Map,
    X: Any,
    y: ArrayLike,
    rule: str = _TRAIN_DEFAULTS.rule.name,
    *,
    steps: int | None = None,
    rate: ScheduleLike | None = None,
    window: float = _TRAIN_DEFAULTS.window,
    epsilon: float = _TRAIN_DEFAULTS.epsilon,
    order: str | ArrayLike = _TRAIN_DEFAULTS.order.name,
    hooks: Hooks | None = None,
    sample_weight: ArrayLike | None = None,
    seed: int | None = 0,
    n_threads: int | None = None,
    progress: bool = False,
    callback: Callback | None = None,
    checkpoints: ArrayLike | None = None,
) -> Map:
    """Move units toward rows of their own label and away from other rows, one row per step.

    Parameters
    ----------
    start : Map
        Initial map, with `labels`. It is not modified.
    X : {array-like, sparse matrix} of shape (n_rows, n_features)
        Input rows, in memory or in a memory map. NaN marks a missing value.
    y : array-like of shape (n_rows,)
        A string or number per row. None, NaN and masked entries mark unlabeled rows.
    rule : {"olvq1", "lvq1", "lvq2", "lvq3"}, default="olvq1"
        Update rule. "lvq2" is LVQ2.1.
    steps : int, optional
        Number of steps, by default 40 per unit and at least one per row.
    rate : schedule, callable or float, optional
        Learning rate, by default ``Linear(0.05, 0)``. For "olvq1" it is a number, by default 0.3:
        the initial and maximum rate of every unit.
    window : float, default=0.3
        For "lvq2" and "lvq3", a row at distances d1 <= d2 from its two nearest units is in the
        window if d1 / d2 > (1 - window) / (1 + window).
    epsilon : float, default=0.1
        For "lvq3", the factor on the rate when both nearest units have the row's label.
    order : {"shuffle", "random", "sequential"} or array-like of int, default="shuffle"
        Row order: a new permutation per pass, sampling with replacement, input order, or row
        indices.
    hooks : Hooks, optional
        Overrides the initial map's hooks. A hook that this trainer cannot use raises `ValueError`.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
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
        The trained prototypes, with the `labels` of `start`.

    Examples
    --------
    >>> from somforge import lvq
    >>> X, y = [[0.0], [0.2], [0.4], [5.0], [5.2], [5.4]], list("aaabbb")
    >>> som = lvq.train(lvq.initialize(X, y, units=2, k=1), X, y)
    >>> lvq.classify(som, [[0.1], [4.0]]).tolist()
    ['a', 'b']
    """
    names = resolve_feature_names(start, X)
    start = start._with_hooks(hooks)
    rows = as_array_source(X, sample_weight, names)
    classifier, row_classes, _ = _prepare_training_labels(start, y, rows.count)
    named_order, row_order = resolve_row_order(order)
    options = _core.LvqTrainOptions(
        rule=check_option(rule, _core.LvqRule.__members__, "rule"),
        steps=check_optional_integer(steps, "steps"),
        rate=to_native_schedule(rate, "rate"),
        window=check_real(window, "window"),
        epsilon=check_real(epsilon, "epsilon"),
        order=named_order,
        row_order=row_order,
        checkpoints=check_index_array(checkpoints, "checkpoints"),
        seed=resolve_seed(seed),
    )

    def wrap_native_map(native: _core.Map) -> Map:
        return _make_labeled_map(native, names, start.labels)

    with report_progress(str(rule), progress, callback, wrap_native_map) as report:
        trained = _core.lvq_train(
            classifier, rows, row_classes, options, resolve_thread_count(n_threads), report
        )
    return wrap_native_map(trained)


def classify(
    som: Map, X: Any, k: int = 1, *, n_threads: int | None = None
) -> np.ma.MaskedArray[Any, Any]:
    """Predict the most frequent label among the `k` nearest units of each row.

    Parameters
    ----------
    som : Map
        A map with `labels`.
    X : {array-like, sparse matrix} of shape (n_rows, n_features)
        Input rows, in memory or in a memory map. NaN marks a missing value.
    k : int, default=1
        Number of voting units. They vote nearest first, and a tie selects the label that reached
        the count first.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Returns
    -------
    masked array of shape (n_rows,)
        Predicted labels, masked where none of the `k` units has one.
    """
    classifier, classes = _make_classifier(som)
    arguments = check_integer(k, "k"), resolve_thread_count(n_threads)
    blocks = iter_blocks(X, None, som.feature_names)
    codes = [_core.lvq_classify(classifier, block, *arguments) for block in blocks]
    return _decode_classes(np.concatenate(codes), classes)


def spacings(som: Map, *, n_threads: int | None = None) -> dict[Any, float]:
    """Compute the typical distance between the prototypes of each class.

    Parameters
    ----------
    som : Map
        A map with `labels`.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Returns
    -------
    dict
        For each label, the median distance from a unit to the nearest unit that has the same label
        and a higher index.
    """
    classifier, classes = _make_classifier(som)
    medians = _core.lvq_spacings(classifier, resolve_thread_count(n_threads))
    return dict(zip(classes.tolist(), medians, strict=True))


def _make_picking(k: int, shuffle: bool, seed: int | None) -> _core.LvqPicking:
    return _core.LvqPicking(k=check_integer(k, "k"), shuffle=bool(shuffle), seed=resolve_seed(seed))


def _make_classifier(som: Map) -> tuple[_core.LvqClassifier, NDArray[Any]]:
    """Return the native classifier, and the sorted labels that its class codes index."""
    if (labels := check_instance(som, Map, "som").labels) is None:
        raise ValueError("the map has no labels; use lvq.initialize or Map.with_labels first")
    present = ~np.ma.getmaskarray(labels)
    classes = np.unique(labels.data[present])
    codes = _encode_classes(labels.data[present], present, classes)
    return _core.LvqClassifier(som._native, codes), classes


def _prepare_training_labels(
    som: Map, y: ArrayLike, row_count: int
) -> tuple[_core.LvqClassifier, NDArray[np.int64], NDArray[Any]]:
    """Return the classifier, the class code of each row, and the sorted labels.

    Labels that no unit has get the code ``len(classes)``.
    """
    classifier, classes = _make_classifier(som)
    labels, present = as_labels(y, row_count)
    if not (classes.size and labels.size):
        raise ValueError("none of the rows has a label" if classes.size else "no unit has a label")
    comparable = (labels.dtype.kind == "U") == (classes.dtype.kind == "U")
    codes = _encode_classes(labels, present, classes) if comparable else None
    if codes is None or (codes[present] == len(classes)).all():
        raise ValueError(
            f"y has none of the map's labels: it has {labels[0].item()!r}, and the map has "
            f"{classes[0].item()!r}"
        )
    return classifier, codes, classes


def _encode_classes(
    labels: NDArray[Any], present: NDArray[np.bool_], classes: NDArray[Any]
) -> NDArray[np.int64]:
    indices = np.searchsorted(classes, labels)
    indices[classes.take(indices, mode="clip") != labels] = len(classes)
    codes = np.full(len(present), -1)
    codes[present] = indices
    return codes


def _decode_classes(codes: ArrayLike, classes: NDArray[Any]) -> np.ma.MaskedArray[Any, Any]:
    indices = np.asarray(codes)
    return np.ma.MaskedArray(classes[indices], indices < 0)


def _make_labeled_map(native: _core.Map, names: FeatureNames | None, labels: Any) -> Map:
    som = Map._from_native(native, names)
    som._labels = labels
    return som
