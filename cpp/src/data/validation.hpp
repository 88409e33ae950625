#pragma once

#include <stdexcept>
#include <string>

#include "runtime/error.hpp"
#include "somforge/rows.hpp"

namespace somforge {

// Returns "row 7", or "a row" for a negative index, which marks a row of a sample.
std::string format_row_name(Index row);

// Throws std::bad_alloc, with the size, if a codebook and its working copies cannot fit in memory.
void check_codebook_size(Index unit_count, Index feature_count, Precision precision);
// Throws unless there is at least one feature and all weights are finite and non-negative.
void check_rows(const Rows& rows);
void check_feature_count(const Rows& codebook, Index feature_count);
[[noreturn]] void throw_empty_data();

// A distance overflowed or underflowed the working precision.
class DistanceRangeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};
// Throws DistanceRangeError for the row with this index.
[[noreturn]] void throw_out_of_range(Index row);

// Throws for an infinite value in contiguous rows, naming its row and column. Returns true if no
// value is NaN.
template <class T>
bool check_values(const T* values, Index count, Index feature_count, Index first_row,
                  const char* name = "X");

}  // namespace somforge
