#pragma once

// The map on which the descent operates, and its conversions.

#include <vector>

#include "metric/update_rule.hpp"
#include "somforge/source.hpp"

namespace somforge {

// Returns the space in which a map of `space` is trained. Among units of length 1, the dot product
// has the same winners as the cosine.
Space make_working_space(Space space);
// The same without the winner hook, for codebooks other than the caller's grid.
Space make_auxiliary_space(Space space);

// Returns a map in `space` whose units are normalized if its metric is angular.
Map make_working_map(const Grid& grid, const Rows& codebook, const Space& space);

// Returns the winner distance of each row as a length, or NaN for a row that has no winner.
std::vector<double> compute_winner_lengths(const Map& map, const Rows& rows,
                                           const Execution& execution);

// Returns a map whose units are `rows`, with the column mean for each missing value.
Map make_row_map(const Rows& rows, const Space& space, const Execution& execution);

// Returns a map of one unit at the weighted mean of `rows`, whose own weights are ignored.
Map make_mean_map(const Rows& rows, const std::vector<double>& weights, const Space& space,
                  const Execution& execution);

// Interpolates the codebook bilinearly onto another grid that covers the same area.
Map resample_map(const Map& map, const Grid& grid, const Space& space, const Execution& execution);

// Returns `map` with unit units[i] replaced by unit i of `replacement`, except for NaN columns.
Map replace_units(const Map& map, const std::vector<Index>& units, const Map& replacement);

// Returns the winners of distant groups of rows, in ascending order: those that are separated
// from the main part of the grid by unusually long edges. Smoothing across such an edge would
// distort both sides.
std::vector<Index> find_detached_units(const Map& map, const Execution& execution);

}  // namespace somforge
