"""`somforge pak`, and SOM_PAK's files in the other commands, on generated data."""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import lvq, pak
from somforge.cli import main
from somforge.cli.commands.pak import PROGRAMS
from support.problems import make_blobs
from support.reports import Report

X = make_blobs(60, 3) - 50
Y = np.random.default_rng(0).permutation(60) % 3
INITIAL_MAP = sf.initialize(X, sf.Grid(2, 3))
CODEBOOK = sf.Map(sf.Grid(1, 9, "rect"), X[:9] + 0.5, labels=Y[:9])
VSOM = "vsom -din a.dat -cin map.cod -cout out.cod -rlen 100 -alpha 0.2 -radius 2"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fixed = np.where(Y[:, None] == 0, [2, 1], -1)
    pak.write("a.dat", pak.Table(X, Y, weights=0.5 + Y, fixed=fixed, comments=["note"]))
    pak.write_map("map.cod", INITIAL_MAP, "bubble")
    pak.write_lvq("lvq.cod", CODEBOOK)


def run_program(line):
    assert main(["pak", *shlex.split(line)]) == 0


def read_codebook(name="out.cod"):
    return pak.read_map(name).codebook


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-buffer 10 -weights 0 -fixed 0", {}),
        ("-weights -alpha_type inverse_t", {"sample_weight": 0.5 + Y, "rate": sf.InverseTime(0.2)}),
        ("-fixed 1", {"fixed_winners": np.where(Y == 0, 5, -1)}),
        ("-rand 7", {"order": np.random.default_rng(7).permutation(60)}),
    ],
)
def test_pak_vsom_matches_train_online(flags, options):
    run_program(f"{VSOM} {flags}")
    vsom_options = {
        "rate": sf.Linear(0.2, 0),
        "radius": sf.Linear(2, 1),
        "order": "sequential",
    } | options
    som = sf.train_online(INITIAL_MAP, X, steps=100, neighborhood=sf.Bubble(), **vsom_options)
    assert_array_equal(read_codebook(), som.codebook)


def test_pak_lvq2_win_bounds_squared_distances():
    Path("two.cod").write_text("1 lvq\n0 a more\n10 b\n")
    # (4.3 / 5.7)^2 exceeds 0.7 / 1.3, and (4.2 / 5.8)^2 does not.
    for x, expected in [(4.3, [-2.15, 7.15]), (4.2, [0, 10])]:
        Path("one.dat").write_text(f"1\n{x} b\n")
        run_program("lvq2 -din one.dat -cin two.cod -cout out.cod -rlen 1 -alpha 0.5 -win 0.3")
        assert_allclose(read_codebook()[:, 0], expected)
    assert pak.read("out.cod").labels == [("a", "more"), ("b",)]


def test_pak_snapshot_is_taken_after_named_step():
    run_program(
        "olvq1 -din a.dat -cin lvq.cod -cout out.cod -rlen 30 -snapinterval 10 -snapfile s%s%03d"
    )
    assert sorted(path.name for path in Path().glob("s*")) == ["s%s010", "s%s020"]
    assert pak.read("s%s020").comments == ("SNAPSHOT FILE", "iterations: 20 (30 total)")
    som = lvq.train(CODEBOOK, X, Y, steps=21, order="sequential")
    assert_array_equal(read_codebook("s%s020"), som.codebook)


def test_pak_randinit_stays_in_data_range_and_records_seed():
    pak.write("missing.dat", pak.Table(np.c_[X, np.full(60, np.nan)]))
    line = "randinit -din missing.dat -topol RECT -neigh gaussian -xdim 9 -ydim 4"
    run_program(f"{line} -cout first.cod")
    first = pak.read("first.cod", codebook=True)
    run_program(f"{line} -cout again.cod -rand {first.comments[0].removeprefix(' random seed: ')}")
    assert_array_equal(read_codebook("again.cod"), first.values)
    assert (first.grid, first.kind) == (sf.Grid(4, 9, "rect"), "gaussian")
    assert ((X.min(axis=0) <= first.values[:, :3]) & (first.values[:, :3] <= X.max(axis=0))).all()
    assert not first.values[:, 3].any()


@pytest.mark.parametrize(("xdim", "ydim"), [(5, 3), (3, 5), (1, 4), (4, 1)])
def test_pak_lininit_aligns_first_component_with_x(xdim, ydim):
    run_program(
        f"lininit -din a.dat -cout out.cod -topol hexa -neigh bubble -xdim {xdim} -ydim {ydim}"
    )
    variances, axes = np.linalg.eigh(np.cov(X.T, bias=True))
    axes *= np.sign(axes[abs(axes).argmax(axis=0), range(3)]) * np.sqrt(variances)
    x, y = np.meshgrid(*(np.linspace(-2, 2, n) if n > 1 else [0] for n in (xdim, ydim)))
    assert_allclose(
        read_codebook(), X.mean(axis=0) + np.outer(x, axes[:, 2]) + np.outer(y, axes[:, 1])
    )


def test_pak_propinit_allocates_units_by_class_size():
    pak.write("uneven.dat", pak.Table(X, ["a"] * 40 + ["b"] * 20))
    run_program("propinit -din uneven.dat -cout out.cod -noc 6 -knn 1")
    assert_array_equal(read_codebook(), X[[0, 1, 2, 3, 40, 41]])


def test_pak_classify_changes_only_labels():
    run_program("classify -din a.dat -cin lvq.cod -dout out.dat.gz -cfout labels")
    before, after = pak.read("a.dat"), pak.read("out.dat.gz")
    expected = CODEBOOK.classify(X).astype(str).tolist()
    assert after.first_labels.tolist() == Path("labels").read_text().split() == expected
    for field in ("values", "weights", "fixed", "comments"):
        assert_array_equal(getattr(after, field), getattr(before, field))


def test_pak_cmatr_and_mindist_print_reports(capfd):
    Path("three.cod").write_text("1 lvq\n0 a\n3 a\n10 b\n")
    Path("few.dat").write_text("1\n1 a\n9 a\n")
    run_program("cmatr -din few.dat -cin three.cod")
    assert capfd.readouterr().out.endswith("\n  a b\na 1 1\n")
    run_program("mindist -din few.dat -cin three.cod")
    assert [line.split() for line in capfd.readouterr().out.splitlines()] == [
        ["In", "class", "a", "2", "units,", "min", "dist.:", "3.000,", "stand.", "dev.:", "4.000"],
        ["In", "class", "b", "1", "units,", "min", "dist.:", "0.000"],
    ]


def test_pak_visual_pipes_with_custom_mask_str():
    Path("one.cod").write_bytes(b"2 rect 1 1 bubble\n0 0 \xe4\n")
    arguments = "visual -din - -cin one.cod -dout - -mask_str NA -noskip"
    command = [sys.executable, "-m", "somforge", "pak", *arguments.split()]
    stdout = subprocess.check_output(command, input=b"2\n3 NA\nNA NA\n")
    assert stdout == b"3 rect 1 1 bubble\n0 0 3 \xe4\n-1 -1 -1 EMPTY_LINE\n"


def test_pak_file_name_is_not_interpreted_by_shell():
    name = "a b; touch made $(touch made).gz"
    run_program(VSOM.replace("out.cod", shlex.quote(name)))
    assert read_codebook(name).shape == (6, 3)
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *[(name, f"{name} is not provided") for name in ("umat", "planes", "sammon", "vfind")],
        ("vsomm", "there is no program 'vsomm'"),
        (f"{VSOM} -alph 1", "vsom has no flag '-alph'"),
        (f"{VSOM} extra", "vsom has no flag 'extra'"),
        (f"{VSOM} -rlen 5", "-rlen is given twice"),
        (f"{VSOM} -rand -weights", "-rand needs an integer"),
        (f"{VSOM} -compress_cmd xz", "-compress_cmd is not supported"),
        (f"{VSOM} -snapfile rates.lra", ".lra files are not supported"),
        (VSOM.replace("a.dat", "a.dat.Z"), ".Z files are not supported"),
        (VSOM.replace("a.dat", "'|touch made'"), "commands are not run"),
        (VSOM.replace("0.2", "nan"), "-alpha must be a number from 0 to 1, not 'nan'"),
        (VSOM.replace("a.dat", "absent.dat"), "absent.dat"),
        (VSOM.replace("a.dat", "off.dat") + " -fixed", "off.dat, line 2: 'fixed=3,0' is outside"),
        (VSOM.replace("a.dat", "wide.dat"), "wide.dat has 4 features, but map.cod has 3"),
        (VSOM.replace("map.cod", "lvq.cod"), "lvq.cod is not a map"),
        ("vsom -din a.dat -cin map.cod -cout out.cod", "vsom needs -rlen, -alpha, -radius"),
        ("lvq3 -din a.dat -cin lvq.cod -cout out.cod -rlen 1 -alpha 1", "needs -win, -epsilon"),
        ("vcal -din off.dat -cin map.cod -cout out.cod", "off.dat, line 2: the row has no label"),
        ("knntest -din a.dat -cin lvq.cod -knn 10", "-knn is 10, but lvq.cod has 9 vectors"),
        ("classify -din a.dat -cin lvq.cod -dout out.cod -cfout no/x", "cannot write no/x"),
    ],
)
def test_pak_failure_names_cause_and_preserves_output(capfd, line, message):
    Path("out.cod").write_text("old")
    Path("off.dat").write_text("3\n1 2 3 fixed=3,0\n")
    Path("wide.dat").write_text("4\n1 2 3 4\n")
    original_files = set(Path().iterdir())
    assert main(["pak", *shlex.split(line)]) == 1
    assert message in capfd.readouterr().err
    assert (Path("out.cod").read_text(), set(Path().iterdir())) == ("old", original_files)


def test_pak_help_lists_programs_and_flags(capfd):
    with pytest.raises(SystemExit):
        main(["pak", "--help"])
    assert set(PROGRAMS) <= set(capfd.readouterr().out.replace(",", "").split())
    for name in PROGRAMS:
        run_program(f"{name} -help")
        assert "-din " in capfd.readouterr().out


def test_predict_and_report_accept_pak_files():
    with open("a.dat", "a") as file:
        file.write("x x x total more\n")
    assert main(["predict", "lvq.cod", "a.dat", "-o", "out.csv", "--with-label"]) == 0
    predictions = pd.read_csv("out.csv", dtype={"label": str})
    assert predictions["unit"].tolist() == [*CODEBOOK.predict(X), -1]
    assert predictions["label"].tolist() == [*map(str, Y), "total"]
    assert predictions["unit_label"][:60].tolist() == CODEBOOK.classify(X).tolist()
    assert main(["report", "map.cod", "a.dat", "-o", "out.html", "--label", "label"]) == 0
    assert Report("out.html").data["labels"]["names"]


def test_predict_sep_option_reads_dat_file_as_table(capfd):
    pd.DataFrame(X, columns=list("abc")).to_csv("plain.dat", index=False)
    arguments = ["predict", "map.cod", "plain.dat", "-o", "out.csv"]
    assert main(arguments) == 1
    assert "--sep" in capfd.readouterr().err
    assert main([*arguments, "--sep", ","]) == 0
    assert pd.read_csv("out.csv")["unit"].tolist() == INITIAL_MAP.predict(X).tolist()
