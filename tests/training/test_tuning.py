"""The sweep over the Gaussian's q and p."""

import _thread
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from support.problems import make_blobs

X = make_blobs(200, 3)
INITIAL_MAP = sf.initialize(X, sf.Grid(5, 6, "rect"), "uniform")
OPTIONS = {"steps": 1500, "radius": sf.Exponential(6, 2), "rate": sf.Linear(0.5, 0.1)}


def test_tune_neighborhood_matches_individual_runs():
    options = {**OPTIONS, "order": "random", "sample_weight": np.arange(200) % 3}
    sweep = sf.tune_neighborhood(
        INITIAL_MAP, X, q=[0.01, 4, 40], p=[2, 3], runs=3, window="square", seed=7, **options
    )
    settings = [(0.5, 2)] + [(q, p) for q in (0.01, 4, 40) for p in (2, 3)]
    maps = [
        [
            sf.train_online(
                INITIAL_MAP, X, neighborhood=sf.Gaussian(q, p, "square"), seed=s, **options
            )
            for s in (7, 8, 9)
        ]
        for q, p in settings
    ]
    weights = options["sample_weight"]
    errors = np.array([[som.errors(X, sample_weight=weights) for som in runs] for runs in maps])
    assert_allclose(sweep.table.tolist(), np.hstack([settings, errors.mean(1), errors.std(1)]))
    qe, te = errors.mean(axis=1).T
    chosen = np.where(qe <= qe[0], te, np.inf).argmin()
    assert (sweep.q, sweep.p) == settings[chosen]
    assert_array_equal(sweep.best.codebook, maps[chosen][np.lexsort(errors[chosen].T)[0]].codebook)


def test_tune_neighborhood_rejects_lower_te_with_higher_qe():
    sweep = sf.tune_neighborhood(INITIAL_MAP, X, q=[0.5, 0.01], radius=0.2, steps=5000, runs=2)
    classic, wide = sweep.table
    assert wide["te"] < classic["te"]
    assert wide["qe"] > classic["qe"]
    assert sweep.q == 0.5


def test_tune_neighborhood_is_independent_of_thread_count():
    one_thread, three_threads = (
        sf.tune_neighborhood(INITIAL_MAP, X, runs=2, n_threads=n, **OPTIONS) for n in (1, 3)
    )
    assert_array_equal(one_thread.table["q"], [0.5, 1, 2, 4, 8, 12])
    assert_array_equal(one_thread.table, three_threads.table)
    assert_array_equal(one_thread.best.codebook, three_threads.best.codebook)


def test_tune_neighborhood_stops_on_keyboard_interrupt():
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        sf.tune_neighborhood(INITIAL_MAP, X, steps=10**12, n_threads=2)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"q": []}, ValueError, "at least one value"),
        ({"q": [1, -1]}, ValueError, "q"),
        ({"p": "2"}, TypeError, "p must be a number"),
        ({"runs": 0}, ValueError, "runs"),
        ({"runs": 10**12}, ValueError, "too large"),
        ({"steps": -1}, ValueError, "steps"),
    ],
)
def test_tune_neighborhood_rejects_invalid_options(options, error, message):
    with pytest.raises(error, match=message):
        sf.tune_neighborhood(INITIAL_MAP, X, n_threads=2, **options)
