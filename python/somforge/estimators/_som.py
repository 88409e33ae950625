"""The self-organizing map as a transformer and a clusterer."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags

import somforge as sf
from somforge.estimators._base import GridLike, MapEstimator
from somforge.estimators._validation import check_weights


class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, MapEstimator):
    """A self-organizing map with the interface of ``KMeans``.

    Parameters
    ----------
    grid : Grid, tuple of (rows, cols) or None, default=None
        A tuple is a hex grid. None selects the size from the number of rows.
    n_clusters : int, "auto" or None, default=None
        If given, `predict` returns clusters of units instead of units. "auto" selects their number
        from the data.
    method : {"density", "ward", "average", "kmeans"}, default="density"
        How the units are clustered, as in `Map.clusters`.
    output : {"distances", "positions"}, default="distances"
        What `transform` returns: the distance to every unit, or the winner's (x, y) on the grid.
    topology : float, default=1
        From 0 to 10. Higher values lower the topographic error and raise the quantization error.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.train`.
    standardize : bool or "robust", default=False
        True trains with ``feature_scale="standard"``, and "robust" with ``feature_scale="robust"``.
        The codebook stays in the units of the data.
    random_state : int, RandomState or None, default=None
        Seed. An int gives the same map on every run.
    n_threads : int or None, default=None
        Number of threads. It does not affect the result.
    progress : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    map_ : Map
        The trained map.
    unit_clusters_ : ndarray of shape (n_units,)
        The value that `predict` returns for each winner.
    labels_ : ndarray of shape (n_rows,)
        The result of `predict` for the rows that were fitted last.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from somforge.estimators import SOM
    >>> X = load_wine().data
    >>> model = SOM((4, 5), standardize=True, random_state=0).fit(X)
    >>> model.transform(X).shape
    (178, 20)
    """

    _trainer: sf.IncrementalTrainer | None
    method = "ward"  # Pickles of version 0.1 lack this attribute, and were clustered this way.

    def __init__(
        self,
        grid: GridLike = None,
        *,
        n_clusters: int | str | None = None,
        method: str = "density",
        output: str = "distances",
        topology: float = 1,
        metric: str = "euclidean",
        standardize: bool | str = False,
        random_state: Any = None,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.grid = grid
        self.n_clusters = n_clusters
        self.method = method
        self.output = output
        self.topology = topology
        self.metric = metric
        self.standardize = standardize
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> "SOM":
        """Train a new map.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        SOM
            This estimator.
        """
        self._check_output()
        rows, names = self._check_training_rows(X)
        weights = check_weights(rows, sample_weight)
        self._train_map(rows, names, weights)
        self._trainer = None
        self._fitted_weight = rows.shape[0] if weights is None else weights.sum()
        return self._fit_clusters(rows)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> "SOM":
        """Update the map with one chunk, through `IncrementalTrainer`.

        After `fit`, it updates the units of the fitted map.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        SOM
            This estimator.
        """
        self._check_output()
        if hasattr(self, "map_"):
            rows, names = self._check_query_rows(X), self.map_.feature_names
            self._trainer = self._trainer or sf.IncrementalTrainer(
                start=self.map_, start_weight=self._fitted_weight, n_threads=self.n_threads
            )
        else:
            rows, names = self._check_training_rows(X)
            self._trainer = sf.IncrementalTrainer(**self._make_training_options())
        self._trainer.partial_fit(rows, check_weights(rows, sample_weight))
        self._set_map(self._trainer.map, names)
        return self._fit_clusters(rows)

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Find each row's winner, or the winner's cluster if `n_clusters` is set.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
            Unit or cluster indices, with -1 for a row that has no values.
        """
        return self._predict_clusters(self._check_query_rows(X))

    def transform(self, X: Any) -> NDArray[Any]:
        """Compute the distances to the units, or the winners' grid positions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows, n_units) or (n_rows, 2)
            The values that `output` selects.
        """
        rows = self._check_query_rows(X)
        if self.output == "positions":
            return self.map_.positions(rows, n_threads=self.n_threads).astype(rows.dtype)
        return self.map_.distances(rows, n_threads=self.n_threads)

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Compute the negative quantization error, so that higher is better.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        float
            Minus the weighted mean distance from a row to its winner.
        """
        rows = self._check_query_rows(X)
        weights = check_weights(rows, sample_weight)
        return -self.map_.quantization_error(rows, sample_weight=weights, n_threads=self.n_threads)

    @property
    def _n_features_out(self) -> int:
        # An unfitted estimator must raise AttributeError for either output.
        unit_count = self.map_.grid.units
        return 2 if self.output == "positions" else unit_count

    def _check_output(self) -> None:
        if self.output not in ("distances", "positions"):
            raise ValueError(f"output must be 'distances' or 'positions', not {self.output!r}")

    def _fit_clusters(self, rows: Any) -> "SOM":
        if self.n_clusters is None:
            self.unit_clusters_ = np.arange(self.map_.grid.units)
        else:
            count: Any = None if self.n_clusters == "auto" else self.n_clusters
            self.unit_clusters_ = self.map_.clusters(
                count, method=self.method, n_threads=self.n_threads
            )
        self.labels_ = self._predict_clusters(rows)
        return self

    def _predict_clusters(self, rows: Any) -> NDArray[np.int64]:
        winners = self.map_.predict(rows, n_threads=self.n_threads)
        return np.where(winners >= 0, self.unit_clusters_[winners], -1)
