"""A glyph per unit: stars, pies, and points on the spanning tree or the Sammon projection."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from somforge import Map
from somforge._display.colors import EMPTY_COLOR, get_cluster_colors, get_label_colors
from somforge.plot._canvas import (
    MAX_LEGEND_ENTRIES,
    add_legend,
    check_unit_values,
    create_axes,
    encode_legend_labels,
    get_feature_names,
    get_root_figure,
    select_features,
)
from somforge.plot._layouts import compute_layout

_ARC_VERTEX_COUNT = 24
_LINE_COLOR = "#566070"


def stars(
    som: Map,
    features: int | str | Sequence[int | str] | None = None,
    *,
    clusters: ArrayLike | None = None,
    sizes: ArrayLike | None = None,
    layout: str = "grid",
    ax: Axes | None = None,
) -> Figure:
    """Draw each unit's codebook vector as a star, with one sector per feature.

    A sector's radius runs from the feature's minimum in the codebook to its maximum. With
    ``layout="tree"``, `clusters` and `sizes`, this is FlowSOM's star chart.

    Parameters
    ----------
    som : Map
        Map to draw.
    features : int, str or sequence of them, optional
        At most 20 features, as for `components`. By default, all.
    clusters : array-like of shape (n_units,), optional
        Cluster of each unit, which colors a ring around its star.
    sizes : array-like of shape (n_units,), optional
        Relative area of each star, such as the result of `Map.hits`.
    layout : {"grid", "tree", "sammon"}, default="grid"
        Positions of the units: those on the grid, in `spanning_tree` or in `sammon`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    indices, names = select_features(som, features), get_feature_names(som)
    if len(indices) > MAX_LEGEND_ENTRIES:
        raise ValueError(
            f"a star shows at most {MAX_LEGEND_ENTRIES} features, got {len(indices)}: "
            "select some with features="
        )
    values = np.nan_to_num(som.codebook[:, indices].astype(float))
    ranges = np.ptp(values, axis=0)
    lengths = (values - values.min(axis=0)) / np.where(ranges > 0, ranges, 1)
    ax, positions, radii = _draw_discs(som, layout, clusters, sizes, ax, has_glyphs=True)
    fractions = np.full(lengths.shape, 1 / len(indices))
    _draw_sectors(ax, positions, radii[:, None] * lengths, fractions, [names[i] for i in indices])
    return get_root_figure(ax)


def pies(
    som: Map,
    X: Any,
    y: ArrayLike,
    *,
    clusters: ArrayLike | None = None,
    scale_by_hits: bool = True,
    layout: str = "grid",
    ax: Axes | None = None,
) -> Figure:
    """Draw the labels of each unit's rows as a pie.

    Parameters
    ----------
    som : Map
        Map to draw.
    X : array-like of shape (n_rows, n_features)
        Input rows, of any type that `Map.hits` accepts.
    y : array-like of shape (n_rows,)
        Label of each row. Beyond 20 distinct labels, the least frequent ones are merged.
    clusters : array-like of shape (n_units,), optional
        Cluster of each unit, which colors a ring around its pie.
    scale_by_hits : bool, default=True
        Whether the area of a pie shows its count of labeled rows.
    layout : {"grid", "tree", "sammon"}, default="grid"
        Positions of the units: those on the grid, in `spanning_tree` or in `sammon`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    names, codes = encode_legend_labels(y)
    counts = som.hits(X, by=np.ma.masked_less(codes, 0)).T
    totals = counts.sum(axis=1)
    sizes = totals if scale_by_hits else totals > 0
    ax, positions, radii = _draw_discs(som, layout, clusters, sizes, ax, has_glyphs=True)
    fractions = counts / np.maximum(totals, 1)[:, None]
    _draw_sectors(ax, positions, np.broadcast_to(radii[:, None], counts.shape), fractions, names)
    return get_root_figure(ax)


def spanning_tree(
    som: Map,
    clusters: ArrayLike | None = None,
    *,
    sizes: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the minimum spanning tree of the codebook, under the map's metric.

    All edges are drawn about equally long, so only the connections carry information.

    Parameters
    ----------
    som : Map
        Map to draw.
    clusters : array-like of shape (n_units,), optional
        Cluster of each unit, which colors its point.
    sizes : array-like of shape (n_units,), optional
        Relative area of each point, such as the result of `Map.hits`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    ax = _draw_discs(som, "tree", clusters, sizes, ax)[0]
    ax.set_title("Minimum spanning tree")
    return get_root_figure(ax)


def sammon(
    som: Map,
    clusters: ArrayLike | None = None,
    *,
    sizes: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw Sammon's projection of the codebook, with the units connected as on the grid.

    Distances in the plot approximate those under the map's metric, so gaps between clusters and
    folds of the map are visible. Above 500 units, the stress covers a sample of the pairs.

    Parameters
    ----------
    som : Map
        Map to draw.
    clusters : array-like of shape (n_units,), optional
        Cluster of each unit, which colors its point.
    sizes : array-like of shape (n_units,), optional
        Relative area of each point, such as the result of `Map.hits`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    ax = _draw_discs(som, "sammon", clusters, sizes, ax)[0]
    ax.set_title("Sammon projection")
    return get_root_figure(ax)


def _draw_discs(
    som: Map,
    layout: str,
    clusters: ArrayLike | None,
    sizes: ArrayLike | None,
    ax: Axes | None,
    has_glyphs: bool = False,
) -> tuple[Axes, NDArray[Any], NDArray[Any]]:
    """Draw the layout's edges and a disc per unit. Return the axes, centers and glyph radii."""
    areas = np.ones(som.grid.units)
    if sizes is not None:
        areas = check_unit_values(som.grid, sizes, "sizes").astype(float)
        if not (is_valid := np.isfinite(areas) & (areas >= 0)).all():
            unit = is_valid.argmin()
            raise ValueError(
                f"sizes must be finite and non-negative, but unit {unit} has {areas[unit]:g}"
            )
    cluster_ids = None if clusters is None else check_unit_values(som.grid, clusters, "clusters")
    positions, edges, spacing = compute_layout(som, layout)
    # Off the grid, the largest discs may overlap, so that the typical one stays legible.
    scale = 0.49 if layout == "grid" else 0.62 if has_glyphs else 0.42
    radii = scale * spacing * np.sqrt(np.maximum(areas / (areas.max() or 1), 0.03))
    low, high = positions.min(axis=0) - 0.7 * spacing, positions.max(axis=0) + 0.7 * spacing
    aspect_ratio = np.clip((high - low)[1] / (high - low)[0], 0.45, 1.2)
    ax = ax or (create_axes(10, 0.6 + 8 * aspect_ratio) if has_glyphs else create_axes(7, 5.4))
    line_width = min(0.8, 12 / np.sqrt(len(positions)))
    line_color = "#b4bcc8" if layout == "sammon" else _LINE_COLOR
    ax.add_collection(LineCollection(list(positions[edges]), colors=line_color, lw=line_width))

    def add_discs(radii: NDArray[Any], colors: Any, outline: str) -> None:
        placement: Any = {"units": "xy", "offsets": positions, "offset_transform": ax.transData}
        style: Any = {"fc": colors, "ec": outline, "lw": 0.6 * line_width, "zorder": 2}
        ax.add_collection(EllipseCollection(2 * radii, 2 * radii, 0, **placement, **style))

    if cluster_ids is not None:
        palette = get_cluster_colors(cluster_ids.max() + 1)
        colors = np.array([*palette, EMPTY_COLOR])[cluster_ids.clip(-1)]
        if has_glyphs:
            add_discs(0.8 * radii + 0.2 * scale * spacing, colors, "none")
            radii = 0.8 * radii
        else:
            add_discs(radii, colors, _LINE_COLOR)
        shown = np.unique(cluster_ids[cluster_ids >= 0])[:MAX_LEGEND_ENTRIES]
        add_legend(ax, list(map(str, shown)), [palette[c] for c in shown], "Cluster", has_glyphs)
    if has_glyphs or cluster_ids is None:
        add_discs(radii, "white" if has_glyphs else "#9db7cf", _LINE_COLOR)
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()
    return ax, positions, radii


def _draw_sectors(
    ax: Axes, centers: NDArray[Any], radii: NDArray[Any], fractions: NDArray[Any], names: list[str]
) -> None:
    """Draw sectors of shape (n_units, n_names), clockwise from the top, and their legend."""
    units, sectors = np.nonzero(radii * fractions > 0)
    starts = (np.cumsum(fractions, axis=1) - fractions)[units, sectors, None]
    turns = starts + fractions[units, sectors, None] * np.linspace(0, 1, _ARC_VERTEX_COUNT)
    directions = np.stack([np.sin(2 * np.pi * turns), -np.cos(2 * np.pi * turns)], axis=2)
    apexes = centers[units, None]
    polygons: Any = np.hstack([apexes, apexes + radii[units, sectors, None, None] * directions])
    colors = get_label_colors(len(names))
    ax.add_collection(PolyCollection(polygons, fc=np.array(colors)[sectors], lw=0, zorder=3))
    add_legend(ax, names, colors)
