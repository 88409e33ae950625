"""Accuracy of the estimators on real data."""

from argparse import ArgumentParser

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.impute import KNNImputer
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.common import datasets
from bench.common.timing import measure_best_time
from somforge.estimators import LVQClassifier, SOMClassifier, SOMImputer


def report_letter() -> None:
    """Print accuracy and imputation error on a held-out fifth of letter, with a 40 x 40 map."""
    path = datasets.REAL_DATA_DIRECTORY / "letter.npz"
    if not path.exists():
        print(f"skipped: {path} does not exist")
        return
    X, X_test = datasets.split_rows(np.load(path)["X"].astype(np.float32))
    y, y_test = datasets.split_rows(np.load(path)["y"])
    for k in (5, 1):
        model = SOMClassifier((40, 40), n_neighbors=k, random_state=0).fit(X, y)
        print(f"SOMClassifier, n_neighbors={k}: {model.score(X_test, y_test):.1%} accurate")
    X_missing = datasets.add_missing_values(X_test, 0.1)
    mean_error = np.linalg.norm(np.where(np.isnan(X_missing), X.mean(axis=0), X_missing) - X_test)
    for imputer in (SOMImputer((40, 40), random_state=0), KNNImputer()):
        seconds = measure_best_time(lambda i=imputer: i.fit(X).transform(X_missing), 3)
        error = np.linalg.norm(imputer.transform(X_missing) - X_test) / mean_error
        print(f"{type(imputer).__name__}: {error:.3f}x the error of column means, {seconds:.3f} s")


def report_lvq() -> None:
    """Print the cross-validated accuracy of each LVQ rule and of 5 nearest neighbors."""
    rules = ("lvq1", "olvq1", "lvq2", "lvq3")
    models = {rule: LVQClassifier(rule=rule, random_state=0) for rule in rules}
    models["5-NN"] = KNeighborsClassifier()
    print(f"{'% correct, 5 folds':20}" + "".join(f"{name:>7}" for name in models))
    for load in (load_wine, load_breast_cancer, load_digits):
        X, y = load(return_X_y=True)
        pipelines = (make_pipeline(StandardScaler(), model) for model in models.values())
        scores = (100 * cross_val_score(pipeline, X, y).mean() for pipeline in pipelines)
        print(f"{load.__name__[5:]:20}" + "".join(f"{score:7.1f}" for score in scores))


if __name__ == "__main__":
    parts = {"letter": report_letter, "lvq": report_lvq}
    parser = ArgumentParser("python -m bench.quality.estimators", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().part:
        parts[name]()
