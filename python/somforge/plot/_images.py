"""Units drawn as images, fields or curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from somforge import Grid, Map
from somforge._display.colors import EMPTY_COLOR
from somforge.plot._canvas import create_axes, draw_cells, get_grid_axes, get_root_figure

_MAX_MOSAIC_VALUES = 100_000_000


def images(
    som: Map,
    shape: Sequence[int],
    *,
    origin: str = "upper",
    ax: Axes | None = None,
    **style: Any,
) -> Figure:
    """Draw each unit's codebook vector as an image, a field or a curve, on one shared scale.

    Parameters
    ----------
    som : Map
        Map to draw.
    shape : sequence of int
        Shape of one row: (height, width), (height, width, 3) for RGB, or (length,) for a curve.
    origin : {"upper", "lower"}, default="upper"
        Position of each image's first line. Use "lower" for ascending latitudes.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on. By default, those of a new figure.
    **style
        Arguments of ``Axes.imshow``, or properties of the curves' ``LineCollection``. A field with
        both signs has a diverging color map by default.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that contains the plot.
    """
    grid, shape = som.grid, tuple(shape)
    if not shape or math.prod(shape) != som.codebook.shape[1] or shape[2:] not in [(), (3,)]:
        raise ValueError(
            "shape must be (length,), (height, width) or (height, width, 3), with "
            f"{som.codebook.shape[1]} values, got {shape}"
        )
    if origin not in ("upper", "lower"):
        raise ValueError(f"origin must be 'upper' or 'lower', got {origin!r}")
    tiles = som.schema.invert_transforms(som.codebook) if som.schema else som.codebook
    finite = tiles[np.isfinite(tiles)]
    low, high = finite.min(), finite.max()
    if len(shape) == 1:
        return _draw_curves(get_grid_axes(grid, ax), grid, (tiles - low) / (high - low or 1), style)
    tiles = tiles.reshape(-1, *shape)
    mosaic = _build_mosaic(grid, tiles[:, ::-1] if origin == "lower" else tiles)
    ax = ax or create_axes(8.6, 0.4 + 7.4 * np.clip(mosaic.shape[0] / mosaic.shape[1], 0.3, 1.3))
    ax.set_axis_off()
    if len(shape) == 3:
        rgb = (mosaic / (255 if high > 2 else 1)).clip(0, 1)
        ax.imshow(np.nan_to_num(rgb, nan=1), **style)
        return get_root_figure(ax)
    defaults: dict[str, Any] = {"cmap": "gray_r"}
    if min(high, -low) > 0.2 * (limit := max(high, -low)):
        is_scaled = style.keys() & {"norm", "vmin", "vmax"}
        defaults = {"cmap": "RdBu_r"} | ({} if is_scaled else {"clim": (-limit, limit)})
    image = ax.imshow(mosaic, **defaults | style)
    colorbar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0.03, 0.025, 0.94)))
    colorbar.ax.spines["outline"].set_visible(False)
    return get_root_figure(ax)


def _build_mosaic(grid: Grid, tiles: NDArray[Any]) -> NDArray[Any]:
    """Arrange the tiles as on the grid, with NaN between them."""
    height, width = tiles.shape[1:3]
    # Small tiles are enlarged, so that a gap of one pixel is narrow in comparison.
    zoom = max(1, 24 // max(height, width))
    if zoom > 1 and tiles.size * zoom**2 <= _MAX_MOSAIC_VALUES:
        tiles = tiles.repeat(zoom, axis=1).repeat(zoom, axis=2)
        height, width = tiles.shape[1:3]
    gap = max(1, max(height, width) // 20)
    tops = np.arange(grid.units) // grid.cols * (height + gap)
    lefts = (grid.positions[:, 0] * (width + gap)).astype(int)
    mosaic = np.full((tops.max() + height, lefts.max() + width, *tiles.shape[3:]), np.nan)
    for tile, top, left in zip(tiles, tops, lefts, strict=True):
        mosaic[top : top + height, left : left + width] = tile
    return mosaic


def _draw_curves(ax: Axes, grid: Grid, values: NDArray[Any], style: dict[str, Any]) -> Figure:
    """Draw `values` in [0, 1], of shape (n_units, length), each inside its unit's cell."""
    if not ax.has_data():
        draw_cells(ax, grid, grid.positions, facecolors=EMPTY_COLOR, edgecolors="white", lw=1)
    x = np.broadcast_to(np.linspace(-0.42, 0.42, values.shape[1]), values.shape)
    curves = np.stack([x, 0.3 - 0.6 * values], axis=2) + grid.positions[:, None]
    lines = LineCollection(list(curves), colors="#1668b3", linewidths=1)
    lines.set(**style)
    ax.add_collection(lines, autolim=False)
    return get_root_figure(ax)
