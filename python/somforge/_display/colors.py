"""Categorical palettes. Clusters are pale and labels saturated, so they are distinguishable."""

import colorsys

EMPTY_COLOR = "#ececec"

_CLUSTER_COLORS = (
    *("#9cc3e6", "#f7c08a", "#a8d8a0", "#f2a3a3", "#c7b2e0", "#f3e58f"),
    *("#93d9d4", "#f3b9dc", "#cfb49c", "#d0e08c", "#a9b0f0", "#8fbfae"),
)
_LABEL_COLORS = (
    *("#0f8b6d", "#d95f02", "#6558b1", "#d81b7a", "#e6ab02", "#1668b3", "#7a4a12", "#66a61e"),
    *("#b71c1c", "#22b8cf", "#23304f", "#b06ad0"),
)
_GOLDEN_RATIO = 0.618034


def get_cluster_colors(count: int) -> list[str]:
    """Return the colors of clusters 0 to `count` - 1, which are light enough for black text."""
    return _extend_palette(_CLUSTER_COLORS, count, lightnesses=(0.68, 0.84, 0.76))


def get_label_colors(count: int) -> list[str]:
    """Return the colors of `count` labels or features."""
    return _extend_palette(_LABEL_COLORS, count, lightnesses=(0.52, 0.3, 0.42))


def _extend_palette(
    palette: tuple[str, ...], count: int, lightnesses: tuple[float, ...]
) -> list[str]:
    """Continue `palette` with hues a golden angle apart, which never repeat."""
    colors = list(palette[:count])
    for index in range(len(colors), count):
        rgb = colorsys.hls_to_rgb(index * _GOLDEN_RATIO % 1, lightnesses[index % 3], 0.6)
        colors.append("#" + bytes(round(255 * channel) for channel in rgb).hex())
    return colors
