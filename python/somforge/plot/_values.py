"""Heat maps of one value per unit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike, NDArray

from somforge import Column, Grid, Map
from somforge._display.colors import EMPTY_COLOR
from somforge.plot._canvas import (
    LITERAL_TEXT,
    NotebookFigure,
    check_unit_values,
    compute_aspect_ratio,
    draw_cells,
    get_feature_names,
    get_grid_axes,
    get_root_figure,
    select_features,
)


def unit_values(
    som: Map,
    values: ArrayLike,
    *,
    title: str = "",
    label: str = "",
    ax: Axes | None = None,
    **style: Any,
) -> Figure:
    """Color each unit by a numeric value.

    Parameters
    ----------
    som : Map
        Map to draw.
    values : array-like of shape (n_units,) or (grid.rows, grid.cols)
        Value of each unit. NaN is gray.
    title : str, default=""
        Axes title.
    label : str, default=""
        Color bar label.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.
    **style
        Properties of the ``PolyCollection``, such as `cmap`, `norm` and `clim`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    numbers = np.ma.filled(check_unit_values(som.grid, values, "values").astype(float), np.nan)
    ax = get_grid_axes(som.grid, ax)
    _draw_heat_map(ax, som.grid, som.grid.positions, numbers, title, label, style)
    return get_root_figure(ax)


def umatrix(som: Map, *, full: bool = True, ax: Axes | None = None, **style: Any) -> Figure:
    """Plot the U-matrix, in which dark cells separate groups of similar units.

    Parameters
    ----------
    som : Map
        Map to draw.
    full : bool, default=True
        Whether to include the cells between units.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.
    **style
        Properties of the ``PolyCollection``, such as `cmap`, `norm` and `clim`.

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
    >>> plot.umatrix(som).axes[0].get_title()
    'U-matrix'
    """
    style = {"cmap": "bone_r", **style}
    label = "distance" if som.feature_scale is None else "distance, after scaling"
    if not full:
        return unit_values(som, som.umatrix(), title="U-matrix", label=label, ax=ax, **style)
    heights = som.umatrix(full=True)
    y, x = np.indices(heights.shape) / 2
    if som.grid.lattice == "hex":
        x += np.resize([0, 0.25, 0.5, 0.25], len(x))[:, None]
        y *= math.sqrt(0.75)
    ax = get_grid_axes(som.grid, ax)
    centers = np.column_stack([x.ravel(), y.ravel()])
    _draw_heat_map(
        ax, som.grid, centers, heights.ravel(), "U-matrix", label, {"size": 0.5, **style}
    )
    return get_root_figure(ax)


def hits(
    som: Map,
    X: Any,
    *,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Figure:
    """Plot the number of rows assigned to each unit. Empty units are gray.

    Parameters
    ----------
    som : Map
        Map to draw.
    X : array-like of shape (n_rows, n_features)
        Input rows, of any type that `Map.hits` accepts.
    sample_weight : array-like of shape (n_rows,), optional
        Row weights, which are summed in place of the counts.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.
    **style
        Properties of the ``PolyCollection``, such as `cmap`, `norm` and `clim`.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    counts = som.hits(X, sample_weight=sample_weight)
    ax = get_grid_axes(som.grid, ax)
    color_limits = {} if "norm" in style else {"clim": (0, counts.max() or 1)}
    cells = _draw_heat_map(
        ax,
        som.grid,
        som.grid.positions,
        np.where(counts > 0, counts, np.nan),
        "Hits",
        "rows" if sample_weight is None else "weight of rows",
        {"cmap": "YlGnBu", **color_limits, **style},
    )
    if cells.colorbar and color_limits and sample_weight is None:
        cells.colorbar.locator = MaxNLocator(6, integer=True)
    return get_root_figure(ax)


def components(
    som: Map,
    features: int | str | Sequence[int | str] | None = None,
    *,
    ax: Axes | Sequence[Axes] | NDArray[Any] | None = None,
    **style: Any,
) -> Figure:
    """Plot one component plane per feature, without applying `feature_scale`.

    With a schema, planes are in the table's units: a log column has a logarithmic color scale, and
    each category has a plane of its fraction of the unit's rows.

    Parameters
    ----------
    som : Map
        Map to draw.
    features : int, str or sequence of them, optional
        Names or indices of the features, or names of categorical columns. By default, all.
    ax : Axes or sequence of Axes, optional
        One Axes per feature. By default, those of a new figure.
    **style
        Properties of the ``PolyCollection``, such as `cmap`, `norm` and `clim`.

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
    >>> len(plot.components(som, [0, 2]).axes)
    2
    """
    names, indices = get_feature_names(som), select_features(som, features)
    groups = som.schema.feature_groups if som.schema else ()
    columns = [column for column, _ in groups for _ in column.feature_names]
    axes = (
        _create_panels(som.grid, len(indices))
        if ax is None
        else list(np.ravel(np.array(ax, object)))
    )
    if len(axes) < len(indices):
        raise ValueError(f"ax holds {len(axes)} Axes for {len(indices)} features")
    codebook = som.schema.invert_transforms(som.codebook) if som.schema else som.codebook
    for index, panel in zip(indices, axes, strict=False):
        column = columns[index] if columns else Column(names[index])
        _draw_plane(som.grid, codebook[:, index], column, names[index], panel, style)
    return get_root_figure(axes[0])


def _draw_plane(
    grid: Grid, values: NDArray[Any], column: Column, title: str, ax: Axes, style: dict[str, Any]
) -> None:
    if column.log_offset is not None and "norm" not in style:
        is_positive = not column.log_offset and values.min() > 0
        threshold = column.log_offset or column.minimum or 1
        style = {"norm": LogNorm() if is_positive else SymLogNorm(threshold), **style}
    label = "fraction" if column.role in ("category", "boolean") else column.unit.replace("%", "")
    ax = get_grid_axes(grid, ax)
    cells = _draw_heat_map(ax, grid, grid.positions, values.astype(float), title, label, style)
    if column.role == "date" and cells.colorbar is not None:
        cells.colorbar.formatter = FuncFormatter(lambda day, _: str(np.datetime64(int(day), "D")))


def _create_panels(grid: Grid, count: int) -> list[Axes]:
    """Create axes with fixed margins, since a layout engine takes seconds for 100 color bars."""
    cols = min(count, max(2, math.ceil(math.sqrt(count))))
    rows = math.ceil(count / cols)
    width, height = 2.3, 2.3 * compute_aspect_ratio(grid)
    left, right, top, bottom = 0.1, 0.9, 0.4, 0.1
    figure_width, figure_height = cols * (left + width + right), rows * (top + height + bottom)
    figure = NotebookFigure((figure_width, figure_height))
    return [
        figure.add_axes(
            (
                panel % cols / cols + left / figure_width,
                1 - (panel // cols + 1) / rows + bottom / figure_height,
                width / figure_width,
                height / figure_height,
            )
        )
        for panel in range(count)
    ]


def _draw_heat_map(
    ax: Axes,
    grid: Grid,
    centers: NDArray[Any],
    values: NDArray[Any],
    title: str,
    label: str,
    style: dict[str, Any],
) -> PolyCollection:
    cells = draw_cells(ax, grid, centers, array=np.ma.masked_invalid(values), **style)
    cells.set_cmap(cells.get_cmap().with_extremes(bad=EMPTY_COLOR))
    ax.set_title(title, **LITERAL_TEXT)
    if np.isfinite(values).any():
        colorbar = ax.figure.colorbar(cells, cax=ax.inset_axes((1.03, 0.03, 0.04, 0.94)))
        colorbar.set_label(label, **LITERAL_TEXT)
        colorbar.ax.spines["outline"].set_visible(False)
    return cells
