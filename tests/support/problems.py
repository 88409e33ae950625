"""Hypothesis strategies and generated rows that several test files share."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

import somforge as sf

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "dot", "correlation"]


def make_blobs(row_count, feature_count, dtype=np.float64, seed=0):
    """Five clusters near a three-dimensional subspace."""
    rng = np.random.default_rng(seed)
    latent = 3 * rng.normal(size=(5, 3))[rng.integers(5, size=row_count)] + rng.normal(
        size=(row_count, 3)
    )
    noise = 0.3 * rng.normal(size=(row_count, feature_count))
    return (latent @ rng.normal(size=(3, feature_count)) + noise).astype(dtype)


def compute_first_feature_distance(x, w):
    return abs(x[0] - w[0])


def add_missing_values(X, fraction=0.2, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < fraction, np.nan, X)


@st.composite
def grids(draw, max_side=9, min_units=1):
    lattice, wrap = draw(st.sampled_from(["hex", "rect"])), draw(st.booleans())
    rows = draw(st.integers(1, max_side))
    rows += rows % 2 if wrap and lattice == "hex" else 0
    cols = draw(st.integers(-(-min_units // rows), max_side))
    if lattice == "rect":
        return sf.Grid(rows, cols, lattice, wrap=wrap, diagonals=draw(st.booleans()))
    return sf.Grid(rows, cols, lattice, wrap=wrap)


neighborhoods = st.one_of(
    st.just(sf.Gaussian()),
    st.builds(
        sf.Gaussian,
        q=st.sampled_from([0.5, 1.3, 4.0]),
        p=st.sampled_from([1.0, 2.0, 2.5, 4.0]),
        window=st.sampled_from([None, "disc", "square"]),
    ),
    st.builds(sf.Bubble, window=st.sampled_from(["disc", "square"])),
    st.builds(
        sf.Asymmetric,
        beta=st.sampled_from([1.0, 1.5, 3.0]),
        direction=st.sampled_from([(1.0, 0.0), (0.0, -2.0), (3.0, 4.0)]),
        p=st.sampled_from([2.0, 3.0]),
        window=st.sampled_from([None, "disc", "square"]),
    ),
)


def schedules(start_values, end_values):
    start, end = st.sampled_from(start_values), st.sampled_from(end_values)
    return st.one_of(
        st.builds(sf.Linear, start, end),
        st.builds(sf.Exponential, start, end),
        st.builds(sf.InverseTime, start),
        start,
    )


# No radius equals a grid distance, where rounding would decide membership of the window.
radii = schedules([1.2137, 2.7183, 6.1803], [0.7071, 1.1314])
rates = schedules([0.05, 0.5, 0.9], [0.01, 0.3])


@dataclass
class Problem:
    grid: sf.Grid
    metric: str
    description: str
    X: np.ndarray = field(repr=False)
    codebook: np.ndarray = field(repr=False)
    weights: np.ndarray | None = field(repr=False)
    feature_scale: np.ndarray | None = field(repr=False)

    @property
    def distance_options(self):
        """The keyword arguments that define distances, accepted by `Map` and by the reference."""
        return {"metric": self.metric, "feature_scale": self.feature_scale}

    def make_map(self):
        return sf.Map(self.grid, self.codebook, **self.distance_options)


@st.composite
def problems(
    draw,
    dtypes=("float32", "float64"),
    metrics=("euclidean",),
    min_units=1,
    min_features=1,
    rows=st.integers(1, 150),  # noqa: B008
):
    """A map and rows, with sizes below and above every vector width and tile height."""
    grid = draw(grids(min_units=min_units))
    row_count = draw(rows)
    features = draw(st.integers(min_features, 35) | st.sampled_from([63, 64, 65, 130]))
    dtype = draw(st.sampled_from(dtypes))
    missing = draw(st.sampled_from(["none", "scattered", "one", "rows", "column"]))
    weighted, scaled, seed = draw(st.tuples(st.booleans(), st.booleans(), st.integers(0, 999)))

    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, features)).astype(dtype)
    codebook = rng.normal(size=(grid.rows * grid.cols, features)).astype(dtype)
    # Row 0 is complete and has weight 1, so that there is always a row to train on. The first
    # `min_features` columns of a row are either all missing or all present.
    maskable = X[1:, min_features - 1 if min_features == 1 else min_features :]
    if missing == "scattered":
        maskable[rng.random(maskable.shape) < 0.25] = np.nan
    elif missing == "one":
        maskable[-1:, -1:] = np.nan
    elif missing == "rows":
        X[1::3] = np.nan
    elif missing == "column" and features > min_features:
        X[:, -1] = codebook[:, -1] = np.nan
    weights = np.append(1.0, rng.choice([0, 0.5, 1, 3], row_count - 1)) if weighted else None
    scale = rng.choice([0.3, 1, 4], features) if scaled else None
    if scaled and features > 8:
        scale[5] = 0
    description = f"{row_count} x {features} {dtype}, {missing=}, {weighted=}, {scaled=}, {seed=}"
    metric = draw(st.sampled_from(metrics))
    # The correlation of two values is 1 or -1, so units tie and rounding alone would rank them.
    assume(metric != "correlation" or not np.any(np.isfinite(X).sum(axis=1) == 2))
    return Problem(grid, metric, description, X, codebook, weights, scale)
