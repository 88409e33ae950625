"""The quality of the default algorithm on held-out, weighted and incomplete rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.impute import KNNImputer

import somforge as sf
from somforge import reference
from somforge.estimators import SOM
from support.problems import make_blobs

SEEDS = range(5)
every_seed = pytest.mark.parametrize("seed", SEEDS)


def split_rows(X):
    return np.split(X[np.random.default_rng(0).permutation(len(X))], [len(X) - len(X) // 5])


@pytest.fixture(scope="module")
def letter(data_directory):
    return split_rows(np.load(data_directory / "data" / "real" / "letter.npz")["X"].astype("f4"))


def load_small_dataset(name):
    if name == "noise":
        return np.split(np.random.default_rng(0).normal(size=(2300, 20)), [300])
    if name == "digits":
        return split_rows(load_digits().data.astype("f4"))
    X = load_wine().data
    return split_rows((X - X.mean(axis=0)) / X.std(axis=0))


@pytest.mark.parametrize("name", ["noise", "digits", "wine"])
def test_train_te_gap_is_close_to_that_of_batch(name):
    X, held_out = load_small_dataset(name)
    side = round((5 * len(X) ** 0.5) ** 0.5)
    grid, radius = sf.Grid(side, side, "rect"), sf.Exponential(side / 3, 0.6)
    maps = [sf.train_batch(sf.initialize(X, grid), X, epochs=30, radius=radius)]
    maps += [sf.train(X, grid, seed=seed) for seed in SEEDS]
    gaps = [som.topographic_error(held_out) - som.topographic_error(X) for som in maps]
    assert np.mean(gaps[1:]) <= gaps[0] + 0.05


def test_train_held_out_qe_falls_as_grid_grows(letter):
    X, held_out = letter
    maps = (sf.train(X, sf.Grid(side, side, "rect")) for side in (10, 20, 30, 40, 50, 64))
    assert (np.diff([som.quantization_error(held_out) for som in maps]) < 0).all()


def test_train_held_out_qe_falls_as_rows_grow():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((205_000, 16), np.float32)
    X += rng.normal(0, 5, (200, 16)).astype("f4")[rng.integers(200, size=len(X))]
    few, many = (sf.train(X[:count]).quantization_error(X[-5000:]) for count in (16_000, 200_000))
    assert many < few


@every_seed
@pytest.mark.parametrize("pareto_shape", [None, 1, 0.7])
def test_train_weighted_qe_matches_batch_for_skewed_weights(seed, pareto_shape):
    rng, grid = np.random.default_rng(seed), sf.Grid(12, 12)
    X = rng.standard_normal((100_000, 4), np.float32)
    if pareto_shape is None:
        weights = np.where(np.arange(len(X)) < 100, len(X) / 100, 1)
    else:
        weights = rng.pareto(pareto_shape, len(X))
    batch = sf.train_batch(sf.initialize(X, grid), X, sample_weight=weights)
    som = sf.train(X, grid, sample_weight=weights, seed=seed)
    qe, batch_qe = (each.quantization_error(X, sample_weight=weights) for each in (som, batch))
    assert qe <= 1.05 * batch_qe


def test_train_skewed_weights_give_same_map_from_chunks():
    X, weights = make_blobs(60_000, 3, "f4"), np.random.default_rng(0).pareto(1, 60_000)
    chunks = sf.Chunks(np.array_split(X, 5))
    maps = [sf.train(rows, sf.Grid(5, 5), sample_weight=weights) for rows in (X, chunks)]
    assert_allclose(maps[0].codebook, maps[1].codebook, atol=1e-3)


def compute_rms_error(imputed, complete, is_missing):
    return np.sqrt(np.nanmean((imputed - complete)[is_missing] ** 2))


@pytest.mark.parametrize("seed", range(6))
def test_impute_missing_blocks_is_close_to_knn(seed):
    rng = np.random.default_rng(seed)
    complete = rng.normal(0, 3, (6, 10))[rng.integers(6, size=900)] + rng.normal(0, 0.5, (900, 10))
    X = complete.copy()
    X[::2, :3] = X[1::2, 7:] = np.nan
    error, knn_error = (
        compute_rms_error(imputed, complete, np.isnan(X))
        for imputed in (sf.train(X, seed=seed).impute(X), KNNImputer().fit_transform(X))
    )
    assert error < 1.5 * knn_error


@every_seed
def test_impute_mostly_missing_rows_is_no_worse_than_column_means(letter, seed):
    complete = letter[0][:5000]
    is_missing = np.random.default_rng(seed).random(complete.shape) < 0.8
    X = np.where(is_missing, np.nan, complete)
    error, mean_error = (
        compute_rms_error(imputed, complete, is_missing)
        for imputed in (sf.train(X, seed=seed).impute(X), np.nanmean(X, axis=0))
    )
    assert error <= mean_error


def test_impute_default_matches_reference():
    X = make_blobs(300, 6)
    X[np.random.default_rng(0).random(X.shape) < 0.5] = np.nan
    som = sf.train(X, sf.Grid(6, 7), feature_scale=np.arange(1, 7))
    expected = reference.impute_posterior_mean(
        som.codebook, som.statistics.hits, X, feature_scale=som.feature_scale
    )
    assert_allclose(som.impute(X), expected, atol=1e-5)
    assert_array_equal(som.replace(statistics=None).impute(X), som.impute(X, k=1))


@every_seed
@pytest.mark.parametrize(("topology", "chunk_size"), [(1, 4000), (1, 100), (0, 500)])
def test_partial_fit_on_same_distribution_keeps_held_out_qe(seed, topology, chunk_size):
    X, more_rows, held_out = np.split(make_blobs(12_000, 8, "f4"), 3)
    som = sf.train(X, sf.Grid(12, 12), topology=topology, seed=seed)
    trainer = sf.IncrementalTrainer(start=som)
    for chunk in np.split(more_rows, len(more_rows) // chunk_size):
        trainer.partial_fit(chunk)
    (qe, te), (initial_qe, initial_te) = trainer.map.errors(held_out), som.errors(held_out)
    assert qe <= 1.005 * initial_qe
    assert te <= initial_te + 0.03


def test_estimator_partial_fit_after_fit_keeps_held_out_qe():
    X, more_rows, held_out = np.split(make_blobs(12_000, 8, "f4"), 3)
    estimator = SOM(random_state=0).fit(X)
    initial_qe = estimator.map_.quantization_error(held_out)
    assert estimator.partial_fit(more_rows).map_.quantization_error(held_out) <= 1.005 * initial_qe


@every_seed
@pytest.mark.parametrize("lattice", ["rect", "hex"])
def test_refine_pca_plane_lowers_qe_without_topographic_errors(seed, lattice):
    rng = np.random.default_rng(seed)
    X = rng.normal(0, 10, (5, 2))[rng.integers(5, size=4000)] + rng.normal(0, 0.5, (4000, 2))
    X, held_out = np.split(X, [3000])
    plane = sf.initialize(X, sf.Grid(10, 10, lattice))
    qe, te = sf.refine(plane, X, seed=seed).errors(held_out)
    assert qe < plane.quantization_error(held_out)
    assert te <= plane.topographic_error(held_out) == 0
