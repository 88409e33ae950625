"""A map is immutable, and round-trips through files, pickles and copies."""

import copy
import io
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import somforge as sf
from somforge import lvq
from support.problems import make_blobs

X = make_blobs(200, 4)
FRAME = pd.DataFrame(X, columns=["a", "größe", "c d", ""]).assign(empty=np.nan)


def make_default_map():
    return sf.train(X.astype("f4"), sf.Grid(4, 3, "hex", wrap=True)), X


def make_map_with_all_options():
    grid = sf.Grid(3, 5, "rect", diagonals=False)
    initial_map = sf.initialize(FRAME, grid, metric="cosine", feature_scale=[1, 2, 0, 0.5, 1])
    return sf.train_online(initial_map, FRAME, steps=100, track=True), FRAME


def save_and_load(som, directory):
    som.save(directory / "map.npz")
    return sf.load(directory / "map.npz")


@pytest.mark.parametrize("make_map", [make_default_map, make_map_with_all_options])
@pytest.mark.parametrize(
    "clone",
    [
        save_and_load,
        lambda som, _: pickle.loads(pickle.dumps(som)),
        lambda som, _: copy.deepcopy(som),
    ],
    ids=["file", "pickle", "deepcopy"],
)
def test_map_round_trip_preserves_state(make_map, clone, tmp_path):
    som, rows = make_map()
    other = clone(som, tmp_path)
    assert (other.grid, other.metric) == (som.grid, som.metric)
    assert other.feature_names == som.feature_names
    assert other.history.running_qe == som.history.running_qe
    assert_array_equal(other.history.qe, som.history.qe)
    assert_array_equal(other.codebook, som.codebook, strict=True)
    assert_array_equal(other.winners(rows, k=2), som.winners(rows, k=2))
    assert not other.codebook.flags.writeable


def test_load_and_predict_in_new_process_need_only_numpy(tmp_path):
    som, _ = make_default_map()
    som.save(tmp_path / "map.npz")
    np.save(tmp_path / "X.npy", X)
    script = """
import sys, numpy as np
before = set(sys.modules)
import somforge as sf
np.save("winners.npy", sf.load("map.npz").predict(np.load("X.npy")))
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    imported = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert set(imported.split()) - {"numpy"} == {"somforge"}
    assert_array_equal(np.load(tmp_path / "winners.npy"), som.predict(X))


def test_save_uses_exact_file_name_and_no_pickle(tmp_path):
    som, _ = make_map_with_all_options()
    som.save(str(tmp_path / "no suffix"))
    assert os.listdir(tmp_path) == ["no suffix"]
    with np.load(tmp_path / "no suffix", allow_pickle=False) as file:
        assert_array_equal(dict(file)["codebook"], som.codebook)


def test_save_failure_preserves_existing_file(tmp_path):
    resource = pytest.importorskip("resource")
    som, path = make_default_map()[0], tmp_path / "map.npz"
    som.save(path)
    larger = sf.Map(sf.Grid(50, 50), make_blobs(2500, 20))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            larger.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == ["map.npz"]
    assert_array_equal(sf.load(path).codebook, som.codebook)


def serialize_to_bytes(save, *args, **arrays):
    save(buffer := io.BytesIO(), *args, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda valid_bytes: b"",
        lambda valid_bytes: b"1,2,3\n",
        lambda valid_bytes: valid_bytes[: len(valid_bytes) // 2],
        lambda valid_bytes: serialize_to_bytes(np.save, X),
        lambda valid_bytes: serialize_to_bytes(np.savez, X=X),
    ],
    ids=["empty", "text", "truncated", "npy", "another npz"],
)
def test_load_invalid_file_error_names_file(corrupt, tmp_path):
    path = tmp_path / "broken.npz"
    make_default_map()[0].save(path)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(ValueError, match=r"broken\.npz"):
        sf.load(path)


def test_load_rejects_newer_format_version(tmp_path):
    make_default_map()[0].save(tmp_path / "map.npz")
    with np.load(tmp_path / "map.npz") as file:
        np.savez(tmp_path / "later.npz", **{**file, "version": 99})
    with pytest.raises(ValueError, match="99"):
        sf.load(tmp_path / "later.npz")


def test_map_labels_are_validated_like_row_labels():
    som = sf.Map(sf.Grid(1, 3), np.eye(3), labels=["a", np.nan, None])
    assert som.labels.tolist() == ["a", None, None]
    for labels, message in [(["a", 1, 2], "labels mixes"), (["a"], "each of 3 units")]:
        with pytest.raises(ValueError, match=message):
            som.replace(labels=labels)


def test_map_is_immutable():
    codebook, scale = X[:6].copy(), np.ones(4)
    som = sf.Map(sf.Grid(2, 3), codebook, feature_scale=scale)
    codebook[:] = scale[:] = 0
    assert_array_equal(som.codebook, X[:6])
    assert_array_equal(som.feature_scale, 1)
    with pytest.raises(ValueError, match="read-only"):
        som.codebook[0, 0] = 1
    for name in ("codebook", "grid", "metric"):
        with pytest.raises(AttributeError):
            setattr(som, name, None)


def test_codebook_array_outlives_map():
    codebook = sf.Map(sf.Grid(10, 20), X).codebook
    others = [sf.Map(sf.Grid(10, 20), X + 1) for _ in range(5)]
    assert_array_equal(codebook, X)
    assert_array_equal(others[0].codebook, X + 1)


@pytest.mark.parametrize("trainer", [sf.train_online, sf.train_batch, sf.compete])
def test_trainers_do_not_modify_arguments(trainer):
    rows, weights = X.copy(), np.full(200, 2.0)
    initial_map = sf.Map(sf.Grid(2, 3), X[:6])
    winners = initial_map.predict(X)
    assert not np.array_equal(trainer(initial_map, rows, sample_weight=weights).codebook, X[:6])
    assert_array_equal(initial_map.codebook, X[:6])
    assert_array_equal(initial_map.predict(X), winners)
    assert_array_equal(rows, X)
    assert_array_equal(weights, 2)


NAMED_FRAME = pd.DataFrame(X, columns=list("abcd"))
MAP_FACTORIES = {
    "train": lambda scale: sf.train(NAMED_FRAME, feature_scale=scale),
    "initialize": lambda scale: sf.initialize(NAMED_FRAME, sf.Grid(2, 2), feature_scale=scale),
    "Map": lambda scale: sf.Map(sf.Grid(2, 2), NAMED_FRAME[:4], feature_scale=scale),
    "lvq": lambda scale: lvq.initialize(NAMED_FRAME, X[:, 0] > X[:, 0].mean(), feature_scale=scale),
    "incremental": lambda scale: (
        copy.deepcopy(sf.IncrementalTrainer(sf.Grid(2, 2), feature_scale=scale))
        .partial_fit(NAMED_FRAME)
        .map
    ),
}


@pytest.mark.parametrize("make_map", MAP_FACTORIES.values(), ids=MAP_FACTORIES)
def test_feature_scale_series_is_matched_by_name(make_map):
    scale = {"d": 4, "b": 2, "a": 1, "c": 3}
    som = make_map(pd.Series(scale))
    assert dict(zip(som.feature_names, som.feature_scale, strict=True)) == scale
    assert make_map(pd.Series([4, 2, 1, 3])).feature_scale.tolist() == [4, 2, 1, 3]
    with pytest.raises(ValueError, match="not the map's features"):
        make_map(pd.Series(scale).rename({"a": "z"}))


def test_replace_codebook_dataframe_is_matched_by_name():
    som = sf.Map(sf.Grid(2, 2), NAMED_FRAME[:4])
    assert_array_equal(som.replace(codebook=NAMED_FRAME.iloc[4:8, ::-1]).codebook, X[4:8])
