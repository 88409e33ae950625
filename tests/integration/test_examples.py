"""The worked examples, on the reference data and on a user's own file."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image, load_wine

EXAMPLES_DIRECTORY = Path(__file__).resolve().parents[2] / "examples"
EXAMPLES = ["cytometry", "geochemistry", "colour_quantisation", "documents"]


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """A function that runs an example and returns the number of colors in its figure."""

    def run_example(example, *data):
        monkeypatch.chdir(tmp_path)
        monkeypatch.syspath_prepend(EXAMPLES_DIRECTORY)
        monkeypatch.setattr(sys, "argv", [example, *map(str, data)])
        runpy.run_path(str(EXAMPLES_DIRECTORY / f"{example}.py"), run_name="__main__")
        with Image.open(f"{example}.png") as image:
            return len(image.convert("RGB").getcolors(1 << 20))

    return run_example


def test_wine_example_writes_figure(run_example):
    assert run_example("wine") > 256


@pytest.mark.usefixtures("data_directory")
@pytest.mark.parametrize("example", EXAMPLES[1:])
def test_example_runs_on_reference_data(run_example, example):
    assert run_example(example) > 256  # A grayscale figure has at most 256 colors.


@pytest.mark.usefixtures("data_directory")
def test_cytometry_example_recovers_gates_and_lists_samples(run_example, capsys):
    assert run_example("cytometry") > 256
    output = capsys.readouterr().out
    assert float(re.search(r"majority gate: (.+)%", output)[1]) > 95
    assert len(re.findall(r"^(BCR-XL|Reference) \d", output, re.MULTILINE)) == 16


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_runs_on_user_file(run_example, example, tmp_path):
    data = tmp_path / "data"
    if example == "colour_quantisation":
        Image.fromarray(load_sample_image("flower.jpg")[::8, ::8]).save(data, "png")
    elif example == "documents":
        words = np.random.default_rng(0).choice(load_wine().DESCR.split(), (200, 10))
        data.write_text("\n".join(map(" ".join, words)), "utf-8")
    else:
        load_wine(as_frame=True).data.to_csv(data, index=False)
    assert run_example(example, data) > 256
