"""Clustering of units, on dense matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .arrays import BoolArray, FloatArray, IndexArray
from .grid import adjacency, grid_distances
from .search import predict
from .statistics import compute_unit_lengths

if TYPE_CHECKING:
    from somforge import Grid, MapStatistics

MAX_NODES = 200
SELF_LOOP_WEIGHT = 0.2
PRIOR_WEIGHT = 0.03
WALK_LENGTH = 50
SMALL_CLUSTER_ROWS = 10
MIN_EVIDENCE = 3.9
GAP_SEPARATION = 3.5
MIN_COMPONENT_ROWS = 9.5
CONTINUUM_FRACTION = 0.6213

Merges = list[tuple[int, int]]


class _Graph(NamedTuple):
    hits: FloatArray
    weights: FloatArray
    lengths: FloatArray
    spreads: FloatArray | None


class _Split(NamedTuple):
    nodes: tuple[int, int]
    score: float
    evidence: float


class _Side(NamedTuple):
    hits: float
    node_hits: float
    mean_cut: float
    max_cut: float


def _apply_merges(item_count: int, merges: Merges) -> IndexArray:
    """Number the clusters in the order of their lowest item."""
    labels = np.arange(item_count)
    for a, b in merges:
        low, high = sorted((labels[a], labels[b]))
        labels[labels == high] = low
    return np.unique(labels, return_inverse=True)[1]


def _assign_empty_units(has_hits: BoolArray, grid_lengths: FloatArray) -> tuple[IndexArray, Merges]:
    """Dijkstra's algorithm along the grid, from all units that have hits."""
    owners = np.where(has_hits, np.arange(len(has_hits)), -1)
    paths = np.where(has_hits, 0, np.inf)
    merges: Merges = []
    while (owners < 0).any():
        candidates = np.where(owners[:, None] < 0, grid_lengths + paths, np.inf)
        unit, source = np.unravel_index(candidates.argmin(), candidates.shape)
        owners[unit], paths[unit] = owners[source], candidates.min()
        merges.append((int(unit), int(source)))
    return owners, merges


def _build_unit_graph(
    is_adjacent: BoolArray, lengths: FloatArray, statistics: MapStatistics | None
) -> tuple[_Graph, Merges]:
    """Return a connected graph of the units with hits, and the merges of the other units."""
    spreads = None
    if statistics is None:
        grid_lengths = np.sort(lengths[is_adjacent & (lengths > 0)])
        median = grid_lengths[len(grid_lengths) // 2]
        weights = 5 * np.exp(-((lengths / median) ** 2)) * is_adjacent
        hits, has_edge = weights.sum(axis=1) + 1e-12, is_adjacent.copy()
    else:
        rows_per_weight = statistics.effective_row_count / statistics.hits.sum()
        hits, weights = statistics.hits * rows_per_weight, np.zeros_like(lengths)
        weights[tuple(statistics.edges.T)] = statistics.edge_weights * rows_per_weight
        weights = (weights + weights.T) * np.outer(hits > 0, hits > 0)
        has_edge = weights > 0
        spreads = statistics.spreads if len(statistics.spreads) else None
    owners, merges = _assign_empty_units(hits > 0, np.where(is_adjacent, lengths, np.inf))
    has_edge[tuple(owners[units] for units in np.nonzero(is_adjacent))] = True
    np.fill_diagonal(has_edge, False)
    spacings = np.where(has_edge, lengths, np.inf).min(axis=1)
    a, b = np.nonzero(has_edge)
    ratios = np.sqrt(spacings[a] * spacings[b]) / lengths[a, b]
    weights[a, b] += np.maximum(PRIOR_WEIGHT * ratios**12, 1e-12)
    return _Graph(hits, weights + np.diag(SELF_LOOP_WEIGHT * hits), lengths, spreads), merges


def _find_coarsening_merges(graph: _Graph) -> Merges:
    """Merge by descending weight / ((volume + c) * (volume + c)), until MAX_NODES remain."""
    weights = graph.weights.copy()
    volumes, offset = weights.sum(axis=1), weights.sum() / (2 * MAX_NODES)
    merges: Merges = []
    for _ in range(np.count_nonzero(graph.hits) - MAX_NODES):
        affinities = np.triu(weights / np.outer(volumes + offset, volumes + offset), 1)
        a, b = map(int, np.unravel_index(affinities.argmax(), affinities.shape))
        weights[a] += weights[b]
        weights[:, a] = weights[a]
        weights[b] = weights[:, b] = 0
        volumes[a] += volumes[b]
        merges.append((a, b))
    return merges


def _contract_graph(graph: _Graph, nodes: IndexArray) -> tuple[_Graph, IndexArray]:
    """Return the graph of the nodes, and each node's unit with the most hits."""
    membership = (nodes == np.arange(nodes.max() + 1)[:, None]).astype(float)
    hits, units = membership @ graph.hits, (membership * graph.hits).argmax(axis=1)
    lengths = graph.lengths[np.ix_(units, units)]
    a, b = np.nonzero(graph.weights)
    np.minimum.at(lengths, (nodes[a], nodes[b]), graph.lengths[a, b])
    spreads = graph.spreads
    if spreads is not None:
        spreads = np.sqrt(membership @ (graph.hits * spreads**2) / hits)
    return _Graph(hits, membership @ graph.weights @ membership.T, lengths, spreads), units


def _measure_side(
    graph: _Graph, similarities: FloatArray, nodes: list[int], others: list[int]
) -> _Side:
    """Sweep the cut through `nodes`, starting with those that are most similar to `others`."""
    volumes = graph.weights.sum(axis=1)
    own, other = (
        np.average(similarities[np.ix_(nodes, node_set)], 1, volumes[node_set])
        for node_set in (nodes, others)
    )
    order = [node for _, node in sorted(zip(own - other, nodes, strict=True))]
    cuts = np.array(
        [graph.weights[np.ix_(others + order[:i], order[i:])].sum() for i in range(len(order))]
        + [0]
    )
    hits = graph.hits[order]
    mean_cut = np.average((cuts[:-1] + cuts[1:]) / 2, weights=hits)
    node_hits = float(np.average(hits, weights=hits))
    return _Side(hits.sum(), node_hits, mean_cut, cuts[1:].max())


def _compute_separations(graph: _Graph) -> FloatArray:
    """Divide lengths by sums of spreads, which are at least that of the median row's node."""
    if graph.spreads is None:
        return np.full_like(graph.lengths, 2)
    order = graph.spreads.argsort()
    median = order[np.searchsorted(graph.hits[order].cumsum(), graph.hits.sum() * (0.5 - 1e-9))]
    spreads = np.maximum(graph.spreads, graph.spreads[median])
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(graph.lengths > 0, graph.lengths / (spreads[:, None] + spreads), 0)


def _find_components(hits: FloatArray, separations: FloatArray) -> IndexArray:
    """Single linkage, which stops at a gap between two sets that both have enough rows."""
    components = np.arange(len(hits))
    pairs = np.column_stack(np.triu_indices(len(hits), 1))
    for i, j in pairs[separations[tuple(pairs.T)].argsort(kind="stable")]:
        a, b = components[i], components[j]
        if a != b and (
            separations[i, j] < GAP_SEPARATION
            or min(hits[components == a].sum(), hits[components == b].sum()) < MIN_COMPONENT_ROWS
        ):
            components[components == b] = a
    return components


def _compute_similarities(graph: _Graph) -> FloatArray:
    """Cosines between the nodes' personalized PageRank vectors."""
    identity, volumes = np.eye(len(graph.hits)), graph.weights.sum(axis=1)
    laplacian = identity - graph.weights / np.sqrt(np.outer(volumes, volumes))
    walks = np.linalg.inv(identity + WALK_LENGTH * laplacian)
    walks /= np.linalg.norm(walks, axis=1, keepdims=True)
    similarities: FloatArray = walks @ walks.T
    return similarities


def _evaluate_split(
    sides: list[_Side], cut: float, separation: float, height: float
) -> tuple[float, float]:
    """Return the priority of a split, and the evidence that it is significant."""
    hits = min(side.hits for side in sides)
    peak_cut = max(min(side.max_cut for side in sides), 3 * hits**0.5)
    depth = max(np.log((peak_cut + 1) / (cut + 1)), 0)
    score = height * (0.1 + depth) * hits**0.15 * hits / (hits + SMALL_CLUSTER_ROWS)
    relative_cut_size = max(side.mean_cut / side.node_hits for side in sides)
    evidence = (
        np.sqrt(min(side.mean_cut for side in sides))
        - np.sqrt(2.5 * cut)
        + 1.5 * np.log(np.clip(separation, 1, 8))
        + 2 * np.log(np.clip(relative_cut_size, 0.3, 3))
    )
    return score, evidence if hits >= MIN_COMPONENT_ROWS else -np.inf


def _build_trees(graph: _Graph, components: IndexArray, small_cluster_rows: float) -> list[_Split]:
    """Average linkage within each component, in which small clusters merge early."""
    similarities, separations = _compute_similarities(graph), _compute_separations(graph)
    heights = -np.log(similarities.clip(1e-9, 1 - 1e-9)) * graph.lengths**0.02
    hits, volumes = graph.hits.copy(), graph.weights.sum(axis=1)
    members = [[node] for node in range(len(hits))]
    is_candidate = np.triu(components[:, None] == components, 1)
    splits = []
    while is_candidate.any():
        discounts = hits / (hits + small_cluster_rows)
        costs = np.where(is_candidate, heights * np.minimum.outer(discounts, discounts), np.inf)
        a, b = map(int, np.unravel_index(costs.argmin(), costs.shape))
        sides = [
            _measure_side(graph, similarities, members[i], members[j]) for i, j in ((a, b), (b, a))
        ]
        boundary = np.ix_(members[a], members[b])
        cut, separation = graph.weights[boundary].sum(), separations[boundary].min()
        splits.append(_Split((a, b), *_evaluate_split(sides, cut, separation, heights[a, b])))
        heights[a] = heights[:, a] = np.average(heights[[a, b]], 0, volumes[[a, b]])
        is_candidate[b] = is_candidate[:, b] = False
        volumes[a] += volumes[b]
        hits[a] += hits[b]
        members[a] += members[b]
    return splits


def _sort_splits(splits: list[_Split], threshold: float) -> tuple[Merges, int]:
    """Return the merges by ascending rank, and how many of them are not significant."""
    ranks: dict[int, tuple[bool, float]] = {}
    ranked = []
    for (a, b), score, evidence in splits:
        ranks[a] = max((evidence >= threshold, score), *(ranks.get(i, (False, 0)) for i in (a, b)))
        ranked.append((ranks[a], (a, b)))
    ranked.sort(key=lambda item: item[0])
    return [pair for _, pair in ranked], sum(not rank[0] for rank, _ in ranked)


def _join_components(graph: _Graph, merges: Merges) -> None:
    """Complete the dendrogram by Ward's method, from the lengths between nodes."""
    while len(merges) < len(graph.hits) - 1:
        labels = _apply_merges(len(graph.hits), merges)
        membership = (labels == np.arange(labels.max() + 1)[:, None]) * graph.hits
        hits = membership.sum(axis=1)
        squares = membership @ graph.lengths**2 @ membership.T / np.outer(hits, hits)
        own_squares = squares.diagonal() / 2
        costs = (squares - own_squares - own_squares[:, None]) / (1 / hits + 1 / hits[:, None])
        np.fill_diagonal(costs, np.inf)
        a, b = np.unravel_index(costs.argmin(), costs.shape)
        merges.append((int(membership[a].argmax()), int(membership[b].argmax())))


def _link_nodes(graph: _Graph) -> tuple[Merges, int]:
    """Return the dendrogram of the nodes, and the number of significant clusters."""
    node_count, total = len(graph.hits), graph.hits.sum()
    components = _find_components(graph.hits, _compute_separations(graph))
    splits = _build_trees(graph, components, SMALL_CLUSTER_ROWS)
    evidence = np.sort([split.evidence for split in splits])[::-1]
    discovery_counts = np.arange(node_count - len(splits), node_count)
    is_discovery = evidence > MIN_EVIDENCE - 0.5 * np.log(discovery_counts)
    merges, insignificant_count = _sort_splits(splits, evidence[is_discovery].min(initial=np.inf))

    clusters = _apply_merges(node_count, merges[:insignificant_count])
    if np.bincount(clusters, graph.hits).max() > CONTINUUM_FRACTION * total:
        splits = _build_trees(graph, clusters, SMALL_CLUSTER_ROWS + 0.4 * total)
        merges[:insignificant_count] = _sort_splits(splits, np.inf)[0]
    _join_components(graph, merges)
    return merges, node_count - insignificant_count


def cluster_by_density(
    grid: Grid,
    codebook: FloatArray,
    statistics: MapStatistics | None = None,
    n_clusters: int | None = None,
    metric: str = "euclidean",
    feature_scale: FloatArray | None = None,
) -> IndexArray:
    """Cluster the distinct units of a map by cutting its connectivity graph.

    Parameters
    ----------
    grid : Grid
        Layout of the units.
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors.
    statistics : MapStatistics, optional
        Hits and connectivity. By default they are estimated from the codebook.
    n_clusters : int, optional
        Number of clusters, by default the number that significant splits separate.
    metric : str, default="euclidean"
        Distance metric, as in `somforge.Map`.
    feature_scale : ndarray of shape (n_features,), optional
        Factor applied to each feature before distances are computed.

    Returns
    -------
    ndarray of shape (n_units,)
        Cluster of each unit, numbered in order of each cluster's first unit.
    """
    lengths = compute_unit_lengths(codebook, metric, feature_scale)
    graph, merges = _build_unit_graph(adjacency(grid), lengths, statistics)
    merges += _find_coarsening_merges(graph)
    node_graph, units = _contract_graph(graph, _apply_merges(len(codebook), merges))
    node_merges, significant_count = _link_nodes(node_graph)
    merges += [(units[a], units[b]) for a, b in node_merges]
    cluster_count = significant_count if n_clusters is None else n_clusters
    return _apply_merges(len(codebook), merges[: len(codebook) - cluster_count])


def cluster_by_linkage(
    vectors: FloatArray,
    n_clusters: int,
    method: str,
    weights: FloatArray | None = None,
    grid: Grid | None = None,
) -> IndexArray:
    """Cluster vectors by average linkage, by Ward's method, or by k-means from Ward's partition.

    Parameters
    ----------
    vectors : ndarray of shape (n_units, n_features)
        Unit vectors, after scaling and normalization.
    n_clusters : int
        Number of clusters.
    method : {"average", "ward", "kmeans"}
        The algorithm.
    weights : ndarray of shape (n_units,), optional
        Positive weight of each unit, for "ward" and "kmeans".
    grid : Grid, optional
        If given, only clusters with units at grid distance 1 merge.

    Returns
    -------
    ndarray of shape (n_units,)
        Cluster of each unit, numbered in order of each cluster's first unit.
    """
    unit_count = len(vectors)
    weights = np.ones(unit_count) if weights is None else weights
    unit_lengths = compute_unit_lengths(vectors)
    may_merge = np.ones((unit_count, unit_count))
    if grid is not None:
        may_merge = np.array([grid_distances(grid, unit) <= 1 for unit in range(unit_count)], float)

    def compute_shares(labels: IndexArray) -> tuple[FloatArray, FloatArray]:
        membership = (labels == np.arange(labels.max() + 1)[:, None]) * weights
        totals = membership.sum(axis=1)
        return membership / totals[:, None], totals

    labels = np.arange(unit_count)
    for _ in range(unit_count - n_clusters):
        shares, totals = compute_shares(labels)
        if method == "average":
            costs = shares @ unit_lengths @ shares.T
        else:
            costs = compute_unit_lengths(shares @ vectors) ** 2 / (1 / totals + 1 / totals[:, None])
        costs[np.triu(shares @ may_merge @ shares.T, 1) == 0] = np.inf
        a, b = np.unravel_index(costs.argmin(), costs.shape)
        labels = np.where(labels == b, a, labels - (labels > b))
    for _ in range(100 if method == "kmeans" else 0):
        nearest = predict(compute_shares(labels)[0] @ vectors, vectors)
        _, first_units, indices = np.unique(nearest, return_index=True, return_inverse=True)
        if len(first_units) < n_clusters or (nearest == labels).all():
            break
        labels = first_units.argsort().argsort()[indices]
    return labels
