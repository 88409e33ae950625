"""Time clustering beside flowsom, outlier detection beside IsolationForest, and a large map."""

from argparse import ArgumentParser
from functools import partial

import numpy as np

import somforge as sf
from bench.common import datasets
from bench.common.report import format_duration, format_speedup, format_versions
from bench.common.runner import Implementation, Measurement, Runner
from bench.common.timing import Call

CLUSTER_COUNT = 20


def prepare_somforge_clusters(X: np.ndarray, _: None) -> Call:
    return lambda: sf.train(X, sf.Grid(10, 10, "rect")).predict_clusters(X, CLUSTER_COUNT)


def prepare_flowsom(X: np.ndarray, _: None) -> Call:
    """The estimator alone, without the tables and the tree that the FlowSOM class derives."""
    from flowsom.models import FlowSOMEstimator

    return lambda: FlowSOMEstimator(xdim=10, ydim=10, n_clusters=CLUSTER_COUNT, seed=0).fit_predict(
        X
    )


def prepare_detector(X: np.ndarray, _: None) -> Call:
    from somforge.estimators import SOMOutlierDetector

    return lambda: SOMOutlierDetector(random_state=0).fit(X).score_samples(X)


def prepare_default_map(X: np.ndarray, _: None) -> Call:
    return lambda: sf.train(X, feature_scale="standard").score_outliers(X)


def prepare_isolation_forest(X: np.ndarray, job_count: int) -> Call:
    """Scoring takes its thread count from joblib's configuration, not from n_jobs."""
    from joblib import parallel_config
    from sklearn.ensemble import IsolationForest

    def fit_and_score() -> np.ndarray:
        model = IsolationForest(random_state=0).fit(X)
        with parallel_config("threading", n_jobs=job_count):
            return model.score_samples(X)

    return fit_and_score


def prepare_unit_clusters(method: str, som: sf.Map, _: None) -> Call:
    """A copy of the map has no cached clusters."""
    return lambda: som.replace().clusters(CLUSTER_COUNT, method=method)


def print_comparison(title: str, measurements: dict[str, Measurement]) -> None:
    """The last measurement is the peer's."""
    *subjects, (peer_name, peer) = measurements.items()
    for name, measurement in subjects:
        subject_time, peer_time = map(format_duration, (measurement.seconds, peer.seconds))
        speedup = format_speedup(peer.seconds / measurement.seconds)
        print(f"{title}: {name} {subject_time}, {peer_name} {peer_time}, {speedup}", flush=True)


def report_cytometry(runner: Runner) -> None:
    print(format_versions(["flowsom"]))
    implementations = [
        Implementation("somforge", prepare_somforge_clusters),
        Implementation("flowsom", prepare_flowsom),
    ]
    dataset = datasets.load_dataset("cytof")
    for feature_count in (10, 24):
        X = np.ascontiguousarray(dataset.X[:, :feature_count])
        print_comparison(
            f"{dataset.name} {X.shape}", runner.compare_implementations(implementations, X)
        )


def report_outliers(runner: Runner) -> None:
    print(format_versions(["scikit-learn"]))
    implementations = [
        Implementation("SOMOutlierDetector", prepare_detector, library="somforge"),
        Implementation("default map", prepare_default_map, library="somforge"),
        Implementation("IsolationForest", prepare_isolation_forest, (1, runner.thread_count)),
    ]
    cases = {
        "cytof": datasets.sample_rows(datasets.load_dataset("cytof").X, 100_000),
        "generated": datasets.make_clusters(100_000, 10),
    }
    for name, X in cases.items():
        print_comparison(f"{name} {X.shape}", runner.compare_implementations(implementations, X))


def report_large_map(runner: Runner) -> None:
    X = datasets.load_dataset("cytof").X
    som = sf.train_batch(sf.initialize(X, sf.Grid(200, 200)), X, epochs=5).with_statistics(X)
    for method in ("density", "ward", "average", "kmeans"):
        implementation = Implementation("somforge", partial(prepare_unit_clusters, method))
        subject = runner.compare_implementations([implementation], som)["somforge"]
        print(
            f"200 x 200, {method}: {format_duration(subject.seconds)}, {subject.megabytes:.0f} MB"
        )


def main() -> None:
    parts = {"cytometry": report_cytometry, "outliers": report_outliers, "large": report_large_map}
    parser = ArgumentParser("python -m bench.speed.clusters", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    with Runner(repetition_budget=8) as runner:
        for name in parser.parse_args().part:
            parts[name](runner)


if __name__ == "__main__":
    main()
