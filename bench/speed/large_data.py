"""Speed and memory on sparse, on-disk, distributed and streamed data.

python -m bench.speed.large_data [sparse wide file slices dask stream]
"""

import argparse
import pickle
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse

import somforge as sf
from bench.common import datasets, peers
from bench.common.report import format_versions
from bench.common.runner import Implementation, Runner
from bench.common.timing import measure_best_time, read_memory_megabytes, run_traced

EPOCHS = 10
FEATURES = 24
BLOCK_ROWS = 1_000_000
GRID = sf.Grid(30, 30, "rect")
SPARSE_SIDE = 20
SPARSE_GRID = sf.Grid(SPARSE_SIDE, SPARSE_SIDE, "rect")
SPARSE_RADIUS = sf.Exponential(SPARSE_SIDE / 4, SPARSE_SIDE / 4 * 0.1**0.9)


def call_in_new_process(function, *arguments):
    with Runner() as runner:
        return runner.call_in_worker("somforge", function, *arguments)


def measure_peak_private_megabytes(call):
    """Return the peak of RssAnon, which excludes file pages, sampled every 2 ms during `call`."""
    peaks, done = [], threading.Event()

    def sample_memory():
        while not done.wait(0.002) or not peaks:
            peaks.append(read_memory_megabytes("RssAnon"))

    sampler = threading.Thread(target=sample_memory)
    sampler.start()
    try:
        call()
    finally:
        done.set()
        sampler.join()
    return max(peaks)


def load_documents():
    """classic3 as float32 rows of norm 1, or generated rows of its shape."""
    path = datasets.REAL_DATA_DIRECTORY / "classic3.npz"
    if path.exists():
        name, X = "classic3", scipy.sparse.load_npz(path)
    else:
        name, X = "generated", scipy.sparse.random(3891, 4303, 0.0105, "csr", random_state=0)
    X = scipy.sparse.csr_matrix(X, dtype=np.float32)
    X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1).A1), np.diff(X.indptr))
    return name, X


def prepare_sparse_batch(case, to_dense):
    X, codebook = case
    rows, options = X.toarray() if to_dense else X, {"epochs": EPOCHS, "radius": SPARSE_RADIUS}
    return lambda: sf.train_batch(sf.Map(SPARSE_GRID, codebook), rows, **options).codebook


def prepare_fastersom(case, batch_size):
    X, codebook = case
    options = {"init": codebook, "sigma_initial": SPARSE_RADIUS.start, "batch_size": batch_size}
    return partial(peers.train_fastersom, X.toarray(), SPARSE_SIDE, n_epochs=EPOCHS, **options)


def prepare_sparse_som(case, std):
    """sparse-som's Gaussian has standard deviation std * r, and is truncated at r."""
    from sparse_som import BSom, cooling, topology

    X, codebook = case
    radii = SPARSE_RADIUS.start / std, SPARSE_RADIUS.end / std

    def train_sparse_peer():
        som = BSom(SPARSE_SIDE, SPARSE_SIDE, X.shape[1], topology.RECT)
        som.codebook = codebook.reshape(SPARSE_SIDE, SPARSE_SIDE, -1).copy()
        som.train(X, EPOCHS, *radii, std, cooling.EXPONENTIAL)
        return som.codebook.reshape(codebook.shape).copy()

    return train_sparse_peer


def report_sparse():
    name, X = load_documents()
    print(f"{name}, {SPARSE_SIDE} x {SPARSE_SIDE}, {EPOCHS} batch epochs from sampled rows")
    print(format_versions(["fastersom", "sparse-som"]))
    implementations = [
        Implementation("somforge", prepare_sparse_batch, (False,)),
        Implementation("somforge, dense", prepare_sparse_batch, (True,), library="somforge"),
        Implementation("fastersom", prepare_fastersom, (1024, 4096)),
        Implementation("sparse-som", prepare_sparse_som, (0.3, 1)),
    ]
    codebook = datasets.sample_rows(X.toarray(), SPARSE_GRID.units)
    with Runner(repetition_count=2) as runner:
        measurements = runner.compare_implementations(implementations, (X, codebook))
    for name, measurement in measurements.items():
        ratio = measurement.seconds / measurements["somforge"].seconds
        qe = sf.Map(SPARSE_GRID, measurement.result).quantization_error(X)
        print(f"  {name:18} {measurement.seconds * 1000:7.1f} ms  {ratio:5.1f}x  QE {qe:.4f}")


def measure_wide():
    size, entries_per_row = 100_000, 100
    rng = np.random.default_rng(0)
    columns = rng.integers(size, size=size * entries_per_row, dtype=np.int32)
    row_offsets = np.arange(size + 1, dtype=np.int32) * entries_per_row
    X = scipy.sparse.csr_array((rng.random(len(columns), np.float32), columns, row_offsets))
    grid = sf.Grid(10, 10)
    for name, call in {
        "train": lambda: sf.train(X, grid),
        "initialize, train_batch": lambda: sf.train_batch(sf.initialize(X, grid), X),
    }.items():
        seconds = run_traced(call)[1]
        peak = read_memory_megabytes()
        print(f"  {name:24} {seconds:5.1f} s, whole process {peak:.0f} MB", flush=True)


def report_wide():
    print("100,000 x 100,000 at 0.1 %, unsorted indices, 10 x 10", flush=True)
    call_in_new_process(measure_wide)


def generate_shifted_copies(block, count):
    """Yield nearly identically distributed blocks. Shifting is much faster than sampling."""
    return (block + np.float32(index * 1e-3) for index in range(count))


def make_block():
    return datasets.make_clusters(BLOCK_ROWS, FEATURES)


def make_rows(block_count):
    return np.concatenate([*generate_shifted_copies(make_block(), block_count)])


def measure_epoch_seconds(som, X, repeats=2):
    call = partial(sf.train_batch, som, X, epochs=2, radius=1)
    return min(measure_best_time(call, 0) for _ in range(repeats)) / 2


def measure_file(path):
    X = np.load(path, mmap_mode="r")
    maps, start_time = [], time.perf_counter()
    peak = measure_peak_private_megabytes(lambda: maps.append(sf.train(X, GRID)))
    print(f"  train: {time.perf_counter() - start_time:.1f} s, {peak:.0f} MB of private memory")
    peak = measure_peak_private_megabytes(lambda: sf.train_batch(maps[0], X, epochs=1))
    print(f"  train_batch: {peak:.0f} MB of private memory")
    mapped, loaded = measure_epoch_seconds(maps[0], X), measure_epoch_seconds(maps[0], np.array(X))
    print(f"  epoch: {mapped:.2f} s, in memory {loaded:.2f} s: {loaded / mapped:.0%}", flush=True)


def report_file(block_count=42):
    print(
        f"A {block_count * BLOCK_ROWS * FEATURES * 4 / 1e9:.1f} GB memory map, 30 x 30", flush=True
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "rows.npy")
        X = np.lib.format.open_memmap(path, "w+", np.float32, (block_count * BLOCK_ROWS, FEATURES))
        for index, block in enumerate(generate_shifted_copies(make_block(), block_count)):
            X[index * BLOCK_ROWS : (index + 1) * BLOCK_ROWS] = block
        X.flush()
        del X
        call_in_new_process(measure_file, path)


def report_slices(block_count=4):
    import h5py
    import zarr

    print(f"An epoch over {block_count} million rows in cached files, 30 x 30")
    X = make_rows(block_count)
    som = sf.train(X, GRID)
    with (
        tempfile.TemporaryDirectory() as directory,
        h5py.File(Path(directory, "rows.h5"), "w") as hdf5,
    ):
        layout = {"chunks": (100_000, FEATURES), "compressors": None}
        sources = {
            "in memory": X,
            "Chunks of 10,000": sf.Chunks(np.split(X, len(X) // 10_000)),
            "HDF5": hdf5.create_dataset("X", data=X),
            "Zarr": zarr.create_array(Path(directory, "rows.zarr"), data=X, **layout),
        }
        times = {name: measure_epoch_seconds(som, source, 3) for name, source in sources.items()}
    for name, seconds in times.items():
        print(f"  {name:18} {seconds:.3f} s  {times['in memory'] / seconds:.0%}")


def measure_local_epoch_seconds(som, block_count):
    return measure_epoch_seconds(som, make_rows(block_count))


def report_dask(block_count=20):
    import dask.array as da
    import distributed
    import psutil
    from dask import delayed

    print(f"{block_count} million rows of {FEATURES} features, 30 x 30, two one-thread workers")
    som = sf.train(make_block(), GRID)
    local = call_in_new_process(measure_local_epoch_seconds, som, block_count)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster),
    ):
        delayed_block = delayed(datasets.make_clusters)(BLOCK_ROWS, FEATURES)
        block = da.from_delayed(delayed_block, (BLOCK_ROWS, FEATURES), np.float32)
        X = da.concatenate([*generate_shifted_copies(block, block_count)]).persist()
        distributed.wait(X)
        seconds = measure_epoch_seconds(som, X)
        before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        sf.train_batch(som, X, epochs=1)
        sent = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
    print(f"  epoch: {seconds:.3f} s, in process {local:.3f} s: {local / seconds:.0%}")
    print(f"  sent per epoch, all traffic on loopback: {sent / 1e6:.2f} MB")
    print(f"  of which a map is {len(pickle.dumps(som)) / 1e3:.0f} kB")


def report_stream(chunk_row_count=1000):
    print(f"IncrementalTrainer vs. train: chunks of {chunk_row_count}, QE and TE on held-out rows")
    for name in ("letter", "cytof"):
        data = datasets.load_dataset(name)
        X, held_out = datasets.split_rows(data.X)
        grid = sf.Grid(data.side, data.side)
        baseline = sf.train(X, grid)
        print(
            "  {:7} {:20} QE {:.4f} TE {:.3f}".format(
                data.name, "train", *baseline.errors(held_out)
            )
        )
        for order, rows in {"shuffled": X, "sorted": X[np.argsort(X[:, 0])]}.items():
            trainer, start_time = sf.IncrementalTrainer(grid), time.perf_counter()
            for offset in range(0, len(rows), chunk_row_count):
                trainer.partial_fit(rows[offset : offset + chunk_row_count])
            seconds, (qe, te) = time.perf_counter() - start_time, trainer.map.errors(held_out)
            print(
                f"  {data.name:7} {order + ' stream':20} QE {qe:.4f} TE {te:.3f}  {seconds:.2f} s"
            )


PARTS = {
    "sparse": report_sparse,
    "wide": report_wide,
    "file": report_file,
    "slices": report_slices,
    "dask": report_dask,
    "stream": report_stream,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
