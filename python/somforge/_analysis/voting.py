"""Unit labels from the votes of the rows that each unit wins."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._analysis.frames import wrap_per_row
from somforge._data.labels import encode_labels

if TYPE_CHECKING:
    from somforge import Map


class LabelMixin:
    """The methods of `Map` that assign or use unit labels."""

    def with_labels(
        self, X: Any, y: ArrayLike, *, value_weight: Any = None, n_threads: int | None = None
    ) -> Map:
        """Label each unit with the most frequent label of the rows that it wins.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        y : array-like of shape (n_rows,)
            A string or number per row. None, NaN and masked entries mark unlabeled rows.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        Map
            A copy with `labels`. A tie selects the label that reached the count first, and a unit
            without votes is masked.
        """
        som = cast("Map", self)
        offsets, labels = rank_labels(
            som.predict(X, n_threads=n_threads, value_weight=value_weight), som.grid.units, y
        )
        has_votes = np.diff(offsets) > 0
        unit_labels = np.zeros(som.grid.units, labels.dtype)
        unit_labels[has_votes] = labels[offsets[:-1][has_votes]]
        return som.replace(labels=np.ma.MaskedArray(unit_labels, ~has_votes))

    def label_rankings(
        self, X: Any, y: ArrayLike, *, value_weight: Any = None, n_threads: int | None = None
    ) -> list[list[Any]]:
        """Rank the labels of the rows that each unit wins.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        y : array-like of shape (n_rows,)
            A string or number per row. None, NaN and masked entries mark unlabeled rows.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        list of list
            For each unit, its labels by descending frequency, with ties as in `with_labels`.
        """
        som = cast("Map", self)
        offsets, labels = rank_labels(
            som.predict(X, n_threads=n_threads, value_weight=value_weight), som.grid.units, y
        )
        label_list = labels.tolist()
        return [label_list[start:stop] for start, stop in pairwise(offsets.tolist())]

    def classify(
        self,
        X: Any,
        *,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> np.ma.MaskedArray[Any, Any] | Any:
        """Predict the label of each row's winner.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        as_frame : bool, default=False
            Whether to return a pandas object with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        masked array or Series of shape (n_rows,)
            Labels, which are missing for an unlabeled winner or an all-NaN row.
        """
        som = cast("Map", self)
        if (labels := som._labels) is None:
            raise ValueError("the map has no labels; with_labels(X, y) returns one that has")
        units = np.asarray(som.predict(X, n_threads=n_threads, value_weight=value_weight))
        is_masked = np.ma.getmaskarray(labels).take(units) | (units < 0)
        result: Any = np.ma.MaskedArray(np.asarray(labels).take(units), is_masked)
        return wrap_per_row(result, X, "label") if as_frame else result


def rank_labels(
    groups: ArrayLike, group_count: int, y: ArrayLike
) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Return (offsets, labels): group g's ranking is ``labels[offsets[g] : offsets[g + 1]]``."""
    groups = np.asarray(groups)
    classes, codes = encode_labels(y, len(groups))
    offsets, ranked_codes = _core.rank_labels(groups, group_count, codes, len(classes))
    return offsets, classes[ranked_codes]
