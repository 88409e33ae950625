#pragma once

// The search for compact groups of rows that are far from their winners.

#include <optional>
#include <vector>

#include "somforge/source.hpp"

namespace somforge {

// Weighted rows that represent the data: those farthest from the map, followed by a random sample
// of the others whose weights are scaled to their total.
class WeightedRowSample {
 public:
  // `statistics` has the top rows by distance from `map`.
  WeightedRowSample(const Map& map, const Statistics& statistics, const Rows& random_rows,
                    double observation_weight, const Execution& execution);

  // Must be called after the map changes.
  void find_winners(const Map& map, const Execution& execution);

  [[nodiscard]] const Rows& rows() const { return sample_.rows; }
  [[nodiscard]] Index get_winner(Index row) const { return units_[2 * row]; }
  // The distance to the winner, as a length.
  [[nodiscard]] double get_winner_distance(Index row) const { return lengths_[2 * row]; }
  // The increase in that length if the winner is removed.
  [[nodiscard]] double get_margin(Index row) const {
    return lengths_[(2 * row) + 1] - get_winner_distance(row);
  }
  // The row's observation count before its weight was rescaled.
  [[nodiscard]] double get_observation_count(Index row) const;
  // The mean weight of a row of the random sample.
  [[nodiscard]] double random_row_weight() const { return random_row_weight_; }

 private:
  Sample sample_;
  Index farthest_count_;
  double observation_weight_;
  double random_row_weight_;
  // (rows, 2): the two nearest units.
  std::vector<Index> units_;
  std::vector<double> lengths_;
};

// Weighted sums over the members of a group: the rows much nearer to its center than to their
// winner.
struct GroupTotals {
  double weight = 0;
  double size = 0;  // In observations.
  double old_length = 0;
  double new_length = 0;
  double boundary_weight = 0;  // Of the other rows that the center would win.

  // Adds a row at `length` from the center, and returns whether it is a member.
  bool add(const WeightedRowSample& row_sample, Index row, double length);
  [[nodiscard]] double gain() const { return old_length - new_length; }
};

struct Group {
  Map center;
  std::vector<double> weights;  // Of each sampled row; 0 if it is no member.
  GroupTotals totals;
};

// Returns a map of rows of `farthest` around which there may be a group, or nothing. No two of them
// are in one group. `lengths` has the winner distances of `farthest`.
std::optional<Map> find_seeds(const Rows& farthest, const std::vector<double>& lengths,
                              const Space& space, double observation_weight,
                              const Execution& execution);

// Moves each seed to the mean of its members, and returns the totals of each. A row counts only for
// its nearest seed.
std::vector<GroupTotals> center_seeds(Map& seeds, const WeightedRowSample& row_sample,
                                      const Execution& execution);

// Returns the group that a mean shift from `center`, a map of one unit, converges to.
Group find_group(Map center, const WeightedRowSample& row_sample, const Execution& execution);

}  // namespace somforge
