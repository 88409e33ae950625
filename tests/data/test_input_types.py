"""Every public function that takes rows gives the plain array's result for every input type."""

import dataclasses
import inspect
from functools import cache
from itertools import count

import anndata
import dask
import dask.array as da
import dask.dataframe as dd
import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
import xarray as xr
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import estimators, lvq, plot
from somforge._report.table import make_report_table
from support.problems import add_missing_values, make_blobs

# Integer values make every sum exact, so that block boundaries do not affect a result.
ROWS = add_missing_values((4 * make_blobs(48, 4)).round(), 0.1)
MASKED_ROWS = np.ma.masked_equal(np.nan_to_num(ROWS, nan=-9999), -9999)
NAMES = ["a", "b", "c", "d"]
LABELS = np.nan_to_num(ROWS[:, 0]) > np.nanmedian(ROWS[:, 0])
TARGETS = np.nansum(ROWS, axis=1)
GRID = sf.Grid(2, 3)
FILE_INDICES = count()


def make_frame(order):
    return pd.DataFrame(ROWS, columns=NAMES).iloc[:, order]


def split_frame(order):
    """Return two partitions with opposite column orders."""
    frame = make_frame(order).astype("Int64")
    return [frame[:20], frame.iloc[20:, ::-1]]


def make_mixed_frame(order):
    frame = make_frame(order).astype({"a": "Int64", "b": "Int64", "d": "int64[pyarrow]"})
    return frame.astype({"a": object}).assign(b=pd.Categorical(frame["b"].tolist()))


def make_arrow_table(order):
    table = pa.table(make_frame(order).astype("Int64"))
    return table.set_column(0, table.column_names[0], table.column(0).dictionary_encode())


def make_data_array(order):
    coordinates = {"lat": [10.0, 20.0], "lon": [10.0, 20.0]}
    array = xr.DataArray(ROWS.reshape(-1, 2, 2), coordinates, ("time", "lat", "lon"))
    return array if order.step is None else array.isel(lat=order).transpose("time", "lon", "lat")


def make_anndata(order, convert=np.asarray):
    return anndata.AnnData(convert(ROWS[:, order]), var=pd.DataFrame(index=NAMES[order]))


def make_backed_anndata(order, directory):
    path = directory / f"{next(FILE_INDICES)}.h5ad"
    make_anndata(order, sp.csr_matrix).write_h5ad(path)
    return anndata.read_h5ad(path, backed="r")


def make_file_data_array(order, directory):
    path = directory / f"{next(FILE_INDICES)}.nc"
    make_data_array(order).to_netcdf(path)
    return xr.open_dataarray(path, cache=False)


def make_netcdf_variable(directory):
    dataset = netCDF4.Dataset(directory / f"{next(FILE_INDICES)}.nc", "w")
    dataset.createDimension("row", len(ROWS))
    dataset.createDimension("feature", 4)
    variable = dataset.createVariable("X", "f8", ("row", "feature"), fill_value=-9999)
    variable[:] = MASKED_ROWS
    return variable


def make_hdf5_dataset(directory):
    return h5py.File(directory / f"{next(FILE_INDICES)}.h5", "w").create_dataset("X", data=ROWS)


# Each is a function of a column slice and a directory. Unlabeled types ignore the slice.
INPUT_TYPES = {
    "masked array": lambda *_: MASKED_ROWS,
    "list of masked rows": lambda *_: list(MASKED_ROWS),
    "nested list with ma.masked": lambda *_: [list(row) for row in MASKED_ROWS],
    "objects with pd.NA": lambda *_: pd.DataFrame(ROWS).astype("Int64").to_numpy(object),
    "netCDF4": lambda _, directory: make_netcdf_variable(directory),
    "HDF5": lambda _, directory: make_hdf5_dataset(directory),
    "sparse": lambda *_: sp.csr_array(ROWS),
    "pandas": lambda order, _: make_frame(order),
    "pandas with mixed dtypes": lambda order, _: make_mixed_frame(order),
    "Polars": lambda order, _: pl.from_pandas(make_frame(order).astype("Int64")),
    "Arrow": lambda order, _: make_arrow_table(order),
    "xarray": lambda order, _: make_data_array(order),
    "stacked xarray": lambda order, _: make_data_array(slice(None)).stack(cell=("lat", "lon"))[
        :, order
    ],
    "xarray in a file": make_file_data_array,
    "Dask xarray": lambda order, _: make_data_array(order).chunk(time=30, lat=1),
    "AnnData": lambda order, _: make_anndata(order),
    "sparse backed AnnData": make_backed_anndata,
    "Dask masked array": lambda *_: da.from_array(MASKED_ROWS, (30, 4)),
    "Dask frame": lambda order, _: dd.from_map(
        lambda index: split_frame(order)[index],
        [0, 1],
        meta=split_frame(order)[0],
        enforce_metadata=False,
    ),
    "Chunks": lambda order, _: sf.Chunks(split_frame(order)),
}


@dataclasses.dataclass
class Inputs:
    """The same rows twice: `training` in the order of the map's features, and `X` reordered."""

    training: object
    X: object
    som: sf.Map


def fit_estimator(estimator_type, inputs, y=None):
    size = 4 if estimator_type is estimators.LVQClassifier else GRID
    return estimator_type(size, standardize=True, random_state=0).fit(inputs.training, y)


def impute_in_map_order(inputs):
    imputed = inputs.som.impute(inputs.X, k=2)
    imputed = imputed.toarray() if hasattr(imputed, "toarray") else imputed
    names = sf.initialize(inputs.X, GRID).feature_names
    return (
        imputed[:, [names.index(name) for name in inputs.som.feature_names]] if names else imputed
    )


def update_incrementally(inputs):
    # For one unit and this start_weight, the update is linear in the rows, so block boundaries do
    # not affect it.
    start = sf.Map(sf.Grid(1, 1), inputs.som.codebook[:1], feature_names=inputs.som.feature_names)
    trainer = sf.IncrementalTrainer(start=start, start_weight=1e9).partial_fit(inputs.X)
    return 1e6 * (trainer.map.codebook - start.codebook)


def run_som_estimator(inputs):
    model = fit_estimator(estimators.SOM, inputs).partial_fit(inputs.X)
    return model.predict(inputs.X), model.transform(inputs.X), model.score(inputs.X)


def run_supervised_estimator(estimator_type, inputs, y):
    model = fit_estimator(estimator_type, inputs, y)
    predict = getattr(model, "predict_proba", model.predict)
    return predict(inputs.X), model.score(inputs.X, y)


def get_plotted_values(plot_function, inputs, *arguments):
    axes = Figure().add_subplot()
    plot_function(inputs.som, inputs.X, *arguments, ax=axes)
    artists = [*axes.collections, *axes.images]
    return [line.get_xydata() for line in axes.lines] + [artist.get_array() for artist in artists]


# A key is a public function, or a class whose methods the call covers.
CALLS = {
    "train": lambda i: sf.train(i.training, GRID, feature_scale="standard"),
    "initialize": lambda i: sf.initialize(i.training, GRID, feature_scale="robust"),
    "train_batch": lambda i: sf.train_batch(i.som, i.X, epochs=1),
    "train_online": lambda i: sf.train_online(i.som, i.X, steps=100),
    "compete": lambda i: sf.compete(i.som, i.X, max_rounds=1),
    "refine": lambda i: sf.refine(i.som, i.X),
    "tune_neighborhood": lambda i: sf.tune_neighborhood(i.som, i.X, q=1, runs=1, steps=50),
    "IncrementalTrainer.partial_fit": update_incrementally,
    "Map.predict": lambda i: i.som.predict(i.X),
    "Map.winners": lambda i: i.som.winners(i.X, 2),
    "Map.distances": lambda i: i.som.distances(i.X),
    "Map.quantization_error": lambda i: i.som.quantization_error(i.X),
    "Map.topographic_error": lambda i: i.som.topographic_error(i.X),
    "Map.errors": lambda i: i.som.errors(i.X),
    "Map.distortion": lambda i: i.som.distortion(i.X),
    "Map.hits": lambda i: i.som.hits(i.X),
    "Map.unit_means": lambda i: i.som.unit_means(i.X, TARGETS),
    "Map.aggregate_values": lambda i: i.som.aggregate_values(i.X, statistic="std"),
    "Map.project_rows": lambda i: i.som.project_rows(i.X),
    "Map.evaluate_quality": lambda i: i.som.evaluate_quality(i.X),
    "Map.describe_clusters": lambda i: i.som.describe_clusters(i.X, 2).effect_sizes,
    "cross_validate": lambda i: sf.cross_validate(i.training, GRID, max_folds=1),
    "select_grid": lambda i: sf.select_grid(i.training, [GRID], max_folds=1).table,
    "Map.positions": lambda i: i.som.positions(i.X),
    "Map.impute": impute_in_map_order,
    "Map.with_labels": lambda i: i.som.with_labels(i.X, ~LABELS).labels,
    "Map.label_rankings": lambda i: i.som.label_rankings(i.X, LABELS),
    "Map.classify": lambda i: i.som.classify(i.X),
    "Map.with_statistics": lambda i: i.som.with_statistics(i.X).statistics.edge_weights,
    "Map.predict_clusters": lambda i: i.som.predict_clusters(i.X, 3),
    "Map.score_outliers": lambda i: i.som.score_outliers(i.X),
    "lvq.initialize": lambda i: lvq.initialize(i.training, LABELS, 4, feature_scale="standard"),
    "lvq.balance": lambda i: lvq.balance(i.som, i.X, LABELS),
    "lvq.train": lambda i: lvq.train(i.som, i.X, LABELS),
    "lvq.classify": lambda i: lvq.classify(i.som, i.X, 3),
    "plot.hits": lambda i: get_plotted_values(plot.hits, i),
    "plot.mesh": lambda i: get_plotted_values(plot.mesh, i, [0, 3]),
    "plot.pies": lambda i: [
        p.vertices for p in plot.pies(i.som, i.X, LABELS).axes[0].collections[-1].get_paths()
    ],
    "plot.profiles": lambda i: get_plotted_values(plot.profiles, i, 2),
    "plot.projection": lambda i: plot.projection(i.som, i.X).axes[0].collections[-1].get_offsets(),
    # This is all that write_report does with X, and a hundredth of its time.
    "write_report": lambda i: make_report_table(i.som, i.X, [], "").rows,
    "estimators.SOM": run_som_estimator,
    "estimators.SOMImputer": lambda i: fit_estimator(estimators.SOMImputer, i).transform(i.X),
    "estimators.SOMOutlierDetector": lambda i: fit_estimator(
        estimators.SOMOutlierDetector, i
    ).decision_function(i.X),
    "estimators.SOMClassifier": lambda i: run_supervised_estimator(
        estimators.SOMClassifier, i, LABELS
    ),
    "estimators.SOMRegressor": lambda i: run_supervised_estimator(
        estimators.SOMRegressor, i, TARGETS
    ),
    "estimators.LVQClassifier": lambda i: run_supervised_estimator(
        estimators.LVQClassifier, i, LABELS
    ),
}
# The exclusions that docs/large-data.md lists.
REJECTS_SPARSE = {"plot.mesh", "write_report", "estimators.SOMImputer"}
REJECTS_CHUNKS = {
    *("train_online", "tune_neighborhood", "Map.distortion", "plot.mesh", "write_report"),
    *("lvq.initialize", "lvq.balance", "lvq.train"),
    *(name for name in CALLS if name.startswith("estimators.")),
}


@pytest.fixture(scope="module", params=INPUT_TYPES)
def typed_inputs(request, tmp_path_factory):
    convert, directory = INPUT_TYPES[request.param], tmp_path_factory.mktemp("inputs")
    training, X = convert(slice(None), directory), convert(slice(None, None, -1), directory)
    with dask.config.set(scheduler="synchronous"):
        names = sf.initialize(training, GRID).feature_names
        yield request.param, Inputs(training, X, make_plain_map().replace(feature_names=names))


@cache
def make_plain_map():
    return sf.train_batch(sf.initialize(ROWS, GRID), ROWS).with_labels(ROWS, LABELS)


@cache
def compute_expected(call_name):
    return CALLS[call_name](Inputs(ROWS, ROWS, make_plain_map()))


def assert_results_equal(actual, expected):
    if isinstance(expected, sf.Map):
        assert_results_equal(actual.codebook, expected.codebook)
    elif dataclasses.is_dataclass(expected):
        assert_results_equal(list(vars(actual).values()), list(vars(expected).values()))
    elif isinstance(expected, list | tuple):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_results_equal(actual_item, expected_item)
    elif np.asarray(expected).dtype.names:
        assert_results_equal(actual.tolist(), expected.tolist())
    elif np.asarray(expected).dtype.kind == "f":
        assert_allclose(np.asarray(actual), np.asarray(expected), rtol=1e-6, atol=1e-5)
    else:
        assert_array_equal(np.asarray(actual), np.asarray(expected))


@pytest.mark.parametrize("call_name", CALLS)
def test_public_function_with_any_input_type_equals_plain_array_result(typed_inputs, call_name):
    type_name, inputs = typed_inputs
    if type_name == "Chunks" and call_name in REJECTS_CHUNKS:
        with pytest.raises(TypeError, match="Chunks"):
            CALLS[call_name](inputs)
    elif "sparse" in type_name and call_name in REJECTS_SPARSE:
        with pytest.raises(TypeError, match=r"(?i)sparse"):
            CALLS[call_name](inputs)
    else:
        assert_results_equal(CALLS[call_name](inputs), compute_expected(call_name))


def takes_rows(function):
    return inspect.isfunction(function) and bool(
        {"X", "frame"} & set(inspect.signature(function).parameters)
    )


def test_calls_table_lists_every_public_function_that_takes_rows():
    expected = set()
    for module in (sf, lvq, plot, estimators):
        prefix = "" if module is sf else module.__name__.removeprefix("somforge.") + "."
        for name in module.__all__:
            value = getattr(module, name)
            if takes_rows(value) or module is estimators:
                expected.add(prefix + name)
            elif inspect.isclass(value) and value is not sf.Schema:  # It takes only frames.
                methods = inspect.getmembers(value, takes_rows)
                expected |= {f"{name}.{method}" for method, _ in methods if method[0] != "_"}
    assert set(CALLS) == expected
