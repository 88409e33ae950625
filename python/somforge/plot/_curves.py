"""Line plots: the mesh over the data, the training history and the sweep of q."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from somforge import Map
from somforge._core import list_grid_edges
from somforge._data.rows import as_rows
from somforge._tuning import Sweep
from somforge.plot._canvas import (
    LITERAL_TEXT,
    MAX_PLOTTED_ROWS,
    MAX_VECTOR_CELLS,
    create_axes,
    get_feature_index,
    get_feature_names,
    get_root_figure,
)

QE_COLOR, TE_COLOR = "#1f6fb2", "#d1495b"


def mesh(
    som: Map, X: Any = None, features: Sequence[int | str] | None = None, *, ax: Axes | None = None
) -> Figure:
    """Plot the units in two features, connected as on the grid.

    Parameters
    ----------
    som : Map
        Map to draw.
    X : array-like of shape (n_rows, n_features), optional
        Rows to draw behind the mesh, subsampled at a constant stride to at most 50,000.
    features : sequence of int or str, optional
        Names or indices of the two features. Required if the map has more than two.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    names = get_feature_names(som)
    feature_indices = [
        get_feature_index(names, f) for f in (range(len(names)) if features is None else features)
    ]
    if len(feature_indices) != 2:
        raise ValueError(
            f"a mesh shows 2 features, not {len(feature_indices)}; choose them with features="
        )
    ax = ax or create_axes(5.6, 5)
    to_table_units = som.schema.invert_transforms if som.schema else np.asarray
    if X is not None:
        rows = as_rows(X, som.feature_names)
        if rows.shape[1] != len(names):
            raise ValueError(f"X has {rows.shape[1]} features, but the map has {len(names)}")
        x, y = to_table_units(rows[:: 1 + len(rows) // MAX_PLOTTED_ROWS])[:, feature_indices].T
        size = 4 if len(x) < 3000 else 1.5
        ax.plot(x, y, "o", color="#9db7cf", ms=size, mew=0, rasterized=len(x) > MAX_VECTOR_CELLS)
    units = to_table_units(som.codebook)[:, feature_indices]
    first, second = list_grid_edges(som.grid._native)
    # One line, broken by NaN, draws far faster than a line for each edge.
    edges = np.stack([units[first], units[second], np.full((len(first), 2), np.nan)], axis=1)
    line_scale = min(1, 20 / np.sqrt(len(units)))
    ax.plot(*edges.reshape(-1, 2).T, color="#30343c", linewidth=0.8 * line_scale)
    ax.plot(*units.T, "o", color=TE_COLOR, ms=4 * line_scale, mew=0)
    ax.set_xlabel(names[feature_indices[0]], **LITERAL_TEXT)
    ax.set_ylabel(names[feature_indices[1]], **LITERAL_TEXT)
    return get_root_figure(ax)


def history(som: Map, *, ax: Axes | None = None) -> Figure:
    """Plot the errors recorded in training, by epoch, round or block of online steps.

    Parameters
    ----------
    som : Map
        Map whose `history` is not empty.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    record = som.history
    if not record.qe:
        raise ValueError("the map has no history; train it with track=True")
    ax = ax or create_axes()
    marker = "o" if len(record.qe) <= 40 else ""
    ax.plot(np.arange(len(record.qe)) + 1, record.qe, marker=marker, ms=4, color=QE_COLOR)
    if record.te:
        stages = np.arange(len(record.te)) + 1
        _add_te_axes(ax).plot(stages, record.te, marker=marker, ms=4, color=TE_COLOR)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_xlabel("epoch, round or block of steps")
    ax.set_ylabel("quantization error", color=QE_COLOR)
    return get_root_figure(ax)


def sweep(result: Sweep, *, ax: Axes | None = None) -> Figure:
    """Plot the errors of a `tune_neighborhood` result against q, with one line per p.

    Bands show one standard deviation over the seeds, and a dotted line marks the selected q.

    Parameters
    ----------
    result : Sweep
        Return value of `tune_neighborhood`.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    ax = ax or create_axes()
    axes_by_error = {"qe": (ax, QE_COLOR), "te": (_add_te_axes(ax), TE_COLOR)}
    p_values = np.unique(result.table["p"])
    for p, marker in zip(p_values, cycle("os^Dv<>")):
        rows = np.sort(result.table[result.table["p"] == p], order="q")
        for name, (error_axes, color) in axes_by_error.items():
            mean, deviation = rows[name], rows[f"{name}_sd"]
            error_axes.plot(rows["q"], mean, marker=marker, ms=5, color=color, label=f"p = {p:g}")
            error_axes.fill_between(
                rows["q"], mean - deviation, mean + deviation, color=color, alpha=0.12, lw=0
            )
    if len(p_values) > 1:
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
    ax.axvline(result.q, color="#566070", linestyle=":")
    ax.set_xlabel(f"q (chosen: q = {result.q:g}, p = {result.p:g})")
    ax.set_ylabel("quantization error", color=QE_COLOR)
    return get_root_figure(ax)


def _add_te_axes(ax: Axes) -> Axes:
    twin = ax.twinx()
    twin.set_ylabel("topographic error", color=TE_COLOR)
    return twin
