"""Every public Python object documents its parameters, and its docstring examples run."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module

import pytest

import somforge as sf

PUBLIC_MODULES = [sf, sf.estimators, sf.integrations, sf.jit, sf.lvq, sf.pak, sf.plot]
MODULE_NAMES = [
    module.name
    for module in pkgutil.walk_packages(sf.__path__, "somforge.")
    if not module.name.startswith(("somforge.__main__", "somforge.lib"))
]


def list_public_callables(module):
    """The module's functions and classes, and the methods that somforge defines on them."""
    for name, value in inspect.getmembers(module, callable):
        is_exported = name in getattr(module, "__all__", ()) or inspect.getmodule(value) is module
        if not is_exported or not is_public(name, value):
            continue
        # Only the library constructs these two.
        if value not in (sf.Progress, sf.Step):
            yield name, value
        if inspect.isclass(value):
            for method_name, method in inspect.getmembers(value, inspect.isroutine):
                if is_public(method_name, method):
                    yield f"{name}.{method_name}", method


def is_public(name, value):
    module_name = getattr(value, "__module__", None) or ""
    is_in_package = module_name.startswith("somforge") and module_name != "somforge._core"
    return is_in_package and not name.startswith("_")


@pytest.mark.parametrize("module", PUBLIC_MODULES, ids=lambda module: module.__name__)
def test_public_docstrings_describe_every_parameter(module):
    callables = dict(list_public_callables(module))
    assert callables
    undocumented = [
        f"{name}({parameter})"
        for name, value in callables.items()
        for parameter in inspect.signature(value).parameters
        if parameter != "self"
        and not re.search(rf"^(\S+, )*\**{parameter}\b", inspect.getdoc(value) or "", re.MULTILINE)
    ]
    assert undocumented == []


def test_docstring_examples_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = {name: doctest.testmod(import_module(name)) for name in MODULE_NAMES}
    assert [name for name, result in results.items() if result.failed] == []
    assert sum(result.attempted for result in results.values()) > 0
