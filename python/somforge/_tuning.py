"""Grid search over the parameters of the Gaussian neighborhood."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._data.sources import as_array_source
from somforge._map import Map
from somforge._neighborhoods import Gaussian, to_native_neighborhood
from somforge._schedules import ScheduleLike, to_native_schedule
from somforge._training.classic import resolve_feature_names
from somforge._utils.arguments import (
    check_integer,
    check_option,
    check_optional_integer,
    check_real,
    resolve_seed,
    resolve_thread_count,
)

_SWEEP_DEFAULTS = _core.SweepOptions()
_ONLINE_DEFAULTS = _core.OnlineOptions()
_TABLE_DTYPE = [(name, np.float64) for name in ("q", "p", "qe", "te", "qe_sd", "te_sd")]


@dataclass(frozen=True, eq=False)
class Sweep:
    """Result of `tune_neighborhood`.

    Attributes
    ----------
    best : Map
        The run with the lowest TE among those with the selected parameters.
    q, p : float
        Selected parameters of `Gaussian`.
    table : structured ndarray of shape (n_settings,)
        For each setting: `q`, `p`, the means `qe` and `te` of the final errors over the runs, and
        their standard deviations `qe_sd` and `te_sd`.
    """

    best: Map
    q: float
    p: float
    table: NDArray[np.void]


def tune_neighborhood(
    start: Map,
    X: Any,
    *,
    q: ArrayLike = tuple(_SWEEP_DEFAULTS.q),
    p: ArrayLike = tuple(_SWEEP_DEFAULTS.p),
    runs: int = _SWEEP_DEFAULTS.runs,
    steps: int | None = None,
    radius: ScheduleLike | None = None,
    rate: ScheduleLike | None = None,
    window: str | None = None,
    order: str = _ONLINE_DEFAULTS.order.name,
    sample_weight: ArrayLike | None = None,
    value_weight: Any = None,
    seed: int | None = 0,
    n_threads: int | None = None,
) -> Sweep:
    """Select `q` and `p` of a `Gaussian` by running `train_online` for each pair, in parallel.

    The selected setting has the lowest mean TE among those whose mean QE is at most that of the
    classic q = 0.5, p = 2, which is always included.

    Parameters
    ----------
    start : Map
        Initial map. It is not modified.
    X : {array-like, sparse matrix} of shape (n_rows, n_features)
        Input rows, in memory or in a memory map. NaN marks a missing value.
    q : float or array-like of float, default=(0.5, 1, 2, 4, 8, 12)
        Candidate coefficients.
    p : float or array-like of float, default=2
        Candidate powers.
    runs : int, default=10
        Number of runs per setting.
    steps : int, optional
        Number of steps per run, as in `train_online`.
    radius, rate : schedule, callable or float, optional
        Neighborhood radius and learning rate, as in `train_online`.
    window : {"disc", "square"}, optional
        Truncation: "disc" sets h to 0 for d > R, and "square" beyond round(R) rows or columns.
    order : {"shuffle", "random", "sequential"}, default="shuffle"
        Row order, as in `train_online`.
    sample_weight : array-like of shape (n_rows,), optional
        Nonnegative weight of each row. By default every row has weight 1.
    value_weight : array-like of shape (n_rows, n_features), optional
        Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
        Weight 0 is equivalent to a missing value.
    seed : int or None, default=0
        Run r uses the seed ``seed + r``. None draws a new seed.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Returns
    -------
    Sweep
        The selected parameters, their best map and the scores of all settings.
    """
    names = resolve_feature_names(start, X)
    source = as_array_source(X, sample_weight, names, value_weight=value_weight)
    options = _core.SweepOptions(
        q=[check_real(value, "q") for value in np.ravel(q).tolist()],
        p=[check_real(value, "p") for value in np.ravel(p).tolist()],
        runs=check_integer(runs, "runs"),
        online=_core.OnlineOptions(
            steps=check_optional_integer(steps, "steps"),
            radius=to_native_schedule(radius, "radius"),
            rate=to_native_schedule(rate, "rate"),
            neighborhood=to_native_neighborhood(Gaussian(window=window)),
            order=check_option(order, _core.Order.__members__, "order"),
            seed=resolve_seed(seed),
        ),
    )
    table, selected_index, best = _core.tune_neighborhood(
        start._native, source, options, resolve_thread_count(n_threads)
    )
    som = Map._from_native(best.map, names, best.history)
    return Sweep(
        som, table[selected_index][0], table[selected_index][1], np.array(table, _TABLE_DTYPE)
    )
