#include "analysis/vector_clustering.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "analysis/dendrogram.hpp"
#include "runtime/parallel.hpp"
#include "somforge/measures.hpp"

namespace somforge {
namespace {

// Linkage stores a distance per pair of groups: 64 MB at this limit. A larger map is first reduced
// to this many groups by contiguous Ward, and each group is represented by its mean.
constexpr Index kMaxGroups = 4096;
constexpr Index kMaxLloydRounds = 100;

enum class Linkage : std::uint8_t { kAverage, kWard };

struct Groups {
  std::vector<double> weights;
  Map means;  // One unit per group.
};

Groups compute_group_means(const Rows& vectors, std::span<const double> weights,
                           std::span<const Index> labels, Index count) {
  const Index feature_count = vectors.features;
  const auto* values = static_cast<const double*>(vectors.values);
  std::vector<double> totals(count);
  for (Index unit = 0; unit < vectors.count; ++unit) totals[labels[unit]] += weights[unit];
  std::vector<double> means(count * feature_count);
  for (Index unit = 0; unit < vectors.count; ++unit) {
    const double share = weights[unit] / totals[labels[unit]];
    for (Index j = 0; j < feature_count; ++j)
      means[(labels[unit] * feature_count) + j] += share * values[(unit * feature_count) + j];
  }
  return {std::move(totals), Map(Grid(1, count), Rows::of(means.data(), count, feature_count))};
}

// The linkage costs between clusters, updated by the formulas of Lance and Williams.
class CostMatrix {
 public:
  CostMatrix(const Groups& groups, Linkage linkage, const Execution& execution)
      : linkage_(linkage), weights_(groups.weights) {
    constexpr Index kBlockRows = 64;
    const Index count = groups.means.units();
    costs_.reserve(count * (count - 1) / 2);
    std::vector<double> distances(kBlockRows * count);
    for (Index first = 0; first < count; first += kBlockRows) {
      const Rows block = groups.means.codebook().slice(first, kBlockRows);
      groups.means.distances(block, distances.data(), execution);
      for (Index a = first; a < first + block.count; ++a) {
        for (Index b = 0; b < a; ++b) {
          const double distance = distances[((a - first) * count) + b];
          const double weight = weights_[a] * weights_[b] / (weights_[a] + weights_[b]);
          costs_.push_back(linkage == Linkage::kWard ? weight * distance * distance : distance);
        }
      }
    }
  }

  double& operator()(Index a, Index b) {
    const auto [low, high] = std::minmax(a, b);
    return costs_[(high * (high - 1) / 2) + low];
  }

  // Merges cluster b into cluster a. `active` lists the remaining clusters, including a.
  void merge(Index a, Index b, std::span<const Index> active) {
    CostMatrix& costs = *this;
    for (const Index other : active) {
      if (other == a) continue;
      const double weight = linkage_ == Linkage::kWard ? weights_[other] : 0;
      costs(a, other) = (((weights_[a] + weight) * costs(a, other)) +
                         ((weights_[b] + weight) * costs(b, other)) - (weight * costs(a, b))) /
                        (weights_[a] + weights_[b] + weight);
    }
    weights_[a] += weights_[b];
  }

 private:
  Linkage linkage_;
  std::vector<double> weights_;
  std::vector<double> costs_;  // The lower triangle.
};

// Returns the dendrogram of the groups, by the nearest-neighbor chain algorithm.
std::vector<UnitPair> link_groups(const Groups& groups, Linkage linkage,
                                  const Execution& execution) {
  CostMatrix costs(groups, linkage, execution);
  std::vector<Index> active(groups.means.units());
  std::iota(active.begin(), active.end(), 0);
  std::vector<std::tuple<double, Index, UnitPair>> merges;  // Cost, sequence number and pair.
  std::vector<Index> chain;
  while (active.size() > 1) {
    if (chain.empty()) chain.push_back(active[0]);
    const Index a = chain.back();
    // Ties select the previous cluster of the chain, which prevents cycles.
    const Index previous = chain.size() > 1 ? chain[chain.size() - 2] : -1;
    Index nearest = previous;
    double min_cost = previous >= 0 ? costs(a, previous) : std::numeric_limits<double>::infinity();
    for (const Index other : active) {
      if (other == a || costs(a, other) >= min_cost) continue;
      nearest = other;
      min_cost = costs(a, other);
    }
    if (nearest != previous) {
      chain.push_back(nearest);
      continue;
    }
    poll_caller(execution);
    chain.resize(chain.size() - 2);
    merges.emplace_back(costs(a, nearest), std::ssize(merges), UnitPair{a, nearest});
    std::erase(active, nearest);
    costs.merge(a, nearest, active);
  }
  std::ranges::sort(merges);
  std::vector<UnitPair> pairs;
  pairs.reserve(merges.size());
  for (const auto& merge : merges) pairs.push_back(std::get<UnitPair>(merge));
  return pairs;
}

std::vector<Index> cluster_by_linkage(const Grid& grid, const Rows& vectors,
                                      std::span<const double> weights, Index count, Linkage linkage,
                                      const Execution& execution) {
  const Index group_count = std::min(grid.units(), std::max(count, kMaxGroups));
  std::vector<Index> labels = ward_clusters(grid, vectors, group_count, execution);
  if (group_count == count) return labels;
  const std::vector<UnitPair> merges =
      link_groups(compute_group_means(vectors, weights, labels, group_count), linkage, execution);
  const std::vector<Index> clusters =
      apply_merges(group_count, std::span(merges).first(group_count - count));
  for (Index& label : labels) label = clusters[label];
  return labels;
}

}  // namespace

std::vector<Index> cluster_by_average_linkage(const Grid& grid, const Rows& vectors, Index count,
                                              const Execution& execution) {
  const std::vector<double> weights(grid.units(), 1);
  return cluster_by_linkage(grid, vectors, weights, count, Linkage::kAverage, execution);
}

std::vector<Index> cluster_by_kmeans(const Grid& grid, const Rows& vectors,
                                     std::span<const double> weights, Index count,
                                     const Execution& execution) {
  std::vector<Index> labels =
      cluster_by_linkage(grid, vectors, weights, count, Linkage::kWard, execution);
  std::vector<Index> new_labels(labels.size());
  for (Index round = 0; round < kMaxLloydRounds; ++round) {
    compute_group_means(vectors, weights, labels, count)
        .means.winners(vectors, 1, new_labels.data(), nullptr, execution);
    renumber_clusters(new_labels);
    // A round that would leave a cluster empty is discarded.
    if (new_labels == labels || std::ranges::max(new_labels) + 1 < count) break;
    labels.swap(new_labels);
  }
  return labels;
}

}  // namespace somforge
