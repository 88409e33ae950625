"""`somforge.integrations`."""

import anndata
import numpy as np
import pytest
import scipy.sparse
import xarray as xr
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import somforge as sf
from somforge.integrations import annotate_anndata, codebook_to_xarray, load_from_anndata
from support.reports import Report

X, GROUPS = make_blobs(600, 5, centers=4, cluster_std=0.4, random_state=0)


@pytest.mark.parametrize("convert", [np.array, scipy.sparse.csr_matrix])
def test_annotate_anndata_h5ad_round_trip_keeps_winners(tmp_path, convert):
    adata = anndata.AnnData(convert(X))
    som = sf.train(adata, sf.Grid(5, 6), metric="cosine").with_labels(adata, GROUPS)
    annotate_anndata(som, adata, 4)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    stored = anndata.read_h5ad(tmp_path / "cells.h5ad")
    restored = load_from_anndata(stored)
    np.testing.assert_array_equal(restored.predict(stored), som.predict(adata))
    np.testing.assert_array_equal(restored.labels, som.labels)
    np.testing.assert_array_equal(restored.clusters(), som.clusters())
    np.testing.assert_array_equal(stored.obs["som_unit"], som.predict(adata))
    np.testing.assert_array_equal(
        stored.obs["som_cluster"].astype(int), som.predict_clusters(adata, 4)
    )
    np.testing.assert_array_equal(stored.obs["som_outlier_score"], som.score_outliers(adata))
    np.testing.assert_array_equal(stored.obsm["X_som"], som.project_rows(adata))


def test_annotate_anndata_selects_variables_layer_and_representation():
    adata = anndata.AnnData(X.copy(), layers={"negated": -X}, obsm={"X_pca": X[:, :2]})
    adata.X[3] = np.nan
    som = sf.train(adata[:, ["3", "1"]], sf.Grid(4, 4))
    annotate_anndata(som, adata)
    annotate_anndata(som, adata, layer="negated", key_added="layer")
    annotate_anndata(som, adata, use_rep="X_pca", key_added="pca")
    for key, rows in [("som", adata.X[:, [3, 1]]), ("layer", -X[:, [3, 1]]), ("pca", X[:, :2])]:
        np.testing.assert_array_equal(adata.obs[f"{key}_unit"], som.predict(rows))
    assert np.flatnonzero(adata.obs["som_cluster"].isna()).tolist() == [3]


def test_annotate_anndata_invalid_arguments_leave_it_unchanged():
    adata, som = anndata.AnnData(X), sf.train(X[:, :3], sf.Grid(3, 3))
    with pytest.raises(ValueError, match="features"):
        annotate_anndata(som, adata)
    with pytest.raises(ValueError, match="use_rep must be one of"):
        annotate_anndata(som, adata, use_rep="X_pca")
    with pytest.raises(ValueError, match="holds no map"):
        load_from_anndata(adata)
    assert adata.obs.columns.empty


def test_codebook_to_xarray_matches_features_by_coordinate():
    coordinates = {"time": np.arange(80), "lat": [60.0, 50.0], "lon": [0, 10, 20]}
    noise = np.random.default_rng(0).normal(0, 0.01, (80, 2, 3))
    fields = xr.DataArray(noise, coordinates).assign_coords(year=("time", np.arange(80)))
    fields = (fields + 100 * fields.lat + fields.lon).rename("z").assign_attrs(units="m")
    som = sf.train(fields, sf.Grid(2, 3))
    for like in (fields, fields.sortby("lat").transpose("time", "lon", "lat")):
        codebook = codebook_to_xarray(som, like)
        assert (codebook.dims, codebook.name) == (("unit", *like.dims[1:]), "z")
        assert codebook.attrs == {"units": "m"}
        assert abs(codebook - 100 * codebook.lat - codebook.lon).max() < 0.1
    assert codebook.unit_row.values.tolist() == [0, 0, 0, 1, 1, 1]
    stacked = codebook_to_xarray(som, fields.stack(cell=("lat", "lon")))
    xr.testing.assert_equal(stacked.unstack().sortby("lat"), codebook.transpose(..., "lat", "lon"))
    with pytest.raises(ValueError, match=r"coordinates of like.* unknown \['lat=1\.0"):
        codebook_to_xarray(som, fields.assign_coords(lat=[1.0, 2.0]))


def test_write_report_anndata_shows_obs_column(tmp_path):
    adata = anndata.AnnData(X, obs={"gate": np.take(list("abcd"), GROUPS)})
    sf.write_report(sf.train(adata, sf.Grid(4, 4)), adata, tmp_path / "a.html", show="gate")
    assert "100% d" in Report(tmp_path / "a.html").get_text("clusters")


@pytest.mark.filterwarnings("ignore:::mudata")
def test_flowsom_runs_with_model_class():
    import flowsom

    options = {"model": sf.integrations.FlowSOMModel, "xdim": 4, "ydim": 6, "seed": 1}
    result = flowsom.FlowSOM(X, n_clusters=4, **options)
    som, cells = result.model.map_, result.get_cell_data().obs
    np.testing.assert_array_equal(som.codebook, sf.train(X, sf.Grid(4, 6, "rect"), seed=1).codebook)
    np.testing.assert_array_equal(cells["clustering"], som.predict(X))
    np.testing.assert_array_equal(
        result.get_cluster_data().obsm["grid"], som.grid.positions[:, ::-1]
    )
    assert adjusted_rand_score(GROUPS, cells["metaclustering"]) > 0.99
    new_cells = result.new_data(anndata.AnnData(X[:50])).get_cell_data().obs
    np.testing.assert_array_equal(new_cells["metaclustering"], cells["metaclustering"][:50])
    consensus = flowsom.FlowSOM(X, 4, metacluster_model=flowsom.models.ConsensusCluster, **options)
    assert consensus.get_cell_data().obs["metaclustering"].nunique() == 4
