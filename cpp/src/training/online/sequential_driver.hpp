#pragma once

// The loop of all trainers that update the codebook once per row: online, hooked and LVQ.

#include <algorithm>
#include <utility>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "map/mutable_codebook.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "training/online/step_plan.hpp"

namespace somforge {

// The state of one run that the driver shares with its stepper.
struct SequentialRun {
  const Map& start;
  const Rows& rows;
  const OnlineOptions& options;
  const Execution& execution;
  StepPlan plan{start, rows, options, execution};
  ErrorTracker tracker{plan.steps()};
};

// Whether a hook other than `rate`, which only affects the StepPlan, takes part in each step.
inline bool has_step_hooks(const Hooks& hooks) {
  return hooks.changes_search() || hooks.map_distance || hooks.adapt_neighborhood ||
         hooks.adapt_vector;
}

// Runs the planned steps in blocks, and calls report(completed steps, snapshot function) after each
// block until it returns true.
template <class T, class Stepper, class Report>
Trained run_blocks(SequentialRun& run, Stepper& stepper, Report report) {
  // A block's rows stay in cache, and its steps take at most about 10 ms.
  const Index feature_count = run.start.features();
  const Index block_size = std::clamp<Index>(
      std::min(stepper.max_block_size(), (Index{1} << 16) / feature_count), 2, 1024);
  // A rate hook may depend on what the other hooks did in the previous step.
  const Hooks& hooks = run.start.space().hooks;
  const Index lookahead = hooks.rate && has_step_hooks(hooks) ? 1 : block_size;
  Buffer<T> values(std::min(lookahead, run.plan.steps()) * feature_count);
  for (Index done = 0; done < run.plan.steps();) {
    const Index end = done + run.plan.limit_block_size(block_size);
    while (done < end) {
      const Index count = std::min(lookahead, end - done);
      run.plan.advance(count);
      gather_rows(run.rows, run.plan.row_indices.data(), count, values.data());
      stepper.run_steps(values.data(), count);
      done += count;
    }
    if (report(done, [&] { return stepper.to_map(); })) break;
  }
  return {stepper.to_map(), run.options.track ? run.tracker.finish() : History{}};
}

// Trains with Stepper<T>(run, arguments...), where T is the working precision. A stepper provides
//
//   Index max_block_size() const;               // The step count that takes about 10 ms.
//   void run_steps(const T* rows, Index count);  // The steps in the buffers of run.plan.
//   Map to_map() const;
//
// Range policy: a stepper throws DistanceRangeError if a distance is outside the range of T. A
// float32 run then restarts in float64 and rounds its result, and the callback is not called again
// for steps that it has seen. In float64, the error propagates.
template <template <class> class Stepper, class... Arguments>
Trained train_sequentially(const Map& start, const Rows& rows, const OnlineOptions& options,
                           const Execution& execution, const Arguments&... arguments) {
  const Map initial_map = start.widened(rows.precision());
  const auto to_output_precision = [&](Map map) {
    if (map.precision() == initial_map.precision()) return map;
    return initial_map.with_codebook(map.codebook());
  };
  Index reported_steps = 0;
  bool in_callback = false;
  const auto train_from = [&](const Map& map) {
    return with_precision(select_mutable_precision(map, rows), [&]<class T>(T) {
      SequentialRun run{map, rows, options, execution};
      Stepper<T> stepper(run, arguments...);
      return run_blocks<T>(run, stepper, [&](Index done, const auto& snapshot) {
        if (done <= reported_steps) {
          poll_caller(execution);
          return false;
        }
        reported_steps = done;
        in_callback = true;
        const bool should_stop = report_progress(
            execution, {done, run.plan.steps(), [&] { return to_output_precision(snapshot()); }});
        in_callback = false;
        return should_stop;
      });
    });
  };
  try {
    return train_from(initial_map);
  } catch (const DistanceRangeError&) {
    // An error from the callback belongs to a query that it made, not to this run.
    if (in_callback || select_mutable_precision(initial_map, rows) == Precision::kFloat64) throw;
  }
  Trained trained = train_from(initial_map.widened(Precision::kFloat64));
  trained.map = to_output_precision(std::move(trained.map));
  return trained;
}

}  // namespace somforge
