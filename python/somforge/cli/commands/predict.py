"""``somforge predict``."""

from argparse import Namespace
from typing import Any

import numpy as np
import pyarrow as pa

from somforge.cli.inputs import check_output, encode_table, load_map, load_table
from somforge.cli.tables.reading import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from somforge.cli.tables.writing import write_table

_BINARY_SUFFIXES = (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, ".npy", ".npz", ".gz")


def run(args: Namespace) -> None:
    if args.output.suffix.lower() in _BINARY_SUFFIXES:
        raise ValueError(
            f"the output is plain text, so name it .csv or .tsv, not {args.output.name}"
        )
    check_output(args)
    som = load_map(args)
    if args.with_label and som.labels is None:
        raise ValueError(f"{args.map} has no labels; train it with --label")
    table = load_table(args)
    X = encode_table(som, table, args.ignore)
    winners, distances = som.winners(X, k=1, n_threads=args.threads)
    units = winners[:, 0]
    has_winner = units >= 0
    results: dict[str, Any] = {
        "unit": units,
        "row": np.where(has_winner, units // som.grid.cols, -1),
        "col": np.where(has_winner, units % som.grid.cols, -1),
        "distance": np.where(has_winner, distances[:, 0], np.nan),
    }
    if args.with_label and som.labels is not None:
        labels = pa.array(np.ma.filled(som.labels.astype(str), ""))
        results["unit_label"] = labels.take(pa.array(units, mask=~has_winner))
    if args.clusters is not None:
        count = None if args.clusters == "auto" else args.clusters
        clusters = som.clusters(count, n_threads=args.threads)
        results["cluster"] = np.where(has_winner, clusters[units], -1)
        print(f"Clusters: {clusters.max() + 1}")
    if args.outlier_score:
        results["outlier_score"] = som.score_outliers(X, n_threads=args.threads)

    cells = table.cells
    for name, values in results.items():
        if args.prefix + name in table.names:
            raise ValueError(
                f"{table.source} already has a column {args.prefix + name!r}. "
                f"Pass --prefix {args.prefix}som_ or the like."
            )
        cells = cells.append_column(args.prefix + name, pa.array(values))
    write_table(cells, args.output, table.notation.decimal)
    empty_count = np.count_nonzero(~has_winner)
    note = f"; {empty_count:,} have no values and get unit -1" if empty_count else ""
    print(f"Wrote {len(cells):,} rows to {args.output}{note}")
