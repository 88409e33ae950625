"""A model class for the flowsom package."""

from __future__ import annotations

from typing import Any

import numpy as np
from flowsom.models import BaseClusterEstimator, BaseFlowSOMEstimator
from numpy.typing import ArrayLike, NDArray

from somforge._grid import Grid
from somforge._map import Map
from somforge._training.default import train


class _MapModel(BaseClusterEstimator):
    """Assigns cells to units, with the attributes that flowsom reads."""

    def __init__(
        self,
        xdim: int = 10,
        ydim: int = 10,
        importance: ArrayLike | None = None,
        seed: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        super().__init__()
        self.xdim, self.ydim, self.importance = xdim, ydim, importance
        self.seed, self.n_threads = seed, n_threads

    def fit(self, X: Any, y: Any = None) -> _MapModel:
        # flowsom numbers the unit at (x, y) as x * ydim + y, so x is the grid's row.
        grid = Grid(self.xdim, self.ydim, "rect")
        self.map_ = train(
            X, grid, feature_scale=self.importance, seed=self.seed, n_threads=self.n_threads
        )
        self.codes, self._is_fitted = np.array(self.map_.codebook), True
        return self

    def predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        units, distances = self.map_.winners(X, n_threads=self.n_threads)
        if (units < 0).any():  # flowsom would use -1 as an index.
            raise ValueError(f"cell {units.argmin()} has no unit, because its values are all NaN")
        self.labels_, self.distances = units[:, 0], distances[:, 0]
        return self.labels_

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        return self.fit(X).predict(X)


class _MetaclusterModel(BaseClusterEstimator):
    """Calls `Map.clusters`, which needs the map's statistics in addition to its codebook."""

    map_model: _MapModel

    def __init__(self, n_clusters: int | None = None, method: str = "density") -> None:
        super().__init__()
        self.n_clusters, self.method = n_clusters, method

    def fit_predict(self, X: Any, y: Any = None) -> NDArray[np.int64]:
        self.labels_ = self.map_model.map_.clusters(self.n_clusters, method=self.method)
        return self.labels_


class FlowSOMModel(BaseFlowSOMEstimator):
    """The `model` with which ``flowsom.FlowSOM`` trains and clusters by somforge.

    ``flowsom.FlowSOM(cells, n_clusters=10, model=FlowSOMModel)`` passes its other keyword
    arguments to this class.

    Parameters
    ----------
    metacluster_model : type, optional
        A metaclustering class of flowsom, such as ``ConsensusCluster``. By default the metaclusters
        are `somforge.Map.clusters`.
    **options
        `xdim`, `ydim`, `n_clusters`, `seed` and `importance`, as in flowsom; `n_threads`, as in
        `somforge.train`; and `method`, as in `somforge.Map.clusters`. `rlen`, `mst` and `alpha` are
        ignored, because `somforge.train` selects its own schedule.
    """

    def __init__(self, metacluster_model: Any = None, **options: Any) -> None:
        super().__init__(_MapModel, metacluster_model or _MetaclusterModel, **options)
        if metacluster_model is None:
            self.metacluster_model.map_model = self.cluster_model

    @property
    def map_(self) -> Map:
        """The trained map."""
        som: Map = self.cluster_model.map_
        return som
