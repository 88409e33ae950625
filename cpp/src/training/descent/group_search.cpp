#include "training/descent/group_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/aligned_buffer.hpp"
#include "source/accumulate.hpp"
#include "source/gather_sample.hpp"
#include "training/centroid_update.hpp"
#include "training/descent/outliers.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

// Every kSeedStride-th of the first kDenseSeedRows rows is a seed, which suffices for the smallest
// group. The nearer rows have at most kMaxSparseSeeds.
constexpr Index kSeedStride = 3;
constexpr Index kDenseSeedRows = 600;
constexpr Index kMaxSparseSeeds = 600;
constexpr int kMaxMeanShiftSteps = 3;

// Searches a map of seeds. Unlike Map::winners, it returns lengths.
void find_nearest_seeds(const Map& seeds, const Rows& rows, std::vector<Index>& nearest,
                        std::vector<double>& lengths, const Execution& execution) {
  nearest.resize(rows.count);
  lengths.resize(rows.count);
  seeds.winners(rows, 1, nearest.data(), lengths.data(), execution);
  for (double& length : lengths) length = convert_to_length(seeds.space(), length);
}

}  // namespace

WeightedRowSample::WeightedRowSample(const Map& map, const Statistics& statistics,
                                     const Rows& random_rows, double observation_weight,
                                     const Execution& execution)
    : farthest_count_(statistics.top_rows.rows.count), observation_weight_(observation_weight) {
  // With ascending keys, merging is concatenation.
  std::vector<Sample> parts{statistics.top_rows,
                            {random_rows, std::vector<std::uint64_t>(random_rows.count), {}}};
  std::iota(parts[0].keys.begin(), parts[0].keys.end(), 0);
  std::iota(parts[1].keys.begin(), parts[1].keys.end(), farthest_count_);
  sample_ = merge(parts, farthest_count_ + random_rows.count);
  find_winners(map, execution);

  // A random row that is among the farthest must not count twice.
  std::vector<double> weights = copy_weights(rows());
  for (Index row = farthest_count_; row < rows().count; ++row) {
    if (get_winner_distance(row) >= get_winner_distance(farthest_count_ - 1)) weights[row] = 0;
  }
  const auto first_random = weights.begin() + farthest_count_;
  const double sampled_weight = std::accumulate(first_random, weights.end(), 0.0);
  const double remaining_weight =
      std::max(statistics.totals.weight - std::accumulate(weights.begin(), first_random, 0.0), 0.0);
  for (auto weight = first_random; sampled_weight > 0 && weight != weights.end(); ++weight)
    *weight *= remaining_weight / sampled_weight;
  random_row_weight_ = remaining_weight / static_cast<double>(random_rows.count);
  sample_ = replace_weights(sample_, std::move(weights));
}

void WeightedRowSample::find_winners(const Map& map, const Execution& execution) {
  units_.resize(2 * rows().count);
  lengths_.resize(units_.size());
  map.winners(rows(), 2, units_.data(), lengths_.data(), execution);
  for (std::size_t i = 0; i < units_.size(); ++i)
    lengths_[i] = units_[i] == kNoUnit ? 0 : convert_to_length(map.space(), lengths_[i]);
}

double WeightedRowSample::get_observation_count(Index row) const {
  return row < farthest_count_ ? count_observations(rows().weight(row), observation_weight_) : 1;
}

bool GroupTotals::add(const WeightedRowSample& row_sample, Index row, double length) {
  const double row_weight = row_sample.rows().weight(row);
  if (row_weight == 0 || !(length < row_sample.get_winner_distance(row))) return false;
  if (length >= kMaxRelativeGroupRadius * row_sample.get_winner_distance(row)) {
    boundary_weight += row_weight;
    return false;
  }
  weight += row_weight;
  size += row_sample.get_observation_count(row);
  old_length += row_weight * row_sample.get_winner_distance(row);
  new_length += row_weight * length;
  return true;
}

std::optional<Map> find_seeds(const Rows& farthest, const std::vector<double>& lengths,
                              const Space& space, double observation_weight,
                              const Execution& execution) {
  const Index sparse_stride = std::max(kSeedStride, divide_up(farthest.count, kMaxSparseSeeds));
  std::vector<KeyedRow> candidates;
  for (Index row = 0; row < farthest.count; ++row) {
    const bool is_dense = row < kDenseSeedRows;
    if (row % (is_dense ? kSeedStride : sparse_stride) == 0 ||
        (is_dense && farthest.weight(row) > kSeedStride * observation_weight))
      candidates.emplace_back(0, row);
  }
  const Sample candidate_rows = gather_sample(farthest, candidates);
  const Index count = std::ssize(candidates);
  std::vector<double> distances(count * count);
  make_row_map(candidate_rows.rows, space, execution)
      .distances(candidate_rows.rows, distances.data(), execution);
  std::vector<KeyedRow> seeds;  // The key is the index in `candidates`.
  for (Index i = 0; i < count; ++i) {
    const double radius = kMaxRelativeGroupRadius * lengths[candidates[i].second];
    const auto is_near = [&](const KeyedRow& seed) {
      return convert_to_length(space, distances[(i * count) + seed.first]) < radius;
    };
    if (std::ranges::none_of(seeds, is_near)) seeds.emplace_back(i, candidates[i].second);
  }

  // A seed is off center, and may have only a part of its group as members.
  std::vector<Index> nearest;
  std::vector<double> seed_lengths;
  find_nearest_seeds(make_row_map(gather_sample(farthest, seeds).rows, space, execution), farthest,
                     nearest, seed_lengths, execution);
  std::vector<double> sizes(count);
  for (Index row = 0; row < farthest.count; ++row) {
    if (seed_lengths[row] < kMaxRelativeGroupRadius * lengths[row])
      sizes[seeds[nearest[row]].first] +=
          count_observations(farthest.weight(row), observation_weight);
  }
  std::erase_if(seeds, [&](const KeyedRow& seed) { return 2 * sizes[seed.first] < kMinGroupSize; });
  if (seeds.empty()) return {};
  return make_row_map(gather_sample(farthest, seeds).rows, space, execution);
}

std::vector<GroupTotals> center_seeds(Map& seeds, const WeightedRowSample& row_sample,
                                      const Execution& execution) {
  std::vector<Index> nearest;
  std::vector<double> lengths;
  const auto assign_members = [&] {
    find_nearest_seeds(seeds, row_sample.rows(), nearest, lengths, execution);
    std::vector<GroupTotals> totals(seeds.units());
    for (Index row = 0; row < row_sample.rows().count; ++row) {
      if (nearest[row] != kNoUnit && !totals[nearest[row]].add(row_sample, row, lengths[row]))
        nearest[row] = kNoUnit;
    }
    return totals;
  };
  Statistics members;
  for (const GroupTotals& totals : assign_members()) members.totals.weight += totals.weight;
  if (members.totals.weight > 0) {
    add_to_units(seeds, row_sample.rows(), nearest.data(), members, execution);
    seeds = update_centroids(seeds, members, execution);
  }
  return assign_members();
}

Group find_group(Map center, const WeightedRowSample& row_sample, const Execution& execution) {
  const Rows& rows = row_sample.rows();
  std::vector<double> weights(rows.count);
  for (int step = 0;; ++step) {
    const std::vector<double> lengths = compute_winner_lengths(center, rows, execution);
    GroupTotals totals;
    bool has_changed = false;
    for (Index row = 0; row < rows.count; ++row) {
      const double weight = totals.add(row_sample, row, lengths[row]) ? rows.weight(row) : 0;
      has_changed = has_changed || weight != weights[row];
      weights[row] = weight;
    }
    if (step == kMaxMeanShiftSteps || !has_changed || totals.weight == 0)
      return {std::move(center), std::move(weights), totals};
    center = make_mean_map(rows, weights, center.space(), execution);
  }
}

}  // namespace somforge
