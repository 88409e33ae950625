"""What `write_report` states and discloses."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import somforge as sf
from somforge._report import page
from somforge._report.findings import pool_units
from support.reports import Report


@pytest.fixture
def write_report(tmp_path):
    def write_report(som, X, **options):
        sf.write_report(som, X, tmp_path / "report.html", **options)
        return Report(tmp_path / "report.html")

    return write_report


def test_write_report_findings_match_map_methods(write_report, customer_map, customers):
    som = customer_map
    report = write_report(som, customers, show="churn")
    assert report.data["clusters"] == som.clusters().tolist()
    rates = customers.churn.eq("yes").groupby(som.predict_clusters(customers)).mean()
    held_out = sf.cross_validate(
        som.schema.encode(customers), som.grid, feature_scale=som.feature_scale
    )
    findings = report.get_text("findings")
    assert "3 clusters" in findings
    assert f"{rates.min():.0%} to {rates.max():.0%}" in findings
    assert f"lowest in cluster {rates.idxmin()} and highest in cluster {rates.idxmax()}" in findings
    assert f"{held_out.explained_variance:.0%} explained" in findings
    assert "Row 7 " in findings
    assert "Excluded: customer_id , churn" in findings
    assert f"cluster 7 {som.score_outliers(customers)[7]:.3g}" in report.get_text("outliers")
    assert "plan=family 100% (33%)" in report.get_text("clusters")
    assert len(report.html.encode()) < 2_000_000


def test_write_report_noise_states_no_clusters(write_report):
    X = np.random.default_rng(0).normal(size=(1000, 4))
    som = sf.train(X, sf.Grid(6, 6))
    assert "No clusters" in write_report(som, X).get_text("findings")
    assert "The 4 segments" in write_report(som, X, n_clusters=4).get_text("findings")


def test_write_report_default_holds_no_identifier_or_row(write_report, customers):
    # Each row is alone in its unit.
    frame = customers[-60:].assign(salary=np.random.default_rng(0).uniform(1e4, 9e4, 60))
    schema = sf.Schema.infer(frame, ignore=["salary"])
    som = sf.Map(sf.Grid(6, 10), schema.encode(frame), schema=schema, labels=frame.customer_id)

    def count_disclosures(include_rows):
        report = write_report(som, frame, show="salary", include_rows=include_rows)
        means = np.array(report.data["features"][-1]["means"], float)
        salary_count = np.isclose(means[:, None], frame.salary, rtol=0, atol=5).sum()
        return sum(name in report.html for name in frame.customer_id), salary_count

    identifier_count, salary_count = count_disclosures(include_rows=False)
    assert identifier_count == 0
    assert salary_count <= 1  # A pool's mean may equal a salary by chance.
    identifier_count, salary_count = count_disclosures(include_rows=True)
    assert identifier_count == 60
    assert salary_count >= 60


@pytest.mark.parametrize("seed", range(5))
def test_pool_units_partitions_clusters_into_large_pools(seed):
    rng = np.random.default_rng(seed)
    clusters, hits = rng.integers(0, 3, 120), rng.poisson(1.5, 120)
    pools = pool_units(sf.Grid(10, 12), clusters, hits, 3)
    np.testing.assert_array_equal(pools >= 0, hits > 0)
    sizes = np.bincount(pools[hits > 0], hits[hits > 0])
    assert sizes.min() >= 3
    assert sizes.mean() < 6
    assert all(len(set(clusters[pools == pool])) == 1 for pool in range(len(sizes)))


def test_write_report_polars_frame_equals_pandas(write_report, customer_map, customers):
    expected = write_report(customer_map, customers, show="churn").html
    assert write_report(customer_map, pl.from_pandas(customers), show="churn").html == expected


def test_write_report_numeric_map_accepts_other_columns(write_report, customers):
    som = sf.train(customers[["spend", "age"]], sf.Grid(4, 4), feature_scale="standard")
    report = write_report(som, customers, show=["plan", "age"])
    assert report.data["hits"] == som.hits(customers[["spend", "age"]]).tolist()
    shown = [feature["name"] for feature in report.data["features"] if feature["isShown"]]
    assert shown == ["age", "plan=basic", "plan=family", "plan=premium"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize(("shape", "row_count"), [((1, 1), 30), ((2, 3), 2), ((1, 4), 30)])
def test_write_report_degenerate_input_succeeds(write_report, shape, row_count, metric):
    X = np.random.default_rng(0).random((30, 4))
    X[:, 2], X[:, 3], X[1] = 1, np.nan, np.nan
    report = write_report(sf.train(X, sf.Grid(*shape), metric=metric), X[:row_count])
    assert sum(report.data["hits"]) == row_count - 1
    assert "nan" not in report.get_text("findings") + report.get_text("quality")


def test_write_report_invalid_arguments_raise(write_report, customer_map, customers, monkeypatch):
    with pytest.raises(ValueError, match=r"'customer_id' cannot be shown.*identifier"):
        write_report(customer_map, customers, show="customer_id")
    with pytest.raises(ValueError, match="no column 'absent'"):
        write_report(customer_map, customers, show="absent")
    with pytest.raises(ValueError, match="requires X to be a data frame"):
        write_report(customer_map, customer_map.codebook, show="age")
    with pytest.raises(ValueError, match="no row has a value"):
        write_report(customer_map, pd.DataFrame({"age": [np.nan], "spend": np.nan, "plan": None}))
    monkeypatch.setattr(page, "MAX_INCLUDED_CELLS", 100)
    with pytest.raises(ValueError, match="at most 100 cells, but the table has 3,000"):
        write_report(customer_map, customers, include_rows=True)
