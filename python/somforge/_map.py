"""The map: a grid, a codebook and the queries on them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._analysis.clusters import ClusterMixin
from somforge._analysis.frames import wrap_per_row
from somforge._analysis.measures import QualityMixin
from somforge._analysis.methods import AnalysisMixin
from somforge._analysis.outliers import OutlierMixin
from somforge._data import queries
from somforge._data.blocks import as_block
from somforge._data.detection import is_sparse
from somforge._data.labels import as_labels
from somforge._data.names import FeatureNames, get_column_names
from somforge._data.rows import as_row, as_rows
from somforge._data.sources import as_source, query_rows
from somforge._data.value_weights import convert_row_weights
from somforge._display.notebook import render_map_html
from somforge._grid import Grid
from somforge._history import History
from somforge._hooks import Hooks, get_search_hook_names
from somforge._io import storage
from somforge._io.files import PathLike
from somforge._schema.columns import Column
from somforge._schema.names import attach_schema, encode_row, get_schema
from somforge._schema.schema import Schema
from somforge._space import make_native_space
from somforge._statistics import MapStatistics
from somforge._utils.arguments import (
    check_instance,
    check_integer,
    check_integer_array,
    resolve_seed,
    resolve_thread_count,
)

_FIELDS = (
    "grid",
    "codebook",
    "metric",
    "feature_scale",
    "feature_names",
    "labels",
    "history",
    "hooks",
    "schema",
    "statistics",
)
# Statistics are valid only while these fields are unchanged.
_SEARCH_FIELDS = frozenset({"codebook", "metric", "feature_scale", "hooks"})


class Map(AnalysisMixin, ClusterMixin, OutlierMixin, QualityMixin):
    """A self-organizing map: a grid of units, each with a codebook vector.

    A map is immutable, and any number of threads may query it. `train` and `load` create one.

    Parameters
    ----------
    grid : Grid
        Layout of the units.
    codebook : array-like of shape (n_units, n_features)
        Vector of each unit. It is copied.
    metric : str, default="euclidean"
        "euclidean", "manhattan", "chebyshev", "cosine", "correlation" or "dot".
    feature_scale : array-like of shape (n_features,), optional
        Multiplies each feature of rows and units before distances are computed.
    feature_names : sequence of str, optional
        Name of each feature, by default the columns of `codebook` if that is a data frame.
    labels : array-like of shape (n_units,), optional
        A string or number per unit. None and masked entries mark unlabeled units.
    history : History, optional
        Record of the run that produced the map.
    hooks : Hooks, optional
        `distance` and `winner` apply to every query, and the others to trainers that start from
        this map.
    schema : Schema, optional
        Converts the data frames that the map is given to its features. It supplies the defaults of
        `feature_scale` and `feature_names`.
    statistics : MapStatistics, optional
        Aggregates of the data, computed with this codebook; see `with_statistics`.

    Examples
    --------
    >>> import somforge as sf
    >>> som = sf.Map(sf.Grid(1, 3), [[0.0, 0.0], [1.0, 0.0], [2.0, 0.0]])
    >>> som.predict([[0.1, 0.0], [1.8, 0.5]])
    array([0, 2])
    """

    _native: _core.Map
    _grid: Grid
    _feature_names: FeatureNames | None = None
    _labels: np.ma.MaskedArray[Any, Any] | None = None
    _history = History()

    def __init__(
        self,
        grid: Grid,
        codebook: ArrayLike,
        metric: str = "euclidean",
        *,
        feature_scale: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
        labels: ArrayLike | None = None,
        history: History | None = None,
        hooks: Hooks | None = None,
        schema: Schema | None = None,
        statistics: MapStatistics | None = None,
    ) -> None:
        self._grid = check_instance(grid, Grid, "grid")
        vectors = as_rows(codebook, name="codebook")
        names = attach_schema(feature_names, schema) or get_column_names(codebook)
        if schema is not None and feature_scale is None:
            feature_scale = schema.feature_scale
        if names is not None and len(names) != vectors.shape[1]:
            raise ValueError(
                f"feature_names has {len(names)} names for {vectors.shape[1]} features"
            )
        self._native = _core.Map(
            grid._native, vectors, make_native_space(metric, feature_scale, hooks, names)
        )
        self._feature_names = names
        if statistics is not None:
            check_instance(statistics, MapStatistics, "statistics")
            self._native = statistics._attach_to(self._native)
        if labels is not None:
            self._labels = _check_unit_labels(labels, grid.units)
        if history is not None:
            self._history = check_instance(history, History, "history")

    @classmethod
    def _from_native(
        cls, native: _core.Map, names: FeatureNames | None, history: _core.History | None = None
    ) -> Map:
        som = cls.__new__(cls)
        som._native, som._grid, som._feature_names = native, Grid._from_native(native.grid), names
        if history is not None:
            som._history = History._from_native(history)
        return som

    @property
    def grid(self) -> Grid:
        """Layout of the units."""
        return self._grid

    @property
    def codebook(self) -> NDArray[np.floating[Any]]:
        """Read-only array of shape (n_units, n_features): the vector of each unit."""
        return self._native.codebook

    @property
    def metric(self) -> str:
        """Name of the distance metric."""
        return self._native.space.metric.name

    @property
    def feature_scale(self) -> NDArray[np.float64] | None:
        """Array of shape (n_features,) that multiplies each feature in distances, or None."""
        scale = self._native.space.feature_scale
        return np.array(scale) if scale else None

    @property
    def feature_names(self) -> FeatureNames | None:
        """Column names of the training data frame, or the features of `schema`, or None."""
        return self._feature_names

    @property
    def schema(self) -> Schema | None:
        """The conversion from a table's columns to the map's features, or None."""
        return get_schema(self._feature_names)

    def decode_codebook(self) -> Any:
        """Convert the codebook to the training table's own units and categories.

        Returns
        -------
        pandas.DataFrame
            One row per unit, and one column for each column that was trained on. Without a
            `schema`, the values are those of `codebook`.
        """
        names = self._feature_names or map(str, range(self.codebook.shape[1]))
        return (self.schema or Schema([Column(name) for name in names])).decode(self.codebook)

    @property
    def labels(self) -> np.ma.MaskedArray[Any, Any] | None:
        """Masked array of shape (n_units,), masked for unlabeled units, or None."""
        return None if self._labels is None else self._labels.copy()

    @property
    def history(self) -> History:
        """Record of the run that produced the map."""
        return self._history

    @property
    def statistics(self) -> MapStatistics | None:
        """Hits and connectivity from `train` or `with_statistics`, or None."""
        return MapStatistics._from_native(self._native)

    def with_statistics(
        self,
        X: Any,
        *,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        max_rows: int = 1_000_000,
        seed: int | None = 0,
        n_threads: int | None = None,
    ) -> Map:
        """Copy the map, with the `statistics` of `X`, which `clusters` and `score_outliers` use.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        sample_weight : array-like of shape (n_rows,), optional
            Weight of each row.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        max_rows : int, default=1_000_000
            Larger data is sampled down to about this many rows, which take 64 bytes each.
        seed : int or None, default=0
            Selects the sample. None draws a fresh seed.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        Map
            The same map, with its statistics added or replaced.
        """
        native = _core.add_computed_statistics(
            self._native,
            as_source(X, sample_weight, self._feature_names, value_weight=value_weight),
            check_integer(max_rows, "max_rows"),
            resolve_seed(seed),
            resolve_thread_count(n_threads),
        )
        return self.replace(statistics=MapStatistics._from_native(native))

    @property
    def hooks(self) -> Hooks | None:
        """The map's hooks, or None. A trained map keeps only `distance` and `winner`."""
        return self._native.space.hooks

    def _with_hooks(self, hooks: Hooks | None) -> Map:
        """Return a copy in which `hooks` override the map's own."""
        if hooks is None:
            return self
        return self.replace(hooks=check_instance(hooks, Hooks, "hooks")._override_hooks(self.hooks))

    def replace(self, **changes: Any) -> Map:
        """Copy the map, with some constructor arguments changed.

        Parameters
        ----------
        **changes
            Arguments of `Map`. A data frame as `codebook` is matched to `feature_names`, unless
            those change too. A change of `codebook`, `metric`, `feature_scale` or `hooks` drops
            `statistics`, unless they are given too.

        Returns
        -------
        Map
            The modified copy.
        """
        if (
            "codebook" in changes
            and "feature_names" not in changes
            and self._feature_names is not None
        ):
            changes["codebook"] = as_rows(changes["codebook"], self._feature_names, "codebook")
        if changes.get("schema") is not None:
            changes = {"feature_names": None, "feature_scale": None} | changes
        elif changes.get("feature_names", ()) is None:
            changes["schema"] = None
        if _SEARCH_FIELDS & changes.keys():
            changes.setdefault("statistics", None)
        return Map(**self._get_fields() | changes)

    def winner(self, x: ArrayLike, *, value_weight: Any = None) -> int:
        """Find the nearest unit of one row.

        Parameters
        ----------
        x : array-like of shape (n_features,)
            Input row. NaN marks a missing value. A Series is matched to `feature_names`.
        value_weight : array-like of shape (n_features,), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.

        Returns
        -------
        int
            Unit index, or -1 if all values are missing.
        """
        if value_weight is not None:
            row = as_row(encode_row(x, self.schema), self._feature_names)
            weights = convert_row_weights(value_weight, x, self._feature_names)
            return int(self.predict(row[None], value_weight=weights[None])[0])
        unit = self._native.winner(x)
        if unit is None and is_sparse(x) and np.shape(x)[:-1] in ((), (1,)):
            unit = self._native.winner(as_block(cast(Any, x).reshape(1, -1)))
        if unit is None:
            return self.winner(as_row(encode_row(x, self.schema), self._feature_names))
        return unit

    def predict(
        self,
        X: Any,
        *,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.int64] | Any:
        """Find the nearest unit of each row of `X`.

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
        ndarray of shape (n_rows,)
            Unit indices. Ties select the lowest index. -1 for an all-NaN row. Lazy for Dask input.
        """
        thread_count = resolve_thread_count(n_threads)
        units = self._native.predict(X, thread_count) if value_weight is None else None
        if units is None:
            (units,) = query_rows(
                X,
                self._native,
                self._feature_names,
                queries.predict_block,
                thread_count,
                value_weight=value_weight,
            )
        return wrap_per_row(units, X, "unit") if as_frame else units

    def winners(
        self,
        X: Any,
        k: int = 1,
        *,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> tuple[NDArray[np.int64] | Any, NDArray[np.floating[Any]] | Any]:
        """Find the `k` nearest units of each row of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        k : int, default=1
            Number of units per row, in [1, grid.units].
        as_frame : bool, default=False
            Whether to return a pandas object with the index of `X`.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        indices : ndarray of shape (n_rows, k)
            Unit indices by ascending distance. Ties select the lowest index. -1 for an all-NaN row.
        distances : ndarray of shape (n_rows, k)
            Distances under `metric`, not squared.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 3), [[0.0], [1.0], [2.0]])
        >>> som.winners([[1.75]], k=2)
        (array([[2, 1]]), array([[0.25, 0.75]]))
        """
        query = partial(queries.find_block_winners, check_integer(k, "k"))
        units, distances = query_rows(
            X,
            self._native,
            self._feature_names,
            query,
            resolve_thread_count(n_threads),
            value_weight=value_weight,
        )
        if as_frame:
            return wrap_per_row(units, X, range(k)), wrap_per_row(distances, X, range(k))
        return units, distances

    def distances(
        self,
        X: Any,
        *,
        as_frame: bool = False,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> NDArray[np.floating[Any]] | Any:
        """Compute the distance from each row of `X` to each unit.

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
        ndarray of shape (n_rows, n_units)
            Distances under `metric`, not squared.
        """
        (distances,) = query_rows(
            X,
            self._native,
            self._feature_names,
            queries.compute_block_distances,
            resolve_thread_count(n_threads),
            value_weight=value_weight,
        )
        return wrap_per_row(distances, X, range(self.grid.units)) if as_frame else distances

    def unit_distances(self, i: ArrayLike, j: ArrayLike) -> NDArray[np.float64]:
        """Compute the distance between the codebook vectors of units `i` and `j`.

        Parameters
        ----------
        i, j : int or array-like of int
            Unit indices. Arrays broadcast.

        Returns
        -------
        ndarray
            Distances under `metric`, in the broadcast shape of `i` and `j`.
        """
        first, second = np.broadcast_arrays(
            check_integer_array(i, "units"), check_integer_array(j, "units")
        )
        self._grid.distance(first, second)  # Raises for indices outside the grid.
        distances = np.empty(first.size)
        block_size = 1 + 2**20 // self.codebook.shape[1]
        for offset in range(0, first.size, block_size):
            block = slice(offset, offset + block_size)
            vectors, others = self.codebook[first.flat[block]], second.flat[block][:, None]
            distances[block] = self._native.distances_to(vectors, others, 0)[:, 0]
        return distances.reshape(first.shape)

    def quantization_error(
        self,
        X: Any,
        *,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> float:
        """Compute the quantization error (QE) on `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        float
            Weighted mean distance from a row to its winner.
        """
        source = as_source(
            X, sample_weight, self._feature_names, one_pass=True, value_weight=value_weight
        )
        return _core.quantization_error(self._native, source, resolve_thread_count(n_threads))

    def topographic_error(
        self,
        X: Any,
        *,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> float:
        """Compute the topographic error (TE) on `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        float
            Weighted fraction of rows whose two nearest units are not adjacent.
        """
        return self.errors(
            X, sample_weight=sample_weight, n_threads=n_threads, value_weight=value_weight
        )[1]

    def errors(
        self,
        X: Any,
        *,
        sample_weight: ArrayLike | None = None,
        value_weight: Any = None,
        n_threads: int | None = None,
    ) -> tuple[float, float]:
        """Compute the quantization and topographic errors in one pass over `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_features)
            Input rows. NaN marks a missing value. Data frame columns are matched to
            `feature_names`.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        quantization_error : float
            Weighted mean distance from a row to its winner.
        topographic_error : float
            Weighted fraction of rows whose two nearest units are not adjacent.
        """
        source = as_source(
            X, sample_weight, self._feature_names, one_pass=True, value_weight=value_weight
        )
        return _core.errors(self._native, source, resolve_thread_count(n_threads))

    def save(self, path: PathLike) -> None:
        """Write the map to an .npz file, which `load` reads.

        Parameters
        ----------
        path : str or path-like
            Output file. It is replaced atomically: a failed write leaves an existing file intact.
        """
        storage.write_map(path, self._get_fields())

    def _get_fields(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _FIELDS}
        return fields | {"feature_names": self._feature_names and tuple(self._feature_names)}

    def __getstate__(self) -> dict[str, Any]:
        return self._get_fields()

    def __setstate__(self, fields: dict[str, Any]) -> None:
        Map.__init__(self, **fields)

    def __repr__(self) -> str:
        grid, codebook = self._grid, self.codebook
        return (
            f"<Map: {grid.rows} x {grid.cols} {grid.lattice}{' torus' if grid.wrap else ''}, "
            f"{codebook.shape[1]} features, {codebook.dtype}, {self.metric}>"
        )

    def _repr_html_(self) -> str:
        return render_map_html(self)


def load(path: PathLike, *, hooks: Hooks | None = None) -> Map:
    """Read a map from a file that `Map.save` wrote.

    Parameters
    ----------
    path : str or path-like
        Input file.
    hooks : Hooks, optional
        Required if the saved map had a `distance` or `winner` hook, because files store no code.

    Returns
    -------
    Map
        The stored map.

    Raises
    ------
    ValueError
        If the file is not a map, is corrupt or has a newer format version, or a hook is missing.
    """
    som, required_hooks = storage.read_map(path, Map)
    if hooks is not None:
        som = som.replace(hooks=hooks, statistics=som.statistics)
    if missing_hooks := sorted(set(required_hooks) - set(get_search_hook_names(hooks))):
        raise ValueError(
            f"the map in {path} needs its {' and '.join(missing_hooks)} hook, and files store no "
            "code: load it with hooks=somforge.Hooks(...)"
        )
    return som


def _check_unit_labels(labels: ArrayLike, unit_count: int) -> np.ma.MaskedArray[Any, Any]:
    present_labels, present = as_labels(labels, unit_count, "labels", "units")
    values = np.zeros(unit_count, present_labels.dtype)
    values[present] = present_labels
    return np.ma.MaskedArray(values, ~present)
