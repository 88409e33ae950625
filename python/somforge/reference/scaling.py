"""Feature scales that give every feature a spread of 1."""

import numpy as np

from .arrays import FloatArray

GAUSSIAN_INTERQUARTILE_RANGE = 1.3489795003921634


def compute_feature_scale(
    X: FloatArray, method: str = "standard", *, sample_weight: FloatArray | None = None
) -> FloatArray:
    """Compute 1 / spread of each feature.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    method : {"standard", "robust"}, default="standard"
        The spread is the standard deviation, or the interquartile range / 1.349. A feature whose
        quartiles are equal gets its standard deviation.
    sample_weight : ndarray of shape (n_rows,), optional
        Row weights.

    Returns
    -------
    ndarray of shape (n_features,)
        0 for a constant or empty feature. If no feature varies, the constant ones get 1.
    """
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    is_used = ~np.isnan(X) & (weights[:, None] > 0)
    spreads = np.array(
        [
            _compute_spread(X[rows, j].astype(float), weights[rows], method)
            for j, rows in enumerate(is_used.T)
        ]
    )
    if not spreads.any():
        return np.asarray(is_used.any(axis=0), float)
    return np.asarray(np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0))


def _compute_spread(x: FloatArray, weights: FloatArray, method: str) -> float:
    if len(np.unique(x)) < 2:
        return 0
    if method == "robust":
        # A quartile that falls between two values is their mean.
        order = np.argsort(x)
        cumulative = np.cumsum(weights[order])
        targets = np.array([0.25, 0.75]) * cumulative[-1]
        below = x[order][np.searchsorted(cumulative, targets, "left")]
        above = x[order][np.searchsorted(cumulative, targets, "right")]
        low, high = (below + above) / 2
        if high > low:
            return float(high - low) / GAUSSIAN_INTERQUARTILE_RANGE
    return float(np.sqrt(np.average((x - np.average(x, weights=weights)) ** 2, weights=weights)))
