#pragma once

// Clusters of unit vectors that ignore the grid. `vectors` has one contiguous row of doubles per
// unit, with values in [-1, 1], and `count` is in [1, units].

#include <span>
#include <vector>

#include "somforge/map.hpp"

namespace somforge {

std::vector<Index> cluster_by_average_linkage(const Grid& grid, const Rows& vectors, Index count,
                                              const Execution& execution);

// Lloyd's algorithm from the partition of Ward's method. `weights` must be positive.
std::vector<Index> cluster_by_kmeans(const Grid& grid, const Rows& vectors,
                                     std::span<const double> weights, Index count,
                                     const Execution& execution);

}  // namespace somforge
