"""Hits, means, imputation, the U-matrix, labels and clusters, against naive implementations."""

from collections import Counter
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans

import somforge as sf

NAN = np.nan
CHAIN = sf.Map(sf.Grid(1, 3, "rect"), [[0.0, 0.0], [10.0, 1.0], [20.0, 2.0]])
ROWS = np.array([[1, 0], [NAN, NAN], [21, NAN], [-1, 0]])
GRIDS = [
    sf.Grid(rows, cols, lattice, wrap)
    for (rows, cols), lattice, wrap in product(
        [(4, 5), (6, 3), (2, 2), (1, 5), (5, 1), (4, 1)], ["hex", "rect"], [False, True]
    )
    if not (wrap and lattice == "hex" and rows % 2)
]


def make_random_map(grid, feature_count=3, **options):
    codebook = np.random.default_rng(0).normal(size=(grid.units, feature_count))
    return sf.Map(grid, codebook, **options)


def get_touching_units(grid, unit):
    return [other for other in range(grid.units) if grid.distance(unit, other) == 1]


def test_hits_and_positions_skip_all_missing_rows():
    assert CHAIN.hits(ROWS).tolist() == [2, 0, 1]
    assert CHAIN.hits(ROWS, sample_weight=[1, 9, 0.5, 2]).tolist() == [3, 0, 0.5]
    np.testing.assert_array_equal(CHAIN.positions(ROWS), [[0, 0], [NAN, NAN], [2, 0], [0, 0]])
    with pytest.raises(ValueError, match="sample_weight"):
        CHAIN.hits(ROWS, sample_weight=[1, 1, -1, 1])


def test_unit_means_are_nan_for_units_without_values():
    np.testing.assert_array_equal(CHAIN.unit_means(ROWS, [1, 100, 5, 3]), [2, NAN, 5])
    weighted = CHAIN.unit_means(ROWS, [1, 100, 5, 3], sample_weight=[3, 1, 0, 1])
    np.testing.assert_array_equal(weighted, [1.5, NAN, NAN])
    np.testing.assert_array_equal(CHAIN.unit_means(ROWS, ROWS), [[0, 0], [NAN, NAN], [21, NAN]])
    nullable = pd.Series([True, True, False, None], dtype="boolean")
    np.testing.assert_array_equal(CHAIN.unit_means(ROWS, nullable), [1, NAN, 0])
    with pytest.raises(ValueError, match="each of 4 rows"):
        CHAIN.unit_means(ROWS, [1, 2])
    with pytest.raises(TypeError, match="values must hold real numbers"):
        CHAIN.unit_means(ROWS, list("abcd"))


def test_impute_fills_only_missing_values_and_preserves_input():
    rows = ROWS.copy()
    expected = [[1, 0], [NAN, NAN], [21, 2], [-1, 0]]
    np.testing.assert_array_equal(CHAIN.impute(rows), expected)
    np.testing.assert_array_equal(rows, ROWS)
    masked = np.ma.masked_array(np.nan_to_num(ROWS, nan=7).astype(int), np.isnan(ROWS))
    np.testing.assert_array_equal(CHAIN.impute(masked), expected)
    assert CHAIN.impute(ROWS.astype(np.float32)).dtype == np.float32


def test_impute_weights_units_by_inverse_fourth_power():
    filled = CHAIN.impute([[4, NAN], [10, NAN]], k=2)
    np.testing.assert_allclose(filled[:, 1], [6**-4 / (4**-4 + 6**-4), 1])


def test_impute_matches_columns_by_name_and_rejects_infinity():
    named = CHAIN.replace(feature_names=["a", "b"])
    swapped = pd.DataFrame({"b": [NAN], "a": [21]})
    assert named.impute(swapped).tolist() == [[2, 21]]
    with pytest.raises(ValueError, match="'b'"):
        named.impute(pd.DataFrame(ROWS, columns=["a", "c"]))
    with pytest.raises(ValueError, match="row 1"):
        named.impute([[0, 0], [np.inf, 0]])


def test_all_missing_column_is_ignored_by_umatrix_clusters_and_impute():
    full = make_random_map(sf.Grid(3, 4), 2)
    som = sf.Map(full.grid, np.column_stack([full.codebook, np.full(12, NAN)]))
    np.testing.assert_allclose(som.umatrix(full=True), full.umatrix(full=True))
    np.testing.assert_array_equal(som.clusters(3), full.clusters(3))
    assert np.isnan(som.impute([[0, NAN, NAN]], k=3)).tolist() == [[False, False, True]]


@pytest.mark.parametrize("lattice", ["hex", "rect"])
@pytest.mark.parametrize("shape", [(5, 4), (5, 5), (1, 5), (5, 1)])
def test_umatrix_is_constant_for_grid_positions(lattice, shape):
    grid = sf.Grid(*shape, lattice)
    np.testing.assert_allclose(sf.Map(grid, grid.positions).umatrix(full=True), 1)


@pytest.mark.parametrize("grid", GRIDS, ids=repr)
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine"])
def test_umatrix_uses_grid_metric_and_feature_scale(grid, metric):
    som = make_random_map(grid, metric=metric, feature_scale=[1, 3, 0.5])
    unit_distances = som.distances(som.codebook)
    medians = [
        np.median(unit_distances[i, get_touching_units(grid, i)])
        for i in range(len(unit_distances))
    ]
    np.testing.assert_allclose(som.umatrix(), medians)
    full = som.umatrix(full=True)
    assert full.shape == (2 * grid.rows - 1 + grid.wrap, 2 * grid.cols - 1 + grid.wrap)
    np.testing.assert_allclose(full[::2, ::2].ravel(), medians)
    unwrapped_grid = sf.Grid(grid.rows, grid.cols, grid.lattice)
    for i, j in combinations(range(len(unit_distances)), 2):
        if unwrapped_grid.distance(i, j) == 1:
            cell = np.add(divmod(i, grid.cols), divmod(j, grid.cols))
            assert full[tuple(cell)] == pytest.approx(unit_distances[i, j])


def test_umatrix_full_on_torus_includes_wraparound_cells():
    som = make_random_map(sf.Grid(3, 3, "rect", wrap=True))
    full, unit_distances = som.umatrix(full=True), som.distances(som.codebook)
    corner = (unit_distances[8, 0] + unit_distances[6, 2]) / 8**0.5
    np.testing.assert_allclose(
        full[[0, 5, 5], [5, 0, 5]], [unit_distances[2, 0], unit_distances[6, 0], corner]
    )


def test_umatrix_and_clusters_accept_single_unit():
    som = sf.Map(sf.Grid(1, 1), [[1.0]])
    assert np.isnan(som.umatrix(full=True)).tolist() == [[True]]
    assert som.clusters(1).tolist() == [0]


@pytest.mark.parametrize(
    ("lattice", "codebook", "expected_file"),
    [
        ("hex", "demo_map.cod", "umat_hexa.txt"),
        ("rect", "vsom_rect_bubble_linear.cod", "umat_rect.txt"),
    ],
)
def test_umatrix_full_matches_som_pak(data_directory, lattice, codebook, expected_file):
    header, *lines = (data_directory / "pak" / codebook).read_text().splitlines()
    features, _, cols, rows, _ = header.split()
    vectors = np.loadtxt(lines, usecols=range(int(features)))
    full = sf.Map(sf.Grid(int(rows), int(cols), lattice), vectors).umatrix(full=True)
    gray_levels = np.floor(100 * (1 - (full - full.min()) / np.ptp(full)))
    np.testing.assert_allclose(
        gray_levels, np.loadtxt(data_directory / "pak" / expected_file), atol=1, rtol=0
    )


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ABC")), min_size=1, max_size=30))
def test_label_rankings_break_ties_by_first_to_reach_count(votes):
    X = CHAIN.codebook[[unit for unit, _ in votes]]
    y = [label for _, label in votes]
    expected = []
    for unit in range(3):
        counts, ranking = Counter(), []
        for label in (label for winner, label in votes if winner == unit):
            counts[label] += 1
            ranking = [other for other in ranking if other != label]
            ranking.insert(sum(counts[other] >= counts[label] for other in ranking), label)
        expected.append(ranking)
    assert CHAIN.label_rankings(X, y) == expected
    assert CHAIN.with_labels(X, y).labels.tolist() == [r[0] if r else None for r in expected]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([None, "x", "$b$", "a"], ["a", None, "$b$"]),
        ([NAN, "x", "b", "a"], ["a", None, "b"]),
        (np.array([NAN, 1, 2.5, 0]), [0, None, 2.5]),
        (np.ma.masked_array([5, 1, 2, 0], [1, 0, 0, 0]), [0, None, 2]),
        (pd.Series([None, 1, 2**60 + 1, 0], dtype="Int64"), [0, None, 2**60 + 1]),
        (pd.Series([None, "x", "b", "a"], dtype="category"), ["a", None, "b"]),
        (pd.Series([None, "x", "b", "a"], dtype="string"), ["a", None, "b"]),
        ([None] * 4, [None] * 3),
    ],
)
def test_with_labels_skips_missing_labels_and_round_trips(y, expected, tmp_path):
    CHAIN.with_labels(ROWS, y).save(tmp_path / "map.npz")
    som = sf.load(tmp_path / "map.npz")
    assert som.labels.tolist() == expected
    assert som.classify(ROWS).tolist() == [expected[0], None, expected[2], expected[0]]
    assert CHAIN.labels is None


def test_with_labels_and_classify_reject_invalid_labels():
    with pytest.raises(ValueError, match="each of 4 rows"):
        CHAIN.with_labels(ROWS, ["a"])
    with pytest.raises(ValueError, match="mixes strings and numbers"):
        CHAIN.with_labels(ROWS, ["a", 1, "b", 2])
    with pytest.raises(ValueError, match="no labels"):
        CHAIN.classify(ROWS)


@pytest.mark.parametrize("grid", [g for g in GRIDS if g.units > 5], ids=repr)
def test_clusters_ward_are_contiguous_with_requested_count_and_stable_ids(grid):
    som = make_random_map(grid)
    five_clusters = som.clusters(5, method="ward")
    assert list(dict.fromkeys(som.clusters(2, method="ward"))) == [0, 1]
    assert list(dict.fromkeys(five_clusters)) == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(som.clusters(5, method="ward"), five_clusters)
    for cluster in range(5):
        members = set(np.flatnonzero(five_clusters == cluster).tolist())
        reached = [min(members)]
        for unit in reached:
            reached.extend(members.intersection(get_touching_units(grid, unit)).difference(reached))
        assert set(reached) == members


@pytest.mark.parametrize(
    "grid", [sf.Grid(9, 14), sf.Grid(8, 7, "rect", True), sf.Grid(2, 9, wrap=True)], ids=repr
)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_clusters_ward_match_sklearn(grid, metric):
    som = make_random_map(grid, metric=metric, feature_scale=[1, 3, 0.5])
    units = np.arange(grid.units)
    ward = AgglomerativeClustering(connectivity=grid.distance(units[:, None], units) == 1)
    for count in (2, 7, grid.units - 1, grid.units):
        np.testing.assert_array_equal(
            som.clusters(count, method="ward"), som.clusters(count, clusterer=ward)
        )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_clusters_are_scale_invariant(metric, factor):
    som = make_random_map(sf.Grid(5, 6), metric=metric)
    scaled = som.replace(codebook=som.codebook * factor)
    np.testing.assert_array_equal(scaled.clusters(4), som.clusters(4))


def test_clusters_of_identical_units_have_requested_count():
    assert set(sf.Map(sf.Grid(6, 6), np.zeros((36, 2))).clusters(5)) == set(range(5))


def test_clusters_with_sequential_border_merges_match_sklearn_ward():
    grid, units = sf.Grid(12, 12), np.arange(144)
    som = sf.Map(
        grid, np.random.default_rng(0).normal(size=(144, 2)) * 1e-3 ** (units[:, None] % 2)
    )
    ward = AgglomerativeClustering(connectivity=grid.distance(units[:, None], units) == 1)
    np.testing.assert_array_equal(som.clusters(9, method="ward"), som.clusters(9, clusterer=ward))


def test_unit_means_and_label_rankings_on_many_rows_match_pandas():
    rng = np.random.default_rng(0)
    som, X = make_random_map(sf.Grid(3, 3)), rng.normal(size=(30_000, 3))
    y, values = rng.zipf(2, len(X)), X.copy()
    values[-100::3, 1] = NAN
    by_unit = pd.DataFrame(values).groupby(units := som.predict(X))
    np.testing.assert_allclose(som.unit_means(X, values), by_unit.mean())
    for unit, ranking in enumerate(som.label_rankings(X, y)):
        counts = Counter(y[units == unit].tolist())
        assert [counts[label] for label in ranking] == sorted(counts.values(), reverse=True)


def test_clusters_use_feature_scale_and_custom_clusterer():
    som = sf.Map(sf.Grid(1, 4, "rect"), [[0.0, 0], [0, 1], [9, 1], [0, 1]])
    assert som.replace(feature_scale=[0, 1]).clusters(2).tolist() == [0, 1, 1, 1]
    kmeans = KMeans(random_state=0)
    assert som.clusters(2, clusterer=kmeans).tolist() == [0, 0, 1, 0]
    assert kmeans.n_clusters == 8
    assert som.clusters(clusterer=DBSCAN(2, min_samples=2)).tolist() == [0, 0, -1, 0]
    with pytest.raises(ValueError, match="from 1 to the map's 4 units"):
        som.clusters(5)
