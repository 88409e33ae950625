"""Maps that have a schema: training, queries, decoding and storage, on every kind of frame."""

import pickle
import subprocess
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.colors import LogNorm

import somforge as sf
from somforge import plot
from somforge._schema.description import infer_description_schema

GRID = sf.Grid(5, 6)


def make_customers(row_count=240):
    random = np.random.default_rng(0)
    segment = random.integers(0, 3, row_count)
    days = 300 * segment + random.integers(0, 60, row_count)
    frame = pd.DataFrame(
        {
            "id": [f"C{index:05}" for index in random.permutation(row_count)],
            "age": 25.0 + 20 * segment + random.integers(0, 6, row_count),
            "spend": np.exp(1.5 * segment + random.normal(2, 1, row_count)).round(2),
            "plan": np.take(["basic", "plus", "pro"], segment),
            "is_member": segment == 1,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    frame.loc[7, "plan"], frame.loc[9, "age"] = None, np.nan
    return frame


FRAME = make_customers()
SCHEMA = sf.Schema.infer(FRAME)
ROWS = SCHEMA.encode(FRAME)


def split_frame(frame):
    return [frame[:100], frame[100:100], frame[100:].iloc[:, ::-1]]


IN_MEMORY_FRAMES = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "categorical": lambda frame: frame.astype({"plan": "category"}),
    "polars": pl.from_pandas,
    "polars categorical": lambda frame: pl.from_pandas(frame).cast({"plan": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
}
FRAMES = IN_MEMORY_FRAMES | {
    "text": lambda frame: frame.astype("string"),
    "chunks": lambda frame: sf.Chunks(split_frame(frame)),
    "arrow batches": lambda frame: sf.Chunks(pa.Table.from_pandas(frame).to_batches(100)),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


@pytest.fixture(scope="module")
def som():
    return sf.train(FRAME, GRID, schema="auto")


@pytest.fixture(autouse=True)
def _use_synchronous_dask():
    with dask.config.set(scheduler="synchronous"):
        yield


def test_encode_mixed_frame_gives_documented_features():
    assert [column.role for column in SCHEMA.columns] == [
        *["identifier", "number", "number", "category", "boolean", "date"]
    ]
    indicators = np.where(FRAME[["plan"]].isna(), np.nan, pd.get_dummies(FRAME["plan"]))
    days = (FRAME["joined"] - pd.Timestamp(0)).dt.days
    expected = [FRAME["age"], np.log(FRAME["spend"]), indicators, FRAME["is_member"], days]
    np.testing.assert_allclose(ROWS, np.column_stack(expected))


def test_train_schema_equals_training_on_encoded_rows(som):
    expected = sf.train(ROWS, GRID, feature_scale=SCHEMA.feature_scale)
    np.testing.assert_array_equal(som.codebook, expected.codebook)
    assert som.schema == SCHEMA


@pytest.mark.parametrize("kind", FRAMES)
def test_train_auto_schema_on_each_frame_kind_gives_same_features(som, kind):
    actual = sf.train(FRAMES[kind](FRAME), GRID, schema="auto")
    assert actual.feature_names == som.feature_names
    np.testing.assert_allclose(actual.feature_scale, som.feature_scale)
    assert actual.quantization_error(FRAME) < 1.3 * som.quantization_error(FRAME)


@pytest.mark.parametrize("kind", FRAMES)
def test_queries_reordered_frame_equal_encoded_rows(som, kind):
    frame = FRAMES[kind](FRAME.iloc[:, :0:-1].assign(extra="x"))
    np.testing.assert_array_equal(som.predict(frame), som.predict(ROWS))
    np.testing.assert_allclose(som.winners(frame, 2)[1], som.winners(ROWS, 2)[1])
    np.testing.assert_allclose(som.errors(frame), som.errors(ROWS))
    np.testing.assert_array_equal(som.hits(frame), som.hits(ROWS))
    np.testing.assert_array_equal(som.predict_clusters(frame, 3), som.predict_clusters(ROWS, 3))
    np.testing.assert_allclose(som.score_outliers(frame), som.score_outliers(ROWS))
    np.testing.assert_allclose(som.project_rows(frame), som.project_rows(ROWS))


def test_winner_labeled_row_is_encoded(som):
    expected = som.predict(FRAME)[7]
    for row in [FRAME.iloc[7], FRAME.iloc[7].to_dict(), FRAME[7:8], ROWS[7]]:
        assert som.winner(row) == expected


LABELS = FRAME["is_member"].to_numpy()
TRAINERS = {
    "train_batch": lambda start, X: sf.train_batch(start, X),
    "train_online": lambda start, X: sf.train_online(start, X, steps=500),
    "compete": lambda start, X: sf.compete(start, X),
    "refine": lambda start, X: sf.refine(start, X),
    "incremental": lambda start, X: sf.IncrementalTrainer(start=start).partial_fit(X).map,
    "lvq": lambda start, X: sf.lvq.train(start.replace(labels=[True, False] * 15), X, LABELS),
}


@pytest.mark.parametrize("trainer", TRAINERS)
def test_trainers_keep_and_apply_schema_of_start(trainer):
    start = sf.initialize(FRAME, GRID, schema=SCHEMA)
    actual = TRAINERS[trainer](start, FRAME.iloc[:, ::-1])
    assert actual.schema == SCHEMA
    np.testing.assert_array_equal(actual.codebook, TRAINERS[trainer](start, ROWS).codebook)


def test_lvq_initialize_schema_classifies_frame():
    codebook = sf.lvq.initialize(FRAME, LABELS, schema="auto")
    np.testing.assert_array_equal(codebook.classify(FRAME), LABELS)


def test_incremental_trainer_schema_survives_save_and_pickle(tmp_path):
    trainer = sf.IncrementalTrainer(GRID, schema=SCHEMA).partial_fit(FRAME[:100])
    trainer.save(tmp_path / "trainer.npz")
    copies = [
        sf.IncrementalTrainer.load(tmp_path / "trainer.npz"),
        pickle.loads(pickle.dumps(trainer)),
    ]
    expected = trainer.partial_fit(FRAME[100:]).map
    for copy in copies:
        assert copy.partial_fit(FRAME[100:]).map.schema == SCHEMA
        np.testing.assert_array_equal(copy.map.codebook, expected.codebook)


def test_predict_unknown_category_and_new_fill_value_are_missing(som):
    actual = som.winners(FRAME.assign(plan="gold", age=-9999))
    np.testing.assert_array_equal(actual, som.winners(FRAME.assign(plan=None, age=np.nan)))


def test_encode_category_of_another_type_matches_by_value():
    schema = sf.Schema.infer(pd.DataFrame({"zip": ["02134", "10001"] * 2, "ok": ["No", "Yes"] * 2}))
    rows = schema.encode(pd.DataFrame({"zip": [2134.0, 10001.0], "ok": [True, False]}))
    assert rows.tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="plan"), "no column 'plan'"),
        (FRAME.assign(age="old"), "row 0, column 'age': 'old' is not a number"),
        (FRAME.assign(age="38%"), "is in %, but the map was trained on plain numbers"),
        (FRAME.assign(age=FRAME["joined"]), "column 'age' is a number, but has type timestamp"),
    ],
)
def test_predict_invalid_frame_names_column(som, frame, message):
    with pytest.raises((ValueError, TypeError), match=message):
        som.predict(frame)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (ROWS, {"schema": "auto"}, "requires a pandas, Polars or Arrow data frame"),
        (FRAME, {"schema": "infer"}, "schema must be"),
        (FRAME, {"schema": "auto", "feature_scale": "standard"}, "feature_scale must be None"),
        (iter([FRAME]), {"schema": "auto"}, "several passes"),
    ],
)
def test_train_invalid_schema_arguments_raise(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sf.train(X, GRID, **options)


def test_map_schema_survives_save_and_pickle(som, tmp_path):
    som.save(tmp_path / "map.npz")
    with np.load(tmp_path / "map.npz", allow_pickle=False) as archive:
        assert archive["version"] == 2
        assert sf.Schema.from_json(archive["schema"].tobytes()) == SCHEMA
    for copy in [sf.load(tmp_path / "map.npz"), pickle.loads(pickle.dumps(som))]:
        assert copy.schema == SCHEMA
        np.testing.assert_array_equal(copy.winners(FRAME.iloc[:, ::-1]), som.winners(FRAME))


def test_load_map_with_schema_imports_only_numpy(som, tmp_path):
    som.save(tmp_path / "map.npz")
    script = (
        "import sys, somforge; som = somforge.load(sys.argv[1]); som.predict(som.codebook); "
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "map.npz"], check=True)


def test_replace_feature_names_renames_or_removes_schema(som):
    numeric = sf.train(FRAME[["age", "spend"]], GRID, schema="auto")
    renamed = numeric.replace(feature_names=["a", "b"])
    frame = FRAME[["age", "spend"]].set_axis(["a", "b"], axis=1)
    np.testing.assert_array_equal(renamed.predict(frame), numeric.predict(FRAME))
    assert som.replace(schema=None).schema is som.replace(feature_names=None).schema is None
    with pytest.raises(ValueError, match="feature_names must be"):
        som.replace(feature_names=list("abcdefg"))


def test_decode_codebook_winners_resemble_rows(som):
    units = som.decode_codebook().iloc[som.predict(FRAME)].reset_index(drop=True)
    assert list(units) == list(FRAME)[1:]
    assert (units["plan"] == FRAME["plan"]).sum() == len(FRAME) - 1
    assert (units["is_member"] == FRAME["is_member"]).all()
    assert (units["joined"] - FRAME["joined"]).abs().max() < pd.Timedelta(days=90)
    assert 0.8 < (units["spend"] / FRAME["spend"]).median() < 1.25


def test_decode_codebook_without_schema_is_codebook():
    som = sf.Map(sf.Grid(1, 2), [[1.0, 2.0], [3.0, 4.0]], feature_names=["a", "b"])
    assert som.decode_codebook().to_dict("list") == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("kind", IN_MEMORY_FRAMES)
def test_impute_frame_fills_cells_in_table_units(som, kind):
    frame = FRAME.astype({"is_member": "boolean"}).iloc[:, ::-1].set_axis(FRAME["id"].tolist())
    frame.iloc[0, 3], frame.iloc[1, 0], frame.iloc[2, 1], frame.iloc[3, 2] = (
        None,
        None,
        None,
        "gold",
    )
    given = IN_MEMORY_FRAMES[kind](frame)
    actual = som.impute(given, k=1)
    assert type(actual) is type(given)
    actual = actual if isinstance(actual, pd.DataFrame) else actual.to_pandas()
    units = som.decode_codebook().iloc[som.predict(frame)]
    for name in units:
        expected = np.where(
            frame[name].isna(), units[name].astype(object), frame[name].astype(object)
        )
        assert actual[name].tolist() == expected.tolist()
    assert actual["id"].tolist() == FRAME["id"].tolist()


@pytest.mark.parametrize("kind", ["chunks", "arrow batches", "dask"])
def test_impute_streamed_frame_equals_frame_in_memory(som, kind):
    (actual,) = dask.compute(som.impute(FRAMES[kind](FRAME)))
    assert not actual.isna().any(axis=None)
    pd.testing.assert_frame_equal(actual, som.impute(FRAME), check_dtype=False)


def test_describe_clusters_schema_uses_table_units(som):
    description = som.describe_clusters(FRAME.assign(churn=["No", "Yes"] * 120), 3)
    names = list(description.feature_names)
    expected = FRAME["spend"].groupby(som.predict_clusters(FRAME, 3)).mean()
    np.testing.assert_allclose(description.means[:, names.index("spend")], expected)
    assert {"plan=pro", "churn=Yes"} <= set(names)


def test_components_schema_planes_are_in_table_units(som):
    figure = plot.components(som, ["spend", "plan", "joined"])
    titles = ["spend", "plan=basic", "plan=plus", "plan=pro", "joined"]
    assert [ax.get_title() for ax in figure.axes] == titles
    spend, joined = figure.axes[0].collections[0], figure.axes[-1].collections[0]
    np.testing.assert_allclose(spend.get_array(), som.decode_codebook()["spend"])
    assert isinstance(spend.norm, LogNorm)
    assert joined.colorbar.formatter(18262) == "2020-01-01"


def test_infer_description_schema_adds_untrained_columns_without_logs():
    frame = FRAME.assign(churn=["No", "Yes"] * 120, notes=["1.5", "2.5", "?!"] * 80)
    schema = infer_description_schema(frame, SCHEMA)
    assert schema.feature_names == (*SCHEMA.feature_names, "churn=No", "churn=Yes")
    np.testing.assert_array_equal(schema.encode(frame)[:, 1], FRAME["spend"])
