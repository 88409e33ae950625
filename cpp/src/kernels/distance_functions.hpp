#pragma once

// The exact distance function of each metric, accumulated feature by feature. All distances of
// dense rows are computed here.

#include "kernels/simd.hpp"

namespace somforge::kernels {
namespace {

// kFastPath omits scales and NaN checks. It gives the same bits if all scales are 1 and no value is
// NaN.
template <class T, Metric kMetricValue, bool kFastPathValue>
struct DistanceAccumulator {
  using Value = T;
  using V = Vector<T>;
  static constexpr Metric kMetric = kMetricValue;
  static constexpr bool kFastPath = kFastPathValue;
  static constexpr int kAccumulatorCount = kMetric == Metric::kCosine ? 3 : 1;

  V total{};
  V row_norm{};  // Squared norms, used only by the cosine metric.
  V unit_norm{};

  SOMFORGE_INLINE void add(V x, V w, V scale) {
    if constexpr (kMetric == Metric::kCosine || kMetric == Metric::kDot) {
      if constexpr (!kFastPath) {
        const V nan_if_missing = x - w;
        x = zero_where_nan(nan_if_missing, x * scale);
        w = zero_where_nan(nan_if_missing, w * scale);
      } else if constexpr (kMetric == Metric::kCosine) {
        // Keeps the value of x. The compiler would otherwise square a broadcast x as a scalar,
        // without FMA.
        x += w * 0;
      }
      total += x * w;
      if constexpr (kMetric == Metric::kCosine) {
        row_norm += x * x;
        unit_norm += w * w;
      }
    } else {
      V difference = x - w;
      if constexpr (!kFastPath) difference = zero_where_nan(difference, difference * scale);
      if constexpr (kMetric == Metric::kEuclidean) total += difference * difference;
      if constexpr (kMetric == Metric::kManhattan) total += abs(difference);
      if constexpr (kMetric == Metric::kChebyshev) total = max(abs(difference), total);
    }
  }

  SOMFORGE_INLINE static V combine(V a, V b) {
    return kMetric == Metric::kChebyshev ? max(a, b) : a + b;
  }

  // Adds the features that `other` accumulated.
  SOMFORGE_INLINE void merge(const DistanceAccumulator& other) {
    total = combine(total, other.total);
    row_norm += other.row_norm;
    unit_norm += other.unit_norm;
  }

  // Reduces across lanes, for the layout with one feature per lane.
  SOMFORGE_INLINE void merge_lanes() {
    const auto combine_totals = [](V a, V b) { return combine(a, b); };
    total = reduce_lanes(total, combine_totals);
    row_norm = reduce_lanes(row_norm, combine_totals);
    unit_norm = reduce_lanes(unit_norm, combine_totals);
  }

  // Returns infinity, never NaN, for a distance that is undefined or overflowed.
  [[nodiscard]] SOMFORGE_INLINE V get_distance() const {
    const V infinity = splat(kInfinity<T>);
    if constexpr (kMetric == Metric::kDot) return min(V{} - total, infinity);
    if constexpr (kMetric == Metric::kCosine) {
      const V cosine = unit_norm > 0 ? total / (sqrt(row_norm) * sqrt(unit_norm)) : V{};
      // A squared norm near underflow has lost significant digits.
      const V valid_norm = row_norm > (sizeof(T) == 4 ? T{0x1p-100F} : static_cast<T>(0x1p-960))
                               ? row_norm
                               : infinity;
      return valid_norm < infinity ? max(1 - cosine, V{}) : infinity;
    }
    return kFastPath ? total : min(total, infinity);
  }
};

// The cosine distance of the centered vectors, over the features that are present in both and have
// a nonzero scale. Means and centered sums are updated together (Welford 1962; Chan, Golub and
// LeVeque 1979), so a large common offset causes no cancellation.
template <class T>
struct DistanceAccumulator<T, Metric::kCorrelation, false> {
  using Value = T;
  using V = Vector<T>;
  static constexpr Metric kMetric = Metric::kCorrelation;
  static constexpr bool kFastPath = false;
  static constexpr int kAccumulatorCount = 6;

  DistanceAccumulator<T, Metric::kCosine, false> centered{};
  V count{};
  V row_mean{};
  V unit_mean{};

  // Adds `other_count` features with the means x and w. Their own centered sums are not included.
  SOMFORGE_INLINE void add_means(V x, V w, V other_count) {
    const V row_difference = other_count > 0 ? x - row_mean : V{};
    const V unit_difference = other_count > 0 ? w - unit_mean : V{};
    const V fraction = other_count / max(count + other_count, splat(T{1}));
    const V weight = count * fraction;
    count += other_count;
    row_mean += row_difference * fraction;
    unit_mean += unit_difference * fraction;
    centered.total += row_difference * weight * unit_difference;
    centered.row_norm += row_difference * weight * row_difference;
    centered.unit_norm += unit_difference * weight * unit_difference;
  }

  SOMFORGE_INLINE void add(V x, V w, V scale) {
    add_means(x * scale, w * scale, zero_where_nan(x - w, scale > 0 ? splat(T{1}) : V{}));
  }

  SOMFORGE_INLINE void merge(const DistanceAccumulator& other) {
    centered.merge(other.centered);
    add_means(other.row_mean, other.unit_mean, other.count);
  }

  template <int kLaneDistance = 1>
  SOMFORGE_INLINE void merge_lanes() {
    if constexpr (kLaneDistance < kLanes<T>) {
      constexpr auto kPartner = [](int lane) { return lane ^ kLaneDistance; };
      const auto swap = [&](V value) { return shuffle<kPartner>(value, value); };
      merge({{swap(centered.total), swap(centered.row_norm), swap(centered.unit_norm)},
             swap(count),
             swap(row_mean),
             swap(unit_mean)});
      merge_lanes<2 * kLaneDistance>();
    }
  }

  [[nodiscard]] SOMFORGE_INLINE V get_distance() const { return centered.get_distance(); }
};

// Calls `function` with the accumulator type for the metric, so that no loop branches on it.
template <class T, class Function>
SOMFORGE_INLINE auto dispatch_distance(const DistanceParameters<T>& distance_parameters,
                                       Function function) {
  switch (distance_parameters.metric) {
    case Metric::kManhattan:
      if (distance_parameters.use_fast_path)
        return function(DistanceAccumulator<T, Metric::kManhattan, true>{});
      return function(DistanceAccumulator<T, Metric::kManhattan, false>{});
    case Metric::kChebyshev:
      return function(DistanceAccumulator<T, Metric::kChebyshev, false>{});
    case Metric::kCosine:
      if (distance_parameters.use_fast_path)
        return function(DistanceAccumulator<T, Metric::kCosine, true>{});
      return function(DistanceAccumulator<T, Metric::kCosine, false>{});
    case Metric::kDot:
      return function(DistanceAccumulator<T, Metric::kDot, false>{});
    case Metric::kCorrelation:
      return function(DistanceAccumulator<T, Metric::kCorrelation, false>{});
    case Metric::kEuclidean:
      break;
  }
  if (distance_parameters.use_fast_path)
    return function(DistanceAccumulator<T, Metric::kEuclidean, true>{});
  return function(DistanceAccumulator<T, Metric::kEuclidean, false>{});
}

template <class T>
ValueRange scan_values(const T* values, Index count) {
  // x * 0 is NaN unless x is finite, and max() ignores NaN in its first argument.
  constexpr int kChains = 4;
  Vector<T> zero[kChains]{};
  Vector<T> max_abs[kChains]{};
  const auto update = [&](int chain, Vector<T> value) {
    zero[chain] += value * 0;
    max_abs[chain] = max(abs(value), max_abs[chain]);
  };
  Index i = 0;
  for (; i + (kChains * kLanes<T>) <= count; i += kChains * kLanes<T>) {
    SOMFORGE_UNROLL
    for (int chain = 0; chain < kChains; ++chain)
      update(chain, load(values + i + (chain * kLanes<T>)));
  }
  for (; i < count; i += kLanes<T>) update(0, load_partial(values + i, count - i));
  const Vector<T> maximum = max(max(max_abs[0], max_abs[1]), max(max_abs[2], max_abs[3]));
  const unsigned finite = compare_less_equal(zero[0] + zero[1] + zero[2] + zero[3], Vector<T>{});
  return {-reduce_min(-maximum)[0], finite == (1U << kLanes<T>)-1};
}

}  // namespace
}  // namespace somforge::kernels
