#pragma once

#include "runtime/aligned_buffer.hpp"
#include "training/online/row_order.hpp"
#include "training/schedule_evaluator.hpp"

namespace somforge {

// Generates the row index, radius and rate of each sequential step, one block at a time.
class StepPlan {
 public:
  // Validates the options and every row. `start`, `rows` and `options` must outlive the plan.
  StepPlan(const Map& start, const Rows& rows, const OnlineOptions& options,
           const Execution& execution);

  [[nodiscard]] Index steps() const { return step_count_; }
  // Whether no value is missing.
  [[nodiscard]] bool complete() const { return is_complete_; }

  // Returns the size of the next block, which ends no later than the next checkpoint.
  [[nodiscard]] Index limit_block_size(Index max_block_size) const;
  // Fills the buffers below for the next `count` steps.
  void advance(Index count);
  // The index of the first step in the buffers.
  [[nodiscard]] Index first_step() const { return done_ - std::ssize(row_indices); }

  Buffer<Index> row_indices;
  Buffer<double> radii;
  Buffer<double> rates;         // Adjusted for the row's weight.
  Buffer<Index> fixed_winners;  // Empty unless winners are fixed.

 private:
  const Hooks& hooks_;
  const Rows& rows_;
  const OnlineOptions& options_;
  Index step_count_;
  ScheduleEvaluator radius_;
  ScheduleEvaluator rate_;
  RowOrder order_;
  Index done_ = 0;
  bool is_complete_ = true;
};

// Records the mean QE and TE per interval of online steps.
class ErrorTracker {
 public:
  explicit ErrorTracker(Index step_count) : interval_(divide_up(step_count, kMaxRecords)) {}

  // Must be called for every step, in order. A step without a winner has weight 0.
  void add(double weight, double distance, bool is_adjacent);
  History finish();

 private:
  static constexpr Index kMaxRecords = 100;
  void record_errors();

  Index interval_;
  Index step_count_ = 0;
  Totals interval_totals_;
  Totals run_totals_;
  History history_;
};

}  // namespace somforge
