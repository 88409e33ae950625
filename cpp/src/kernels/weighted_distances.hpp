#pragma once

// Exact search and online updates for rows with value weights. The search skips each block whose
// bounding box is farther than the row's current k-th nearest unit.

#include "kernels/exact_distances.hpp"

namespace somforge::kernels {
namespace {

template <class T>
SOMFORGE_INLINE void store_narrowed(T* destination, Vector<double> value, Index count) {
  if constexpr (sizeof(T) == 4) store_partial(destination, narrow_to_float(value, value), count);
  if constexpr (sizeof(T) == 8) store_partial(destination, value, count);
}

template <class T>
Index mask_weighted_values(T* values, double* weights, Index count) {
  using V = Vector<double>;
  constexpr unsigned kAllLanes = (1U << kLanes<double>)-1;
  const V max_finite = splat(kMaxFinite<double>);
  for (Index i = 0; i < count; i += kLanes<double>) {
    const Index width = count - i < kLanes<double> ? count - i : kLanes<double>;
    const V x = widen_to_double(load_partial(values + i, width));
    const V weight = load_partial(weights + i, width);
    const unsigned is_zero = compare_less_equal(abs(weight), V{});
    const unsigned is_valid =
        compare_less_equal(V{}, weight) & compare_less_equal(weight, max_finite);
    const unsigned is_finite = compare_less_equal(abs(x), max_finite);
    if ((is_valid & is_finite & ~is_zero) == kAllLanes) continue;
    const unsigned is_missing = ~compare_less_equal(x, x);
    const unsigned has_nan_weight = ~compare_less_equal(weight, weight);
    const unsigned is_accepted =
        is_zero | (is_valid & (is_finite | is_missing)) | (has_nan_weight & is_missing);
    if ((is_accepted & kAllLanes) != kAllLanes) return i;
    store_partial(weights + i, zero_where_nan(x, weight), width);
    store_narrowed(values + i, weight > 0 ? x : splat(__builtin_nan("")), width);
  }
  return count;
}

template <class T>
void compute_row_scales(const RowScaleArguments<T>& input) {
  using V = Vector<double>;
  const RowScaleArguments<T> arguments = input;
  const Index feature_count = arguments.feature_count;
  for (Index row = 0; row < arguments.row_count; ++row) {
    const double* weights = arguments.weights + (row * feature_count);
    V largest{};
    V present{};
    for (Index j = 0; j < feature_count; j += kLanes<double>) {
      const V weight = load_partial(weights + j, feature_count - j) *
                       load_partial(arguments.active_mask + j, feature_count - j);
      largest = max(weight, largest);
      present += weight > 0 ? splat(1.0) : V{};
    }
    const double max_root = __builtin_sqrt(-reduce_min(-largest)[0]);
    const double inverse_root = max_root > 0 ? 1 / max_root : 0;
    arguments.max_roots[row] = max_root;
    arguments.present_counts[row] = reduce_lanes(present, [](V a, V b) { return a + b; })[0];
    for (Index j = 0; j < feature_count; j += kLanes<double>) {
      const Index width = feature_count - j < kLanes<double> ? feature_count - j : kLanes<double>;
      const V weight =
          load_partial(weights + j, width) * load_partial(arguments.active_mask + j, width);
      const V scale =
          sqrt(weight) * inverse_root * load_partial(arguments.feature_scale + j, width);
      store_narrowed(arguments.scales + (row * feature_count) + j, scale, width);
    }
  }
}

// bounds[box] = the distance from `row` to the nearest point of each box in one group.
template <class T>
SOMFORGE_INLINE void compute_weighted_box_distances(const T* boxes, Index feature_count,
                                                    const T* row, const T* scale, T* bounds) {
  constexpr int kVectors = 2;
  // The bound and the exact distance may be rounded differently, by one epsilon per term.
  const T margin =
      1 - (static_cast<T>(2 * (feature_count + 2)) * std::numeric_limits<T>::epsilon());
  for (int first = 0; first < kGroupBoxes; first += kVectors * kLanes<T>) {
    Vector<T> sums[kVectors]{};
    for (Index j = 0; j < feature_count; ++j) {
      const Vector<T> x = splat(row[j]);
      SOMFORGE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const T* low = boxes + (2 * j * kGroupBoxes) + first + (v * kLanes<T>);
        const Vector<T> term = (x - min(max(x, load(low)), load(low + kGroupBoxes))) * scale[j];
        sums[v] += term * term;
      }
    }
    SOMFORGE_UNROLL
    for (int v = 0; v < kVectors; ++v) store(bounds + first + (v * kLanes<T>), sums[v] * margin);
  }
}

// The k nearest units of one row.
template <class T>
class WeightedRowSearch {
 public:
  // Independent sums that hide the FMA latency.
  static constexpr int kBatch = kBlockVectors<T> < 4 ? 4 / kBlockVectors<T> : 1;

  WeightedRowSearch(const WeightedTopKArguments<T>& arguments, Index row, Index bound_stride)
      : arguments_(arguments),
        row_(arguments.rows + (row * arguments.feature_count)),
        scale_(arguments.scales + (row * arguments.feature_count)),
        units_(arguments.units + (row * arguments.k)),
        distances_(arguments.distances + (row * arguments.k)),
        bounds_(arguments.bounds + (row * bound_stride)) {}

  // Evaluates the block with the least bound, which usually gives a tight threshold.
  SOMFORGE_INLINE void search_nearest_block() {
    for (Index i = 0; i < arguments_.k; ++i) {
      units_[i] = kNoUnit;
      distances_[i] = kInfinity<T>;
    }
    Vector<T> least = splat(kInfinity<T>);
    for (Index block = 0; block < arguments_.block_count; block += kLanes<T>)
      least = min(load(bounds_ + block), least);
    least = reduce_min(least);
    for (Index block = 0; block < arguments_.block_count; block += kLanes<T>) {
      if (const unsigned bits = compare_less_equal(load(bounds_ + block), least)) {
        const Index nearest = block + __builtin_ctz(bits);
        evaluate_blocks<1>(&nearest, 1);
        bounds_[nearest] = static_cast<T>(__builtin_nan(""));  // No comparison selects it again.
        return;
      }
    }
  }

  // Evaluates the blocks in [first, last) that their bounds do not exclude.
  SOMFORGE_INLINE void search_blocks(Index first, Index last) {
    Index pending[kBatch];
    int pending_count = 0;
    for (Index offset = first; offset < last; offset += kLanes<T>) {
      unsigned bits = compare_less_equal(load(bounds_ + offset), splat(get_threshold()));
      for (; bits != 0 && offset + __builtin_ctz(bits) < last; bits &= bits - 1) {
        pending[pending_count++] = offset + __builtin_ctz(bits);
        if (pending_count < kBatch) continue;
        evaluate_blocks<kBatch>(pending, kBatch);
        pending_count = 0;
      }
    }
    if (pending_count > 0) evaluate_blocks<kBatch>(pending, pending_count);
  }

 private:
  [[nodiscard]] SOMFORGE_INLINE T get_threshold() const { return distances_[arguments_.k - 1]; }

  // Requires 1 <= count <= kCapacity.
  template <int kCapacity>
  SOMFORGE_INLINE void evaluate_blocks(const Index* block_indices, int count) {
    constexpr Index kFeaturesPerCheck = 32;
    const Index feature_count = arguments_.feature_count;
    const T* blocks[kCapacity];
    SOMFORGE_UNROLL
    for (int b = 0; b < kCapacity; ++b)
      blocks[b] =
          arguments_.blocks + (block_indices[b < count ? b : 0] * feature_count * kBlockUnits);
    Vector<T> sums[kCapacity * kBlockVectors<T>]{};
    Vector<T> least{};
    for (Index j = 0; j < feature_count;) {
      const Index end =
          j + kFeaturesPerCheck < feature_count ? j + kFeaturesPerCheck : feature_count;
      for (; j < end; ++j) {
        SOMFORGE_UNROLL
        for (int v = 0; v < kCapacity * kBlockVectors<T>; ++v) {
          const T* values = blocks[v / kBlockVectors<T>] + (j * kBlockUnits);
          const Vector<T> term =
              (row_[j] - load(values + (v % kBlockVectors<T> * kLanes<T>))) * scale_[j];
          sums[v] += term * term;
        }
      }
      // A partial sum is a lower bound too.
      least = splat(kInfinity<T>);
      SOMFORGE_UNROLL
      for (const Vector<T>& sum : sums) least = min(sum, least);
      if (compare_less_equal(least, splat(get_threshold())) == 0) return;
    }
    const Vector<T> limit = arguments_.k == 1 ? reduce_min(least) : splat(kInfinity<T>);
    T distances[kCapacity * kBlockUnits];
    SOMFORGE_UNROLL
    for (int v = 0; v < kCapacity * kBlockVectors<T>; ++v)
      store(distances + (v * kLanes<T>), sums[v]);
    for (int offset = 0; offset < count * kBlockUnits; offset += kLanes<T>) {
      const std::int32_t* unit_indices = arguments_.unit_indices +
                                         (block_indices[offset / kBlockUnits] * kBlockUnits) +
                                         (offset % kBlockUnits);
      unsigned bits =
          compare_less_equal(load(distances + offset), min(splat(get_threshold()), limit));
      for (; bits != 0; bits &= bits - 1)
        insert(unit_indices[__builtin_ctz(bits)], distances[offset + __builtin_ctz(bits)]);
    }
  }

  // Keeps the results sorted by (distance, unit).
  SOMFORGE_INLINE void insert(Index unit, T distance) {
    const auto precedes = [&](Index i) {
      return distance < distances_[i] || (distance == distances_[i] && unit < units_[i]);
    };
    Index i = arguments_.k - 1;
    if (unit == kNoUnit || !precedes(i)) return;
    for (; i > 0 && precedes(i - 1); --i) {
      units_[i] = units_[i - 1];
      distances_[i] = distances_[i - 1];
    }
    units_[i] = unit;
    distances_[i] = distance;
  }

  const WeightedTopKArguments<T>& arguments_;
  const T* row_;
  const T* scale_;
  Index* units_;
  T* distances_;
  T* bounds_;
};

// The loops over rows are innermost, so that boxes and blocks are reused while they are in cache.
template <class T>
void select_weighted_top_k(const WeightedTopKArguments<T>& input) {
  const WeightedTopKArguments<T> arguments = input;
  const Index feature_count = arguments.feature_count;
  const Index stride = (arguments.block_count + kGroupBoxes - 1) / kGroupBoxes * kGroupBoxes;
  for (Index first = 0; first < stride; first += kGroupBoxes) {
    for (Index row = 0; row < arguments.row_count; ++row) {
      compute_weighted_box_distances(arguments.boxes + (2 * first * feature_count), feature_count,
                                     arguments.rows + (row * feature_count),
                                     arguments.scales + (row * feature_count),
                                     arguments.bounds + (row * stride) + first);
    }
  }
  for (Index row = 0; row < arguments.row_count; ++row)
    WeightedRowSearch<T>(arguments, row, stride).search_nearest_block();
  constexpr Index kCachedBytes = Index{1} << 18;
  const Index chunk_size =
      kLanes<T> * (1 + (kCachedBytes / (feature_count * kBlockUnits * SOMFORGE_VECTOR_BYTES)));
  for (Index first = 0; first < arguments.block_count; first += chunk_size) {
    const Index last =
        first + chunk_size < arguments.block_count ? first + chunk_size : arguments.block_count;
    for (Index row = 0; row < arguments.row_count; ++row)
      WeightedRowSearch<T>(arguments, row, stride).search_blocks(first, last);
  }
}

template <class T>
void update_weighted_blocks(T* blocks, Index block_count, Index feature_count, const T* row,
                            const T* rates, const T* influence) {
  for (Index unit = 0; unit < block_count * kBlockUnits; unit += kLanes<T>) {
    const Vector<T> h = load(influence + unit);
    if (compare_less_equal(h, Vector<T>{}) == (1U << kLanes<T>)-1) continue;
    T* values = blocks + (unit / kBlockUnits * kBlockUnits * feature_count) + (unit % kBlockUnits);
    for (Index j = 0; j < feature_count; ++j, values += kBlockUnits) {
      if (rates[j] > 0) store(values, load(values) + (h * rates[j] * (row[j] - load(values))));
    }
  }
}

template <class T>
constexpr WeightedKernelTable<T> kWeightedTable = {
    .mask_values = mask_weighted_values<T>,
    .compute_row_scales = compute_row_scales<T>,
    .select_top_k = select_weighted_top_k<T>,
    .update_blocks = update_weighted_blocks<T>,
};

}  // namespace
}  // namespace somforge::kernels
