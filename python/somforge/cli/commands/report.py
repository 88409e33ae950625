"""``somforge report``."""

from argparse import Namespace

from somforge import Map
from somforge._report.page import write_page
from somforge._report.table import ReportTable, read_label_column, read_shown_columns
from somforge._schema.frames import Frame
from somforge.cli.inputs import add_labels, check_output, encode_table, load_map, load_table
from somforge.cli.tables.table import Table


def run(args: Namespace) -> None:
    if args.output.suffix.lower() in (".png", ".jpg", ".jpeg", ".svg", ".pdf"):
        raise ValueError(f"the report is an HTML page, not {args.output.suffix}: name it .html")
    check_output(args)
    som = load_map(args)
    table = load_table(args)
    X = encode_table(som, table, args.ignore, args.label)
    if args.label is not None:
        som = add_labels(som, X, table, args.label, args.threads)
    frame, shown_names = Frame(table.cells), table.find_names(args.show)
    label = _find_label(som, table, args)
    with table.locate_errors():
        shown = read_shown_columns(frame, shown_names, table.notation)
        if label is not None and label not in shown_names:
            shown += read_label_column(frame, label, table.notation)
    report_table = ReportTable(args.table.name, X, frame, shown, table.row_numbers, is_file=True)
    n_clusters = None if args.clusters == "auto" else args.clusters
    write_page(som, report_table, args.output, n_clusters, args.include_rows, args.threads)
    print(f"Wrote {args.output}")


def _find_label(som: Map, table: Table, args: Namespace) -> str | None:
    """Return the column that --label names here, or else the one that it named in training."""
    if args.label is not None:
        return table.find_name(args.label)
    available = set(table.names) - set(table.find_names(args.ignore))
    columns = som.schema.columns if som.schema else ()
    return next((c.name for c in columns if c.reason == "the label" and c.name in available), None)
