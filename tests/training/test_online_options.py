"""Online training with `fixed_winners` and `checkpoints`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import make_blobs, neighborhoods, problems, radii, rates


@given(
    problem=problems(dtypes=["float64"]),
    seed=st.integers(0, 999),
    options=st.fixed_dictionaries({"radius": radii, "rate": rates, "neighborhood": neighborhoods}),
)
def test_train_online_fixed_winners_match_reference(instruction_set, problem, seed, options):
    rng, rows = np.random.default_rng(seed), len(problem.X)
    fixed_winners = np.where(
        rng.random(rows) < 0.5, rng.integers(problem.grid.units, size=rows), -1
    )
    options |= {"order": rng.integers(rows, size=15), "sample_weight": problem.weights}
    som = sf.train_online(problem.make_map(), problem.X, fixed_winners=fixed_winners, **options)
    expected = reference.train_online(
        problem.grid,
        problem.codebook,
        problem.X,
        fixed_winners=fixed_winners,
        **options,
        **problem.distance_options,
    )
    assert_allclose(som.codebook, expected.codebook, rtol=0, atol=1e-10)


@pytest.mark.parametrize("end_units", [(0, 9), (9, 0)])
def test_train_online_fixed_winners_orient_map(end_units):
    X, fixed_winners = np.linspace(0, 1, 100)[:, None], np.full(100, -1)
    fixed_winners[:10], fixed_winners[-10:] = end_units
    som = sf.train_online(sf.initialize(X, sf.Grid(1, 10)), X, fixed_winners=fixed_winners)
    assert tuple(som.predict([[0], [1]])) == end_units


def test_train_online_checkpoint_snapshots_equal_shorter_runs():
    X, snapshots = make_blobs(50, 3), {}
    initial_map, options = sf.initialize(X, sf.Grid(3, 4)), {"radius": 1.5, "rate": 0.1}

    def record_snapshot(progress):
        snapshots[progress.done] = progress.snapshot().codebook

    sf.train_online(
        initial_map, X, steps=3000, checkpoints=[1, 2, 1500], callback=record_snapshot, **options
    )
    for steps in (1, 2, 1500, 3000):
        assert_array_equal(
            snapshots[steps], sf.train_online(initial_map, X, steps=steps, **options).codebook
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed_winners": [0]}, "fixed_winners has 1 values, but X has 2 rows"),
        ({"fixed_winners": [0, 2]}, "fixed_winners contains unit 2"),
        ({"fixed_winners": [0, -2]}, "fixed_winners contains unit -2"),
        *[({"checkpoints": steps}, "checkpoints must ascend") for steps in ([0], [3, 2], [6])],
    ],
)
def test_train_online_rejects_invalid_fixed_winners_and_checkpoints(options, message):
    with pytest.raises(ValueError, match=message):
        sf.train_online(sf.Map(sf.Grid(1, 2), np.eye(2)), np.eye(2), steps=5, **options)
