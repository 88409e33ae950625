"""The figures of `somforge.plot`, checked through their pixels and Matplotlib artists."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import colormaps, rcParams
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

import somforge as sf
from somforge import plot
from somforge._display.colors import get_label_colors
from somforge.plot import _layouts

X = np.random.default_rng(0).normal([0, 500], [1, 100], (200, 2))
SPECIAL_NAMES = [r"$\cost$", "_hidden"]


@pytest.fixture(params=["hex", "rect"])
def som(request):
    initial_map = sf.initialize(X, sf.Grid(4, 5, request.param))
    return sf.train_batch(initial_map, X, epochs=3, track=True)


def get_pixel_colors(figure, points):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    x, y = figure.axes[0].transData.transform(points).astype(int).T
    return np.asarray(canvas.buffer_rgba())[::-1][y, x] / 255


def get_texts(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return {text.get_text() for text in figure.findobj(Text)}


def test_plot_unit_values_colors_pixels_by_nearest_unit(som):
    positions, values = som.grid.positions, np.random.default_rng(1).random(20)
    points = np.random.default_rng(2).uniform(0.3, positions.max(axis=0) - 0.3, (500, 2))
    distances = np.linalg.norm(points[:, None] - positions, axis=2)
    is_interior = np.ptp(np.sort(distances)[:, :2], axis=1) > 0.06
    figure = plot.unit_values(som, values, cmap="gray", clim=(0, 1))
    expected = values[distances.argmin(axis=1)]
    np.testing.assert_allclose(
        get_pixel_colors(figure, points)[is_interior, 0], expected[is_interior], atol=0.01
    )
    assert figure.axes[0].get_aspect() == 1


def test_plot_umatrix_draws_edge_cells_at_midpoints(som):
    pairs = [(i, j) for i in range(20) for j in range(i) if som.grid.distance(i, j) == 1]
    first, second = np.transpose(pairs)
    heights = np.linalg.norm(som.codebook[first] - som.codebook[second], axis=1)
    figure = plot.umatrix(som, cmap="gray", clim=(0, heights.max()))
    midpoints = (som.grid.positions[first] + som.grid.positions[second]) / 2
    np.testing.assert_allclose(
        get_pixel_colors(figure, midpoints)[:, 0], heights / heights.max(), atol=0.01
    )


def test_plot_components_has_titles_and_unscaled_colorbars(som):
    som = som.replace(feature_names=SPECIAL_NAMES, feature_scale=[1, 0.01])
    figure = plot.components(som)
    assert set(SPECIAL_NAMES) <= get_texts(figure)
    for ax, values in zip(figure.axes, som.codebook.T, strict=True):
        bar = ax.collections[0].colorbar
        assert (bar.vmin, bar.vmax) == pytest.approx((values.min(), values.max()))
    ax = Figure().add_subplot()
    assert plot.components(som, "_hidden", ax=ax) is ax.figure
    assert ax.get_title() == "_hidden"


def test_plot_hits_draws_empty_units_gray(som):
    figure = plot.hits(som, som.codebook[[3, 3, 7]], cmap="viridis")
    expected = [*colormaps["viridis"]([1.0, 0.5]), (0.925, 0.925, 0.925, 1)]
    np.testing.assert_allclose(
        get_pixel_colors(figure, som.grid.positions[[3, 7, 8]]), expected, atol=0.01
    )


def test_plot_labels_renders_labels_literally(som):
    assert set(SPECIAL_NAMES) <= get_texts(plot.labels(som, SPECIAL_NAMES * 10))
    labels = [*SPECIAL_NAMES, *map(str, range(28))]
    figure = plot.labels(sf.Map(sf.Grid(5, 6), np.zeros((30, 1)), labels=labels))
    assert set(labels) <= get_texts(figure)


def test_plot_borders_follow_edges_between_clusters(som):
    clusters = np.arange(20) == 7
    _, lines = plot.borders(som, clusters).axes[0].collections
    endpoints = np.concatenate(lines.get_segments())
    side_count, circumradius = (6, 3**-0.5) if som.grid.lattice == "hex" else (4, 2**-0.5)
    assert len(endpoints) == 2 * side_count
    np.testing.assert_allclose(
        np.linalg.norm(endpoints - som.grid.positions[7], axis=1), circumradius
    )
    assert {"0", "1", "2"} <= get_texts(plot.clusters(som, som.clusters(3)))


def test_plot_borders_omit_torus_wraparound():
    som = sf.Map(sf.Grid(4, 4, "rect", wrap=True), np.zeros((16, 1)))
    _, lines = plot.borders(som, np.arange(16) // 8).axes[0].collections
    np.testing.assert_array_equal(np.array(lines.get_segments())[:, :, 1], np.full((4, 2), 1.5))


def test_plot_mesh_connects_touching_units(som):
    figure = plot.mesh(som.replace(feature_names=SPECIAL_NAMES), X)
    rows, edges, units = (line.get_xydata() for line in figure.axes[0].lines)
    np.testing.assert_array_equal(rows, X)
    np.testing.assert_array_equal(units, som.codebook)
    pairs = som.predict(edges).reshape(-1, 3)[:, :2].tolist()
    assert pairs == [
        [i, j] for i in range(20) for j in range(i, 20) if som.grid.distance(i, j) == 1
    ]
    assert set(SPECIAL_NAMES) <= get_texts(figure)


def test_plot_history_shows_both_errors(som):
    qe, te = (ax.lines[0].get_ydata() for ax in plot.history(som).axes)
    np.testing.assert_array_equal([qe, te], [som.history.qe, som.history.te])


def test_plot_sweep_draws_line_per_error_and_p():
    initial_map = sf.initialize(X, sf.Grid(3, 3))
    result = sf.tune_neighborhood(initial_map, X, q=[4, 0.5], p=[1, 2], runs=2, steps=200)
    figure = plot.sweep(result)
    assert {"p = 1", "p = 2"} <= get_texts(figure)
    for ax, error in zip(figure.axes, ["qe", "te"], strict=True):
        drawn = [(p, *xy) for p in (1, 2) for xy in ax.lines[p - 1].get_xydata().tolist()]
        assert drawn == sorted(result.table[["p", "q", error]].tolist())


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda som: plot.unit_values(som, [1, 2]), "each of 20 units"),
        (lambda som: plot.components(som, "z"), "no feature 'z'"),
        (lambda som: plot.components(som, ax=Figure().add_subplot()), "1 Axes for 2 features"),
        (lambda som: plot.mesh(som, features=[0]), "2 features"),
        (lambda som: plot.stars(som, layout="circle"), "layout must be"),
        (lambda som: plot.stars(som, [0] * 21), "at most 20 features"),
        (lambda som: plot.sammon(som, sizes=-np.ones(20)), "non-negative"),
        (lambda som: plot.images(som, (3, 3)), "with 2 values"),
        (lambda som: plot.projection(som, X, [1]), "y must have shape"),
        (plot.labels, "no labels"),
        (plot.history, "track=True"),
    ],
)
def test_plot_rejects_invalid_arguments(draw, message):
    with pytest.raises(ValueError, match=message):
        draw(sf.Map(sf.Grid(4, 5), X[:20]))


@pytest.mark.parametrize("shape", [(1, 1), (1, 5)])
def test_plot_accepts_thin_grids_and_all_missing_columns(shape):
    som = sf.Map(sf.Grid(*shape), np.tile([1.0, np.nan], (shape[1], 1)))
    assert "U-matrix" in get_texts(plot.umatrix(som))
    assert "feature 1" in get_texts(plot.components(som))
    assert "0" in get_texts(plot.clusters(som, som.clusters(1)))
    assert "feature 1" in get_texts(plot.stars(som, layout="tree"))
    assert "Sammon projection" in get_texts(plot.sammon(som))


def test_plot_does_not_change_global_state():
    som = sf.train(X)
    original_params = repr(rcParams)
    assert plot.umatrix(som)._repr_png_().startswith(b"\x89PNG")
    assert repr(rcParams) == original_params
    script = (
        "import sys, somforge as sf; from somforge import plot;"
        "plot.umatrix(sf.train([[0.], [1.]]))._repr_png_();"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_plot_clusters_and_labels_use_different_palettes(som):
    groups, positions = np.arange(20), som.grid.positions + np.array([0.3, 0])
    cluster_colors, label_colors = (
        get_pixel_colors(draw(som, groups), positions) for draw in (plot.clusters, plot.labels)
    )
    assert len(np.unique([*cluster_colors, *label_colors], axis=0)) == 40


def test_plot_stars_sector_radius_follows_codebook(som):
    figure = plot.stars(som.replace(feature_names=SPECIAL_NAMES), clusters=np.arange(20) % 2)
    assert set(SPECIAL_NAMES) <= get_texts(figure)
    figure = plot.stars(som)
    lengths = (som.codebook - som.codebook.min(axis=0)) / np.ptp(som.codebook, axis=0)
    # The first of two sectors is the right half.
    for feature, direction in enumerate([1, -1]):
        colors = get_pixel_colors(figure, som.grid.positions + np.array([direction / 4, 0]))
        is_clear = np.abs(lengths[:, feature] - 0.5) > 0.05
        is_filled = (colors[:, :3] < 1).any(axis=1)
        np.testing.assert_array_equal(is_filled[is_clear], lengths[is_clear, feature] > 0.5)


def test_plot_pies_sector_angle_follows_label_counts(som):
    rows, y = som.codebook[[6] * 5], ["b", "a", "b", None, "b"]
    figure = plot.pies(som, rows, y)
    offsets = [(0.2, -0.2), (0.2, 0.2), (-0.2, 0.2), (-0.2, -0.2)]
    colors = get_pixel_colors(figure, som.grid.positions[6] + offsets)
    np.testing.assert_allclose(colors, to_rgba_array(get_label_colors(2))[[0, 1, 1, 1]], atol=0.01)
    assert "181 others" in get_texts(plot.pies(som, X, np.arange(200), layout="tree"))


def test_compute_spanning_tree_matches_scipy():
    codebook, scale = np.random.default_rng(0).normal(size=(60, 3)), np.array([1, 5, 0.2])
    som = sf.Map(sf.Grid(6, 10), codebook, "manhattan", feature_scale=scale)
    expected = minimum_spanning_tree(squareform(pdist(codebook * scale, "cityblock"))).nonzero()
    edges = _layouts.compute_spanning_tree(som)
    assert set(map(frozenset, edges)) == set(map(frozenset, np.transpose(expected)))
    segments = np.array(plot.spanning_tree(som).axes[0].collections[0].get_segments())
    assert np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1) == pytest.approx(1, abs=0.45)


def test_compute_layout_large_tree_has_short_edges():
    som = sf.Map(sf.Grid(30, 30), np.random.default_rng(0).normal(size=(900, 6)))
    positions, edges, _ = _layouts.compute_layout(som, "tree")
    assert np.linalg.norm(positions[edges[:, 0]] - positions[edges[:, 1]], axis=1).max() < 5


@pytest.mark.parametrize("side", [6, 25])
def test_plot_sammon_preserves_planar_distances(side):
    rng = np.random.default_rng(0)
    som = sf.Map(sf.Grid(side, side), rng.random((side**2, 2)) @ rng.normal(size=(2, 5)))
    positions = plot.sammon(som).axes[0].collections[1].get_offsets()
    np.testing.assert_allclose(pdist(positions), pdist(som.codebook), atol=0.02)


def test_compute_sammon_positions_has_lower_stress_than_pca():
    codebook = np.random.default_rng(0).normal(size=(48, 5))
    distances = pdist(codebook)
    sammon_stress, pca_stress = (
        np.sum((pdist(positions) - distances) ** 2 / distances)
        for positions in (
            _layouts.compute_sammon_positions(sf.Map(sf.Grid(6, 8), codebook)),
            PCA(2).fit_transform(codebook),
        )
    )
    assert sammon_stress < 0.7 * pca_stress


def test_plot_projection_draws_projected_rows_by_label(som):
    figure = plot.projection(som, X, np.where(X[:, 0] > 0, *SPECIAL_NAMES))
    points = figure.axes[0].collections[-1]
    is_first = (points.get_facecolors() == to_rgba_array(get_label_colors(1))).all(axis=1)
    expected = som.project_rows(X)[X[:, 0] > 0]
    assert sorted(points.get_offsets()[is_first].tolist()) == sorted(expected.tolist())
    assert set(SPECIAL_NAMES) <= get_texts(figure)


def test_plot_profiles_shows_effect_sizes(som):
    som = som.replace(feature_names=SPECIAL_NAMES)
    figure = plot.profiles(som, X, 3)
    ax, clusters = figure.axes[0], som.predict_clusters(X, 3)
    order = [SPECIAL_NAMES.index(tick.get_text()) for tick in ax.get_yticklabels()]
    expected = [(X[clusters == c].mean(axis=0) - X.mean(axis=0)) / X.std(axis=0) for c in range(3)]
    np.testing.assert_allclose(ax.collections[0].get_array(), np.transpose(expected)[order])
    assert set(SPECIAL_NAMES) <= get_texts(figure)


def test_plot_images_arranges_tiles_as_grid():
    som = sf.Map(sf.Grid(2, 2), np.arange(4 * 600.0).reshape(4, -1))
    mosaic = plot.images(som, (20, 30), origin="lower").axes[0].images[0].get_array()
    np.testing.assert_array_equal(mosaic[:20, 31:61], som.codebook[1].reshape(20, 30)[::-1])
    np.testing.assert_array_equal(mosaic[21:, 15:45], som.codebook[2].reshape(20, 30)[::-1])
    assert plot.images(som, (10, 20, 3)).axes[0].images[0].get_array().shape[2] == 3
    assert len(plot.images(som, [600]).axes[0].collections[-1].get_segments()) == 4


def test_map_repr_html_escapes_names_and_draws_each_unit(som):
    html = som.replace(feature_names=["<script>", "a&b"], labels=["<b>"] * 20)._repr_html_()
    root = ElementTree.fromstring(html)
    assert {"<script>, a&b", "<b>"} <= {cell.text for cell in root.iter("td")}
    assert sum(path.get("d").count("M") for path in root.iter("path")) == 20
