"""Each `prepare_*` function takes a case and a setting, and returns the call to time."""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bench.common import datasets, peers

EPOCHS = 10
ROUND_COUNT = 10
ROWS_PER_QUERY = 256


def _import_somforge():
    """Import lazily, so that the peers' processes do not load somforge."""
    import somforge

    return somforge


def _import_reference():
    from somforge import reference

    return reference


def make_grid(case):
    return _import_somforge().Grid(case.side, case.side, "rect")


def _get_map_factory(case):
    """A map caches its search index, so timings that include the index make a new map each time."""
    sf, grid = _import_somforge(), make_grid(case)
    return lambda: sf.Map(grid, case.codebook)


def _get_batch_radius(case):
    """fastersom's radii: a quarter of the side, decaying toward a tenth of that."""
    return _import_somforge().Exponential(case.side / 4, case.side / 4 * 0.1**0.9)


def _get_online_options(case):
    """numbasom's schedule and window."""
    sf = _import_somforge()
    return {
        "radius": sf.Exponential(case.side / 2, 1),
        "rate": sf.Exponential(0.1, 0.1 / math.e),
        "neighborhood": sf.Gaussian(q=0.5, p=4, window="disc"),
    }


def prepare_predict(case, _):
    make_map = _get_map_factory(case)
    return lambda: make_map().predict(case.X)


def prepare_predict_with_missing(case, _):
    make_map, X = _get_map_factory(case), datasets.add_missing_values(case.X, 0.1)
    return lambda: len(make_map().predict(X))


def prepare_faiss_predict(case, method):
    return lambda: peers.predict_faiss(case.X, case.codebook, method)


def prepare_matmul_predict(case, block):
    return lambda: peers.predict_matmul(case.X, case.codebook, block)


def prepare_sklearn_predict(case, _):
    return lambda: peers.predict_sklearn(case.X, case.codebook)


def prepare_kdtree_predict(case, _):
    workers = int(os.environ["OMP_NUM_THREADS"]) if len(case.X) > 1000 else 1
    return lambda: peers.predict_kdtree(case.X, case.codebook, workers)


def prepare_reference_predict(case, _):
    reference = _import_reference()
    return lambda: reference.predict(case.codebook, case.X)


def prepare_train(case, _):
    sf, grid = _import_somforge(), make_grid(case)
    return lambda: sf.train(case.X, grid, seed=0).codebook


def prepare_fastersom_default(case, _):
    return lambda: peers.train_fastersom(case.X, case.side)


def prepare_batch(case, _):
    sf, make_map, radius = _import_somforge(), _get_map_factory(case), _get_batch_radius(case)
    return lambda: sf.train_batch(make_map(), case.X, epochs=EPOCHS, radius=radius).codebook


def prepare_fastersom_batch(case, batch_size):
    options = {"init": case.codebook, "sigma_initial": case.side / 4, "batch_size": batch_size}
    return lambda: peers.train_fastersom(case.X, case.side, n_epochs=EPOCHS, **options)


def prepare_reference_epoch(case, _):
    reference, grid = _import_reference(), make_grid(case)
    options = {"radius": _get_batch_radius(case), "neighborhood": _import_somforge().Gaussian()}
    return lambda: reference.train_batch(grid, case.codebook, case.X, epochs=1, **options)


def prepare_online(case, _):
    sf, make_map = _import_somforge(), _get_map_factory(case)
    options = _get_online_options(case) | {"steps": case.steps, "order": "random", "seed": 0}
    return lambda: sf.train_online(make_map(), case.X, **options).codebook


def prepare_numbasom_online(case, dtype):
    X = case.X.astype(dtype)
    return lambda: peers.train_numbasom(X, case.side, case.steps)


def prepare_reference_online(case, _):
    reference, grid, options = _import_reference(), make_grid(case), _get_online_options(case)
    order = np.random.default_rng(0).integers(len(case.X), size=case.steps)
    return lambda: reference.train_online(grid, case.codebook, case.X, order=order, **options)


def prepare_winner(case, _):
    find, rows = _get_map_factory(case)().winner, list(case.X)
    return lambda: [find(x) for x in rows]


def prepare_minisom_winner(case, _):
    find, rows = peers.make_minisom(case.codebook, case.side).winner, list(case.X)
    return lambda: [find(x) for x in rows]


def prepare_reference_winner(case, _):
    reference, rows = _import_reference(), list(case.X[:, None])
    return lambda: [reference.predict(case.codebook, x) for x in rows]


def prepare_compete(case, _):
    sf, make_map = _import_somforge(), _get_map_factory(case)
    return lambda: sf.compete(make_map(), case.X, scope="all", max_rounds=ROUND_COUNT).codebook


def prepare_kmeans(case, algorithm):
    return lambda: peers.train_kmeans(case.X, case.codebook, ROUND_COUNT, algorithm)


def prepare_faiss_kmeans(case, _):
    return lambda: peers.train_faiss_kmeans(case.X, case.codebook, ROUND_COUNT)


def prepare_superkmeans(case, _):
    return lambda: peers.train_superkmeans(case.X, len(case.codebook), ROUND_COUNT)


def prepare_reference_round(case, _):
    reference, grid = _import_reference(), make_grid(case)
    return lambda: reference.compete(grid, case.codebook, case.X, max_rounds=1)


def prepare_queries(case, caller_count):
    """Split the rows among Python threads that query one map, each with n_threads=1."""
    som, pool = _get_map_factory(case)(), ThreadPoolExecutor(caller_count)

    def query_in_batches(X):
        for offset in range(0, len(X), ROWS_PER_QUERY):
            som.predict(X[offset : offset + ROWS_PER_QUERY], n_threads=1)

    return lambda: list(pool.map(query_in_batches, np.array_split(case.X, caller_count)))
