import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import reference
from support.problems import METRICS, make_blobs, neighborhoods, problems, radii, rates


def train_core_and_reference(problem, steps, track=False, **options):
    order = np.append(0, np.random.default_rng(steps).integers(len(problem.X), size=steps - 1))
    options |= {"order": order, "sample_weight": problem.weights, "track": track}
    som = sf.train_online(problem.make_map(), problem.X, steps=steps, **options)
    expected = reference.train_online(
        problem.grid, problem.codebook, problem.X, **options, **problem.distance_options
    )
    return som, expected


@given(
    problem=problems(dtypes=["float64"], min_units=2),
    steps=st.integers(1, 30),
    track=st.booleans(),
    options=st.fixed_dictionaries({"radius": radii, "rate": rates, "neighborhood": neighborhoods}),
)
def test_train_online_float64_matches_reference(instruction_set, problem, steps, track, options):
    som, expected = train_core_and_reference(problem, steps, track, **options)
    assert_allclose(som.codebook, expected.codebook, rtol=0, atol=1e-10)
    if track:
        assert som.history.running_qe == pytest.approx(expected.running_qe, rel=1e-9)
        assert som.history.running_te == pytest.approx(expected.running_te, rel=1e-9)


@given(
    problem=problems(dtypes=["float32"]),
    steps=st.integers(1, 3),
    options=st.fixed_dictionaries({"radius": radii, "rate": rates, "neighborhood": neighborhoods}),
)
def test_train_online_float32_matches_reference(instruction_set, problem, steps, options):
    """Uses at most 3 steps: a longer run amplifies rounding differences at near-ties."""
    som, expected = train_core_and_reference(problem, steps, **options)
    assert som.codebook.dtype == np.float32
    assert_allclose(som.codebook, expected.codebook, rtol=0, atol=5e-6)


@pytest.mark.parametrize("metric", METRICS[1:])
@given(data=st.data(), radius=radii, rate=st.sampled_from([0.05, 0.3]))
def test_train_online_other_metrics_match_reference(metric, data, radius, rate):
    problem = data.draw(problems(dtypes=["float64"], metrics=[metric], min_features=3))
    som, expected = train_core_and_reference(
        problem, 12, radius=radius, rate=rate, neighborhood=sf.Gaussian()
    )
    assert_allclose(som.codebook, expected.codebook, rtol=0, atol=1e-10)


@pytest.mark.parametrize("neighborhood", [sf.Gaussian(), sf.Gaussian(p=4, window="disc")])
@pytest.mark.parametrize(("side", "feature_count"), [(7, 3), (33, 5), (20, 400)])
def test_train_online_long_run_on_large_map_matches_reference(side, feature_count, neighborhood):
    grid, X = sf.Grid(side, side + 1), make_blobs(200, feature_count)
    codebook = make_blobs(side * (side + 1), feature_count, seed=1)
    order = np.random.default_rng(0).integers(len(X), size=2000 if side < 10 else 150)
    options = {
        "order": order,
        "radius": sf.Exponential(side / 2.1, 0.6),
        "rate": sf.Linear(0.3, 0),
        "neighborhood": neighborhood,
    }
    som = sf.train_online(sf.Map(grid, codebook), X, steps=len(order), **options)
    expected = reference.train_online(grid, codebook, X, **options).codebook
    assert_allclose(som.codebook, expected, rtol=0, atol=1e-9)


def get_visited_rows(order, steps, row_count=8, seed=0):
    """Decode the row index of each step from one unit: at rate 1/2, step t sets bit t."""
    initial_map = sf.Map(sf.Grid(1, 1), np.zeros((1, row_count)))
    som = sf.train_online(
        initial_map, np.eye(row_count), steps=steps, order=order, rate=0.5, radius=1, seed=seed
    )
    bits = (som.codebook[0] * 2.0**steps).astype(np.int64)
    return [int(np.flatnonzero(bits >> t & 1).item()) for t in range(steps)]


def test_train_online_sequential_order_cycles_through_rows():
    assert get_visited_rows("sequential", 20) == [t % 8 for t in range(20)]


def test_train_online_shuffle_order_permutes_rows_each_pass():
    passes = np.reshape(get_visited_rows("shuffle", 32), (4, 8))
    assert (np.sort(passes) == np.arange(8)).all()
    assert len(np.unique(passes, axis=0)) == 4


def test_train_online_random_order_samples_uniformly_with_replacement():
    draws = np.array([get_visited_rows("random", 40, seed=seed) for seed in range(20)])
    assert (np.sort(draws[:, :8]) != np.arange(8)).any()
    assert abs(np.bincount(draws.ravel()) - 100).max() < 40


@pytest.mark.parametrize("order", ["shuffle", "random"])
def test_train_online_order_depends_only_on_seed(order):
    assert (
        get_visited_rows(order, 30, seed=1)
        == get_visited_rows(order, 30, seed=1)
        != get_visited_rows(order, 30, seed=2)
    )


def test_train_online_fewer_steps_than_sorted_rows_covers_both_clusters():
    X = np.random.default_rng(0).normal(size=(4000, 2)) + np.repeat([0, 100], 2000)[:, None]
    initial_map = sf.Map(sf.Grid(4, 4), np.random.default_rng(1).normal(50, 1, (16, 2)))
    som = sf.train_online(
        initial_map, X, steps=1000, radius=sf.Linear(2, 0.5), rate=sf.Linear(0.5, 0)
    )
    assert som.quantization_error(X[:2000]) < 3
    assert som.quantization_error(X[2000:]) < 3


def test_train_online_sample_weight_acts_as_step_count():
    initial_map, X = sf.Map(sf.Grid(1, 1), [[0.0]]), [[8.0], [100.0]]
    options = {"steps": 2, "rate": 0.5, "radius": 1, "order": "sequential"}
    assert_allclose(
        sf.train_online(initial_map, X, sample_weight=[2, 0], **options).codebook, [[6]]
    )


def test_train_online_skips_missing_values():
    initial_map = sf.Map(sf.Grid(1, 1), [[0.0, 1.0]])
    som = sf.train_online(initial_map, [[4, np.nan]], steps=1, rate=0.5, radius=1)
    assert_array_equal(som.codebook, [[2, 1]])


def read_som_pak(path):
    """The header fields and the values of a file with no labels or missing values."""
    header, *rows = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return header.split(), np.loadtxt(rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("decay", ["linear", "inverse_t"])
@pytest.mark.parametrize("shape", ["bubble", "gaussian"])
@pytest.mark.parametrize("lattice", ["hexa", "rect"])
def test_train_online_matches_som_pak_output(
    data_directory, instruction_set, lattice, shape, decay, dtype
):
    pak_directory = data_directory / "pak"
    cases = json.loads((pak_directory / "cases.json").read_text())
    (case,) = [c for c in cases["cases"] if c["name"] == f"vsom_{lattice}_{shape}_{decay}"]
    (_, _, cols, rows, _), codebook = read_som_pak(pak_directory / case["start"])
    X, alpha = read_som_pak(pak_directory / case["data"])[1].astype(dtype), case["params"]["alpha"]
    grid = sf.Grid(int(rows), int(cols), "hex" if lattice == "hexa" else "rect")
    som = sf.train_online(
        sf.Map(grid, codebook.astype(dtype)),
        X,
        steps=case["params"]["rlen"],
        radius=sf.Linear(case["params"]["radius"], 1),
        rate=sf.Linear(alpha, 0) if decay == "linear" else sf.InverseTime(alpha),
        neighborhood=sf.Bubble() if shape == "bubble" else sf.Gaussian(),
        order="sequential",
    )
    expected, tolerance = (
        read_som_pak(pak_directory / case["expected_file"])[1],
        cases["tolerance"]["value"],
    )
    assert (abs(som.codebook - expected) <= tolerance * np.maximum(1, abs(expected))).all()
    assert som.quantization_error(X) == pytest.approx(case["expected"]["qerror"], rel=tolerance)
