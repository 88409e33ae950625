"""``somforge report``, and the README's commands."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import somforge as sf
from somforge.cli import main
from support.reports import Report

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def penguins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    return pd.read_csv(shutil.copy(ROOT / "examples" / "penguins.csv", "examples"))


def run_command(line):
    assert main(shlex.split(line)) == 0


def test_readme_commands_give_report_and_matching_segments(penguins):
    commands = re.findall(
        r"^\.venv/bin/somforge (.*)", (ROOT / "README.md").read_text("utf-8"), re.M
    )
    assert len(commands) == 3
    for command in commands:
        run_command(command)
    segments, report = pd.read_csv("segments.csv"), Report("report.html")
    assert segments["cluster"].tolist() == sf.load("map.npz").predict_clusters(penguins).tolist()
    assert segments["cluster"].tolist() == [report.data["clusters"][u] for u in segments["unit"]]
    assert segments["cluster"].nunique() > 1


def test_report_shows_label_and_file_row_numbers(penguins):
    run_command("train examples/penguins.csv -o map.npz --label species --ignore sex,year")
    penguins.loc[20, "body_mass_g"] *= 100
    penguins.to_csv("edited.csv", index=False)
    run_command("report map.npz edited.csv -o report.html --show SEX --clusters 3 --include-rows")
    report = Report("report.html")
    assert "Row 22 " in report.get_text("findings")  # The header is row 1.
    assert report.data["labels"]["names"] == ["Adelie", "Chinstrap", "Gentoo"]
    shown = {feature["column"] for feature in report.data["features"] if feature["isShown"]}
    assert shown == {"sex", "species"}
    assert report.data["rows"]["columns"][0] == penguins["species"].tolist()


def test_report_identifier_label_is_not_disclosed(penguins):
    penguins.assign(tag=[f"bird-{index}" for index in penguins.index]).to_csv("a.csv", index=False)
    run_command("train a.csv -o map.npz --label tag")
    run_command("report map.npz a.csv -o report.html")
    assert "bird-" not in Report("report.html").html
