#pragma once

// The only routine that selects winners. It evaluates the exact distance of every (row, group) pair
// that the lower bounds do not exclude, so a filter changes the speed of a search and never its
// result.

#include "kernels/exact_distances.hpp"

namespace somforge::kernels {
namespace {

// A pair is encoded as group * kPairStride + row.
inline constexpr int kPairStride = 64;
inline constexpr int kGroupsPerScan =
    30;  // One mask bit per group in an int32 lane, which must also hold the next bit.
static_assert(kTileRows <= kPairStride);

// Encodes (distance, unit) as an integer with the same lexicographic order, for branch-free
// comparison.
template <class T>
struct SortKeys {
  using Bits = std::make_unsigned_t<Integer<T>>;
  using Key = std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t>;
  static constexpr int kHalfBits = 8 * sizeof(T);
  static constexpr Bits kSign = Bits{1} << (kHalfBits - 1);

  // Inverting all bits of negative floats and the sign bit of the others makes unsigned order equal
  // float order.
  template <bool kMayBeNegative>
  SOMFORGE_INLINE static Key encode(T distance, std::int32_t unit) {
    Bits bits = __builtin_bit_cast(Bits, distance);
    bits ^= kMayBeNegative && bits >= kSign ? ~Bits{} : kSign;
    return (Key{bits} << kHalfBits) | static_cast<std::uint32_t>(unit);
  }
  SOMFORGE_INLINE static T get_distance(Key key) {
    const auto bits = static_cast<Bits>(key >> kHalfBits);
    return __builtin_bit_cast(T, bits ^ (bits >= kSign ? kSign : ~Bits{}));
  }
  SOMFORGE_INLINE static Index get_unit(Key key) { return static_cast<std::int32_t>(key); }

  // Inserts `key` into the sorted array best[0, k), and drops the largest key.
  SOMFORGE_INLINE static void insert(Key key, Key* best, Index k) {
    for (Index index = 0; index < k; ++index) {
      const Key current = best[index];
      const Key minimum = key < current ? key : current;
      key ^= current ^ minimum;
      best[index] = minimum;
    }
  }
};

// The pairs of a tile that are queued for evaluation, and the current top k of each row.
template <class T>
struct CandidateQueue {
  static constexpr int kFlushSize = 1024;

  alignas(64) T padding_floors[2][kBlockUnits];  // For a full block and for the last block: -inf
                                                 // for a unit, +inf for padding.
  typename SortKeys<T>::Key best[kTileRows * kMaxTopK];
  std::int32_t pairs[kFlushSize + ((kGroupsPerScan + 1) * kTileRows)];
  int count;
};

// Bit i is block[i] <= threshold.
template <class T>
SOMFORGE_INLINE unsigned find_lanes_within(const Vector<T> (&block)[kBlockVectors<T>],
                                           Vector<T> threshold) {
  unsigned bits = 0;
  SOMFORGE_UNROLL
  for (int v = 0; v < kBlockVectors<T>; ++v)
    bits |= compare_less_equal(block[v], threshold) << (v * kLanes<T>);
  return bits;
}

// Inserts the k nearest units of a block into `best`.
template <class D, class T>
SOMFORGE_INLINE void insert_block_top_k(Vector<T> (&block)[kBlockVectors<T>],
                                        const std::int32_t* unit_indices, Index k,
                                        typename SortKeys<T>::Key* best) {
  for (Index remaining = k < kBlockUnits ? k : kBlockUnits;;) {
    Vector<T> minimum = block[0];
    SOMFORGE_UNROLL
    for (int v = 1; v < kBlockVectors<T>; ++v) minimum = min(minimum, block[v]);
    minimum = reduce_min(minimum);
    const int lane = __builtin_ctz(find_lanes_within<T>(block, minimum));
    SortKeys<T>::insert(
        SortKeys<T>::template encode<D::kMetric == Metric::kDot>(minimum[0], unit_indices[lane]),
        best, k);
    if (--remaining == 0) return;
    SOMFORGE_UNROLL
    for (int v = 0; v < kBlockVectors<T>; ++v) {
      block[v] = make_lane_indices<Integer<T>>() == lane - (v * kLanes<T>) ? splat(kInfinity<T>)
                                                                           : block[v];
    }
  }
}

// Buffers the units that are within their row's k-th distance. Appending is branch-free and
// insertion is deferred, because that comparison is unpredictable.
template <class T>
class CandidateBuffer {
 public:
  static constexpr int kMaxBlocks = 32;

  [[nodiscard]] int block_count() const { return block_count_; }

  SOMFORGE_INLINE void add(const Vector<T> (&block)[kBlockVectors<T>], std::uint32_t pair,
                           T threshold) {
    const unsigned candidate_mask = find_lanes_within<T>(block, splat(threshold));
    const int offset = block_count_ * kBlockUnits;
    std::memcpy(distances_ + offset, block, sizeof block);
    pairs_[block_count_++] = pair;
    SOMFORGE_UNROLL
    for (int first = 0; first < kBlockUnits; first += kLanes<float>) {
      count_ += compress_store((candidate_mask >> first) % (1U << kLanes<float>),
                               make_lane_indices<std::int32_t>() + (offset + first),
                               lane_indices_ + count_);
    }
  }

  [[gnu::noinline]] void insert(const std::int32_t* unit_indices, Index k,
                                typename SortKeys<T>::Key* best) {
    for (int i = 0; i < count_; ++i) {
      const auto index = static_cast<std::uint32_t>(lane_indices_[i]);
      const std::uint32_t pair = pairs_[index / kBlockUnits];
      const std::int32_t unit =
          unit_indices[(pair / kPairStride * kBlockUnits) + (index % kBlockUnits)];
      SortKeys<T>::insert(SortKeys<T>::template encode<true>(distances_[index], unit),
                          best + (pair % kPairStride * k), k);
    }
    block_count_ = count_ = 0;
  }

 private:
  alignas(64) T distances_[kMaxBlocks * kBlockUnits];
  std::int32_t lane_indices_[(kMaxBlocks + 1) * kBlockUnits];
  std::uint32_t pairs_[kMaxBlocks];
  int block_count_ = 0;
  int count_ = 0;
};

template <class D, class T>
[[gnu::noinline]] void evaluate_unit_pairs(const DistanceParameters<T> distance_parameters,
                                           const T* units, const TopKQuery<T> query,
                                           CandidateQueue<T>& queue) {
  // A counting sort by row keeps each row in the L1 cache while it meets all its candidates.
  int offsets[kPairStride + 1]{};
  for (int i = 0; i < queue.count; ++i) ++offsets[(queue.pairs[i] % kPairStride) + 1];
  for (int row = 1; row < query.row_count; ++row) offsets[row] += offsets[row - 1];
  std::int32_t pairs[sizeof queue.pairs / sizeof *queue.pairs];
  for (int i = 0; i < queue.count; ++i)
    pairs[offsets[queue.pairs[i] % kPairStride]++] = queue.pairs[i];
  for (int i = 0; i < queue.count; ++i) {
    const Index row = pairs[i] % kPairStride;
    const std::int32_t unit = pairs[i] / kPairStride;
    const T distance = compute_unit_distance<D>(
        distance_parameters, query.rows + (row * distance_parameters.feature_count),
        units + (unit * distance_parameters.feature_count));
    SortKeys<T>::insert(SortKeys<T>::template encode<true>(distance, unit),
                        queue.best + (row * query.k), query.k);
  }
}

// kStaticK is k, or 0 if k is known only at run time.
template <class D, int kStaticK, class T>
[[gnu::noinline]] void evaluate_block_pairs(const DistanceParameters<T> distance_parameters,
                                            const UnitGroups<T> groups, const TopKQuery<T> query,
                                            CandidateQueue<T>& queue, bool defer_insertion) {
  const Index feature_count = distance_parameters.feature_count;
  const Index k = kStaticK > 0 ? kStaticK : query.k;
  const int count = queue.count;
  constexpr int kMaxBatch = kRegisterCount / 2 / (kBlockVectors<T> * D::kAccumulatorCount);
  constexpr int kBatch = kMaxBatch > 4 ? 4 : (kMaxBatch < 1 ? 1 : kMaxBatch);
  for (int b = 1; b < kBatch; ++b) queue.pairs[count + b - 1] = 0;
  CandidateBuffer<T> candidates;
  // With few rows, flush early so that the thresholds tighten sooner.
  const Index max_buffered_blocks = query.row_count < CandidateBuffer<T>::kMaxBlocks - kBatch
                                        ? query.row_count
                                        : CandidateBuffer<T>::kMaxBlocks - kBatch;
  for (int first = 0; first < count; first += kBatch) {
    const T* rows[kBatch];
    const T* blocks[kBatch];
    SOMFORGE_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      const auto pair = static_cast<std::uint32_t>(queue.pairs[first + b]);
      rows[b] = query.rows + (pair % kPairStride * feature_count);
      blocks[b] = groups.values + (pair / kPairStride * feature_count * kBlockUnits);
    }
    Vector<T> distances[kBatch][kBlockVectors<T>];
    compute_block_distances<D, kBatch>(distance_parameters, rows, blocks, distances);
    SOMFORGE_UNROLL
    for (int b = 0; b < kBatch; ++b) {
      if (first + b >= count) break;
      const auto pair = static_cast<std::uint32_t>(queue.pairs[first + b]);
      const Index block = pair / kPairStride;
      // Padding lanes repeat the last unit, so they need masking only for k > 1.
      if constexpr (kStaticK != 1) {
        const T* padding_floors = queue.padding_floors[block == groups.group_count - 1 ? 1 : 0];
        SOMFORGE_UNROLL
        for (int v = 0; v < kBlockVectors<T>; ++v)
          distances[b][v] = max(distances[b][v], load(padding_floors + (v * kLanes<T>)));
      }
      auto* best = queue.best + (pair % kPairStride * k);
      if (kStaticK != 1 && defer_insertion) {
        candidates.add(distances[b], pair, SortKeys<T>::get_distance(best[k - 1]));
      } else {
        insert_block_top_k<D, T>(distances[b], groups.unit_indices + (block * kBlockUnits), k,
                                 best);
      }
    }
    if (kStaticK != 1 &&
        (candidates.block_count() >= max_buffered_blocks || first + kBatch >= count))
      candidates.insert(groups.unit_indices, k, queue.best);
  }
}

// Writes each row's pair with the minimum bound, and sets that bound to NaN, which fails all later
// comparisons.
inline void pop_min_bounds(float* bounds, Index group_count, Index row_count, std::int32_t* pairs) {
  constexpr int kChains = 3;
  for (int first = 0; first < kTileRows; first += kChains * kLanes<float>) {
    Vector<float> minimum[kChains];
    Vector<std::int32_t> argmin[kChains]{};
    SOMFORGE_UNROLL
    for (auto& bound : minimum) bound = splat(kInfinity<float>);
    Vector<std::int32_t> group{};
    for (Index g = 0; g < group_count; ++g, group += kPairStride) {
      SOMFORGE_UNROLL
      for (int c = 0; c < kChains; ++c) {
        const Vector<float> bound = load(bounds + (g * kTileRows) + first + (c * kLanes<float>));
        argmin[c] = bound < minimum[c] ? group : argmin[c];
        minimum[c] = min(bound, minimum[c]);
      }
    }
    SOMFORGE_UNROLL
    for (int c = 0; c < kChains; ++c) {
      const int row = first + (c * kLanes<float>);
      store(pairs + row, argmin[c] + make_lane_indices<std::int32_t>() + row);
    }
  }
  for (Index row = 0; row < row_count; ++row) {
    bounds[(Index{static_cast<std::uint32_t>(pairs[row]) / kPairStride} * kTileRows) + row] =
        __builtin_nanf("");
  }
}

// Writes the pairs with bound <= threshold among the groups [first, first + kGroupsPerScan), and
// returns their count. A mask bit's index is the exponent of its conversion to float.
SOMFORGE_INLINE int list_candidate_pairs(const float* bounds, const float* thresholds, Index first,
                                         Index group_count, std::int32_t* pairs) {
  using Bits = Vector<std::int32_t>;
  constexpr int kChains = 3;
  const Index end = first + kGroupsPerScan < group_count ? first + kGroupsPerScan : group_count;
  int count = 0;
  for (int row = 0; row < kTileRows; row += kChains * kLanes<float>) {
    Bits candidate_mask[kChains]{};
    Bits bit = splat(1);
    for (Index group = first; group < end; ++group, bit += bit) {
      SOMFORGE_UNROLL
      for (int c = 0; c < kChains; ++c) {
        const int offset = row + (c * kLanes<float>);
        candidate_mask[c] = load(bounds + (group * kTileRows) + offset) <= load(thresholds + offset)
                                ? candidate_mask[c] | bit
                                : candidate_mask[c];
      }
    }
    for (unsigned remaining_lanes = 1; remaining_lanes != 0;) {
      Bits remaining{};
      SOMFORGE_UNROLL
      for (int c = 0; c < kChains; ++c) {
        const auto lowest_bit =
            __builtin_convertvector(candidate_mask[c] & -candidate_mask[c], Vector<float>);
        const Bits group =
            (__builtin_bit_cast(Bits, lowest_bit) >> 23) + static_cast<std::int32_t>(first - 127);
        const Bits pair =
            (group * kPairStride) + make_lane_indices<std::int32_t>() + (row + (c * kLanes<float>));
        count += compress_store(compare_less_equal(splat(1.0F), lowest_bit), pair, pairs + count);
        candidate_mask[c] &= candidate_mask[c] - 1;
        remaining |= candidate_mask[c];
      }
      remaining_lanes =
          compare_less_equal(splat(1.0F), __builtin_convertvector(remaining, Vector<float>));
    }
  }
  return count;
}

// kStaticK is k, or 0 for any.
template <int kStaticK, class T>
Index select_top_k(const DistanceParameters<T>& distance_parameters, const UnitGroups<T>& groups,
                   const TopKQuery<T> query, const LowerBounds* lower_bounds) {
  const Index k = kStaticK > 0 ? kStaticK : query.k;
  const Index row_count = query.row_count;
  CandidateQueue<T> queue;
  for (int lane = 0; k > 1 && lane < kBlockUnits; ++lane) {
    queue.padding_floors[0][lane] = -kInfinity<T>;
    queue.padding_floors[1][lane] =
        lane <= (groups.unit_count - 1) % kBlockUnits ? -kInfinity<T> : kInfinity<T>;
  }
  // A finite initial distance excludes units at infinite distance.
  for (Index i = 0; i < row_count * k; ++i)
    queue.best[i] = SortKeys<T>::template encode<false>(kMaxFinite<T>, kNoUnit);
  Index evaluated_count = 0;
  const auto flush = [&](Index count, bool defer_insertion) {
    queue.count = static_cast<int>(count);
    evaluated_count += count;
    dispatch_distance(distance_parameters, [&]<class D>(D) {
      if (groups.unit_indices == nullptr) {
        evaluate_unit_pairs<D>(distance_parameters, groups.values, query, queue);
      } else {
        evaluate_block_pairs<D, kStaticK>(distance_parameters, groups, query, queue,
                                          defer_insertion);
      }
    });
  };
  // Calls list_pairs(group, out), which returns its pair count, for every group_stride-th group,
  // and evaluates the pairs.
  const auto flush_groups = [&](std::int32_t group_stride, auto list_pairs) {
    const auto count = static_cast<std::int32_t>(groups.group_count);
    for (std::int32_t group = 0; group < count;) {
      Index pair_count = 0;
      for (; group < count && pair_count < CandidateQueue<T>::kFlushSize; group += group_stride)
        pair_count += list_pairs(group, queue.pairs + pair_count);
      flush(pair_count, true);
    }
  };

  if (lower_bounds == nullptr) {
    flush_groups(1, [row_count](std::int32_t group, std::int32_t* out) {
      for (std::int32_t row = 0; row < row_count; ++row) out[row] = (group * kPairStride) + row;
      return row_count;
    });
  } else {
    // The groups with the lowest bounds give each row k exact distances, from which the thresholds
    // follow. For k > 2, the k-th distance within a single block would be too loose.
    const Index seed_count =
        groups.unit_indices == nullptr ? k : (k <= 2 ? 1 : 2 + (k / kBlockUnits));
    for (Index seed = 0; seed < seed_count && seed < groups.group_count; ++seed) {
      pop_min_bounds(lower_bounds->bounds, groups.group_count, row_count, queue.pairs);
      flush(row_count, seed * kBlockUnits >= k);
    }
    alignas(64) float thresholds[kTileRows]{};
    for (Index row = 0; row < row_count; ++row)
      thresholds[row] =
          static_cast<float>(SortKeys<T>::get_distance(queue.best[((row + 1) * k) - 1]));
    lower_bounds->compute_thresholds(lower_bounds->context, thresholds);
    for (Index row = row_count; row < kTileRows; ++row) thresholds[row] = __builtin_nanf("");
    flush_groups(kGroupsPerScan, [&](std::int32_t first, std::int32_t* out) {
      return list_candidate_pairs(lower_bounds->bounds, thresholds, first, groups.group_count, out);
    });
  }
  for (Index i = 0; i < row_count * k; ++i) query.units[i] = SortKeys<T>::get_unit(queue.best[i]);
  for (Index i = 0; i < row_count * k; ++i)
    query.distances[i] = SortKeys<T>::get_distance(queue.best[i]);
  return evaluated_count;
}

template <class T>
Index select_exact_top_k(const DistanceParameters<T>& distance_parameters,
                         const UnitGroups<T>& groups, const TopKQuery<T>& query,
                         const LowerBounds* lower_bounds) {
  return query.k == 1 ? select_top_k<1>(distance_parameters, groups, query, lower_bounds)
                      : select_top_k<0>(distance_parameters, groups, query, lower_bounds);
}

}  // namespace
}  // namespace somforge::kernels
