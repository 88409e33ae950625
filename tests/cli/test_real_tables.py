"""With default options, the commands find the structure of mixed and skewed tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import somforge as sf
from somforge.cli import main

KOLA_SITE_COLUMNS = "*ID,XCOO,YCOO,ELEV,*COUN,*ASP,TOPC,LITO"


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def predict_clusters(path, cluster_count, *train_options):
    assert main(["train", str(path), "-o", "map.npz", *train_options]) == 0
    options = ["-o", "out.csv", "--clusters", str(cluster_count)]
    assert main(["predict", "map.npz", str(path), *options]) == 0
    return pd.read_csv("out.csv")


def test_train_telco_clusters_separate_churn_rates(data_directory):
    path = data_directory / "data" / "real" / "telco_churn.csv"
    rows = predict_clusters(path, 6, "--label", "Churn")
    unused = [
        column.name for column in sf.load("map.npz").schema.columns if not column.feature_names
    ]
    assert unused == ["customerID", "Churn"]
    churn = (rows["Churn"] == "Yes").groupby(rows["cluster"])
    assert np.ptp(churn.mean()[churn.size() >= 0.05 * len(rows)]) >= 0.35


def test_train_kola_chemistry_gives_four_large_clusters(data_directory):
    path = data_directory / "data" / "real" / "kola_chorizon.csv"
    rows = predict_clusters(path, 6, "--ignore", KOLA_SITE_COLUMNS)
    assert (rows["cluster"].value_counts(normalize=True) >= 0.05).sum() >= 4


@pytest.mark.parametrize("level_counts", [[30], [10, 10, 10]])
def test_train_one_hot_columns_do_not_hide_clusters(level_counts):
    random = np.random.default_rng(0)
    classes = random.integers(0, 3, 2000)
    points = np.array([[0, 0], [8, 0], [4, 7]])[classes] + random.normal(size=(2000, 2))
    levels = pd.DataFrame(random.integers(0, level_counts, (2000, len(level_counts))))
    frame = pd.DataFrame(points, columns=["x", "y"]).join(
        pd.get_dummies(levels.astype(str), dtype=int)
    )
    frame.to_csv("table.csv", index=False)
    assert adjusted_rand_score(classes, predict_clusters("table.csv", 3)["cluster"]) > 0.9
