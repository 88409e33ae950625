"""The statistics that a map carries, and how they are stored."""

import dataclasses
import pickle

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import somforge as sf
from somforge import reference
from support.problems import METRICS, make_blobs, problems

ROWS = make_blobs(3000, 4)


@pytest.fixture(scope="module")
def som():
    return sf.train(ROWS, sf.Grid(6, 7))


def assert_statistics_equal(actual, expected):
    for name, value in vars(expected).items():
        assert_array_equal(getattr(actual, name), value, name)


@settings(max_examples=60)
@given(problems(dtypes=["float64"], metrics=METRICS, min_units=2, min_features=3))
def test_with_statistics_matches_reference(problem):
    som = problem.make_map().with_statistics(problem.X, sample_weight=problem.weights)
    hits, connectivity, spreads, row_count = reference.compute_statistics(
        problem.codebook, problem.X, sample_weight=problem.weights, **problem.distance_options
    )
    statistics = som.statistics
    actual = np.zeros_like(connectivity)
    actual[tuple(statistics.edges.T)] = statistics.edge_weights
    assert_allclose(statistics.hits, hits)
    assert_allclose(actual, np.triu(connectivity), rtol=1e-6, atol=1e-9)
    assert_allclose(statistics.spreads, [] if spreads is None else spreads, atol=1e-6)
    assert statistics.effective_row_count == pytest.approx(row_count, abs=0.5)


def test_train_attaches_read_only_statistics_of_all_rows(som):
    assert_array_equal(som.statistics.hits, som.hits(ROWS))
    assert_statistics_equal(som.statistics, som.with_statistics(ROWS).statistics)
    with pytest.raises(ValueError, match="read-only"):
        som.statistics.hits[0] = 0


def test_train_on_many_rows_estimates_hits_from_bounded_sample():
    X = np.sort(make_blobs(200_000, 2, np.float32), axis=0)
    som = sf.train(X, sf.Grid(4, 4))
    assert 32_768 <= som.statistics.effective_row_count < 35_000
    assert som.statistics.hits.sum() == pytest.approx(len(X))
    assert_allclose(som.statistics.hits, som.hits(X), rtol=0.1, atol=100)


@pytest.mark.parametrize("max_rows", [500, 10_000])
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: sf.Chunks(np.array_split(X, [1, 700, 2500])),
        lambda X: da.from_array(X, (256, -1)),
        np.asfortranarray,
    ],
    ids=["chunks", "dask", "fortran"],
)
def test_with_statistics_is_independent_of_source_and_threads(som, convert, max_rows):
    options = {"sample_weight": np.arange(len(ROWS)) % 3, "max_rows": max_rows}
    expected = som.with_statistics(ROWS, n_threads=1, **options).statistics
    assert_statistics_equal(som.with_statistics(convert(ROWS), **options).statistics, expected)


def test_with_statistics_on_sampled_sparse_rows_equals_dense_result(som):
    X = np.where(ROWS > 0, ROWS, 0)
    actual = som.with_statistics(csr_array(X), max_rows=500).statistics
    expected = som.with_statistics(X, max_rows=500).statistics
    assert_array_equal(actual.hits, expected.hits)
    assert_allclose(actual.edge_weights, expected.edge_weights, rtol=1e-6)


def test_with_statistics_on_mostly_zero_weights_enlarges_sample(som):
    weights = np.arange(len(ROWS)) == 1234
    hits = som.with_statistics(ROWS, sample_weight=weights, max_rows=20).statistics.hits
    assert_array_equal(hits, som.hits(ROWS[weights]))


def test_with_statistics_rejects_invalid_input(som):
    with pytest.raises(ValueError, match="no row"):
        som.with_statistics(np.full((3, 4), np.nan))
    with pytest.raises(ValueError, match="features"):
        som.with_statistics(ROWS[:, :3])
    with pytest.raises(ValueError, match="max_rows must be at least 1, got 0"):
        som.with_statistics(ROWS, max_rows=0)


def test_save_and_pickle_preserve_statistics_clusters_and_scores(som, tmp_path):
    som.save(tmp_path / "map.npz")
    assert np.load(tmp_path / "map.npz")["version"] == 2
    for restored in sf.load(tmp_path / "map.npz"), pickle.loads(pickle.dumps(som)):
        assert_statistics_equal(restored.statistics, som.statistics)
        assert_array_equal(restored.clusters(9), som.clusters(9))
        assert_array_equal(restored.score_outliers(ROWS), som.score_outliers(ROWS))


def test_load_with_hooks_keeps_statistics(tmp_path):
    hooks = sf.Hooks(distance=lambda x, w: abs(x - w).sum())
    som = sf.Map(sf.Grid(2, 3), ROWS[:6], hooks=hooks).with_statistics(ROWS[:50])
    som.save(tmp_path / "map.npz")
    assert_statistics_equal(sf.load(tmp_path / "map.npz", hooks=hooks).statistics, som.statistics)


def test_statistics_are_dropped_when_winners_can_change(som):
    assert som.replace(codebook=som.codebook + 1).statistics is None
    assert som.replace(metric="cosine").statistics is None
    assert som.replace(feature_scale=[1, 2, 3, 4]).statistics is None
    assert sf.train_batch(som, ROWS, epochs=1).statistics is None
    assert_statistics_equal(som.with_labels(ROWS, ROWS[:, 0] > 0).statistics, som.statistics)


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("hits", lambda hits: hits[1:], "hits has length 41, expected 42"),
        ("hits", lambda hits: hits * 0, "positive, finite sum"),
        ("hits", lambda hits: hits * np.nan, "finite and nonnegative"),
        ("edges", lambda edges: edges + 1, "0 <= i < j < 42"),
        ("edges", lambda edges: edges - 1, "0 <= i < j < 42"),
        ("edges", lambda edges: edges[::-1], "ascending"),
        ("edges", np.transpose, r"shape \(n_edges, 2\)"),
        ("edge_weights", lambda weights: weights[1:], "edge_weights has length"),
        ("edge_weights", lambda weights: weights * 1e300, "must not exceed"),
        ("spreads", np.negative, "spreads must be finite and nonnegative"),
        ("effective_row_count", lambda _: 0, "effective_row_count must be in"),
    ],
)
def test_map_and_load_reject_invalid_statistics(som, tmp_path, field, change, message):
    value = change(getattr(som.statistics, field))
    with pytest.raises(ValueError, match=message):
        som.replace(statistics=dataclasses.replace(som.statistics, **{field: value}))
    som.save(path := tmp_path / "map.npz")
    np.savez(path, **dict(np.load(path)) | {f"statistics_{field}": value})
    with pytest.raises(ValueError, match=f"corrupt.*{message}"):
        sf.load(path)
