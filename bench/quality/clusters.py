"""Score clusters against known classes by the adjusted Rand index (ARI), beside scikit-learn."""

from argparse import ArgumentParser
from itertools import chain

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

import somforge as sf
from bench.common.report import format_versions
from bench.quality import cluster_datasets as sets


def print_row(name: str, values: list[float] | np.ndarray) -> None:
    print(f"{name:14}" + "".join(f"{value:9.3f}" for value in values), flush=True)


def report_sets(labeled_sets: sets.LabeledSets, seeds: range, with_hdbscan: bool = False) -> None:
    """Only "auto" and HDBSCAN are not given the class count."""
    columns = ["density", "ward", "KMeans", "auto"] + ["HDBSCAN"] * with_hdbscan
    print(" " * 14 + "".join(f"{column:>9}" for column in columns))
    table = []
    for name, X, classes in labeled_sets:
        count, scores = len(np.unique(classes)), []
        for seed in seeds:
            som = sf.train(X, seed=seed)
            partitions = [
                som.predict_clusters(X, count),
                som.predict_clusters(X, count, method="ward"),
                KMeans(count, random_state=seed).fit_predict(X),
                som.predict_clusters(X),
            ]
            scores.append([adjusted_rand_score(classes, partition) for partition in partitions])
        row = list(np.mean(scores, axis=0))
        if with_hdbscan:  # Its noise counts as one cluster.
            row.append(adjusted_rand_score(classes, HDBSCAN(copy=True).fit_predict(X)))
        table.append(row)
        print_row(name, row)
    print_row("mean", np.mean(table, axis=0))


def report_tuning_sets(seeds: range) -> None:
    report_sets(sets.load_tuning_sets(), seeds, with_hdbscan=True)


def report_unseen_sets(seeds: range) -> None:
    report_sets(chain(sets.load_unseen_real_sets(), sets.make_unseen_shapes()), seeds)


def report_gates(seeds: range) -> None:
    X, gates = sets.load_gates()
    maps = [sf.train(X, seed=seed) for seed in seeds]
    for count in (7, 10):
        partitions = [som.predict_clusters(X[gates >= 0], count) for som in maps]
        print_row(
            f"gates at {count}", [adjusted_rand_score(gates[gates >= 0], p) for p in partitions]
        )


def report_rare_population(seeds: range) -> None:
    """The F1 score of the best of 20 clusters, for three populations per seed.

    Some populations overlap real cells. The bound assigns each unit to its majority class.
    """
    scores = []
    for seed in range(3 * len(seeds)):
        X, is_rare = sets.make_rare_population(seed)
        som = sf.train(X, seed=seed)
        units = som.predict(X)
        is_rare_unit = np.bincount(units, 2 * is_rare - 1) > 0
        partitions = som.clusters(20)[units], is_rare_unit[units].astype(int)
        scores.append([compute_best_f1(clusters, is_rare) for clusters in partitions])
    for name, row in zip(("rare F1", "bound"), np.transpose(scores), strict=True):
        print_row(name, row)


def compute_best_f1(clusters: np.ndarray, is_target: np.ndarray) -> float:
    return (2 * np.bincount(clusters, is_target) / (np.bincount(clusters) + is_target.sum())).max()


def report_counts(seeds: range) -> None:
    """The selected count. The ARI on noise is 1 for one cluster, and otherwise 0."""
    for title, labeled_sets in ("blobs", sets.make_blobs()), ("noise", sets.make_noise()):
        scores = {
            f"{name}, seed {seed}": adjusted_rand_score(
                classes, sf.train(X, seed=seed).predict_clusters(X)
            )
            for name, X, classes in labeled_sets
            for seed in seeds
        }
        failures = {name: round(score, 2) for name, score in scores.items() if score < 0.95}
        print(f"{title}: least ARI {min(scores.values()):.3f} in {len(scores)} runs")
        print(f"  below 0.95: {failures}")


def main() -> None:
    parts = {
        "tuning": report_tuning_sets,
        "unseen": report_unseen_sets,
        "gates": report_gates,
        "rare": report_rare_population,
        "counts": report_counts,
    }
    parser = ArgumentParser("python -m bench.quality.clusters", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=3, help="the number of training seeds")
    arguments = parser.parse_args()
    print(format_versions(["scikit-learn"]))
    for name in arguments.part:
        parts[name](range(arguments.seeds))


if __name__ == "__main__":
    main()
