"""The layers of the C++ core, and other structural rules of docs/architecture.md."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE_DIRECTORY = ROOT / "cpp" / "src"
MAX_MODULES_PER_DIRECTORY = 20

# Lowest first. A file may include its own directory and those before it.
LAYERS = [
    "kernels",
    "runtime",
    "data",
    "linalg",
    "geometry",
    "metric",
    "search",
    "map",
    "source",
    "quality",
    "analysis",
    "training",
    "lvq",
    "io",
    "c_api",
]

# The layer that implements each installed header. "kernels" marks those with no implementation.
HEADER_LAYERS = {
    "kernels": "export.h types.hpp",
    "runtime": "execution.hpp",
    "data": "rows.hpp",
    "geometry": "grid.hpp neighborhood.hpp",
    "metric": "hooks.h hooks.hpp space.hpp",
    "map": "map.hpp",
    "source": "scaling.hpp source.hpp",
    "quality": "measures.hpp evaluation/quality.hpp",
    "analysis": (
        "analysis/analysis.hpp analysis/clusters.hpp analysis/map_statistics.hpp "
        "analysis/outliers.hpp"
    ),
    "training": (
        "incremental.hpp evaluation/model_selection.hpp recipe.hpp schedule.hpp train.hpp "
        "tuning.hpp"
    ),
    "lvq": "lvq.hpp",
    "io": "pak.hpp",
    "c_api": "somforge.h somforge.hpp",
}


def read_include_graph():
    """Map each file, spelled as in an #include, to the project files that it includes."""
    return {
        path.relative_to(directory).as_posix(): re.findall(
            r'^#include "(.+)"', path.read_text(encoding="utf-8"), re.MULTILINE
        )
        for directory in (SOURCE_DIRECTORY, ROOT / "cpp" / "include")
        for path in directory.rglob("*.[ch]*")
    }


def get_layer_index(name):
    directory, _, file_name = name.partition("/")
    if directory == "somforge":
        layers = [layer for layer, names in HEADER_LAYERS.items() if file_name in names.split()]
        assert layers, f"add {file_name} to HEADER_LAYERS"
        directory = layers[0]
    return LAYERS.index(directory)


def find_upward_includes(graph):
    return [
        (name, included)
        for name, includes in graph.items()
        for included in includes
        if get_layer_index(included) > get_layer_index(name)
    ]


def test_find_upward_includes_reports_violation():
    graph = {"search/a.cpp": ["data/b.hpp", "somforge/map.hpp"], "data/b.hpp": ["data/c.hpp"]}
    assert find_upward_includes(graph) == [("search/a.cpp", "somforge/map.hpp")]


def test_cpp_includes_point_to_lower_layers_without_cycles():
    graph = read_include_graph()
    assert "somforge/map.hpp" in graph["map/map.cpp"]
    assert find_upward_includes(graph) == []
    TopologicalSorter(graph).prepare()


def test_directories_hold_at_most_20_modules():
    """A header and its source file are one module."""
    modules = {
        path.with_suffix("")
        for directory in ("cpp", "python", "tests", "bench", "examples")
        for path in (ROOT / directory).rglob("*")
        if path.suffix in (".py", ".c", ".cpp", ".h", ".hpp") and path.stem != "__init__"
    }
    counts = Counter(module.parent for module in modules)
    assert {path: n for path, n in counts.items() if n > MAX_MODULES_PER_DIRECTORY} == {}


def find_files(directory, pattern):
    paths = directory.rglob("*.[ch]pp")
    return [path.name for path in paths if re.search(pattern, path.read_text(encoding="utf-8"))]


def test_openmp_is_used_in_one_file():
    assert find_files(ROOT / "cpp", r"#pragma omp|<omp\.h>") == ["openmp_team.cpp"]


def test_bindings_use_exit_safe_gil_scopes():
    """pybind11's own scopes abort a daemon thread at interpreter exit; see bindings/gil.hpp."""
    assert find_files(ROOT / "cpp" / "bindings", "gil_scoped_") == []


def test_trainers_name_no_metric():
    """They read MetricTraits and the update rule, so that a new metric cannot be overlooked."""
    for layer in ("source", "training", "lvq"):
        assert find_files(ROOT / "cpp" / "src" / layer, r"Metric::k") == []
