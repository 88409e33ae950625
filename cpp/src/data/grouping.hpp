#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "runtime/error.hpp"
#include "somforge/types.hpp"

namespace somforge {

// Checks that `indices` has `row_count` elements, each in [-1, limit).
inline void check_row_indices(std::span<const Index> indices, Index row_count, Index limit,
                              const char* name) {
  if (limit < 0) throw_invalid_argument("the number of ", name, " is negative: ", limit);
  if (std::ssize(indices) != row_count) {
    throw_invalid_argument(name, " must have one element for each of ", row_count, " rows, not ",
                           indices.size());
  }
  for (const Index index : indices) {
    if (index < kNoUnit || index >= limit)
      throw_invalid_argument(name, " must be in [-1, ", limit, "), but one is ", index);
  }
}

// The rows of each group in ascending order, from a counting sort.
class RowsByGroup {
 public:
  RowsByGroup(std::span<const Index> groups, Index group_count) : offsets_(group_count + 3) {
    // Slot 0 collects the rows without a group.
    for (const Index group : groups) ++offsets_[group + 3];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    rows_.resize(groups.size());
    for (Index row = 0; row < std::ssize(groups); ++row) rows_[offsets_[groups[row] + 2]++] = row;
  }

  [[nodiscard]] std::span<const Index> get_rows(Index group) const {
    return {rows_.data() + offsets_[group + 1], rows_.data() + offsets_[group + 2]};
  }

 private:
  std::vector<Index> offsets_;
  std::vector<Index> rows_;
};

}  // namespace somforge
