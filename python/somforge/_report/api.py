"""`write_report`. It imports the modules that need the report's extra only when it is called."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from somforge._io.files import PathLike
from somforge._map import Map
from somforge._utils.arguments import check_instance
from somforge._utils.extras import require_extra


def write_report(
    som: Map,
    X: Any,
    path: PathLike,
    *,
    n_clusters: int | None = None,
    show: str | Iterable[str] = (),
    include_rows: bool = False,
    title: str = "Self-organizing map",
    n_threads: int | None = None,
) -> None:
    """Write an interactive report of a table on a map, as one HTML file that works offline.

    The report gives the held-out quality, the clusters and what distinguishes them, the top
    outliers by row index, and the role of each column. It requires the ``report`` extra.

    Parameters
    ----------
    som : Map
        The map.
    X : data frame or array-like of shape (n_rows, n_columns)
        The table, in memory. A data frame may have columns that the map was not trained on.
    path : str or path-like
        Output file. It is replaced atomically.
    n_clusters : int, optional
        Number of clusters, as in `Map.clusters`. By default it is selected from the data.
    show : str or iterable of str, default=()
        Columns of `X`, or of an AnnData's ``obs``, to summarize per cluster and draw on the map.
    include_rows : bool, default=False
        Whether to embed every cell of `X`, so that the rows of a selection can be read and
        downloaded. Otherwise the file holds the codebook, and means over at least 3 rows.
    title : str, default="Self-organizing map"
        Heading of the page.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    """
    with require_extra("report"):
        from somforge._report.page import write_page
        from somforge._report.table import make_report_table

    shown = [show] if isinstance(show, str) else list(map(str, show))
    table = make_report_table(check_instance(som, Map, "som"), X, shown, str(title))
    write_page(som, table, path, n_clusters, include_rows, n_threads)
