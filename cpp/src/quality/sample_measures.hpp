#pragma once

// The measures of evaluate_quality that are computed on rows in memory.

#include "somforge/map.hpp"

namespace somforge {

// Returns the distance function of `map`, for a map with other units.
inline Space get_distance_space(const Map& map) {
  Space space = map.space();
  space.hooks = space.hooks.for_search();
  space.hooks.winner = nullptr;
  return space;
}

// Returns the weighted mean length of the shortest path from each row's winner to its second
// winner. Edges join adjacent units, and their lengths are codebook distances. Returns NaN if an
// edge length is negative or NaN.
double compute_mean_path_length(const Map& map, const Rows& rows, const Execution& execution);

struct NeighborPreservation {
  double trustworthiness;
  double continuity;
};

// Compares the rows' neighbors in the data with those of their winners on the grid. Tied distances
// contribute their expectation over a uniformly random order. Returns NaN for fewer than 3 rows.
NeighborPreservation compute_neighbor_preservation(const Map& map, const Rows& rows,
                                                   Index neighbor_count,
                                                   const Execution& execution);

}  // namespace somforge
