"""Clusters of units and of rows."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._analysis.frames import wrap_per_row
from somforge._data.queries import Results
from somforge._data.sources import query_rows
from somforge._utils.arguments import check_option, check_optional_integer, resolve_thread_count
from somforge._utils.extras import require_extra

if TYPE_CHECKING:
    from somforge import Map


class ClusterMixin:
    """The clustering methods of `Map`."""

    # The arguments and the result of the latest clustering, which `predict_clusters` reuses.
    _cached_clusters: tuple[object, NDArray[np.int64]] | None = None

    def clusters(
        self,
        n_clusters: int | None = None,
        *,
        method: str = "density",
        clusterer: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.int64]:
        """Partition the units into clusters.

        Parameters
        ----------
        n_clusters : int, optional
            Number of clusters, in [1, n_units]. By default it is the number that significant gaps
            in the data's density separate, which is 1 for data without structure.
        method : {"density", "ward", "average", "kmeans"}, default="density"
            "density" cuts where the data is sparse, according to `statistics`, or to the codebook
            if the map has none. The others cluster the codebook, after `feature_scale` and the
            metric's normalization: by Ward's method with clusters that are connected on the grid,
            by average linkage, or by k-means weighted by hits.
        clusterer : estimator, optional
            An object with ``fit_predict``, which is cloned and clusters the codebook in place of
            `method`.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray of shape (n_units,)
            Cluster of each unit, numbered in order of each cluster's first unit. -1 for a unit
            that `clusterer` marks as noise.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 5), [[0.0], [1.0], [2.0], [9.0], [10.0]])
        >>> som.clusters(2)
        array([0, 0, 0, 1, 1])
        """
        native = cast("Map", self)._native
        count = check_optional_integer(n_clusters, "n_clusters")
        native_method = check_option(method, _core.ClusterMethod.__members__, "method")
        thread_count = resolve_thread_count(n_threads)
        if clusterer is not None:
            if method != "density":
                raise ValueError(f"method={method!r} cannot be combined with clusterer")
            return _run_clusterer(clusterer, _core.compute_unit_vectors(native), count)
        cached = self._cached_clusters
        if cached is None or cached[0] != (count, method):
            clusters = _core.cluster_units(native, count, native_method, thread_count)
            cached = self._cached_clusters = (count, method), clusters
        return cached[1].copy()

    def predict_clusters(
        self,
        X: Any,
        n_clusters: int | None = None,
        *,
        method: str = "density",
        clusterer: Any = None,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> Any:
        """Find the cluster of each row of `X`, which is the cluster of its winner.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`. They do not affect the clusters.
        n_clusters : int, optional
            As in `clusters`.
        method : str, default="density"
            As in `clusters`.
        clusterer : estimator, optional
            As in `clusters`.
        as_frame : bool, default=False
            Whether to return a pandas Series with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ndarray or Series of shape (n_rows,)
            Clusters, numbered as in `clusters`. -1 for an all-NaN row. Lazy for Dask input.
        """
        som = cast("Map", self)
        clusters = self.clusters(
            n_clusters, method=method, clusterer=clusterer, n_threads=n_threads
        )
        query = partial(_predict_block_clusters, clusters)
        thread_count = resolve_thread_count(n_threads)
        labels = query_rows(
            X, som._native, som._feature_names, query, thread_count, value_weight=value_weight
        )[0]
        return wrap_per_row(labels, X, "cluster") if as_frame else labels


def _predict_block_clusters(
    clusters: NDArray[np.int64], som: _core.Map, block: _core.ArraySource, thread_count: int
) -> Results:
    return (_core.predict_clusters(som, clusters, block, thread_count),)


def _run_clusterer(
    clusterer: Any, vectors: NDArray[np.float64], n_clusters: int | None
) -> NDArray[np.int64]:
    with require_extra("sklearn"):
        from sklearn.base import clone

    clusterer = clone(clusterer, safe=False)
    if n_clusters is not None:
        clusterer.set_params(n_clusters=n_clusters)
    return _renumber_by_first_unit(np.asarray(clusterer.fit_predict(vectors)))


def _renumber_by_first_unit(clusters: NDArray[Any]) -> NDArray[np.int64]:
    is_clustered = clusters >= 0
    _, first_units, indices = np.unique(
        clusters[is_clustered], return_index=True, return_inverse=True
    )
    renumbered = np.full(len(clusters), -1, np.int64)
    renumbered[is_clustered] = np.argsort(np.argsort(first_units))[indices]
    return renumbered
