"""Hooks that reimplement the built-in steps reproduce them, and other hooks take effect."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import lvq
from support.builtin_steps import HOOK_NAMES, make_numba_hooks, make_python_hooks
from support.problems import (
    METRICS,
    add_missing_values,
    compute_first_feature_distance,
    grids,
    make_blobs,
    neighborhoods,
)

GRID = sf.Grid(3, 4)
X = make_blobs(60, 3)
INITIAL_MAP = sf.initialize(X, GRID)
OPTIONS = {"steps": 150, "radius": sf.Linear(2, 0.5), "track": True}
parametrize_hook_factory = pytest.mark.parametrize(
    "make_hooks", [make_python_hooks, make_numba_hooks]
)


def select_hooks(functions, names):
    return sf.Hooks(**{name: functions[name] for name in names})


def assert_same_run(actual, expected, tolerance=1e-10):
    assert actual.codebook.dtype == expected.codebook.dtype
    assert_allclose(actual.codebook, expected.codebook, rtol=tolerance, atol=tolerance)
    assert_allclose(actual.history.qe, expected.history.qe, rtol=tolerance, atol=tolerance)
    assert_allclose(actual.history.te, expected.history.te)


def select_last_units(codebook, x, k):
    return len(codebook) - 1 - np.arange(k)


@parametrize_hook_factory
@pytest.mark.parametrize("names", [*([name] for name in HOOK_NAMES), HOOK_NAMES], ids="+".join)
@pytest.mark.parametrize("data", ["plain", "float32", "all options"])
def test_train_online_equivalent_hooks_match_builtin(make_hooks, names, data):
    initial_map, rows, options = INITIAL_MAP, X, OPTIONS
    if data == "float32":
        initial_map, rows = sf.Map(GRID, np.float32(INITIAL_MAP.codebook)), np.float32(X)
    if data == "all options":
        initial_map, rows = (
            INITIAL_MAP.replace(feature_scale=[2, 0.5, 1]),
            add_missing_values(X, 0.4),
        )
        options = OPTIONS | {"sample_weight": np.arange(60) % 3, "fixed_winners": [5] + [-1] * 59}
        assert np.isnan(rows).all(axis=1).any()
    expected = sf.train_online(initial_map, rows, rate=sf.Linear(0.5, 0), **options)
    rate = None if "rate" in names else sf.Linear(0.5, 0)
    actual = sf.train_online(
        initial_map, rows, rate=rate, hooks=select_hooks(make_hooks(GRID), names), **options
    )
    assert_same_run(actual, expected, 1e-4 if data == "float32" else 1e-10)
    assert_array_equal(actual.winners(rows, 3)[0], expected.winners(rows, 3)[0])
    assert_allclose(actual.errors(rows), expected.errors(rows), rtol=1e-4)


@given(
    grids(max_side=4),
    neighborhoods,
    st.sampled_from(METRICS),
    st.sampled_from([2, 9, 70]),
    st.sampled_from(["map_distance", "adapt_neighborhood"]),
    st.sampled_from([1, 3**0.5, sf.Linear(3, 0.5)]),
)
def test_train_online_single_hook_with_default_steps_matches_builtin(
    instruction_set, grid, neighborhood, metric, features, name, radius
):
    if name == "map_distance" and getattr(neighborhood, "beta", 1) != 1:
        name = "adapt_neighborhood"
    codebook, rows = make_blobs(grid.units, features, seed=1), make_blobs(20, features)
    initial_map = sf.Map(grid, codebook, metric, feature_scale=np.linspace(1, 2, features))
    rows[::3, 0] = np.nan if features > 2 else 1
    options = {"steps": 20, "radius": radius, "neighborhood": neighborhood}
    actual = sf.train_online(
        initial_map, rows, hooks=select_hooks(make_python_hooks(grid), [name]), **options
    )
    assert_same_run(actual, sf.train_online(initial_map, rows, **options))


@parametrize_hook_factory
@pytest.mark.parametrize(
    "names", [["map_distance"], ["distance"], ["winner"], HOOK_NAMES[:3]], ids=str
)
def test_train_batch_equivalent_hooks_match_builtin(make_hooks, names):
    options = {"epochs": 3, "track": True, "neighborhood": sf.Gaussian(window="disc")}
    actual = sf.train_batch(
        INITIAL_MAP, add_missing_values(X), hooks=select_hooks(make_hooks(GRID), names), **options
    )
    assert_same_run(actual, sf.train_batch(INITIAL_MAP, add_missing_values(X), **options))


def test_train_batch_supports_asymmetric_map_distance_hook():
    grid = sf.Grid(5, 7)
    initial_map, units = sf.initialize(X, grid), np.arange(grid.units)
    distances = np.random.default_rng(0).random((35, 35)) * 3 * (units[:, None] != units)
    hooks = sf.Hooks(map_distance=lambda winner, unit: distances[winner, unit])
    h = np.exp(-0.5 * distances**2)[initial_map.predict(X)]
    som = sf.train_batch(initial_map, X, epochs=1, radius=1, hooks=hooks)
    assert_allclose(som.codebook, h.T @ X / h.sum(axis=0)[:, None])


@pytest.mark.parametrize("names", [["distance"], ["winner"], ["distance", "winner"]], ids=str)
def test_equivalent_search_hooks_match_builtin_in_trainers_and_measures(names):
    hooks = select_hooks(make_numba_hooks(GRID), names)
    assert_same_run(sf.compete(INITIAL_MAP, X, hooks=hooks), sf.compete(INITIAL_MAP, X))
    assert_same_run(sf.train(X, GRID, hooks=hooks), sf.train(X, GRID), 1e-6)
    assert_same_run(sf.refine(INITIAL_MAP, X, hooks=hooks), sf.refine(INITIAL_MAP, X), 1e-6)
    som = INITIAL_MAP.replace(hooks=hooks)
    assert_allclose(som.distances(X), INITIAL_MAP.distances(X))
    assert_allclose(som.winners(X, 12)[1], INITIAL_MAP.winners(X, 12)[1])
    assert_allclose(som.distortion(X), INITIAL_MAP.distortion(X))
    assert_allclose(som.topographic_product(), INITIAL_MAP.topographic_product())


def test_distance_hook_applies_to_every_query():
    som = sf.Map(
        GRID, INITIAL_MAP.codebook, hooks=sf.Hooks(distance=compute_first_feature_distance)
    )
    distances = np.abs(X[:, :1] - INITIAL_MAP.codebook[:, 0])
    order = np.argsort(distances, axis=1, kind="stable")
    assert_array_equal(som.predict(X), order[:, 0])
    assert (som.predict(X) != INITIAL_MAP.predict(X)).any()
    assert [som.winner(x) for x in X] == order[:, 0].tolist()
    assert_array_equal(som.distances(X), distances)
    assert som.unit_distances(0, 5) == compute_first_feature_distance(*INITIAL_MAP.codebook[[0, 5]])
    te = np.mean([second not in GRID.neighbors(first) for first, second in order[:, :2]])
    assert_allclose(som.errors(X), (distances.min(axis=1).mean(), te))
    assert som.predict([[np.nan] * 3]) == [-1]


def test_winner_hook_selects_units_and_metric_gives_distances():
    som = sf.Map(GRID, INITIAL_MAP.codebook, "manhattan", hooks=sf.Hooks(winner=select_last_units))
    units, distances = som.winners(X, 2)
    assert (units == [11, 10]).all()
    assert_allclose(distances[:, 1], np.abs(X - INITIAL_MAP.codebook[10]).sum(axis=1))
    assert_allclose(som.distortion(X, radius=0), distances[:, 0].sum())


def test_compete_assigns_rows_by_winner_hook():
    choices = iter([11] * len(X) + [0] * 3 * len(X))
    hooks = sf.Hooks(winner=lambda codebook, x, k: [next(choices)])
    som = sf.compete(INITIAL_MAP, X, max_rounds=2, hooks=hooks)
    assert_allclose(som.codebook[[0, 11]], [X.mean(axis=0)] * 2)


def test_map_distance_hook_does_not_change_adjacency():
    hooks = sf.Hooks(map_distance=lambda i, j: 0 if i == j else np.inf)
    som = sf.train_online(INITIAL_MAP, X, hooks=hooks, **OPTIONS)
    winner_only = sf.train_online(INITIAL_MAP, X, **OPTIONS | {"radius": 0})
    assert_same_run(som, winner_only)
    assert som.topographic_error(X) == winner_only.topographic_error(X) < 1


def test_step_exposes_state_and_active_hooks():
    records = []

    def adapt_neighborhood(step):
        records.append((step.index, step.row, step.winner, step.radius, step.rate, *step.x))
        assert step.map_distance(2, 7) == 5
        assert_allclose(step.influence()[step.winner - 1], np.exp(-0.5 / step.radius**2))
        step.adapt_vector(step.codebook[0], step.x, 3)
        step.codebook += 1
        step.codebook = step.codebook * 2

    hooks = sf.Hooks(
        map_distance=lambda i, j: abs(i - j),
        winner=select_last_units,
        adapt_neighborhood=adapt_neighborhood,
        adapt_vector=lambda w, x, amount: w.fill(amount),
        rate=lambda step, steps: 0.5 / (len(records) + 1),
    )
    som = sf.train_online(INITIAL_MAP, X, order=[4, 9], radius=sf.Linear(3, 1), hooks=hooks)
    assert records == [(0, 4, 11, 3, 0.5, *X[4]), (1, 9, 11, 2, 0.25, *X[9])]
    assert (som.codebook[0] == 8).all()
    assert_allclose(som.codebook[1:], 4 * INITIAL_MAP.codebook[1:] + 6)


def test_adapt_vector_hook_keeps_all_missing_column_nan():
    rows = X * [1, np.nan, 1]
    hooks = sf.Hooks(adapt_vector=lambda w, x, amount: w.fill(1))
    som = sf.train_online(sf.initialize(rows, GRID), rows, steps=3, hooks=hooks)
    assert_array_equal(som.codebook, [[1, np.nan, 1]] * 12)


def test_training_uses_initial_map_hooks_and_result_keeps_search_hooks():
    initial_map = INITIAL_MAP.replace(
        hooks=sf.Hooks(distance=compute_first_feature_distance, rate=lambda step, steps: 0)
    )
    som = sf.train_online(initial_map, X, steps=5, hooks=sf.Hooks(winner=select_last_units))
    assert_array_equal(som.codebook, INITIAL_MAP.codebook)
    assert som.hooks == sf.Hooks(distance=compute_first_feature_distance, winner=select_last_units)
    assert sf.train_online(INITIAL_MAP, X, steps=5, hooks=sf.Hooks(rate=lambda *_: 0)).hooks is None
    assert sf.initialize(X, GRID, hooks=initial_map.hooks).hooks == initial_map.hooks
    assert_array_equal(som.replace(hooks=None).predict(X), INITIAL_MAP.predict(X))


@pytest.mark.parametrize(
    ("trainer", "unsupported_hooks"),
    [
        (lambda **options: sf.train_batch(INITIAL_MAP, X, **options), HOOK_NAMES[3:]),
        (
            lambda **options: sf.compete(INITIAL_MAP, X, **options),
            ["map_distance", *HOOK_NAMES[3:]],
        ),
        (lambda **options: sf.compete(INITIAL_MAP, X, scope="adjacent", **options), ["winner"]),
        (lambda **options: sf.train(X, GRID, **options), ["map_distance", *HOOK_NAMES[3:]]),
        (lambda **options: sf.refine(INITIAL_MAP, X, **options), ["map_distance", *HOOK_NAMES[3:]]),
        (
            lambda **options: sf.train_online(
                INITIAL_MAP, X, neighborhood=sf.Asymmetric(2, (1, 0)), **options
            ),
            ["map_distance"],
        ),
    ],
)
def test_trainer_rejects_unsupported_hook_by_name(trainer, unsupported_hooks):
    for name in unsupported_hooks:
        with pytest.raises(ValueError, match=f"does not support the {name} hook"):
            trainer(hooks=select_hooks(make_python_hooks(GRID), [name]))


def test_load_requires_hooks_of_saved_map(tmp_path):
    hooks = sf.Hooks(distance=compute_first_feature_distance, winner=select_last_units)
    som = sf.train_online(INITIAL_MAP, X, steps=20, hooks=hooks)
    path = tmp_path / "map.npz"
    som.save(path)
    assert b"compute_first_feature_distance" not in path.read_bytes()
    with pytest.raises(ValueError, match="needs its distance and winner hook"):
        sf.load(path)
    with pytest.raises(ValueError, match="needs its winner hook"):
        sf.load(path, hooks=sf.Hooks(distance=compute_first_feature_distance))
    assert sf.load(path, hooks=hooks).errors(X) == som.errors(X)


def test_pickle_keeps_python_hooks_and_rejects_native_hooks():
    som = INITIAL_MAP.replace(hooks=sf.Hooks(distance=compute_first_feature_distance))
    assert_array_equal(pickle.loads(pickle.dumps(som)).distances(X), som.distances(X))
    native = INITIAL_MAP.replace(hooks=select_hooks(make_numba_hooks(GRID), ["distance"]))
    with pytest.raises(TypeError, match="native hook"):
        pickle.dumps(native)
    assert copy.deepcopy(native).hooks == native.hooks


def test_map_keeps_hooks_alive_and_reference_cycle_is_collected():
    class Model:
        def distance(self, x, w):
            return compute_first_feature_distance(x, w)

    model = Model()
    som = model.som = sf.train_batch(
        INITIAL_MAP, X, epochs=1, hooks=sf.Hooks(distance=model.distance)
    )
    expected, model_reference = som.predict(X), weakref.ref(model)
    del model
    gc.collect()
    assert_array_equal(som.predict(X), expected)
    del som
    gc.collect()
    assert model_reference() is None


@pytest.mark.parametrize(
    "make_owner",
    [
        lambda hooks: sf.IncrementalTrainer(sf.Grid(1, 2), hooks=hooks).partial_fit(X[:5]),
        lambda hooks: sf.IncrementalTrainer(start=INITIAL_MAP, hooks=hooks),
        lambda hooks: lvq.initialize(X, X[:, 0] > np.median(X[:, 0]), 4, hooks=hooks),
    ],
    ids=["incremental", "incremental_from_start", "lvq"],
)
def test_reference_cycle_through_other_hook_owners_is_collected(make_owner):
    class Model:
        def distance(self, x, w):
            return compute_first_feature_distance(x, w)

    model = Model()
    owner = model.owner = make_owner(sf.Hooks(distance=model.distance))
    som = getattr(owner, "map", owner)
    model.codebook = som.codebook
    expected, model_reference = som.predict(X), weakref.ref(model)
    del model, som
    gc.collect()
    assert_array_equal(getattr(owner, "map", owner).predict(X), expected)
    del owner
    gc.collect()
    assert model_reference() is None
