"""Outlier scores of rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from somforge import _core
from somforge._analysis.frames import wrap_per_row
from somforge._data.queries import Results
from somforge._data.sources import query_rows
from somforge._statistics import MapStatistics
from somforge._utils.arguments import check_real, resolve_thread_count

if TYPE_CHECKING:
    from somforge import Map


class OutlierMixin:
    """The outlier methods of `Map`."""

    _cached_outlier_query: _OutlierQuery | None = None

    def score_outliers(
        self,
        X: Any,
        *,
        mass: float | None = None,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> Any:
        """Score how unusual each row of `X` is.

        The score is the row's RMS distance to the part of the training data that is nearest to its
        winner. Unlike the distance to the winner, it stays large for outliers that the map was
        trained on. Each unit represents its hits in `statistics`, or an equal share if the map has
        none.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        mass : float, optional
            The fraction of the training data to compare with, in (0, 1], by default 0.2. A group
            that is much smaller than this scores as outliers.
        as_frame : bool, default=False
            Whether to return a pandas Series with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray or Series of shape (n_rows,)
            Scores in the units of `metric`; larger is more unusual. NaN for an all-NaN row. Lazy
            for Dask input.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 3), [[0.0], [1.0], [2.0]])
        >>> som.score_outliers([[1.5], [12.0]])
        array([ 0.5, 10. ])
        """
        som = cast("Map", self)
        mass = None if mass is None else check_real(mass, "mass")
        query = self._cached_outlier_query
        if query is None or query.mass != mass:
            query = self._cached_outlier_query = _OutlierQuery(som.statistics, mass)
        thread_count = resolve_thread_count(n_threads)
        scores = query_rows(
            X, som._native, som._feature_names, query, thread_count, value_weight=value_weight
        )[0]
        return wrap_per_row(scores, X, "outlier_score") if as_frame else scores


class _OutlierQuery:
    """Scores blocks of rows on one map. Each process builds its scorer at the first block."""

    def __init__(self, statistics: MapStatistics | None, mass: float | None) -> None:
        self.statistics = statistics  # The map that Dask sends to its workers has none.
        self.mass = mass
        self._scorer: _core.OutlierScorer | None = None

    def __call__(self, som: _core.Map, block: _core.ArraySource, thread_count: int) -> Results:
        if self._scorer is None:
            som = som if self.statistics is None else self.statistics._attach_to(som)
            self._scorer = _core.OutlierScorer(som, self.mass, thread_count)
        return (self._scorer.score_rows(block, thread_count),)

    def __reduce__(self) -> tuple[Any, ...]:
        return _OutlierQuery, (self.statistics, self.mass)
