"""Classification by learning vector quantization."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_scalar

from somforge import lvq
from somforge._schedules import ScheduleLike
from somforge.estimators._base import MapEstimator, PartiallyLabeledClassifierMixin
from somforge.estimators._validation import check_class_labels, check_weights


class LVQClassifier(PartiallyLabeledClassifierMixin, MapEstimator):
    """Learning vector quantization: a nearest-prototype classifier.

    Parameters
    ----------
    n_units : int or None, default=None
        Number of units. None is 4 sqrt(n_rows), and at least one per class.
    rule : {"olvq1", "lvq1", "lvq2", "lvq3"}, default="olvq1"
        Update rule. The last three fine-tune, so they run after a default run of OLVQ1.
    start : {"even", "proportional"}, default="even"
        How the initial units are allocated to the classes.
    balance : bool, default=False
        Whether to apply `lvq.balance` to the initial units.
    steps : int or None, default=None
        Number of steps of `rule`, as in `lvq.train`.
    rate : Schedule, callable, float or None, default=None
        Learning rate of `rule`, as in `lvq.train`.
    window : float, default=0.3
        Relative window width of "lvq2" and "lvq3".
    epsilon : float, default=0.1
        Rate factor of "lvq3" for rows whose two nearest units both have the row's class.
    n_neighbors : int, default=1
        Number of nearest units that vote in `predict`.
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
        The trained units. Its `labels` are their classes.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from somforge.estimators import LVQClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> model = LVQClassifier(9, standardize=True, random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.85
    True
    """

    def __init__(
        self,
        n_units: int | None = None,
        *,
        rule: str = "olvq1",
        start: str = "even",
        balance: bool = False,
        steps: int | None = None,
        rate: ScheduleLike | None = None,
        window: float = 0.3,
        epsilon: float = 0.1,
        n_neighbors: int = 1,
        metric: str = "euclidean",
        standardize: bool | str = False,
        random_state: Any = None,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_units = n_units
        self.rule = rule
        self.start = start
        self.balance = balance
        self.steps = steps
        self.rate = rate
        self.window = window
        self.epsilon = epsilon
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.standardize = standardize
        self.random_state = random_state
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "LVQClassifier":
        """Select the initial units from the labeled rows, and train them.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.
        y : array-like of shape (n_rows,)
            Class labels. A row with a missing label does not update the units.
        sample_weight : array-like of shape (n_rows,), optional
            Non-negative row weights.

        Returns
        -------
        LVQClassifier
            This estimator.
        """
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        rows, names = self._check_training_rows(X)
        classes, codes = check_class_labels(y, rows.shape[0])
        weights = check_weights(rows, sample_weight)
        labels = np.ma.masked_less(codes, 0)
        options: dict[str, Any] = {
            "sample_weight": weights,
            "seed": self._draw_seed(),
            "n_threads": self.n_threads,
        }
        som = lvq.initialize(
            rows,
            labels,
            self.n_units,
            self.start,
            metric=self.metric,
            feature_scale=self._get_scaling_method(),
            **options,
        )
        if self.balance:
            som = lvq.balance(som, rows, labels, **options)
        options["progress"] = self.progress
        if self.rule != "olvq1":
            som = lvq.train(som, rows, labels, **options)
        options |= {name: getattr(self, name) for name in ("steps", "rate", "window", "epsilon")}
        som = lvq.train(som, rows, labels, self.rule, **options)

        self.classes_ = classes
        self._numbered = som  # Labeled with class indices.
        self._commonest = np.bincount(codes + 1, weights)[1:].argmax()
        self._set_map(som.replace(labels=classes[np.asarray(som.labels)]), names)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the majority class of each row's nearest units.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_rows, n_features)
            Input rows, which may have missing values. Labeled columns are matched by name.

        Returns
        -------
        ndarray of shape (n_rows,)
            Class labels. A row with no values gets the most frequent training class.
        """
        rows = self._check_query_rows(X)
        k = min(self.n_neighbors, self.map_.grid.units)
        codes = lvq.classify(self._numbered, rows, k, n_threads=self.n_threads)
        return np.asarray(self.classes_[codes.filled(self._commonest)])
