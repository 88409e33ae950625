// Online training with value weights. A value of weight v uses the rate 1 - (1 - rate)^(v / m),
// where m is its feature's typical weight. For small rates that is proportional to v, so a
// unit converges to the weighted mean of its rows.

#include "training/online/weighted_training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "data/weighted_block.hpp"
#include "map/hook_neighborhood.hpp"
#include "metric/weighted_distance.hpp"
#include "training/online/sequential_driver.hpp"

namespace somforge {
namespace {

using kernels::kBlockUnits;

template <class T>
class WeightedStepper {
 public:
  explicit WeightedStepper(SequentialRun& run)
      : run_(run),
        unit_count_(run.start.units()),
        feature_count_(run.start.features()),
        codebook_(static_cast<const T*>(run.start.codebook().values)),
        evaluator_(run.start.space(), codebook_, unit_count_, feature_count_),
        neighborhood_evaluator_(run.start, run.options.neighborhood),
        typical_weights_(compute_typical_value_weights(run.rows, run.execution)),
        unit_indices_(round_up(unit_count_, kBlockUnits), kNoUnit),
        blocks_(unit_indices_.size() * feature_count_),
        influence_(unit_indices_.size()),
        row_scale_(feature_count_),
        rates_(feature_count_) {
    if (std::ranges::max(typical_weights_) == 0) throw_empty_data();
    std::iota(unit_indices_.begin(), unit_indices_.begin() + unit_count_, 0);
    // Padding lanes repeat the last unit.
    for (Index lane = 0; lane < std::ssize(unit_indices_); ++lane) {
      const T* unit = codebook_ + (std::min(lane, unit_count_ - 1) * feature_count_);
      for (Index j = 0; j < feature_count_; ++j) blocks_[get_offset(lane, j)] = unit[j];
    }
  }

  [[nodiscard]] Index max_block_size() const { return (Index{1} << 25) / std::ssize(blocks_); }

  void run_steps(const T* /*rows*/, Index count) {
    block_.assign(run_.rows, std::span(run_.plan.row_indices.data(), count));
    for (Index t = 0; t < count; ++t) run_step(t);
  }

  [[nodiscard]] Map to_map() const {
    Buffer<T> codebook(unit_count_ * feature_count_);
    for (Index unit = 0; unit < unit_count_; ++unit)
      copy_unit(unit, &codebook[unit * feature_count_]);
    return run_.start.with_codebook(Rows::of(codebook.data(), unit_count_, feature_count_));
  }

 private:
  [[nodiscard]] Index get_offset(Index unit, Index feature) const {
    return (((unit / kBlockUnits * feature_count_) + feature) * kBlockUnits) + (unit % kBlockUnits);
  }

  void copy_unit(Index unit, T* out) const {
    for (Index j = 0; j < feature_count_; ++j) out[j] = blocks_[get_offset(unit, j)];
  }

  void run_step(Index t) {
    const StepPlan& plan = run_.plan;
    const Index row = plan.row_indices[t];
    const Index block_count = std::ssize(unit_indices_) / kBlockUnits;
    const bool track = run_.options.track;
    double factor = 0;
    evaluator_.compute_row_scales(block_.weights(t), 1, row_scale_.data(), &factor);
    if (factor == 0 || run_.rows.weight(row) == 0) {
      if (track) run_.tracker.add(0, 0, true);
      return;
    }
    const kernels::NearestUnits nearest = get_kernels<T>().find_nearest_units(
        evaluator_.get_parameters(row_scale_.data()),
        {blocks_.data(), unit_indices_.data(), block_count, unit_count_}, block_.values(t),
        track && unit_count_ > 1);
    if (!std::isfinite(nearest.distance)) throw_out_of_range(row);
    copy_unit(nearest.unit, winner_.data());
    if (evaluator_.is_out_of_range(static_cast<T>(nearest.distance), block_.values(t),
                                   winner_.data()))
      throw_out_of_range(row);
    if (track) {
      run_.tracker.add(
          run_.rows.weight(row), evaluator_.finalize_distance(nearest.distance, factor),
          unit_count_ == 1 || run_.start.grid().adjacent(nearest.unit, nearest.second));
    }

    const bool is_fixed = !plan.fixed_winners.empty() && plan.fixed_winners[t] != kNoUnit;
    const std::span<T> influence = neighborhood_evaluator_.compute_weights(
        is_fixed ? plan.fixed_winners[t] : nearest.unit, plan.radii[t]);
    std::copy_n(influence.begin(), unit_count_, influence_.begin());
    std::fill(influence_.begin() + unit_count_, influence_.end(), influence[unit_count_ - 1]);
    const double log_retention = std::log1p(-plan.rates[t]);
    for (Index j = 0; j < feature_count_; ++j) {
      const double weight = block_.weights(t)[j];
      rates_[j] = weight > 0
                      ? static_cast<T>(-std::expm1(log_retention * (weight / typical_weights_[j])))
                      : 0;
    }
    get_kernels<T>().weighted.update_blocks(blocks_.data(), block_count, feature_count_,
                                            block_.values(t), rates_.data(), influence_.data());
  }

  SequentialRun& run_;
  Index unit_count_;
  Index feature_count_;
  const T* codebook_;  // Of the initial map.
  WeightedDistanceEvaluator<T> evaluator_;
  HookNeighborhoodEvaluator<T> neighborhood_evaluator_;
  std::vector<double> typical_weights_;
  std::vector<std::int32_t> unit_indices_;
  Buffer<T> blocks_;  // (block, feature, kBlockUnits)
  Buffer<T> influence_;
  Buffer<T> row_scale_;
  Buffer<T> rates_;
  Buffer<T> winner_ = Buffer<T>(feature_count_);
  WeightedBlock<T> block_;
};

}  // namespace

Trained train_online_with_value_weights(const Map& start, const Rows& rows,
                                        const OnlineOptions& options, const Execution& execution) {
  check_supported_hooks(start.space().hooks, {Hook::kMapDistance, Hook::kRate},
                        "train_online with value_weight");
  return train_sequentially<WeightedStepper>(start, rows, options, execution);
}

}  // namespace somforge
