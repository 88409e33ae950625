#pragma once

#include <span>
#include <vector>

#include "runtime/aligned_buffer.hpp"
#include "somforge/execution.hpp"
#include "somforge/rows.hpp"

namespace somforge {

// A contiguous, validated copy of dense rows and their value weights, in which a value is NaN if
// and only if its weight is 0. Rows without value weights get 1 for each value that is present.
template <class T>
class WeightedBlock {
 public:
  // Both throw, naming the row and column, for a weight that is negative, infinite, or NaN beside a
  // value, and for an infinite value of positive weight.
  void assign(const Rows& rows);
  void assign(const Rows& rows, std::span<const Index> row_indices);

  [[nodiscard]] const T* values(Index row = 0) const {
    return values_.data() + (row * feature_count_);
  }
  [[nodiscard]] const double* weights(Index row = 0) const {
    return weights_.data() + (row * feature_count_);
  }

 private:
  void resize(Index count, const Rows& rows);
  // Empty `row_indices` means consecutive rows.
  void mask_and_validate(Index first_row, std::span<const Index> row_indices);

  Index feature_count_ = 0;
  Buffer<T> values_;
  Buffer<double> weights_;
};

// Returns (mean of sqrt(v))^2 over each feature's positive value weights v, or 0 if it has none.
// Unlike the mean of v, it is not dominated by a few very precise values.
std::vector<double> compute_typical_value_weights(const Rows& rows, const Execution& execution);

// Divides the `per_row` distances of each row by the square root of its mean positive value weight,
// which makes them comparable with distances between units. Without value weights it has no effect.
void convert_to_data_units(const Rows& rows, Index per_row, double* distances);

}  // namespace somforge
