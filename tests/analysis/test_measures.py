"""Distortion, the topographic product and self-intersections."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import somforge as sf
from somforge import reference
from support.problems import METRICS, grids, make_blobs, neighborhoods, problems

CHAIN = sf.Grid(1, 4, "rect")
SQUARE = [[0, 0], [1, 0], [1, 1], [0, 1.0]]


def test_distortion_matches_known_values():
    som, X = sf.Map(sf.Grid(1, 3), [[0.0], [2], [5]]), [[0.5], [4], [np.nan]]
    near, far = np.exp(-0.5), np.exp(-2)
    assert som.distortion(X) == pytest.approx(0.5 + 1.5 * near + 4.5 * far + 1 + 2 * near + 4 * far)
    assert som.distortion(X, 1, sf.Bubble()) == 0.5 + 1.5 + 1 + 2
    assert som.distortion(X, 1, sf.Bubble(), squared=True, average=True) == (2.5 + 5) / 2
    assert som.distortion(X, 0, average=True) == som.quantization_error(X)


@given(problems(["float64"], METRICS, min_features=2), neighborhoods, st.booleans(), st.booleans())
def test_distortion_matches_reference(problem, neighborhood, squared, average):
    arguments = (problem.X, 1.7071, neighborhood)
    options = {"squared": squared, "average": average, "sample_weight": problem.weights}
    expected = reference.distortion(
        problem.grid, problem.codebook, *arguments, **options, **problem.distance_options
    )
    assert problem.make_map().distortion(*arguments, **options) == pytest.approx(
        expected, 1e-9, 1e-9
    )


@pytest.mark.parametrize("lattice", ["rect", "hex"])
def test_measures_are_zero_for_isometric_map(lattice):
    grid = sf.Grid(5, 7, lattice)
    som = sf.Map(grid, grid.positions @ [[3, 4], [-4, 3]] + 100)
    assert som.topographic_product() == pytest.approx(0, abs=1e-12)
    assert som.self_intersections() == 0


def test_topographic_product_of_folded_chain_matches_known_value():
    """Only the end units rank their neighbors differently. At k = 2, Q1 Q2 = sqrt(2) * 2 / 3."""
    som = sf.Map(CHAIN, SQUARE)
    assert som.topographic_product() == pytest.approx(2 * np.log(2**0.5 * 2 / 3) / 4 / 12)
    assert som.self_intersections() == 0


def test_topographic_product_sign_indicates_dimension_mismatch():
    rng = np.random.default_rng(0)
    assert sf.train(rng.random((2000, 2)), sf.Grid(1, 64)).topographic_product() < -0.02
    assert sf.train(rng.random((2000, 1)), sf.Grid(8, 8)).topographic_product() > 0.02


def test_self_intersections_of_twisted_map_is_one():
    """The right half is flipped. Of the four triangles in the twist, two share no unit."""
    grid = sf.Grid(3, 4, "rect")
    x, y = grid.positions.T
    assert sf.Map(grid, np.column_stack([x, np.where(x < 2, y, 2 - y)])).self_intersections() == 1


def test_topographic_product_of_twisted_cell_matches_known_value():
    """Each unit has the others at 4, 5 and 3, where the grid has them at 1, 1 and sqrt(2)."""
    som = sf.Map(sf.Grid(2, 2, "rect"), [[0, 0], [4, 0], [4, 3], [0, 3]])
    expected = (np.log(4 / 3 / 2**0.5) / 2 + np.log(5 / 3 / 2**0.5) / 4) / 3
    assert som.topographic_product() == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_self_intersections_of_degenerate_triangles_require_overlap(scale):
    """Six pairs of triangles share no unit: disjoint on a line, coincident at a point."""
    x = np.array([0, 1, 2, 3, 0.1, 1.1, 2.1, 3.1]) * scale
    grid = sf.Grid(2, 4, "rect")
    assert sf.Map(grid, np.column_stack([x, x])).self_intersections() == 0
    assert sf.Map(grid, np.full((8, 2), scale)).self_intersections() == 6


@given(problems(["float64"], METRICS[:4], min_units=2, min_features=3, rows=st.just(1)))
def test_topographic_product_matches_reference(problem):
    expected = reference.topographic_product(
        problem.grid, problem.codebook, **problem.distance_options
    )
    assert problem.make_map().topographic_product() == pytest.approx(expected, abs=1e-9)


@given(grids(max_side=5), st.sampled_from([0.3, 1, 10]), st.integers(0, 999))
def test_self_intersections_match_reference(grid, noise, seed):
    codebook = np.random.default_rng(seed).normal(grid.positions, noise)
    expected = reference.self_intersections(grid, codebook)
    assert sf.Map(grid, codebook).self_intersections() == expected


def test_measures_are_independent_of_thread_count():
    X = make_blobs(3000, 2)
    som = sf.Map(sf.Grid(20, 20), X[:400])
    for measure in (som.topographic_product, som.self_intersections):
        assert measure(n_threads=1) == measure(n_threads=3)
    assert som.distortion(X, n_threads=1) == som.distortion(X, n_threads=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sf.Map(CHAIN, np.eye(4)).self_intersections(), "2 features, not 4"),
        (lambda: sf.Map(CHAIN, [[1, np.nan]] * 4).self_intersections(), "NaN"),
        (lambda: sf.Map(CHAIN, [[0], [1], [2], [1]]).topographic_product(), "units 1 and 3"),
        (lambda: sf.Map(CHAIN, SQUARE, "dot").topographic_product(), "dot"),
        (lambda: sf.Map(sf.Grid(1, 1), [[0]]).topographic_product(), "2 units"),
        (lambda: sf.Map(CHAIN, SQUARE).distortion(SQUARE, -1), "radius"),
        (lambda: sf.Map(CHAIN, SQUARE).distortion([[0, np.inf]]), "row 0, column 1"),
        (lambda: sf.Map(CHAIN, SQUARE).distortion([[np.nan] * 2]), "no rows to use"),
    ],
)
def test_measures_reject_undefined_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
