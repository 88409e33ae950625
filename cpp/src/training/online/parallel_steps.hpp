#pragma once

#include "kernels/kernel_table.hpp"

namespace somforge {

// Runs online steps with the units partitioned among threads, which all-reduce the winner at each
// step. Returns the number of completed steps. It stops early after repeated stalls, because on an
// oversubscribed machine each barrier costs a scheduler time slice.
template <class T>
Index run_in_lockstep(const kernels::OnlineStepArguments<T>& steps, int max_thread_count);

}  // namespace somforge
