"""describe_clusters, against pandas."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf

RNG = np.random.default_rng(0)
SEGMENT = (np.arange(200) % 4 == 0).astype(int)
FRAME = pd.DataFrame(
    {
        "id": [f"C{row:04}" for row in range(200)],
        "age": 30 + 30 * SEGMENT + RNG.normal(size=200),
        "noise": np.where(np.arange(200) % 9, RNG.normal(size=200), np.nan),
        "plan": np.where(SEGMENT, "annual", RNG.choice(["monthly", "trial"], 200)),
        "joined": pd.to_datetime(np.where(SEGMENT, "2015-03-01", "2024-06-15")),
        "constant": 0.1,
    }
)
TRAINED = FRAME[["noise", "age"]]
SOM = sf.Map(sf.Grid(1, 2), [[0.0, 30], [0, 60]], feature_names=TRAINED.columns)


def get_means(description):
    return pd.DataFrame(description.means, columns=description.feature_names)


@pytest.mark.parametrize(
    "source",
    [FRAME, sf.Chunks([FRAME[:3], FRAME[3:]]), dd.from_pandas(FRAME, npartitions=3)],
    ids=["frame", "chunks", "dask"],
)
def test_describe_clusters_with_untrained_columns_matches_pandas(source):
    description = SOM.describe_clusters(source, clusters=[0, 1])
    names = description.feature_names
    table = pd.get_dummies(FRAME[["age", "noise", "plan"]], prefix_sep="=", dtype=float)
    features = [names.index(name) for name in table]
    assert description.sizes.tolist() == [150, 50]
    assert "id" not in [column.name for column in description.columns]
    assert sorted(np.array(names)[description.is_trained]) == ["age", "noise"]
    assert_allclose(description.means[:, features], table.groupby(SEGMENT).mean())
    assert_allclose(
        description.deviations[:, features], table.groupby(SEGMENT).std(ddof=0), atol=1e-12
    )
    expected = (table.groupby(SEGMENT).mean() - table.mean()) / table.std(ddof=0)
    assert_allclose(description.effect_sizes[:, features], expected)


def test_describe_clusters_summary_lists_distinguishing_columns():
    description = SOM.describe_clusters(FRAME, 2)
    ranked = [description.feature_names[index] for index in description.rank_features(1)]
    assert (sorted(ranked[:3]), ranked[3:]) == (["age", "joined", "plan=annual"], ["noise"])
    for text in ("cluster 1: size 50 (25.0%)", "plan=annual: 100% (overall 25%)", "2015-03-01"):
        assert text in str(description)
    table = description.to_frame().set_index(["cluster", "feature"])
    assert table.loc[(1, "plan=annual"), ["size", "mean", "overall_mean"]].tolist() == [50, 1, 0.25]


def test_describe_clusters_with_schema_reports_table_units():
    frame = FRAME.assign(spend=np.exp(2 + 3 * SEGMENT + RNG.normal(0, 0.1, 200)))
    schema = sf.Schema.infer(frame[["spend", "plan"]], log=["spend"])
    som = sf.Map(sf.Grid(1, 2), schema.encode(frame)[[1, 0]], schema=schema)
    description = som.describe_clusters(frame, clusters=[0, 1])
    expected = frame[["spend", "age"]].groupby(som.predict(frame)).mean()
    assert_allclose(get_means(description)[["spend", "age"]], expected)
    trained = np.array(description.feature_names)[description.is_trained]
    assert sorted(trained) == sorted(som.feature_names)


@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_describe_clusters_of_array_with_values_and_weights_matches_repeated_rows(convert):
    rows, weights = TRAINED.to_numpy(), np.arange(200) % 3
    som = sf.Map(SOM.grid, SOM.codebook)
    weighted = som.describe_clusters(convert(rows), 2, values=FRAME["plan"], sample_weight=weights)
    repeated = SOM.describe_clusters(
        FRAME[["noise", "age", "plan"]].iloc[np.arange(200).repeat(weights)], 2
    )
    assert weighted.feature_names[:2] == ("x0", "x1")
    assert weighted.is_trained.tolist() == [True, True, False, False, False]
    assert_array_equal(weighted.sizes, repeated.sizes)
    expected = get_means(repeated)[["noise", "age", *weighted.feature_names[2:]]]
    assert_allclose(weighted.means, expected)


def test_describe_clusters_handles_empty_clusters_and_constant_features():
    som = sf.Map(sf.Grid(1, 4), [[0.0, 0], [5, 0], [9, 0], [99, 0]])
    rows = [[0, 0.1], [0, 0.1], [0, 0.1], [5, 0.1], [9, 7], [np.nan, np.nan]]
    description = som.describe_clusters(rows, clusters=[0, 1, -1, 2])
    assert description.sizes.tolist() == [3, 1, 0]
    assert [description.rank_features(cluster).tolist() for cluster in range(3)] == [[0], [0], []]
    assert description.overall_means.tolist() == [1.25, 0.1]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (FRAME.drop(columns="age"), {"n_clusters": 2}, "no column 'age'"),
        (FRAME, {"clusters": [0]}, "each of the 2 units"),
        (FRAME, {"clusters": [0, 1], "n_clusters": 2}, "n_clusters must be None"),
        (FRAME, {"n_clusters": 2, "values": [1, 2]}, "each of 200 rows"),
        (iter([FRAME]), {"n_clusters": 2}, "several passes"),
    ],
)
def test_describe_clusters_rejects_invalid_arguments(X, options, message):
    with pytest.raises(ValueError, match=message):
        SOM.describe_clusters(X, **options)
