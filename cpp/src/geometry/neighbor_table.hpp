#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "somforge/grid.hpp"

namespace somforge {

// The adjacent units of every unit, for loops in which Grid::adjacent would be too slow.
class NeighborTable {
 public:
  static constexpr Index kMaxDegree = 8;

  explicit NeighborTable(const Grid& grid) : neighbors_(grid.units() * kMaxDegree, kNoUnit) {
    for (Index unit = 0; unit < grid.units(); ++unit)
      std::ranges::copy(grid.neighbors(unit), &neighbors_[unit * kMaxDegree]);
  }

  // Returns the neighbors of `unit`, padded with kNoUnit.
  [[nodiscard]] std::span<const std::int32_t, kMaxDegree> operator[](Index unit) const {
    return std::span<const std::int32_t, kMaxDegree>(&neighbors_[unit * kMaxDegree], kMaxDegree);
  }

  [[nodiscard]] bool is_adjacent(Index a, Index b) const {
    int match_count = 0;
    for (const std::int32_t neighbor : (*this)[a])
      match_count += static_cast<int>(neighbor == static_cast<std::int32_t>(b));
    return match_count != 0;
  }

 private:
  std::vector<std::int32_t> neighbors_;
};

}  // namespace somforge
