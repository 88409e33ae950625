#pragma once

// Value weights v turn the Euclidean distance into sum_j (sqrt(v_j) scale_j (x_j - w_j))^2, which
// the kernels evaluate with a separate scale vector for each row.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "metric/active_features.hpp"
#include "metric/distance_evaluator.hpp"
#include "runtime/error.hpp"

namespace somforge {

inline void check_supports_value_weights(const Space& space) {
  const MetricTraits traits = get_metric_traits(space.metric);
  if (traits.additive_power != 2)
    throw_invalid_argument("value_weight requires the euclidean metric, not ", traits.name);
  if (space.hooks.changes_search())
    throw_invalid_argument("value_weight cannot be combined with a distance or winner hook");
}

template <class T>
class WeightedDistanceEvaluator {
 public:
  WeightedDistanceEvaluator(const Space& space, const T* codebook, Index unit_count,
                            Index feature_count)
      : evaluator_(space, codebook, unit_count, feature_count),
        active_features_(space, codebook, feature_count) {
    check_supports_value_weights(space);
    for (Index j = 0; j < feature_count; ++j) {
      feature_scale_.push_back(evaluator_.get_parameters(false).scale[j]);
      active_mask_.push_back(active_features_.contains(j) ? 1 : 0);
    }
  }

  // Writes a scale vector per row of `weights`, which are 0 for missing values, and the factor that
  // `finalize_distance` needs, or 0 if the row has no winner. Each row's weights are divided by
  // their maximum, so their magnitude cannot make a distance overflow or underflow.
  void compute_row_scales(const double* weights, Index row_count, T* scales,
                          double* factors) const {
    constexpr Index kBatchRows = 64;
    const Index feature_count = std::ssize(feature_scale_);
    std::array<double, kBatchRows> present_counts{};
    for (Index first = 0; first < row_count; first += kBatchRows) {
      const Index count = std::min(kBatchRows, row_count - first);
      get_kernels<T>().weighted.compute_row_scales(
          {feature_count, feature_scale_.data(), active_mask_.data(), count,
           weights + (first * feature_count), scales + (first * feature_count), factors + first,
           present_counts.data()});
      for (Index row = 0; row < count; ++row) {
        factors[first + row] *= active_features_.compute_missing_factor(
            std::max<Index>(static_cast<Index>(present_counts[row]), 1));
      }
    }
  }

  [[nodiscard]] kernels::DistanceParameters<T> get_parameters(const T* row_scale) const {
    kernels::DistanceParameters<T> parameters = evaluator_.get_parameters(false);
    parameters.scale = row_scale;
    return parameters;
  }

  [[nodiscard]] double finalize_distance(double value, double row_factor) const {
    return evaluator_.finalize_distance(value) * row_factor;
  }

  // Returns whether the kernel value for `row` and `unit` overflowed or lost digits to underflow.
  [[nodiscard]] bool is_out_of_range(T value, const T* row, const T* unit) const {
    return !std::isfinite(value) || evaluator_.has_underflowed(value, row, unit);
  }

 private:
  DistanceEvaluator<T> evaluator_;
  ActiveFeatures active_features_;
  std::vector<double> feature_scale_;
  std::vector<double> active_mask_;
};

}  // namespace somforge
