#pragma once

// The process's worker threads. They stay inside one OpenMP region, and callers offer them work.
// There is no barrier: a caller waits only for the workers that accepted its offer, so a worker
// that the operating system never scheduled costs it nothing.

#include <functional>
#include <vector>

namespace somforge {

inline constexpr int kMaxThreadCount = 512;

class Worker;

// Offers `work` to idle workers for the lifetime of this object. Each one calls it at most once.
class WorkOffer {
 public:
  // `work` must not throw, and must outlive the offer.
  WorkOffer(int max_worker_count, const std::function<void()>& work);
  WorkOffer(const WorkOffer&) = delete;
  WorkOffer& operator=(const WorkOffer&) = delete;
  // Withdraws the offer from the workers that have not started, and waits for the others.
  ~WorkOffer();

  [[nodiscard]] int get_worker_count() const { return static_cast<int>(workers_.size()); }

 private:
  std::vector<Worker*> workers_;
};

// Whether this thread is a worker, or has an offer open. Nested loops then run serially.
bool is_in_parallel_work();

}  // namespace somforge
