#include "training/descent/unit_relocation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "training/descent/group_search.hpp"
#include "training/descent/outliers.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

constexpr Index kMaxFarthestRows = 65'536;
constexpr Index kMaxFarthestValues = Index{1} << 20;
constexpr int kMaxRejectedGroups = 4;
constexpr int kMaxSampleRounds = 8;
// A group is separated if the other rows that its center would win have at most this fraction of
// its weight.
constexpr double kMaxBoundaryFraction = 0.25;
// A group of this size is distant if its mean distance exceeds this multiple of QE.
constexpr double kMinDistantGroupSize = 16;
constexpr double kDistantGroupFactor = 2;
// A group is compact if a unit at its center reduces its distance to this fraction.
constexpr double kMaxRelativeDistance = 0.5;
// Relative to the mean error per unit.
constexpr double kMinRelativeGain = 0.3;

bool is_distant(const GroupTotals& group, double mean_length) {
  return group.size >= kMinDistantGroupSize &&
         group.old_length > kDistantGroupFactor * mean_length * group.weight;
}

bool is_candidate(const GroupTotals& group, const WeightedRowSample& row_sample,
                  double mean_length) {
  const bool is_compact = group.new_length < kMaxRelativeDistance * group.old_length;
  if (group.size < kMinGroupSize || !(is_compact || is_distant(group, mean_length))) return false;
  // One row of the random sample would outweigh a much rarer group, so it is tolerated.
  const bool is_rare =
      is_distant(group, mean_length) && 2 * group.weight < row_sample.random_row_weight();
  const double tolerance = is_rare ? 1.5 * row_sample.random_row_weight() : 0;
  return group.boundary_weight <= (kMaxBoundaryFraction * group.weight) + tolerance;
}

// Returns, for each unit, the increase in the error of the other rows if it moves to `group`.
std::vector<double> compute_relocation_costs(const Grid& grid, const WeightedRowSample& row_sample,
                                             const Group& group, double mean_length) {
  // Unless the unit is next to the group's current winner, the group's rows become topographic
  // errors. This small cost prefers such a unit.
  const GroupTotals& totals = group.totals;
  std::vector<double> costs(grid.units(), std::min(mean_length * totals.weight, totals.gain()) / 4);
  const Index winner =
      row_sample.get_winner(std::ranges::max_element(group.weights) - group.weights.begin());
  costs[winner] = 0;
  for (const Index unit : grid.neighbors(winner)) costs[unit] = 0;
  for (Index row = 0; row < row_sample.rows().count; ++row) {
    if (group.weights[row] == 0 && row_sample.get_winner(row) != kNoUnit)
      costs[row_sample.get_winner(row)] +=
          row_sample.rows().weight(row) * row_sample.get_margin(row);
  }
  return costs;
}

}  // namespace

UnitRelocator::UnitRelocator(const Rows& sample, Index unit_count, double observation_weight,
                             const Execution& execution)
    : sample_(sample),
      observation_weight_(observation_weight),
      execution_(execution),
      is_relocated_(unit_count),
      remaining_count_(unit_count > 1 ? std::min(std::max<Index>(unit_count / 8, 16), unit_count)
                                      : 0) {}

Request UnitRelocator::make_request(Index row_count) const {
  const Index count = std::clamp<Index>(row_count / 32, 64, 256) + (row_count / 100);
  const Index limit =
      std::clamp<Index>(kMaxFarthestValues / sample_.features, 32, kMaxFarthestRows);
  return {.top_row_count = std::min(count, limit)};
}

bool UnitRelocator::relocate(Map& map, const Statistics& statistics) {
  const Rows& farthest = statistics.top_rows.rows;
  may_have_missed_groups_ = false;
  if (remaining_count_ == 0 || farthest.count == 0) return false;
  const Space space = make_auxiliary_space(map.space());
  std::optional<Map> seeds = find_seeds(farthest, compute_winner_lengths(map, farthest, execution_),
                                        space, observation_weight_, execution_);
  if (!seeds) return false;
  WeightedRowSample row_sample(map, statistics,
                               sample_.slice(0, std::clamp<Index>(4 * map.units(), 512, 2048)),
                               observation_weight_, execution_);
  const std::vector<GroupTotals> estimates = center_seeds(*seeds, row_sample, execution_);
  std::vector<Index> order(estimates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](Index seed) { return std::pair(-estimates[seed].gain(), seed); });

  const double mean_length =
      convert_to_length(space, statistics.totals.distance / statistics.totals.weight);
  const double min_gain =
      kMinRelativeGain * mean_length * statistics.totals.weight / static_cast<double>(map.units());
  const Index initial_count = remaining_count_;
  int rejected_count = 0;
  Index served_row_count = 0;
  for (const Index seed : order) {
    if (remaining_count_ == 0) break;
    // Parts of a tail look like groups until they are examined alone, and may have a larger gain.
    const bool is_tight =
        2 * estimates[seed].new_length < kMaxRelativeDistance * estimates[seed].old_length;
    if (rejected_count >= (is_tight ? 4 : 1) * kMaxRejectedGroups) continue;
    if (!is_candidate(estimates[seed], row_sample, mean_length)) continue;
    const Group group = find_group(Map(Grid(1, 1), seeds->codebook().slice(seed, 1), space),
                                   row_sample, execution_);
    if (!is_candidate(group.totals, row_sample, mean_length)) {
      ++rejected_count;
      continue;
    }
    std::vector<double> costs =
        compute_relocation_costs(map.grid(), row_sample, group, mean_length);
    for (Index unit = 0; unit < map.units(); ++unit) {
      if (is_relocated_[unit]) costs[unit] = INFINITY;
    }
    const Index unit = std::ranges::min_element(costs) - costs.begin();
    // A distant group gets a unit at any cost, and any other only if that lowers QE noticeably.
    if (!is_distant(group.totals, mean_length) && group.totals.gain() <= costs[unit] + min_gain)
      continue;
    map = replace_units(map, {unit}, group.center);
    row_sample.find_winners(map, execution_);
    is_relocated_[unit] = true;
    --remaining_count_;
    served_row_count += farthest.count - std::count(group.weights.begin(),
                                                    group.weights.begin() + farthest.count, 0.0);
  }
  may_have_missed_groups_ = remaining_count_ > 0 && 4 * served_row_count > farthest.count;
  return remaining_count_ < initial_count;
}

void UnitRelocator::relocate_for_sample(Map& map) {
  ArraySource source(sample_.slice(0, std::max<Index>(16 * map.units(), 4096)));
  const Request request = make_request(8 * source.rows().count);
  for (int round = 0; round < kMaxSampleRounds; ++round) {
    if (!relocate(map, source.pass(map, request, execution_)) || !may_have_missed_groups_) return;
  }
}

}  // namespace somforge
