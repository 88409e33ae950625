"""The command line that the examples share: ``python EXAMPLE.py [DATA] [-o FIGURE]``."""

import os
from argparse import ArgumentParser
from pathlib import Path

DATA_DIRECTORY = Path(
    os.environ.get("SOMFORGE_DATA", Path(__file__).resolve().parents[2] / "shared")
)


def choose_files(description: str, data: str, picture: str) -> tuple[Path, Path]:
    """Return the paths of the input data and the output figure, given their default names."""
    parser = ArgumentParser(description=description)
    default = DATA_DIRECTORY / "data" / "real" / data
    parser.add_argument("data", nargs="?", type=Path, default=default, metavar="DATA")
    parser.add_argument("-o", "--output", type=Path, default=Path(picture), metavar="FIGURE")
    args = parser.parse_args()
    if not args.data.is_file():
        parser.error(f"{args.data} does not exist; pass the path of a data file (see --help)")
    return args.data, args.output
