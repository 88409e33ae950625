import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import grids


@given(grids(max_side=6))
def test_grid_geometry_matches_reference(grid):
    units = range(grid.rows * grid.cols)
    is_adjacent = reference.adjacency(grid)
    assert_allclose(grid.positions, reference.positions(grid), rtol=1e-15)
    for i in units:
        assert_array_equal([grid.distance(i, j) for j in units], reference.grid_distances(grid, i))
        assert sorted(grid.neighbors(i)) == list(np.flatnonzero(is_adjacent[i]))


def test_grid_positions_are_row_major_with_odd_hex_rows_shifted():
    assert_array_equal(sf.Grid(2, 3, "rect").positions[[1, 3, 5]], [[1, 0], [0, 1], [2, 1]])
    assert_allclose(sf.Grid(3, 3, "hex").positions[[3, 6]], [[0.5, 3**0.5 / 2], [0, 3**0.5]])


@pytest.mark.parametrize(
    ("grid", "units"),
    [(sf.Grid(5, 5, "hex"), [7, 12]), (sf.Grid(4, 5, "hex", wrap=True), range(20))],
    ids=["interior", "torus"],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_grid_hex_has_six_neighbors_at_distance_one(grid, units, dtype):
    initial_map = sf.Map(grid, np.arange(grid.rows * grid.cols, dtype=dtype)[:, None])
    for unit in units:
        neighbors = list(grid.neighbors(unit))
        assert [grid.distance(unit, other) for other in neighbors] == [1.0] * 6
        row = np.array([[unit + 0.25]], dtype)
        options = {"radius": 1, "neighborhood": sf.Bubble()}
        online = sf.train_online(initial_map, row, steps=1, rate=0.5, **options)
        batch = sf.train_batch(initial_map, row, epochs=1, **options)
        for som in (online, batch):
            assert set(np.flatnonzero(som.codebook != initial_map.codebook)) == {unit, *neighbors}


def test_grid_rect_has_eight_neighbors_or_four_without_diagonals():
    assert sorted(sf.Grid(3, 3, "rect").neighbors(4)) == [0, 1, 2, 3, 5, 6, 7, 8]
    assert sorted(sf.Grid(3, 3, "rect", diagonals=False).neighbors(4)) == [1, 3, 5, 7]


def test_grid_wrap_joins_opposite_edges():
    grid = sf.Grid(4, 6, "rect", wrap=True)
    assert grid.distance(0, 5) == grid.distance(0, 18) == 1
    assert grid.distance(0, 15) == np.hypot(2, 3)
