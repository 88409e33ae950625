#pragma once

#include <cstddef>
#include <vector>

#include "somforge/hooks.hpp"
#include "somforge/types.hpp"

namespace somforge {

/// Defines the distance between a row and a unit.
struct Space {
  Metric metric = Metric::kEuclidean;
  /// Per-feature factors applied to rows and units before the metric. Empty means all ones.
  std::vector<double> feature_scale{};
  /// `distance` and `winner` apply to every query. The other hooks apply to a trainer that starts
  /// from the map.
  Hooks hooks{};

  [[nodiscard]] double scale(Index feature) const {
    return feature_scale.empty() ? 1.0 : feature_scale[static_cast<std::size_t>(feature)];
  }
};

}  // namespace somforge
