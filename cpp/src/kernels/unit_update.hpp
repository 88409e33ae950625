#pragma once

// The online update for row-major units, the layout that hooks use. Each SIMD lane holds a feature.

#include "kernels/simd.hpp"

namespace somforge::kernels {
namespace {

// Replaces each SIMD vector of w with transform(w, x).
template <class T, class Transform>
SOMFORGE_INLINE void transform_unit(T* w, const T* x, Index feature_count, Transform transform) {
  Index j = 0;
  for (; j + kLanes<T> <= feature_count; j += kLanes<T>)
    store(w + j, transform(load(w + j), load(x + j)));
  if (const Index remaining = feature_count - j; remaining > 0)
    store_partial(w + j, transform(load_partial(w + j, remaining), load_partial(x + j, remaining)),
                  remaining);
}

// The update rule of the dot metric: w = (w + amount x) / |w + amount x|.
template <class T>
void update_and_normalize_unit(const DistanceParameters<T>& distance_parameters, T* unit,
                               const T* row, T amount) {
  using V = Vector<T>;
  const Index feature_count = distance_parameters.feature_count;
  transform_unit(unit, row, feature_count,
                 [&](V w, V x) { return w + zero_where_nan(x, amount * x); });
  V norm{};
  for (Index j = 0; j < feature_count; j += kLanes<T>) {
    const V w = load_partial(unit + j, feature_count - j) *
                load_partial(distance_parameters.scale + j, feature_count - j);
    norm += zero_where_nan(w, w * w);
  }
  norm = reduce_lanes(norm, [](V a, V b) { return a + b; });
  if (norm[0] > 0)
    transform_unit(unit, row, feature_count, [length = sqrt(norm)](V w, V) { return w / length; });
}

template <class T>
void update_units(const DistanceParameters<T>& distance_parameters, T* units, Index count,
                  const T* row, const T* amounts) {
  using V = Vector<T>;
  const Index feature_count = distance_parameters.feature_count;
  const bool normalize = distance_parameters.metric == Metric::kDot;
  for (Index unit = 0; unit < count; ++unit, units += feature_count) {
    const T amount = amounts[unit];
    if (amount == 0) continue;
    if (normalize) {
      update_and_normalize_unit(distance_parameters, units, row, amount);
    } else {
      transform_unit(units, row, feature_count,
                     [&](V w, V x) { return w + (amount * zero_where_nan(x - w, x - w)); });
    }
  }
}

}  // namespace
}  // namespace somforge::kernels
