"""Learning vector quantization. `labels` are the units' classes and `y` the rows', as integers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

import numpy as np

from .arrays import FloatArray, IndexArray
from .metrics import distances, normalize
from .schedules import Schedule, value_at
from .search import winners


def train(
    codebook: FloatArray,
    labels: IndexArray,
    X: FloatArray,
    y: IndexArray,
    rule: str,
    *,
    order: IndexArray,
    rate: Schedule,
    window: float = 0.3,
    epsilon: float = 0.1,
    sample_weight: FloatArray | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Train an LVQ codebook.

    Each step applies w += a (x - w) to the units that `rule` selects, with a < 0 for a unit whose
    class differs from the row's.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    labels : ndarray of shape (n_units,)
        Class index of each unit.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    y : ndarray of shape (n_rows,)
        Class index of each row.
    rule : {"lvq1", "olvq1", "lvq2", "lvq3"}
        Update rule.
    order : ndarray of shape (n_steps,)
        Row index of each step.
    rate : {Linear, Exponential, InverseTime, float}
        Learning rate schedule.
    window : float, default=0.3
        Relative window width of "lvq2" and "lvq3".
    epsilon : float, default=0.1
        Rate factor of "lvq3" when both nearest units have the row's class.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        Trained codebook.
    """
    w = codebook.copy()
    max_rate = value_at(rate, 0)
    unit_rates = np.full(len(w), max_rate)
    for t, row in enumerate(order):
        x, weight = X[row], 1.0 if sample_weight is None else sample_weight[row]
        k = 1 if rule in ("lvq1", "olvq1") else 2
        (units,), (d,) = winners(w, x[None], k, metric, feature_scale)
        if units[0] < 0 or weight == 0:
            continue
        signs = np.where(labels[units] == y[row], 1.0, -1.0)
        a = unit_rates[units[0]] if rule == "olvq1" else value_at(rate, t / len(order))
        if rule == "olvq1":
            unit_rates[units[0]] = 1 / max(1 / a + signs[0] * weight, 1 / max_rate)
        elif rule == "lvq3" and signs.sum() == 2:
            signs *= epsilon
        elif k == 2 and not (signs.sum() == 0 and d[0] > d[1] * (1 - window) / (1 + window)):
            continue
        amounts = (signs * (1 - (1 - a) ** weight))[:, None]
        if metric == "dot":
            w[units] = normalize(w[units] + amounts * np.nan_to_num(x), feature_scale)
        else:
            w[units] += amounts * np.where(np.isnan(x), 0, x - w[units])
    return w


def rank_labels(votes: Iterable[int]) -> list[int]:
    """Sort classes by descending count. Ties select the class that reached the count first."""
    counts: Counter[int] = Counter()
    last_index = {}
    for index, label in enumerate(votes):
        counts[label] += 1
        last_index[label] = index
    return sorted(counts, key=lambda label: (-counts[label], last_index[label]))


def classify(
    codebook: FloatArray,
    labels: IndexArray,
    X: FloatArray,
    k: int = 1,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> IndexArray:
    """Classify each row by the majority of its `k` nearest units.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    labels : ndarray of shape (n_units,)
        Class index of each unit.
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    k : int, default=1
        Number of units that vote.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_rows,)
        Class indices. -1 for a row that has no winner.
    """
    nearest = winners(codebook, X, k, metric, feature_scale)[0]
    return np.array([rank_labels(labels[units])[0] if units[0] >= 0 else -1 for units in nearest])


def _select_prototypes(
    X: FloatArray, y: IndexArray, quota: dict[int, int], k: int, existing: FloatArray
) -> list[int]:
    """Select, in row order, rows that k-NN classifies correctly and whose class has quota left.

    Skips rows equal to one in `existing` or to one already selected. Decrements `quota` in place.
    """
    selected, seen = [], set(map(tuple, existing))
    for row in np.flatnonzero(classify(X, y, X, min(k, len(X))) == y):
        if quota.get(y[row], 0) > 0 and tuple(X[row]) not in seen:
            quota[y[row]] -= 1
            seen.add(tuple(X[row]))
            selected.append(int(row))
    return selected


def initialize(
    X: FloatArray, y: IndexArray, units: int, method: str = "even", k: int = 5
) -> tuple[FloatArray, IndexArray]:
    """Select prototypes from rows that have no missing values.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Input rows.
    y : ndarray of shape (n_rows,)
        Class index of each row.
    units : int
        Number of prototypes.
    method : {"even", "proportional"}, default="even"
        Allocation of prototypes to classes: equal, or proportional to class size.
    k : int, default=5
        Number of nearest rows that vote on whether a row is classified correctly.

    Returns
    -------
    codebook : ndarray of shape (n_units, n_features)
        Prototypes.
    labels : ndarray of shape (n_units,)
        Class index of each prototype.
    """
    classes = rank_labels(y)
    if method == "even":
        quota = dict.fromkeys(classes, units // len(classes))
    else:
        quota = {c: max(1, units * int((y == c).sum()) // len(y)) for c in classes}
    rows = _select_prototypes(X, y, quota, k, X[:0])
    # Distribute the remaining unit count among the classes that filled their quota.
    while len(rows) < units and (classes := [c for c in classes if quota[c] == 0]):
        extra_counts = np.diff(np.arange(len(classes) + 1) * (units - len(rows)) // len(classes))
        quota = dict(zip(classes, extra_counts, strict=True))
        rows += _select_prototypes(X, y, quota, k, X[rows])
    return X[rows], y[rows]


def spacings(codebook: FloatArray, labels: IndexArray) -> dict[int, float]:
    """Compute the prototype spacing of each class.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    labels : ndarray of shape (n_units,)
        Class index of each unit.

    Returns
    -------
    dict of int to float
        Per class, the upper median of the distances from a unit to the nearest unit of that class
        with a higher index.
    """
    result = {}
    for c in rank_labels(labels):
        d = distances(codebook[labels == c], codebook[labels == c])
        nearest_distances = sorted(d[i, i + 1 :].min() for i in range(len(d) - 1))
        result[c] = nearest_distances[len(nearest_distances) // 2] if nearest_distances else 0.0
    return result


def balance(
    codebook: FloatArray, labels: IndexArray, X: FloatArray, y: IndexArray, k: int = 5
) -> tuple[FloatArray, IndexArray]:
    """Even out the prototype spacings, then apply one OLVQ1 pass.

    Classes with a small spacing lose their first units, and classes with a large spacing gain
    prototypes selected from `X`.

    Parameters
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    labels : ndarray of shape (n_units,)
        Class index of each unit.
    X : ndarray of shape (n_rows, n_features)
        Input rows.
    y : ndarray of shape (n_rows,)
        Class index of each row.
    k : int, default=5
        Number of nearest rows that vote on whether a row is classified correctly.

    Returns
    -------
    codebook : ndarray of shape (n_units, n_features)
        Prototypes.
    labels : ndarray of shape (n_units,)
        Class index of each prototype.
    """
    counts = Counter(labels)
    s = {c: spacing for c, spacing in spacings(codebook, labels).items() if counts[c] > 1}
    mean = sum(s.values()) / max(len(s), 1)
    change = {c: int(s[c] > 1.3 * mean) - int(mean > 1.3 * s[c]) for c in s}
    for c in change:
        surplus = sum(change.values())
        if (change[c] < 0 < surplus and counts[c] > 2) or surplus < 0 < change[c]:
            change[c] *= 2
    removed = [
        unit for c, n in change.items() for unit in np.flatnonzero(labels == c)[: max(-n, 0)]
    ]
    kept = np.setdiff1d(np.arange(len(labels)), removed)
    added = _select_prototypes(X, y, change, k, codebook[kept])
    w, labels = np.vstack([codebook[kept], X[added]]), np.append(labels[kept], y[added])
    return train(w, labels, X, y, "olvq1", order=np.arange(len(X)), rate=0.3), labels
