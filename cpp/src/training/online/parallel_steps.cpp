#include "training/online/parallel_steps.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

struct alignas(128) ReductionSlot {
  std::atomic<Index> step = -1;
  kernels::NearestUnits nearest{};
  bool stop_requested = false;
};

// Threads differ by at most one step, so each has one slot for even and one for odd steps.
using ReductionSlots = std::vector<std::array<ReductionSlot, 2>>;

struct ThreadState {
  ReductionSlots& slots;
  int thread;
  int thread_count;
  Index step = 0;
  int stall_count = 0;
};

void merge_nearest(kernels::NearestUnits& into, const kernels::NearestUnits& other) {
  auto first = std::pair(into.distance, into.unit);
  auto other_first = std::pair(other.distance, other.unit);
  auto second = std::pair(into.second_distance, into.second);
  if (other_first < first) {
    std::swap(first, other_first);
    second = {other.second_distance, other.second};
  }
  second = std::min(second, other_first);
  into = {first.first, second.first, first.second, second.second};
}

bool all_reduce_nearest(void* state, kernels::NearestUnits* nearest) {
  constexpr int kMaxSpinCount = 1 << 16;
  constexpr int kMaxStallCount = 3;
  ThreadState& thread_state = *static_cast<ThreadState*>(state);
  const Index step = thread_state.step++;
  bool stop_requested = thread_state.stall_count >= kMaxStallCount;
  ReductionSlot& own_slot = thread_state.slots[thread_state.thread][step % 2];
  own_slot.nearest = *nearest;
  own_slot.stop_requested = stop_requested;
  own_slot.step.store(step, std::memory_order_release);
  for (int thread = 0; thread < thread_state.thread_count; ++thread) {
    if (thread == thread_state.thread) continue;
    const ReductionSlot& slot = thread_state.slots[thread][step % 2];
    for (Index spin_count = 0; slot.step.load(std::memory_order_acquire) != step; ++spin_count) {
      if (spin_count == kMaxSpinCount) ++thread_state.stall_count;
      if (spin_count >= kMaxSpinCount) std::this_thread::yield();
    }
    merge_nearest(*nearest, slot.nearest);
    stop_requested = stop_requested || slot.stop_requested;
  }
  return !stop_requested;
}

}  // namespace

template <class T>
Index run_in_lockstep(const kernels::OnlineStepArguments<T>& steps, int max_thread_count) {
  ReductionSlots slots(max_thread_count);
  Index done = 0;
  run_team(max_thread_count, [&](int thread, int thread_count) {
    ThreadState thread_state{slots, thread, thread_count};
    kernels::OnlineStepArguments<T> thread_steps = steps;
    thread_steps.first_vector = thread;
    thread_steps.vector_stride = thread_count;
    thread_steps.scratch += thread * steps.scratch_stride;
    thread_steps.all_reduce = all_reduce_nearest;
    thread_steps.reduction_context = &thread_state;
    if (thread != 0) thread_steps.nearest = nullptr;
    const Index count = get_kernels<T>().run_online_steps(thread_steps);
    if (thread == 0) done = count;
  });
  return done;
}

template Index run_in_lockstep(const kernels::OnlineStepArguments<float>&, int);
template Index run_in_lockstep(const kernels::OnlineStepArguments<double>&, int);

}  // namespace somforge
