"""Hits, aggregates, imputation and projection: against the reference, and over every source."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_index_equal
from sklearn.manifold import trustworthiness

import somforge as sf
from somforge import reference
from support.problems import METRICS, add_missing_values, make_blobs, problems

NAN = np.nan
X = add_missing_values(make_blobs(300, 4), 0.1)
SOM = sf.Map(sf.Grid(3, 4), make_blobs(300, 4)[:12], feature_names=list("abcd"))
WEIGHTS = np.arange(len(X)) % 4 / 2
LABELS = np.array(["b", "c", "a"])[np.arange(len(X)) % 3]
SOURCES = {
    "frame": lambda: pd.DataFrame(X, columns=list("abcd")),
    "sparse": lambda: sp.csr_array(X),
    "chunks": lambda: sf.Chunks(np.array_split(X, 7)),
    "iterator": lambda: iter(np.array_split(X, 7)),
    "dask": lambda: da.from_array(X, (70, 4)),
}
QUERIES = {
    "hits": lambda X: SOM.hits(X),
    "weighted hits": lambda X: SOM.hits(X, sample_weight=WEIGHTS),
    "hits by": lambda X: SOM.hits(X, by=LABELS, sample_weight=WEIGHTS),
    "unit_means": lambda X: SOM.unit_means(X, WEIGHTS),
    "feature means": lambda X: SOM.unit_means(X, sample_weight=WEIGHTS),
    "std": lambda X: SOM.aggregate_values(X, statistic="std"),
    "histogram": lambda X: SOM.aggregate_values(X, statistic="histogram", bins=[-9, 0, 9]),
    "median": lambda X: SOM.aggregate_values(X, np.arange(300), "median", sample_weight=WEIGHTS),
    "labels": lambda X: SOM.with_labels(X, np.arange(300) % 7).labels.data,
    "impute": lambda X: SOM.impute(X, k=3),
    "project_rows": lambda X: SOM.project_rows(X),
}


@pytest.mark.parametrize("source", SOURCES)
def test_analysis_methods_on_every_source_match_array_results(source):
    for name, query in QUERIES.items():
        result = query(SOURCES[source]())
        result = result.toarray() if sp.issparse(result) else np.asarray(result)
        assert_allclose(result, query(X), rtol=1e-9, err_msg=name)
        assert result.dtype == query(X).dtype, name


def test_aggregate_values_of_sparse_rows_counts_absent_entries_as_zero():
    rows = np.where(np.abs(X) < 3, 0, X)
    for statistic in ("mean", "std", "min", "max", "count"):
        actual, expected = (
            SOM.aggregate_values(table, statistic=statistic, sample_weight=WEIGHTS)
            for table in (sp.csr_array(rows), rows)
        )
        assert_allclose(actual, expected, atol=1e-12)


def test_hits_and_unit_means_use_weights_of_chunks():
    chunks = sf.Chunks([(X[:90], WEIGHTS[:90]), (X[90:], WEIGHTS[90:])], weighted=True)
    assert_allclose(SOM.hits(chunks), SOM.hits(X, sample_weight=WEIGHTS))
    assert_allclose(SOM.unit_means(chunks, X), SOM.unit_means(X, X, sample_weight=WEIGHTS))


@given(
    problems(dtypes=["float64"], metrics=METRICS, min_units=2, min_features=2), st.integers(1, 2)
)
def test_umatrix_impute_and_project_rows_match_reference(problem, k):
    som, options = problem.make_map(), problem.distance_options
    grid, codebook, X = problem.grid, problem.codebook, problem.X
    assert_allclose(som.umatrix(), reference.umatrix(grid, codebook, **options), atol=1e-12)
    assert_allclose(som.impute(X, k=k), reference.impute(codebook, X, k, **options), atol=1e-9)
    if not grid.wrap or min(grid.rows, grid.cols) > 2:  # Otherwise an offset's sign is arbitrary.
        expected = reference.project_rows(grid, codebook, X, **options)
        assert_allclose(som.project_rows(X), expected, atol=1e-9)


@given(problems(), st.sampled_from([0, 0.25, 0.5, 0.9, 1]))
def test_hits_aggregate_values_and_label_rankings_match_reference(problem, q):
    som, X, weights = problem.make_map(), problem.X, problem.weights
    groups = som.predict(X), problem.grid.units
    values, labels = X[:, -1].astype(float), (np.arange(len(X)) ** 2 % 5).tolist()
    assert_allclose(som.hits(X, sample_weight=weights), reference.hits(*groups, weights))
    assert som.label_rankings(X, labels) == reference.label_rankings(*groups, labels)
    for statistic in ("mean", "std", "sum", "count", "min", "max"):
        actual = som.aggregate_values(X, values, statistic, sample_weight=weights)
        expected = reference.aggregate_values(*groups, values, statistic, weights)
        assert_allclose(actual, expected, atol=1e-12)
    actual = som.aggregate_values(X, values, "quantile", q=q, sample_weight=weights)
    assert_allclose(actual, reference.aggregate_values(*groups, values, q, weights), atol=1e-12)


def test_hits_by_group_match_pandas_crosstab():
    by = pd.Series(LABELS).where(np.arange(len(X)) % 10 > 0)
    table = pd.crosstab(by, SOM.predict(X)).reindex(columns=range(12), fill_value=0)
    assert_array_equal(SOM.hits(X, by=by), table)
    with pytest.raises(ValueError, match="by must hold one label for each of 300 rows"):
        SOM.hits(X, by=["a"])


def test_aggregate_values_quantiles_and_histograms_match_numpy():
    units, counts = SOM.predict(X), (2 * WEIGHTS).astype(int)
    quantiles = SOM.aggregate_values(X, X, "quantile", q=[0.1, 0.5])
    weighted = SOM.aggregate_values(X, X, "quantile", q=0.25, sample_weight=WEIGHTS)
    histograms = SOM.aggregate_values(X, X, "histogram", bins=5, sample_weight=WEIGHTS)
    edges = np.linspace(np.nanmin(X), np.nanmax(X), 6)
    assert (quantiles.shape, histograms.shape) == ((12, 4, 2), (12, 4, 5))
    for unit in range(12):
        rows = units == unit
        assert_allclose(quantiles[unit].T, np.nanquantile(X[rows], [0.1, 0.5], axis=0))
        repeated = X[rows, 1].repeat(counts[rows])
        expected = np.nanquantile(repeated, 0.25, method="averaged_inverted_cdf")
        assert_allclose(weighted[unit, 1], expected)
        assert_allclose(histograms[unit, 1], np.histogram(repeated, edges)[0] / 2)


def test_aggregate_values_std_is_accurate_with_large_offset():
    values = np.arange(len(X)) % 2 * 1e-3
    expected = SOM.aggregate_values(X, values, "std")
    assert_allclose(SOM.aggregate_values(X, values + 1e9, "std"), expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"statistic": "mode"}, "statistic must be one of"),
        ({"statistic": "quantile"}, "q is required"),
        ({"q": 0.5}, "q is required"),
        ({"statistic": "quantile", "q": [0.5, 50]}, r"q must be in \[0, 1\], not 50"),
        ({"bins": 3}, "bins requires"),
        ({"statistic": "histogram", "bins": [0, 1, 1]}, "strictly increasing"),
        ({"statistic": "histogram", "bins": [0, NAN]}, "strictly increasing"),
        ({"sample_weight": -WEIGHTS}, "sample_weight must be finite"),
    ],
)
def test_aggregate_values_rejects_invalid_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        SOM.aggregate_values(X, WEIGHTS, **options)


def test_project_rows_is_more_trustworthy_than_positions():
    rows = make_blobs(1500, 8)
    som, held_out = sf.train(rows[:1000], sf.Grid(7, 7)), rows[1000:]
    jittered = som.positions(held_out) + np.random.default_rng(0).normal(0, 1e-3, (500, 2))
    projected = som.project_rows(held_out)
    assert trustworthiness(held_out, projected) > trustworthiness(held_out, jittered)
    assert np.linalg.norm(projected - som.positions(held_out), axis=1).max() < 1


def test_project_rows_of_identical_or_single_units_gives_winner_position():
    assert sf.Map(sf.Grid(2, 2), np.zeros((4, 1))).project_rows([[0], [3]]).tolist() == [[0, 0]] * 2
    assert sf.Map(sf.Grid(1, 1), [[1.0]]).project_rows([[3]]).tolist() == [[0, 0]]


def test_as_frame_keeps_index_and_values():
    frame = pd.DataFrame(X, [f"id{i}" for i in range(300)], list("abcd"))[list("dcab")]
    frame.iloc[5] = NAN
    som = SOM.with_labels(frame, 2**60 + np.arange(300) % 3)
    for table in (frame, sf.Chunks([frame[:100], frame[100:]])):
        for query in (som.predict, som.distances, som.positions, som.project_rows, som.impute):
            result = query(table, as_frame=True)
            assert_index_equal(result.index, frame.index)
            assert_array_equal(result, query(frame))
    assert_frame_equal(som.impute(frame, as_frame=True).where(frame.notna()), frame)
    for result, expected in zip(
        som.winners(frame, 2, as_frame=True), som.winners(frame, 2), strict=True
    ):
        assert_frame_equal(result, pd.DataFrame(expected, frame.index))
    labels = som.classify(frame, as_frame=True)
    assert labels.isna().tolist() == [row == 5 for row in range(300)]
    assert labels.dropna().tolist() == som.classify(frame).compressed().tolist()
    assert_index_equal(som.predict(X, as_frame=True).index, pd.RangeIndex(300))
