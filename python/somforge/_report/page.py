"""Assembly of the report's HTML file."""

from __future__ import annotations

import math
from importlib.resources import files

import jinja2
from bokeh.util.paths import bokehjs_path

from somforge._display.notebook import describe_grid
from somforge._io.files import PathLike, open_atomic_writer
from somforge._map import Map
from somforge._report import summaries
from somforge._report.findings import compute_findings
from somforge._report.payload import MAX_INCLUDED_CELLS, build_payload
from somforge._report.table import ReportTable

_BOKEH_SCRIPTS = ("bokeh.min.js", "bokeh-api.min.js")
# The page concatenates these into one module, so each sees the names of the ones before it.
_SCRIPTS = ("data.js", "scales.js", "maps.js", "profile.js", "rows.js", "main.js")


def write_page(
    som: Map,
    table: ReportTable,
    path: PathLike,
    n_clusters: int | None,
    include_rows: bool,
    n_threads: int | None,
) -> None:
    cell_count = table.frame.row_count * len(table.frame.names)
    if include_rows and cell_count > MAX_INCLUDED_CELLS:
        raise ValueError(
            f"a report includes at most {MAX_INCLUDED_CELLS:,} cells, but the table has "
            f"{cell_count:,}: leave the rows out, or pass a sample of them"
        )
    findings = compute_findings(som, table, n_clusters, include_rows, n_threads)
    assets = files("somforge._report") / "assets"
    # Autoescaping and the tojson filter keep all text of the table from being parsed as markup.
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"percent": _format_percent, "thousands": "{:,}".format}
    environment.tests["finite"] = math.isfinite
    page = environment.from_string((assets / "page.html").read_text("utf-8")).render(
        table=table,
        grid=describe_grid(som.grid),
        is_scaled=som.feature_scale is not None,
        findings=findings,
        clusters=summaries.summarize_clusters(findings),
        shown=summaries.summarize_shown_columns(findings),
        columns=summaries.summarize_columns(som, table),
        payload=build_payload(som, table, findings, include_rows),
        style=(assets / "page.css").read_text("utf-8"),
        libraries=[(bokehjs_path() / "js" / name).read_text("utf-8") for name in _BOKEH_SCRIPTS],
        script="\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS),
    )
    with open_atomic_writer(path) as file:
        file.write(page.encode(errors="replace"))


def _format_percent(fraction: float) -> str:
    """Round to whole percents, except that only 0 and 1 give "0%" and "100%"."""
    if 0 < fraction < 0.005 or 0.995 <= fraction < 1:
        return "<1%" if fraction < 0.5 else ">99%"
    return f"{fraction:.0%}"
