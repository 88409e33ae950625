#include "training/online/step_plan.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "data/row_conversion.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

Schedule make_default_radius(const Grid& grid) {
  return Schedule::linear(
      std::max(static_cast<double>(std::max(grid.rows(), grid.cols())) / 2, 1.0), 1);
}

Index compute_default_step_count(const Map& map, const Rows& rows, const OnlineOptions& options) {
  return options.row_order.empty() ? std::max(500 * map.units(), rows.count)
                                   : std::ssize(options.row_order);
}

void check_fixed_winners(std::span<const Index> fixed, Index row_count, Index unit_count) {
  if (!fixed.empty() && std::ssize(fixed) != row_count) {
    throw_invalid_argument("fixed_winners has ", fixed.size(), " values, but X has ", row_count,
                           " rows");
  }
  for (const Index unit : fixed) {
    if (unit < kNoUnit || unit >= unit_count)
      throw_invalid_argument("fixed_winners contains unit ", unit, ", but the grid has ",
                             unit_count, " units");
  }
}

void check_checkpoints(std::span<const Index> checkpoints, Index step_count) {
  Index last = 0;
  for (const Index done : checkpoints) {
    if (done <= last || done > step_count) {
      throw_invalid_argument("checkpoints must ascend from 1 to the ", step_count, " steps, but ",
                             done, " does not");
    }
    last = done;
  }
}

// Rejects infinite values and data without a usable row. Returns true if no value is missing.
template <class T>
bool check_all_values(const Rows& rows, const Execution& execution) {
  const Index feature_count = rows.features;
  const Index block_size = divide_up(Index{1} << 15, feature_count);
  const int thread_count =
      select_thread_count(execution, static_cast<double>(rows.count * feature_count) / 4);
  std::vector<Buffer<T>> conversion_buffers(thread_count);
  std::atomic<bool> complete = true;
  std::atomic<bool> has_usable_row = false;
  parallel_for(
      divide_up(rows.count, block_size), thread_count, execution, [&](Index task, int thread) {
        const Rows block = rows.slice(task * block_size, block_size);
        const T* x = get_contiguous_rows(block, conversion_buffers[thread]);
        if (!check_values(x, block.count, feature_count, block.first_row)) complete = false;
        for (Index row = 0; row < block.count && !has_usable_row; ++row, x += feature_count) {
          if (block.weight(row) > 0 &&
              std::any_of(x, x + feature_count, [](T value) { return !std::isnan(value); }))
            has_usable_row = true;
        }
      });
  if (!has_usable_row) throw_empty_data();
  return complete;
}

}  // namespace

StepPlan::StepPlan(const Map& start, const Rows& rows, const OnlineOptions& options,
                   const Execution& execution)
    : hooks_(start.space().hooks),
      rows_(rows),
      options_(options),

      step_count_(options.steps.value_or(compute_default_step_count(start, rows, options))),
      radius_(options.radius.value_or(make_default_radius(start.grid())), "radius", INFINITY,
              step_count_, step_count_),
      rate_(options.rate, "rate", 1, step_count_, step_count_),
      order_(rows.count, options.order, options.row_order, options.seed) {
  check_feature_count(start.codebook(), rows.features);
  check_rows(rows);
  if (step_count_ < 1) throw_invalid_argument("steps must be at least 1, not ", step_count_);
  check_fixed_winners(options.fixed_winners, rows.count, start.units());
  check_checkpoints(options.checkpoints, step_count_);
  is_complete_ = with_precision(rows.precision(),
                                [&]<class T>(T) { return check_all_values<T>(rows, execution); });
}

Index StepPlan::limit_block_size(Index max_block_size) const {
  const auto next = std::ranges::upper_bound(options_.checkpoints, done_);
  return std::min(max_block_size,
                  (next == options_.checkpoints.end() ? step_count_ : *next) - done_);
}

void StepPlan::advance(Index count) {
  row_indices.resize(count);
  radii.resize(count);
  rates.resize(count);
  for (Index& row : row_indices) row = order_.next();
  radius_.fill(done_, count, radii.data());
  if (hooks_.rate) {
    for (Index t = 0; t < count; ++t) rates[t] = call_rate(hooks_, done_ + t, step_count_);
  } else {
    rate_.fill(done_, count, rates.data());
  }
  done_ += count;
  if (rows_.weights != nullptr) {
    // A row of weight v moves its winner as far as v steps would.
    for (Index t = 0; t < count; ++t) {
      const double weight = rows_.weights[row_indices[t]];
      if (weight != 1) rates[t] = 1 - std::pow(std::max(1 - rates[t], 0.0), weight);
    }
  }
  if (!options_.fixed_winners.empty()) {
    fixed_winners.resize(count);
    for (Index t = 0; t < count; ++t) fixed_winners[t] = options_.fixed_winners[row_indices[t]];
  }
}

void ErrorTracker::add(double weight, double distance, bool is_adjacent) {
  if (weight > 0) {
    interval_totals_ += {.weight = weight,
                         .distance = weight * distance,
                         .topographic_errors = is_adjacent ? 0 : weight};
  }
  if (++step_count_ == interval_) record_errors();
}

void ErrorTracker::record_errors() {
  history_.qe.push_back(interval_totals_.distance / interval_totals_.weight);
  history_.te.push_back(interval_totals_.topographic_errors / interval_totals_.weight);
  run_totals_ += interval_totals_;
  interval_totals_ = {};
  step_count_ = 0;
}

History ErrorTracker::finish() {
  if (step_count_ > 0) record_errors();
  history_.running_qe = run_totals_.distance / run_totals_.weight;
  history_.running_te = run_totals_.topographic_errors / run_totals_.weight;
  return std::move(history_);
}

}  // namespace somforge
