#pragma once

#include <vector>

#include "analysis/unit_geometry.hpp"

namespace somforge {

struct DensityHierarchy {
  std::vector<UnitPair> merges;  // A complete dendrogram over the units.
  Index significant_count = 1;   // The fewest clusters that include every significant split.
};

DensityHierarchy build_density_hierarchy(const Map& map, const Execution& execution);

}  // namespace somforge
