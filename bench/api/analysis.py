"""Analysis methods of a trained map, and its plots."""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import RegularPolygon
from sklearn.cluster import AgglomerativeClustering
from sklearn.impute import KNNImputer
from sklearn.manifold import trustworthiness

import somforge as sf
from bench.api.cases import Case, Feature
from bench.api.queries import wrap_faiss, wrap_method
from bench.common import peers
from bench.common.timing import Call
from somforge import plot

CLUSTER_COUNT = 12


def list_grid_edges(grid: sf.Grid) -> np.ndarray:
    """Return the pairs of adjacent units, of shape (2, n_edges)."""
    return np.transpose([(i, j) for i in range(grid.units) for j in grid.neighbors(i) if i < j])


def count_votes_pandas(case: Case, units: np.ndarray, _: np.ndarray) -> pd.Series:
    return pd.DataFrame({"unit": units[:, 0], "label": case.class_names}).value_counts()


def make_unit_bands(case: Case) -> np.ndarray:
    """Return fixed clusters of consecutive units, so that no clustering is timed."""
    return np.arange(case.grid.units) * CLUSTER_COUNT // case.grid.units


def describe_bands_pandas(case: Case, units: np.ndarray, _: np.ndarray) -> tuple[pd.DataFrame, ...]:
    grouped = pd.DataFrame(case.X).groupby(make_unit_bands(case)[units[:, 0]])
    return grouped.mean(), grouped.std()


def prepare_sklearn_trustworthiness(case: Case) -> Call:
    """Compute only trustworthiness and continuity, on as many rows as evaluate_quality samples."""
    rows = case.X[:2000]
    spaces = rows, case.som.positions(rows)
    return lambda: [trustworthiness(*pair, n_neighbors=10) for pair in (spaces, spaces[::-1])]


def wrap_faiss_lookup(get_table: Callable[[Case], np.ndarray]) -> Callable[[Case], Call]:
    def prepare_call(case: Case) -> Call:
        entries = get_table(case)
        return wrap_faiss(1, lambda _, units, squares: entries[units[:, 0]])(case)

    return prepare_call


def prepare_knn_imputer(case: Case) -> Call:
    return partial(KNNImputer(weights="distance").fit(case.codebook).transform, case.X_missing)


def prepare_minisom_umatrix(case: Case) -> Call:
    return peers.make_minisom(case.codebook, case.grid.rows).distance_map


def prepare_sklearn_ward(case: Case) -> Call:
    pairs, size = tuple(list_grid_edges(case.grid)), case.grid.units
    connectivity = scipy.sparse.coo_matrix((np.ones(len(pairs[0])), pairs), (size, size))
    return partial(
        AgglomerativeClustering(CLUSTER_COUNT, connectivity=connectivity).fit, case.codebook
    )


ANALYSIS = [
    Feature(
        "hits", wrap_method("hits"), "Faiss", wrap_faiss(1, lambda case, u, _: np.bincount(u[:, 0]))
    ),
    Feature(
        "positions",
        wrap_method("positions"),
        "Faiss",
        wrap_faiss_lookup(lambda case: case.grid.positions),
    ),
    Feature(
        "classify",
        lambda case: partial(case.labeled.classify, case.X),
        "Faiss",
        wrap_faiss_lookup(lambda case: case.labeled.labels),
    ),
    Feature(
        "unit_means",
        lambda case: partial(case.som.unit_means, case.X, case.X),
        "Faiss, pandas",
        wrap_faiss(1, lambda case, units, _: pd.DataFrame(case.X).groupby(units[:, 0]).mean()),
    ),
    Feature(
        "hits, by group",
        lambda case: partial(case.som.hits, case.X, by=case.class_names),
        "Faiss, pandas",
        wrap_faiss(1, count_votes_pandas),
    ),
    Feature(
        "aggregate_values, median",
        lambda case: partial(case.som.aggregate_values, case.X, case.X, "median"),
        "Faiss, pandas",
        wrap_faiss(1, lambda case, units, _: pd.DataFrame(case.X).groupby(units[:, 0]).median()),
    ),
    Feature(
        "describe_clusters",
        lambda case: partial(case.som.describe_clusters, case.X, clusters=make_unit_bands(case)),
        "Faiss, pandas",
        wrap_faiss(1, describe_bands_pandas),
    ),
    Feature("project_rows", wrap_method("project_rows")),
    Feature(
        "evaluate_quality",
        wrap_method("evaluate_quality"),
        "scikit-learn, 2 measures",
        prepare_sklearn_trustworthiness,
    ),
    Feature("cross_validate", lambda case: partial(sf.cross_validate, case.X, case.grid)),
    Feature("select_grid", lambda case: partial(sf.select_grid, case.X, max_folds=1)),
    Feature(
        "with_labels",
        lambda case: partial(case.som.with_labels, case.X, case.class_names),
        "Faiss, pandas",
        wrap_faiss(1, count_votes_pandas),
    ),
    Feature(
        "label_rankings",
        lambda case: partial(case.som.label_rankings, case.X, case.class_names),
        "Faiss, pandas",
        wrap_faiss(1, count_votes_pandas),
    ),
    Feature(
        "impute",
        lambda case: partial(case.som.impute, case.X_missing, k=5),
        "KNNImputer",
        prepare_knn_imputer,
    ),
    Feature(
        "umatrix",
        lambda case: case.som.umatrix,
        "MiniSom",
        prepare_minisom_umatrix,
        scales_with_units=True,
    ),
    Feature(
        "umatrix, full",
        lambda case: partial(case.som.umatrix, full=True),
        "MiniSom",
        prepare_minisom_umatrix,
        scales_with_units=True,
    ),
    Feature(
        "clusters",
        # A copy of the map has no cached clusters.
        lambda case: lambda: case.som.replace().clusters(CLUSTER_COUNT, method="ward"),
        "scikit-learn",
        prepare_sklearn_ward,
        scales_with_units=True,
    ),
]


def prepare_png(draw: Callable[[], Figure]) -> Call:
    return lambda: draw().savefig(io.BytesIO())


def draw_hexagon_patches(case: Case) -> Figure:
    """The conventional method: a patch for each unit, and a color bar."""
    ax = Figure(layout="constrained").add_subplot(aspect="equal", title="Units")
    colors = ax.scatter([], [], c=[], vmin=-3, vmax=3)
    for center, color in zip(case.grid.positions, colors.to_rgba(case.codebook[:, 0]), strict=True):
        ax.add_patch(RegularPolygon(center, 6, radius=3**-0.5, color=color))
    ax.autoscale()
    ax.set_axis_off()
    return ax.figure.colorbar(colors).ax.figure


def draw_mesh(case: Case, edges: np.ndarray) -> Figure:
    ax = Figure(layout="constrained").add_subplot(xlabel="x0", ylabel="x1")
    ax.scatter(*case.X[:, :2].T, s=2)
    ax.add_collection(LineCollection(case.codebook[edges.T, :2]))
    ax.scatter(*case.codebook[:, :2].T, s=8)
    return ax.figure


def make_plot_feature(name: str, draw: Callable[[Case], Callable[[], Figure]]) -> Feature:
    return Feature(
        f"plot.{name}",
        lambda case: prepare_png(draw(case)),
        "Matplotlib",
        lambda case: prepare_png(partial(draw_hexagon_patches, case)),
        scales_with_units=True,
    )


def prepare_history_plot(case: Case) -> Call:
    return prepare_png(partial(plot.history, sf.train_batch(case.initial_map, case.X, track=True)))


def prepare_sweep_plot(case: Case) -> Call:
    return prepare_png(
        partial(plot.sweep, sf.tune_neighborhood(case.initial_map, case.X[:500], runs=2, steps=500))
    )


PLOTS = [
    make_plot_feature("umatrix", lambda case: partial(plot.umatrix, case.som)),
    make_plot_feature("components, one", lambda case: partial(plot.components, case.som, 0)),
    make_plot_feature("hits", lambda case: partial(plot.hits, case.som, case.X)),
    make_plot_feature("labels", lambda case: partial(plot.labels, case.labeled)),
    make_plot_feature(
        "clusters", lambda case: partial(plot.clusters, case.som, case.som.clusters(CLUSTER_COUNT))
    ),
    Feature(
        "plot.mesh",
        lambda case: prepare_png(partial(plot.mesh, case.som, case.X, (0, 1))),
        "Matplotlib",
        lambda case: prepare_png(partial(draw_mesh, case, list_grid_edges(case.grid))),
    ),
    Feature("plot.history", prepare_history_plot),
    Feature("plot.sweep", prepare_sweep_plot),
]
