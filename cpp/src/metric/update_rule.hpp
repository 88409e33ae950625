#pragma once

// The parts of training that depend on the metric. Trainers call these and name no metric.

#include <algorithm>
#include <cmath>

#include "metric/metric_traits.hpp"
#include "somforge/space.hpp"

namespace somforge {

// Returns whether rows are normalized before they are summed.
inline bool normalizes_rows(const Space& space) {
  return get_metric_traits(space.metric).normalization != Normalization::kNone;
}

// Returns whether that normalization subtracts the mean of the row.
inline bool centers_rows(const Space& space) {
  return get_metric_traits(space.metric).normalization == Normalization::kCenteredUnitLength;
}

// Returns whether ratios of distances are meaningful. A distance hook is assumed to be
// non-negative.
inline bool has_nonnegative_distances(const Space& space) {
  return get_metric_traits(space.metric).is_nonnegative || space.hooks.distance;
}

// Returns the Euclidean norm of get_value(0), ..., get_value(count - 1), ignoring NaN. It is
// accurate even if the squares overflow or underflow.
template <class GetValue>
double compute_norm(Index count, GetValue get_value) {
  const auto sum_squares = [&](double divisor) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) {
      const double value = get_value(i) / divisor;
      if (!std::isnan(value)) sum += value * value;
    }
    return sum;
  };
  if (const double sum = sum_squares(1); sum > 1e-280 && sum < 1e280) return std::sqrt(sum);
  double max_abs = 0;
  for (Index i = 0; i < count; ++i) max_abs = std::max(max_abs, std::abs(get_value(i)));
  if (max_abs == 0) return 0;
  const double power_of_two = std::ldexp(1.0, std::ilogb(max_abs));
  return std::sqrt(sum_squares(power_of_two)) * power_of_two;
}

// Subtracts from the scaled vector its mean over the features that have a nonzero scale and are not
// NaN in it or in `any_unit`. The result stays in unscaled coordinates. Values are first shifted by
// one of them, so a constant vector becomes exactly 0.
template <class T>
void center_vector(const Space& space, T* values, const T* any_unit, Index feature_count) {
  const auto is_used = [&](Index j) {
    return space.scale(j) > 0 && !std::isnan(values[j] - any_unit[j]);
  };
  double shift = 0;
  double sum = 0;
  Index count = 0;
  for (Index j = 0; j < feature_count; ++j) {
    if (!is_used(j)) continue;
    if (count++ == 0) shift = values[j] * space.scale(j);
    sum += (values[j] * space.scale(j)) - shift;
  }
  const double mean = sum / static_cast<double>(std::max<Index>(count, 1));
  for (Index j = 0; j < feature_count; ++j) {
    if (is_used(j))
      values[j] = static_cast<T>(((values[j] * space.scale(j)) - shift - mean) / space.scale(j));
  }
}

// Gives a nonzero unit the normalized form of an angular metric, which has length 1 after feature
// scaling. Does nothing for other metrics.
template <class T>
void normalize_unit(const Space& space, T* unit, Index feature_count) {
  if (!get_metric_traits(space.metric).is_angular) return;
  if (centers_rows(space)) center_vector(space, unit, unit, feature_count);
  const double length =
      compute_norm(feature_count, [&](Index j) { return unit[j] * space.scale(j); });
  if (length == 0) return;
  for (Index j = 0; j < feature_count; ++j) unit[j] = static_cast<T>(unit[j] / length);
}

// Completes the batch update of a unit that was set to a mean of rows.
template <class T>
void finalize_centroid(const Space& space, T* unit, Index feature_count) {
  if (get_metric_traits(space.metric).normalizes_units) normalize_unit(space, unit, feature_count);
}

// Widens the range [low, high] of a feature in the data to its range in normalized units.
inline void widen_to_normalized_range(const Space& space, double& low, double& high) {
  if (!get_metric_traits(space.metric).is_angular) return;
  // Scaling preserves only the sign, and centering not even that.
  low = low < 0 || centers_rows(space) ? -INFINITY : 0;
  high = high > 0 || centers_rows(space) ? INFINITY : 0;
}

// Returns a value proportional to the length of x - w, for normalized x and w at this distance. An
// angular distance is half the squared chord.
inline double convert_to_length(const Space& space, double distance) {
  return get_metric_traits(space.metric).is_angular ? std::sqrt(std::max(distance, 0.0)) : distance;
}

}  // namespace somforge
