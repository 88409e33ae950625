"""The JSON data that the report's scripts read."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pyarrow as pa
from bokeh import palettes
from numpy.typing import NDArray

from somforge._display.colors import EMPTY_COLOR, get_cluster_colors, get_label_colors
from somforge._display.geometry import (
    compute_border_segments,
    compute_cell_vertices,
    find_region_centers,
)
from somforge._map import Map
from somforge._report.findings import Findings
from somforge._report.table import ReportTable, get_map_schema
from somforge._schema.columns import Column
from somforge._schema.formatting import format_cells

# The page takes about 10 bytes per cell, and browsers limit a string to 512 MB.
MAX_INCLUDED_CELLS = 10_000_000
_MAX_NUMBERED_REGIONS = 60
_SIGNIFICANT_DIGITS = 4


def build_payload(
    som: Map, table: ReportTable, findings: Findings, include_rows: bool
) -> dict[str, Any]:
    grid, clusters = som.grid, findings.clusters
    return {
        "cols": grid.cols,
        "x": grid.positions[:, 0].round(3).tolist(),
        "y": grid.positions[:, 1].round(3).tolist(),
        "vertices": compute_cell_vertices(grid).round(3).tolist(),
        "borders": compute_border_segments(grid, clusters).round(3).reshape(-1, 4).T.tolist(),
        "numberedUnits": find_region_centers(grid, clusters, _MAX_NUMBERED_REGIONS),
        "clusters": clusters.tolist(),
        "hits": findings.hits.tolist(),
        "umatrix": _round_values(som.umatrix()),
        "labels": _encode_labels(som, include_rows),
        "pools": findings.pools.tolist(),
        "poolSizes": findings.by_pool.sizes.tolist(),
        "features": _encode_features(som, findings),
        "initialFeature": _select_initial_feature(findings),
        "rows": _encode_rows(table, findings) if include_rows else None,
        "colors": {
            "empty": EMPTY_COLOR,
            "clusters": get_cluster_colors(int(clusters.max()) + 1),
            "planes": palettes.Viridis256,
            "shown": palettes.Magma256[40:244][::-1],
            "umatrix": palettes.interp_palette(("#f4f8fa", "#8fa9bd", "#1c2e4a"), 256),
            "hits": palettes.interp_palette(palettes.YlGnBu9[::-1], 256),
        },
    }


def _encode_features(som: Map, findings: Findings) -> list[dict[str, Any]]:
    """Give each feature its plane, and the mean and count of its values in each pool."""
    by_pool = findings.by_pool
    is_published = by_pool.counts >= findings.min_row_count
    means = np.where(is_published, by_pool.means, np.nan)
    codebook = get_map_schema(som).invert_transforms(som.codebook)
    columns = [column for column in findings.columns for _ in column.feature_names]
    features = []
    for index, (column, name) in enumerate(zip(columns, by_pool.feature_names, strict=True)):
        is_trained, counts = by_pool.is_trained[index], by_pool.counts[:, index]
        has_overall = counts.sum() >= findings.min_row_count
        moments = np.array([by_pool.overall_means[index], by_pool.overall_deviations[index]])
        overall, deviation = _round_values(moments if has_overall else moments * np.nan, 15)
        digits = _count_digits(column, *moments)
        feature = {
            "name": name,
            "column": column.name,
            "role": column.role,
            "unit": column.unit,
            "logOffset": column.log_offset,
            "isShown": column.name in findings.shown_names,
            "digits": digits,
            "overall": overall,
            "deviation": deviation,
            "plane": _round_values(codebook[:, index], digits) if is_trained else None,
            "means": _round_values(means[:, index], digits),
            "counts": None if (counts == by_pool.sizes).all() else counts.astype(int).tolist(),
        }
        if (~is_published[:, index] & (counts > 0)).any():
            # The published pools alone would give a biased mean of a whole cluster.
            by_cluster = findings.by_cluster
            is_large = by_cluster.counts[:, index] >= findings.min_row_count
            cluster_means = np.where(is_large, by_cluster.means[:, index], np.nan)
            feature["clusterMeans"] = _round_values(cluster_means, digits)
        features.append(feature)
    return features


def _select_initial_feature(findings: Findings) -> int:
    """Select the feature, of the first shown column if any, that differs most among clusters."""
    description = findings.by_cluster
    scores = description.fractions @ np.nan_to_num(description.effect_sizes) ** 2
    names = np.array([column.name for column in findings.columns for _ in column.feature_names])
    is_shown = np.isin(names, findings.shown_names[:1])
    scores += 2 * is_shown
    # Both indicators of a column with two categories have the same score: take the rarer one.
    return int(np.lexsort((np.where(is_shown, description.overall_means, 0), -scores.round(9)))[0])


def _count_digits(column: Column, mean: float, deviation: float) -> int:
    """Return the significant digits that resolve the spread of values around a large mean."""
    if column.role in ("category", "boolean") or not 0 < 10 * deviation < abs(mean) < math.inf:
        return _SIGNIFICANT_DIGITS
    return min(15, _SIGNIFICANT_DIGITS + int(math.log10(abs(mean) / deviation)))


def _round_values(values: NDArray[Any], digits: int = _SIGNIFICANT_DIGITS) -> list[float | None]:
    """Round to significant digits, which shortens the JSON. It has no NaN, so that is None."""
    return [float(f"{v:.{digits}g}") if math.isfinite(v) else None for v in values.tolist()]


def _encode_labels(som: Map, include_rows: bool) -> dict[str, Any] | None:
    if (labels := som.labels) is None:
        return None
    names, codes, counts = np.unique(labels.compressed(), return_inverse=True, return_counts=True)
    # If most labeled units have a label of their own, the labels identify rows.
    if not len(names) or (not include_rows and np.count_nonzero(counts == 1) > len(codes) / 2):
        return None
    unit_codes = np.full(len(labels), -1)
    unit_codes[~np.ma.getmaskarray(labels)] = codes
    colors = get_label_colors(len(names))
    return {"names": list(map(str, names)), "colors": colors, "codes": unit_codes.tolist()}


def _encode_rows(table: ReportTable, findings: Findings) -> dict[str, Any]:
    frame = table.frame
    columns = [
        format_cells(frame.get_cells(name), ".").cast(pa.large_string()) for name in frame.names
    ]
    return {
        "names": format_cells(pa.chunked_array([frame.names]), ".").to_pylist(),
        "columns": [cells.fill_null("").to_pylist() for cells in columns],
        "numbers": table.row_numbers.tolist(),
        "units": findings.winners.tolist(),
    }
