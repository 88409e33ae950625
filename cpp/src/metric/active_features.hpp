#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "metric/metric_traits.hpp"
#include "somforge/space.hpp"

namespace somforge {

// The features that contribute to distances: those with a nonzero scale that are not NaN in the
// codebook. If all of their scales are 0, as for standardized constant data, all units tie at
// distance 0 unless the metric normalizes rows.
class ActiveFeatures {
 public:
  // `any_unit` is one unit of the codebook.
  template <class T>
  ActiveFeatures(const Space& space, const T* any_unit, Index feature_count)
      : traits_(get_metric_traits(space.metric)), mask_(feature_count) {
    for (Index j = 0; j < feature_count; ++j)
      mask_[j] = !std::isnan(any_unit[j]) && space.scale(j) > 0;
    if (std::ranges::count(mask_, 1) == 0 && traits_.normalization == Normalization::kNone) {
      for (Index j = 0; j < feature_count; ++j) mask_[j] = !std::isnan(any_unit[j]);
    }
    count_ = std::ranges::count(mask_, 1);
  }

  [[nodiscard]] bool contains(Index feature) const { return mask_[feature] != 0; }
  [[nodiscard]] Index count() const { return count_; }

  // Returns the number of active features that are not NaN in `row`.
  template <class T>
  [[nodiscard]] Index count_present(const T* row) const {
    std::int32_t present_count = 0;
    for (Index j = 0; j < std::ssize(mask_); ++j)
      present_count += std::isnan(row[j]) ? 0 : mask_[j];
    return present_count;
  }

  // Returns the factor (count() / present_count)^(1 / additive_power), which extrapolates a
  // distance over `present_count` features to all active features. Requires present_count > 0.
  [[nodiscard]] double compute_missing_factor(Index present_count) const {
    if (traits_.additive_power == 0 || present_count == count_) return 1;
    const double ratio = static_cast<double>(count_) / static_cast<double>(present_count);
    return traits_.additive_power == 2 ? std::sqrt(ratio)
                                       : std::pow(ratio, 1.0 / traits_.additive_power);
  }

 private:
  MetricTraits traits_;
  std::vector<std::uint8_t> mask_;
  Index count_;
};

}  // namespace somforge
