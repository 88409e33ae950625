#include <algorithm>
#include <cmath>

#include "geometry/neighborhood_evaluator.hpp"
#include "metric/distance_evaluator.hpp"
#include "metric/update_rule.hpp"
#include "runtime/parallel.hpp"
#include "training/online/hook_training.hpp"
#include "training/online/parallel_steps.hpp"
#include "training/online/sequential_driver.hpp"
#include "training/online/weighted_training.hpp"

namespace somforge {
namespace {

// Runs blocks of steps in the fused kernel, which updates and searches the codebook in one sweep.
template <class T>
class FusedStepper {
 public:
  explicit FusedStepper(SequentialRun& run)
      : run_(run),
        start_(run.start),
        plan_(run.plan),
        unit_count_(start_.units()),
        feature_count_(start_.features()),
        lane_count_(get_kernels<T>().lane_count),

        evaluator_(start_.space(), first_unit(), unit_count_, feature_count_),
        neighborhood_evaluator_(start_.grid(), run.options.neighborhood),

        codebook_(round_up(unit_count_, lane_count_) * feature_count_) {
    for (Index index = 0; index < round_up(unit_count_, lane_count_); ++index) {
      const T* unit = first_unit() + (std::min(index, unit_count_ - 1) * feature_count_);
      for (Index j = 0; j < feature_count_; ++j)
        codebook_[get_lane_offset(index) + (j * lane_count_)] = unit[j];
    }
    // The barrier at each step costs as much as scanning tens of kilobytes of the codebook.
    constexpr Index kBytesPerThread = 128 << 10;
    const auto bytes = static_cast<Index>(codebook_.size() * sizeof(T));
    const double cycles = static_cast<double>(bytes) / 64 * static_cast<double>(plan_.steps());
    thread_count_ = static_cast<int>(
        std::clamp<Index>(std::min(bytes / kBytesPerThread, unit_count_ / lane_count_), 1,
                          select_thread_count(run.execution, cycles)));
    scratch_.resize(neighborhood_evaluator_.padded_unit_count() * thread_count_);
  }

  [[nodiscard]] Index max_block_size() const { return (Index{1} << 27) / std::ssize(codebook_); }

  [[nodiscard]] Map to_map() const {
    Buffer<T> codebook(unit_count_ * feature_count_);
    for (Index unit = 0; unit < unit_count_; ++unit) {
      const T* lane = &codebook_[get_lane_offset(unit)];
      for (Index j = 0; j < feature_count_; ++j)
        codebook[(unit * feature_count_) + j] = lane[j * lane_count_];
    }
    return start_.with_codebook(Rows::of(codebook.data(), unit_count_, feature_count_));
  }

  void run_steps(const T* rows, Index count) {
    radius_parameters_.resize(count);
    nearest_.resize(count);
    const kernels::DistanceParameters<T> distance_parameters =
        evaluator_.get_parameters(plan_.complete());
    const bool may_lack_winner =
        !distance_parameters.use_fast_path || normalizes_rows(start_.space());
    const auto lacks_winner = [&](Index t) {
      return may_lack_winner && !evaluator_.has_defined_distance(&rows[t * feature_count_]);
    };
    for (Index t = 0; t < count; ++t) {
      radius_parameters_[t] =
          make_radius_parameters(run_.options.neighborhood.window, plan_.radii[t]);
      if (lacks_winner(t)) plan_.rates[t] = 0;
    }

    Index done = 0;
    if (thread_count_ > 1 && --serial_block_count_ < 0) {
      done = run_in_lockstep(make_kernel_arguments(rows, 0), thread_count_);
      backoff_block_count_ = done < count ? 2 * backoff_block_count_ : 4;
      serial_block_count_ = done < count ? backoff_block_count_ : 0;
    }
    if (done < count) get_kernels<T>().run_online_steps(make_kernel_arguments(rows, done));

    for (Index t = 0; t < count; ++t) {
      const kernels::NearestUnits& nearest = nearest_[t];
      const Index row = plan_.row_indices[t];
      if (!std::isfinite(nearest.distance) && !lacks_winner(t)) throw_out_of_range(row);
      if (evaluator_.is_near_underflow(static_cast<T>(nearest.distance)) &&
          evaluator_.has_values_near_underflow(&rows[t * feature_count_]))
        throw_out_of_range(row);
      if (!run_.options.track) continue;
      run_.tracker.add(
          lacks_winner(t) ? 0 : run_.rows.weight(row),
          evaluator_.finalize_distance(nearest.distance) *
              (plan_.complete() ? 1 : evaluator_.compute_missing_factor(&rows[t * feature_count_])),
          unit_count_ == 1 || start_.grid().adjacent(nearest.unit, nearest.second));
    }
  }

 private:
  [[nodiscard]] const T* first_unit() const {
    return static_cast<const T*>(start_.codebook().values);
  }
  [[nodiscard]] Index get_lane_offset(Index unit) const {
    return (unit / lane_count_ * lane_count_ * feature_count_) + (unit % lane_count_);
  }

  kernels::OnlineStepArguments<T> make_kernel_arguments(const T* rows, Index first) {
    return {.distance_parameters = evaluator_.get_parameters(plan_.complete()),
            .codebook = codebook_.data(),
            .unit_count = unit_count_,
            .neighborhood_parameters = neighborhood_evaluator_.neighborhood_parameters(),
            .coordinates = neighborhood_evaluator_.coordinates(),
            .rows = &rows[first * feature_count_],
            .rates = &plan_.rates[first],
            .radii = &radius_parameters_[first],
            .fixed_winners = plan_.fixed_winners.empty() ? nullptr : &plan_.fixed_winners[first],
            .count = std::ssize(nearest_) - first,
            .track = run_.options.track,
            .nearest = &nearest_[first],
            .scratch = scratch_.data(),
            .scratch_stride = neighborhood_evaluator_.padded_unit_count(),
            .first_vector = 0,
            .vector_stride = 1,
            .all_reduce = nullptr,
            .reduction_context = nullptr};
  }

  SequentialRun& run_;
  const Map& start_;
  StepPlan& plan_;
  Index unit_count_;
  Index feature_count_;
  Index lane_count_;
  DistanceEvaluator<T> evaluator_;
  NeighborhoodEvaluator<T> neighborhood_evaluator_;
  Buffer<T> codebook_;  // (vector, feature, lanes)
  int thread_count_;
  // Exponential backoff: after a stall, this many blocks run on one thread.
  Index serial_block_count_ = 0;
  Index backoff_block_count_ = 4;
  Buffer<T> scratch_;
  Buffer<kernels::RadiusParameters> radius_parameters_;
  Buffer<kernels::NearestUnits> nearest_;
};

}  // namespace

Trained train_online(const Map& start, const Rows& rows, const OnlineOptions& options,
                     const Execution& execution) {
  if (rows.has_value_weights())
    return train_online_with_value_weights(start, rows, options, execution);
  if (has_step_hooks(start.space().hooks))
    return train_online_with_hooks(start, rows, options, execution);
  return train_sequentially<FusedStepper>(start, rows, options, execution);
}

}  // namespace somforge
