"""Imputation of missing values from the codebook."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_scalar

from somforge._data.scaling import compute_column_moments
from somforge.estimators._base import GridLike, MapEstimator
from somforge.estimators._validation import check_weights


class SOMImputer(OneToOneFeatureMixin, TransformerMixin, MapEstimator):
    """Impute each missing value from the row's nearest units.

    A row with no values gets the column means. A column that had no values in training stays NaN.

    Parameters
    ----------
    grid : Grid, tuple of (rows, cols) or None, default=None
        A tuple is a hex grid. None selects the size from the number of rows.
    n_neighbors : int or None, default=None
        Number of nearest units to interpolate between, with weights 1 / distance^4. None weighs all
        units by their probability, as `Map.impute` does.
    topology : float, default=0.3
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
    means_ : ndarray of shape (n_features,)
        Column means of the training rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from somforge.estimators import SOMImputer
    >>> imputer = SOMImputer(random_state=0).fit(load_iris().data)
    >>> bool(np.isnan(imputer.transform([[5.0, 3.4, np.nan, 0.2]])).any())
    False
    """

    def __init__(
        self,
        grid: GridLike = None,
        *,
        n_neighbors: int | None = None,
        topology: float = 0.3,
        metric: str = "euclidean",
        standardize: bool | str = False,
        random_state: Any = None,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.grid = grid
        self.n_neighbors = n_neighbors
        self.topology = topology
        self.metric = metric
        self.standardize = standardize
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> "SOMImputer":
        """Train the map.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        SOMImputer
            This estimator.
        """
        if self.n_neighbors is not None:
            check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        rows, names = self._check_training_rows(X)
        weights = check_weights(rows, sample_weight)
        self._train_map(rows, names, weights)
        self.means_ = compute_column_moments(rows, weights)[0]
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """Impute the missing values of `X`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A completed copy of `X`, with its columns in the order of the training data.
        """
        rows = self._check_query_rows(X)
        k = self.n_neighbors and min(self.n_neighbors, self.map_.grid.units)
        imputed: NDArray[Any] = self.map_.impute(rows, k=k, n_threads=self.n_threads)
        np.copyto(imputed, self.means_, where=np.isnan(imputed))
        return imputed
