"""Search, the measures of quality, and the conversion of each kind of input."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import scipy.sparse
from sklearn.metrics import euclidean_distances, pairwise_distances_argmin
from sklearn.utils import check_array

import somforge as sf
from bench.api.cases import Case, Feature, Prepare
from bench.common import peers
from bench.common.timing import Call
from bench.speed.hooks import METRICS
from somforge import reference

SINGLE_ROW_DIVISOR = 100


def wrap_method(name: str, *arguments: Any, **options: Any) -> Prepare:
    """Call a method of the trained map on the rows."""
    return lambda case: partial(getattr(case.som, name), case.X, *arguments, **options)


def wrap_faiss(k: int = 1, postprocess: Callable[..., object] | None = None) -> Prepare:
    """Find the k nearest units with Faiss, then call `postprocess(case, units, squares)`."""

    def prepare_call(case: Case) -> Call:
        search = partial(peers.find_winners_faiss, case.X, case.codebook, k)
        return search if postprocess is None else lambda: postprocess(case, *search())

    return prepare_call


def prepare_faiss_errors(case: Case) -> Call:
    is_adjacent = reference.adjacency(case.grid)

    def compute_errors(_: Case, units: np.ndarray, squares: np.ndarray) -> tuple[float, float]:
        return np.sqrt(squares[:, 0]).mean(), is_adjacent[tuple(units.T)].mean()

    return wrap_faiss(2, compute_errors)(case)


def prepare_sklearn_distances(case: Case) -> Call:
    return partial(euclidean_distances, case.X, case.codebook)


def prepare_row_by_row(case: Case, find: Callable[[np.ndarray], object]) -> Call:
    rows = list(case.X[: max(1, case.row_count // SINGLE_ROW_DIVISOR)])
    return lambda: [find(x) for x in rows]


def make_metric_feature(metric: str) -> Feature:
    setting = peers.get_faiss_settings(metric)[0]
    return Feature(
        f"predict, {metric}",
        lambda case: partial(case.som.replace(metric=metric).predict, case.X),
        "Faiss",
        lambda case: partial(peers.predict_faiss_metric, case.X, case.codebook, metric, setting),
    )


def make_conversion_feature(kind: str, convert: Callable[[Case], Any]) -> Feature:
    """The peer's time includes NumPy's conversion to the float32 that Faiss needs."""

    def train_codebook(X: Any, case: Case) -> np.ndarray:
        return case.train_map(np.asarray(X, np.float32)).codebook

    return Feature(
        f"predict, {kind}",
        lambda case: partial(
            sf.Map(case.grid, train_codebook(X := convert(case), case)).predict, X
        ),
        "Faiss",
        lambda case: partial(
            peers.find_winners_faiss, X := convert(case), train_codebook(X, case), 1
        ),
    )


def make_sparse_rows(case: Case) -> tuple[Any, np.ndarray]:
    """Rows with as many entries as the dense ones, in 50 times the columns, and a codebook."""
    rng, column_count = np.random.default_rng(0), 50 * case.feature_count
    columns = (50 * np.arange(case.feature_count) + rng.integers(50, size=case.X.shape)).astype(
        np.int32
    )
    row_offsets = np.arange(case.row_count + 1, dtype=np.int32) * case.feature_count
    X = scipy.sparse.csr_array(
        (case.X.ravel(), columns.ravel(), row_offsets), (case.row_count, column_count)
    )
    return X, sf.train_batch(sf.initialize(X[:2000], case.grid), X[:2000], epochs=2).codebook


def prepare_sparse_predict(case: Case) -> Call:
    X, codebook = make_sparse_rows(case)
    return partial(sf.Map(case.grid, codebook).predict, X)


def prepare_reference_distortion(case: Case) -> Call:
    """Split the rows into blocks, since the reference allocates rows x units x features values."""
    blocks = np.array_split(case.X, 1 + case.row_count // 5000)
    return lambda: sum(
        reference.distortion(case.grid, case.codebook, X, 1, sf.Gaussian()) for X in blocks
    )


def make_2d_map(case: Case) -> sf.Map:
    return sf.Map(case.grid, case.codebook[:, :2])


SEARCH = [
    Feature("predict", wrap_method("predict"), "Faiss", wrap_faiss()),
    *map(make_metric_feature, METRICS[1:]),
    Feature(
        "predict, 10 % missing",
        lambda case: partial(case.som.predict, case.X_missing),
        "reference",
        lambda case: partial(reference.predict, case.codebook, case.X_missing),
    ),
    Feature(
        "winner, 1 % of the rows",
        lambda case: prepare_row_by_row(case, case.som.winner),
        "MiniSom",
        lambda case: prepare_row_by_row(
            case, peers.make_minisom(case.codebook, case.grid.rows).winner
        ),
    ),
    Feature("winners, k = 5", wrap_method("winners", 5), "Faiss", wrap_faiss(5)),
    Feature("winners, k = 30", wrap_method("winners", 30), "Faiss", wrap_faiss(30)),
    Feature("distances", wrap_method("distances"), "scikit-learn", prepare_sklearn_distances),
]

CONVERSIONS = [
    make_conversion_feature("float64", lambda case: case.X.astype(np.float64)),
    make_conversion_feature("int64", lambda case: (case.X * 100).astype(np.int64)),
    make_conversion_feature(
        "uint8", lambda case: (case.X * 20 + 128).clip(0, 255).astype(np.uint8)
    ),
    make_conversion_feature("Fortran order", lambda case: np.asfortranarray(case.X)),
    make_conversion_feature("list", lambda case: case.X.tolist()),
    make_conversion_feature("DataFrame", lambda case: case.frame),
    make_conversion_feature(
        "mixed DataFrame", lambda case: case.frame.astype({"x0": int, "x1": bool})
    ),
    make_conversion_feature(
        "nullable DataFrame", lambda case: case.frame.astype(pd.Float64Dtype())
    ),
    make_conversion_feature("Arrow table", lambda case: pyarrow.table(case.frame)),
    Feature(
        "predict, sparse",
        prepare_sparse_predict,
        "scikit-learn",
        lambda case: partial(pairwise_distances_argmin, *make_sparse_rows(case)),
    ),
    Feature(
        "Map, with its checks",
        lambda case: partial(sf.Map, case.grid, case.codebook),
        "check_array",
        lambda case: partial(check_array, case.codebook, copy=True),
        scales_with_units=True,
    ),
]

MEASURES = [
    Feature(
        "quantization_error",
        wrap_method("quantization_error"),
        "Faiss",
        wrap_faiss(1, lambda case, units, squares: np.sqrt(squares).mean()),
    ),
    Feature("errors", wrap_method("errors"), "Faiss", prepare_faiss_errors),
    Feature(
        "distortion",
        wrap_method("distortion"),
        "reference",
        prepare_reference_distortion,
    ),
    Feature(
        "topographic_product",
        lambda case: case.som.topographic_product,
        "reference",
        lambda case: partial(reference.topographic_product, case.grid, case.codebook),
        scales_with_units=True,
    ),
    Feature(
        "self_intersections",
        lambda case: make_2d_map(case).self_intersections,
        "reference",
        lambda case: partial(reference.self_intersections, case.grid, make_2d_map(case).codebook),
        scales_with_units=True,
    ),
]
