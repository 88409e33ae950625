"""Maps and LVQ codebooks as .cod files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from somforge._grid import Grid
from somforge._hooks import get_search_hook_names
from somforge._map import Map
from somforge._utils.arguments import check_instance, check_option
from somforge.pak._table import Table
from somforge.pak._text import File, get_file_name, read, write

# The format has no field for feature names, which are needed to match DataFrame columns.
FEATURE_NAMES_PREFIX = " feature_names: "


def read_map(file: File, *, encoding: str = "utf-8") -> Map:
    """Read a .cod file as a map.

    Parameters
    ----------
    file : path-like or binary file
        File to read. A name that ends in .gz or .z is decompressed.
    encoding : str, default="utf-8"
        Text encoding. Undecodable bytes pass through reading and writing unchanged.

    Returns
    -------
    Map
        The map, with each unit's first label. An LVQ codebook has a grid of one row.

    Raises
    ------
    ValueError
        If the file is malformed. The message names the file, the line and the cause.
    """
    table = read(file, encoding=encoding, codebook=True)
    try:
        stored = [line for line in table.comments if line.startswith(FEATURE_NAMES_PREFIX)]
        names = json.loads(stored[0].removeprefix(FEATURE_NAMES_PREFIX)) if stored else None
        return as_map(table, names)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{get_file_name(file)}: {error}") from None


def as_map(table: Table, feature_names: Sequence[str] | None = None) -> Map:
    return Map(
        table.grid or Grid(1, len(table.values), "rect"),
        table.values,
        feature_names=feature_names,
        labels=None if table.labels is None else table.first_labels,
    )


def write_map(file: File, som: Map, neighborhood: str = "gaussian") -> None:
    """Write a map as a SOM_PAK .cod file.

    Parameters
    ----------
    file : path-like or binary file
        Destination. A name that ends in .gz or .z is compressed. A path is replaced atomically.
    som : Map
        Map to write.
    neighborhood : {"gaussian", "bubble"}, default="gaussian"
        Neighborhood named in the header, which ``vsom`` uses for training.

    Raises
    ------
    ValueError
        If the format cannot represent the map, for example its metric or `feature_scale`.
    """
    check_option(neighborhood, dict.fromkeys(["bubble", "gaussian"]), "neighborhood")
    write(file, _as_table(som, kind=neighborhood, grid=check_instance(som, Map, "som").grid))


def write_lvq(file: File, som: Map) -> None:
    """Write a map's codebook and labels, without its grid, as an LVQ_PAK .cod file.

    Parameters
    ----------
    file : path-like or binary file
        Destination. A name that ends in .gz or .z is compressed. A path is replaced atomically.
    som : Map
        Map with a label on every unit.

    Raises
    ------
    ValueError
        If the format cannot represent the map, for example its metric or `feature_scale`.
    """
    labels = check_instance(som, Map, "som").labels
    if labels is None or np.ma.is_masked(labels):
        raise ValueError("an LVQ codebook needs a label on every unit")
    write(file, _as_table(som, kind="lvq"))


def _as_table(som: Map, **header: Any) -> Table:
    if som.metric != "euclidean":
        raise ValueError(
            f"the SOM_PAK format cannot hold the metric {som.metric!r}, only 'euclidean'"
        )
    if hooks := get_search_hook_names(som.hooks):
        raise ValueError(f"the SOM_PAK format cannot hold the map's {' and '.join(hooks)} hook")
    if som.schema is not None:
        raise ValueError(
            "the SOM_PAK format cannot hold a schema; train on schema.encode(frame) instead"
        )
    if som.feature_scale is not None and (som.feature_scale != 1).any():
        raise ValueError(
            "the SOM_PAK format cannot hold a feature_scale; scale the data itself instead"
        )
    if (empty_columns := np.flatnonzero(np.isnan(som.codebook[0]))).size:
        raise ValueError(
            f"the SOM_PAK format cannot hold a codebook whose column {empty_columns[0]} "
            "has no values"
        )
    names = som.feature_names
    comments = [] if names is None else [FEATURE_NAMES_PREFIX + json.dumps(names)]
    return Table(som.codebook, som.labels, comments=comments, **header)
