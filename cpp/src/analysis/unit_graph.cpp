#include "analysis/unit_graph.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <numeric>
#include <queue>
#include <span>
#include <utility>

#include "runtime/parallel.hpp"
#include "somforge/analysis/map_statistics.hpp"

namespace somforge {
namespace {

// Every edge gets the prior weight kPriorWeight * (spacing / length)^12, where spacing is the
// geometric mean of the two units' shortest edges. It keeps sparsely sampled regions from falling
// apart.
constexpr double kPriorWeight = 0.03;
constexpr double kMinPriorWeight = 1e-12;
// Without statistics, an edge weighs kCodebookWeight * exp(-(length / median length)^2).
constexpr double kCodebookWeight = 5;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Returns the pairs (unit, adjacent unit), in both directions and ascending.
std::vector<UnitPair> list_grid_edges(const Grid& grid, const Execution& execution) {
  std::vector<UnitPair> edges;
  for (Index unit = 0; unit < grid.units(); ++unit) {
    if (unit % 4096 == 0) poll_caller(execution);
    for (const Index other : grid.neighbors(unit)) edges.push_back({unit, other});
  }
  return edges;
}

// Returns, for each unit, the nearest unit with hits along the grid's edges (Dijkstra's algorithm),
// and appends the corresponding merges, shortest path first.
std::vector<Index> assign_empty_units(std::span<const double> hits, std::span<const UnitPair> edges,
                                      std::span<const double> lengths,
                                      std::vector<UnitPair>& merges) {
  const Index unit_count = std::ssize(hits);
  std::vector<Index> owners(unit_count, kNoUnit);
  using Path = std::pair<double, UnitPair>;  // Length, and (unit, owner).
  std::priority_queue<Path, std::vector<Path>, std::greater<>> queue;
  const auto extend_paths = [&](Index unit, double length) {
    auto edge = std::ranges::lower_bound(edges, UnitPair{unit, 0});
    for (; edge != edges.end() && (*edge)[0] == unit; ++edge) {
      if (owners[(*edge)[1]] == kNoUnit)
        queue.emplace(length + lengths[edge - edges.begin()], UnitPair{(*edge)[1], owners[unit]});
    }
  };
  for (Index unit = 0; unit < unit_count; ++unit) {
    if (hits[unit] > 0) owners[unit] = unit;
  }
  for (Index unit = 0; unit < unit_count; ++unit) {
    if (hits[unit] > 0) extend_paths(unit, 0);
  }
  while (!queue.empty()) {
    const auto [length, pair] = queue.top();
    queue.pop();
    if (owners[pair[0]] != kNoUnit) continue;
    owners[pair[0]] = pair[1];
    merges.push_back(pair);
    extend_paths(pair[0], length);
  }
  return owners;
}

// Returns statistics for a map that has none. Units are denser where the data is denser, so short
// edges between adjacent units approximate the density of rows.
MapStatistics estimate_statistics(Index unit_count, std::span<const UnitPair> edges,
                                  std::span<const double> lengths) {
  std::vector<double> positive_lengths;
  std::ranges::copy_if(lengths, std::back_inserter(positive_lengths),
                       [](double length) { return length > 0; });
  std::ranges::sort(positive_lengths);
  const double median =
      positive_lengths.empty() ? 1 : positive_lengths[positive_lengths.size() / 2];
  MapStatistics statistics;
  statistics.hits.assign(unit_count, kMinPriorWeight);
  for (Index i = 0; i < std::ssize(edges); ++i) {
    const auto [a, b] = edges[i];
    if (a > b) continue;
    const double weight = kCodebookWeight * std::exp(-std::pow(lengths[i] / median, 2));
    statistics.edges.push_back(edges[i]);
    statistics.edge_weights.push_back(weight);
    statistics.hits[a] += weight;
    statistics.hits[b] += weight;
  }
  statistics.effective_row_count =
      std::accumulate(statistics.hits.begin(), statistics.hits.end(), 0.0);
  return statistics;
}

void add_prior_weights(UnitGraph& graph) {
  std::vector<double> spacings(graph.hits.size(), kInfinity);
  for (Index i = 0; i < std::ssize(graph.edges); ++i) {
    for (const Index unit : graph.edges[i])
      spacings[unit] = std::min(spacings[unit], graph.lengths[i]);
  }
  for (Index i = 0; i < std::ssize(graph.edges); ++i) {
    const auto [a, b] = graph.edges[i];
    const double spacing = std::sqrt(spacings[a]) * std::sqrt(spacings[b]);
    const double ratio = graph.lengths[i] > 0 ? spacing / graph.lengths[i] : 1;
    graph.weights[i] += std::max(kPriorWeight * std::pow(ratio, 12), kMinPriorWeight);
  }
}

}  // namespace

UnitGraph build_unit_graph(const Map& map, const Execution& execution) {
  const std::vector<UnitPair> grid_edges = list_grid_edges(map.grid(), execution);
  const std::vector<double> grid_lengths = measure_unit_pairs(map, grid_edges, execution);
  MapStatistics estimate;
  if (map.statistics() == nullptr)
    estimate = estimate_statistics(map.units(), grid_edges, grid_lengths);
  const MapStatistics& statistics = map.statistics() != nullptr ? *map.statistics() : estimate;

  const double total = std::accumulate(statistics.hits.begin(), statistics.hits.end(), 0.0);
  const auto convert_to_rows = [&](double weight) {
    return weight / total * statistics.effective_row_count;
  };
  UnitGraph graph;
  graph.spreads = statistics.spreads;
  for (const double hits : statistics.hits) graph.hits.push_back(convert_to_rows(hits));
  const std::vector<Index> owners =
      assign_empty_units(graph.hits, grid_edges, grid_lengths, graph.merges);

  // The grid's edges, between the owners of their units, make the graph connected.
  std::vector<std::pair<UnitPair, double>> edges;
  for (const auto& [a, b] : grid_edges) {
    if (owners[a] < owners[b]) edges.emplace_back(UnitPair{owners[a], owners[b]}, 0);
  }
  for (Index i = 0; i < std::ssize(statistics.edges); ++i) {
    const auto [a, b] = statistics.edges[i];
    if (graph.hits[a] > 0 && graph.hits[b] > 0)
      edges.emplace_back(statistics.edges[i], convert_to_rows(statistics.edge_weights[i]));
  }
  poll_caller(execution);
  std::ranges::sort(edges);
  for (const auto& [pair, weight] : edges) {
    if (graph.edges.empty() || graph.edges.back() != pair) {
      graph.edges.push_back(pair);
      graph.weights.push_back(0);
    }
    graph.weights.back() += weight;
  }
  graph.lengths = measure_unit_pairs(map, graph.edges, execution);
  add_prior_weights(graph);
  return graph;
}

}  // namespace somforge
