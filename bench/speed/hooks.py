"""Time hooks, the C interface's single-row search and each metric's search, against peers."""

import argparse
import ctypes
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from bench.common import datasets, peers
from bench.common.programs import compile_shared_library
from bench.common.report import format_versions
from bench.common.runner import Implementation, Runner
from bench.speed import calls
from bench.speed.cases import Case

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine", "dot")
SIDE = 10
C_SOURCE = Path(__file__).with_name("hooks.c")
C_ROUND_COUNT = 20


def make_hooks(language, library_path):
    """Return the Euclidean `distance` and Kohonen's `adapt_vector`, written in `language`."""
    if language == "C":
        functions = ctypes.CDLL(library_path)
        return {"distance": functions.distance, "adapt_vector": functions.adapt_vector}
    if language == "Python":
        return {
            "distance": lambda x, w: np.sqrt((x - w) @ (x - w)),
            "adapt_vector": lambda w, x, amount: np.add(w, amount * (x - w), out=w),
        }
    from numba import cfunc

    from somforge.jit import SIGNATURES

    @cfunc(SIGNATURES["distance"], fastmath=True)
    def distance(user, x, w, features, out):
        total = 0.0
        for j in range(features):
            total += (x[j] - w[j]) ** 2
        out[0] = np.sqrt(total)
        return 0

    @cfunc(SIGNATURES["adapt_vector"])
    def adapt_vector(user, w, x, features, amount):
        for j in range(features):
            w[j] += amount * (x[j] - w[j])
        return 0

    return {"distance": distance, "adapt_vector": adapt_vector}


def prepare_steps(library_path, language, hook_name, case, steps):
    """The neighborhood is Gaussian, so every unit is updated, as in MiniSom."""
    import somforge as sf

    hooks = sf.Hooks() if hook_name else None
    if language:
        hooks = sf.Hooks(**{hook_name: make_hooks(language, library_path)[hook_name]})
    initial_map = sf.Map(calls.make_grid(case), case.codebook)
    return lambda: sf.train_online(initial_map, case.X, steps=steps, hooks=hooks).codebook


def prepare_minisom_steps(case, steps):
    from minisom import MiniSom

    som = MiniSom(SIDE, SIDE, case.X.shape[1], sigma=SIDE / 2, learning_rate=0.1, random_seed=0)
    return partial(som.train, case.X, steps, random_order=True)


def report_steps(runner, library_path):
    """Each implementation's only setting is its step count."""
    variants = {"no hooks": (None, None), "empty Hooks()": (None, "empty")}
    for variant in product(("C", "Numba", "Python"), ("distance", "adapt_vector")):
        variants[" ".join(variant)] = variant
    implementations = [Implementation("MiniSom", prepare_minisom_steps, (2000,))]
    for name, (language, hook_name) in variants.items():
        prepare = partial(prepare_steps, library_path, language, hook_name)
        steps = 100 if language == "Python" else 10_000
        implementations.append(Implementation(name, prepare, (steps,), library="somforge"))

    print(f"\nOnline step on a {SIDE} x {SIDE} map")
    for feature_count in (2, 24):
        X = datasets.make_uniform(5000, feature_count)
        case = Case("uniform", X, SIDE, datasets.sample_rows(X, SIDE**2))
        measurements = runner.compare_implementations(implementations, case)
        times = {
            name: measurement.seconds / measurement.setting
            for name, measurement in measurements.items()
        }
        for name, seconds in times.items():
            speedup = times["MiniSom"] / seconds
            print(f"{feature_count:3} features  {name:20}{seconds * 1e9:9.0f} ns{speedup:8.1f}x")


def prepare_c_search(case, library_path):
    units = np.empty(len(case.X), np.int64)
    search_single_rows = ctypes.CDLL(library_path).search_single_rows
    sizes = SIDE, case.X.shape[1], len(case.X), C_ROUND_COUNT
    pointers = case.codebook.ctypes, case.X.ctypes, units.ctypes

    def run_search():
        if status := search_single_rows(*sizes, *pointers):
            raise RuntimeError(f"search_single_rows failed with status {status}")
        return units

    return run_search


def report_c_search(runner, library_path):
    X, codebook = datasets.make_uniform(1000, 24), datasets.make_uniform(SIDE**2, 24, seed=1)
    implementations = [
        Implementation("somforge", prepare_c_search, (library_path,)),
        Implementation("MiniSom", calls.prepare_minisom_winner),
    ]
    subject, peer = runner.compare_implementations(
        implementations, Case("uniform", X, SIDE, codebook)
    ).values()
    subject_time, peer_time = subject.seconds / (C_ROUND_COUNT * len(X)), peer.seconds / len(X)
    agreement = np.mean(subject.result == [row * SIDE + col for row, col in peer.result])
    print(
        f"\nOne row of 24 features, 100 units: somforge_winners {subject_time * 1e9:.0f} ns, "
        f"MiniSom {peer_time * 1e9:.0f} ns, {peer_time / subject_time:.1f}x, "
        f"{agreement:.1%} equal winners"
    )


def make_search_case(name, max_row_count):
    """Return rows, and a codebook trained on them for ten batch epochs."""
    import somforge as sf

    if name in datasets.REAL_DATASETS:
        data = datasets.load_dataset(name)
    else:
        data = datasets.Dataset(name, datasets.make_clusters(max_row_count, int(name)), 30)
    X = datasets.sample_rows(data.X, min(max_row_count, len(data.X)))
    X = X[X.any(axis=1)]  # The cosine is undefined for a zero row.
    initial_map = sf.initialize(X, sf.Grid(data.side, data.side, "rect"))
    return Case(name, X, data.side, sf.train_batch(initial_map, X).codebook)


def prepare_search(metric, case, _):
    """The call includes creating the map, which builds the search index."""
    import somforge as sf

    return lambda: sf.Map(calls.make_grid(case), case.codebook, metric).predict(case.X)


def prepare_faiss_search(metric, case, setting):
    return partial(peers.predict_faiss_metric, case.X, case.codebook, metric, setting)


def prepare_sklearn_search(metric, case, method):
    from sklearn import set_config
    from sklearn.metrics import pairwise_distances_argmin
    from sklearn.neighbors import KDTree
    from sklearn.preprocessing import normalize

    set_config(assume_finite=True, skip_parameter_validation=True)

    def run_search():
        X, codebook, name = case.X, case.codebook, metric
        if metric == "cosine":  # Euclidean search of normalized vectors is equivalent, and faster.
            X, codebook, name = normalize(X), normalize(codebook), "euclidean"
        if method == "pairwise":
            return pairwise_distances_argmin(X, codebook, metric=name)
        return KDTree(codebook, metric=name).query(X, return_distance=False)[:, 0]

    return run_search


def list_search_implementations(metric):
    faiss_settings = peers.get_faiss_settings(metric)
    implementations = [
        Implementation("somforge", partial(prepare_search, metric)),
        Implementation("faiss", partial(prepare_faiss_search, metric), faiss_settings),
    ]
    if metric != "dot":  # scikit-learn has no maximum inner product search.
        prepare = partial(prepare_sklearn_search, metric)
        implementations.append(Implementation("sklearn", prepare, ("pairwise", "tree")))
    return implementations


def report_metrics(runner, names, max_row_count):
    print(f"\n{'Search, ms':38}{'somforge':>9}{'Faiss':>9}{'sklearn':>9}{'ratio':>8}  as Faiss")
    for name in names:
        case = runner.call_in_worker("somforge", make_search_case, name, max_row_count)
        for metric in METRICS:
            subject, faiss, *sklearn = runner.compare_implementations(
                list_search_implementations(metric), case
            ).values()
            times = [subject.seconds, faiss.seconds, sklearn[0].seconds if sklearn else np.nan]
            print(
                f"{name:10}{len(case.X):7} x {case.X.shape[1]:<7} {metric:10}"
                + "".join(f"{seconds * 1e3:9.2f}" for seconds in times)
                + f"{np.nanmin(times[1:]) / subject.seconds:7.1f}x"
                + f"{np.mean(subject.result == faiss.result):10.1%}",
                flush=True,
            )


def main():
    workloads = ["steps", "call", "metrics"]
    parser = argparse.ArgumentParser("python -m bench.speed.hooks", description=__doc__)
    add = parser.add_argument
    add("--work", nargs="+", choices=workloads, default=workloads, dest="workloads")
    data = ["astronaut", "letter", "cytof", "32", "64"]
    add("--data", nargs="+", default=data, help="real data sets, or generated feature counts")
    add("--rows", type=int, default=20_000, help="maximum number of rows to search")
    options = parser.parse_args()
    print(format_versions(["minisom", "faiss-cpu", "scikit-learn", "numba"]))
    with tempfile.TemporaryDirectory() as directory, Runner(duration=0.05) as runner:
        if "steps" in options.workloads:
            report_steps(runner, compile_shared_library(directory, C_SOURCE))
        if "call" in options.workloads:
            report_c_search(runner, compile_shared_library(directory, C_SOURCE))
        if "metrics" in options.workloads:
            report_metrics(runner, options.data, options.rows)


if __name__ == "__main__":
    main()
