#pragma once

#include <algorithm>
#include <cmath>

#include "somforge/grid.hpp"

namespace somforge {

// Returns the default grid of `train`: a square with about 5 sqrt(row_count) units.
inline Grid make_default_grid(Index row_count) {
  const double side = std::sqrt(5 * std::sqrt(static_cast<double>(row_count)));
  const auto count = std::clamp<Index>(std::lround(side), 2, 64);
  return {count, count};
}

}  // namespace somforge
