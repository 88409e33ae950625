"""The map as an outlier detector."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from somforge.estimators._base import GridLike, MapEstimator
from somforge.estimators._validation import check_weights

_IQR_FACTOR = 1.5


class SOMOutlierDetector(OutlierMixin, MapEstimator):
    """Detect outliers with `Map.score_outliers`, with the interface of ``IsolationForest``.

    The training data may contain the outliers. NaN is a missing value.

    Parameters
    ----------
    grid : Grid, (rows, cols) or None, default=(10, 10)
        A pair means a hexagonal grid, and None selects the size from the row count. Scores average
        over a large part of the data, so they gain little from more units.
    contamination : "auto" or float, default="auto"
        The fraction of the training rows to mark as outliers, in (0, 0.5]. "auto" marks the scores
        that exceed the upper quartile of the training scores by 1.5 interquartile ranges.
    mass : float, optional
        The fraction of the training data that a row is compared with, by default 0.2.
    topology : float, default=1
        As in `SOM`.
    metric : str, default="euclidean"
        As in `SOM`.
    standardize : bool or "robust", default=True
        As in `SOM`. With scaling, scores do not depend on the columns' units.
    random_state : int, RandomState or None, default=None
        Seeds the training.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    progress : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    map_ : Map
        The trained map.
    offset_ : float
        The threshold: ``decision_function = score_samples - offset_``.

    Examples
    --------
    >>> import numpy as np
    >>> from somforge.estimators import SOMOutlierDetector
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> SOMOutlierDetector(random_state=0).fit(X).predict([[0, 0, 0], [0, 9, 0]])
    array([ 1, -1])
    """

    def __init__(
        self,
        grid: GridLike = (10, 10),
        *,
        contamination: str | float = "auto",
        mass: float | None = None,
        topology: float = 1,
        metric: str = "euclidean",
        standardize: bool | str = True,
        random_state: Any = None,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.grid = grid
        self.contamination = contamination
        self.mass = mass
        self.topology = topology
        self.metric = metric
        self.standardize = standardize
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> SOMOutlierDetector:
        """Train the map, and set the threshold from the scores of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Weight of each row, in training and in the threshold's quantiles.

        Returns
        -------
        SOMOutlierDetector
            This estimator.
        """
        fraction = self._get_contamination()
        rows, names = self._check_training_rows(X)
        weights = check_weights(rows, sample_weight)
        self._train_map(rows, names, weights)
        scores = self._score_rows(rows)
        is_scored = ~np.isnan(scores)
        quantiles = np.quantile(
            scores[is_scored],
            [0.25, 0.75] if fraction is None else [1 - fraction],
            method="inverted_cdf",
            weights=None if weights is None else weights[is_scored],
        )
        threshold = quantiles[-1] + _IQR_FACTOR * (quantiles[-1] - quantiles[0])
        self.offset_ = -float(threshold)
        return self

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Compute the negated outlier score of each row, so that lower is more unusual.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Negated scores. NaN for an all-NaN row.
        """
        return -self._score_rows(self._check_query_rows(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Compute each row's margin from the threshold, which is negative for an outlier.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            ``score_samples(X) - offset_``.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Classify each row as an outlier or an inlier.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            -1 for an outlier, and otherwise 1, also for an all-NaN row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _score_rows(self, rows: Any) -> NDArray[np.float64]:
        return np.asarray(self.map_.score_outliers(rows, mass=self.mass, n_threads=self.n_threads))

    def _get_contamination(self) -> float | None:
        """Return the contamination as a fraction, or None for "auto"."""
        value: object = self.contamination
        if isinstance(value, Real) and 0 < float(value) <= 0.5:
            return float(value)
        if isinstance(value, str) and value == "auto":
            return None
        raise ValueError(f'contamination must be "auto" or in (0, 0.5], got {value!r}')
