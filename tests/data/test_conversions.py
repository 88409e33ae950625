"""Conversion of rows, labels and weights: missing values, names and errors."""

import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import xarray as xr

import somforge as sf

SOM = sf.Map(sf.Grid(1, 2, "rect"), np.float32([[0, 0], [1, 3]]))


@pytest.mark.parametrize(
    "rows",
    [
        [[0.1, 2], [-3, np.nan]],
        [[1, 2], [3, 2**63]],
        [[1.0, 2.0], [3.0, None]],
        [[1.0, 2.0], (3.0, np.float32(4))],
        [[1.0, True]],
    ],
    ids=repr,
)
def test_list_conversion_equals_numpy(rows):
    np.testing.assert_array_equal(SOM.distances(rows), SOM.distances(np.array(rows, float)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1.0, 2.0], [3.0]], "different lengths"),
        ([[1.0, 2.0], [3.0, 4.0, 5.0]], "different lengths"),
        ([[1.0, 2.0], 3.0], "different lengths"),
        ([[1.0, 2.0], [3.0, "4"]], "text"),
    ],
)
def test_list_that_is_ragged_or_has_text_raises(rows, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SOM.predict(rows)


@pytest.mark.parametrize("repeats", [1, 1000])
@pytest.mark.parametrize(
    ("first_column", "expected_values", "precision"),
    [
        (np.array([True, False]), [1, 0], np.float64),
        (pd.array([True, None]), [1, np.nan], np.float64),
        (pd.array([7, None], "Int64"), [7, np.nan], np.float64),
        (pd.array([0.5, None], "float64[pyarrow]"), [0.5, np.nan], np.float64),
        (np.int8([7, -1]), [7, -1], np.float32),
    ],
)
def test_frame_with_mixed_dtypes_equals_array(first_column, expected_values, precision, repeats):
    frame = pd.DataFrame({"a": first_column, "b": np.float32([2, 4])}).iloc[[0, 1] * repeats]
    actual = SOM.distances(frame)
    assert actual.dtype == precision
    rows = np.tile(np.array([expected_values, [2, 4]], precision).T, (repeats, 1))
    np.testing.assert_array_equal(actual, SOM.distances(rows))


def test_long_frame_with_numeric_text_raises():
    frame = pd.DataFrame({"a": pd.array([1] * 2000, "Int64"), "b": ["12"] * 2000})
    with pytest.raises(TypeError, match="column 'b' has the text '12'"):
        SOM.predict(frame)


def test_float32_distances_across_blocks_and_threads_equal_reference():
    rng = np.random.default_rng(0)
    som = sf.Map(sf.Grid(20, 20), rng.random((400, 3), np.float32))
    X = rng.random((500, 3), np.float32)
    actual = som.distances(X, n_threads=2)
    np.testing.assert_allclose(actual, sf.reference.distances(som.codebook, X), rtol=1e-5)
    np.testing.assert_array_equal(actual, som.distances(X, n_threads=1))
    X[321, 2] = np.inf
    with pytest.raises(ValueError, match="row 321, column 2"):
        som.distances(X)


@pytest.mark.parametrize("repeats", [1, 1000])
@pytest.mark.parametrize(("categories", "other"), [([1, 0], [2, 4]), ([True, False], [True, True])])
def test_frame_with_missing_category_reads_nan(categories, other, repeats):
    column = pd.Categorical([categories[0], None], categories)
    frame = pd.DataFrame({"a": column, "b": other}).iloc[[0, 1] * repeats]
    expected = np.tile([[1, other[0]], [np.nan, other[1]]], (repeats, 1))
    np.testing.assert_array_equal(SOM.distances(frame), SOM.distances(expected))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pl.Series([True, None]), [1, np.nan]),
        (pl.Series([Decimal("1.5"), None]), [1.5, np.nan]),
        (pl.Series([1, None], dtype=pl.Int128), [1, np.nan]),
        (pl.Series([None, None]), [np.nan, np.nan]),
        (pl.Series([None, None], dtype=pl.String), [np.nan, np.nan]),
    ],
)
def test_polars_frame_with_nulls_reads_nan(column, expected):
    actual = SOM.distances(pl.DataFrame({"a": column, "b": [2.0, 4.0]}))
    np.testing.assert_array_equal(actual, SOM.distances(np.column_stack([expected, [2, 4]])))


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "value",
    [date(2020, 1, 1), datetime(2020, 1, 1), time(12), timedelta(1), "12", b"12", [1.0]],
    ids=repr,
)
def test_frame_with_non_numeric_column_raises_with_its_name(make_frame, value):
    with pytest.raises(TypeError, match="column 'when'"):
        sf.train(make_frame({"a": [1.0], "when": [value]}))


@pytest.mark.parametrize("value", [np.datetime64("2020"), np.timedelta64(1), np.complex128(1), {}])
def test_object_array_with_non_real_cell_raises_with_its_column(value):
    with pytest.raises(TypeError, match="column 1 has"):
        SOM.predict(np.array([[None, value]], object))


@pytest.mark.parametrize(
    ("X", "type_name"),
    [
        (pl.LazyFrame({"a": [1.0], "b": [2.0]}), "LazyFrame.*collect"),
        (xr.Dataset({"a": ("row", [1.0])}), "Dataset"),
        ({"a": [1.0], "b": [2.0]}, "dict"),
        (None, "NoneType"),
    ],
)
def test_unsupported_type_raises_with_its_name(X, type_name):
    for call in (sf.train, SOM.predict, SOM.impute):
        with pytest.raises(TypeError, match=type_name):
            call(X)


def test_dask_array_of_unknown_width_raises_with_working_advice():
    array = da.ones((3, 2))
    X = array[:, array[0] > 0]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        SOM.predict(X)
    assert SOM.predict(X.compute_chunk_sizes()).shape == (3,)


@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_sparse_duplicates_equal_scipy_value(dtype):
    X = sp.csr_array((np.array([200, 100]).astype(dtype), [1, 1], [0, 2]), (1, 2))
    np.testing.assert_allclose(SOM.distances(X), SOM.distances(X.toarray()), rtol=1e-6)
    assert X.nnz == 2


def test_xarray_without_feature_coordinate_has_no_names():
    X = xr.DataArray(np.eye(3), dims=("rows", "columns"))
    assert sf.initialize(X, sf.Grid(1, 2)).feature_names is None


def test_xarray_features_are_matched_by_coordinate_or_raise():
    values = np.random.default_rng(0).random((30, 3, 2))
    X = xr.DataArray(values, {"lat": [30, 20, 10], "lon": [1, 2]}, ("time", "lat", "lon"))
    stacked = X.stack(cell=("lat", "lon"))
    som = sf.initialize(stacked, sf.Grid(3, 3), "sample", feature_scale=1 / X.std("time").T)
    assert som.feature_names[:2] == ("lat=30, lon=1", "lat=30, lon=2")
    np.testing.assert_allclose(som.feature_scale, 1 / values.std(axis=0).ravel())
    expected = som.predict(values.reshape(30, 6))
    for query in (X, stacked.sortby("lat"), stacked.sortby("lat").reset_index("cell")):
        np.testing.assert_array_equal(som.predict(query), expected)
        assert som.winner(query[7]) == expected[7]
    with pytest.raises(ValueError, match=r"unknown.*lat=31"):
        som.predict(X.assign_coords(lat=[31, 20, 10]))


def test_xarray_without_coordinates_is_matched_by_dimension_name():
    X = xr.DataArray(np.random.default_rng(0).random((30, 2, 2)), dims=("image", "y", "x"))
    som = sf.initialize(X, sf.Grid(3, 3), "sample")
    np.testing.assert_array_equal(som.predict(X.transpose("image", "x", "y")), som.predict(X))


@pytest.mark.parametrize(
    "convert",
    [
        lambda series: series,
        lambda series: dd.from_pandas(series, 2),
        lambda series: series.to_dict(),
        lambda series: xr.DataArray(series),
        lambda series: pl.from_pandas(series.to_frame().T),
    ],
    ids=["pandas", "Dask", "dict", "xarray", "Polars"],
)
@pytest.mark.parametrize("columns", [[2, 0, 1], ["c", "a", "b"]])
def test_labeled_row_and_feature_scale_are_matched_by_name(convert, columns):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 3)), columns=columns)
    scale = convert(pd.Series([3.0, 1.0, 2.0], columns).sort_index())
    som = sf.initialize(frame, sf.Grid(4, 4), "sample", feature_scale=scale)
    trainer = sf.IncrementalTrainer(sf.Grid(2, 2), feature_scale=scale).partial_fit(frame)
    for trained_map in (som, trainer.map):
        actual = dict(zip(trained_map.feature_names, trained_map.feature_scale, strict=True))
        assert [actual[str(column)] for column in columns] == [3, 1, 2]
    winners = [som.winner(convert(frame.iloc[row].sort_index())) for row in range(5)]
    assert winners == som.predict(frame[:5]).tolist()


def test_list_of_series_is_matched_by_name():
    som = SOM.replace(feature_names=["a", "b"])
    rows = [pd.Series({"b": 3.0, "a": 1.0}), pd.Series({"a": 1.0, "b": 3.0})]
    np.testing.assert_array_equal(som.winners(rows)[1], 0)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (["a", pd.NA], ["a", None]),
        ([2**60 + 1, np.ma.masked], [2**60 + 1, None]),
        (pl.Series([2**60 + 1, None]), [2**60 + 1, None]),
        (pa.chunked_array([pa.array(["a", None]).dictionary_encode()]), ["a", None]),
        (da.ma.masked_equal(da.from_array([3, -9999]), -9999), [3, None]),
        (pd.cut([0.5, np.nan], [0, 1]), ["(0, 1]", None]),
        (np.array(["2020-01-01", "NaT"], "datetime64[D]"), ["2020-01-01", None]),
        (np.array([b"a", b"b"]), ["a", "b"]),
    ],
)
def test_with_labels_reads_any_label_type_and_missing_value(y, expected):
    assert SOM.with_labels(SOM.codebook, y).labels.tolist() == expected


@pytest.mark.parametrize("make_source", [np.asarray, da.from_array, lambda X: sf.Chunks([X])])
def test_masked_weights_raise_and_masked_values_are_skipped(make_source):
    X = make_source(np.zeros((2, 2)))
    masked = da.ma.masked_equal(da.from_array([2, 9999]), 9999)
    with pytest.raises(ValueError, match=r"sample_weight.*row 1"):
        SOM.quantization_error(X, sample_weight=masked)
    assert SOM.unit_means(X, masked)[0] == 2


def test_import_loads_no_optional_dependency():
    code = (
        "import sys, somforge; somforge.train([[0.0, 1.0], [1.0, None]], feature_scale='robust');"
        "print(*{'pandas', 'scipy', 'dask', 'polars', 'pyarrow', 'xarray'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
