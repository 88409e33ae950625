#pragma once

// Branch-free search for the nearest one or two units of a single row. Sequential training searches
// one row per step, where branch mispredictions would cost more than the arithmetic.

#include "kernels/exact_distances.hpp"

namespace somforge::kernels {
namespace {

// Tracks the smallest distances and their unit indices per lane. T represents the indices exactly.
// Units must arrive in ascending order.
template <class T, bool kFindSecond>
class LaneArgmin {
 public:
  SOMFORGE_INLINE void update(Vector<T> distance, Vector<T> unit) {
    if constexpr (kFindSecond) {
      second_unit_ = distance < second_ ? unit : second_unit_;
      second_unit_ = distance < first_ ? first_unit_ : second_unit_;
      second_ = min(max(first_, distance), second_);
    }
    first_unit_ = distance < first_ ? unit : first_unit_;
    first_ = min(distance, first_);
  }

  // Removes the minimum distance. Ties select the lowest unit index.
  SOMFORGE_INLINE void pop_min(double& distance, std::int32_t& unit) {
    const Vector<T> minimum = reduce_min(first_);
    const Vector<T> lowest_unit = reduce_min(first_ == minimum ? first_unit_ : splat(kInfinity<T>));
    distance = minimum[0];
    unit = static_cast<std::int32_t>(lowest_unit[0]);
    first_ = first_unit_ == lowest_unit ? second_ : first_;
    first_unit_ = first_unit_ == lowest_unit ? second_unit_ : first_unit_;
  }

 private:
  Vector<T> first_ = splat(kInfinity<T>);
  Vector<T> second_ = splat(kInfinity<T>);
  Vector<T> first_unit_{};
  Vector<T> second_unit_{};
};

// Updates `argmin` with all blocks from `block`, in batches of kBatch, then kBatch / 2, and so on.
template <class D, int kBatch, bool kFindSecond, class T>
SOMFORGE_INLINE void scan_blocks(const DistanceParameters<T>& distance_parameters,
                                 const UnitGroups<T>& groups, const T* row, Index block,
                                 LaneArgmin<T, kFindSecond>& argmin) {
  for (; block + kBatch <= groups.group_count; block += kBatch) {
    const T* rows[kBatch];
    const T* blocks[kBatch];
    SOMFORGE_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      rows[b] = row;
      blocks[b] = groups.values + ((block + b) * distance_parameters.feature_count * kBlockUnits);
    }
    Vector<T> distances[kBatch][kBlockVectors<T>];
    compute_block_distances<D, kBatch>(distance_parameters, rows, blocks, distances);
    Vector<T> unit = make_lane_indices<T>() + static_cast<T>(block * kBlockUnits);
    SOMFORGE_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      SOMFORGE_UNROLL
      for (Vector<T> distance : distances[b]) {
        // Padding lanes repeat the last unit, so they need masking only for the second winner.
        if (kFindSecond)
          distance = unit < static_cast<T>(groups.unit_count) ? distance : splat(kInfinity<T>);
        argmin.update(distance, unit);
        unit += static_cast<T>(kLanes<T>);
      }
    }
  }
  if constexpr (kBatch > 1)
    scan_blocks<D, kBatch / 2>(distance_parameters, groups, row, block, argmin);
}

template <class D, bool kFindSecond, class T>
[[gnu::noinline]] NearestUnits find_nearest_units_with(
    const DistanceParameters<T> distance_parameters, const UnitGroups<T> groups, const T* row) {
  constexpr int kMaxBatch = 8 / (kBlockVectors<T> * D::kAccumulatorCount);
  LaneArgmin<T, kFindSecond> argmin;
  scan_blocks<D, (kMaxBatch < 1 ? 1 : kMaxBatch)>(distance_parameters, groups, row, 0, argmin);
  NearestUnits result{};
  argmin.pop_min(result.distance, result.unit);
  if constexpr (kFindSecond) argmin.pop_min(result.second_distance, result.second);
  return result;
}

template <class T>
NearestUnits find_nearest_units(const DistanceParameters<T>& distance_parameters,
                                const UnitGroups<T>& groups, const T* row, bool find_second) {
  return dispatch_distance(distance_parameters, [&]<class D>(D) {
    return find_second ? find_nearest_units_with<D, true>(distance_parameters, groups, row)
                       : find_nearest_units_with<D, false>(distance_parameters, groups, row);
  });
}

}  // namespace
}  // namespace somforge::kernels
