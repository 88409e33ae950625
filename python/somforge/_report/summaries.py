"""The findings as the values of the page's tables and sentences."""

from __future__ import annotations

from typing import Any

import numpy as np

from somforge._analysis.description import format_mean
from somforge._display.colors import get_cluster_colors, get_label_colors
from somforge._map import Map
from somforge._report.findings import Findings
from somforge._report.table import ReportTable, get_map_schema
from somforge._schema.columns import Column

_TRAIT_COUNT = 4
_MIN_EFFECT_SIZE = 0.25  # In standard deviations.
# The range of a shown column covers the clusters with this fraction of the rows.
_MIN_COMPARED_FRACTION = 0.01


def summarize_clusters(findings: Findings) -> list[dict[str, Any]]:
    description = findings.by_cluster
    columns = [column for column in findings.columns for _ in column.feature_names]
    is_shown = np.isin([column.name for column in columns], findings.shown_names)
    is_trait = (description.counts >= findings.min_row_count) & ~is_shown
    effects = description.effect_sizes
    is_trait &= np.abs(effects) >= _MIN_EFFECT_SIZE
    return [
        {
            "index": cluster,
            "color": color,
            "size": int(description.sizes[cluster]),
            "fraction": description.fractions[cluster],
            "traits": [
                {
                    "name": description.feature_names[feature],
                    "is_high": effects[cluster, feature] > 0,
                    "mean": format_mean(columns[feature], description.means[cluster, feature]),
                    "overall": format_mean(columns[feature], description.overall_means[feature]),
                }
                for feature in description.rank_features(cluster)
                if is_trait[cluster, feature]
            ][:_TRAIT_COUNT],
        }
        for cluster, color in enumerate(get_cluster_colors(len(description.sizes)))
    ]


def summarize_shown_columns(findings: Findings) -> list[dict[str, Any]]:
    """Give each shown column a cell per cluster, and its lowest and highest clusters."""
    ends = np.cumsum([len(column.feature_names) for column in findings.columns])
    summaries = {
        column.name: _summarize_column(
            findings, column, slice(end - len(column.feature_names), end)
        )
        for column, end in zip(findings.columns, ends, strict=True)
        if column.name in findings.shown_names
    }
    return [summaries[name] for name in findings.shown_names]


def _summarize_column(findings: Findings, column: Column, features: slice) -> dict[str, Any]:
    description = findings.by_cluster
    counts = description.counts[:, features.start]
    is_published = counts >= findings.min_row_count
    means, overall = description.means[:, features], description.overall_means[features]
    is_compared = is_published & (description.fractions >= _MIN_COMPARED_FRACTION)
    compared = np.flatnonzero(is_compared)
    # The rate of a column with two categories is that of the rarer one.
    selected = int(np.argmin(overall))
    if len(overall) > 2 and compared.size:
        selected = int(np.ptp(means[compared], axis=0).argmax())
    values, name = means[:, selected], column.feature_names[selected]

    cells: list[dict[str, Any] | None] = [None] * len(means)
    colors = get_label_colors(len(overall))
    low, high = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    for cluster in np.flatnonzero(is_published):
        if len(overall) > 2:
            top = int(means[cluster].argmax())
            text = f"{format_mean(column, means[cluster, top])} {column.categories[top]}"
            bars = list(zip(means[cluster], colors, column.categories, strict=True))
        else:
            text, is_rate = format_mean(column, values[cluster]), column.role != "number"
            width = values[cluster] if is_rate else (values[cluster] - low) / (high - low or 1)
            bars = [] if column.role == "date" else [(width, "#b5367a", name)]
        cells[cluster] = {"text": text, "bars": bars}

    order = compared[np.argsort(values[compared], kind="stable")]
    return {
        "heading": column.name if len(overall) > 2 else name,
        "name": name,
        "cells": cells,
        "overall": format_mean(column, overall[selected]) if is_published.any() else None,
        "extremes": [(c, format_mean(column, values[c])) for c in order[[0, -1]]]
        if len(order) > 1
        else [],
    }


def summarize_columns(som: Map, table: ReportTable) -> list[dict[str, Any]]:
    """List the map's columns and the table's others, each with its role and missing fraction."""
    schema = get_map_schema(som)
    is_missing = np.isnan(table.rows).mean(axis=0)
    missing = {column.name: is_missing[span.start] for column, span in schema.feature_groups}
    columns = list(schema.columns)
    if som.feature_names is not None:
        known = {column.name.strip().casefold() for column in columns}
        others = [name for name in table.frame.names if name.strip().casefold() not in known]
        columns += [Column(name, "ignored", reason="not in the map") for name in others]
    return [
        {
            "name": column.name,
            "role": column.role,
            "is_used": bool(column.feature_names),
            "is_log": column.log_offset is not None,
            "category_count": len(column.categories),
            "fill_values": [f"{value:.15g}" for value in column.fill_values],
            "reason": "" if column.reason == column.role else column.reason,
            "missing": missing.get(column.name, 0),
        }
        for column in columns
    ]
