"""Map files and SOM_PAK's files, and the command line."""

import compileall
import os
from functools import partial
from pathlib import Path

import numpy as np

import somforge as sf
from bench.api.cases import Case, Feature, Prepare
from bench.common.programs import run_python
from bench.common.timing import Call
from somforge import pak


def write_and_sync(write: Call, path: Path) -> None:
    """somforge calls fsync before it returns, so the peer does too."""
    write()
    with open(path, "rb") as file:
        os.fsync(file.fileno())


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as archive:
        return dict(archive)


def prepare_savez(case: Case) -> Call:
    path, arrays = case.get_path("out.npz"), load_arrays(case.get_input_file("map.npz"))
    return partial(write_and_sync, partial(np.savez, path, **arrays), path)


def prepare_savetxt(case: Case, values: np.ndarray) -> Call:
    path = case.get_path("out.txt")
    return partial(write_and_sync, partial(np.savetxt, path, values, "%.9g"), path)


def prepare_loadtxt(case: Case, name: str) -> Call:
    return partial(
        np.loadtxt, case.get_input_file(name), skiprows=1, usecols=range(case.feature_count)
    )


FILES = [
    Feature(
        "save",
        lambda case: partial(
            sf.load(case.get_input_file("map.npz")).save, case.get_path("out.npz")
        ),
        "savez",
        prepare_savez,
        scales_with_units=True,
    ),
    Feature(
        "load",
        lambda case: partial(sf.load, case.get_input_file("map.npz")),
        "numpy.load",
        lambda case: partial(load_arrays, case.get_input_file("map.npz")),
        scales_with_units=True,
    ),
    Feature(
        "pak.read",
        lambda case: partial(pak.read, case.get_input_file("rows.dat")),
        "loadtxt",
        lambda case: prepare_loadtxt(case, "rows.dat"),
    ),
    Feature(
        "pak.write",
        lambda case: partial(pak.write, case.get_path("out.dat"), pak.Table(case.X)),
        "savetxt",
        lambda case: prepare_savetxt(case, case.X),
    ),
    Feature(
        "pak.read_map",
        lambda case: partial(pak.read_map, case.get_input_file("map.cod")),
        "loadtxt",
        lambda case: prepare_loadtxt(case, "map.cod"),
        scales_with_units=True,
    ),
    Feature(
        "pak.write_map",
        lambda case: partial(pak.write_map, case.get_path("out.cod"), case.som),
        "savetxt",
        lambda case: prepare_savetxt(case, case.codebook),
        scales_with_units=True,
    ),
]


def wrap_process(*arguments: str) -> Prepare:
    """Run Python with `arguments`, in which names such as rows.csv are the case's input files."""

    def prepare_call(case: Case) -> Call:
        compileall.compile_dir(sf.__path__[0], quiet=2)  # As pip does on installing.
        for argument in arguments:
            if argument.startswith(("rows.", "map.", "lvq.")):
                case.get_input_file(argument)
        sizes = {"rows": case.row_count, "features": case.feature_count, "grid": case.grid}
        return partial(
            run_python, case.get_path(""), *(argument.format(**sizes) for argument in arguments)
        )

    return prepare_call


def make_command_feature(name: str, line: str, peer: str = "", *script: str) -> Feature:
    prepare_peer = wrap_process("-c", *script) if script else None
    return Feature(
        name, wrap_process("-m", "somforge", *line.split()), peer, prepare_peer, "command line"
    )


TRAIN = """
import sys, numpy, pandas, fastersom
X = pandas.read_csv(sys.argv[1]).to_numpy(numpy.float32)
som = fastersom.SOM({grid.rows}, {grid.cols}, init="sample", device="cpu")
numpy.save("out.npy", som.fit((X - X.mean(0)) / X.std(0)).weights_)
"""
PREDICT = """
import sys, numpy, pandas, faiss
table = (pandas.read_csv if sys.argv[1].endswith("csv") else pandas.read_parquet)(sys.argv[1])
squares, units = faiss.knn(table.to_numpy(numpy.float32), numpy.load(sys.argv[2])["codebook"], 1)
row, col = divmod(units, {grid.cols})
table.assign(unit=units, row=row, col=col, distance=squares**0.5).to_csv("out.csv", index=False)
"""
READ_PAK = """
import sys, numpy
X, w = (numpy.loadtxt(name, "f", skiprows=1, usecols=range({features})) for name in sys.argv[1:])
"""
VISUAL = """
import faiss
squares, units = faiss.knn(X, w, 1)
numpy.savetxt("out.dat", numpy.hstack([*divmod(units, {grid.cols}), squares**0.5]), "%g")
"""
VSOM = """
import minisom
som = minisom.MiniSom({grid.rows}, {grid.cols}, {features})
som.train(X, {rows})
numpy.savetxt("out.cod", som.get_weights().reshape(w.shape))
"""
SEARCH = "import faiss; faiss.knn(X, w, 1)"

COMMANDS = [
    make_command_feature(
        "train",
        "train rows.csv -o out.npz --rows {grid.rows} --cols {grid.cols}",
        "pandas, fastersom",
        TRAIN,
        "rows.csv",
    ),
    *(
        make_command_feature(
            f"predict, {kind}",
            f"predict map.npz rows.{kind.lower()} -o out.csv",
            "pandas, Faiss",
            PREDICT,
            f"rows.{kind.lower()}",
            "map.npz",
        )
        for kind in ("CSV", "Parquet")
    ),
    make_command_feature("report", "report map.npz rows.csv -o out.html"),
    make_command_feature(
        "pak vsom",
        "pak vsom -din rows.dat -cin map.cod -cout out.cod -rlen {rows} -alpha 0.05 -radius 3",
        "loadtxt, MiniSom",
        READ_PAK + VSOM,
        "rows.dat",
        "map.cod",
    ),
    make_command_feature(
        "pak visual",
        "pak visual -din rows.dat -cin map.cod -dout out.dat",
        "loadtxt, Faiss",
        READ_PAK + VISUAL,
        "rows.dat",
        "map.cod",
    ),
    make_command_feature(
        "pak accuracy",
        "pak accuracy -din rows.dat -cin lvq.cod",
        "loadtxt, Faiss",
        READ_PAK + SEARCH,
        "rows.dat",
        "lvq.cod",
    ),
]
