"""Cross-validation of `train`, and selection of its grid."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._analysis.measures import Quality
from somforge._grid import Grid
from somforge._training.default import make_training_inputs
from somforge._utils.arguments import (
    check_instance,
    check_integer,
    check_option,
    check_optional_integer,
    check_real,
    resolve_thread_count,
)

_DEFAULTS = _core.CrossValidationOptions()
_SEARCH_DEFAULTS = _core.GridSearchOptions()
_TABLE_DTYPE = [
    ("rows", np.int64),
    ("cols", np.int64),
    ("score", np.float64),
    *((field.name, np.float64) for field in fields(Quality)),
]


@dataclass(frozen=True, eq=False)
class GridSelection:
    """Result of `select_grid`.

    Attributes
    ----------
    grid : Grid
        The candidate with the lowest score.
    quality : Quality
        Its cross-validated measures.
    table : structured ndarray of shape (n_candidates,)
        For each candidate, by ascending unit count: `rows`, `cols`, `score` and the fields of
        `Quality`.
    """

    grid: Grid
    quality: Quality
    table: NDArray[np.void]


def cross_validate(
    X: Any,
    grid: Grid | None = None,
    *,
    n_folds: int = _DEFAULTS.fold_count,
    max_folds: int | None = None,
    max_rows: int = _DEFAULTS.max_rows,
    n_threads: int | None = None,
    **options: Any,
) -> Quality:
    """Estimate the quality of `train`'s map on new rows, by k-fold cross-validation.

    Parameters
    ----------
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Training rows. NaN marks a missing value. A data frame's columns give `feature_names`.
    grid : Grid, optional
        Layout of the units, by default the one that `train` uses for all of `X`.
    n_folds : int, default=5
        Number of random folds. Each map is trained on all folds but one, and evaluated on that one.
    max_folds : int, optional
        Number of folds to evaluate, by default all. 1 is a single holdout split.
    max_rows : int, default=200000
        Larger data is represented by a uniform sample of this many rows, which is held in memory.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    **options
        Options of `train`, except `progress` and `callback`. `seed` also determines the folds. A
        scale or schema that is inferred from the data is inferred once, from all rows.

    Returns
    -------
    Quality
        The mean over the folds of each measure on the held-out rows.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> X = np.random.default_rng(0).random((500, 2))
    >>> sf.cross_validate(X, sf.Grid(6, 6)).explained_variance > 0.9
    True
    """
    fold_options = _make_fold_options(n_folds, max_folds, max_rows)
    source, _, train_options = make_training_inputs(X, grid, n_threads=n_threads, **options)
    thread_count = resolve_thread_count(n_threads)
    native = _core.cross_validate(source, train_options, fold_options, thread_count)
    return Quality._from_native(native)


def select_grid(
    X: Any,
    candidates: Iterable[Grid] | None = None,
    *,
    lattice: str = "hex",
    size_penalty: float = _SEARCH_DEFAULTS.size_penalty,
    n_folds: int = _DEFAULTS.fold_count,
    max_folds: int | None = None,
    max_rows: int = _DEFAULTS.max_rows,
    n_threads: int | None = None,
    **options: Any,
) -> GridSelection:
    """Select the size and aspect ratio of a grid by penalized cross-validation.

    A grid's score is ``combined_error / baseline_error + size_penalty * sqrt(n_units / n_rows)``,
    with both errors on held-out rows. The lowest score is selected.

    Parameters
    ----------
    X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
        Training rows. NaN marks a missing value. A data frame's columns give `feature_names`.
    candidates : iterable of Grid, optional
        Grids to compare. By default, aspect ratios from 1 to 8 are compared, and then sizes in
        factors of 2 around that of `train`'s default grid.
    lattice : {"hex", "rect"}, default="hex"
        Lattice of the default candidates.
    size_penalty : float, default=1
        Nonnegative weight of the size term. Larger values select smaller grids.
    n_folds : int, default=5
        Number of random folds. Each map is trained on all folds but one, and evaluated on that one.
    max_folds : int, optional
        Number of folds to evaluate, by default as many as give 2,000 held-out rows.
    max_rows : int, default=200000
        Larger data is represented by a uniform sample of this many rows, which is held in memory.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    **options
        Options of `train`, except `progress` and `callback`. `seed` also determines the folds. A
        scale or schema that is inferred from the data is inferred once, from all rows.

    Returns
    -------
    GridSelection
        The selected grid, and the scores of all candidates.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> X = np.random.default_rng(0).random((1000, 2)) * [6, 1]
    >>> sf.select_grid(X, [sf.Grid(10, 10), sf.Grid(4, 25)], max_folds=1).grid.cols
    25
    """
    native_grids = None
    if candidates is not None:
        native_grids = [check_instance(grid, Grid, "each candidate")._native for grid in candidates]
        if not native_grids:
            raise ValueError("candidates must hold at least one Grid, or be None")
    search_options = _core.GridSearchOptions(
        candidates=native_grids,
        lattice=check_option(lattice, _core.Lattice.__members__, "lattice"),
        size_penalty=check_real(size_penalty, "size_penalty"),
    )
    fold_options = _make_fold_options(n_folds, max_folds, max_rows)
    source, _, train_options = make_training_inputs(X, None, n_threads=n_threads, **options)
    best_grid, scores = _core.select_grid(
        source, train_options, search_options, fold_options, resolve_thread_count(n_threads)
    )
    qualities = {
        Grid._from_native(grid): Quality._from_native(native) for grid, native, _ in scores
    }
    table = [
        (grid.rows, grid.cols, score, *astuple(Quality._from_native(native)))
        for grid, native, score in scores
    ]
    grid = Grid._from_native(best_grid)
    return GridSelection(grid, qualities[grid], np.array(table, _TABLE_DTYPE))


def _make_fold_options(
    n_folds: int, max_folds: int | None, max_rows: int
) -> _core.CrossValidationOptions:
    return _core.CrossValidationOptions(
        fold_count=check_integer(n_folds, "n_folds"),
        max_folds=check_optional_integer(max_folds, "max_folds"),
        max_rows=check_integer(max_rows, "max_rows"),
    )
