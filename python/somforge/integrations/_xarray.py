"""A codebook with xarray's coordinates."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from somforge._data.detection import format_type, is_instance_of
from somforge._data.names import find_column_order, get_column_names
from somforge._map import Map


def codebook_to_xarray(som: Map, like: Any) -> Any:
    """Convert the codebook to a DataArray with the coordinates of the training data.

    Parameters
    ----------
    som : Map
        A map that was trained on a DataArray, whose first dimension held the rows.
    like : xarray.DataArray
        That array, or any with the same feature coordinates. Its values are not read.

    Returns
    -------
    xarray.DataArray
        The dimension ``unit``, with the coordinates ``unit_row`` and ``unit_col``, followed by the
        other dimensions of `like`. It has the name, attributes and feature coordinates of `like`.

    Examples
    --------
    >>> import numpy as np
    >>> import xarray as xr
    >>> import somforge as sf
    >>> values = np.random.default_rng(0).normal(size=(100, 2, 3))
    >>> fields = xr.DataArray(values, {"time": range(100), "lat": [50, 60], "lon": [0, 10, 20]})
    >>> som = sf.train(fields, sf.Grid(3, 4))
    >>> sf.integrations.codebook_to_xarray(som, fields).sel(lat=60).shape
    (12, 3)
    """
    if not is_instance_of(like, "xarray", "DataArray"):
        raise TypeError(f"like must be an xarray.DataArray, got {format_type(like)}")
    import xarray as xr

    row_dimension, *feature_dimensions = like.dims
    if (feature_count := math.prod(like.shape[1:])) != som.codebook.shape[1]:
        raise ValueError(
            f"like has {feature_count} features after its first dimension, {row_dimension!r}, "
            f"but the map has {som.codebook.shape[1]}"
        )
    order = find_column_order(get_column_names(like), som.feature_names, "the coordinates of like")
    values = np.array(som.codebook if order is None else som.codebook[:, np.argsort(order)])
    row_coordinates = [name for name, c in like.coords.items() if row_dimension in c.dims]
    coordinates = like.drop_vars(row_coordinates).coords
    units = np.arange(som.grid.units)
    return xr.DataArray(
        values.reshape(-1, *like.shape[1:]),
        coordinates,
        ("unit", *feature_dimensions),
        like.name,
        dict(like.attrs),
    ).assign_coords(
        unit=units,
        unit_row=("unit", units // som.grid.cols),
        unit_col=("unit", units % som.grid.cols),
    )
