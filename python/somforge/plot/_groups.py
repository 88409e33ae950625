"""Categorical plots of the units: labels, clusters and their borders."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from somforge import Map
from somforge._display.colors import EMPTY_COLOR, get_cluster_colors, get_label_colors
from somforge._display.geometry import compute_border_segments, find_region_centers
from somforge._display.text import truncate_name
from somforge.plot._canvas import (
    LITERAL_TEXT,
    MAX_LEGEND_ENTRIES,
    add_legend,
    check_unit_values,
    draw_cells,
    get_grid_axes,
    get_root_figure,
)

MAX_OUTLINED_UNITS = 1000
MAX_ANNOTATED_REGIONS = 150


def labels(som: Map, values: ArrayLike | None = None, *, ax: Axes | None = None) -> Figure:
    """Color the units by label.

    Up to 20 distinct labels are shown in a legend. With more, the largest connected regions are
    annotated instead.

    Parameters
    ----------
    som : Map
        Map to draw.
    values : array-like of shape (n_units,) or (grid.rows, grid.cols), optional
        Label of each unit. Masked entries are gray. By default, `som.labels`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    unit_labels = som.labels if values is None else values
    if unit_labels is None:
        raise ValueError("the map has no labels; som.with_labels(X, y) returns a labeled map")
    distinct, groups = _encode_groups(check_unit_values(som.grid, unit_labels, "values"))
    names, colors = list(map(str, distinct)), get_label_colors(len(distinct))
    ax = get_grid_axes(som.grid, ax)
    _draw_groups(ax, som, groups, colors)
    ax.set_title("Labels")
    if len(names) > MAX_LEGEND_ENTRIES:
        _annotate_regions(ax, som, groups, names, size=7, color="white")
    else:
        add_legend(ax, names, colors)
    return get_root_figure(ax)


def clusters(som: Map, clusters: ArrayLike, *, ax: Axes | None = None) -> Figure:
    """Color, outline and number the clusters. Noise (-1) is gray.

    Parameters
    ----------
    som : Map
        Map to draw.
    clusters : array-like of shape (n_units,) or (grid.rows, grid.cols)
        Cluster index of each unit, as returned by `Map.clusters`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    cluster_ids = check_unit_values(som.grid, clusters, "clusters")
    ax = get_grid_axes(som.grid, ax)
    groups = np.ma.filled(cluster_ids, -1).astype(int).clip(-1)
    colors = get_cluster_colors(groups.max() + 1)
    _draw_groups(ax, som, groups, colors)
    _annotate_regions(ax, som, groups, list(map(str, range(len(colors)))), size=11)
    ax.set_title("Clusters")
    return borders(som, cluster_ids, ax=ax)


def borders(som: Map, clusters: ArrayLike, *, ax: Axes | None = None, **style: Any) -> Figure:
    """Draw lines between units of different clusters, as an overlay for any plot of the grid.

    Parameters
    ----------
    som : Map
        Map to draw.
    clusters : array-like of shape (n_units,) or (grid.rows, grid.cols)
        Cluster index of each unit, as returned by `Map.clusters`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.
    **style
        Properties of the ``LineCollection``.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> from somforge import plot
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> som = sf.train(X, sf.Grid(6, 8))
    >>> figure = plot.umatrix(som)
    >>> figure = plot.borders(som, som.clusters(3), ax=figure.axes[0])
    """
    cluster_ids = check_unit_values(som.grid, clusters, "clusters")
    ax = get_grid_axes(som.grid, ax)
    if not ax.has_data():
        draw_cells(ax, som.grid, som.grid.positions, facecolors=EMPTY_COLOR)
    lines = LineCollection(
        list(compute_border_segments(som.grid, cluster_ids)),
        colors="#222222",
        linewidths=1.2,
        capstyle="round",
    )
    lines.set(**style)
    ax.add_collection(lines, autolim=False)
    return get_root_figure(ax)


def _encode_groups(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the distinct values, and each unit's index in them or -1."""
    distinct, indices = np.unique(np.ma.compressed(values), return_inverse=True)
    groups = np.full(len(values), -1)
    groups[~np.ma.getmaskarray(values)] = indices
    return distinct, groups


def _draw_groups(ax: Axes, som: Map, groups: NDArray[np.int64], colors: list[str]) -> None:
    outlines: dict[str, Any] = {"edgecolors": "white"} if len(groups) <= MAX_OUTLINED_UNITS else {}
    facecolors = to_rgba_array([*colors, EMPTY_COLOR])[groups]
    draw_cells(ax, som.grid, som.grid.positions, facecolors=facecolors, **outlines)


def _annotate_regions(
    ax: Axes, som: Map, groups: NDArray[Any], names: list[str], **style: Any
) -> None:
    positions = som.grid.positions
    for unit in find_region_centers(som.grid, groups, MAX_ANNOTATED_REGIONS):
        (x, y), name = positions[unit], truncate_name(names[groups[unit]])
        ax.text(x, y, name, ha="center", va="center", in_layout=False, **style, **LITERAL_TEXT)
