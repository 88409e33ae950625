#include "training/schedule_evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/error.hpp"

namespace somforge {

ScheduleEvaluator::ScheduleEvaluator(Schedule schedule, const char* name, double max_value,
                                     Index step_count, Index denominator)
    : schedule_(std::move(schedule)),
      name_(name),
      max_value_(max_value),
      step_count_(step_count),
      denominator_(denominator) {
  if (!schedule_.is_function() && schedule_.largest() > max_value)
    throw_invalid_argument(name, " must be at most ", max_value, ", not ", schedule_.largest());
}

void ScheduleEvaluator::fill(Index first, Index count, double* out) {
  if (!schedule_.is_function()) {
    schedule_.fill(first, count, denominator_, out);
    return;
  }
  if (first + count > first_prefetched_ + std::ssize(prefetched_)) prefetch(first, count);
  std::copy_n(&prefetched_[first - first_prefetched_], count, out);
}

double ScheduleEvaluator::evaluate(Index step) {
  double value = 0;
  fill(step, 1, &value);
  return value;
}

// A Python function waits for the GIL once per block, for 5 ms if another thread holds it, so
// blocks are long. Their length doubles, which bounds the work that an early stop wastes.
void ScheduleEvaluator::prefetch(Index first, Index count) {
  const Index lookahead = std::clamp<Index>(first, 1024, 65'536);
  // The values that are already computed are kept, so that each step is evaluated once.
  const Index kept_count = std::max<Index>(first_prefetched_ + std::ssize(prefetched_) - first, 0);
  prefetched_.erase(prefetched_.begin(), prefetched_.end() - kept_count);
  first_prefetched_ = first;
  const Index size = std::max(count, std::min(lookahead, step_count_ - first));
  prefetched_.resize(size);
  schedule_.fill(first + kept_count, size - kept_count, denominator_, &prefetched_[kept_count]);
  for (Index i = kept_count; i < size; ++i) {
    const double value = prefetched_[i];
    if (std::isfinite(value) && value >= 0 && value <= max_value_) continue;
    const double fraction = static_cast<double>(first + i) / static_cast<double>(denominator_);
    if (value > max_value_) {
      throw_invalid_argument(name_, " must be at most ", max_value_, ", but its function returned ",
                             value, " at fraction ", fraction);
    }
    throw_invalid_argument(name_, " must be finite and not negative, but its function returned ",
                           value, " at fraction ", fraction);
  }
}

}  // namespace somforge
