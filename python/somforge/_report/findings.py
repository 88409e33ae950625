"""What a report says about a table: its quality measures, clusters and outliers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from somforge._analysis.description import ClusterDescription, describe_groups
from somforge._analysis.measures import Quality
from somforge._data.blocks import as_block
from somforge._grid import Grid
from somforge._map import Map
from somforge._report.table import ReportTable, get_map_schema
from somforge._schema.columns import Column
from somforge._training.selection import cross_validate
from somforge._utils.array_types import Int64Array

# The mean of one row is that row, and the mean of two reveals each to whoever knows the other.
MIN_POOL_ROW_COUNT = 3
_OUTLIER_COUNT = 10
_FOLD_COUNT, _HELD_OUT_ROW_COUNT = 5, 2000


class Outlier(NamedTuple):
    row_number: int
    score: float
    unit: int
    deviations: list[tuple[str, str]]  # A column's name, and "high", "low" or "unusual".


@dataclass(frozen=True)
class Findings:
    winners: Int64Array  # Of each row.
    hits: Int64Array
    quality: Quality
    held_out_quality: Quality | None  # None if there are too few rows.
    clusters: Int64Array  # Of each unit.
    natural_cluster_count: int  # The count that `Map.clusters` selects.
    columns: list[Column]  # Those with features: the map's, followed by the other shown ones.
    shown_names: list[str]
    by_cluster: ClusterDescription
    pools: Int64Array  # Of each unit; see `pool_units`.
    by_pool: ClusterDescription
    min_row_count: int  # No mean of fewer values may be published.
    outliers: list[Outlier]
    median_outlier_score: float


def compute_findings(
    som: Map, table: ReportTable, n_clusters: int | None, include_rows: bool, n_threads: int | None
) -> Findings:
    rows, schema = table.rows, get_map_schema(som)
    clusters = som.clusters(n_clusters, n_threads=n_threads)
    winners = som.predict(rows, n_threads=n_threads)
    if not (winners >= 0).any():
        raise ValueError("no row has a value in the columns that the map was trained on")
    hits = np.bincount(winners + 1, minlength=som.grid.units + 1)[1:]

    columns = [column for column, _ in schema.feature_groups]
    trained_names = {column.name.casefold(): column.name for column in columns}
    untrained = [pair for pair in table.shown if pair[0].name.casefold() not in trained_names]
    columns += [column for column, _ in untrained]
    matrices = [schema.invert_transforms(rows), *(values for _, values in untrained)]
    tables = [[as_block(matrix)] for matrix in matrices]
    is_trained = np.arange(sum(matrix.shape[1] for matrix in matrices)) < rows.shape[1]

    def describe_unit_groups(unit_groups: Int64Array) -> ClusterDescription:
        groups = np.append(unit_groups, -1)[winners]
        return describe_groups(
            groups, int(unit_groups.max()) + 1, None, tables, columns, is_trained
        )

    min_row_count = 1 if include_rows else MIN_POOL_ROW_COUNT
    pools = pool_units(som.grid, clusters, hits, min_row_count)
    scores = som.score_outliers(rows, n_threads=n_threads)
    return Findings(
        winners=winners,
        hits=hits,
        quality=som.evaluate_quality(rows, n_threads=n_threads),
        held_out_quality=_cross_validate(som, rows[winners >= 0], n_threads),
        clusters=clusters,
        natural_cluster_count=int(som.clusters(n_threads=n_threads).max()) + 1,
        columns=columns,
        shown_names=[trained_names.get(c.name.casefold(), c.name) for c, _ in table.shown],
        by_cluster=describe_unit_groups(clusters),
        pools=pools,
        by_pool=describe_unit_groups(pools),
        min_row_count=min_row_count,
        outliers=_find_outliers(som, table, scores, winners, clusters, hits),
        median_outlier_score=float(np.nanmedian(scores)),
    )


def pool_units(
    grid: Grid, clusters: Int64Array, hits: Int64Array, min_row_count: int
) -> Int64Array:
    """Partition the units with hits into pools of at least `min_row_count` rows; -1 for the rest.

    Each cluster is bisected along the longer side of its bounding box while both halves keep enough
    rows. Pools are disjoint and lie within one cluster, so no difference of published means
    isolates a row. Only a cluster with fewer rows than the minimum gives a smaller pool.
    """
    positions, pools, pool_count = grid.positions, np.full(grid.units, -1), 0
    pending = [np.flatnonzero((clusters == c) & (hits > 0)) for c in np.unique(clusters[hits > 0])]
    while pending:
        units = pending.pop()
        if hits[units].min() >= min_row_count:
            pools[units] = pool_count + np.arange(len(units))
            pool_count += len(units)
            continue
        axis = np.ptp(positions[units], axis=0).argmax()
        units = units[np.argsort(positions[units, axis], kind="stable")]
        totals = np.cumsum(hits[units])
        cuts = 1 + np.flatnonzero(np.minimum(totals, totals[-1] - totals) >= min_row_count)
        if cuts.size:
            pending += np.split(units, [cuts[np.abs(cuts - len(units) / 2).argmin()]])
        else:
            pools[units] = pool_count
            pool_count += 1
    return pools


def _cross_validate(som: Map, rows: NDArray[Any], n_threads: int | None) -> Quality | None:
    if len(rows) < 2 * _FOLD_COUNT:
        return None
    return cross_validate(
        rows,
        som.grid,
        n_folds=_FOLD_COUNT,
        max_folds=min(_FOLD_COUNT, math.ceil(_HELD_OUT_ROW_COUNT * _FOLD_COUNT / len(rows))),
        metric=som.metric,
        feature_scale=som.feature_scale,
        hooks=som.hooks,
        n_threads=n_threads,
    )


def _find_outliers(
    som: Map,
    table: ReportTable,
    scores: NDArray[Any],
    winners: Int64Array,
    clusters: Int64Array,
    hits: Int64Array,
) -> list[Outlier]:
    """List the top rows, each with the columns in which it is farthest from its cluster's mean."""
    top_rows = np.argsort(-scores, kind="stable")[:_OUTLIER_COUNT]
    scale = 1 if som.feature_scale is None else som.feature_scale
    groups, outliers = get_map_schema(som).feature_groups, []
    for row in top_rows[np.isfinite(scores[top_rows])]:
        # The winner is left out, because it may have been fitted to this row alone.
        weights = hits * (clusters == clusters[winners[row]])
        weights[winners[row]] = 0
        center = np.average(som.codebook, axis=0, weights=weights if weights.any() else hits)
        offsets = np.nan_to_num((table.rows[row] - center) * scale)
        lengths = np.array([np.linalg.norm(offsets[features]) for _, features in groups])
        deviations = []
        for index in np.argsort(-lengths, kind="stable")[:3]:
            column, features = groups[index]
            if lengths[index] > 0.5 * lengths.max():
                direction = "high" if offsets[features.start] > 0 else "low"
                deviations.append(
                    (column.name, direction if column.role == "number" else "unusual")
                )
        row_number, unit = int(table.row_numbers[row]), int(winners[row])
        outliers.append(Outlier(row_number, float(scores[row]), unit, deviations))
    return outliers
