"""Degenerate data and grids, and every array layout and dtype, with every trainer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from support.problems import METRICS, add_missing_values, make_blobs

TRAINERS = {
    "train": lambda X, grid: sf.train(X, grid, seed=0),
    "sample": lambda X, grid: sf.initialize(X, grid, "sample"),
    "uniform": lambda X, grid: sf.initialize(X, grid, "uniform"),
    "online": lambda X, grid: sf.train_online(sf.initialize(X, grid), X, steps=300),
    "batch": lambda X, grid: sf.train_batch(sf.initialize(X, grid), X),
    "one epoch": lambda X, grid: sf.train_batch(sf.initialize(X, grid), X, epochs=1),
    "compete": lambda X, grid: sf.compete(sf.initialize(X, grid), X),
    "adjacent": lambda X, grid: sf.compete(sf.initialize(X, grid), X, scope="adjacent"),
}
parametrize_trainers = pytest.mark.parametrize("trainer", TRAINERS.values(), ids=TRAINERS)
GRID = sf.Grid(4, 5)


@parametrize_trainers
@pytest.mark.parametrize("lattice", ["hex", "rect"])
@pytest.mark.parametrize("shape", [(3, 5), (5, 3), (1, 5), (5, 1), (1, 1)])
def test_trainer_on_narrow_grid_gives_distinct_units(trainer, lattice, shape):
    X = make_blobs(200, 4)
    som = trainer(X, sf.Grid(*shape, lattice))
    assert_array_equal(som.predict(som.codebook), np.arange(shape[0] * shape[1]))
    assert som.quantization_error(som.codebook) == 0
    assert 0 <= som.topographic_error(X) <= 1


DEGENERATE_DATA = {
    "more units than rows": make_blobs(3, 4),
    "one row": make_blobs(1, 4),
    "one feature": make_blobs(50, 1),
    "a constant column": np.column_stack([make_blobs(50, 2), np.full(50, 7.0)]),
    "identical rows": np.tile(make_blobs(1, 4), (50, 1)),
    "zeros": np.zeros((50, 4)),
    "rows on a line": np.outer(np.arange(50.0), [1, 2, 3]),
    "no complete row": np.where(
        np.arange(50)[:, None] % 4 == np.arange(4), np.nan, make_blobs(50, 4)
    ),
    "one value in a column": np.column_stack([make_blobs(50, 2), [1] + [np.nan] * 49]),
}


@parametrize_trainers
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("X", DEGENERATE_DATA.values(), ids=DEGENERATE_DATA)
def test_trainer_on_degenerate_data_gives_finite_codebook(trainer, X, dtype):
    X = X.astype(dtype)
    som = trainer(X, GRID)
    assert np.isfinite(som.codebook).all()
    diameter = np.linalg.norm(np.nanmax(X, axis=0) - np.nanmin(X, axis=0))
    assert som.quantization_error(X) <= diameter / 2 + 1e-5


@pytest.mark.parametrize("X", DEGENERATE_DATA.values(), ids=DEGENERATE_DATA)
def test_train_on_degenerate_data_with_default_grid_assigns_every_row(X):
    assert (sf.train(X).predict(X) >= 0).all()


@pytest.mark.parametrize("metric", METRICS)
def test_train_with_any_metric_improves_on_uniform_initialization(metric):
    X = add_missing_values(make_blobs(300, 8), 0.05)
    som = sf.train(X, GRID, metric=metric, seed=0)
    codebook = sf.initialize(X, GRID, "uniform").codebook
    start = sf.Map(GRID, codebook / np.linalg.norm(codebook, axis=1)[:, None], metric=metric)
    assert som.metric == metric
    assert som.quantization_error(X) < start.quantization_error(X)


@parametrize_trainers
def test_trainer_with_empty_column_keeps_it_nan_and_ignores_it(trainer):
    X = make_blobs(200, 3)
    with_empty_column = np.column_stack([X, np.full(200, np.nan)])
    som = trainer(with_empty_column, GRID)
    assert np.isnan(som.codebook[:, 3]).all()
    reduced_map = sf.Map(GRID, som.codebook[:, :3])
    assert_array_equal(som.predict(with_empty_column), reduced_map.predict(X))
    if trainer is not TRAINERS["uniform"]:  # Its random values depend on the feature count.
        assert_allclose(reduced_map.codebook, trainer(X, GRID).codebook, atol=1e-5)


def test_trainers_and_queries_with_empty_rows_skip_them():
    X = make_blobs(200, 3)
    with_empty_rows = np.insert(X, [0, 50, 200], np.nan, axis=0)
    start = sf.initialize(X, GRID)
    assert_allclose(sf.initialize(with_empty_rows, GRID).codebook, start.codebook, atol=1e-5)
    for trainer in (sf.train_batch, sf.compete):
        assert_allclose(
            trainer(start, with_empty_rows).codebook, trainer(start, X).codebook, atol=1e-12
        )
    options = {"order": "sequential", "rate": 0.1, "radius": 1}
    assert_array_equal(
        sf.train_online(start, with_empty_rows, steps=203, **options).codebook,
        sf.train_online(start, X, steps=200, **options).codebook,
    )
    assert list(np.flatnonzero(start.predict(with_empty_rows) == -1)) == [0, 51, 202]
    assert start.winner(with_empty_rows[0]) == -1
    assert start.quantization_error(with_empty_rows) == pytest.approx(start.quantization_error(X))
    assert start.topographic_error(with_empty_rows) == pytest.approx(start.topographic_error(X))


def make_read_only(X):
    X.flags.writeable = False
    return X


def make_unaligned(X):
    return np.frombuffer(b"x" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def make_record_field(X):
    records = np.zeros(len(X), [("flag", "u1"), ("values", X.dtype, X.shape[1])])
    records["values"] = X
    return records["values"]


# name: (a function of float64 rows of small integers, the working precision)
LAYOUTS = {
    "Fortran": (np.asfortranarray, "f8"),
    "strided": (lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3], "f8"),
    "some columns": (lambda X: np.hstack([X, X]).astype("f4")[:, :5], "f4"),
    "reversed": (lambda X: X[::-1, ::-1].copy()[::-1, ::-1], "f8"),
    "read-only": (make_read_only, "f8"),
    "unaligned": (make_unaligned, "f8"),
    "record field": (make_record_field, "f8"),
    "list": (lambda X: X.tolist(), "f8"),
    "DataFrame": (pd.DataFrame, "f8"),
    "nullable DataFrame": (lambda X: pd.DataFrame(X).astype("Int64"), "f8"),
    **{t: (lambda X, t=t: X.astype(t), "f4") for t in ["i1", "u1", "i2", "u2", "f2", ">f4", ">i2"]},
    **{t: (lambda X, t=t: X.astype(t), "f8") for t in ["i4", "u4", "i8", "u8", ">f8", "g", "O"]},
}


@pytest.mark.parametrize(("convert", "dtype"), LAYOUTS.values(), ids=LAYOUTS)
def test_trainers_with_any_layout_equal_contiguous_result(convert, dtype):
    values = (make_blobs(300, 5) + 50).round()
    X, contiguous = convert(values.copy()), values.astype(dtype)
    for name, trainer in TRAINERS.items():
        som = trainer(X, GRID)
        assert som.codebook.dtype == dtype
        assert_array_equal(som.codebook, trainer(contiguous, GRID).codebook, err_msg=name)
    assert_array_equal(som.winners(X, k=2), som.winners(contiguous, k=2))
    assert [som.winner(x) for x in np.asarray(X)[:20]] == list(som.predict(contiguous[:20]))
    assert_array_equal(np.asarray(X, float), values)


def test_winners_with_float16_reads_every_value_exactly():
    X = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    X = X[~np.isinf(X[:, 0])]
    som = sf.Map(sf.Grid(1, 1), np.ones((1, 1), np.float32), metric="dot")
    assert_array_equal(-som.winners(X, k=1)[1], X.astype(np.float32))


def test_train_with_bool_rows_uses_float32():
    X = make_blobs(100, 6) > 0
    expected = sf.train(X.astype(np.float32), GRID).codebook
    assert_array_equal(sf.train(X, GRID).codebook, expected, strict=True)


@pytest.mark.parametrize("dtype", ["f8", "i4"])
def test_train_with_masked_array_equals_nan_result(dtype):
    X = add_missing_values(make_blobs(100, 4).round())
    masked = np.ma.array(np.nan_to_num(X, nan=999).astype(dtype), mask=np.isnan(X))
    som = sf.train(masked, GRID)
    assert_array_equal(som.codebook, sf.train(X, GRID).codebook)
    assert_array_equal(som.winners(masked, k=2), som.winners(X, k=2))
    assert [som.winner(x) for x in masked] == list(som.predict(X))


@pytest.mark.parametrize("trainer", [sf.train_online, sf.train_batch, sf.compete])
@pytest.mark.parametrize(("map_dtype", "row_dtype"), [("f4", "f8"), ("f8", "f4")])
def test_trainer_with_mixed_precisions_uses_float64(trainer, map_dtype, row_dtype):
    X, codebook = make_blobs(100, 3, row_dtype), make_blobs(20, 3, map_dtype)
    expected = trainer(sf.Map(GRID, codebook.astype("f8")), X.astype("f8")).codebook
    assert_array_equal(trainer(sf.Map(GRID, codebook), X).codebook, expected, strict=True)


def test_frame_with_other_columns_is_reordered_or_raises():
    frame = pd.DataFrame(make_blobs(100, 3), columns=["a", "b", "c"])
    som = sf.train(frame, GRID)
    calls = [som.predict, som.winners, som.quantization_error, som.topographic_error]
    calls += [
        lambda X, t=t: t(som, X).codebook for t in (sf.train_online, sf.train_batch, sf.compete)
    ]
    calls += [lambda X: [som.winner(X.iloc[row]) for row in range(20)]]
    for call in calls:
        assert_array_equal(call(frame[["c", "a", "b"]]), call(frame))
        with pytest.raises(ValueError, match=r"missing.*'b'.*unknown.*'z'"):
            call(frame.rename(columns={"b": "z"}))
    assert_array_equal(som.predict(frame), som.predict(frame.to_numpy()))
