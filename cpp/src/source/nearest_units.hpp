#pragma once

#include "somforge/source.hpp"

namespace somforge {

// Appends the nearest units of the sampled rows to statistics.nearest_units, and adds the weight of
// all rows, sampled or not, to statistics.totals.weight. If every row is sampled, it also selects
// the requested top rows.
void record_nearest_units(const Map& map, const Rows& rows, const Request& request,
                          Statistics& statistics, const Execution& execution);

}  // namespace somforge
