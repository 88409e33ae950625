// Ward's (1963) agglomerative clustering with a grid connectivity constraint. Merging clusters a
// and b increases the sum of squares by n_a n_b / (n_a + n_b) |mean_a - mean_b|^2, and the merge
// with the lowest cost is performed first.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <utility>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/measures.hpp"

namespace somforge {
namespace {

// Clusters are indexed in creation order, starting with the units. Ties select the older pair, so
// that equal vectors merge evenly and no neighbor list grows long early.
struct Merge {
  double cost;
  Index newer;
  Index older;

  auto operator<=>(const Merge&) const = default;
};

struct Cluster {
  Index first_unit;  // Lowest unit index, and the row of means_ that holds the mean.
  Index parent;      // Its own index until it is merged.
  double size = 1;
  std::vector<Index> neighbors{};  // May include clusters that have since been merged.
  Index last_visitor = -1;         // The last cluster that listed it as a neighbor.
};

class Agglomeration {
 public:
  Agglomeration(const Grid& grid, const Rows& vectors)
      : feature_count_(vectors.features), means_(vectors.count * feature_count_) {
    copy_rows(vectors, means_.data());
    double max_magnitude = 0;
    for (const double value : means_) {
      if (!std::isfinite(value))
        throw_invalid_argument("the vectors to cluster must be finite, but have ", value);
      max_magnitude = std::max(max_magnitude, std::abs(value));
    }
    // Scaling to a maximum of 1 prevents overflow and underflow of the squares.
    if (max_magnitude > 0) {
      for (double& value : means_) value /= max_magnitude;
    }
    clusters_.reserve(2 * grid.units());
    for (Index unit = 0; unit < grid.units(); ++unit) {
      std::vector<Index> neighbors = grid.neighbors(unit);
      std::erase_if(neighbors, [&](Index other) { return grid.distance(unit, other) > 1; });
      clusters_.push_back({unit, unit, 1, std::move(neighbors)});
    }
  }

  // Enqueues the best merge of `newer` with an older cluster. Each pair belongs to its newer
  // cluster, so the queue holds at most one entry per cluster.
  void enqueue_best_merge(Index newer) {
    const Cluster& a = clusters_[newer];
    Merge best{INFINITY, newer, newer};
    for (const Index older : a.neighbors) {
      if (older > newer || is_merged(older)) continue;
      const Cluster& b = clusters_[older];
      const double squares =
          std::transform_reduce(get_mean(a), get_mean(a) + feature_count_, get_mean(b), 0.0,
                                std::plus{}, [](double x, double y) { return (x - y) * (x - y); });
      best = std::min(best, {squares * a.size * b.size / (a.size + b.size), newer, older});
    }
    if (best.older != newer) queue_.push(best);
  }

  // The grid is connected, so the queue is not empty while two clusters remain.
  Merge pop_best_merge() {
    while (true) {
      const Merge next = queue_.top();
      queue_.pop();
      if (is_merged(next.newer)) continue;
      if (!is_merged(next.older)) return next;
      enqueue_best_merge(next.newer);
    }
  }

  void merge(const Merge& pair) {
    Cluster& a = clusters_[pair.newer];
    Cluster& b = clusters_[pair.older];
    const Index merged_index = std::ssize(clusters_);
    a.parent = b.parent = merged_index;
    Cluster merged{std::min(a.first_unit, b.first_unit), merged_index, a.size + b.size};
    const double fraction = b.size / merged.size;
    std::transform(get_mean(a), get_mean(a) + feature_count_, get_mean(b), get_mean(merged),
                   [&](double x, double y) { return x + (fraction * (y - x)); });
    std::vector<Index> neighbors = std::exchange(a.neighbors, {});
    neighbors.insert(neighbors.end(), b.neighbors.begin(), b.neighbors.end());
    b.neighbors = std::vector<Index>();
    clusters_.push_back(std::move(merged));

    for (Index& other : neighbors) other = find_root(other);
    std::erase_if(neighbors, [&](Index other) {
      return other == merged_index ||
             std::exchange(clusters_[other].last_visitor, merged_index) == merged_index;
    });
    clusters_.back().neighbors = std::move(neighbors);
    enqueue_best_merge(merged_index);
  }

  Index find_first_unit(Index unit) { return clusters_[find_root(unit)].first_unit; }

 private:
  double* get_mean(const Cluster& cluster) { return &means_[cluster.first_unit * feature_count_]; }

  [[nodiscard]] bool is_merged(Index cluster) const { return clusters_[cluster].parent != cluster; }

  // Union-find lookup with path halving.
  Index find_root(Index cluster) {
    while (is_merged(cluster)) {
      Index& parent = clusters_[cluster].parent;
      cluster = parent = clusters_[parent].parent;
    }
    return cluster;
  }

  Index feature_count_;
  Buffer<double> means_;
  std::vector<Cluster> clusters_;
  std::priority_queue<Merge, std::vector<Merge>, std::greater<>> queue_;
};

}  // namespace

std::vector<Index> ward_clusters(const Grid& grid, const Rows& vectors, Index count,
                                 const Execution& execution) {
  const Index unit_count = grid.units();
  if (vectors.count != unit_count || vectors.features < 1)
    throw_invalid_argument("vectors has shape (", vectors.count, ", ", vectors.features,
                           "), expected one non-empty row for each of the grid's ", unit_count,
                           " units");
  if (count < 1 || count > unit_count)
    throw_invalid_argument("n_clusters must be from 1 to the map's ", unit_count, " units, not ",
                           count);
  Agglomeration clusters(grid, vectors);
  for (Index unit = 0; unit < unit_count; ++unit) {
    poll_caller(execution);
    clusters.enqueue_best_merge(unit);
  }
  for (Index remaining = unit_count; remaining > count; --remaining) {
    poll_caller(execution);
    clusters.merge(clusters.pop_best_merge());
  }
  std::vector<Index> cluster_indices(unit_count);
  for (Index unit = 0, next = 0; unit < unit_count; ++unit) {
    const Index first = clusters.find_first_unit(unit);
    cluster_indices[unit] = first == unit ? next++ : cluster_indices[first];
  }
  return cluster_indices;
}

}  // namespace somforge
