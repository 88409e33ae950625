"""``somforge train`` lists each column's role, and the option that it prints changes that role."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

import somforge as sf
from somforge.cli import main

ROW_COUNT = 120
RANDOM = np.random.default_rng(0)
DAYS = RANDOM.integers(0, 900, ROW_COUNT)
DATES = pd.Timestamp("2021-01-01") + pd.to_timedelta(DAYS, "D")
HEIGHTS = RANDOM.normal(170, 10, ROW_COUNT).round(1)
FRAME = pd.DataFrame(
    {
        "CustomerID": RANDOM.permutation(9000)[:ROW_COUNT] + 1000,
        "reference": [f"{number}-VHVEG" for number in range(ROW_COUNT)],
        "postcode": RANDOM.choice(["02134", "10001", "94110"], ROW_COUNT),
        "start": DATES.strftime("%Y%m%d"),
        "end date": 44_197 + DAYS,
        "renewal": 44_197 + DAYS[::-1],
        "spend": np.exp(RANDOM.normal(3, 1.3, ROW_COUNT)).round(2),
        "height": np.where(np.arange(ROW_COUNT) == 5, -9999, HEIGHTS),
        "price": [f"${value:,.2f}" for value in 10 * HEIGHTS],
        "-age": RANDOM.choice(["18-24", "25-34", "35+"], ROW_COUNT),
    }
)


@pytest.fixture(autouse=True)
def _write_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("table.csv", index=False)


def train_map(options="", table="table.csv"):
    arguments = ["train", table, "-o", "map.npz", "--rows", "3", "--cols", "3"]
    assert main(arguments + shlex.split(options)) == 0
    return sf.load("map.npz")


def find_listing(output, name):
    """Return the role and the option that the command printed for a column."""
    return re.search(rf"^  {name}  +(\S.*?)  +(--.*)$", output, re.MULTILINE).groups()


@pytest.mark.parametrize(
    ("name", "inferred", "overridden"),
    [
        ("CustomerID", "identifier (named as an ID)", "number"),
        ("reference", "identifier (mostly distinct text)", "category of 100"),
        ("postcode", "category of 3: 02134, 10001, 94110 (leading zeros)", "number"),
        ("start", "date (yyyymmdd)", "number"),
        ("end date", "date (Excel serial numbers)", "number"),
        ("renewal", "number (or dates as Excel serial numbers)", "date"),
        ("spend", "number, log (skewness", "number  "),
        ("height", "number, -9999 is missing", "number  "),
        ("price", "number in $", "ignored"),
        ("-age", "category of 3: 18-24, 25-34, 35+", "ignored"),
    ],
)
def test_train_listed_option_overrides_role(capsys, name, inferred, overridden):
    train_map()
    role, option = find_listing(capsys.readouterr().out, name)
    assert role.startswith(inferred)
    train_map(option)
    assert re.search(rf"^  {name}  +{overridden}", capsys.readouterr().out, re.MULTILINE)


def test_train_weight_group_and_scale_options_reach_schema():
    options = "--weight price=4 --group when=start,renewal --weight when=3 --log height"
    actual = train_map(f"{options} --categorical CustomerID --max-categories 5 --scale robust")
    expected = sf.Schema.infer(
        FRAME,
        weights={"price": 4, "when": 3},
        groups={"when": ["start", "renewal"]},
        log=["height"],
        categorical=["CustomerID"],
        max_categories=5,
        scale="robust",
    )
    assert actual.feature_names == expected.feature_names
    np.testing.assert_allclose(actual.feature_scale, expected.feature_scale)


def test_predict_other_notation_gives_same_units_as_python(capsys):
    som = train_map()
    frame = FRAME.assign(start=DATES.strftime("%d.%m.%Y"), price=10 * HEIGHTS)
    frame.loc[0, "-age"] = "under 18"
    frame.iloc[:, ::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
    assert main(["predict", "map.npz", "new.csv", "-o", "out.csv"]) == 0
    expected = som.predict(FRAME.assign(**{"-age": FRAME["-age"].mask(FRAME.index == 0)}))
    np.testing.assert_array_equal(pd.read_csv("out.csv", sep=";")["unit"], expected)
    output = capsys.readouterr().out
    assert "-age: 1 in an unknown category, such as 'under 18'" in output
    assert "height: the fill value -9999" in output


def test_train_ambiguous_dates_require_date_order(capsys):
    FRAME.assign(start=np.resize(["01/02/2024", "01/03/2024"], ROW_COUNT)).to_csv("dates.csv")
    assert main(["train", "dates.csv", "-o", "map.npz"]) == 1
    assert "row 2, column 'start': '01/02/2024'" in (message := capsys.readouterr().err)
    assert "--date-order dmy" in message
    months = train_map("--date-order dmy", "dates.csv").decode_codebook()["start"].dt.month
    assert set(months) <= {2, 3}
    assert main(["predict", "map.npz", "dates.csv", "-o", "out.csv"]) == 0


def test_train_no_header_schema_matches_by_position():
    FRAME.to_csv("unnamed.csv", index=False, header=False)
    som = train_map("--no-header", "unnamed.csv")
    expected = som.predict(FRAME.set_axis([column.name for column in som.schema.columns], axis=1))
    for arguments in [["unnamed.csv", "--no-header"], ["table.csv"]]:
        assert main(["predict", "map.npz", *arguments, "-o", "out.csv"]) == 0
        np.testing.assert_array_equal(pd.read_csv("out.csv")["unit"], expected)


def test_train_array_file_gives_map_that_takes_same_array():
    np.save("table.npy", FRAME[["spend", "renewal"]].to_numpy())
    som = train_map(table="table.npy")
    assert som.schema is None
    assert som.codebook[:, 0].max() > np.median(FRAME["spend"])
