"""`radius` and `rate` given as functions of the fraction completed."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import lvq, reference
from support.problems import make_blobs

X = make_blobs(60, 3, np.float64)
Y = np.arange(len(X)) % 2
GRID = sf.Grid(3, 4)
INITIAL_MAP = sf.initialize(X, GRID)
LABELED_MAP = INITIAL_MAP.replace(labels=np.arange(GRID.units) % 2)


def compute_step_decay(fraction):
    return 2 if fraction < 0.5 else 0.5


def compute_cosine_decay(fraction):
    return 0.1 * (1 + math.cos(math.pi * fraction))


def test_train_online_function_schedules_match_reference():
    options = {
        "radius": compute_step_decay,
        "rate": compute_cosine_decay,
        "neighborhood": sf.Gaussian(),
        "order": np.arange(len(X)),
    }
    expected = reference.train_online(GRID, INITIAL_MAP.codebook, X, **options)
    assert_allclose(sf.train_online(INITIAL_MAP, X, **options).codebook, expected.codebook)


def test_train_online_evaluates_function_once_at_each_step():
    fractions, steps = [], 5000

    def record_fraction(fraction):
        fractions.append(fraction)
        return compute_cosine_decay(fraction)

    # The checkpoints misalign the blocks of steps and the blocks of schedule values.
    som = sf.train_online(INITIAL_MAP, X, steps=steps, rate=record_fraction, checkpoints=[7, 1500])
    assert fractions == [step / steps for step in range(steps)]
    hooks = sf.Hooks(rate=lambda step, steps: compute_cosine_decay(step / steps))
    expected = sf.train_online(INITIAL_MAP, X, steps=steps, hooks=hooks)
    assert_array_equal(som.codebook, expected.codebook)


def test_train_online_passes_function_values_to_hooks():
    values = []
    hooks = sf.Hooks(adapt_neighborhood=lambda step: values.append((step.radius, step.rate)))
    sf.train_online(
        INITIAL_MAP, X, steps=4, radius=compute_step_decay, rate=compute_cosine_decay, hooks=hooks
    )
    assert values == [
        (compute_step_decay(step / 4), compute_cosine_decay(step / 4)) for step in range(4)
    ]


def test_train_batch_function_radius_matches_single_epochs():
    expected = INITIAL_MAP
    for radius in (2, 2, 0.5, 0.5, 0.5):
        expected = sf.train_batch(expected, X, epochs=1, radius=radius)
    som = sf.train_batch(INITIAL_MAP, X, epochs=5, radius=compute_step_decay)
    assert_array_equal(som.codebook, expected.codebook)


def test_checkpoint_compares_function_radius_at_every_epoch(tmp_path):
    options = {"epochs": 5, "checkpoint": tmp_path / "run.npz"}
    sf.train_batch(
        INITIAL_MAP,
        X,
        radius=compute_step_decay,
        callback=lambda progress: progress.done == 2,
        **options,
    )
    with pytest.raises(ValueError, match="another radius"):
        sf.train_batch(
            INITIAL_MAP, X, radius=lambda f: 1 if f == 0.75 else compute_step_decay(f), **options
        )
    resumed = sf.train_batch(INITIAL_MAP, X, radius=lambda f: 0.5 if f >= 0.5 else 2, **options)
    expected = sf.train_batch(INITIAL_MAP, X, epochs=5, radius=compute_step_decay)
    assert_array_equal(resumed.codebook, expected.codebook)


def test_tune_neighborhood_function_rate_matches_schedule():
    options = {"q": [0.5, 4], "runs": 2, "steps": 3000, "n_threads": 2}
    rate = sf.Linear(0.2, 0)
    sweep = sf.tune_neighborhood(INITIAL_MAP, X, rate=lambda f: rate(f), **options)
    assert_array_equal(
        sweep.table, sf.tune_neighborhood(INITIAL_MAP, X, rate=rate, **options).table
    )


def test_lvq_train_function_rate_matches_hook():
    som = lvq.train(LABELED_MAP, X, Y, "lvq1", rate=compute_cosine_decay)
    hooks = sf.Hooks(rate=lambda step, steps: compute_cosine_decay(step / steps))
    assert_array_equal(som.codebook, lvq.train(LABELED_MAP, X, Y, "lvq1", hooks=hooks).codebook)
    with pytest.raises(ValueError, match="rate must be one number"):
        lvq.train(LABELED_MAP, X, Y, "olvq1", rate=lambda f: 0.1)


@pytest.mark.parametrize("train", [sf.train_online, sf.tune_neighborhood])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rate": lambda f: 3 * f}, ValueError, "rate must be at most 1, .* 1.5 at fraction 0.5"),
        ({"radius": lambda f: -f}, ValueError, "radius must be finite .* -0.25 at fraction 0.25"),
        ({"radius": lambda f: math.inf}, ValueError, "radius must be finite .* inf at fraction 0"),
        ({"rate": lambda f: math.nan}, ValueError, "rate must be finite .* nan at fraction 0"),
        ({"rate": lambda f: None}, TypeError, "rate must be a number, .* None at fraction 0"),
        ({"rate": lambda f: 1 / f}, ZeroDivisionError, "division by zero"),
        ({"radius": "linear"}, TypeError, "radius must be a number, a schedule"),
    ],
)
def test_trainers_reject_invalid_schedule_function(train, options, error, message):
    with pytest.raises(error, match=message):
        train(INITIAL_MAP, X, steps=4, **options)
