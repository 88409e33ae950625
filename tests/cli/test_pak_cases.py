"""`somforge pak` against the results of the original programs."""

import json
import re

import numpy as np
import pytest

from somforge import pak
from somforge.cli import main

PROGRAMS = (
    "vsom qerror visual vcal mindist balance lvq1 olvq1 lvq2 lvq3 accuracy knntest classify cmatr"
)
# These cases need the originals' random numbers, their duplicate prototypes or their tie rule.
UNSUPPORTED_BEHAVIORS = {"Q6", "Q8"}


@pytest.fixture
def pak_directory(data_directory):
    return data_directory / "pak"


@pytest.fixture
def run_program(capfd):
    """A function that runs a program with flags given as keywords and returns its stdout."""

    def run_program(program, **flags):
        arguments = ["pak", program]
        for name, value in flags.items():
            arguments += [f"-{name}"] if value is True else [f"-{name}", str(value)]
        status, captured = main(arguments), capfd.readouterr()
        assert (status, captured.err) == (0, "")
        return captured.out

    return run_program


def load_cases(pak_directory, program):
    cases = json.loads((pak_directory / "cases.json").read_text())["cases"]
    selected = [case for case in cases if case["program"] == program]
    selected = [case for case in selected if not UNSUPPORTED_BEHAVIORS & set(case["relies_on"])]
    assert selected
    return selected


def make_approx(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-4, nan_ok=True)


def parse_file(path):
    """The header, values and labels, read without the library."""
    header, *rows = (line.split() for line in path.read_text().splitlines() if line[0] != "#")
    feature_count = int(header[0])
    values = [[word.replace("x", "nan") for word in row[:feature_count]] for row in rows]
    return header, np.array(values, float), [row[feature_count:] for row in rows]


def parse_accuracy(report):
    return float(re.search(r"Total accuracy: +\d+ entries +([\d.]+) %", report)[1])


def check_case(case, pak_directory, output_directory, run_program):
    program, expected, output = case["program"], case["expected"], output_directory / "output"
    files = {
        flag: pak_directory / case[key]
        for flag, key in [("cin", "start"), ("din", "data")]
        if case[key]
    }
    if program in ("visual", "classify"):
        files["dout"] = output
    elif case["expected_file"] or program in ("balance", "olvq1"):
        files["cout"] = output
    stdout = run_program(program, **files, **case["params"])

    if case["expected_file"]:
        header, values, labels = parse_file(pak_directory / case["expected_file"])
        assert parse_file(output) == (header, make_approx(values), labels)
    if "qerror" in expected:
        if program == "vsom":
            stdout = run_program("qerror", cin=output, din=files["din"])
        assert float(re.search(r" is (\S+) per", stdout)[1]) == make_approx(expected["qerror"])
    if "percent" in expected:
        if "correct" in expected or "test_data" in expected:
            data = pak_directory / expected.get("test_data", case["data"])
            codebook = files.get("cout", files["cin"])
            stdout = run_program(
                "accuracy", cin=codebook, din=data, cfout=output_directory / "correct"
            )
        assert abs(parse_accuracy(stdout) - expected["percent"]) <= expected.get("abs_tolerance", 0)
    if "correct" in expected:
        is_correct = np.loadtxt(output_directory / "correct")
        assert (is_correct.sum(), len(is_correct)) == (expected["correct"], expected["total"])
    if program == "mindist":
        medians = {line.split()[2]: float(line.split()[-1]) for line in stdout.splitlines()}
        assert medians == pytest.approx(expected["medians"], abs=expected["abs_tolerance"])
    if program == "balance":
        assert parse_file(output)[2] == [[label] for label in expected["labels"]]
    if program == "cmatr":
        columns, *rows = map(str.split, stdout.split("\n\n")[-1].splitlines())
        assert columns == [row[0] for row in rows] == expected["labels"]
        assert [list(map(int, row[1:])) for row in rows] == expected["matrix"]


@pytest.mark.parametrize("program", PROGRAMS.split())
def test_pak_program_matches_original_results(pak_directory, tmp_path, run_program, program):
    for case in load_cases(pak_directory, program):
        try:
            check_case(case, pak_directory, tmp_path, run_program)
        except AssertionError as error:
            raise AssertionError(f"in the case {case['name']}") from error


def test_umatrix_full_matches_umat_gray_levels(pak_directory):
    for case in load_cases(pak_directory, "umat"):
        heights = pak.read_map(pak_directory / case["start"]).umatrix(full=True)
        gray_levels = np.floor(100 * (1 - (heights - heights.min()) / np.ptp(heights)))
        expected = np.loadtxt(pak_directory / case["expected_file"])
        assert gray_levels == pytest.approx(expected, abs=case["expected"]["abs_tolerance"])


def test_pak_som_demo_matches_original_error(pak_directory, tmp_path, run_program):
    data, som = pak_directory / "ex.dat", tmp_path / "ex.cod"
    initial_map_path = pak_directory / "start_hexa_bubble.cod"
    run_program("vsom", din=data, cin=initial_map_path, cout=som, rlen=1000, alpha=0.05, radius=10)
    run_program("vsom", din=data, cin=som, cout=som, rlen=10_000, alpha=0.02, radius=3)
    error = float(run_program("qerror", din=data, cin=som, v=0))
    print(f"qerror {error}")
    assert error == pytest.approx(3.571, rel=0.02)


def test_pak_lvq_demo_reaches_original_accuracy(pak_directory, tmp_path, run_program):
    data, codebook = pak_directory / "ex1.dat", tmp_path / "ex1.cod"
    run_program("eveninit", din=data, cout=codebook, noc=200)
    # The original's initial codebook is identical up to its first duplicate vector.
    _, original_vectors, labels = parse_file(pak_directory / "start_lvq.cod")
    assert parse_file(codebook)[1][: len(labels)] == make_approx(original_vectors)
    assert len(np.unique(parse_file(codebook)[1], axis=0)) == 200
    run_program("balance", din=data, cin=codebook, cout=codebook)
    run_program("olvq1", din=data, cin=codebook, cout=codebook, rlen=5000)
    percent = parse_accuracy(run_program("accuracy", din=pak_directory / "ex2.dat", cin=codebook))
    print(f"accuracy {percent} %")
    assert percent >= 89
