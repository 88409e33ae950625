"""Fast, exact self-organizing maps."""

from importlib import import_module
from types import ModuleType

from somforge._analysis.description import ClusterDescription
from somforge._analysis.measures import Quality
from somforge._chunks import Chunks
from somforge._core import HookFailure
from somforge._grid import Grid
from somforge._history import History
from somforge._hooks import Hooks, Step
from somforge._incremental import IncrementalTrainer
from somforge._map import Map, load
from somforge._native_hook import NativeHook
from somforge._neighborhoods import Asymmetric, Bubble, Gaussian
from somforge._report.api import write_report
from somforge._schedules import Exponential, InverseTime, Linear
from somforge._schema.columns import Column
from somforge._schema.notation import Notation
from somforge._schema.schema import Schema
from somforge._statistics import MapStatistics
from somforge._training.classic import compete, initialize, train_batch, train_online
from somforge._training.default import refine, train
from somforge._training.progress import Progress
from somforge._training.selection import GridSelection, cross_validate, select_grid
from somforge._tuning import Sweep, tune_neighborhood

__version__ = "0.1.0"

__all__ = [
    "Asymmetric",
    "Bubble",
    "Chunks",
    "ClusterDescription",
    "Column",
    "Exponential",
    "Gaussian",
    "Grid",
    "GridSelection",
    "History",
    "HookFailure",
    "Hooks",
    "IncrementalTrainer",
    "InverseTime",
    "Linear",
    "Map",
    "MapStatistics",
    "NativeHook",
    "Notation",
    "Progress",
    "Quality",
    "Schema",
    "Step",
    "Sweep",
    "compete",
    "cross_validate",
    "initialize",
    "load",
    "refine",
    "select_grid",
    "train",
    "train_batch",
    "train_online",
    "tune_neighborhood",
    "write_report",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("estimators", "integrations", "jit", "lvq", "native", "pak", "plot", "reference"):
        return import_module(f"somforge.{name}")
    raise AttributeError(f"module 'somforge' has no attribute {name!r}")
