"""The reference is independent of the core, and its formulas give known values."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import somforge as sf
from somforge import reference
from support.problems import make_blobs


def test_reference_calls_no_native_code():
    X, grid = make_blobs(30, 3), sf.Grid(2, 3)
    options = {"radius": sf.Linear(2, 1), "neighborhood": sf.Gaussian()}
    modules = set()

    def record_native_call(frame, event, function):
        if event == "c_call":
            modules.add(str(function.__module__))

    sys.setprofile(record_native_call)
    try:
        w = reference.initialize(X, grid)
        reference.train_online(grid, w, X, order=np.arange(30), rate=0.1, track=True, **options)
        reference.train_batch(grid, w, X, epochs=2, **options)
        reference.compete(grid, w, X, scope="adjacent")
        reference.topographic_error(grid, w, X)
        reference_modules = set(modules)
        sf.Map(grid, w).predict(X)
    finally:
        sys.setprofile(None)
    assert "somforge._core" in modules - reference_modules


@pytest.mark.parametrize(
    ("neighborhood", "expected"),
    [
        (sf.Gaussian(), np.exp([-2, -0.5, 0, -0.5, -2])),
        (sf.Gaussian(q=4, p=3, window="disc"), [0, np.exp(-4), 1, np.exp(-4), 0]),
        (sf.Bubble(), [0, 1, 1, 1, 0]),
        (sf.Asymmetric(2, (1, 0)), 0.8 * np.exp([-8, -2, 0, -0.125, -0.5])),
    ],
)
def test_reference_influence_on_chain_matches_known_values(neighborhood, expected):
    assert_allclose(reference.influence(sf.Grid(1, 5), neighborhood, 2, 1), expected)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [(3, 3), (sf.Linear(5, 1), 3), (sf.Exponential(9, 1), 3), (sf.InverseTime(102), 2)],
)
def test_reference_value_at_midpoint_matches_known_values(schedule, expected):
    assert reference.value_at(schedule, 0.5) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("euclidean", (45 * 3 / 2) ** 0.5),
        ("manhattan", 9 * 3 / 2),
        ("chebyshev", 6),
        ("cosine", 1.8),
        ("dot", 8),
    ],
)
def test_reference_distances_apply_feature_scale_and_skip_missing_values(metric, expected):
    codebook, X, scale = np.array([[0, 1, 7.0]]), np.array([[-3, -2, np.nan]]), np.array([1, 2, 3])
    assert_allclose(reference.distances(codebook, X, metric, scale), expected)
