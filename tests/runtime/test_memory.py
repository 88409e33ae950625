"""Scratch memory is small: never rows x units, units x units or a copy of the input."""

import ctypes
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import somforge as sf
from support.problems import make_blobs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")


def measure_peak_megabytes(call):
    """The increase in peak resident memory during `call`."""

    def read_peak():
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    ctypes.CDLL(None).malloc_trim(0)  # memory that earlier tests freed would hide this call's
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = read_peak()
    call()
    return read_peak() - before


def run_all_methods(X, grid):
    options = {"n_threads": 2}
    initial_map = sf.initialize(X, grid, **options)
    som = sf.train_batch(initial_map, X, epochs=1, **options)
    sf.train_online(som, X, steps=100, **options)
    for scope in ("all", "adjacent"):
        sf.compete(som, X, max_rounds=1, scope=scope, **options)
    som.predict(X, **options)
    som.topographic_error(X, **options)


def test_measure_peak_megabytes_detects_allocation():
    assert 55 < measure_peak_megabytes(lambda: np.ones(60 * 2**20, np.uint8)) < 65


@pytest.mark.parametrize(("row_count", "side"), [(200_000, 50), (100, 200)])
def test_memory_many_rows_or_units_is_bounded(row_count, side):
    X = make_blobs(row_count, 8, "f4")
    assert measure_peak_megabytes(lambda: run_all_methods(X, sf.Grid(side, side))) < 50


def test_train_batch_nonseparable_neighborhood_allocates_no_pair_table():
    X = make_blobs(100, 8, "f4")
    initial_map, cubic = sf.initialize(X, sf.Grid(200, 200)), sf.Gaussian(p=3)
    assert (
        measure_peak_megabytes(lambda: sf.train_batch(initial_map, X, epochs=1, neighborhood=cubic))
        < 50
    )


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_memory_contiguous_floats_are_not_copied(dtype):
    X = np.tile(make_blobs(1000, 100, dtype), (800 // np.dtype(dtype).itemsize, 1))
    assert measure_peak_megabytes(lambda: run_all_methods(X, sf.Grid(4, 4))) < X.nbytes / 2**20 / 2


@pytest.mark.parametrize("method", ["pca", "sample", "uniform"])
def test_initialize_few_wide_rows_allocates_few_codebooks(method):
    """The rows are 80 MB, and the codebook 10 MB."""
    X = np.tile(make_blobs(200, 100, "f4"), 1000)
    assert measure_peak_megabytes(lambda: sf.initialize(X, sf.Grid(5, 5), method, n_threads=2)) < 50


def test_predict_float32_rows_on_float64_map_converts_by_block():
    X = np.tile(make_blobs(1000, 100, "f4"), (200, 1))
    som = sf.Map(sf.Grid(4, 4), X[:16].astype("f8"))
    assert measure_peak_megabytes(lambda: som.predict(X, n_threads=2)) < 10
    assert measure_peak_megabytes(lambda: sf.train_batch(som, X, epochs=1, n_threads=2)) < 10


def test_train_on_cytof_allocates_under_50_megabytes(data_directory):
    X = np.arcsinh(np.load(data_directory / "data" / "real" / "cytof_bcrxl.npz")["X"] / 5)
    assert measure_peak_megabytes(lambda: sf.train(X, sf.Grid(50, 50), n_threads=2)) < 50


def test_predict_memory_map_past_int32_range_reads_last_row(tmp_path):
    """The file is sparse, so it uses no disk space."""
    X = np.memmap(tmp_path / "rows", np.uint8, "w+", shape=(2**21 + 1, 1024))
    X[-1] = 200
    som = sf.Map(sf.Grid(1, 2), np.repeat([[0], [255]], 1024, axis=1).astype("f4"))
    assert list(np.flatnonzero(som.predict(X))) == [2**21]
