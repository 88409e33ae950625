"""Every trainer's `callback` receives progress and snapshots, and can stop training."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import somforge as sf
from support.problems import make_blobs

X = make_blobs(300, 3)
INITIAL_MAP = sf.initialize(X, sf.Grid(4, 4))
HOOKS = sf.Hooks(winner=lambda w, x, k: np.argsort(np.abs(w[:, 0] - x[0]))[:k])
TRAINERS = {
    "train": lambda **options: sf.train(X, INITIAL_MAP.grid, **options),
    "online": lambda **options: sf.train_online(INITIAL_MAP, X, steps=3000, **options),
    "hooked": lambda **options: sf.train_online(INITIAL_MAP, X, steps=3000, hooks=HOOKS, **options),
    "batch": lambda **options: sf.train_batch(INITIAL_MAP, X, **options),
    "compete": lambda **options: sf.compete(INITIAL_MAP, X, **options),
    "refine": lambda **options: sf.refine(INITIAL_MAP, X, **options),
}


@pytest.fixture(params=TRAINERS)
def trainer(request):
    return TRAINERS[request.param]


def test_callback_leaves_result_unchanged_and_last_snapshot_equals_result(trainer):
    records = []
    som = trainer(
        callback=lambda progress: records.append(
            (progress.done, progress.total, progress.snapshot())
        )
    )
    done, totals, snapshots = zip(*records, strict=True)
    assert (np.diff([0, *done]) > 0).all()
    assert len(set(totals)) == 1
    assert done[-1] <= totals[0]
    assert_array_equal(som.codebook, trainer().codebook)
    assert_array_equal(som.codebook, snapshots[-1].codebook)
    assert (snapshots[0].codebook != som.codebook).any()
    assert_array_equal(snapshots[-1].predict(X), som.predict(X))


def test_callback_returning_true_stops_with_current_map(trainer):
    snapshots = []

    def stop_at_second_call(progress):
        snapshots.append(progress.snapshot())
        return len(snapshots) == 2

    som = trainer(callback=stop_at_second_call)
    assert len(snapshots) == 2
    assert_array_equal(som.codebook, snapshots[1].codebook)


def test_callback_exception_propagates(trainer):
    with pytest.raises(ZeroDivisionError):
        trainer(callback=lambda progress: 1 / 0)


def test_snapshot_after_callback_returns_raises(trainer):
    saved_progress = []
    trainer(callback=saved_progress.append)
    with pytest.raises(RuntimeError, match="only during the callback"):
        saved_progress[0].snapshot()
