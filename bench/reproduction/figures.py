"""The chapter's figures: h against distance, and the errors against q and p."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import somforge as sf
from bench.reproduction.protocol import Cell, list_dataset_names


def draw_figures(directory: Path, pairs: list[tuple[Cell, Cell]]) -> None:
    """`pairs` holds each published cell with its reproduction."""
    directory.mkdir(parents=True, exist_ok=True)
    draw_neighborhoods().savefig(directory / "neighborhoods.png")
    for table, parameter in ((1, "q"), (2, "p")):
        cells = [pair for pair in pairs if pair[0].table == table]
        draw_errors(cells, parameter).savefig(directory / f"errors-against-{parameter}.png")


def draw_neighborhoods() -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    # Ten units of a chain stand for one step of the grid, so that the curves are smooth.
    chain, distances = sf.Grid(1, 101, "rect"), np.linspace(0, 10, 101)
    by_q = [(q, 2) for q in (0.5, 1, 2, 4, 8, 12)]
    by_p = [(0.5, 2)] + [(4, p) for p in range(1, 7)]
    for axes, settings in zip(figure.subplots(1, 2), (by_q, by_p), strict=True):
        for q, p in settings:
            h = sf.Gaussian(q, p).influence(chain, 0, 100)
            axes.plot(distances, h, label=f"q = {q}, p = {p}")
        axes.set(xlabel="distance from the winner, at radius 10", ylabel="h")
        axes.legend()
    return figure


def draw_errors(pairs: list[tuple[Cell, Cell]], parameter: str) -> Figure:
    figure = Figure(figsize=(14, 9), layout="constrained")
    figure.suptitle("QE (blue, left) and TE (red, right): somforge solid, the chapter dashed")
    for axes, name in zip(figure.subplots(3, 4).flat, list_dataset_names(), strict=True):
        published, reproduced = zip(
            *(pair for pair in pairs if pair[0].dataset == name), strict=True
        )
        right = axes.twinx()
        for cells, style in ((reproduced, "o-"), (published, "--")):
            x = [getattr(cell, parameter) for cell in cells]
            axes.plot(x, [cell.qe for cell in cells], style, color="tab:blue")
            right.plot(x, [cell.te for cell in cells], style, color="tab:red")
        fixed = "p = 2" if parameter == "q" else f"q = {reproduced[0].q:g}"
        axes.set(title=f"{name}, {fixed}", xlabel=parameter, ylim=(0, None))
        right.set_ylim(0, None)
    return figure
