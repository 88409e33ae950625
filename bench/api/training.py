"""Initialization and training, of the SOM and of LVQ."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array
import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA

import somforge as sf
from bench.api.cases import SEED, Case, Feature
from bench.common import datasets, peers
from bench.common.programs import compile_shared_library
from bench.common.timing import Call
from bench.speed import hooks
from somforge import lvq, reference

ROUND_COUNT = 5
CHUNK_ROW_COUNT = 3000
ONLINE_OPTIONS = {"radius": sf.Linear(5, 1), "rate": sf.Linear(0.1, 0)}


def make_wide_rows(case: Case) -> np.ndarray:
    """A tenth of the rows, with 20 times the features."""
    return datasets.make_clusters(case.row_count // 10, 20 * case.feature_count, SEED)


def prepare_sklearn_pca(case: Case) -> Call:
    return partial(PCA(2).fit, case.X)


def make_initializer_feature(method: str) -> Feature:
    return Feature(
        f"initialize, {method}",
        lambda case: partial(sf.initialize, case.X, case.grid, method),
        "reference",
        lambda case: partial(reference.initialize, case.X, case.grid, method),
    )


def prepare_fastersom(case: Case, X: np.ndarray | None = None, **options: Any) -> Call:
    X = case.X if X is None else X
    return partial(peers.train_fastersom, X, case.grid.rows, case.grid.cols, **options)


def add_fill_values(case: Case) -> np.ndarray:
    X = case.X.copy()
    X[::200, 0] = -9999
    return X


def prepare_fastersom_batch(case: Case) -> Call:
    return prepare_fastersom(case, init=case.initial_map.codebook.copy(), n_epochs=10)


def make_batch_feature(name_suffix: str, make_source: Callable[[Case], Any]) -> Feature:
    """Return a train_batch feature for `make_source`. The peer reads an in-memory array."""
    return Feature(
        f"train_batch{name_suffix}",
        lambda case: partial(sf.train_batch, case.initial_map, make_source(case)),
        "fastersom",
        prepare_fastersom_batch,
    )


def split_into_chunks(case: Case) -> list[np.ndarray]:
    return np.array_split(case.X, 1 + case.row_count // CHUNK_ROW_COUNT)


def prepare_minisom_online(case: Case, step_divisor: int = 1) -> Call:
    som = peers.make_minisom(case.initial_map.codebook, case.grid.rows)
    return partial(som.train, case.X, case.row_count // step_divisor, random_order=True)


def prepare_hooked_online(case: Case) -> Call:
    library = compile_shared_library(case.scratch_directory, hooks.C_SOURCE)
    distance_hooks = sf.Hooks(distance=hooks.make_hooks("C", library)["distance"])
    return partial(
        sf.train_online, case.initial_map, case.X, steps=case.row_count // 10, hooks=distance_hooks
    )


def prepare_kmeans(case: Case) -> Call:
    return partial(peers.train_kmeans, case.X, case.codebook, ROUND_COUNT, "lloyd")


def prepare_streamed(case: Case, make_model: Callable[[], Any]) -> Call:
    def fit_chunks(chunks: list[np.ndarray]) -> Any:
        model = make_model()
        for chunk in chunks:
            model.partial_fit(chunk)
        return getattr(model, "map", model)

    return partial(fit_chunks, split_into_chunks(case))


def prepare_minibatch_kmeans(case: Case) -> Call:
    return prepare_streamed(case, partial(MiniBatchKMeans, case.grid.units, random_state=0))


def prepare_reference_sweep(case: Case) -> Call:
    """The runs of `tune_neighborhood(q=2, runs=2)`, which also tries q = 0.5."""
    order = np.arange(case.row_count // 10)
    train = partial(
        reference.train_online,
        case.grid,
        case.initial_map.codebook,
        case.X,
        order=order,
        **ONLINE_OPTIONS,
    )
    return lambda: [
        reference.topographic_error(case.grid, train(neighborhood=sf.Gaussian(q)).codebook, case.X)
        for q in (0.5, 0.5, 2, 2)
    ]


def get_lvq_arrays(case: Case) -> tuple[np.ndarray, np.ndarray]:
    return case.classifier.codebook, case.classifier.labels.data


def prepare_numpy_lvq(case: Case) -> Call:
    codebook, labels = get_lvq_arrays(case)
    return partial(
        peers.train_lvq_numpy, codebook, labels.tolist(), case.X, case.y.tolist(), "olvq1"
    )


INITIALIZERS = [
    Feature(
        "initialize, pca",
        lambda case: partial(sf.initialize, case.X, case.grid),
        "scikit-learn",
        prepare_sklearn_pca,
    ),
    Feature(
        "initialize, pca, wide",
        lambda case: partial(sf.initialize, make_wide_rows(case), case.grid),
        "scikit-learn",
        lambda case: partial(PCA(2).fit, make_wide_rows(case)),
    ),
    make_initializer_feature("sample"),
    make_initializer_feature("uniform"),
]

TRAINERS = [
    Feature(
        "train", lambda case: partial(sf.train, case.X, case.grid), "fastersom", prepare_fastersom
    ),
    Feature(
        "train, fill values",
        lambda case: partial(sf.train, add_fill_values(case), case.grid),
        "fastersom",
        lambda case: prepare_fastersom(case, add_fill_values(case)),
    ),
    make_batch_feature("", lambda case: case.X),
    make_batch_feature(", DataFrame", lambda case: case.frame),
    make_batch_feature(", Chunks", lambda case: sf.Chunks(split_into_chunks(case))),
    make_batch_feature(
        ", memory map", lambda case: np.load(case.get_input_file("rows.npy"), mmap_mode="r")
    ),
    make_batch_feature(
        ", Dask", lambda case: dask.array.from_array(case.X, (10 * CHUNK_ROW_COUNT, -1)).persist()
    ),
    Feature(
        "train_online",
        lambda case: partial(sf.train_online, case.initial_map, case.X, steps=case.row_count),
        "MiniSom",
        prepare_minisom_online,
    ),
    Feature(
        "train_online, C hook",
        prepare_hooked_online,
        "MiniSom",
        lambda case: prepare_minisom_online(case, 10),
    ),
    Feature(
        "compete",
        lambda case: partial(sf.compete, case.som, case.X, max_rounds=ROUND_COUNT),
        "KMeans",
        prepare_kmeans,
    ),
    Feature("refine", lambda case: partial(sf.refine, case.som, case.X)),
    Feature(
        "IncrementalTrainer",
        lambda case: prepare_streamed(case, partial(sf.IncrementalTrainer, case.grid)),
        "MiniBatchKMeans",
        prepare_minibatch_kmeans,
    ),
    Feature(
        "tune_neighborhood",
        lambda case: partial(
            sf.tune_neighborhood,
            case.initial_map,
            case.X,
            q=2,
            runs=2,
            steps=case.row_count // 10,
            **ONLINE_OPTIONS,
        ),
        "reference",
        prepare_reference_sweep,
    ),
]

LVQ = [
    Feature(
        "lvq.initialize",
        lambda case: partial(lvq.initialize, case.X, case.y, case.grid.units),
        "reference",
        lambda case: partial(reference.lvq.initialize, case.X, case.y, case.grid.units),
    ),
    Feature(
        "lvq.balance",
        lambda case: partial(lvq.balance, case.classifier, case.X, case.y),
        "reference",
        lambda case: partial(reference.lvq.balance, *get_lvq_arrays(case), case.X, case.y),
    ),
    Feature(
        "lvq.train",
        lambda case: partial(lvq.train, case.classifier, case.X, case.y, steps=case.row_count),
        "NumPy",
        prepare_numpy_lvq,
    ),
    Feature(
        "lvq.classify, k = 5",
        lambda case: partial(lvq.classify, case.classifier, case.X, 5),
        "reference",
        lambda case: partial(reference.lvq.classify, *get_lvq_arrays(case), case.X, 5),
    ),
    Feature(
        "lvq.spacings",
        lambda case: partial(lvq.spacings, case.classifier),
        "reference",
        lambda case: partial(reference.lvq.spacings, *get_lvq_arrays(case)),
        scales_with_units=True,
    ),
]
