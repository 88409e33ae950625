#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "metric/active_features.hpp"
#include "metric/metric_traits.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "somforge/space.hpp"

namespace somforge {

// The kernel parameters of a metric in precision T, and the conversion of kernel values to
// distances.
//
// Squares of values near 1e30 or 1e-30 do not fit in float32, so for such a codebook the feature
// scales are multiplied by a power of two, scale_factor_. This changes no winner, and
// finalize_distance divides it out. Differences far below the codebook's largest value can still
// underflow; callers detect this with has_underflowed and retry in float64.
template <class T>
class DistanceEvaluator {
 public:
  DistanceEvaluator(const Space& space, const T* codebook, Index unit_count, Index feature_count)
      : metric_(space.metric),
        traits_(get_metric_traits(metric_)),
        active_features_(space, codebook, feature_count),
        scale_(feature_count) {
    const kernels::ValueRange range =
        get_kernels<T>().scan_values(codebook, unit_count * feature_count);
    double max_abs = range.max_abs;
    if (!space.feature_scale.empty()) {
      max_abs = 0;
      for (const T* unit = codebook; unit < codebook + (unit_count * feature_count);
           unit += feature_count) {
        for (Index j = 0; j < feature_count; ++j)
          max_abs = std::max(max_abs, std::abs(unit[j] * space.scale(j)));
      }
    }
    if (max_abs > 0x1p30 || (max_abs > 0 && max_abs < 0x1p-20)) {
      constexpr int kMaxShift = std::numeric_limits<T>::max_exponent - 2;
      scale_factor_ = std::ldexp(1.0, std::clamp(-std::ilogb(max_abs), -kMaxShift, kMaxShift));
    }
    for (Index j = 0; j < feature_count; ++j) {
      const double scale = std::isnan(codebook[j]) ? 0 : space.scale(j) * scale_factor_;
      scale_[j] = static_cast<T>(std::min<double>(scale, std::numeric_limits<T>::max()));
    }
    supports_fast_path_ = range.all_finite && space.feature_scale.empty() && scale_factor_ == 1;
  }

  // `is_complete` asserts that no row has a missing value.
  [[nodiscard]] kernels::DistanceParameters<T> get_parameters(bool is_complete) const {
    return {metric_, std::ssize(scale_), scale_.data(), supports_fast_path_ && is_complete};
  }

  // Converts a kernel value to the distance that the API reports.
  [[nodiscard]] double finalize_distance(double value) const {
    if (traits_.is_squared_in_kernels) value = std::sqrt(value);
    for (int i = 0; scale_factor_ != 1 && i < traits_.scale_degree; ++i) value /= scale_factor_;
    return value;
  }

  void finalize_distances(const T* values, Index count, double* out) const {
    if (traits_.is_squared_in_kernels && scale_factor_ == 1) {
      // The common case, in a form that the compiler vectorizes.
      for (Index i = 0; i < count; ++i) out[i] = std::sqrt(static_cast<double>(values[i]));
    } else {
      for (Index i = 0; i < count; ++i) out[i] = finalize_distance(values[i]);
    }
  }

  // Returns the factor by which the finalized distances of `row` are multiplied for its missing
  // values.
  [[nodiscard]] double compute_missing_factor(const T* row) const {
    if (traits_.additive_power == 0) return 1;
    return active_features_.compute_missing_factor(
        std::max<Index>(active_features_.count_present(row), 1));
  }

  // Returns whether `row` has a non-missing value in an active feature.
  [[nodiscard]] bool has_active_value(const T* row) const {
    return any_active_value(row, [](Index /*j*/) { return true; });
  }

  // Returns whether `row` has an active value, and does not normalize to 0.
  [[nodiscard]] bool has_defined_distance(const T* row) const {
    switch (traits_.normalization) {
      case Normalization::kNone:
        break;
      case Normalization::kUnitLength:
        return any_active_value(row, [&](Index j) { return row[j] != 0; });
      case Normalization::kCenteredUnitLength: {
        double first = NAN;
        return any_active_value(row, [&](Index j) {
          const double value = row[j] * (scale_[j] / scale_factor_);
          if (std::isnan(first)) first = value;
          return value != first;
        });
      }
    }
    return has_active_value(row);
  }

  // Returns whether a kernel value is 0, or small enough to have lost digits to underflow.
  [[nodiscard]] bool is_near_underflow(T value) const {
    return std::is_same_v<T, float> && traits_.scale_degree > 0 && std::abs(value) < 0x1p-100F;
  }

  // Returns whether `value` is near underflow although `row` and `unit` differ.
  [[nodiscard]] bool has_underflowed(T value, const T* row, const T* unit) const {
    if (!is_near_underflow(value)) return false;
    // A signed distance is not 0 for equal vectors.
    if (!traits_.is_nonnegative) return true;
    for (Index j = 0; j < std::ssize(scale_); ++j) {
      if (std::abs(row[j] - unit[j]) > 0 && scale_[j] != 0) return true;
    }
    return false;
  }

  // Returns whether the square of some scaled value is near underflow. Otherwise underflow can only
  // cause ties between units that almost equal the row.
  [[nodiscard]] bool has_values_near_underflow(const T* row) const {
    for (Index j = 0; j < std::ssize(scale_); ++j) {
      const double size = std::abs(static_cast<double>(row[j]) * scale_[j]);
      if (size > 0 && size < 0x1p-50) return true;
    }
    return false;
  }

 private:
  template <class Predicate>
  bool any_active_value(const T* row, Predicate predicate) const {
    for (Index j = 0; j < std::ssize(scale_); ++j) {
      if (active_features_.contains(j) && !std::isnan(row[j]) && predicate(j)) return true;
    }
    return false;
  }

  Metric metric_;
  MetricTraits traits_;
  ActiveFeatures active_features_;

  Buffer<T> scale_;
  double scale_factor_ = 1;
  bool supports_fast_path_;
};

}  // namespace somforge
