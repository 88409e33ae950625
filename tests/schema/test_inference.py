"""The role, transform and scale that `Schema.infer` gives each kind of column."""

import numpy as np
import pandas as pd
import pytest

import somforge as sf

ROW_COUNT = 500
RANDOM = np.random.default_rng(0)
MEASUREMENT = RANDOM.normal(50, 10, ROW_COUNT).round(2)
DISTINCT_INTEGERS = RANDOM.permutation(90_000)[:ROW_COUNT] + 100_000
DATES = pd.Timestamp("2021-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, ROW_COUNT), "D")
DAYS = (DATES - pd.Timestamp("1970-01-01")).days.to_numpy()


def infer_column(cells, name="a", **options):
    """Return the inferred column and its features, beside a column of measurements."""
    frame = pd.DataFrame({"x": np.resize(MEASUREMENT, len(cells)), name: cells})
    schema = sf.Schema.infer(frame, **options)
    return schema[name], schema.encode(frame)[:, 1:]


def repeat_cells(*cells):
    return np.resize(np.array(cells, object), ROW_COUNT)


def compute_weights(schema, frame):
    variances = np.nanvar(schema.encode(frame) * schema.feature_scale, axis=0)
    return {column.name: variances[features].sum() for column, features in schema.feature_groups}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,847.91", "$15.00", "-$3.50", "($20.25)", "7"], [1847.91, 15, -3.5, -20.25, 7]),
        (["$1,200", "$15"], [1200, 15]),
        (["USD 962.05", "USD 1,000.50"], [962.05, 1000.5]),
        (["1.847,91 €", "15,00 €"], [1847.91, 15]),
        (["CHF 1'250.50", "CHF 3.10"], [1250.5, 3.1]),
        (["₹12,34,567.50", "₹10"], [1234567.5, 10]),
        (["38%", "2.5 %", "-1%"], [0.38, 0.025, -0.01]),
        (["39.1 mm", "40 mm"], [39.1, 40]),
        (["\u22121.5", "2.5-", "+3e2"], [-1.5, -2.5, 300]),
        ([" 29.85", " ", "NA", "#DIV/0!", "?", "3"], [29.85, *[np.nan] * 4, 3]),
        ([1.5, "2.5", None], [1.5, 2.5, np.nan]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_infer_formatted_text_is_number(cells, expected):
    column, features = infer_column(cells, auto_log=False)
    assert column.role == "number"
    np.testing.assert_allclose(features[:, 0], expected, rtol=1e-15)


@pytest.mark.parametrize(
    "cells",
    [
        ["18-24", "25-34", "35-44", "65+"],
        ["$0-$10k", "$10k-$20k", "$20k+"],
        ["1.5-2.5", "2.5-3.5", ">3.5"],
        ["12 months", "24 months", "36 months"],
        ["Yes", "No"],
        ["0", "1", "2", "3+"],
        ["2", "4", "more"],
        ["1st", "2nd", "3rd"],
        ["1.2.3", "1.10.0", "10.0.0.1"],
        ["EU", "NA", "None"],
        ["AA", "Aa", "aa"],
        ["02134", "10001", "94110"],
    ],
    ids=lambda cells: cells[0],
)
def test_infer_repeated_text_is_category(cells):
    column, features = infer_column(repeat_cells(*cells))
    assert column.role == "category"
    assert sorted(column.categories) == sorted(cells)
    np.testing.assert_array_equal(
        np.take(column.categories, features.argmax(axis=1)), repeat_cells(*cells)
    )


def test_infer_spellings_of_one_category_are_merged():
    column, _ = infer_column(
        repeat_cells("Basic", "Basic", " BASIC", "basic.", "Zu\u0308rich", "Zürich")
    )
    assert len(column.categories) == 2


def test_infer_rare_categories_are_missing_values():
    cells = repeat_cells(*"aaaabbbcd")
    column, features = infer_column(cells, max_categories=2)
    assert column.categories == ("a", "b")
    np.testing.assert_array_equal(np.isnan(features[:, 0]), np.isin(cells, ["c", "d"]))


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2.5", "<0.1", "3.5"],
        ["n.d."] * 400 + ["0.5"],
        ["1.5"] * 20_000 + ["oops"],
        ["1", "2", "3", "4", "unknown"] * 10,
        ["1.5 kg", "2.5 kg", "300 g"],
        ["$1.50", "$2.50", "€3.50"],
        ["12.5%", "13%", "14"],
        ["3,750", "950"],
    ],
    ids=lambda cells: cells[-1],
)
def test_infer_numbers_with_invalid_cell_raises(cells):
    frame = pd.DataFrame({"a": cells})
    with pytest.raises(ValueError, match=r"row \d+, column 'a': .* is not a number"):
        sf.Schema.infer(frame)
    assert sf.Schema.infer(frame, categorical="a")["a"].role == "category"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, DISTINCT_INTEGERS) for name in ["ID", "CustomerID", "customerid", "*ID"]),
        *((name, DISTINCT_INTEGERS) for name in ["sample_no", "Account Number", "id_client"]),
        ("patient_id", np.arange(ROW_COUNT) // 5 + 1000),
        ("a", np.arange(ROW_COUNT) + 1),
        ("a", DISTINCT_INTEGERS * 2**40),
        ("a", [f"{number}-VHVEG" for number in DISTINCT_INTEGERS]),
        ("a", [f"{number}{'ABC'[number % 3]}" for number in DISTINCT_INTEGERS]),
        ("a", [f"0{number}" for number in DISTINCT_INTEGERS]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_infer_identifier_has_no_feature(name, cells):
    column, features = infer_column(cells, name)
    assert column.role == "identifier"
    assert features.size == 0


@pytest.mark.parametrize("name", ["income", "paid", "lipid", "uric acid", "width"])
def test_infer_distinct_integer_quantity_is_number(name):
    assert infer_column(DISTINCT_INTEGERS, name)[0].role == "number"


@pytest.mark.parametrize(
    "cells",
    [
        DATES,
        DATES.date,
        DATES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DATES.strftime("%Y%m%d").astype(int),
        DAYS + 25_569,
        DAYS * 86_400,
        *map(DATES.strftime, ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d", "%Y%m%d"]),
        *map(DATES.strftime, ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%m/%d/%y"]),
        *map(DATES.strftime, ["%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y"]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_infer_date_spellings_give_same_days(cells):
    column, features = infer_column(cells, "order date")
    assert column.role == "date"
    np.testing.assert_array_equal(features[:, 0], DAYS)


def test_infer_ambiguous_dates_require_day_first():
    cells = ["01/02/2024", "01/03/2024"]
    with pytest.raises(ValueError, match=r"'01/02/2024' could be .* day_first="):
        infer_column(cells)
    assert np.ptp(infer_column(cells, day_first=True)[1]) == 29
    assert np.ptp(infer_column(cells, day_first=False)[1]) == 1


@pytest.mark.parametrize("cell", ["31/02/2024", "12/25/2024", "unknown"])
def test_infer_invalid_date_raises(cell):
    with pytest.raises(ValueError, match=r"row 3, column 'a': .* is not a date"):
        infer_column(["13/02/2024", "14/02/2024", "15/02/2024", cell])


@pytest.mark.parametrize("fill_value", [-9999, -999.9, 99999, 1e30])
@pytest.mark.parametrize(("count", "row_count"), [(1, 18), (5, 500), (495, 500)])
def test_infer_fill_value_is_missing_at_any_frequency(fill_value, count, row_count):
    cells = np.r_[[fill_value] * count, MEASUREMENT[count:row_count]]
    column, features = infer_column(cells)
    assert column.fill_values == (fill_value,)
    np.testing.assert_array_equal(features[:, 0], np.where(cells == fill_value, np.nan, cells))
    kept = infer_column(cells, keep_fill_values="a", auto_log=False)[1]
    np.testing.assert_array_equal(kept[:, 0], cells)


def test_infer_repeated_negative_integer_in_positive_column_is_missing():
    assert infer_column(np.r_[-200, -200, -9999, MEASUREMENT])[0].fill_values == (-9999, -200)
    assert infer_column(np.r_[-200, MEASUREMENT])[0].fill_values == ()
    assert infer_column(np.r_[-200, -200, -3, MEASUREMENT])[0].fill_values == ()


@pytest.mark.parametrize("cells", [[99, 15, 40, 75], [999, 199, 499], [-99, -20, 35], [99, 99]])
def test_infer_nines_near_other_values_are_data(cells):
    assert infer_column(cells)[0].fill_values == ()


def test_infer_skewed_column_is_log_transformed():
    cells = np.exp(MEASUREMENT / 7)
    np.testing.assert_allclose(infer_column(cells)[1][:, 0], MEASUREMENT / 7)
    for options in [{"numeric": "a"}, {"auto_log": False}]:
        np.testing.assert_array_equal(infer_column(cells, **options)[1][:, 0], cells)
    assert infer_column(np.r_[[0] * 50, cells])[0].log_offset > 0
    assert infer_column(cells - 1000)[0].log_offset is None


def test_infer_single_outlier_is_not_log_transformed():
    assert infer_column(np.r_[5000, MEASUREMENT])[0].log_offset is None


def test_encode_log_column_below_minimum_is_monotonic_and_invertible():
    schema = sf.Schema.infer(pd.DataFrame({"a": MEASUREMENT}), log="a")
    queries = pd.DataFrame({"a": [-5.0, 0, 1, MEASUREMENT.min(), 1000]})
    rows = schema.encode(queries)
    assert (np.diff(rows[:, 0]) > 0).all()
    np.testing.assert_allclose(schema.decode(rows), queries, atol=1e-12)


def test_infer_weights_and_groups_set_variances():
    frame = pd.DataFrame(
        RANDOM.normal(size=(ROW_COUNT, 5)) * [1, 2, 3, 4, 5], columns=list("abcde")
    )
    frame["kind"] = RANDOM.choice(list("pqrstu"), ROW_COUNT)
    schema = sf.Schema.infer(frame, weights={"a": 2, "g": 6}, groups={"g": ["c", "d", "e"]})
    expected = {"a": 2, "b": 1, "c": 2, "d": 2, "e": 2, "kind": 1}
    assert compute_weights(schema, frame) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("number_count", "level_counts", "expected"),
    [(2, [30], 0.2), (2, [10] * 3, 0.2), (40, [10] * 3, 3), (2, [2], 1), (4, [2] * 8, 2)],
)
def test_infer_indicator_columns_have_limited_weight(number_count, level_counts, expected):
    numbers = pd.DataFrame(RANDOM.normal(size=(ROW_COUNT, number_count))).add_prefix("x")
    levels = pd.DataFrame(RANDOM.integers(0, level_counts, (ROW_COUNT, len(level_counts))))
    frame = numbers.join(pd.get_dummies(levels.astype(str), dtype=int))
    weights = compute_weights(sf.Schema.infer(frame), frame)
    assert sum(weights.values()) == pytest.approx(number_count + expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["b"]}, "no column 'b'"),
        ({"log": ["a"]}, "row 1, column 'a': '-2.0' has no logarithm"),
        ({"weights": {"a": -1}}, "weight of 'a'"),
        ({"groups": {"g": ["a"], "h": ["a"]}}, "two groups"),
        ({"groups": {"x": ["a"]}}, "name of a column"),
        ({"scale": "minmax"}, "scale must be one of"),
        ({"ignore": ["a", "x"]}, "no column can be trained on"),
    ],
)
def test_infer_invalid_option_raises(options, message):
    with pytest.raises(ValueError, match=message):
        infer_column([1.5, -2.0, 3.0], **options)
