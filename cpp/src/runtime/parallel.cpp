#include "runtime/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

#include "runtime/error.hpp"
#include "runtime/openmp_team.hpp"
#include "runtime/worker_pool.hpp"

namespace somforge {

int select_thread_count(const Execution& execution, double cycles) {
  if (execution.threads < 0)
    throw_invalid_argument("n_threads must be positive, not ", execution.threads);
  // Waking a worker takes several microseconds.
  constexpr double kMinCyclesPerThread = 50'000;
  if (cycles < 2 * kMinCyclesPerThread || is_in_parallel_work() || is_in_openmp_region()) return 1;
  const double requested = execution.threads > 0 ? execution.threads : get_default_thread_count();
  return static_cast<int>(
      std::min({requested, cycles / kMinCyclesPerThread, double{kMaxThreadCount}}));
}

void run_team(int max_thread_count, const std::function<void(int, int)>& work) {
  constexpr std::chrono::microseconds kJoinTimeout(500);
  std::atomic<int> joined_count = 1;
  std::atomic<int> team_size = 0;
  const std::function<void()> join_team = [&] {
    const int thread = joined_count++;
    while (team_size == 0) std::this_thread::yield();
    if (thread < team_size) work(thread, team_size);
  };
  const WorkOffer offer(max_thread_count - 1, join_team);
  const auto deadline = std::chrono::steady_clock::now() + kJoinTimeout;
  // No yield here: a worker that needs this core to start could not run beside the caller.
  while (joined_count <= offer.get_worker_count() && std::chrono::steady_clock::now() < deadline) {
  }
  team_size = joined_count.load();
  work(0, team_size);
}

void parallel_for(Index task_count, int thread_count, const Execution& execution,
                  const std::function<void(Index, int)>& work) {
  std::atomic<Index> next_task = 0;
  std::atomic<int> next_thread = 1;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  Index failed_task = task_count;
  const auto run_tasks = [&](int thread) {
    for (Index task = next_task++; task < task_count; task = next_task++) {
      try {
        if (thread == 0) poll_caller(execution);
        work(task, thread);
      } catch (...) {
        next_task = task_count;
        const std::scoped_lock lock(failure_mutex);
        if (task < failed_task) {
          failed_task = task;
          failure = std::current_exception();
        }
      }
    }
  };
  {
    const std::function<void()> run_on_worker = [&] { run_tasks(next_thread++); };
    const WorkOffer offer(static_cast<int>(std::min<Index>(thread_count, task_count)) - 1,
                          run_on_worker);
    run_tasks(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace somforge
