"""Time every public feature on a tiny, a usual and a tenfold input, against a peer."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.api.cases import Feature
from bench.api.registry import GROUPS, Shape, prepare_feature
from bench.common.runner import Implementation, Measurement, Runner
from bench.common.timing import Call

TINY, USUAL = Shape(170, 7, 6, 9), Shape(27_000, 19, 17, 29)
MAX_GROWTH = 12
# A peer's timeout is max(TIMEOUT_FACTOR * somforge's time, MIN_TIMEOUT) seconds.
TIMEOUT_FACTOR, MIN_TIMEOUT = 2, 0.3


def scale_tenfold(shape: Shape, feature: Feature) -> Shape:
    if feature.scales_with_units:
        return shape._replace(grid_rows=shape.grid_rows * 5, grid_cols=shape.grid_cols * 2)
    return shape._replace(row_count=shape.row_count * 10)


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def format_row(feature: Feature, subjects: list[Measurement], peer: list[Measurement]) -> str:
    """Format a row of the table. Figures that miss their target are bold."""
    speedup_cell = ""
    if peer:
        min_speedup, size, timed_out = min(
            (baseline.seconds / subject.seconds, size, baseline.timed_out)
            for subject, baseline, size in zip(
                subjects, peer, ("tiny", "usual", "tenfold"), strict=True
            )
        )
        speedup_text = format_number(min_speedup)
        speedup_cell = (
            f"**{speedup_text}** ({size})"
            if min_speedup < 1
            else f"> {speedup_text}"
            if timed_out
            else speedup_text
        )
    growth = subjects[2].seconds / subjects[1].seconds
    cells = [
        f"{feature.name} (units)" if feature.scales_with_units else feature.name,
        feature.interface,
        *(format_number(1000 * measurement.seconds) for measurement in subjects),
        feature.peer or "none",
        speedup_cell,
        f"**{growth:.1f}**" if growth > MAX_GROWTH else f"{growth:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def measure_feature(
    runner: Runner, feature: Feature, prepare: Callable[[Shape, bool], Call], usual: Shape
) -> str:
    """Measure a feature and its peer, and return the row of the table."""
    shapes = [TINY, usual, scale_tenfold(usual, feature)]
    subjects = runner.measure_trials(
        [(Implementation("somforge", prepare, (False,)), s) for s in shapes]
    )
    if not feature.prepare_peer:
        return format_row(feature, subjects, [])
    # The tiny input has no timeout, since its first call includes imports and compilation.
    timeouts = [
        0,
        *(max(TIMEOUT_FACTOR * measurement.seconds, MIN_TIMEOUT) for measurement in subjects[1:]),
    ]
    peers = [Implementation("peer", prepare, (True,), timeout=timeout) for timeout in timeouts]
    return format_row(
        feature, subjects, runner.measure_trials(list(zip(peers, shapes, strict=True)))
    )


def main() -> None:
    parser = ArgumentParser("python -m bench.api", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", help=f"prefixes of feature names, or groups: {', '.join(GROUPS)}")
    add("--usual", nargs=4, type=int, default=USUAL, metavar=Shape._fields, help="input shape")
    options = parser.parse_args()
    usual, prefixes = Shape(*options.usual), tuple(set(options.names) - set(GROUPS))
    selected = [
        (group, index, feature)
        for group, features in GROUPS.items()
        for index, feature in enumerate(features)
        if not options.names or group in options.names or feature.name.startswith(prefixes)
    ]
    for prefix in prefixes:
        if not any(feature.name.startswith(prefix) for _, _, feature in selected):
            parser.error(f"there is no feature or group {prefix!r}")

    print("| Feature | Interface | Tiny, ms | Usual | Tenfold | Peer | Worst ratio | Growth |")
    print("| --- | --- | --: | --: | --: | --- | --: | --: |")
    runner = Runner(
        repetition_count=5, duration=0, series_duration=0.015, repetition_budget=0.6, trace=False
    )
    with tempfile.TemporaryDirectory() as directory, runner:
        for group, index, feature in selected:
            prepare = partial(prepare_feature, group, index, Path(directory))
            print(measure_feature(runner, feature, prepare, usual), flush=True)


if __name__ == "__main__":
    main()
