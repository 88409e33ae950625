#pragma once

// Parallel loops over the worker pool, and progress reporting.

#include <algorithm>
#include <functional>

#include "somforge/execution.hpp"

namespace somforge {

// The number of threads that a job of about this many processor cycles can use efficiently.
int select_thread_count(const Execution& execution, double cycles);

// Calls work(task, thread) for each task, with thread < thread_count. The caller is thread 0, and
// runs every task itself if no worker is scheduled, so a task must not wait for a later one. A task
// should last well under 0.1 s, because the caller is polled only between tasks. If tasks throw,
// the exception of the lowest task is rethrown.
void parallel_for(Index task_count, int thread_count, const Execution& execution,
                  const std::function<void(Index, int)>& work);

// Calls work(i) for each i below `count`, where one call takes about `cycles` processor cycles.
template <class Work>
void for_each_index(Index count, double cycles, const Execution& execution, Work work) {
  const Index block = 1 + static_cast<Index>(32'768 / cycles);
  parallel_for((count + block - 1) / block,
               select_thread_count(execution, cycles * static_cast<double>(count)), execution,
               [&](Index task, int /*thread*/) {
                 for (Index i = task * block; i < std::min(count, (task + 1) * block); ++i) work(i);
               });
}

// Calls work(thread, team_size) concurrently on the caller and on the workers that start promptly,
// with team_size <= max_thread_count. `work` must not throw.
void run_team(int max_thread_count, const std::function<void(int, int)>& work);

inline void poll_caller(const Execution& execution) {
  if (execution.poll) execution.poll();
}

// Passes a trainer's progress to the callback. Returns true if the callback requests a stop.
inline bool report_progress(const Execution& execution, const Progress& progress) {
  poll_caller(execution);
  return execution.callback && execution.callback(progress);
}

}  // namespace somforge
