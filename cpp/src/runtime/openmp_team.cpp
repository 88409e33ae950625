#include "runtime/openmp_team.hpp"

#ifdef _OPENMP

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <future>
#include <mutex>
#include <sstream>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/resource_limits.hpp"

namespace somforge {
namespace {

// OMP_STACKSIZE in bytes, or 0 if it is not set. Its format is a number and an optional B, K, M or
// G.
std::size_t get_openmp_stack_size() {
  const char* const setting = std::getenv("OMP_STACKSIZE");
  std::size_t size = 0;
  unsigned char suffix = 'K';
  std::istringstream(setting != nullptr ? setting : "") >> size >> suffix;
  const std::size_t exponent = std::string("BKMG").find(static_cast<char>(std::toupper(suffix)));
  return exponent == std::string::npos ? 0 : size << (10 * exponent);
}

// libgomp exits the process if it cannot create a thread, so the same threads are created here
// first. They are pthreads because a std::thread reserves a malloc arena, which outlives it.
int count_creatable_threads(int count) {
  std::vector<pthread_t> threads(count);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (const std::size_t size = get_openmp_stack_size())
    pthread_attr_setstacksize(&attributes, size);
  const auto wait_for_mutex = [](void* mutex) -> void* {
    const std::scoped_lock lock(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  std::mutex mutex;
  int created_count = 0;
  {
    const std::scoped_lock lock(mutex);
    while (created_count < count &&
           pthread_create(&threads[created_count], &attributes, wait_for_mutex, &mutex) == 0)
      ++created_count;
  }
  for (int index = 0; index < created_count; ++index) pthread_join(threads[index], nullptr);
  pthread_attr_destroy(&attributes);
  return created_count;
}

void run_primary_thread(int first_index, int count, const std::function<void(int)>& run_worker,
                        std::promise<int> started_count) {
  // With OMP_PROC_BIND, the first members are bound to the cores of the caller and of earlier
  // teams. They stay idle.
  const int idle_count = omp_get_proc_bind() == omp_proc_bind_false ? 0 : first_index + 1;
  // Use at most half of the creatable threads, leaving memory for the job and the host.
  int creatable_count = 0;
  try {
    creatable_count = count_creatable_threads(2 * (idle_count + count - 1));
  } catch (const std::bad_alloc&) {
    creatable_count = 0;
  }
#pragma omp parallel num_threads(1 + (creatable_count / 2)) default(none) \
    shared(first_index, idle_count, run_worker, started_count)
  {
    const int member = omp_get_thread_num();
    if (member == 0) started_count.set_value(std::max(omp_get_num_threads() - idle_count, 0));
    if (member >= idle_count) run_worker(first_index + member - idle_count);
  }
}

}  // namespace

int get_default_thread_count() {
  const int count = omp_get_max_threads();
  const double quota = std::ceil(get_cpu_quota());
  return count > quota && std::getenv("OMP_NUM_THREADS") == nullptr ? static_cast<int>(quota)
                                                                    : count;
}

bool is_in_openmp_region() { return omp_in_parallel() != 0; }

// libgomp keeps one thread pool per primary thread. A new primary thread therefore has a valid pool
// even in a forked child, where the pools of the parent's threads refer to threads that are gone.
int start_background_team(int first_index, int count, const std::function<void(int)>& run_worker) {
  count = std::min(count, omp_get_thread_limit() - 1 - first_index);
  if (count < 1) return 0;
  std::promise<int> promise;
  std::future<int> started_count = promise.get_future();
  try {
    std::thread(run_primary_thread, first_index, count, run_worker, std::move(promise)).detach();
  } catch (const std::system_error&) {
    return 0;
  }
  return started_count.get();
}

void register_fork_handler([[maybe_unused]] void (*handler)()) {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, handler);
#endif
}

}  // namespace somforge

#else

namespace somforge {

int get_default_thread_count() { return 1; }
bool is_in_openmp_region() { return false; }
int start_background_team(int /*first_index*/, int /*count*/,
                          const std::function<void(int)>& /*run_worker*/) {
  return 0;
}
void register_fork_handler(void (* /*handler*/)()) {}

}  // namespace somforge

#endif
