"""Reading a table file as ``somforge train`` does."""

import csv
import io
import shlex
from pathlib import Path

from somforge.cli.arguments import make_parser
from somforge.cli.commands.train import infer_table_schema
from somforge.cli.inputs import load_table


def read_features(content, options="", name="table.csv"):
    """Write `content`, unless it is None, and return the inferred schema and the encoded rows."""
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    args = make_parser().parse_args(["train", name, "-o", "map.npz", *shlex.split(options)])
    return infer_table_schema(load_table(args), args)


def format_quoted(rows):
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    return file.getvalue()


def read_rows(path, separator=","):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=separator))
