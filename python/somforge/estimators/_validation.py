"""Conversion of the estimators' input, followed by scikit-learn's checks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from somforge._data.arrays import as_numeric_array, get_frame_labels
from somforge._data.blocks import as_block, as_weights
from somforge._data.detection import is_frame
from somforge._data.labels import encode_labels, load_labels
from somforge._data.names import FeatureNames
from somforge._data.rows import convert_rows

Weights = NDArray[np.float64] | None


def check_rows(X: Any, names: FeatureNames | None, estimator: Any) -> Any:
    """Return `X` as a float array or CSR matrix, with its columns in the order of `names`."""
    # A plain array needs no conversion, and gets scikit-learn's standard error messages.
    is_plain = type(X) is np.ndarray and X.dtype.kind in "biufc"
    return check_array(
        X if is_plain else convert_rows(X, names),
        accept_sparse="csr" if estimator.__sklearn_tags__().input_tags.sparse else False,
        dtype=[np.float64, np.float32],
        ensure_all_finite="allow-nan",
        estimator=estimator,
        input_name="X",
    )


def check_weights(X: Any, sample_weight: Any) -> Weights:
    """Return `sample_weight` as an array with one valid weight per row of `X`."""
    if (weights := as_weights(sample_weight)) is None:
        return None
    as_block(X, weights)  # The core checks the length and the values.
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return weights


def check_class_labels(y: Any, row_count: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the classes, and each row's class index or -1 if the row is unlabeled."""
    _check_target_given(y)
    if not hasattr(y, "cat") and (labels := load_labels(y)).shape[1:] == (1,):
        column_or_1d(np.empty(labels.shape), warn=True)
        y = labels[:, 0]
    classes, codes = encode_labels(y, row_count)
    if not classes.size:
        raise ValueError("y has no labeled row: every label is missing")
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y has an infinite label")
    check_classification_targets(classes[codes[codes >= 0]])
    return classes, codes


def check_targets(y: Any, row_count: int) -> NDArray[np.float64]:
    """Return regression targets of shape (row_count,) or (row_count, n), with NaN if missing."""
    _check_target_given(y)
    targets = as_numeric_array(y, "y").astype(np.float64, copy=False)
    if targets.ndim not in (1, 2) or len(targets) != row_count:
        raise ValueError(
            f"y must have one row for each of the {row_count} rows of X, not shape {targets.shape}"
        )
    checked: NDArray[np.float64] = check_array(
        targets, ensure_2d=False, ensure_all_finite="allow-nan", input_name="y"
    )
    return checked


def is_labeled_with_strings(X: Any) -> bool:
    """Return False for a frame with a non-string column label, as scikit-learn ignores those."""
    return not is_frame(X) or all(isinstance(label, str) for label in get_frame_labels(X))


def _check_target_given(y: Any) -> None:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
