"""A map's hooks apply to sparse rows, Dask, incremental training, checkpoints and files."""

import gc
import pickle
import time
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import somforge as sf
from support.problems import compute_first_feature_distance, make_blobs

X = np.maximum(make_blobs(80, 3), 0)
GRID = sf.Grid(2, 3)
UNHOOKED_MAP = sf.initialize(X, GRID)
# The same winners and distances as the hook's, from the built-in search.
SCALED_MAP = UNHOOKED_MAP.replace(feature_scale=[1, 0, 0])


def make_hooked_map():
    return UNHOOKED_MAP.replace(hooks=sf.Hooks(distance=compute_first_feature_distance))


@pytest.mark.parametrize("convert", [csr_array, lambda X: da.from_array(X, (20, 3))])
def test_hooks_apply_to_sparse_and_dask_input(convert):
    assert_array_equal(make_hooked_map().predict(convert(X)), SCALED_MAP.predict(X))
    som = sf.train_batch(make_hooked_map(), convert(X), epochs=2)
    assert_allclose(som.codebook, sf.train_batch(SCALED_MAP, X, epochs=2).codebook)


def test_hook_calls_from_dask_threads_are_serialized():
    active_calls, concurrency = [], []

    def winner(codebook, x, k):
        active_calls.append(None)
        time.sleep(0.0002)
        concurrency.append(len(active_calls))
        active_calls.pop()
        return range(k)

    som = UNHOOKED_MAP.replace(hooks=sf.Hooks(winner=winner))
    som.predict(da.from_array(X, (10, 3))).compute(num_workers=4)
    assert set(concurrency) == {1}


def test_incremental_trainer_keeps_hooks(tmp_path):
    trainer = sf.IncrementalTrainer(start=make_hooked_map())
    gc.collect()
    trainer.partial_fit(X).save(tmp_path / "trainer.npz")
    with pytest.raises(ValueError, match="needs its distance hook"):
        sf.IncrementalTrainer.load(tmp_path / "trainer.npz")
    loaded = sf.IncrementalTrainer.load(tmp_path / "trainer.npz", hooks=make_hooked_map().hooks)
    expected, unhooked = (
        sf.IncrementalTrainer(start=start).partial_fit(X).partial_fit(X).map
        for start in (make_hooked_map(), SCALED_MAP.replace(feature_scale=None))
    )
    assert not np.allclose(expected.codebook, unhooked.codebook, atol=1e-3)
    for resumed in loaded, pickle.loads(pickle.dumps(trainer)):
        gc.collect()
        assert_allclose(resumed.partial_fit(X).map.codebook, expected.codebook)

    untrained_trainer = pickle.loads(
        pickle.dumps(sf.IncrementalTrainer(GRID, hooks=make_hooked_map().hooks))
    )
    assert untrained_trainer.partial_fit(X[:10]).map.hooks == make_hooked_map().hooks
    with pytest.raises(ValueError, match="does not support the rate hook"):
        sf.IncrementalTrainer(hooks=sf.Hooks(rate=lambda step, steps: 0))


def test_checkpoint_resume_requires_same_hooks(tmp_path):
    options = {"epochs": 4, "checkpoint": tmp_path / "run.npz"}
    hooks = sf.Hooks(distance=compute_first_feature_distance, map_distance=lambda i, j: abs(i - j))
    sf.train_batch(
        UNHOOKED_MAP, X, hooks=hooks, callback=lambda progress: progress.done == 2, **options
    )
    with pytest.raises(ValueError, match="another set of hooks"):
        sf.train_batch(UNHOOKED_MAP, X, **options)
    for other in (
        replace(hooks, distance=lambda x, w: 2 * compute_first_feature_distance(x, w)),
        replace(hooks, map_distance=lambda i, j: abs(i - j) / 2),
    ):
        with pytest.raises(ValueError, match="another set of hooks"):
            sf.train_batch(UNHOOKED_MAP, X, hooks=other, **options)
    resumed = sf.train_batch(UNHOOKED_MAP, X, hooks=hooks, **options)
    assert_array_equal(
        resumed.codebook, sf.train_batch(UNHOOKED_MAP, X, epochs=4, hooks=hooks).codebook
    )


def test_pak_write_map_rejects_hooks(tmp_path):
    with pytest.raises(ValueError, match="distance hook"):
        sf.pak.write_map(tmp_path / "map.cod", make_hooked_map())
