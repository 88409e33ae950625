"""Classification and regression from the targets of the rows that each unit wins."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

import somforge as sf
from somforge._analysis.grouping import compute_unit_means
from somforge._analysis.interpolation import interpolate_inverse_distance
from somforge._data.scaling import compute_column_moments
from somforge._utils.array_types import Float64Array
from somforge.estimators._base import InterpolatingEstimator, PartiallyLabeledClassifierMixin
from somforge.estimators._validation import (
    Weights,
    check_class_labels,
    check_targets,
    check_weights,
)


class SupervisedEstimator(InterpolatingEstimator):
    """Trains the map on all rows, and predicts from the units that won a labeled row."""

    def _compute_centroids(
        self, rows: Any, winners: NDArray[np.int64], weights: Weights
    ) -> NDArray[Any]:
        """Return the point at which each unit's value applies: the mean of its labeled rows.

        The codebook vector differs from that mean, since training smooths it over the grid.
        """
        codebook = self.map_.codebook
        if self.metric != "euclidean":
            return codebook
        means = compute_unit_means(winners, len(codebook), rows, weights)
        return np.where(np.isnan(means) | np.isnan(codebook), codebook, means).astype(rows.dtype)

    def _fit_unit_values(
        self, centroids: NDArray[Any], unit_values: Float64Array, prior: Float64Array
    ) -> None:
        """Store `unit_values` (n_units, n_outputs), which are NaN where a unit has no target.

        `prior` is the prediction for a row with no values.
        """
        has_value = ~np.isnan(unit_values)
        is_used = has_value.any(axis=1)
        if not has_value.any(axis=0).all():
            raise ValueError("y has no labeled row with a positive weight and a value in X")
        values = unit_values[is_used]
        # A unit that lacks only some outputs gets them from the nearest units that have them.
        for output in np.flatnonzero(np.isnan(values).any(axis=0)):
            is_known, is_missing = has_value[:, output], np.isnan(values[:, output])
            values[is_missing, output] = self._interpolate_unit_values(
                self._make_centroid_map(centroids[is_known]),
                unit_values[is_known, output, None],
                centroids[is_used][is_missing],
                prior[output],
            )[:, 0]
        self._answers, self._prior = values, prior
        self._answering_units = self._make_centroid_map(centroids[is_used])

    def _make_centroid_map(self, centroids: NDArray[Any]) -> sf.Map:
        grid = sf.Grid(1, len(centroids), "rect")
        return sf.Map(grid, centroids, self.map_.metric, feature_scale=self.map_.feature_scale)

    def _interpolate_unit_values(
        self, som: sf.Map, unit_values: Float64Array, rows: Any, prior: Any
    ) -> Float64Array:
        k = min(self.n_neighbors, len(unit_values))
        winners, distances = som.winners(rows, k=k, n_threads=self.n_threads)
        estimates = interpolate_inverse_distance(unit_values, winners, distances)
        return np.where(winners[:, :1] >= 0, estimates, prior)

    def _predict_values(self, X: Any) -> Float64Array:
        rows = self._check_query_rows(X)
        return self._interpolate_unit_values(
            self._answering_units, self._answers, rows, self._prior
        )


class SOMClassifier(PartiallyLabeledClassifierMixin, SupervisedEstimator):  # numpydoc ignore=PR02
    """Classify by interpolating the class fractions of a row's nearest units.

    Parameters
    ----------
    grid : Grid, tuple of (rows, cols) or None, default=None
        A tuple is a hex grid. None selects the size from the number of rows.
    n_neighbors : int, default=5
        Number of nearest units to interpolate between, with weights 1 / distance^4.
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
        The trained map. Its `labels` are each unit's most frequent class.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    unit_proba_ : ndarray of shape (n_units, n_classes)
        Class fractions of each unit, or NaN for a unit that won no labeled row.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_wine
    >>> from somforge.estimators import SOMClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> partly_labeled = np.ma.masked_array(y, np.arange(len(y)) % 4 > 0)
    >>> model = SOMClassifier(standardize=True, random_state=0).fit(X, partly_labeled)
    >>> model.score(X, y) > 0.85
    True
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "SOMClassifier":
        """Train the map on all rows, and count each unit's classes on the labeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : array-like of shape (n_rows,)
            Class labels. A masked or missing label marks an unlabeled row.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        SOMClassifier
            This estimator.
        """
        rows, names = self._check_training_rows(X)
        classes, codes = check_class_labels(y, rows.shape[0])
        weights = check_weights(rows, sample_weight)
        self._train_map(rows, names, weights)
        self.classes_ = classes
        winners = np.where(codes >= 0, self.map_.predict(rows, n_threads=self.n_threads), -1)
        # Row 0 of `votes` counts the rows without a winner, and column 0 those without a label.
        shape = self.map_.grid.units + 1, len(classes) + 1
        bins = (winners + 1) * shape[1] + codes + 1
        votes = np.bincount(bins, weights, shape[0] * shape[1]).reshape(shape)[:, 1:]
        unit_totals = votes[1:].sum(axis=1, keepdims=True)
        self.unit_proba_ = votes[1:] / np.where(unit_totals > 0, unit_totals, np.nan)
        prior = votes.sum(axis=0) / (votes.sum() or 1)
        self._fit_unit_values(
            self._compute_centroids(rows, winners, weights), self.unit_proba_, prior
        )
        labels = np.ma.masked_array(classes[votes[1:].argmax(axis=1)], unit_totals[:, 0] == 0)
        self.map_ = self.map_.replace(labels=labels)
        return self

    def predict_proba(self, X: Any) -> Float64Array:
        """Estimate class probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            Probabilities in the order of `classes_`. A row with no values gets the class
            fractions of the training set.
        """
        return self._predict_values(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the most probable class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
            Class labels.
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[codes])


class SOMRegressor(RegressorMixin, SupervisedEstimator):  # numpydoc ignore=PR02
    """Regress by interpolating the mean targets of a row's nearest units.

    Parameters
    ----------
    grid : Grid, tuple of (rows, cols) or None, default=None
        A tuple is a hex grid. None selects the size from the number of rows.
    n_neighbors : int, default=5
        Number of nearest units to interpolate between, with weights 1 / distance^4.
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
    unit_means_ : ndarray of shape (n_units,) or (n_units, n_targets)
        Mean targets of each unit, or NaN for a unit that won no row with that target.

    Examples
    --------
    >>> import numpy as np
    >>> from somforge.estimators import SOMRegressor
    >>> X = np.random.default_rng(0).random((1000, 2))
    >>> y = X[:, 0] * X[:, 1]
    >>> SOMRegressor(random_state=0).fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95
    True
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "SOMRegressor":
        """Train the map on all rows, and average each unit's targets on the labeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : array-like of shape (n_rows,) or (n_rows, n_targets)
            Targets. A masked or missing value is left out of that target's means.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        SOMRegressor
            This estimator.
        """
        rows, names = self._check_training_rows(X)
        targets = check_targets(y, rows.shape[0])
        weights = check_weights(rows, sample_weight)
        target_columns = targets.reshape(len(targets), -1)
        is_present = ~np.isnan(target_columns)
        if not (has_labels := is_present.any(axis=0)).all():
            raise ValueError(f"y has no labeled row: column {has_labels.argmin()} is all missing")
        self._train_map(rows, names, weights)
        winners = self.map_.predict(rows, n_threads=self.n_threads)
        winners[~is_present.any(axis=1)] = -1
        unit_count = self.map_.grid.units
        self.unit_means_ = compute_unit_means(winners, unit_count, targets, weights)
        self._fit_unit_values(
            self._compute_centroids(rows, winners, weights),
            self.unit_means_.reshape(unit_count, -1),
            compute_column_moments(target_columns, weights)[0],
        )
        return self

    def predict(self, X: Any) -> Float64Array:
        """Predict the targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_targets)
            Predictions. A row with no values gets the mean of the training targets.
        """
        return self._predict_values(X).reshape(-1, *self.unit_means_.shape[1:])

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Compute the coefficient of determination on the labeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : array-like of shape (n_rows,) or (n_rows, n_targets)
            True targets. Missing values are skipped.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        float
            The mean of each target's R^2.
        """
        predicted = self._predict_values(X)
        targets = check_targets(y, len(predicted)).reshape(len(predicted), -1)
        weights = check_weights(predicted, sample_weight)
        if targets.shape != predicted.shape:
            raise ValueError(f"y has {targets.shape[1]} targets, expected {predicted.shape[1]}")
        scores = [
            r2_score(
                expected[is_labeled],
                actual[is_labeled],
                sample_weight=None if weights is None else weights[is_labeled],
            )
            for expected, actual, is_labeled in zip(
                targets.T, predicted.T, ~np.isnan(targets.T), strict=True
            )
        ]
        return float(np.mean(scores))
