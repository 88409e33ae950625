#pragma once

#include "somforge/incremental.hpp"

namespace somforge {

// Applies one step of the descent to state.map, with the rate of a running mean, and updates the
// rest of `state` except for `rows` and `weight`.
void apply_running_update(IncrementalTrainer::State& state, const Rows& rows,
                          const Execution& execution);

// Returns State::mass for a map whose units have won these weights of rows.
std::vector<double> compute_unit_masses(std::vector<double> counts, const Grid& grid);

}  // namespace somforge
