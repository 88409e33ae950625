"""Workbooks, Parquet files and NumPy arrays as tables."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import somforge as sf
from somforge.cli import main
from support.tables import read_features, read_rows

FRAME = pd.DataFrame({"length": [39.1, 39.5, np.nan, 46.125], "mass": [3750, 3800, 950, 5700]})


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_frame_features(name, options=""):
    schema, rows = read_features(None, options, name)
    assert schema.feature_names == tuple(FRAME)
    np.testing.assert_array_equal(rows, FRAME)


def predict_rows(name):
    sf.Map(sf.Grid(1, 2), FRAME.dropna()[:2]).save("map.npz")
    assert main(["predict", "map.npz", name, "-o", "out.csv"]) == 0
    return read_rows("out.csv")


@pytest.mark.parametrize("name", ["bad.xlsx", "bad.ods", "bad.npy", "bad.parquet", "bad.csv.gz"])
def test_read_table_corrupt_file_raises(name):
    with pytest.raises(ValueError, match=f"cannot read {name}"):
        read_features("a,b\n1,2\n", name=name)


@pytest.mark.parametrize("name", ["table.npy", "table.parquet"])
def test_read_table_binary_skip_row_drops_rows(name):
    np.save("table.npy", FRAME.to_numpy().astype(">f8"))
    FRAME.to_parquet("table.parquet")
    rows = read_features(None, "--skip-row 1 --skip-row 4", name)[1]
    np.testing.assert_array_equal(rows, FRAME[1:3])


def test_read_workbook_sheet_option_selects_sheet_and_row_numbers():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"Notes": ["See the data", "Version 2"]}).to_excel(
            book, sheet_name="notes", index=False
        )
        FRAME.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        typed = FRAME.astype(object).replace(39.5, "39,5")
        typed.to_excel(book, sheet_name="typed", index=False, startrow=2)
    with pytest.raises(ValueError, match="--sheet"):
        read_features(None, name="book.xlsx")
    assert_frame_features("book.xlsx", "--sheet data")
    assert_frame_features("book.xlsx", "--sheet typed")
    with pytest.raises(ValueError, match="row 5, column 'length': '39,5'"):
        read_features(None, "--sheet typed --decimal .", "book.xlsx")


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_read_workbook_uncalculated_formula_names_cell(engine):
    FRAME.assign(total=["=A2+B2"] * 4).to_excel("book.xlsx", index=False, engine=engine)
    with pytest.raises(ValueError, match="cell C2: its formula has no calculated value"):
        read_features(None, name="book.xlsx")
    assert_frame_features("book.xlsx", "--ignore total")


def test_read_workbook_calculated_formula_gives_value():
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row, value in enumerate([0, 2.5, "#DIV/0!"], 1):
            sheet.write(row, 0, 10 * row)
            sheet.write_formula(row, 1, "=1/A2", None, value)
    np.testing.assert_array_equal(read_features(None, name="book.xlsx")[1][:, 1], [0, 2.5, np.nan])


def test_read_workbook_merged_cells_repeat_value():
    FRAME.assign(site=["north", None, None, "south"]).to_excel("book.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook("book.xlsx")
    book.active["A1"] = "A title"
    book.active.merge_cells("A1:C1")
    book.active.merge_cells("C3:C5")
    book.save("book.xlsx")
    assert [row["site"] for row in predict_rows("book.xlsx")] == ["north"] * 3 + ["south"]


@pytest.mark.parametrize("options", ["", "--ignore serial"])
def test_read_parquet_64_bit_identifiers_are_left_out(options):
    frame = pd.concat([FRAME] * 10, ignore_index=True)
    frame.assign(serial=2**63 + 7919 * np.arange(40, dtype="u8")).to_parquet("table.parquet")
    np.testing.assert_array_equal(read_features(None, options, "table.parquet")[1], frame)


def test_read_parquet_multiindex_columns_match_pandas_names():
    frame = FRAME.set_axis(pd.MultiIndex.from_tuples([("bill", "mm"), ("body", "g")]), axis=1)
    frame.to_parquet("table.parquet")
    schema, rows = read_features(None, name="table.parquet")
    np.testing.assert_array_equal(rows, FRAME)
    np.testing.assert_array_equal(schema.encode(frame), FRAME)


def test_read_parquet_index_that_is_a_column_is_read_once():
    FRAME.set_index("mass", drop=False).to_parquet("table.parquet")
    assert_frame_features("table.parquet")
    assert list(predict_rows("table.parquet")[0])[:3] == ["length", "mass", "unit"]


@pytest.mark.parametrize("index", [["s1", "s2", "s3", "s4"], [7, 3, 40, 1]])
def test_read_parquet_row_names_are_written_but_not_trained_on(index):
    FRAME.set_axis(index).to_parquet("table.parquet")
    assert_frame_features("table.parquet")
    assert [row["index"] for row in predict_rows("table.parquet")] == list(map(str, index))


def test_predict_parquet_writes_every_type():
    columns = {
        "day": pd.to_datetime(["2020-01-02", None]),
        "flag": [True, False],
        "count": pd.array([2**53 + 1, None], "Int64"),
        "half": np.float16([0.1, np.nan]),
        "single": np.float32([0.1, np.nan]),
        "group": pd.Categorical(["=x", None]),
        "nothing": [None, None],
        "text": [b"abc", None],
        "bytes": [b"\xff\x00", None],
    }
    FRAME[:2].assign(**columns).to_parquet("table.parquet")
    assert [[row[name] for name in columns] for row in predict_rows("table.parquet")] == [
        ["2020-01-02", "True", str(2**53 + 1), "0.1", "0.1", "'=x", "", "abc", "0xff00"],
        ["", "False", "", "", "", "", "", "", ""],
    ]


def test_predict_parquet_list_cells_are_complete():
    vectors = np.random.default_rng(0).random((4, 1500)).tolist()
    pq.write_table(pa.table(FRAME).append_column("vector", pa.array(vectors)), "table.parquet")
    assert [json.loads(row["vector"]) for row in predict_rows("table.parquet")] == vectors
    assert_frame_features("table.parquet")
