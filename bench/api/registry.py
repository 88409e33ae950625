"""The features by group, and their preparation in a worker process."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import somforge as sf
from bench.api import analysis, estimators, files, native, queries, training
from bench.api.cases import Case
from bench.common.timing import Call

GROUPS = {
    "search": queries.SEARCH,
    "conversions": queries.CONVERSIONS,
    "measures": queries.MEASURES,
    "initializers": training.INITIALIZERS,
    "trainers": training.TRAINERS,
    "lvq": training.LVQ,
    "analysis": analysis.ANALYSIS,
    "plots": analysis.PLOTS,
    "estimators": estimators.ESTIMATORS,
    "c": native.NATIVE,
    "files": files.FILES,
    "commands": files.COMMANDS,
}


class Shape(NamedTuple):
    row_count: int
    feature_count: int
    grid_rows: int
    grid_cols: int


@cache
def _get_case(shape: Shape, scratch_directory: Path) -> Case:
    grid = sf.Grid(shape.grid_rows, shape.grid_cols)
    return Case(shape.row_count, shape.feature_count, grid, scratch_directory)


def prepare_feature(
    group: str, index: int, scratch_directory: Path, shape: Shape, is_peer: bool
) -> Call:
    """Return a feature's call. It is passed by `group` and `index`, as lambdas do not pickle."""
    feature = GROUPS[group][index]
    prepare = feature.prepare_peer if is_peer else feature.prepare
    return prepare(_get_case(shape, scratch_directory))
