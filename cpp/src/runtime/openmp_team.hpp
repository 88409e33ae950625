#pragma once

// The only interface to OpenMP. Without OpenMP, no thread is ever started.

#include <functional>

namespace somforge {

// OpenMP's thread count, capped by the container's CPU quota unless OMP_NUM_THREADS is set.
int get_default_thread_count();

// Whether the host application is calling from one of its own parallel regions.
bool is_in_openmp_region();

// Starts an OpenMP team in the background, whose threads call run_worker(index) for the indices
// from `first_index` on. Returns how many started: fewer than `count` at a resource limit.
int start_background_team(int first_index, int count, const std::function<void(int)>& run_worker);

// Registers a function that runs in the child process after a fork.
void register_fork_handler(void (*handler)());

}  // namespace somforge
