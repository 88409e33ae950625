"""Plots of the rows: their positions on the grid, and the profiles of their clusters."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from somforge import Map
from somforge._display.colors import get_cluster_colors, get_label_colors
from somforge._display.text import truncate_name
from somforge.plot._canvas import (
    LITERAL_TEXT,
    MAX_PLOTTED_ROWS,
    MAX_VECTOR_CELLS,
    add_legend,
    create_axes,
    draw_cells,
    encode_legend_labels,
    get_grid_axes,
    get_root_figure,
)


def projection(
    som: Map, X: Any, y: ArrayLike | None = None, *, ax: Axes | None = None, **style: Any
) -> Figure:
    """Plot the rows at their continuous positions on the grid, from `Map.project_rows`.

    Parameters
    ----------
    som : Map
        Map to draw.
    X : array-like of shape (n_rows, n_features)
        Input rows. At most 50,000 are drawn, selected at random.
    y : array-like of shape (n_rows,), optional
        Label of each row, which colors its point. Floating-point values get a color scale.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on, which may hold another plot of the grid. By default, those of a new figure.
    **style
        Arguments of ``Axes.scatter``, such as `s`, `alpha` and `cmap`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    positions = np.asarray(som.project_rows(X))
    if y is not None and np.shape(y) != (len(positions),):
        raise ValueError(f"y must have shape ({len(positions)},), got {np.shape(y)}")
    # The random order also keeps the last label from covering the others.
    drawn = np.random.default_rng(0).permutation(len(positions))[:MAX_PLOTTED_ROWS]
    ax = get_grid_axes(som.grid, ax)
    if not ax.has_data():
        draw_cells(ax, som.grid, som.grid.positions, facecolors="#f6f7f9", edgecolors="#e0e3e8")
    defaults: dict[str, Any] = {
        "s": float(np.clip(12_000 / max(len(drawn), 1), 1.5, 22)),
        "linewidths": 0,
        "rasterized": len(drawn) > MAX_VECTOR_CELLS,
    }
    is_continuous = y is not None and np.asarray(y).dtype.kind == "f"
    if y is None:
        defaults["c"] = "#1668b3"
    elif is_continuous:
        defaults["c"] = np.asanyarray(y)[drawn]
    else:
        names, codes = encode_legend_labels(y)
        colors = get_label_colors(len(names))
        defaults["c"] = np.array([*colors, "#b4bcc8"])[codes[drawn]]
        add_legend(ax, names, colors)
    points = ax.scatter(positions[drawn, 0], positions[drawn, 1], **defaults | style)
    if is_continuous:
        ax.figure.colorbar(points, cax=ax.inset_axes((1.03, 0.03, 0.04, 0.94)))
    return get_root_figure(ax)


def profiles(
    som: Map,
    X: Any,
    n_clusters: int | None = None,
    *,
    max_features: int = 30,
    ax: Axes | None = None,
    **options: Any,
) -> Figure:
    """Draw a heat map of what distinguishes each cluster, from `Map.describe_clusters`.

    A cell's color is the difference between the cluster's mean and the mean of all rows, in
    standard deviations.

    Parameters
    ----------
    som : Map
        Map whose clusters to draw.
    X : array-like of shape (n_rows, n_features)
        Input rows. A data frame may have columns that the map was not trained on.
    n_clusters : int, optional
        As in `Map.clusters`.
    max_features : int, default=30
        Number of features to show. Each cluster in turn adds its most distinctive one.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.
    **options
        Arguments of `Map.describe_clusters`, such as `clusters` and `values`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    if max_features < 1:
        raise ValueError(f"max_features must be at least 1, got {max_features}")
    description = som.describe_clusters(X, n_clusters, **options)
    differences, sizes = description.effect_sizes, description.sizes
    rankings = np.argsort(-np.nan_to_num(np.abs(differences)), axis=1, kind="stable")
    shown = np.array(list(dict.fromkeys(rankings.T.ravel()))[:max_features])
    # Features that are high in the same cluster are adjacent.
    shown = shown[np.lexsort((shown, np.nan_to_num(differences[:, shown]).argmax(axis=0)))]
    ax = ax or create_axes(4.2 + 0.55 * min(len(sizes), 25), 1.5 + 0.24 * max(len(shown), 6))
    limit = np.clip(np.nan_to_num(np.abs(differences)).max(), 0.5, 2.5)
    cells = ax.pcolormesh(
        differences[:, shown].T, cmap="RdBu_r", clim=(-limit, limit), ec="white", lw=0.5
    )
    names = [truncate_name(description.feature_names[index], 36) for index in shown]
    ax.set_yticks(np.arange(len(shown)) + 0.5, names, size=9, **LITERAL_TEXT)
    ax.tick_params(length=0, pad=7, labeltop=True, labelbottom=False)
    ticks = [f"{cluster}\n{fraction:.0%}" for cluster, fraction in enumerate(description.fractions)]
    ax.set_xticks(np.arange(len(sizes)) + 0.5, ticks, size=9)
    for tick, color in zip(ax.get_xticklabels(), get_cluster_colors(len(sizes)), strict=True):
        tick.set_bbox({"fc": color, "ec": "none", "boxstyle": "round,pad=0.3"})
    ax.set(ylim=(len(shown), 0), frame_on=False)
    ax.set_title("Clusters and their share of the rows", pad=10)
    colorbar = ax.figure.colorbar(cells, ax=ax, extend="both", aspect=25, shrink=0.8)
    colorbar.set_label("standard deviations from the mean")
    colorbar.ax.spines["outline"].set_visible(False)
    return get_root_figure(ax)
