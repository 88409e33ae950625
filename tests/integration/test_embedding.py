"""The programs of examples/embedding, built against an installed package, agree with Python.

The package is the wheel's, or the one under SOMFORGE_PREFIX, where `cmake --install` put it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pybind11
import pytest

import somforge as sf

EXAMPLES = Path(__file__).parents[2] / "examples" / "embedding"
CMAKE = shutil.which("cmake", path=sysconfig.get_path("scripts")) or "cmake"
X = (np.arange(900) ** 2 % 1009 / 1024).reshape(300, 3)
GRID = sf.Grid(4, 5)


def run_command(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def cmake_package_directory():
    """The directory of the CMake configuration."""
    if prefix := os.environ.get("SOMFORGE_PREFIX"):
        return Path(prefix, "lib", "cmake", "somforge").resolve()
    return Path(run_command(sys.executable, "-m", "somforge", "--cmake-dir").strip())


def build_project(source, build_directory, cmake_package_directory, *settings):
    run_command(
        CMAKE,
        "-S",
        source,
        "-B",
        build_directory,
        f"-Dsomforge_DIR={cmake_package_directory}",
        *settings,
    )
    run_command(CMAKE, "--build", build_directory, "--parallel", "2")
    return build_directory


@pytest.fixture(scope="module")
def program_directory(cmake_package_directory, tmp_path_factory):
    python = f"-DPython_EXECUTABLE={sys.executable}", f"-Dpybind11_DIR={pybind11.get_cmake_dir()}"
    return build_project(
        EXAMPLES, tmp_path_factory.mktemp("programs"), cmake_package_directory, *python
    )


@pytest.fixture(scope="module")
def expected_maps():
    initial_map = sf.initialize(X, GRID)
    online = {"steps": 2000, "radius": sf.Exponential(3, 0.5), "seed": 7}
    hooks = sf.Hooks(distance=lambda x, w: abs(x[1] - w[1]))
    return {
        "train": sf.train(X, GRID),
        "online": sf.train_online(initial_map, X, **online),
        "hooked": sf.train_online(initial_map, X, hooks=hooks, **online),
        "stopped": sf.train_batch(initial_map, X, callback=lambda progress: progress.done == 3),
        "snapshot": sf.train_batch(initial_map, X, callback=lambda progress: progress.done == 2),
        "compete": sf.compete(initial_map, X),
        "refine": sf.refine(initial_map, X),
    }


@pytest.mark.parametrize("program", ["from_c", "from_cpp"])
def test_example_program_is_bitwise_identical_to_python(program_directory, expected_maps, program):
    lines = {
        name: values
        for name, *values in map(str.split, run_command(program_directory / program).splitlines())
    }
    if program == "from_c":
        assert lines.pop("version") == [sf.__version__]
    assert lines.keys() == expected_maps.keys()
    for name, som in expected_maps.items():
        expected = [*som.codebook.flat, *som.errors(X), *som.predict(X)]
        assert list(map(float, lines[name])) == expected, name


def test_example_extension_is_bitwise_identical_to_python(program_directory, expected_maps):
    script = (
        "import extension, json, sys;"
        "print(json.dumps([a.tolist() for a in extension.quantize(json.load(sys.stdin), 4, 5)]));"
        "assert 'somforge' not in sys.modules"
    )
    output = run_command(
        sys.executable, "-c", script, cwd=program_directory, input=json.dumps(X.tolist())
    )
    assert json.loads(output) == [
        expected_maps["train"].codebook.tolist(),
        expected_maps["train"].predict(X).tolist(),
    ]


def extract_docs_block(language):
    page = (EXAMPLES.parents[1] / "docs" / "embedding.md").read_text("utf-8")
    return re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1]


def test_docs_cpp_block_compiles(cmake_package_directory):
    flags = (
        "-std=c++20",
        "-fsyntax-only",
        f"-I{cmake_package_directory.parents[2] / 'include'}",
        "-xc++",
    )
    run_command(os.environ.get("CXX", "c++"), *flags, "-", input=extract_docs_block("cpp"))


def test_docs_c_project_builds_and_runs(cmake_package_directory, tmp_path):
    """The project does not enable the C++ language."""
    for language, name in [("cmake", "CMakeLists.txt"), ("c", "main.c")]:
        (tmp_path / name).write_text(extract_docs_block(language))
    output = run_command(
        build_project(tmp_path, tmp_path / "build", cmake_package_directory) / "app"
    )
    rows = np.float32([[0, 0], [0, 1], [5, 5], [5, 6]])
    assert output.split() == ["unit", str(sf.train(rows).winner(rows[2]))]


@pytest.mark.skipif(sys.platform != "linux", reason="reads an ELF symbol table")
def test_shared_library_exports_only_public_symbols(cmake_package_directory):
    prefix = cmake_package_directory.parents[2]
    headers = "".join(path.read_text("utf-8") for path in prefix.glob("include/**/*.h*"))
    declared = set(re.findall(r"\w+", re.sub(r"//.*|(?s:/\*.*?\*/)", "", headers)))
    table = run_command("nm", "-D", "-C", "--defined-only", prefix / "lib" / "libsomforge.so")
    symbols = [line.split(maxsplit=2)[2] for line in table.splitlines()]

    c_symbols = {symbol for symbol in symbols if symbol.startswith("somforge_")}
    assert c_symbols == set(re.findall(r"SOMFORGE_API [^;(]*\b(somforge_\w+)\(", headers))
    for symbol in set(symbols) - c_symbols:
        name = re.sub(r"^(typeinfo name|typeinfo|vtable) for |\[abi:\w+\]|\(.*", "", symbol)
        assert name.startswith("somforge::"), symbol
        assert set(re.findall(r"\w+", name)) <= declared, symbol
