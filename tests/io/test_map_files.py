"""Stored map files still load, and a corrupt file is never misread."""

import io
import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf

STORED_DIRECTORY = Path(__file__).with_name("stored_maps")
CODEBOOK = np.array([[i, i * i, np.nan] for i in range(6)])
MANHATTAN = sf.Hooks(distance=lambda x, w: float(np.abs(x - w).sum()))


def test_load_v1_without_optional_fields_uses_defaults():
    som = sf.load(STORED_DIRECTORY / "v1_plain.npz")
    assert (som.grid, som.metric) == (sf.Grid(2, 3, "hex"), "euclidean")
    assert_array_equal(som.codebook, CODEBOOK[:, :2].astype("f4"), strict=True)
    assert (som.feature_scale, som.feature_names, som.labels) == (None, None, None)
    assert som.history == sf.History()


def test_load_v1_restores_all_optional_fields():
    som = sf.load(STORED_DIRECTORY / "v1_full.npz")
    assert som.grid == sf.Grid(3, 2, "rect", wrap=True, diagonals=False)
    assert (som.metric, som.feature_names) == ("cosine", ("a", "größe", "empty"))
    assert_array_equal(som.codebook, CODEBOOK, strict=True)
    assert_array_equal(som.feature_scale, [2, 0.5, 0])
    assert som.labels.tolist() == ["x", None, "ÿ", "x", "", None]
    assert som.history == sf.History((3.0, 2.0), (0.5, 0.25), (9.5,), 2.5, 0.375)


def test_load_v2_restores_statistics():
    statistics = sf.load(STORED_DIRECTORY / "v2_statistics.npz").statistics
    assert {name: np.asarray(value).tolist() for name, value in vars(statistics).items()} == {
        "hits": [3, 2, 0],
        "edges": [[0, 1], [1, 2]],
        "edge_weights": [1.5, 0.25],
        "spreads": [0.5, 0.125, 0],
        "effective_row_count": 5,
    }


def test_load_v1_requires_hooks_and_restores_numeric_labels():
    with pytest.raises(ValueError, match="distance"):
        sf.load(STORED_DIRECTORY / "v1_hooks.npz")
    som = sf.load(STORED_DIRECTORY / "v1_hooks.npz", hooks=MANHATTAN)
    assert som.winners([[2.0, 1.0]])[1].item() == 1
    assert som.labels.tolist() == [7, 7, None, -1, 0, 3]


def test_incremental_trainer_load_v1_resumes():
    rows = np.linspace(0, 1, 4000).reshape(-1, 2)
    trainer = sf.IncrementalTrainer.load(STORED_DIRECTORY / "v1_incremental.npz")
    initial_qe = trainer.map.quantization_error(rows + 1)
    trainer.partial_fit(rows + 1)
    assert trainer.map.grid == sf.Grid(2, 3)
    assert trainer.map.quantization_error(rows + 1) < initial_qe


def test_checkpoint_v1_resumes(tmp_path):
    """The stored checkpoint comes from the same call, stopped after two epochs."""
    rows = (np.arange(120) ** 2 % 101 / 128).reshape(-1, 2)
    initial_map, epochs = sf.Map(sf.Grid(2, 3), rows[:6]), []
    options = {"epochs": 4, "radius": sf.Linear(2, 0.5), "track": True}
    path = shutil.copy(STORED_DIRECTORY / "v1_checkpoint.npz", tmp_path)
    som = sf.train_batch(
        initial_map,
        rows,
        checkpoint=path,
        callback=lambda progress: epochs.append(progress.done),
        **options,
    )
    expected = sf.train_batch(initial_map, rows, **options)
    assert epochs == [3, 4]
    assert_allclose(som.codebook, expected.codebook, rtol=1e-12)
    assert_allclose(som.history.qe, expected.history.qe, rtol=1e-12)


def corrupt_bytes(valid_bytes, rng):
    data = bytearray(valid_bytes)
    for _ in range(rng.integers(1, 4)):
        offset, length = int(rng.integers(len(data) + 1)), int(rng.integers(1, 9))
        match rng.integers(8):
            case 0:
                del data[offset:]
            case 1:
                del data[offset : offset + length]
            case 2:
                data[offset:offset] = rng.bytes(length)
            case 3:
                data[offset : offset + length] = b"\xff" * length
            case _:
                data[offset : offset + 1] = rng.bytes(1)
    return data


def test_load_damaged_file_returns_intact_map_or_error_with_path(tmp_path):
    """SOMFORGE_FUZZ_SECONDS sets the minimum duration."""
    valid_bytes, path = (STORED_DIRECTORY / "v1_full.npz").read_bytes(), tmp_path / "damaged.npz"
    expected = sf.load(STORED_DIRECTORY / "v1_full.npz")
    rng = np.random.default_rng(0)
    deadline = time.monotonic() + float(os.environ.get("SOMFORGE_FUZZ_SECONDS", 0))
    attempt_count, messages = 0, set()
    while attempt_count < 600 or time.monotonic() < deadline:
        attempt_count += 1
        path.write_bytes(corrupt_bytes(valid_bytes, rng))
        try:
            som = sf.load(path)
        except ValueError as error:
            messages.add(str(error).split(":")[0])
            continue
        assert_array_equal(som.codebook, expected.codebook)
        assert_array_equal(som.feature_scale, expected.feature_scale)
        assert som.labels.tolist() == expected.labels.tolist()
        for name in ("grid", "metric", "feature_names", "history"):
            assert getattr(som, name) == getattr(expected, name)
    assert messages <= {f"{path} is truncated or corrupt", f"{path} is not a somforge map"}
    assert f"{path} is truncated or corrupt" in messages


def write_with_replaced_member(name, content, path, compression=zipfile.ZIP_STORED):
    with (
        zipfile.ZipFile(STORED_DIRECTORY / "v1_plain.npz") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for member in old.namelist():
            new.writestr(member, content if member == name else old.read(member), compression)


def make_npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("codebook.npy", lambda: make_npy_header((6, 10**12)), "codebook"),
        ("codebook.npy", lambda: make_npy_header((6, 10**6)) + bytes(48 * 10**6), "expands"),
        ("rows.npy", lambda: make_npy_header(()).replace(b"<f8", b"<i8") + b"\1" * 8, "limit"),
    ],
    ids=["wrong header shape", "zip bomb", "grid above limit"],
)
def test_load_oversized_file_is_rejected_before_allocation(name, content, message, tmp_path):
    write_with_replaced_member(name, content(), tmp_path / "oversized.npz", zipfile.ZIP_DEFLATED)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            sf.load(tmp_path / "oversized.npz")
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


# SIGPROF terminates the process if one call exceeds 1 s of CPU time.
MEMORY_LIMIT_SCRIPT = """
import resource, signal, sys, numpy as np, somforge as sf
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
for call in sys.argv[1:]:
    signal.setitimer(signal.ITIMER_PROF, 1)
    try:
        eval(call)
    except (ValueError, MemoryError) as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce RLIMIT_AS")
def test_sizes_above_limits_are_rejected_within_time_and_memory_budget(tmp_path):
    write_with_replaced_member(
        "rows.npy", make_npy_header(()).replace(b"<f8", b"<i8") + b"\1" * 8, tmp_path / "grid"
    )
    write_with_replaced_member("codebook.npy", make_npy_header((6, 10**12)), tmp_path / "codebook")
    expected_messages = {
        "sf.Grid(2049, 2048)": "limit",
        "sf.Grid(2**62, 2**62)": "limit",
        "sf.train(np.ones((3, 10**6)), sf.Grid(2048, 2048))": "takes 33554.4 GB",
        "sf.initialize(np.ones((3, 50)), sf.Grid(2048, 2048))": "takes 1.7 GB",
        "sf.Map(sf.Grid(2048, 2048), np.broadcast_to(1.0, (2**22, 50)))": "takes 1.7 GB",
        "sf.load('grid')": "limit",
        "sf.load('codebook')": "does not hold an array",
    }
    command = [sys.executable, "-c", MEMORY_LIMIT_SCRIPT, *expected_messages]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    stdout = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    for line, message in zip(stdout.splitlines(), expected_messages.values(), strict=True):
        assert message in line


def test_save_killed_during_write_preserves_existing_file(tmp_path):
    path = tmp_path / "map.npz"
    path.write_bytes(old := (STORED_DIRECTORY / "v1_plain.npz").read_bytes())
    # Exceeding RLIMIT_FSIZE kills the process in the middle of a write.
    script = """
import resource, signal, sys, numpy as np, somforge as sf
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
sf.Map(sf.Grid(50, 50), np.ones((2500, 20))).save(sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == old
