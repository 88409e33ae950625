#pragma once

// Statistics of sparse rows, in time proportional to the stored values.

#include "somforge/source.hpp"

namespace somforge {

// Adds row i to the counts and sums of units[i], skipping kNoUnit.
void add_sparse_rows(const Map& map, const Rows& rows, const Index* units, Statistics& statistics,
                     const Execution& execution);

Summary summarize_sparse(const Rows& rows, const Execution& execution);

}  // namespace somforge
