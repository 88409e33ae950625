"""Each script of examples/hooks has the property that defines its rule."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples" / "hooks"
X = np.random.default_rng(1).random((200, 2))
INITIAL_MAP = sf.initialize(X, sf.Grid(5, 5))


def load_example(name):
    return runpy.run_path(str(EXAMPLES_DIRECTORY / f"{name}.py"))


def record_codebooks(initial_map, rows, hooks, steps, **options):
    """Return the initial codebook and the codebook after each step."""
    codebooks = [initial_map.codebook]
    sf.train_online(
        initial_map,
        rows,
        steps=steps,
        checkpoints=range(1, steps + 1),
        callback=lambda progress: codebooks.append(progress.snapshot().codebook),
        hooks=hooks,
        **options,
    )
    return np.array(codebooks)


@pytest.mark.parametrize(
    "script", sorted(EXAMPLES_DIRECTORY.glob("*.py")), ids=lambda path: path.stem
)
def test_hook_example_runs_as_script(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert any(map(str.isdigit, capsys.readouterr().out))


def test_another_distance_example_uses_shorter_arc():
    initial_map = sf.Map(
        sf.Grid(1, 2), [[350.0], [90.0]], hooks=load_example("another_distance")["HOOKS"]
    )
    assert initial_map.winner([30.0]) == 0
    som = sf.train_online(initial_map, [[30.0]], steps=1, radius=0, rate=0.5)
    assert_allclose(som.codebook, [[10], [90]])


def test_dot_product_example_matches_dot_metric():
    rows = np.random.default_rng(0).normal(size=(100, 3))
    initial_map = sf.Map(sf.Grid(3, 3), rows[:9])
    som = sf.train_online(initial_map, rows, steps=300, hooks=load_example("dot_product")["HOOKS"])
    built_in = sf.train_online(initial_map.replace(metric="dot"), rows, steps=300)
    assert_allclose(np.linalg.norm(som.codebook, axis=1), 1)
    assert_allclose(som.codebook, built_in.codebook)
    assert_array_equal(som.predict(rows), (rows @ som.codebook.T).argmax(axis=1))
    assert_allclose(som.errors(rows), built_in.errors(rows))


def test_fisherman_example_moves_units_toward_neighbors():
    options = {"steps": 1, "radius": 2, "rate": 0.5, "neighborhood": sf.Bubble()}
    initial_map = sf.Map(sf.Grid(1, 4), [[0.0, 0], [4, 0], [8, 0], [12, 0]])
    som = sf.train_online(
        initial_map,
        [[0, 8.0]],
        hooks=load_example("fisherman")["make_fisherman_hooks"](initial_map.grid),
        **options,
    )
    assert_allclose(som.codebook, [[0, 4], [2, 2], [5, 1], [12, 0]])

    hooks = load_example("fisherman")["make_fisherman_hooks"](INITIAL_MAP.grid)
    som = sf.train_online(INITIAL_MAP, INITIAL_MAP.codebook[[12]] + 0.01, hooks=hooks, **options)
    targets = 2 * som.codebook - INITIAL_MAP.codebook
    for unit in set(range(25)) - {12}:
        inner = [
            u for u in INITIAL_MAP.grid.neighbors(unit) if INITIAL_MAP.grid.distance(12, u) <= 1
        ]
        followed = [u for u in inner if np.allclose(targets[unit], som.codebook[u])]
        assert len(followed) == (INITIAL_MAP.grid.distance(12, unit) <= 2)


def test_hit_counts_example_scales_update_by_hits():
    initial_map = sf.Map(sf.Grid(1, 3), [[0.0], [10], [20]])
    rule = load_example("hit_counts")["HitCounts"](initial_map.grid)
    options = {"order": [0, 0, 0, 1, 2], "radius": 9, "rate": 0.01, "neighborhood": sf.Bubble()}
    before, after = record_codebooks(initial_map, [[0.0], [10], [99]], rule.hooks, 5, **options)[
        -2:, :, 0
    ]
    assert rule.hits.tolist() == [3, 1, 1]
    assert_allclose((after - before) / (99 - before), 0.01 / (1 + np.array([3, 1, 0]) / (4 / 3)))


def test_refractory_example_skips_units_during_period():
    initial_map = sf.Map(sf.Grid(1, 3), [[0.0], [10], [20]])
    hooks = load_example("refractory")["Refractory"](period=2).hooks
    steps = record_codebooks(
        initial_map, [[-1.0], [21]], hooks, 6, order=[0, 0, 1, 0, 0, 0], radius=1
    )
    updated = np.diff(steps[:, :, 0], axis=0) != 0
    assert updated[:, 0].tolist() == [1, 1, 0, 1, 1, 1]
    assert updated[:, 1].tolist() == [1, 0, 1, 0, 1, 0]


def test_undo_intersections_example_prevents_intersections():
    def count_intersections(hooks):
        steps = record_codebooks(INITIAL_MAP, X, hooks, 300, radius=0.3, rate=0.8)
        assert (steps[0] != steps[-1]).all()
        return [sf.Map(INITIAL_MAP.grid, codebook).self_intersections() for codebook in steps]

    assert any(count_intersections(None))
    assert not any(
        count_intersections(
            load_example("undo_intersections")["undo_intersections"](INITIAL_MAP.grid)
        )
    )
