#pragma once

#include <cmath>

#include "somforge/source.hpp"

namespace somforge {

// Returns `start` in at least the source's precision. Throws std::invalid_argument if the metric's
// centroid is not the mean.
Map prepare_centroid_training(const Map& start, const Source& source, const char* trainer);

// Sets each unit to sum / count, per feature if values are missing. A unit whose count is below
// 1e-12 of the total weight is unchanged. Applies finalize_centroid to the others.
Map update_centroids(const Map& map, const Statistics& statistics, const Execution& execution);

}  // namespace somforge
