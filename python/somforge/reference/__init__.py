"""The algorithms in plain NumPy, to read and to test the core against.

Functions take and return arrays: `X` is (rows, features) and `codebook` is (units, features), both
of floats, with NaN for a missing value. Grids, neighborhoods and schedules are the public objects,
of which only the fields are read. This package calls no native code, does not validate its input,
and is not optimized.
"""

from . import lvq
from .analysis import (
    aggregate_values,
    hits,
    impute,
    impute_posterior_mean,
    label_rankings,
    project_rows,
    umatrix,
)
from .batch import train_batch
from .clusters import cluster_by_density, cluster_by_linkage
from .competition import compete
from .descent import order_map, train_step
from .evaluation import combined_error, explained_variance, trustworthiness
from .grid import adjacency, grid_distances, offsets, positions
from .initialization import initialize
from .measures import distortion, self_intersections, topographic_product
from .metrics import distances
from .neighborhoods import influence
from .online import train_online
from .quality import quantization_error, topographic_error
from .scaling import compute_feature_scale
from .schedules import value_at
from .search import predict, winners
from .statistics import compute_statistics, score_outliers

__all__ = [
    "adjacency",
    "aggregate_values",
    "cluster_by_density",
    "cluster_by_linkage",
    "combined_error",
    "compete",
    "compute_feature_scale",
    "compute_statistics",
    "distances",
    "distortion",
    "explained_variance",
    "grid_distances",
    "hits",
    "impute",
    "impute_posterior_mean",
    "influence",
    "initialize",
    "label_rankings",
    "lvq",
    "offsets",
    "order_map",
    "positions",
    "predict",
    "project_rows",
    "quantization_error",
    "score_outliers",
    "self_intersections",
    "topographic_error",
    "topographic_product",
    "train_batch",
    "train_online",
    "train_step",
    "trustworthiness",
    "umatrix",
    "value_at",
    "winners",
]
