"""A map and its results in an AnnData."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from somforge._data.detection import format_type, is_instance_of
from somforge._data.names import NamedValues, unwrap_rows
from somforge._display.colors import get_cluster_colors
from somforge._hooks import Hooks
from somforge._map import Map, load


def annotate_anndata(
    som: Map,
    adata: Any,
    n_clusters: int | None = None,
    *,
    method: str = "density",
    layer: str | None = None,
    use_rep: str | None = None,
    key_added: str = "som",
    n_threads: int | None = None,
) -> None:
    """Store a map, and its results for each observation, in an AnnData.

    With the default `key_added`, this sets:

    - ``obs["som_unit"]``, ``obs["som_distance"]`` and ``obs["som_outlier_score"]``;
    - ``obs["som_cluster"]``, a categorical that is missing for a row without a winner;
    - ``obsm["X_som"]``, the result of `Map.project_rows`, for ``scanpy.pl.embedding``;
    - ``uns["som"]``, with the codebook, each unit's position and cluster, and the map file's bytes;
    - ``uns["som_cluster_colors"]``, so that scanpy colors the clusters as `somforge.plot` does.

    Parameters
    ----------
    som : Map
        The map. If it was trained on a subset of the variables, they are selected by name.
    adata : anndata.AnnData
        The observations. It is modified in place.
    n_clusters : int, optional
        As in `Map.clusters`.
    method : str, default="density"
        As in `Map.clusters`.
    layer : str, optional
        Key of the entry of ``layers`` to use in place of ``X``.
    use_rep : str, optional
        Key of the entry of ``obsm`` to use in place of ``X``, such as "X_pca".
    key_added : str, default="som"
        Prefix of the keys. Existing entries with these keys are replaced.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.
    """
    if not is_instance_of(adata, "anndata", "AnnData"):
        raise TypeError(f"adata must be an AnnData, got {format_type(adata)}")
    import pandas as pd

    X = _select_rows(som, adata, layer, use_rep)
    clusters = som.clusters(n_clusters, method=method, n_threads=n_threads)
    units, distances = (np.asarray(array)[:, 0] for array in som.winners(X, n_threads=n_threads))
    cluster_names = list(map(str, range(clusters.max() + 1)))
    columns = {
        "unit": units,
        "distance": np.where(units >= 0, distances, np.nan),
        "cluster": pd.Categorical.from_codes(
            np.where(units >= 0, clusters[units], -1), pd.Index(cluster_names)
        ),
        "outlier_score": np.asarray(som.score_outliers(X, n_threads=n_threads)),
    }
    positions = np.asarray(som.project_rows(X, n_threads=n_threads))
    with TemporaryDirectory() as directory:
        som.save(path := Path(directory, "map.npz"))
        map_file = np.fromfile(path, np.uint8)

    # Nothing is written until every result exists, so an error leaves `adata` unchanged.
    for name, values in columns.items():
        adata.obs[f"{key_added}_{name}"] = values
    adata.obsm[f"X_{key_added}"] = positions
    adata.uns[f"{key_added}_cluster_colors"] = np.array(get_cluster_colors(len(cluster_names)))
    adata.uns[key_added] = {
        "codebook": np.array(som.codebook),
        "positions": som.grid.positions,
        "clusters": clusters,
        "map_file": map_file,
    }


def load_from_anndata(adata: Any, key: str = "som", *, hooks: Hooks | None = None) -> Map:
    """Read the map that `annotate_anndata` stored.

    Parameters
    ----------
    adata : anndata.AnnData
        An annotated AnnData, which may have been written to a file and read again.
    key : str, default="som"
        The `key_added` of `annotate_anndata`.
    hooks : Hooks, optional
        As in `somforge.load`.

    Returns
    -------
    Map
        The stored map.
    """
    if "map_file" not in adata.uns.get(key, ()):
        raise ValueError(f"adata.uns[{key!r}] holds no map: annotate_anndata stores one")
    with TemporaryDirectory() as directory:
        np.asarray(adata.uns[key]["map_file"], np.uint8).tofile(path := Path(directory, "map.npz"))
        return load(path, hooks=hooks)


def _select_rows(som: Map, adata: Any, layer: str | None, use_rep: str | None) -> Any:
    if layer is not None and use_rep is not None:
        raise ValueError(f"layer={layer!r} cannot be combined with use_rep={use_rep!r}")
    for name, key, entries in [("layer", layer, adata.layers), ("use_rep", use_rep, adata.obsm)]:
        if key is not None and key not in entries:
            raise ValueError(f"{name} must be one of {list(entries)}, got {key!r}")
    if use_rep is not None:
        return adata.obsm[use_rep]
    if som.feature_names is not None and set(som.feature_names) < set(adata.var_names):
        adata = adata[:, adata.var_names.isin(som.feature_names)]
    if layer is None:
        return unwrap_rows(adata)
    return NamedValues(adata.layers[layer], tuple(map(str, adata.var_names)))
