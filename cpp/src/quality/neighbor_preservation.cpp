// Trustworthiness and continuity (Venna and Kaski 2001). For n rows and k neighbors, each is
//
//   1 - 2 / (n k (2 n - 3 k - 1)) sum_i sum_{j in N_A(i)} max(0, rank_B(i, j) - k),
//
// where N_A(i) holds the k nearest rows of row i in space A, and rank_B(i, j) is the rank of row j
// by distance from row i in space B. A is the grid and B the data for trustworthiness, and the
// reverse for continuity.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "data/row_conversion.hpp"
#include "quality/sample_measures.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

// Returns the mean of max(0, rank - k) over the ranks in (closer_count, last_rank].
double compute_mean_rank_excess(Index closer_count, Index last_rank, Index k) {
  const auto sum_excess = [&](Index rank) {
    const auto excess = static_cast<double>(std::max<Index>(0, rank - k));
    return excess * (excess + 1) / 2;
  };
  return (sum_excess(last_rank) - sum_excess(closer_count)) /
         static_cast<double>(last_rank - closer_count);
}

// Computes one row's term of the sum, with reusable buffers.
class RankPenalty {
 public:
  // `a` and `b` are the distances to all other rows in spaces A and B.
  double compute_rank_penalty(std::span<const double> a, std::span<const double> b, Index k) {
    nearest_.resize(k);
    std::partial_sort_copy(a.begin(), a.end(), nearest_.begin(), nearest_.end());
    const double limit = nearest_.back();
    const Index closer_count = std::ranges::lower_bound(nearest_, limit) - nearest_.begin();
    neighbors_.clear();
    double max_distance = -INFINITY;
    for (Index j = 0; j < std::ssize(a); ++j) {
      if (a[j] > limit) continue;
      neighbors_.push_back(j);
      max_distance = std::max(max_distance, b[j]);
    }
    // The rows at exactly the k-th distance share the remaining probability of being in N_A.
    const double tie_probability = static_cast<double>(k - closer_count) /
                                   static_cast<double>(std::ssize(neighbors_) - closer_count);
    // Only distances up to that of the farthest neighbor affect a neighbor's rank.
    candidates_.resize(b.size());
    Index candidate_count = 0;
    for (const double distance : b) {
      candidates_[candidate_count] = distance;
      candidate_count += static_cast<Index>(distance <= max_distance);
    }
    candidates_.resize(candidate_count);
    // Counting has no unpredictable branch, so it is faster than sorting for few neighbors.
    const bool is_sorted = neighbors_.size() > 64;
    if (is_sorted) std::ranges::sort(candidates_);
    double penalty = 0;
    for (const Index j : neighbors_) {
      penalty += (a[j] < limit ? 1 : tie_probability) * compute_rank_excess(b[j], is_sorted, k);
    }
    return penalty;
  }

 private:
  [[nodiscard]] double compute_rank_excess(double distance, bool is_sorted, Index k) const {
    if (is_sorted) {
      const auto [first, last] = std::equal_range(candidates_.begin(), candidates_.end(), distance);
      return compute_mean_rank_excess(first - candidates_.begin(), last - candidates_.begin(), k);
    }
    Index closer_count = 0;
    Index last_rank = 0;
    for (const double candidate : candidates_) {
      closer_count += static_cast<Index>(candidate < distance);
      last_rank += static_cast<Index>(candidate <= distance);
    }
    return compute_mean_rank_excess(closer_count, last_rank, k);
  }

  std::vector<double> nearest_;
  std::vector<Index> neighbors_;
  std::vector<double> candidates_;
};

struct ThreadBuffers {
  RankPenalty penalty;
  std::vector<double> data_distances;
  std::vector<double> grid_distances;
};

// Returns a map whose units are the selected rows. A codebook cannot have missing values, so they
// are taken from each row's winner.
Map make_map_of_rows(const Map& map, const Rows& rows, std::span<const Index> selected_rows,
                     const std::vector<Index>& winners) {
  const Index count = std::ssize(selected_rows);
  const Index feature_count = rows.features;
  return with_precision(std::max(map.precision(), rows.precision()), [&]<class T>(T) {
    Buffer<T> values(count * feature_count);
    Buffer<T> winner(feature_count);
    gather_rows(rows, selected_rows.data(), count, values.data());
    for (Index i = 0; i < count; ++i) {
      copy_rows(map.codebook().slice(winners[selected_rows[i]], 1), winner.data());
      for (Index j = 0; j < feature_count; ++j) {
        T& value = values[(i * feature_count) + j];
        if (std::isnan(value) || std::isnan(winner[j])) value = winner[j];
      }
    }
    return Map(Grid(1, count), Rows::of(values.data(), count, feature_count),
               get_distance_space(map));
  });
}

}  // namespace

NeighborPreservation compute_neighbor_preservation(const Map& map, const Rows& rows,
                                                   Index neighbor_count,
                                                   const Execution& execution) {
  std::vector<Index> winners(rows.count);
  map.winners(rows, 1, winners.data(), nullptr, execution);
  // The rows that have a winner, sorted by winner so that runs share their grid distances.
  std::vector<Index> order;
  for (Index row = 0; row < rows.count; ++row) {
    if (winners[row] != kNoUnit) order.push_back(row);
  }
  std::ranges::sort(order, {}, [&](Index row) { return std::pair(winners[row], row); });
  const Index n = std::ssize(order);
  const Index k = std::min<Index>(neighbor_count, (n - 1) / 2);
  if (k < 1) return {NAN, NAN};

  const Index block_size =
      std::clamp<Index>((1 << 22) / std::max(rows.features, rows.count), 1, 128);
  const int thread_count = select_thread_count(execution, 30 * static_cast<double>(n * n));
  std::vector<ThreadBuffers> thread_buffers(thread_count);
  std::vector<NeighborPreservation> penalties(n);
  Buffer<double> distances(rows.count * block_size);
  for (Index first = 0; first < n; first += block_size) {
    const Index count = std::min(block_size, n - first);
    make_map_of_rows(map, rows, std::span(order).subspan(first, count), winners)
        .distances(rows, distances.data(), execution);
    parallel_for(count, thread_count, execution, [&](Index column, int thread) {
      auto& [penalty, data_distances, grid_distances] = thread_buffers[thread];
      const Index row = order[first + column];
      data_distances.clear();
      grid_distances.clear();
      Index previous_winner = kNoUnit;
      double grid_distance = 0;
      for (const Index other : order) {
        if (other == row) continue;
        if (winners[other] != previous_winner) {
          previous_winner = winners[other];
          grid_distance = map.grid().distance(winners[row], previous_winner);
        }
        const double distance = distances[(other * count) + column];
        data_distances.push_back(std::isnan(distance) ? INFINITY : distance);
        grid_distances.push_back(grid_distance);
      }
      penalties[first + column] = {penalty.compute_rank_penalty(grid_distances, data_distances, k),
                                   penalty.compute_rank_penalty(data_distances, grid_distances, k)};
    });
  }

  NeighborPreservation sums{0, 0};
  double weight = 0;
  for (Index i = 0; i < n; ++i) {
    sums.trustworthiness += rows.weight(order[i]) * penalties[i].trustworthiness;
    sums.continuity += rows.weight(order[i]) * penalties[i].continuity;
    weight += rows.weight(order[i]);
  }
  const double max_sum = weight * static_cast<double>(k * ((2 * n) - (3 * k) - 1)) / 2;
  return {1 - (sums.trustworthiness / max_sum), 1 - (sums.continuity / max_sum)};
}

}  // namespace somforge
