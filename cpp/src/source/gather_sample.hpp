#pragma once

#include <span>
#include <utility>

#include "somforge/source.hpp"

namespace somforge {

// A sample key and a row index.
using KeyedRow = std::pair<std::uint64_t, Index>;

// Copies the selected rows, in the given order, into a sample. A row may be selected repeatedly.
Sample gather_sample(const Rows& rows, std::span<const KeyedRow> selected_rows);

// Returns a sample that shares the values of `sample` and has other row weights, which may be 0.
Sample replace_weights(const Sample& sample, std::vector<double> weights);

// Returns the weight of each row.
std::vector<double> copy_weights(const Rows& rows);

}  // namespace somforge
