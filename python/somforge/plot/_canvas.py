"""Figure creation, argument checks, and drawing of hexagonal or square cells."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from matplotlib.transforms import AffineDeltaTransform
from numpy.typing import ArrayLike, NDArray

from somforge import Grid, Map
from somforge._data.labels import encode_labels
from somforge._display.geometry import compute_cell_vertices
from somforge._display.text import truncate_name

# Text properties that keep user-supplied strings from being parsed as mathtext or TeX.
LITERAL_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
MAX_LEGEND_ENTRIES = 20
MAX_PLOTTED_ROWS = 50_000
# Above this count a cell is a few pixels wide, so cells are rasterized without antialiasing.
MAX_VECTOR_CELLS = 8000


class NotebookFigure(Figure):
    """A figure that displays in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def create_axes(width: float = 6.4, height: float = 4.4) -> Axes:
    layout = ConstrainedLayoutEngine(w_pad=0.15, h_pad=0.1, compress=True)
    return NotebookFigure((width, height), layout=layout).add_subplot()


def get_grid_axes(grid: Grid, ax: Axes | None) -> Axes:
    """Return `ax`, or new axes with the grid's aspect ratio."""
    return ax or create_axes(6.9, 0.6 + 5.4 * compute_aspect_ratio(grid))


def compute_aspect_ratio(grid: Grid) -> float:
    width, height = np.ptp(grid.positions, axis=0) + 1
    return float(np.clip(height / width, 0.3, 1.4))


def get_root_figure(ax: Axes) -> Figure:
    return ax.figure.figure  # ax.figure can be a SubFigure.


def get_feature_names(som: Map) -> list[str]:
    if som.feature_names is None:
        return [f"feature {index}" for index in range(som.codebook.shape[1])]
    return list(som.feature_names)


def get_feature_index(names: list[str], feature: int | str) -> int:
    if isinstance(feature, str) and feature in names:
        return names.index(feature)
    if not isinstance(feature, str) and -len(names) <= feature < len(names):
        return feature
    raise ValueError(f"the map has no feature {feature!r}; it has {', '.join(names)}")


def select_features(som: Map, features: int | str | Sequence[int | str] | None) -> list[int]:
    """Resolve names and indices. The name of a categorical column selects all its features."""
    names = get_feature_names(som)
    selected = range(len(names)) if features is None else np.atleast_1d(np.array(features, object))
    groups = som.schema.feature_groups if som.schema else ()
    ranges: dict[int | str, range] = {c.name: range(span.start, span.stop) for c, span in groups}
    indices = [i for f in selected for i in ranges.get(f) or [get_feature_index(names, f)]]
    if not indices:
        raise ValueError("features is empty, expected at least one index or name")
    return indices


def check_unit_values(grid: Grid, values: ArrayLike, name: str) -> NDArray[Any]:
    array = np.asanyarray(values)
    if array.shape not in [(grid.units,), (grid.rows, grid.cols)]:
        raise ValueError(
            f"{name} must hold one value for each of {grid.units} units, not shape {array.shape}"
        )
    return array.ravel()


def encode_legend_labels(y: ArrayLike) -> tuple[list[str], NDArray[np.int64]]:
    """Return at most `MAX_LEGEND_ENTRIES` names, and each row's index in them or -1."""
    classes, codes = encode_labels(y, len(y))  # type: ignore[arg-type]
    if len(classes) <= MAX_LEGEND_ENTRIES:
        return list(map(str, classes)), codes
    frequent = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
    kept = np.sort(frequent[: MAX_LEGEND_ENTRIES - 1])
    merged = np.append(np.full(len(classes), len(kept)), -1)
    merged[kept] = np.arange(len(kept))
    return [*map(str, classes[kept]), f"{len(classes) - len(kept)} others"], merged[codes]


def add_legend(
    ax: Axes, names: list[str], colors: list[str], title: str | None = None, is_below: bool = False
) -> None:
    """Add a legend at the right of `ax`, or below it, where a later legend does not replace it."""
    if not names:
        return
    placement: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    if is_below:
        placement = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 10}
    legend = ax.legend(
        [Patch(color=color) for color in colors],
        [""] * len(names),  # Set below: a legend may drop names that start with "_".
        title=title,
        frameon=False,
        fontsize="small" if len(names) > 10 or is_below else None,
        **placement,
    )
    if is_below:
        ax.add_artist(legend).set_clip_on(False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=truncate_name(name), **LITERAL_TEXT)


def draw_cells(
    ax: Axes, grid: Grid, centers: NDArray[Any], size: float = 1, **style: Any
) -> PolyCollection:
    """Draw a cell at each center, in the coordinates of `grid.positions`, with row 0 on top."""
    is_vector = len(centers) <= MAX_VECTOR_CELLS
    # An edge in the cell's own color hides the seams that antialiasing leaves.
    defaults = {
        "edgecolors": "face" if is_vector else "none",
        "linewidths": 0.4 if is_vector else 0,
    }
    cells = PolyCollection(
        [size * compute_cell_vertices(grid)],
        offsets=centers,
        offset_transform=AffineDeltaTransform(ax.transData),  # type: ignore[arg-type]
        antialiaseds=is_vector,
        rasterized=not is_vector,
        snap=False,
        **{**defaults, **style},
    )
    ax.add_collection(cells, autolim=False)
    left, top = centers.min(axis=0) - 0.6
    right, bottom = centers.max(axis=0) + 0.6
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return cells
