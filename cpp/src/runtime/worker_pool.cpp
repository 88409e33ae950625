#include "runtime/worker_pool.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>

#include "runtime/openmp_team.hpp"

namespace somforge {
namespace {

// Longer than the serial sections between a trainer's loops, so that workers stay awake there.
constexpr std::chrono::microseconds kSpinDuration(500);
constexpr int kSpinCountPerYield = 1024;

// NOLINTNEXTLINE(*-avoid-non-const-global-variables)
thread_local bool in_parallel_work = false;

}  // namespace

// The mailbox of one worker thread. A caller moves it from kIdle through kReserved to kOffered. The
// worker moves it on through kRunning to kFinished. The caller resets kOffered or kFinished to
// kIdle.
class alignas(128) Worker {
 public:
  bool try_offer(const std::function<void()>& work) {
    if (!try_transition(State::kIdle, State::kReserved)) return false;
    work_ = &work;
    publish_state(State::kOffered);
    return true;
  }

  void withdraw_offer() {
    if (try_transition(State::kOffered, State::kIdle)) return;
    wait_for(State::kFinished);
    state_ = State::kIdle;
  }

  [[noreturn]] void run() {
    in_parallel_work = true;
    for (;;) {
      wait_for(State::kOffered);
      if (!try_transition(State::kOffered, State::kRunning)) continue;
      (*work_)();
      publish_state(State::kFinished);
    }
  }

 private:
  enum class State : std::uint8_t { kIdle, kReserved, kOffered, kRunning, kFinished };

  bool try_transition(State from, State to) { return state_.compare_exchange_strong(from, to); }

  // Both atomics are sequentially consistent, so either the waiter sees the state or this sees the
  // waiter. Taking the mutex then orders the notification after the waiter has blocked.
  void publish_state(State state) {
    state_ = state;
    if (blocked_count_ == 0) return;
    std::unique_lock(mutex_).unlock();
    changed_.notify_all();
  }

  // Yields between spins, so that it uses only a core that no other thread needs.
  bool spin_until(State expected) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinDuration;
    do {
      for (int spin = 0; spin < kSpinCountPerYield; ++spin) {
        if (state_.load(std::memory_order_acquire) == expected) return true;
      }
      std::this_thread::yield();
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  // Spins again after each wake-up: if the offer was withdrawn by then, another is probably near.
  void wait_for(State expected) {
    while (!spin_until(expected)) {
      std::unique_lock lock(mutex_);
      ++blocked_count_;
      if (state_ != expected) changed_.wait(lock);
      --blocked_count_;
    }
  }

  std::atomic<State> state_ = State::kIdle;
  std::atomic<int> blocked_count_ = 0;
  const std::function<void()>* work_ = nullptr;
  std::mutex mutex_;
  std::condition_variable changed_;
};

namespace {

struct Pool {
  std::array<Worker, kMaxThreadCount> workers;
  std::atomic<int> started_count = 0;
  std::atomic<int> requested_count = 0;  // A request that failed is not repeated.
  std::mutex growth_mutex;

  void add_workers(int count) {
    if (count <= requested_count) return;
    const std::scoped_lock lock(growth_mutex);
    if (count <= requested_count) return;
    started_count += start_background_team(started_count, count - started_count,
                                           [this](int index) { workers[index].run(); });
    requested_count = count;
  }
};

// Never destroyed, because workers and daemon threads outlive static destructors. A forked child
// has none of the parent's threads, so it abandons the pool and starts its own.
std::atomic<Pool*> current_pool = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
[[maybe_unused]] const bool kForkHandlerRegistered =
    (register_fork_handler([] { current_pool = nullptr; }), true);

Pool& get_pool() {
  Pool* pool = current_pool;
  if (pool != nullptr) return *pool;
  auto created = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(pool, created.get()) ? *created.release() : *pool;
}

}  // namespace

WorkOffer::WorkOffer(int max_worker_count, const std::function<void()>& work) {
  if (max_worker_count < 1 || in_parallel_work) return;
  Pool& pool = get_pool();
  pool.add_workers(max_worker_count);
  workers_.reserve(max_worker_count);
  const int started_count = pool.started_count;
  for (int index = 0; index < started_count && get_worker_count() < max_worker_count; ++index) {
    if (pool.workers[index].try_offer(work)) workers_.push_back(&pool.workers[index]);
  }
  in_parallel_work = !workers_.empty();
}

WorkOffer::~WorkOffer() {
  for (Worker* worker : workers_) worker->withdraw_offer();
  if (!workers_.empty()) in_parallel_work = false;
}

bool is_in_parallel_work() { return in_parallel_work; }

}  // namespace somforge
