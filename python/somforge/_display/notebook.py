"""The HTML representation of a map, which needs neither scripts nor a plotting library."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

import numpy as np

from somforge._display.geometry import compute_cell_vertices
from somforge._display.text import truncate_name
from somforge._grid import Grid

if TYPE_CHECKING:
    from somforge import Map

_MAX_LISTED_NAMES = 12
_MAX_DRAWN_UNITS = 10_000
_SHADE_COUNT = 24
_LIGHT, _DARK = np.array([240, 245, 248]), np.array([28, 46, 74])
_IMAGE_SIZE = 190  # Pixels.


def describe_grid(grid: Grid) -> str:
    """Format the dimensions, lattice and wrapping of `grid`."""
    shape = "hexagonal" if grid.lattice == "hex" else "square"
    torus_suffix = " on a torus" if grid.wrap else ""
    return f"{grid.rows} \N{MULTIPLICATION SIGN} {grid.cols} {shape} units{torus_suffix}"


def render_map_html(som: Map) -> str:
    """Return a table of the map's properties, beside its U-matrix."""
    scale_suffix = "" if som.feature_scale is None else ", on scaled features"
    properties = {
        "Grid": describe_grid(som.grid),
        "Metric": som.metric + scale_suffix,
        "Features": f"{som.codebook.shape[1]:,} ({som.codebook.dtype})",
    }
    if som.schema is not None:
        properties["Columns"] = _format_name_list([c.name for c, _ in som.schema.feature_groups])
    elif som.feature_names is not None:
        properties["Columns"] = _format_name_list(list(som.feature_names))
    if som.labels is not None:
        properties["Labels"] = _format_name_list(list(map(str, np.unique(som.labels.compressed()))))
    rows = "".join(
        f'<tr><th style="text-align:left">{name}</th>'
        f'<td style="text-align:left">{escape(value)}</td></tr>'
        for name, value in properties.items()
    )
    # The classes keep a notebook's MathJax from typesetting names that contain dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        'style="display:flex;flex-wrap:wrap;gap:16px;align-items:center">'
        f"{_draw_umatrix(som) if som.grid.units <= _MAX_DRAWN_UNITS else ''}"
        f'<div style="max-width:36em"><b>somforge.Map</b><table>{rows}</table></div></div>'
    )


def _format_name_list(names: list[str]) -> str:
    remainder = len(names) - _MAX_LISTED_NAMES
    listed = ", ".join(truncate_name(name, 40) for name in names[:_MAX_LISTED_NAMES])
    return f"{listed} and {remainder:,} more" if remainder > 0 else listed


def _draw_umatrix(som: Map) -> str:
    """Return an SVG with one path for each shade."""
    umatrix, positions = np.nan_to_num(som.umatrix()), som.grid.positions
    shades = np.round((umatrix - umatrix.min()) / (np.ptp(umatrix) or 1) * (_SHADE_COUNT - 1))
    vertices = compute_cell_vertices(som.grid)
    outline = " ".join(f"{dx:.2f},{dy:.2f}" for dx, dy in np.diff(vertices, axis=0))
    paths = []
    for shade in np.unique(shades):
        rgb = _LIGHT + (_DARK - _LIGHT) * shade / (_SHADE_COUNT - 1)
        color = "#" + rgb.astype(np.uint8).tobytes().hex()
        starts = positions[shades == shade] + vertices[0]
        cells = "".join(f"M{x:.2f},{y:.2f}l{outline}z" for x, y in starts)
        paths.append(f'<path fill="{color}" stroke="{color}" d="{cells}"/>')
    size = positions.max(axis=0) + 1.2
    width, height = size * _IMAGE_SIZE / size.max()
    return (
        f'<svg width="{width:.0f}" height="{height:.0f}" stroke-width="0.06" role="img" '
        f'viewBox="-0.6 -0.6 {size[0]:.2f} {size[1]:.2f}">'
        f"<title>U-matrix: dark units are far from their neighbors</title>{''.join(paths)}</svg>"
    )
