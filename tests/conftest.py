"""Fixtures and Hypothesis settings that all tests share."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from somforge import _core

# The instruction-set fixture holds one value for all of a test's examples, which is intended.
settings.register_profile(
    "quick",
    max_examples=40,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")

# A shell's background job starts with SIGINT ignored, and the SIGINT tests would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

DEFAULT_DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def data_directory():
    """The reference data directory, which is outside the repository."""
    directory = Path(os.environ.get("SOMFORGE_DATA", DEFAULT_DATA_DIRECTORY)).resolve()
    if not (directory / "data").is_dir():
        reason = f"no reference data in {directory}; set SOMFORGE_DATA to the data directory"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    return directory


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Repeat the test for each instruction set of this CPU. Applies to maps created in the test."""
    previous = _core.instruction_set()
    _core.use_instruction_set(request.param)
    yield request.param
    _core.use_instruction_set(previous)


@pytest.fixture
def set_search_strategy():
    """Yield the function that forces a search strategy on new maps; restore it on teardown."""
    yield _core.use_search_route
    _core.use_search_route(os.environ.get("SOMFORGE_SEARCH", "auto"))
