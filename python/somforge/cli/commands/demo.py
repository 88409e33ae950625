"""``somforge demo``: the other commands, on a data set that ships with scikit-learn."""

import shlex
from argparse import Namespace

from sklearn.datasets import load_wine

from somforge.cli.arguments import make_parser
from somforge.cli.commands import predict, report, train


def run(args: Namespace) -> None:
    args.output.mkdir(parents=True, exist_ok=True)
    table, som, predictions, page = (
        str(args.output / name) for name in ("wine.csv", "map.npz", "placed.csv", "report.html")
    )
    wine = load_wine(as_frame=True)
    cultivar = wine.target.map(dict(enumerate("ABC")))
    wine.data.assign(cultivar=cultivar).to_csv(table, index=False)
    print(f"Wrote {table}: 178 Italian wines of 3 cultivars (Forina et al.; UCI, CC BY 4.0)")
    for command, arguments in [
        (train, ["train", table, "-o", som, "--label", "cultivar"]),
        (predict, ["predict", som, table, "-o", predictions]),
        (report, ["report", som, table, "-o", page, "--clusters", "3"]),
    ]:
        print(f"\n$ somforge {shlex.join(arguments)}")
        command.run(make_parser().parse_args(arguments))
    print(f"\nOpen {page} in a browser.")
