// Density clustering, on the coarsened connectivity graph:
//
// 1. Empty gaps divide the nodes into components.
// 2. Two nodes are similar if random walks from them visit the same nodes. Average linkage on that
//    similarity gives a tree per component, which determines where boundaries lie.
// 3. Each split of a tree is scored by how much weaker its cut is than the cuts inside its two
//    sides. The scores determine the order of the splits, and which of them are significant.
// 4. The graph does not relate components, so Ward's method joins them.
//
// The constants were fitted on labeled benchmark sets, generated blobs and noise.

#include "analysis/density_hierarchy.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/dendrogram.hpp"
#include "analysis/split_evaluator.hpp"
#include "analysis/unit_graph.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

// Thresholds on hits lie between the values that whole rows give, so rounding decides no tie.
constexpr double kMinComponentRows = 9.5;
constexpr double kContinuumFraction = 0.6213;
constexpr double kGapSeparation = 3.5;
constexpr double kContinuumClusterFraction = 0.4;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Returns the component of each node, by single linkage. Two components stay apart if they are
// kGapSeparation apart and each has kMinComponentRows.
std::vector<Index> find_components(const NodeMatrix& separations, std::vector<double> hits) {
  std::vector<Index> components(hits.size());
  std::iota(components.begin(), components.end(), 0);
  const auto link_nodes = [&](Index i, Index j) {
    const Index a = components[i];
    const Index b = components[j];
    if (a == b) return;
    std::ranges::replace(components, b, a);
    hits[a] += hits[b];
  };
  for (Index i = 0; i < separations.size(); ++i) {
    for (Index j = 0; j < i; ++j) {
      if (separations[i][j] < kGapSeparation) link_nodes(i, j);
    }
  }
  std::vector<std::pair<double, UnitPair>> gaps;
  for (Index i = 0; i < separations.size(); ++i) {
    for (Index j = i + 1; j < separations.size(); ++j) {
      if (components[i] != components[j]) gaps.emplace_back(separations[i][j], UnitPair{i, j});
    }
  }
  std::ranges::sort(gaps);
  for (const auto& [separation, nodes] : gaps) {
    const auto [i, j] = nodes;
    if (std::min(hits[components[i]], hits[components[j]]) < kMinComponentRows) link_nodes(i, j);
  }
  return components;
}

// Returns the first pair of `items` with the lowest finite cost.
template <class GetCost>
std::optional<UnitPair> find_cheapest_pair(std::span<const Index> items, GetCost get_cost) {
  std::optional<UnitPair> pair;
  double min_cost = kInfinity;
  for (auto i = items.begin(); i != items.end(); ++i) {
    for (auto j = i + 1; j != items.end(); ++j) {
      if (const double cost = get_cost(*i, *j); cost < min_cost) {
        min_cost = cost;
        pair = {*i, *j};
      }
    }
  }
  return pair;
}

// Merges the nodes of each component by average linkage, weighted by volume. The dissimilarity of
// two clusters is multiplied by h / (h + small_cluster_rows), with h the hits of the smaller, so
// that small clusters merge early.
std::vector<Split> build_trees(const NodeGraph& graph, const SplitEvaluator& evaluator,
                               std::span<const Index> components, double small_cluster_rows,
                               const Execution& execution) {
  NodeMatrix dissimilarities = evaluator.get_dissimilarities();
  std::vector<double> volumes = evaluator.get_volumes();
  std::vector<double> hits = graph.hits;
  std::vector<Index> active(graph.size);
  std::iota(active.begin(), active.end(), 0);
  std::vector<std::vector<Index>> members;
  members.reserve(active.size());
  for (const Index node : active) members.push_back({node});
  std::vector<double> factors(graph.size);
  std::vector<Split> splits;
  while (true) {
    poll_caller(execution);
    for (const Index i : active) factors[i] = hits[i] / (hits[i] + small_cluster_rows);
    const auto pair = find_cheapest_pair(active, [&](Index i, Index j) {
      if (components[i] != components[j]) return kInfinity;
      return dissimilarities[i][j] * std::min(factors[i], factors[j]);
    });
    if (!pair) return splits;
    const auto [a, b] = *pair;
    splits.push_back(evaluator.evaluate_split(members[a], members[b], dissimilarities[a][b]));
    std::erase(active, b);
    const double share = volumes[b] / (volumes[a] + volumes[b]);
    for (const Index i : active) {
      dissimilarities[a][i] += share * (dissimilarities[b][i] - dissimilarities[a][i]);
      dissimilarities[i][a] = dissimilarities[a][i];
    }
    volumes[a] += volumes[b];
    hits[a] += hits[b];
    members[a].insert(members[a].end(), members[b].begin(), members[b].end());
  }
}

// As in the control of a false discovery rate, the threshold falls with the number of discoveries:
// the k strongest splits are significant if the weakest of them exceeds
// kMinEvidence - kEvidenceSlope * log(k + gap_count).
void mark_significant_splits(std::span<Split> splits, Index gap_count) {
  constexpr double kMinEvidence = 3.9;
  constexpr double kEvidenceSlope = 0.5;
  std::vector<double> evidence;
  evidence.reserve(splits.size());
  for (const Split& split : splits) evidence.push_back(split.evidence);
  std::ranges::sort(evidence, std::greater{});
  double threshold = kInfinity;
  for (Index i = 0; i < std::ssize(evidence); ++i) {
    const auto count = static_cast<double>(gap_count + i + 1);
    if (evidence[i] > kMinEvidence - (kEvidenceSlope * std::log(count))) threshold = evidence[i];
  }
  for (Split& split : splits) split.is_significant = split.evidence >= threshold;
}

// Sorts splits, given in the order of their merges, by significance and then by score. A split
// ranks at least as high as the splits below it.
void sort_splits(std::span<Split> splits, Index node_count) {
  using Rank = std::pair<bool, double>;
  std::vector<Rank> node_ranks(node_count, {false, 0});
  std::vector<std::pair<Rank, Index>> order;
  const std::vector<Split> unsorted(splits.begin(), splits.end());
  for (const Split& split : unsorted) {
    const auto [a, b] = split.nodes;
    node_ranks[a] =
        std::max({node_ranks[a], node_ranks[b], Rank(split.is_significant, split.score)});
    order.emplace_back(node_ranks[a], std::ssize(order));
  }
  std::ranges::sort(order);
  std::ranges::transform(order, splits.begin(), [&](const auto& entry) {
    Split split = unsorted[entry.second];
    std::tie(split.is_significant, split.score) = entry.first;
    return split;
  });
}

// Returns the total hits of each cluster.
std::vector<double> sum_hits(const NodeGraph& graph, std::span<const Index> clusters) {
  std::vector<double> hits(std::ranges::max(clusters) + 1);
  for (Index node = 0; node < graph.size; ++node) hits[clusters[node]] += graph.hits[node];
  return hits;
}

// Appends the merges of the components that `merges` leaves, in the order of Ward's method.
void join_components(const NodeGraph& graph, std::vector<UnitPair>& merges) {
  const std::vector<Index> components = apply_merges(graph.size, merges);
  const Index count = graph.size - std::ssize(merges);
  if (count == 1) return;
  std::vector<Index> nodes(count);
  for (Index node = 0; node < graph.size; ++node) nodes[components[node]] = node;
  std::vector<double> hits = sum_hits(graph, components);
  // With S the mean squared length between the rows of two components, the squared length between
  // their centroids is S_ab - (S_aa + S_bb) / 2.
  const double scale = std::ranges::max(graph.lengths);
  NodeMatrix squares(count);
  for (Index i = 0; i < graph.size; ++i) {
    for (Index j = 0; j < graph.size; ++j) {
      const Index a = components[i];
      const Index b = components[j];
      const double length = graph.lengths[(i * graph.size) + j] / scale;
      squares[a][b] += graph.hits[i] / hits[a] * graph.hits[j] / hits[b] * length * length;
    }
  }
  const auto get_cost = [&](Index a, Index b) {
    return (squares[a][b] - ((squares[a][a] + squares[b][b]) / 2)) /
           ((1 / hits[a]) + (1 / hits[b]));
  };
  std::vector<Index> active(count);
  std::iota(active.begin(), active.end(), 0);
  while (const auto pair = find_cheapest_pair(active, get_cost)) {
    const auto [a, b] = *pair;
    merges.push_back({nodes[a], nodes[b]});
    const double share = hits[b] / (hits[a] + hits[b]);
    for (const Index i : active) squares[a][i] += share * (squares[b][i] - squares[a][i]);
    for (const Index i : active) squares[i][a] += share * (squares[i][b] - squares[i][a]);
    hits[a] += hits[b];
    std::erase(active, b);
  }
}

}  // namespace

DensityHierarchy build_density_hierarchy(const Map& map, const Execution& execution) {
  const NodeGraph graph = coarsen_graph(map, build_unit_graph(map, execution), execution);
  const SplitEvaluator evaluator(graph);
  std::vector<Split> splits =
      build_trees(graph, evaluator, find_components(evaluator.get_separations(), graph.hits),
                  kSmallClusterRows, execution);
  mark_significant_splits(splits, graph.size - 1 - std::ssize(splits));
  sort_splits(splits, graph.size);
  const Index insignificant_count = std::ranges::count(splits, false, &Split::is_significant);
  std::vector<UnitPair> merges;
  merges.reserve(graph.size);
  for (const Split& split : splits) merges.push_back(split.nodes);

  // If one cluster has most rows, the data is a continuum, and further clusters should divide it
  // instead of removing its sparse tails. The trees below the significant splits are rebuilt.
  const std::vector<Index> clusters =
      apply_merges(graph.size, std::span(merges).first(insignificant_count));
  const std::vector<double> hits = sum_hits(graph, clusters);
  const double total = std::accumulate(hits.begin(), hits.end(), 0.0);
  if (std::ranges::max(hits) > kContinuumFraction * total) {
    splits = build_trees(graph, evaluator, clusters,
                         kSmallClusterRows + (kContinuumClusterFraction * total), execution);
    sort_splits(splits, graph.size);
    std::ranges::transform(splits, merges.begin(), &Split::nodes);
  }
  join_components(graph, merges);

  DensityHierarchy hierarchy{graph.merges, graph.size - insignificant_count};
  for (const auto& [a, b] : merges) hierarchy.merges.push_back({graph.units[a], graph.units[b]});
  return hierarchy;
}

}  // namespace somforge
