"""The C interface, called from native.c."""

import ctypes
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.api import queries, training
from bench.api.cases import Case, Feature, Prepare
from bench.common.programs import compile_shared_library
from bench.common.timing import Call


def make_c_feature(
    name: str,
    peer: str = "",
    prepare_peer: Prepare | None = None,
    *,
    map_name: str = "som",
    get_argument: Callable[[Case], object] | None = None,
) -> Feature:
    def prepare_call(case: Case) -> Call:
        library = ctypes.CDLL(
            compile_shared_library(case.scratch_directory, Path(__file__).with_suffix(".c"))
        )
        library.context_new.restype = ctypes.c_void_p
        codebook = getattr(case, map_name).codebook
        context = library.context_new(
            case.grid.rows, case.grid.cols, codebook.ctypes, *case.X.shape, case.X.ctypes
        )
        function, pointer = getattr(library, name), ctypes.c_void_p(context)

        def call_c_function() -> None:
            if (
                status := function(pointer, get_argument(case))
                if get_argument
                else function(pointer)
            ):
                raise RuntimeError(f"somforge_{name} failed with status {status}")

        return call_c_function

    return Feature(f"somforge_{name}", prepare_call, peer, prepare_peer, "C")


NATIVE = [
    make_c_feature("winners", "Faiss", queries.wrap_faiss()),
    make_c_feature(
        "distances",
        "scikit-learn",
        queries.prepare_sklearn_distances,
        get_argument=lambda case: np.empty((case.row_count, case.grid.units)).ctypes,
    ),
    make_c_feature("errors", "Faiss", queries.prepare_faiss_errors),
    make_c_feature("initialize", "scikit-learn", training.prepare_sklearn_pca),
    make_c_feature("train", "fastersom", training.prepare_fastersom),
    make_c_feature(
        "train_batch", "fastersom", training.prepare_fastersom_batch, map_name="initial_map"
    ),
    make_c_feature(
        "train_online", "MiniSom", training.prepare_minisom_online, map_name="initial_map"
    ),
    make_c_feature(
        "compete", "KMeans", training.prepare_kmeans, get_argument=lambda _: training.ROUND_COUNT
    ),
    make_c_feature("refine"),
]
