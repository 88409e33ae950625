#pragma once

#include "somforge/source.hpp"

namespace somforge {

// Adds rows with value weights to the sums of `units`, which has one unit or kNoUnit per row.
// `statistics.counts` and `statistics.sums` must have their final sizes.
void add_weighted_rows(const Rows& rows, const Index* units, Statistics& statistics,
                       const Execution& execution);

}  // namespace somforge
