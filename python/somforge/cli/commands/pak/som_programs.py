"""SOM_PAK's programs."""

from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import somforge as sf
from somforge import pak
from somforge.cli.commands.pak.files import ProgramFiles, write_lines
from somforge.cli.commands.pak.flags import require_flags
from somforge.cli.commands.pak.training import get_seed, make_training_options

NEIGHBORHOODS = {"bubble": sf.Bubble(), "gaussian": sf.Gaussian()}


def initialize(flags: Namespace, files: ProgramFiles) -> None:
    require_flags("mapinit", flags, ["init"])
    grid = sf.Grid(flags.ydim, flags.xdim, "hex" if flags.topol == "hexa" else "rect")
    X, seed = files.read_data().values, get_seed(flags)
    som = (
        sf.initialize(X, grid, "uniform", seed=seed)
        if flags.init == "rand"
        else _initialize_linear(X, grid)
    )
    files.write_initial_codebook(
        som, kind=flags.neigh, grid=grid, comments=[f" random seed: {seed}"]
    )


def _initialize_linear(X: NDArray[Any], grid: sf.Grid) -> sf.Map:
    """Align the first component with x, as lininit does; `initialize` uses the longer side."""
    if grid.cols >= grid.rows:
        return sf.initialize(X, grid)
    corner, right, below, _ = sf.initialize(X, sf.Grid(2, 2)).codebook
    row, col = np.divmod(np.arange(grid.units)[:, None], grid.cols)
    x = col / (grid.cols - 1) if grid.cols > 1 else 0.5
    return sf.Map(grid, corner + x * (right - corner) + row / (grid.rows - 1) * (below - corner))


def vsom(flags: Namespace, files: ProgramFiles) -> None:
    codebook, initial_map = files.read_map()
    data = files.read_data(fixed_within=initial_map.grid if flags.fixed else None)
    som = sf.train_online(
        initial_map,
        data.values,
        radius=sf.Linear(flags.radius, 1),
        neighborhood=NEIGHBORHOODS[codebook.kind],
        sample_weight=data.weights if flags.weights else None,
        fixed_winners=data.fixed_winners(initial_map.grid) if flags.fixed else None,
        **make_training_options(flags, files, codebook, data),
    )
    files.write(flags.cout, codebook.replace(values=som.codebook))


def compute_present_fractions(som: sf.Map, X: NDArray[Any]) -> NDArray[np.float64]:
    """Return each row's fraction of the map's features that are present.

    The programs report squared distances over the present values. That is this fraction of the
    squared distances of `Map`, which are rescaled to all features.
    """
    fractions: NDArray[np.float64] = (~np.isnan(X[:, ~np.isnan(som.codebook[0])])).mean(axis=1)
    return fractions


def qerror(flags: Namespace, files: ProgramFiles) -> None:
    codebook, som = files.read_map() if flags.qetype else files.read_codebook()
    X = files.read_data().values
    fractions = compute_present_fractions(som, X)
    if flags.qetype:
        neighborhood = NEIGHBORHOODS[codebook.kind]
        total = som.distortion(X, flags.radius, neighborhood, squared=True, sample_weight=fractions)
        error = total / np.count_nonzero(fractions)
    else:
        weights = np.sqrt(fractions)
        mean = som.quantization_error(X, sample_weight=weights)
        error = mean * weights.sum() / np.count_nonzero(fractions)
    message = (
        f"Quantization error of {flags.din} with map {flags.cin} is {error:.6f} per sample "
        f"({len(X)} samples)"
    )
    write_lines("-", [message if flags.v else f"{error:.6f}"])


def visual(flags: Namespace, files: ProgramFiles) -> None:
    codebook, som = files.read_map()
    X = files.read_data(keep_empty=flags.noskip).values
    winners, distances = som.winners(X)
    # A missing value that is replaced by the winner's adds 0, so the distance is not rescaled.
    is_incomplete = np.isnan(X).any(axis=1) & (winners[:, 0] >= 0)
    rows, vectors = X[is_incomplete], som.codebook[winners[is_incomplete, 0]]
    distances[is_incomplete] = som.winners(np.where(np.isnan(rows), vectors, rows))[1]
    row, col = np.divmod(winners, som.grid.cols)
    coordinates = np.where(winners >= 0, np.hstack([col, row, distances]), -1)
    # An all-missing row has winner -1, which indexes the final EMPTY_LINE entry.
    unit_labels = [*(codebook.labels or [()] * som.grid.units), ("EMPTY_LINE",)]
    labels = [unit_labels[unit] for unit in winners[:, 0].tolist()]
    files.write(flags.dout, pak.Table(coordinates, labels, kind=codebook.kind, grid=som.grid))


def vcal(flags: Namespace, files: ProgramFiles) -> None:
    codebook, som = files.read_codebook()
    data = files.read_data(labelled=True)
    rankings = som.label_rankings(data.values, data.first_labels)
    labels = [ranking[: flags.numlabs or None] for ranking in rankings]
    files.write(flags.cout, codebook.replace(labels=labels))
