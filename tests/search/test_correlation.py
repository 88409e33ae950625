"""The correlation metric, 1 - Pearson's r."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import somforge as sf
from somforge import lvq
from support.problems import add_missing_values, make_blobs

GRID = sf.Grid(6, 6)


def make_profiles(row_count=400):
    """Four curve shapes, each row with its own offset and amplitude."""
    rng = np.random.default_rng(0)
    shapes = rng.integers(4, size=row_count)
    curves = rng.normal(size=(4, 12))[shapes] + 0.1 * rng.normal(size=(row_count, 12))
    return curves * rng.uniform(0.2, 5, (row_count, 1)) + rng.normal(0, 9, (row_count, 1)), shapes


@pytest.mark.parametrize("feature_count", [7, 70])
@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1e4), ("float64", 1e9)])
def test_distances_large_offset_match_scipy(dtype, offset, feature_count):
    codebook, X = np.split((make_blobs(136, feature_count) + offset).astype(dtype), [GRID.units])
    expected = cdist(X.astype(float), codebook.astype(float), "correlation")
    assert_allclose(sf.Map(GRID, codebook, "correlation").distances(X), expected, atol=2e-6)


@pytest.mark.parametrize("feature_count", [12, 70])
def test_distances_missing_values_match_pairwise_complete_correlation(feature_count):
    codebook, X = np.split(make_blobs(76, feature_count), [GRID.units])
    X, scale = add_missing_values(X), np.arange(feature_count) % 4
    vectors = (np.vstack([codebook, X]) * scale)[:, scale > 0]
    expected = 1 - pd.DataFrame(vectors.T).corr().to_numpy()[GRID.units :, : GRID.units]
    som = sf.Map(GRID, codebook, "correlation", feature_scale=scale)
    assert_allclose(som.distances(X), expected, atol=1e-12)


def test_distances_constant_row_has_no_winner_and_constant_unit_is_uncorrelated():
    som = sf.Map(sf.Grid(1, 2), [[0.1, 0.1, 0.1], [1, 2, 3]], "correlation")
    X = [[0.1, 0.1, 0.1], [5, np.nan, np.nan], [3, 2, 1], [1, np.nan, 9]]
    assert_array_equal(som.predict(X), [-1, -1, 0, 1])
    assert_allclose(som.distances(X)[2:], [[1, 2], [1, 0]], atol=1e-15)
    assert_array_equal(sf.train_online(som, X, order=[0, 1]).codebook, som.codebook)


def make_initial_map(X):
    return sf.initialize(X, GRID, "sample", metric="correlation")


def train_incrementally(X):
    trainer = sf.IncrementalTrainer(GRID, metric="correlation")
    for part in np.array_split(X, 8):
        trainer.partial_fit(part)
    return trainer.map


TRAINERS = {
    "train": lambda X: sf.train(X, GRID, metric="correlation"),
    "refine": lambda X: sf.refine(make_initial_map(X), X),
    "train_batch": lambda X: sf.train_batch(make_initial_map(X), X),
    "compete": lambda X: sf.compete(make_initial_map(X), X),
    "train_online": lambda X: sf.train_online(make_initial_map(X), X),
    "incremental": train_incrementally,
    "lvq": lambda X: lvq.train(
        lvq.initialize(X, y := make_profiles()[1], 8, metric="correlation"), X, y
    ),
}


@pytest.mark.parametrize("missing_fraction", [0, 0.05])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_training_separates_shapes_despite_offsets(trainer, missing_fraction):
    X, shapes = make_profiles()
    som = TRAINERS[trainer](add_missing_values(X, missing_fraction))
    winners = som.predict(X)
    majority_shapes = pd.Series(shapes).groupby(winners).transform(lambda s: s.mode()[0])
    assert adjusted_rand_score(shapes, majority_shapes) > 0.98
    assert som.quantization_error(X) < 0.05


@pytest.mark.parametrize(
    "convert",
    [csr_array, lambda X: sf.Chunks(np.array_split(X, 3)), lambda X: da.from_array(X, 150)],
)
def test_train_batch_result_is_independent_of_source(convert):
    X = make_profiles()[0]
    X[abs(X) < 1] = 0
    expected = sf.train_batch(make_initial_map(X), X)
    assert_allclose(
        sf.train_batch(make_initial_map(X), convert(X)).codebook, expected.codebook, atol=1e-12
    )


def test_load_restores_correlation_metric(tmp_path):
    X = make_profiles()[0]
    make_initial_map(X).save(tmp_path / "map.npz")
    assert_array_equal(sf.load(tmp_path / "map.npz").distances(X), make_initial_map(X).distances(X))
