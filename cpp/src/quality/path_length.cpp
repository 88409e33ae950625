#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "data/grouping.hpp"
#include "data/weighted_block.hpp"
#include "quality/sample_measures.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

constexpr Index kMaxDegree = 8;

// Adjacency lists of fixed width, padded with kNoUnit.
struct AdjacencyList {
  std::vector<Index> neighbors;
  std::vector<double> lengths;
};

// If `rows` has value weights, edges are measured with each feature's typical weight.
AdjacencyList build_adjacency_list(const Map& map, const Rows& rows, const Execution& execution) {
  AdjacencyList graph{std::vector<Index>(map.units() * kMaxDegree, kNoUnit),
                      std::vector<double>(map.units() * kMaxDegree)};
  for (Index unit = 0; unit < map.units(); ++unit)
    std::ranges::copy(map.grid().neighbors(unit), &graph.neighbors[unit * kMaxDegree]);
  Rows units = map.codebook();
  std::vector<double> typical_weights;
  if (rows.has_value_weights()) {
    typical_weights = compute_typical_value_weights(rows, execution);
    units.value_weights = {typical_weights.data(), Element::kFloat64, 0, sizeof(double)};
  }
  map.distances_to(units, graph.neighbors.data(), kMaxDegree, graph.lengths.data(), execution);
  return graph;
}

// Dijkstra's algorithm, which expands only as far as each queried target requires.
class ShortestPaths {
 public:
  explicit ShortestPaths(const AdjacencyList& graph)
      : graph_(graph), lengths_(graph.neighbors.size() / kMaxDegree, INFINITY) {}

  void set_origin(Index origin) {
    for (const Index unit : reached_units_) lengths_[unit] = INFINITY;
    reached_units_.clear();
    heap_.clear();
    relax(origin, 0);
  }

  double find_length(Index target) {
    while (!heap_.empty() && heap_.front().first < lengths_[target]) {
      std::pop_heap(heap_.begin(), heap_.end(), std::greater{});
      const auto [length, unit] = heap_.back();
      heap_.pop_back();
      if (length > lengths_[unit]) continue;
      for (Index edge = unit * kMaxDegree; edge < (unit + 1) * kMaxDegree; ++edge) {
        if (graph_.neighbors[edge] != kNoUnit)
          relax(graph_.neighbors[edge], length + graph_.lengths[edge]);
      }
    }
    return lengths_[target];
  }

 private:
  void relax(Index unit, double length) {
    if (length >= lengths_[unit]) return;
    if (std::isinf(lengths_[unit])) reached_units_.push_back(unit);
    lengths_[unit] = length;
    heap_.emplace_back(length, unit);
    std::push_heap(heap_.begin(), heap_.end(), std::greater{});
  }

  const AdjacencyList& graph_;
  std::vector<double> lengths_;
  std::vector<Index> reached_units_;
  std::vector<std::pair<double, Index>> heap_;
};

}  // namespace

double compute_mean_path_length(const Map& map, const Rows& rows, const Execution& execution) {
  if (map.units() == 1) return 0;
  const AdjacencyList graph = build_adjacency_list(map, rows, execution);
  for (std::size_t edge = 0; edge < graph.neighbors.size(); ++edge) {
    const double length = graph.lengths[edge];
    if (graph.neighbors[edge] != kNoUnit && (std::isnan(length) || length < 0)) return NAN;
  }
  std::vector<Index> pairs(2 * rows.count);
  map.winners(rows, 2, pairs.data(), nullptr, execution);
  std::vector<Index> winners(rows.count);
  for (Index row = 0; row < rows.count; ++row) winners[row] = pairs[2 * row];
  const RowsByGroup rows_by_winner(winners, map.units());

  const int thread_count = select_thread_count(execution, 2000 * static_cast<double>(rows.count));
  std::vector<ShortestPaths> searches(thread_count, ShortestPaths(graph));
  std::vector<double> lengths(rows.count);
  parallel_for(map.units(), thread_count, execution, [&](Index unit, int thread) {
    searches[thread].set_origin(unit);
    for (const Index row : rows_by_winner.get_rows(unit))
      lengths[row] = searches[thread].find_length(pairs[(2 * row) + 1]);
  });
  double sum = 0;
  double weight = 0;
  for (Index row = 0; row < rows.count; ++row) {
    if (winners[row] == kNoUnit) continue;
    sum += rows.weight(row) * lengths[row];
    weight += rows.weight(row);
  }
  return sum / weight;
}

}  // namespace somforge
