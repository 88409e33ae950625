#pragma once

// Selects a small superset of the k smallest distances, so that few remain to be sorted.

#include "kernels/simd.hpp"

namespace somforge::kernels {
namespace {

template <class T>
SOMFORGE_INLINE Index count_less_equal(const T* values, Index count, T threshold) {
  Vector<Integer<T>> selected_count{};
  for (Index i = 0; i < count; i += kLanes<T>) selected_count -= load(values + i) <= threshold;
  return reduce_lanes(selected_count, [](auto a, auto b) { return a + b; })[0];
}

// Bisects on a threshold. Invariant: at least k values are <= high.
template <class T>
Index select_top_k_candidates(const T* values, Index count, Index k, std::int32_t* indices) {
  Vector<T> minima = splat(kInfinity<T>);
  Vector<T> maxima = -minima;
  for (Index i = 0; i < count; i += kLanes<T>) {
    minima = min(load(values + i), minima);
    maxima = max(load(values + i), maxima);
  }
  T low = reduce_min(minima)[0];
  T high = -reduce_min(-maxima)[0];
  constexpr int kMaxIterations = 16;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const T middle = (low / 2) + (high / 2);
    const Index selected_count = count_less_equal(values, count, middle);
    (selected_count < k ? low : high) = middle;
    if (selected_count >= k && selected_count <= k + (k / 4)) break;
  }
  Index index_count = 0;
  for (Index i = 0; i < count; i += kLanes<float>) {
    unsigned bits = 0;
    SOMFORGE_UNROLL
    for (int offset = 0; offset < kLanes<float>; offset += kLanes<T>)
      bits |= compare_less_equal(load(values + i + offset), splat(high)) << offset;
    index_count +=
        compress_store(bits, make_lane_indices<std::int32_t>() + static_cast<std::int32_t>(i),
                       indices + index_count);
  }
  return index_count;
}

}  // namespace
}  // namespace somforge::kernels
