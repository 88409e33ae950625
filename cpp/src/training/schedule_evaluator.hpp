#pragma once

#include <vector>

#include "somforge/schedule.hpp"

namespace somforge {

// Evaluates a trainer's schedule at t / denominator for its steps t, and validates the values.
class ScheduleEvaluator {
 public:
  // `name` is the trainer's parameter, whose values must be in [0, max_value].
  ScheduleEvaluator(Schedule schedule, const char* name, double max_value, Index step_count,
                    Index denominator);

  // Writes the values of steps [first, first + count) to `out`. Calls must be in step order.
  void fill(Index first, Index count, double* out);
  double evaluate(Index step);

 private:
  void prefetch(Index first, Index count);

  Schedule schedule_;
  const char* name_;
  double max_value_;
  Index step_count_;
  Index denominator_;
  Index first_prefetched_ = 0;
  std::vector<double> prefetched_;  // Values of a function, starting at step first_prefetched_.
};

}  // namespace somforge
