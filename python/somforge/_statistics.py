"""Per-unit aggregates of a map's data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._data.rows import as_numeric_array
from somforge._utils.arguments import check_integer_array, check_real


@dataclass(frozen=True, eq=False)
class MapStatistics:
    """Aggregates of the training data, from which clusters and outlier scores are computed.

    `train` and `Map.with_statistics` compute them. They contain no rows.

    Attributes
    ----------
    hits : ndarray of shape (n_units,)
        Total weight of each unit's rows. An estimate if the rows were sampled.
    edges : ndarray of shape (n_edges, 2)
        The connectivity graph: pairs of units (i, j) with i < j, in ascending order. Each row links
        its winner to its second and third winners.
    edge_weights : ndarray of shape (n_edges,)
        Sum of the rows' weights, each times a kernel that is 1 where the two units tie.
    spreads : ndarray of shape (n_units,)
        RMS offset of each unit's rows along the line to their second winner. Empty for the dot
        metric and for a distance hook.
    effective_row_count : float
        Number of rows that were searched, or the equivalent number if their weights differ.
    """

    hits: NDArray[np.float64]
    edges: NDArray[np.int64]
    edge_weights: NDArray[np.float64]
    spreads: NDArray[np.float64]
    effective_row_count: float

    @classmethod
    def _from_native(cls, som: _core.Map) -> MapStatistics | None:
        fields = _core.get_statistics(som)
        return None if fields is None else cls(*fields)

    def _attach_to(self, som: _core.Map) -> _core.Map:
        return _core.attach_statistics(
            som,
            as_numeric_array(self.hits, "statistics.hits"),
            check_integer_array(self.edges, "statistics.edges"),
            as_numeric_array(self.edge_weights, "statistics.edge_weights"),
            as_numeric_array(self.spreads, "statistics.spreads"),
            check_real(self.effective_row_count, "statistics.effective_row_count"),
        )
