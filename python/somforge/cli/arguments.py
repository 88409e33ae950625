"""The commands and their options."""

import math
from argparse import REMAINDER, Action, ArgumentParser, ArgumentTypeError
from contextlib import suppress
from functools import partial
from pathlib import Path

from somforge import __version__, _core

TABLE_HELP = "a CSV, TSV, spreadsheet, Parquet, NumPy (.npy) or SOM_PAK (.dat) file"


class _PrintCMakeDir(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        print(Path(_core.__file__).parent / "lib" / "cmake" / "somforge")
        parser.exit()


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="somforge", description="Train a self-organizing map on a table, and look at it."
    )
    parser.add_argument("--version", action="version", version=f"somforge {__version__}")
    parser.add_argument(
        "--cmake-dir",
        action=_PrintCMakeDir,
        nargs=0,
        help="print the directory of the CMake package, and exit",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in [
        ("train", "train a map on a table", _add_train_options),
        ("predict", "add each row's unit on a map to a table", _add_predict_options),
        ("report", "write an interactive HTML page of a table on a map", _add_report_options),
        ("demo", "train, predict and report on the chemistry of 178 wines", _add_demo_options),
        ("pak", "run a program of SOM_PAK or LVQ_PAK, with its own flags", _add_pak_options),
    ]:
        add_options(commands.add_parser(name, help=summary, description=summary))
    return parser


def _add_train_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help=TABLE_HELP)
    add("-o", "--output", type=Path, required=True, metavar="map.npz", help="the map to write")
    add(
        "--rows",
        type=_parse_count,
        metavar="R",
        help="rows of units (default: chosen from the data)",
    )
    add("--cols", type=_parse_count, metavar="C", help="columns of units; goes with --rows")
    add("--seed", type=int, default=0, metavar="S", help="the random seed (default: 0)")
    add("--label", metavar="COL", help="label the units by this column, and do not train on it")
    _add_schema_options(parser)
    _add_common_options(parser)
    _add_table_options(parser)


def _add_predict_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_map_and_table(parser)
    add("-o", "--output", type=Path, required=True, metavar="out.csv", help="a .csv or .tsv file")
    add("--with-label", action="store_true", help="also add the unit's label, as unit_label")
    add(
        "--clusters",
        type=_parse_cluster_count,
        metavar="N|auto",
        help="also add the row's cluster, of N or of a selected number of clusters",
    )
    add(
        "--outlier-score",
        action="store_true",
        help="also add outlier_score; larger is more unusual",
    )
    add("--prefix", default="", metavar="TEXT", help="start the new columns' names with this")
    _add_common_options(parser)
    _add_table_options(parser)


def _add_report_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _add_map_and_table(parser)
    add("-o", "--output", type=Path, required=True, metavar="report.html", help="the page to write")
    add(
        "--clusters",
        type=_parse_cluster_count,
        metavar="N|auto",
        help="the number of clusters (default: auto, which selects it from the data)",
    )
    add(
        "--show",
        action="append",
        default=[],
        metavar="COL",
        help="summarize a column, such as an outcome, per cluster and on the map",
    )
    add("--include-rows", action="store_true", help="embed the table, to list and download rows")
    add("--label", metavar="COL", help="show this column's labels, not those saved in the map")
    _add_common_options(parser)
    _add_table_options(parser)


def _add_demo_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("somforge-demo"),
        metavar="DIRECTORY",
        help="the output directory (default: somforge-demo)",
    )


def _add_pak_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "program",
        metavar="PROGRAM",
        help="randinit, lininit, mapinit, vsom, qerror, visual, vcal, eveninit, propinit, mindist, "
        "balance, lvq1, olvq1, lvq2, lvq3, lvqtrain, accuracy, knntest, classify or cmatr",
    )
    flags = parser.add_argument("flags", nargs=REMAINDER, help="-help lists a program's flags")
    flags.required = False


def _add_map_and_table(parser: ArgumentParser) -> None:
    parser.add_argument("map", type=Path, metavar="MAP", help="a saved map, or a .cod file")
    parser.add_argument("table", type=Path, metavar="TABLE", help=TABLE_HELP)


def _add_common_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="COL",
        help="leave out a column, or several: a,b,c",
    )
    parser.add_argument(
        "--threads", type=_parse_count, metavar="N", help="thread count (default: all cores)"
    )


def _add_schema_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("column roles", "COL is a name or a list: a,b,c")
    add, add_list = group.add_argument, partial(group.add_argument, action="append", default=[])
    add_list("--categorical", metavar="COL", help="use the column as categories")
    add_list("--numeric", metavar="COL", help="use the column as numbers, with no log transform")
    add_list("--date", metavar="COL", help="use the column as dates")
    add_list("--log", metavar="COL", help="use the column's logarithm")
    add("--no-log", action="store_true", help="do not log-transform skewed columns")
    add_list("--keep-fill-values", metavar="COL", help="a number such as -9999 is data here")
    add_list("--weight", type=_parse_weight, metavar="COL=W", help="count it as W columns")
    add_list(
        "--group", type=_parse_group, metavar="NAME=COL", help="count these columns as one column"
    )
    add(
        "--scale",
        choices=["standard", "robust", "none"],
        default="standard",
        help="scale numbers by their standard deviation (default), their quartiles, or not at all",
    )
    add(
        "--max-categories",
        type=_parse_count,
        default=100,
        metavar="N",
        help="categories per column; rarer ones are missing values (default: 100)",
    )


def _add_table_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table")
    add = group.add_argument
    add("--encoding", default="utf-8", metavar="NAME", help="such as cp1252 (default: utf-8)")
    add("--sep", type=_parse_character, metavar="CHAR", help="the separator (default: detected)")
    add(
        "--decimal",
        type=_parse_character,
        metavar="CHAR",
        help="the decimal mark (default: detected)",
    )
    add("--thousands", type=_parse_character, metavar="CHAR", help="the mark between thousands")
    add("--date-order", choices=["dmy", "mdy"], help="of 01/02/2024 (default: detected)")
    add("--na", action="append", default=[], metavar="TEXT", help="one more word for no value")
    add("--sheet", metavar="NAME", help="the sheet (default: the first)")
    add(
        "--skip-row",
        type=_parse_count,
        action="append",
        default=[],
        metavar="N",
        help="leave row N out",
    )
    add("--pad-rows", action="store_true", help="short rows lack their last cells")
    header = group.add_mutually_exclusive_group()
    header.add_argument(
        "--header-row", type=_parse_count, metavar="N", help="the row of column names"
    )
    header.add_argument("--no-header", action="store_true", help="the columns have no names")


def _parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not an integer of at least 1")
    return int(text)


def _parse_cluster_count(text: str) -> int | str:
    return text if text == "auto" else _parse_count(text)


def _parse_character(text: str) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1:
        raise ArgumentTypeError(f"{text!r} is not one character, 'tab' or 'space'")
    return character


def _parse_weight(text: str) -> tuple[str, float]:
    names, _, weight = text.rpartition("=")
    with suppress(ValueError):
        if names and 0 <= float(weight) < math.inf:
            return names, float(weight)
    raise ArgumentTypeError(f"{text!r} is not a column and a weight of at least 0, as in income=2")


def _parse_group(text: str) -> tuple[str, str]:
    name, _, members = text.partition("=")
    if not (name and members):
        raise ArgumentTypeError(f"{text!r} is not a name and its columns, as in metals=Cu,Ni,Zn")
    return name, members
