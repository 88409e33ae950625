"""Cluster profiles: the size of each cluster, and the columns that distinguish it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._analysis.grouping import as_value_block, assign_rows, compute_moments
from somforge._chunks import SINGLE_PASS_MESSAGE, Chunks
from somforge._data.detection import is_frame, is_instance_of
from somforge._data.names import FeatureNames, get_column_names
from somforge._data.sources import iter_blocks
from somforge._schema.columns import Column
from somforge._schema.names import EncodedNames
from somforge._schema.schema import Schema
from somforge._utils.arguments import check_integer, check_integer_array, resolve_thread_count
from somforge._utils.array_types import Float64Array
from somforge._utils.extras import require_extra

if TYPE_CHECKING:
    from somforge import Map

_SUMMARY_FEATURE_COUNT = 3


@dataclass(frozen=True, eq=False, repr=False)
class ClusterDescription:
    """Result of `Map.describe_clusters`. Printing it shows each cluster's main features.

    A number, a boolean and a date (in days since 1970) are one feature each. A categorical column
    has one indicator feature per category, whose mean is that category's frequency.

    Attributes
    ----------
    sizes : ndarray of shape (n_clusters,)
        Number of rows in each cluster, or their total weight.
    columns : tuple of Column
        The described columns, with their roles, units and categories.
    is_trained : ndarray of shape (n_features,)
        Whether the map was trained on the feature.
    counts : ndarray of shape (n_clusters, n_features)
        Number of non-missing values, or their total weight.
    means, deviations : ndarray of shape (n_clusters, n_features)
        Mean and standard deviation of the non-missing values, in the table's own units.
    overall_means, overall_deviations : ndarray of shape (n_features,)
        The same for all rows that have a cluster.
    """

    sizes: NDArray[Any]
    columns: tuple[Column, ...]
    is_trained: NDArray[np.bool_]
    counts: Float64Array
    means: Float64Array
    deviations: Float64Array
    overall_means: Float64Array
    overall_deviations: Float64Array

    @property
    def feature_names(self) -> FeatureNames:
        """Name of each feature. That of a category's indicator is "column=category"."""
        return tuple(name for column in self.columns for name in column.feature_names)

    @property
    def fractions(self) -> Float64Array:
        """Array of shape (n_clusters,): each cluster's fraction of the clustered rows."""
        return np.asarray(self.sizes / (self.sizes.sum() or 1))

    @property
    def effect_sizes(self) -> Float64Array:
        """``(means - overall_means) / overall_deviations``, or 0 for a constant feature."""
        deviations = np.where(self.overall_deviations == 0, np.inf, self.overall_deviations)
        return np.asarray((self.means - self.overall_means) / deviations)

    def rank_features(self, cluster: int, count: int | None = None) -> NDArray[np.int64]:
        """List the features that distinguish a cluster, by descending absolute effect size.

        A categorical column contributes only its most overrepresented category.

        Parameters
        ----------
        cluster : int
            Cluster number.
        count : int, optional
            Maximum number of features.

        Returns
        -------
        ndarray of int
            Indices into `feature_names`. Features without an effect are omitted.
        """
        effects = np.nan_to_num(self.effect_sizes[check_integer(cluster, "cluster")])
        candidates, first = [], 0
        for column in self.columns:
            stop = first + len(column.feature_names)
            candidates.append(first + np.argmax(effects[first:stop]))
            first = stop
        features = np.array(candidates, np.int64)
        features = features[effects[features] != 0]
        order = np.argsort(-np.abs(effects[features]), kind="stable")
        return np.asarray(features[order][:count])

    def format_feature(self, cluster: int, feature: int) -> str:
        """Format a cluster's mean of one feature beside the overall mean.

        Parameters
        ----------
        cluster : int
            Cluster number.
        feature : int
            Index into `feature_names`.

        Returns
        -------
        str
            Text such as "plan=annual: 82% (overall 21%)".
        """
        column = [column for column in self.columns for _ in column.feature_names][feature]
        mean = format_mean(column, self.means[cluster, feature])
        overall_mean = format_mean(column, self.overall_means[feature])
        return f"{self.feature_names[feature]}: {mean} (overall {overall_mean})"

    def to_frame(self) -> Any:
        """Convert the description to a pandas table.

        Returns
        -------
        DataFrame
            One row for each pair of a cluster and a feature.
        """
        with require_extra("tables"):
            import pandas as pd

        cluster_count, feature_count = self.means.shape
        return pd.DataFrame(
            {
                "cluster": np.arange(cluster_count).repeat(feature_count),
                "size": self.sizes.repeat(feature_count),
                "feature": self.feature_names * cluster_count,
                "mean": self.means.ravel(),
                "deviation": self.deviations.ravel(),
                "overall_mean": np.tile(self.overall_means, cluster_count),
                "effect_size": self.effect_sizes.ravel(),
                "is_trained": np.tile(self.is_trained, cluster_count),
            }
        )

    def __repr__(self) -> str:
        lines = []
        for cluster, (size, fraction) in enumerate(zip(self.sizes, self.fractions, strict=True)):
            lines.append(f"cluster {cluster}: size {size:,.10g} ({fraction:.1%})")
            features = self.rank_features(cluster, _SUMMARY_FEATURE_COUNT)
            lines += [f"  {self.format_feature(cluster, feature)}" for feature in features]
        return "\n".join(lines)


class DescriptionMixin:
    """The method of `Map` that describes clusters."""

    def describe_clusters(
        self,
        X: Any,
        n_clusters: int | None = None,
        *,
        clusters: ArrayLike | None = None,
        values: Any = None,
        sample_weight: ArrayLike | None = None,
        n_threads: int | None = None,
    ) -> ClusterDescription:
        """Compute the size of each cluster, and what distinguishes its rows from all rows.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks, dask array} of shape (n_rows, n_columns)
            Input rows. A data frame may have columns that the map was not trained on, including
            text, categories and dates. They are described too, except for identifiers.
        n_clusters : int, optional
            Number of clusters, as in `clusters`.
        clusters : array-like of shape (n_units,), optional
            The cluster of each unit, or -1 for none, instead of ``clusters(n_clusters)``.
        values : {data frame, Series, numeric array-like} of length n_rows, optional
            More columns to describe.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        ClusterDescription
            Sizes, and means and effect sizes per cluster and feature.

        Examples
        --------
        >>> import somforge as sf
        >>> som = sf.Map(sf.Grid(1, 2), [[0.0], [10.0]], feature_names=["age"])
        >>> som.describe_clusters([[1], [2], [3], [10]], clusters=[0, 1])
        cluster 0: size 3 (75.0%)
          age: 2 (overall 4)
        cluster 1: size 1 (25.0%)
          age: 10 (overall 4)
        """
        som = cast("Map", self)
        if isinstance(X, Iterator) or (isinstance(X, Chunks) and X._one_shot):
            raise ValueError(SINGLE_PASS_MESSAGE)
        unit_clusters = _resolve_unit_clusters(som, n_clusters, clusters)
        cluster_count = int(unit_clusters.max()) + 1
        query_names, described_names, columns = _select_columns(som, X)
        thread_count = resolve_thread_count(n_threads)
        units, weights = assign_rows(som._native, X, query_names, sample_weight, thread_count)
        groups = np.append(unit_clusters, -1)[units]
        has_only_features = described_names is query_names
        trained_names = {column.name.strip().casefold() for column in _get_trained_columns(som)}
        is_trained = [
            has_only_features or column.name.strip().casefold() in trained_names
            for column in columns
            for _ in column.feature_names
        ]
        tables = [iter_blocks(X, sample_weight, described_names)]
        if values is not None:
            block, value_columns = _convert_values(values, len(groups), weights)
            tables.append(iter([block]))
            columns += value_columns
            is_trained += [False] * block.features
        return describe_groups(groups, cluster_count, weights, tables, columns, is_trained)


def describe_groups(
    groups: NDArray[np.int64],
    group_count: int,
    weights: Float64Array | None,
    tables: Iterable[Iterable[_core.ArraySource]],
    columns: Iterable[Column],
    is_trained: ArrayLike,
) -> ClusterDescription:
    """Describe any grouping of rows. Each table is the blocks, with `weights`, of some columns."""
    statistics = [_compute_statistics(_pair_with_groups(groups, t), group_count) for t in tables]
    counts, means, deviations = np.concatenate(statistics, axis=2)
    return ClusterDescription(
        np.bincount(groups + 1, weights, group_count + 1)[1:],
        tuple(columns),
        np.asarray(is_trained, bool),
        counts,
        means,
        deviations,
        *_pool_statistics(counts, means, deviations),
    )


def _resolve_unit_clusters(
    som: Map, n_clusters: int | None, clusters: ArrayLike | None
) -> NDArray[np.int64]:
    if clusters is None:
        return som.clusters(n_clusters)
    if n_clusters is not None:
        raise ValueError(f"n_clusters must be None if clusters is given, not {n_clusters!r}")
    result, unit_count = check_integer_array(clusters, "clusters"), som.grid.units
    if result.shape != (unit_count,) or result.min() < -1 or not 0 <= result.max() < unit_count:
        raise ValueError(
            f"clusters must hold a number in [0, {unit_count}), or -1 for none, for each of the "
            f"{unit_count} units, and at least one unit must have a cluster"
        )
    return result


def _get_trained_columns(som: Map) -> list[Column]:
    if som.schema is not None:
        return [column for column, _ in som.schema.feature_groups]
    names = som.feature_names or [f"x{index}" for index in range(som.codebook.shape[1])]
    return [Column(name) for name in names]


def _select_columns(
    som: Map, X: Any
) -> tuple[FeatureNames | None, FeatureNames | None, list[Column]]:
    """Return the names that convert `X` for the search and for the description, and its columns."""
    names, input_names = som.feature_names, get_column_names(X)
    if input_names is not None and names is None:
        return None, None, _name_columns(input_names, som.codebook.shape[1])
    if input_names is None or (som.schema is None and set(input_names) <= set(names or ())):
        # Encoded rows hold the logarithms of a schema's log columns.
        columns = [
            column if column.log_offset is None else Column(f"log({column.name})")
            for column in _get_trained_columns(som)
        ]
        return names, names, columns
    described = _infer_schema(X, som.schema or Schema(_get_trained_columns(som)))
    # A schema ignores the columns that it does not list, whereas plain names reject them.
    query_names = names if som.schema else EncodedNames(Schema(_get_trained_columns(som)))
    return query_names, EncodedNames(described), [c for c, _ in described.feature_groups]


def _name_columns(names: FeatureNames, feature_count: int) -> list[Column]:
    if len(names) != feature_count:
        raise ValueError(
            f"X has {len(names)} columns, but the map has {feature_count} unnamed features: "
            "pass the other columns as values"
        )
    return [Column(name) for name in names]


def _infer_schema(table: Any, trained_schema: Schema | None) -> Schema:
    with require_extra("tables"):
        from somforge._schema.description import infer_description_schema

    return infer_description_schema(table, trained_schema)


def _convert_values(
    values: Any, row_count: int, weights: Float64Array | None
) -> tuple[_core.ArraySource, list[Column]]:
    if is_instance_of(values, "pandas", "Series") or is_instance_of(values, "polars", "Series"):
        values = values.to_frame()
    if is_frame(values):
        schema = _infer_schema(values, None)
        block, _ = as_value_block(schema.encode(values), row_count, weights)
        return block, [column for column, _ in schema.feature_groups]
    block, _ = as_value_block(values, row_count, weights)
    return block, [Column(f"value{index}") for index in range(block.features)]


def _pair_with_groups(
    groups: NDArray[np.int64], blocks: Iterable[_core.ArraySource]
) -> Iterator[tuple[NDArray[np.int64], _core.ArraySource]]:
    first_row = 0
    for block in blocks:
        yield groups[first_row : first_row + block.count], block
        first_row += block.count
    if first_row != len(groups):
        raise ValueError(
            f"one pass gave {len(groups)} rows and the next {first_row}; {SINGLE_PASS_MESSAGE}"
        )


def _compute_statistics(
    grouped_blocks: Iterator[tuple[NDArray[np.int64], _core.ArraySource]], cluster_count: int
) -> Float64Array:
    """Return the weights, means and deviations, of shape (3, n_clusters, n_features)."""
    moments = compute_moments(grouped_blocks, cluster_count, True)
    # A constant's sum divided by its count may differ from it by rounding.
    means = np.clip(moments.means(), moments.minima(), moments.maxima())
    return np.reshape([moments.weights(), means, moments.deviations()], (3, cluster_count, -1))


def _pool_statistics(
    weights: Float64Array, means: Float64Array, deviations: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Return the mean and the deviation over all clusters, by the law of total variance."""
    has_values = weights.any(axis=0)
    fractions = weights / np.where(has_values, weights.sum(axis=0), 1)
    origin = np.fmin.reduce(means)  # Makes the result exact for a constant feature.
    mean = origin + np.nansum(fractions * (means - origin), axis=0)
    variance = np.nansum(fractions * (deviations**2 + (means - mean) ** 2), axis=0)
    return mean, np.where(has_values, np.sqrt(variance), np.nan)


def format_mean(column: Column, mean: float) -> str:
    """Format a mean as a percentage, a date, or a number with its unit."""
    if not np.isfinite(mean):
        return "no values" if np.isnan(mean) else str(mean)
    if column.role in ("category", "boolean"):
        return f"{mean:.0%}" if mean >= 0.095 or mean == 0 else f"{100 * mean:.2g}%"
    if column.role == "date":
        return str(np.datetime64(round(mean), "D"))
    if column.unit == "%":  # A schema reads "38%" as 0.38.
        return f"{100 * mean:.4g}%"
    number = f"{mean:,.0f}" if 1000 <= abs(mean) < 1e12 else f"{mean:.4g}"
    if len(column.unit) == 1 and unicodedata.category(column.unit) == "Sc":  # A currency sign.
        return column.unit + number
    return f"{number} {column.unit}".rstrip()
