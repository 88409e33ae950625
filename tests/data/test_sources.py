"""Every source gives the in-memory result."""

import dask
import dask.array as da
import dask.dataframe as dd
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge._data import streams
from support.problems import add_missing_values, make_blobs, problems

GRID = sf.Grid(6, 5)
SPLIT_INDICES = [0, 1, 1, 700, 1300]
SOURCE_TYPES = [
    "sparse",
    "memmap",
    "swapped memmap",
    "hdf5",
    "zarr",
    "chunks",
    "mixed chunks",
    "dask",
]


@pytest.fixture(autouse=True)
def use_small_slices(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 30_000)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=SOURCE_TYPES)
def make_source(request, tmp_path):
    """Return a function that converts rows to one source type."""

    def make_memmap(X):
        np.save(tmp_path / "rows.npy", X)
        return np.load(tmp_path / "rows.npy", mmap_mode="r")

    with h5py.File(tmp_path / "rows.h5", "w") as file:
        yield {
            "sparse": sp.csr_array,
            "memmap": make_memmap,
            "swapped memmap": lambda X: make_memmap(X.astype(X.dtype.newbyteorder())),
            "hdf5": lambda X: file.create_dataset("X", data=X),
            "zarr": lambda X: zarr.create_array(
                zarr.storage.MemoryStore(), data=X, chunks=(900, 4)
            ),
            "chunks": lambda X: sf.Chunks(lambda: iter(np.split(X, SPLIT_INDICES))),
            "mixed chunks": lambda X: sf.Chunks([[], X[:500], sp.csr_array(X[500:]), X[:0]]),
            "dask": lambda X: da.from_array(X, ((0, 700, 0, len(X) - 700), X.shape[1])),
        }[request.param]


@pytest.mark.parametrize("weighted", [False, True])
def test_trainers_and_queries_on_any_source_equal_in_memory_results(make_source, weighted):
    X = make_blobs(2000, 6)
    X[1500:] = add_missing_values(X[1500:])
    X[3] = np.nan
    source = make_source(X)
    options = {"sample_weight": np.arange(2000) % 4 if weighted else None}
    start = sf.initialize(X, GRID, **options)
    for call in (
        lambda rows: sf.initialize(rows, GRID, **options),
        lambda rows: sf.initialize(rows, GRID, "sample", **options),
        lambda rows: sf.initialize(rows, GRID, "uniform", **options),
        lambda rows: sf.train_batch(start, rows, epochs=1, **options),
    ):
        assert_allclose(call(source).codebook, call(X).codebook, rtol=0, atol=1e-10)
    for call in (
        lambda rows: sf.train(rows, GRID, **options),
        lambda rows: sf.train_batch(start, rows, epochs=4, **options),
        lambda rows: sf.compete(start, rows, max_rounds=4, **options),
        lambda rows: sf.refine(start, rows, **options),
    ):
        qe, expected = (call(rows).quantization_error(X, **options) for rows in (source, X))
        assert qe == pytest.approx(expected, rel=0.005)
        assert qe < start.quantization_error(X, **options)
    assert start.errors(source, **options) == pytest.approx(start.errors(X, **options))
    assert_array_equal(start.predict(source), start.predict(X))
    assert_array_equal(start.hits(source), start.hits(X))
    assert_allclose(start.distances(source), start.distances(X))
    for actual, expected in zip(start.winners(source, 2), start.winners(X, 2), strict=True):
        assert_allclose(actual, expected)


@pytest.mark.parametrize("dtype", [np.int16, np.uint8, np.int64])
def test_train_batch_on_integer_source_equals_in_memory_precision(make_source, dtype):
    X = np.abs(make_blobs(2000, 6) * 5).astype(dtype)
    start = sf.initialize(X, GRID)
    som, expected = (sf.train_batch(start, rows, epochs=1) for rows in (make_source(X), X))
    assert som.codebook.dtype == expected.codebook.dtype
    assert_allclose(som.codebook, expected.codebook, rtol=1e-6)


def test_source_with_infinite_value_raises_with_global_row_index(make_source):
    X = make_blobs(2000, 6)
    som = sf.initialize(X, GRID)
    X[1777, 2] = np.inf
    source = make_source(X)
    for call in (sf.train, som.errors, lambda rows: np.asarray(som.predict(rows))):
        with pytest.raises(ValueError, match="row 1777, column 2"):
            call(source)


@given(
    problems(metrics=["euclidean", "cosine"], min_features=2),
    st.lists(st.integers(0, 150), max_size=12),
)
def test_train_batch_and_sample_with_any_block_boundaries_are_unchanged(problem, split_indices):
    X, weights = problem.X, problem.weights
    parts = np.split(X, sorted(split_indices))
    dask_rows = da.from_array(X, (tuple(map(len, parts)), X.shape[1]))

    def compute_codebooks(rows):
        epoch = sf.train_batch(problem.make_map(), rows, epochs=1, sample_weight=weights)
        return epoch.codebook, sf.initialize(
            rows, problem.grid, "sample", sample_weight=weights
        ).codebook

    expected = compute_codebooks(X)
    assert_array_equal(compute_codebooks(sf.Chunks(parts))[0], expected[0])
    for rows in (sf.Chunks(parts), dask_rows):
        assert_allclose(
            compute_codebooks(rows), expected, rtol=0, atol=1e-6 if X.itemsize == 4 else 1e-12
        )


def test_sample_with_mostly_zero_weights_has_full_size():
    X, weights = make_blobs(5000, 3), np.arange(5000) % 100 == 0
    expected = sf.initialize(X, GRID, "sample", sample_weight=weights).codebook
    for rows in (sf.Chunks(np.split(X, 50)), da.from_array(X, (500, 3))):
        assert_array_equal(
            sf.initialize(rows, GRID, "sample", sample_weight=weights).codebook, expected
        )


def test_train_on_sliceable_array_reads_bounded_slices():
    X = make_blobs(20_000, 6, np.float16)

    class Sliceable:
        shape, dtype = X.shape, X.dtype

        def __getitem__(self, rows):
            assert X[rows].nbytes <= 30_000
            return X[rows]

    assert_array_equal(sf.train(Sliceable(), GRID).codebook, sf.train(X, GRID).codebook)


def test_weighted_chunks_with_reused_buffers_equal_array_result():
    X, weights = make_blobs(600, 4), np.arange(600.0) % 5

    def iter_pairs():
        rows, chunk_weights = np.empty((100, 4)), np.empty(100)
        for first in range(0, 600, 100):
            rows[:], chunk_weights[:] = X[first : first + 100], weights[first : first + 100]
            yield rows, chunk_weights

    chunks, start = (
        sf.Chunks(iter_pairs, weighted=True),
        sf.initialize(X, GRID, "sample", sample_weight=weights),
    )
    assert_array_equal(sf.initialize(chunks, GRID, "sample").codebook, start.codebook)
    expected = sf.train_batch(start, X, sample_weight=weights)
    assert_array_equal(sf.train_batch(start, chunks).codebook, expected.codebook)
    with pytest.raises(ValueError, match="weights of their own"):
        sf.train(chunks, sample_weight=weights)
    with pytest.raises(TypeError, match="must be a pair"):
        sf.train(sf.Chunks([X], weighted=True))


def test_chunks_and_dask_frames_are_matched_by_name():
    frame = pd.DataFrame(make_blobs(300, 3), columns=["a", "b", "c"])
    shuffled = frame[["c", "a", "b"]]
    expected = sf.initialize(frame, GRID, "sample")
    for rows in (sf.Chunks([frame[:100], shuffled[100:]]), dd.from_pandas(frame, 3)):
        som = sf.initialize(rows, GRID, "sample")
        assert som.feature_names == ("a", "b", "c")
        assert_array_equal(som.codebook, expected.codebook)
    for rows in (sf.Chunks([shuffled]), dd.from_pandas(shuffled, 3)):
        assert_array_equal(np.asarray(expected.predict(rows)), expected.predict(frame))
    with pytest.raises(ValueError, match=r"chunk 1: .* missing \['a'\]"):
        sf.train(sf.Chunks([frame, frame.rename(columns={"a": "z"})]))


def test_iterator_supports_one_pass_and_raises_unconsumed_for_more():
    X = make_blobs(300, 3)
    start, parts = sf.initialize(X, GRID), np.split(X, 3)
    assert_array_equal(start.predict(iter(parts)), start.predict(X))
    assert start.errors(sf.Chunks(iter(parts))) == pytest.approx(start.errors(X))
    single_pass = sf.Chunks(iter(parts))
    for call in (sf.train, lambda rows: sf.train_batch(start, rows, epochs=2)):
        with pytest.raises(ValueError, match="several passes"):
            call(single_pass)
    som, expected = (sf.train_batch(start, rows, epochs=1) for rows in (single_pass, X))
    assert_array_equal(som.codebook, expected.codebook)
    with pytest.raises(ValueError, match="only once"):
        start.predict(single_pass)


def test_chunks_with_inconsistent_passes_raises():
    parts = np.split(make_blobs(300, 3), 3)
    reader = iter(parts)
    with pytest.raises(ValueError, match="several passes"):
        sf.train(sf.Chunks(lambda: (part for part in reader)))
    counts = iter([3, 2])
    with pytest.raises(ValueError, match="one pass gave 300 rows and the next 200"):
        sf.train(sf.Chunks(lambda: parts[: next(counts)]))


def test_chunks_with_invalid_chunk_raises_with_its_index():
    X = make_blobs(10, 3)
    with pytest.raises(ValueError, match=r"chunk 2 has 2 features .* have 3"):
        sf.train(sf.Chunks([X, X[:0], X[:, :2]]))
    with pytest.raises(ValueError, match="chunk 1: X must be 2-D"):
        sf.train(sf.Chunks([X, X[0]]))
    with pytest.raises(ValueError, match="no chunks"):
        sf.train(sf.Chunks([]))
    for empty_chunks in ([X[:0]], [[]]):
        with pytest.raises(ValueError, match="no rows"):
            sf.train(sf.Chunks(empty_chunks))
    assert sf.initialize(X, GRID).predict(sf.Chunks([X[:0]])).shape == (0,)


@pytest.mark.parametrize("count", [1999, 2001])
def test_source_with_wrong_sample_weight_length_raises(make_source, count):
    with pytest.raises(ValueError, match="sample_weight must hold one number for each"):
        sf.train(make_source(make_blobs(2000, 6)), sample_weight=np.ones(count))


def test_random_access_trainers_with_stream_or_large_dask_array_raise():
    X = make_blobs(100, 3)
    start = sf.initialize(X, GRID)
    for rows in (sf.Chunks([X]), da.zeros((10**7, 3))):
        with pytest.raises(TypeError, match="all the rows in memory"):
            sf.train_online(start, rows)
        with pytest.raises(ValueError, match="needs rows in memory"):
            sf.compete(start, rows, scope="adjacent")


@pytest.mark.parametrize("source_type", ["chunks", "dask"])
def test_trainers_with_later_float64_blocks_use_float64(source_type):
    X = make_blobs(300, 3)
    X[100:] += 1.7e9
    parts = [X[:100].astype(np.float32), X[100:]]
    source = sf.Chunks(parts)
    if source_type == "dask":
        frames = [pd.DataFrame(part) for part in parts]
        source = dd.from_map(
            lambda index: frames[index], [0, 1], meta=frames[0], enforce_metadata=False
        )
    start = sf.initialize(parts[0], GRID)
    for trainer in (
        lambda rows: sf.train(rows, GRID),
        lambda rows: sf.initialize(rows, GRID, "sample"),
        lambda rows: sf.train_batch(start, rows, epochs=1),
        lambda rows: sf.compete(start, rows, max_rounds=3),
        lambda rows: sf.refine(start, rows),
    ):
        actual, expected = trainer(source), trainer(np.vstack(parts))
        assert actual.codebook.dtype == np.float64
        assert actual.quantization_error(X) == pytest.approx(expected.quantization_error(X), 0.05)
    assert sf.IncrementalTrainer(GRID).partial_fit(source).map.codebook.dtype == np.float64
