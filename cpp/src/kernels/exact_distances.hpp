#pragma once

// Exact distances between rows and unit groups (blocks or single units).

#include "kernels/distance_functions.hpp"

namespace somforge::kernels {
namespace {

template <class T>
inline constexpr int kBlockVectors = kBlockUnits / kLanes<T>;

template <class T>
void pack_block(const T* const* units, Index feature_count, T* block) {
  for (int first = 0; first < kBlockUnits; first += kLanes<T>) {
    store_transposed(block + first, kBlockUnits, feature_count, [&](int i, Index j) {
      return load_partial(units[first + i] + j, feature_count - j);
    });
  }
}

// out[b] = the distances from rows[b] to the units of blocks[b]. Batching hides the FMA latency.
template <class D, int kBatch, class T>
SOMFORGE_INLINE void compute_block_distances(const DistanceParameters<T>& distance_parameters,
                                             const T* const* rows, const T* const* blocks,
                                             Vector<T> (*out)[kBlockVectors<T>]) {
  D sums[kBatch][kBlockVectors<T>];
  for (Index j = 0; j < distance_parameters.feature_count; ++j) {
    const Vector<T> scale = splat(distance_parameters.scale[j]);
    SOMFORGE_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      SOMFORGE_UNROLL
      for (int v = 0; v < kBlockVectors<T>; ++v) {
        sums[b][v].add(splat(rows[b][j]), load(blocks[b] + (j * kBlockUnits) + (v * kLanes<T>)),
                       scale);
      }
    }
  }
  SOMFORGE_UNROLL
  for (int b = 0; b < kBatch; ++b) {
    SOMFORGE_UNROLL
    for (int v = 0; v < kBlockVectors<T>; ++v) out[b][v] = sums[b][v].get_distance();
  }
}

template <class D, class T>
SOMFORGE_INLINE T compute_unit_distance(const DistanceParameters<T>& distance_parameters,
                                        const T* row, const T* unit) {
  constexpr int kChains = 4;
  const Index feature_count = distance_parameters.feature_count;
  D sums[kChains];
  Index j = 0;
  for (; j + (kChains * kLanes<T>) <= feature_count; j += kChains * kLanes<T>) {
    SOMFORGE_UNROLL
    for (int chain = 0; chain < kChains; ++chain) {
      const Index offset = j + (chain * kLanes<T>);
      sums[chain].add(load(row + offset), load(unit + offset),
                      load(distance_parameters.scale + offset));
    }
  }
  for (; j < feature_count; j += kLanes<T>) {
    const Index remaining = feature_count - j;
    sums[0].add(load_partial(row + j, remaining), load_partial(unit + j, remaining),
                load_partial(distance_parameters.scale + j, remaining));
  }
  sums[0].merge(sums[1]);
  sums[2].merge(sums[3]);
  sums[0].merge(sums[2]);
  sums[0].merge_lanes();
  return sums[0].get_distance()[0];
}

template <class T>
void compute_distances(const DistanceParameters<T>& distance_parameters,
                       const UnitGroups<T>& groups, const T* row, Index first, Index count,
                       T* out) {
  dispatch_distance(distance_parameters, [&]<class D>(D) {
    for (Index g = 0; g < count; ++g) {
      if (groups.unit_indices == nullptr) {
        out[g] = compute_unit_distance<D>(
            distance_parameters, row,
            groups.values + ((first + g) * distance_parameters.feature_count));
        continue;
      }
      const T* block =
          groups.values + ((first + g) * distance_parameters.feature_count * kBlockUnits);
      Vector<T> distances[1][kBlockVectors<T>];
      compute_block_distances<D, 1>(distance_parameters, &row, &block, distances);
      std::memcpy(out + (g * kBlockUnits), distances, sizeof distances);
    }
  });
}

}  // namespace
}  // namespace somforge::kernels
