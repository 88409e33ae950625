"""The commands end to end: their outputs, their streams and their failures."""

import os
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.datasets import load_iris

import somforge as sf
from somforge.cli import main
from support.tables import read_rows

IRIS = load_iris()
FRAME = pd.DataFrame(IRIS.data, columns=["a", "b", "c", "d"]).assign(
    id=[f"{row:03}" for row in range(150)], kind=IRIS.target_names[IRIS.target]
)


def run_command(command):
    return main(shlex.split(command))


def run_process(command, environment=None, **options):
    return subprocess.run(
        [sys.executable, "-m", "somforge", *shlex.split(command)],
        env=os.environ | (environment or {}),
        stderr=subprocess.PIPE,
        text=True,
        check=True,
        **{"stdout": subprocess.PIPE} | options,
    )


@pytest.fixture
def som(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("iris.csv", index=False)
    assert run_command("train iris.csv -o map.npz --rows 4 --cols 6 --ignore id --label kind") == 0
    return sf.load("map.npz")


def test_train_numeric_table_is_standardized_and_labeled(capsys, som):
    assert som.grid == sf.Grid(4, 6)
    assert som.feature_names == ("a", "b", "c", "d")
    np.testing.assert_allclose(som.feature_scale, 1 / IRIS.data.std(axis=0))
    assert np.mean(som.classify(IRIS.data) == FRAME["kind"].to_numpy()) > 0.85
    output, errors = capsys.readouterr()
    assert "Columns used: a, b, c, d\nColumns left out: id (ignored), kind (the label)" in output
    assert not errors


def test_train_prints_held_out_and_training_errors(capsys, som):
    expected = sf.cross_validate(IRIS.data, som.grid, feature_scale=som.feature_scale)
    qe, te = som.errors(IRIS.data)
    output = capsys.readouterr().out
    assert (
        f"{expected.quantization_error:.4f} standard deviations on held-out rows ({qe:.4f}"
        in output
    )
    assert f"(TE): {expected.topographic_error:.4f} on held-out rows ({te:.4f}" in output
    assert f"Explained variance: {expected.explained_variance:.1%} on held-out rows" in output


def test_train_large_table_scores_rows_that_it_left_out(som, monkeypatch, capsys):
    monkeypatch.setattr("somforge.cli.commands.train._HELD_OUT_ROW_COUNT", 30)
    monkeypatch.setattr("somforge.cli.commands.train._MIN_HOLDOUT_TABLE_ROW_COUNT", 100)
    training_rows, train = [], sf.train

    def record_rows(X, grid, **options):
        training_rows.extend(X.tolist())
        return train(X, grid, **options)

    monkeypatch.setattr(sf, "train", record_rows)
    assert run_command("train iris.csv -o large.npz --label kind") == 0
    held_out = Counter(map(tuple, IRIS.data.tolist())) - Counter(map(tuple, training_rows))
    assert (len(training_rows), held_out.total()) == (120, 30)
    large = sf.load("large.npz")
    expected = large.quantization_error(list(held_out.elements()))
    assert f"{expected:.4f} standard deviations on held-out rows" in capsys.readouterr().out
    assert large.labels.tolist() == large.with_labels(IRIS.data, FRAME["kind"]).labels.tolist()


@pytest.mark.parametrize("options", ["", "--decimal ,"])
def test_train_european_export_gives_same_map(som, options):
    text = FRAME.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    Path("export.csv").write_bytes(("\ufeffIris, 1936\r\n\r\n" + text).encode())
    command = f"train export.csv -o other.npz --rows 4 --cols 6 --ignore id,kind {options}"
    assert run_command(command) == 0
    np.testing.assert_array_equal(sf.load("other.npz").codebook, som.codebook)
    assert run_command(f"predict map.npz export.csv -o out.csv {options}") == 0
    actual = pd.read_csv("out.csv", sep=";", decimal=",")["distance"]
    np.testing.assert_allclose(actual, som.winners(IRIS.data)[1][:, 0])


@pytest.mark.parametrize("name", ["iris.npy", "iris.parquet", "iris.xlsx"])
def test_train_and_predict_other_formats_give_same_results(som, name):
    numbers = FRAME.iloc[:, :4]
    np.save("iris.npy", IRIS.data)
    numbers.to_parquet("iris.parquet")
    numbers.to_excel("iris.xlsx", index=False)
    assert run_command(f"train {name} -o other.npz --rows 4 --cols 6") == 0
    np.testing.assert_array_equal(sf.load("other.npz").codebook, som.codebook)
    for map_name in ["map.npz", "other.npz"]:
        assert run_command(f"predict {map_name} {name} -o out.csv") == 0
        np.testing.assert_array_equal(pd.read_csv("out.csv")["unit"], som.predict(IRIS.data))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.0", "", "NA"], [1, 2, None, None]),
        ([str(2**53 + 1), "5"], [2**53 + 1, 5]),
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["None", "a ", "a", "#N/A"], ["None", "a", "a", None]),
        (["EU", "NA", ""], ["EU", "NA", None]),
    ],
)
def test_train_label_keeps_spelling(tmp_path, monkeypatch, cells, expected):
    monkeypatch.chdir(tmp_path)
    x = 10.5 * np.arange(len(cells))
    pd.DataFrame({"x": x, "y": cells}).to_csv("table.csv", index=False)
    assert run_command("train table.csv -o map.npz --rows 3 --cols 4 --label y") == 0
    assert sf.load("map.npz").classify(x[:, None]).tolist() == expected


def test_train_threads_option_limits_pools_and_keeps_result(som, monkeypatch):
    thread_counts = []
    train = sf.train

    def record_thread_count(*arguments, **options):
        thread_counts.append(options["n_threads"])
        return train(*arguments, **options)

    monkeypatch.setattr(sf, "train", record_thread_count)
    monkeypatch.setattr(pa, "set_cpu_count", thread_counts.append)
    command = "train iris.csv -o other.npz --rows 4 --cols 6 --ignore id,kind --threads 3"
    assert run_command(command) == 0
    assert len(thread_counts) > 1
    assert set(thread_counts) == {3}
    np.testing.assert_array_equal(sf.load("other.npz").codebook, som.codebook)


def test_predict_reordered_columns_keep_every_cell(som):
    frame = FRAME.iloc[:, ::-1].rename(columns={"a": "A"}).astype(str)
    frame.loc[1, ["A", "b", "c", "d"]] = "NA"
    frame.loc[2, "b"] = "3.20"
    frame.to_csv("new.csv", index=False)
    assert run_command("predict map.npz new.csv -o out.tsv --with-label") == 0
    actual = pd.DataFrame(read_rows("out.tsv", "\t"))
    assert list(actual) == [*frame, "unit", "row", "col", "distance", "unit_label"]
    assert actual[frame.columns].equals(frame)
    assert actual.iloc[1, -5:].tolist() == ["-1", "-1", "-1", "", ""]
    units, distances = som.winners(IRIS.data[2:])
    expected = np.hstack([units, units // 6, units % 6, distances])
    np.testing.assert_allclose(actual.iloc[2:, -5:-1].astype(float), expected)
    assert actual["unit_label"][2:].tolist() == som.classify(IRIS.data[2:]).tolist()
    assert '"' not in Path("out.tsv").read_text()


@pytest.mark.parametrize(("option", "cluster_count"), [("3", 3), ("auto", None)])
def test_predict_clusters_and_outlier_score_equal_python(som, option, cluster_count):
    frame = FRAME.copy()
    frame.loc[1, ["a", "b", "c", "d"]], frame.loc[2, "b"] = np.nan, 300
    frame.to_csv("new.csv", index=False)
    command = f"predict map.npz new.csv -o out.csv --clusters {option} --outlier-score"
    assert run_command(command) == 0
    actual = pd.read_csv("out.csv")
    assert list(actual)[-2:] == ["cluster", "outlier_score"]
    np.testing.assert_array_equal(actual["cluster"], som.predict_clusters(frame, cluster_count))
    np.testing.assert_allclose(actual["outlier_score"], som.score_outliers(frame))
    assert (actual["cluster"][1], actual["outlier_score"].idxmax()) == (-1, 2)


def test_predict_totals_row_gets_note(som, capsys):
    Path("new.csv").write_text(FRAME.to_csv(index=False) + "876.5,458.6,563.7,179.9,Total,\n")
    assert run_command("predict map.npz new.csv -o out.csv") == 0
    assert "--skip-row 152" in capsys.readouterr().out


def test_predict_no_header_matches_by_position(som):
    FRAME.to_csv("new.csv", index=False, header=False)
    assert run_command("predict map.npz new.csv -o out.csv --no-header") == 0
    np.testing.assert_array_equal(pd.read_csv("out.csv")["unit"], som.predict(IRIS.data))


def test_predict_formula_cells_get_apostrophe(som):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", "-inf"]
    others = ["-1.5e-3", "+", "a=b", "-1'500", "-1\u202f500", "-$3.50", "-38%"]
    FRAME[:13].assign(**{"=name": formulas + others}).to_csv("new.csv", index=False)
    som.replace(labels=["=label"] * 24).save("map.npz")
    assert run_command("predict map.npz new.csv -o out.csv --with-label") == 0
    rows = read_rows("out.csv")
    assert [row["'=name"] for row in rows] == ["'" + cell for cell in formulas] + others
    assert rows[0]["unit_label"] == "'=label"


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_predict_special_characters_survive_in_row_order(som, monkeypatch, name, separator):
    monkeypatch.setattr("somforge.cli.tables.writing._BLOCK_CELL_COUNT", 30)
    notes = np.resize(["1.50", "007", "a,b", 'say "no"', "two\nlines", "t\tab", "", "花"], 150)
    FRAME.assign(**{"a, note": notes}).to_csv("new.csv", index=False)
    assert run_command(f"predict map.npz new.csv -o {name}") == 0
    rows = read_rows(name, separator)
    assert [row["a, note"] for row in rows] == notes.tolist()
    assert [row["id"] for row in rows] == FRAME["id"].tolist()
    assert [float(row["distance"]) for row in rows] == som.winners(IRIS.data)[1][:, 0].tolist()


def test_predict_ignored_feature_counts_as_missing(som):
    FRAME.assign(b="n.d.").to_csv("new.csv", index=False)
    assert run_command("predict map.npz new.csv -o out.csv --ignore id,b") == 0
    actual = pd.read_csv("out.csv")
    np.testing.assert_array_equal(actual["unit"], som.predict(IRIS.data * [1, np.nan, 1, 1]))
    assert (actual["b"] == "n.d.").all()
    assert run_command("predict map.npz iris.csv -o out.csv --ignore misspelled") == 1


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="requires /dev/stdout")
def test_predict_standard_output_appends_rows_and_reports_on_stderr(som):
    assert run_command("predict map.npz iris.csv -o out.csv") == 0
    Path("all.csv").write_text("earlier\n")
    with open("all.csv", "a") as file:
        result = run_process("predict map.npz iris.csv -o /dev/stdout", stdout=file)
    assert Path("all.csv").read_text() == "earlier\n" + Path("out.csv").read_text()
    assert "Wrote 150 rows" in result.stderr
    piped = run_process(
        "predict map.npz /dev/stdin -o /dev/stdout", input=FRAME.to_csv(index=False)
    )
    assert piped.stdout == Path("out.csv").read_text()


def test_train_ascii_stdout_writes_map(som):
    FRAME.rename(columns={"a": "密度"}).to_csv("new.csv", index=False)
    result = run_process("train new.csv -o new.npz", {"PYTHONIOENCODING": "ascii"})
    assert r"\u5bc6\u5ea6" in result.stdout
    assert sf.load("new.npz").feature_names[0] == "密度"


def test_report_absent_matplotlib_backend_writes_page(som):
    run_process("report map.npz iris.csv -o report.html", {"MPLBACKEND": "module://absent"})
    assert "</html>" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.csv -o out.csv", "absent.csv"),
        ("train iris.csv -o out.csv --rows 3", "both --rows and --cols"),
        ("train iris.csv -o absent/map.npz", "directory absent does not exist"),
        ("train iris.csv -o iris.csv", "is an input too"),
        ("train iris.csv -o out.csv --label species", "no column 'species'"),
        ("train iris.csv -o out.csv --numeric kind", "row 2, column 'kind'"),
        ("train iris.csv -o out.csv --numeric a --categorical a", "cannot be both"),
        ("train iris.csv -o out.csv --weight id=2", "its role is identifier"),
        ("predict map.npz narrow.csv -o out.csv", "no column 'c'"),
        ("predict map.npz narrow.npy -o out.csv", "4 features"),
        ("predict map.npz plate.csv -o out.csv", "--prefix"),
        ("predict map.npz iris.csv -o out.csv --clusters 25", "24"),
        ("predict map.npz iris.csv -o out.xlsx", ".csv or .tsv"),
        ("predict map.npz iris.csv -o out.pq", ".csv or .tsv"),
        ("train iris.csv -o out.cod", "name it .npz"),
        ("predict iris.csv map.npz -o out.csv", "iris.csv"),
        ("report map.npz iris.csv -o out.csv --clusters 25", "24"),
        ("report map.npz iris.csv -o report.PNG", "name it .html"),
    ],
)
def test_main_failure_names_cause_and_changes_no_file(som, capsys, command, message):
    FRAME[["a", "b"]].to_csv("narrow.csv", index=False)
    FRAME.assign(row="A").to_csv("plate.csv", index=False)
    np.save("narrow.npy", IRIS.data[:, :2])
    Path("out.csv").write_text("existing")
    expected = {path: path.read_bytes() for path in Path().iterdir()}
    assert run_command(command) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == expected


def test_demo_output_directory_holds_predictions_and_report(tmp_path):
    assert main(["demo", "-o", str(tmp_path / "demo")]) == 0
    assert len(read_rows(tmp_path / "demo" / "placed.csv")) == 178
    assert "proline" in (tmp_path / "demo" / "report.html").read_text("utf-8")


def test_main_version_option_prints_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"somforge {sf.__version__}\n"


def test_main_help_imports_no_large_library():
    result = run_process("--help", {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "predict" in result.stdout
    imported = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"pandas", "pyarrow", "matplotlib", "sklearn", "scipy"}
