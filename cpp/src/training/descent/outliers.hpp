#pragma once

// A map that is stretched toward a few distant rows has most of its units between them and the
// other rows. Such rows are therefore excluded from the descent.

#include <algorithm>
#include <optional>

#include "somforge/source.hpp"

namespace somforge {

// Fewer observations than this are outliers, and not a group.
inline constexpr Index kMinGroupSize = 10;
// The rows of a group are nearer to each other than this fraction of their distance from the map.
inline constexpr double kMaxRelativeGroupRadius = 0.6;

// Returns the number of observations that a row stands for. The offset absorbs rounding errors.
inline double count_observations(double row_weight, double observation_weight) {
  return std::max(1.0, (row_weight / observation_weight) + 1e-6);
}

// The rows beyond an OutlierThreshold that are not isolated.
struct DistantRows {
  Sample sample;
  double unit_fraction = 0;  // The fraction of the units to reserve for them.
};

// A ball around a robust mean that contains all rows except the distant ones.
class OutlierThreshold {
 public:
  // Returns nothing if no row of the data can be outside the ball, or if the metric is angular.
  // `rows` is a random sample of the data that `data` summarizes.
  static std::optional<OutlierThreshold> estimate(const Rows& rows, const Summary& data,
                                                  const Space& space, const Execution& execution);

  // Returns the rows of `sample` outside the ball that form groups. If they are the continuation of
  // a heavy tail, it returns none, and `exclude_outliers` keeps them from then on.
  DistantRows separate_distant_rows(const Sample& sample, double observation_weight,
                                    const Execution& execution);
  // Returns `sample` with weight 0 for the rows outside the ball.
  [[nodiscard]] Sample exclude_outliers(const Sample& sample, const Execution& execution) const;

 private:
  OutlierThreshold(Map center, double radius) : center_(std::move(center)), radius_(radius) {}

  [[nodiscard]] bool contains_range(const Summary& data,
                                    const std::vector<double>& value_weights) const;

  Map center_;
  double radius_;
};

}  // namespace somforge
