"""Score outlier detection by ROC AUC, trained on all rows, beside IsolationForest."""

import numpy as np
from sklearn.datasets import load_wine
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import somforge as sf
from bench.common.datasets import DATA_DIRECTORY, REAL_DATA_DIRECTORY
from bench.common.report import format_versions
from bench.quality.clusters import print_row
from somforge.estimators import SOMOutlierDetector

SEEDS = range(3)
CELL_COUNT = 200


def compute_scores(X: np.ndarray, seed: int) -> list[np.ndarray]:
    som = sf.train(X, feature_scale="standard", seed=seed)
    return [
        som.score_outliers(X),
        -SOMOutlierDetector(random_state=seed).fit(X).score_samples(X),
        som.winners(X)[1][:, 0],
        -IsolationForest(random_state=seed).fit(X).score_samples(X),
    ]


def report_auc() -> None:
    print(" " * 14 + "".join(f"{name:>9}" for name in ("map", "detector", "winner", "forest")))
    table = []
    for path in sorted((DATA_DIRECTORY / "data" / "outliers").glob("*.npz")):
        X, y = np.load(path)["X"].astype(float), np.load(path)["y"]
        scores = [
            [roc_auc_score(y, row_scores) for row_scores in compute_scores(X, seed)]
            for seed in SEEDS
        ]
        table.append(np.mean(scores, axis=0))
        print_row(path.stem, table[-1])
    print_row("mean", np.mean(table, axis=0))


def report_corrupt_cells() -> None:
    """Multiply one random cell at a time by 100, and test whether its row ranks first."""
    penguins = np.genfromtxt(REAL_DATA_DIRECTORY / "penguins.csv", delimiter=",", skip_header=1)
    for name, X in ("wine", load_wine().data), ("penguins", penguins[:, :-1]):
        cells = np.random.default_rng(0).permutation(np.argwhere(~np.isnan(X)))[:CELL_COUNT]
        for feature_scale in ("standard", "robust", None):
            first_count = 0
            for row, column in cells:
                corrupt = X.copy()
                corrupt[row, column] *= 100
                scores = sf.train(corrupt, feature_scale=feature_scale).score_outliers(corrupt)
                first_count += np.nanargmax(scores) == row
            print(f"{name}, {feature_scale=}: first for {first_count} of {len(cells)} cells")


if __name__ == "__main__":
    print(format_versions(["scikit-learn"]))
    report_auc()
    report_corrupt_cells()
