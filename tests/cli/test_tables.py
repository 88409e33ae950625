"""Text files as people save them give the clean file's rows, or an error whose advice works."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from somforge.cli.tables.reading import read_table
from somforge.cli.tables.table import ReadOptions
from support.tables import format_quoted, read_features

FEATURE_NAMES = ("length", "depth", "mass", "species=Adelie", "species=Gentoo", "species=None")
ROWS = [
    ["length", "depth", "mass", "species"],
    ["39.1", "18.7", "3750", "Adelie"],
    ["39.5", "", "3800", "Adelie"],
    ["", "", "", "Gentoo"],
    ["46.1", "13.2", "950", "Gentoo"],
    ["50", "16.3", "5700", "None"],
]
NUMBERS = np.array([[float(cell or "nan") for cell in row[:3]] for row in ROWS[1:]])
FEATURES = np.hstack([NUMBERS, np.eye(3)[[0, 0, 1, 1, 2]]])
ROWS_WITH_NA = [[cell or "NA" for cell in row] for row in ROWS]


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_rows(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def replace_cell(cell, row=1, column=0):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = cell
    return rows


def assert_clean(result):
    assert result[0].feature_names == FEATURE_NAMES
    np.testing.assert_array_equal(result[1], FEATURES)


CLEAN = format_rows()
EUROPEAN = format_rows(separator=";").replace(".", ",")
EQUIVALENT_FILES = {
    "clean": CLEAN,
    "semicolons": format_rows(separator=";"),
    "tabs": format_rows(separator="\t"),
    "bars": format_rows(separator="|"),
    "aligned columns": format_rows([[f"{cell:>9}" for cell in row] for row in ROWS_WITH_NA], ""),
    "spaces, some trailing": format_rows(ROWS_WITH_NA, " ").replace("ie\n", "ie \n"),
    "spaces and a long comment": "# Penguins of the Palmer Archipelago, by species\n"
    + format_rows(ROWS_WITH_NA, " "),
    "savetxt header": "# " + format_rows(ROWS_WITH_NA, " "),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and quotes": "\ufeff" + format_quoted(ROWS),
    "crlf": format_rows(end="\r\n"),
    "cr": format_rows(end="\r"),
    "cr, title and blank rows": "Penguins\r\r" + format_rows(end="\r\r"),
    "byte-order mark and title": '\ufeff"Penguins\nof Palmer"\n\n' + CLEAN,
    "title with a quote": 'Bills under 3" long\n' + CLEAN,
    "no last newline": CLEAN.rstrip(),
    "blank rows": "\n" + format_rows(end="\n\n") + "   \n,,,\n",
    "spaces after separators": format_rows(separator=", "),
    "spaces before quotes": format_quoted(ROWS).replace(",", ", "),
    "spaces around cells": format_rows(ROWS_WITH_NA, " , "),
    "NA": format_rows(ROWS_WITH_NA),
    "spreadsheet error": format_rows(replace_cell("#DIV/0!", 2, 1)),
    "title": "Penguins\n\n" + CLEAN,
    "title with commas": "Penguins, Palmer, Antarctica\n" + CLEAN,
    "title with commas, semicolons": "Penguins, Palmer, 2009\n" + format_rows(separator=";"),
    "padded title": "Penguins,,,\nRows,5,,\n,,,\n" + CLEAN,
    "group names": "Bill,,Body,\n" + CLEAN,
    "separator line": "sep=;\n" + format_rows(separator=";"),
    "empty columns around": format_rows([["", *row, ""] for row in ROWS]),
    "separator after data rows": format_rows(ROWS[:1]) + format_rows(ROWS[1:], end=",\n"),
    "row index": format_rows([[str(i or ""), *row] for i, row in enumerate(ROWS)]),
    "newline in a cell": format_quoted(replace_cell("Adelie\n", column=3)),
    "letter case": format_rows(replace_cell("ADELIE", 2, 3)),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("3750", "3.750"),
    "thousands commas": format_quoted(replace_cell("3,750", column=2)),
    "thousands spaces": format_rows(replace_cell("3\u00a0750", column=2)),
}


@pytest.mark.parametrize("variant", EQUIVALENT_FILES)
def test_read_table_equivalent_file_gives_clean_rows(variant):
    assert_clean(read_features(EQUIVALENT_FILES[variant]))


# The file, the start of its error message, and the advice in it that gives the clean rows.
ADVISED_FILES = {
    "word for no value": (
        "Title\n\n" + format_rows(replace_cell("n.d.", 2, 1), end="\n\n"),
        "row 7, column 'depth': 'n.d.'",
        "--na=n.d.",
    ),
    "infinity": (format_rows(replace_cell("inf", 2, 1)), "row 3, column 'depth'", "--na=inf"),
    "units row": (
        format_rows([ROWS[0], ["mm", "cm", "g", "-"], *ROWS[1:]]),
        "row 2, column 'length'",
        "--skip-row 2",
    ),
    "details above": ("By,Kristen,at,Palmer\n" + CLEAN, "row 2, column 'By'", "--header-row 2"),
    "totals": (CLEAN + "174.7,48.2,14200,Total\n", "row 7", "--skip-row 7"),
    "footnote": (CLEAN + "Source: Palmer LTER\n", "row 7 has fewer than 4 cells", "--skip-row 7"),
    "padded footnote": (CLEAN + ",,,\n,,,Source: Palmer LTER\n", "row 8", "--skip-row 8"),
    "long row": (CLEAN + "46,1,13.2,950,Gentoo\n", "row 7, column 'column 5'", "--skip-row 7"),
    "windows text": (("Ad\xe9lie\n" + CLEAN).encode("cp1252"), "not utf-8", "--encoding cp1252"),
    "utf-16": (format_rows(separator="\t").encode("utf-16"), "not utf-8", "--encoding utf-16"),
}


@pytest.mark.parametrize("variant", ADVISED_FILES)
def test_read_table_invalid_file_gives_advice_that_works(variant):
    content, location, advice = ADVISED_FILES[variant]
    with pytest.raises(ValueError, match=location) as error:
        read_features(content)
    assert advice in str(error.value)
    assert_clean(read_features(content, advice))


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        ('a,b\n"3,750",1\n950,2\n', {"--thousands ,": 3750, "--decimal ,": 3.75}),
        ("a;b\n3.750;1\n950;2\n", {"--decimal ,": 3750, "--decimal .": 3.75}),
    ],
)
def test_read_table_ambiguous_mark_offers_both_readings(content, readings):
    with pytest.raises(ValueError, match="row 2, column 'a'") as error:
        read_features(content)
    for option, expected in readings.items():
        assert option in str(error.value)
        assert read_features(content, option)[1][0, 0] == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", "", "is empty"),
        (format_rows(ROWS[:1]), "", "no rows of data"),
        ("id,b\nx,\ny,\n", "", "no column can be trained on"),
        (format_rows(ROWS[1:]), "", "--no-header"),
        (format_rows(replace_cell("about 39.1")[1:]), "", "--no-header"),
        ("a,a\n1,2\n", "", "several columns are named 'a'"),
        (format_rows(replace_cell("39,1")), "", "row 2.*a value but no name"),
        ("a,b\nr1,1,2\nr2,3,4\n", "", "row 2.*a value but no name"),
        ("1,2\n3,4,5\n6,7\n", "--no-header", "row 2.*a value but no name"),
        ("a,b\n" + "1,2\n" * 300 + "1,2,,,3\n", "", "row 302"),
        (CLEAN + "46.1,950,Gentoo\n", "", "row 7 has fewer"),
        (CLEAN + '46.1,950,"Gentoo, male"\n', "", "row 7 has fewer"),
        (CLEAN + ",,,\n46.1", "", "row 8 has fewer"),
        (format_rows(replace_cell('"Adelie', 2, 3)), "", "row 3: a quotation mark is never closed"),
        (format_quoted(replace_cell("39,1")), "--thousands ,", "'39,1' is not a number"),
        (format_quoted(replace_cell("39,1")), "", "'39,1' is not a number. Correct it"),
        (format_rows(separator=";"), "--decimal ,", "'39.1' is not a number"),
        (CLEAN, "--header-row 9", "no row 9"),
        (CLEAN, "--encoding nonsense", "nonsense"),
        (CLEAN, "--ignore weight", "no column 'weight'; it has length"),
    ],
)
def test_read_table_invalid_file_names_cause(content, options, message):
    with pytest.raises(ValueError, match=message):
        read_features(content, options)


def test_read_table_pad_rows_fills_last_cells():
    content = "a,b,c\n1.5,2,3\n4,5\n6,7,8\n"
    with pytest.raises(ValueError, match="--pad-rows"):
        read_features(content)
    expected = [[1.5, 2, 3], [4, 5, np.nan], [6, 7, 8]]
    np.testing.assert_array_equal(read_features(content, "--pad-rows")[1], expected)


def test_read_table_numeric_or_absent_header_requires_option():
    content = "400,410\n1,2\n3,4\n"
    with pytest.raises(ValueError, match="--header-row 1"):
        read_features(content)
    assert read_features(content, "--header-row 1")[0].feature_names == ("400", "410")
    assert read_features(content, "--no-header")[1].tolist() == [[400, 410], [1, 2], [3, 4]]


def test_read_table_dates_as_names_are_header():
    schema = read_features("site,2019-01-01,2020-01-01\nA,1.5,2\nA,3,4\n")[0]
    assert schema.feature_names == ("site=A", "2019-01-01", "2020-01-01")


def test_read_table_no_header_accepts_trailing_spaces():
    rows = read_features("1.5 2 \n3 4\n5  6  \n 7 8", "--no-header")[1]
    assert rows.tolist() == [[1.5, 2], [3, 4], [5, 6], [7, 8]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (format_rows(replace_cell("-123.0", 2, 1)), "--na=-123"),
        (EUROPEAN.replace("39,5;;", "39,5;-12,30;"), "--decimal , --na=-12,3"),
        (format_rows(separator="\xa7"), "--sep \xa7"),
    ],
)
def test_read_table_explicit_notation_gives_clean_rows(content, options):
    assert_clean(read_features(content, options))


def test_read_table_gzip_gives_clean_rows():
    assert_clean(read_features(gzip.compress(CLEAN.encode()), name="table.csv.gz"))


def test_read_table_som_toolbox_keeps_names_and_labels():
    content = "3\n#n depth width mass\n# A comment\n1.5 2 3 left\n4\t5 NaN right big\n7 8 9\n"
    schema, rows = read_features(content, name="table.data")
    assert schema.feature_names == ("depth", "width", "mass")
    np.testing.assert_array_equal(rows, [[1.5, 2, 3], [4, 5, np.nan], [7, 8, 9]])
    labels = read_table(Path("table.data"), ReadOptions()).cells["label"]
    assert labels.to_pylist() == ["left", "right", None]


@pytest.mark.parametrize("mark", ["%", "% ", "%\t"])
def test_read_table_esom_uses_data_columns(mark):
    lines = ["2", "4", "9\t1\t1\t0", "Key\tdepth\twidth\tnote"]
    content = "# A comment\n" + "".join(f"{mark}{line}\n" for line in lines)
    schema, rows = read_features(content + "1\t1.5\t2\t7\n2\t3\t4\t8\n", name="table.lrn")
    assert schema.feature_names == ("depth", "width")
    assert rows.tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize("length", [200_000, 10_000_000])
def test_read_table_long_cell_is_read(length):
    content = format_rows([["a", "note"], ["1.5", "x" * length], ["2", "y"]])
    assert read_features(content, "--ignore note")[1].tolist() == [[1.5], [2]]


def test_read_table_many_digits_gives_nearest_double():
    cells = ["0.000000000000000006", "0.1000000000000000055511151231257827", "123456789.123456789"]
    rows = read_features(format_rows([[cell] for cell in ["a", *cells]]), "--no-log")[1]
    assert rows[:, 0].tolist() == list(map(float, cells))


def test_read_table_extra_cell_in_later_block_raises():
    line = "1.2500000000000000,2.5000000000000000\n"
    content = "a,b\n" + line * 131_072 + "1,2,3\n" + line * 10
    with pytest.raises(ValueError, match="row 131074"):
        read_features(content)
