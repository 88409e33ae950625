"""Codebook initialization."""

from __future__ import annotations

import numpy as np

from somforge import Grid

from .arrays import FloatArray


def initialize(
    X: FloatArray,
    grid: Grid,
    method: str = "pca",
    seed: int = 0,
    feature_scale: FloatArray | None = None,
) -> FloatArray:
    """Create an initial codebook.

    The random methods use NumPy's generator, so they match the core in distribution only.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_features)
        Input rows. NaN marks a missing value.
    grid : Grid
        Map geometry.
    method : {"pca", "sample", "uniform"}, default="pca"
        The PCA plane, rows of `X`, or uniform values in each feature's range.
    seed : int, default=0
        Seed of the random methods.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        Initial codebook.
    """
    rng = np.random.default_rng(seed)
    units = grid.rows * grid.cols
    X = X[~np.isnan(X).all(axis=1)]
    has_values = ~np.isnan(X).all(axis=0)
    codebook = np.full((units, X.shape[1]), np.nan)
    X = X[:, has_values]
    mean = np.nanmean(X, axis=0)
    filled = np.where(np.isnan(X), mean, X)
    if method == "uniform":
        codebook[:, has_values] = rng.uniform(
            filled.min(axis=0), filled.max(axis=0), (units, len(mean))
        )
    elif method == "sample":
        codebook[:, has_values] = filled[rng.choice(len(X), units, replace=units > len(X))]
    else:
        scale = np.ones(len(mean)) if feature_scale is None else feature_scale[has_values]
        codebook[:, has_values] = mean + _compute_pca_plane(filled - mean, grid, scale)
    return codebook


def _compute_pca_plane(centered: FloatArray, grid: Grid, scale: FloatArray) -> FloatArray:
    """Span +-2 standard deviations of the top two components, the first along the longer side."""
    _, singular_values, axes = np.linalg.svd(
        centered * scale / np.sqrt(len(centered)), full_matrices=False
    )
    deviations = np.zeros((2, len(scale)))
    for deviation, singular_value, axis in zip(deviations, singular_values, axes, strict=False):
        signed = axis * np.sign(axis[abs(axis).argmax()])
        np.divide(singular_value * signed, scale, out=deviation, where=scale > 0)
    along_cols, along_rows = deviations if grid.cols >= grid.rows else deviations[::-1]
    y, x = (np.linspace(-2, 2, count) * (count > 1) for count in (grid.rows, grid.cols))
    plane: FloatArray = y[:, None, None] * along_rows + x[None, :, None] * along_cols
    return plane.reshape(-1, len(scale))
