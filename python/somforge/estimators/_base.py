"""Base classes of the estimators: input validation and map training."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

import somforge as sf
from somforge._data.names import FeatureNames, unwrap_rows
from somforge.estimators._validation import (
    Weights,
    check_class_labels,
    check_rows,
    check_weights,
    is_labeled_with_strings,
)

GridLike = sf.Grid | tuple[int, int] | None


class MapEstimator(BaseEstimator):
    """An estimator that trains a map. Subclasses store the parameters that are declared here."""

    grid: GridLike
    topology: float
    metric: str
    standardize: bool | str
    random_state: Any
    n_threads: int | None
    progress: bool
    map_: sf.Map

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _check_training_rows(self, X: Any) -> tuple[Any, FeatureNames | None]:
        """Return the converted rows and their feature names, and record the feature count."""
        table = unwrap_rows(X)
        rows = check_rows(table if table.names else X, None, self)
        self.n_features_in_ = rows.shape[1]
        if table.names is not None and is_labeled_with_strings(X):
            self.feature_names_in_ = np.array(table.names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return rows, table.names

    def _check_query_rows(self, X: Any) -> Any:
        """Return the converted rows, with labeled columns in the order of the training data."""
        check_is_fitted(self, "map_")
        rows = check_rows(X, self.map_.feature_names, self)
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        return rows

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _get_scaling_method(self) -> str | None:
        if not isinstance(self.standardize, str):
            return "standard" if self.standardize else None
        if self.standardize not in ("standard", "robust"):
            raise ValueError(f"standardize must be a bool or 'robust', not {self.standardize!r}")
        return self.standardize

    def _make_training_options(self) -> dict[str, Any]:
        return {
            "grid": sf.Grid(*self.grid) if isinstance(self.grid, tuple | list) else self.grid,
            "topology": self.topology,
            "metric": self.metric,
            "feature_scale": self._get_scaling_method(),
            "seed": self._draw_seed(),
            "n_threads": self.n_threads,
        }

    def _train_map(self, rows: Any, names: FeatureNames | None, weights: Weights) -> None:
        options = self._make_training_options()
        self._set_map(
            sf.train(rows, sample_weight=weights, progress=self.progress, **options), names
        )

    def _set_map(self, som: sf.Map, names: FeatureNames | None) -> None:
        self.map_ = som if names is None else som.replace(feature_names=names)


class InterpolatingEstimator(MapEstimator):  # numpydoc ignore=PR01
    """An estimator that interpolates between each row's `n_neighbors` nearest units.

    Its accuracy depends more on the quantization error than on the topographic error, so the
    default `topology` is lower than in `SOM`.
    """

    def __init__(
        self,
        grid: GridLike = None,
        *,
        n_neighbors: int = 5,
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

    def _train_map(self, rows: Any, names: FeatureNames | None, weights: Weights) -> None:
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        super()._train_map(rows, names, weights)


class PartiallyLabeledClassifierMixin(ClassifierMixin):
    """A classifier whose `y` may have missing labels."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Compute the accuracy on the labeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Test rows.
        y : array-like of shape (n_rows,)
            True labels. Rows with a missing label are skipped.
        sample_weight : array-like of shape (n_rows,), optional
            Row weights.

        Returns
        -------
        float
            The weighted fraction of labeled rows that `predict` gets right.
        """
        predicted = self.predict(X)
        classes, codes = check_class_labels(y, len(predicted))
        weights, is_labeled = check_weights(codes[:, None], sample_weight), codes >= 0
        return float(
            accuracy_score(
                classes[codes[is_labeled]],
                predicted[is_labeled],
                sample_weight=None if weights is None else weights[is_labeled],
            )
        )
