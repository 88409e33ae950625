#pragma once

// Float32 lower bounds for a tile of rows. Each SIMD lane holds a row, so no horizontal reduction
// is needed.

#include "kernels/simd.hpp"

namespace somforge::kernels {
namespace {

// The number of row vectors held in registers.
inline constexpr int kRowVectors = 3;
inline constexpr int kRowsPerPass = kRowVectors * kLanes<float>;
static_assert(kTileRows % kRowsPerPass == 0);

// Loads up to kLanes<float> values of (x - center) * scale * factor, computed in T and then rounded
// to float.
template <class T>
SOMFORGE_INLINE Vector<float> load_centered(const T* x, const T* center, const T* scale,
                                            Index count, T factor = 1) {
  const auto load_part = [&](Index offset) {
    const Index remaining = count > offset ? count - offset : 0;
    return (load_partial(x + offset, remaining) - load_partial(center + offset, remaining)) *
           load_partial(scale + offset, remaining) * factor;
  };
  if constexpr (sizeof(T) == 4) return load_part(0);
  if constexpr (sizeof(T) == 8) return narrow_to_float(load_part(0), load_part(kLanes<T>));
}

template <class T>
float center_unit(const T* unit, Index feature_count, const T* center, const T* scale, T factor,
                  float* out) {
  Vector<float> norm{};
  for (Index j = 0; j < feature_count; j += kLanes<float>) {
    Vector<float> value = load_centered(unit + j, center + j, scale + j, feature_count - j, factor);
    value = zero_where_nan(value, value);
    store_partial(out + j, value, feature_count - j);
    norm += value * value;
  }
  return reduce_lanes(norm, [](Vector<float> a, Vector<float> b) { return a + b; })[0];
}

template <class T>
void pack_tile(const T* rows, Index count, Index feature_count, const T* center, const T* scale,
               float* tile) {
  for (Index first = 0; first < kTileRows; first += kLanes<float>) {
    store_transposed(tile + first, kTileRows, feature_count, [&](int r, Index j) {
      const T* row = first + r < count ? rows + ((first + r) * feature_count) : center;
      return load_centered(row + j, center + j, scale + j, feature_count - j);
    });
  }
}

inline void compute_squared_norms(const float* tile, Index feature_count, float* out) {
  constexpr int kVectors = kTileRows / kLanes<float>;
  Vector<float> sums[kVectors]{};
  for (Index j = 0; j < feature_count; ++j) {
    SOMFORGE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector<float> x = load(tile + (j * kTileRows) + (v * kLanes<float>));
      sums[v] += x * x;
    }
  }
  std::memcpy(out, sums, sizeof sums);
}

inline void append_presence_mask(float* tile, Index feature_count) {
  const Index size = feature_count * kTileRows;
  for (Index i = 0; i < size; i += kLanes<float>) {
    const Vector<float> x = load(tile + i);
    store(tile + i, zero_where_nan(x, x));
    store(tile + size + i, zero_where_nan(x, splat(1.0F)));
  }
}

// Limited by the register count. The AVX2 int8 product needs two temporary registers.
template <class T>
inline constexpr int kUnitsPerPass = kRegisterCount == 32 ? 8 : (std::is_same_v<T, float> ? 4 : 2);

template <class T>
using ProductBlock = Vector<T>[kUnitsPerPass<T>][kRowVectors];

// Adds `count` product terms to `sums`. The row stride of `vectors` is `term_count`.
template <class T>
SOMFORGE_INLINE void accumulate_products(const T* tile, Index count, const T* vectors,
                                         Index term_count, ProductBlock<T>& sums) {
  Index j = 0;
  do {
    Vector<T> x[kRowVectors];
    SOMFORGE_UNROLL
    for (int v = 0; v < kRowVectors; ++v) x[v] = load(tile + (j * kTileRows) + (v * kLanes<T>));
    SOMFORGE_UNROLL
    for (int u = 0; u < kUnitsPerPass<T>; ++u) {
      const Vector<T> w = splat(vectors[(u * term_count) + j]);
      SOMFORGE_UNROLL
      for (int v = 0; v < kRowVectors; ++v) sums[u][v] = add_product(sums[u][v], x[v], w);
    }
  } while (++j < count);
}

// Adds the terms [begin, end). If begin > 0, `out` holds the sums of the earlier terms.
template <bool kReduceByBlock, class T>
[[gnu::noinline]] void compute_products_range(const T* tile, Index begin, Index end,
                                              Index term_count, const T* vectors, const T* bias,
                                              Index count, float* out) {
  for (Index first = 0; first < count; first += kUnitsPerPass<T>) {
    for (int row = 0; row < kTileRows; row += kRowsPerPass) {
      ProductBlock<T> sums;
      SOMFORGE_UNROLL
      for (int u = 0; u < kUnitsPerPass<T>; ++u) {
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v) {
          sums[u][v] = splat(bias[first + u]);
          if constexpr (!kReduceByBlock && std::is_same_v<T, float>) {
            if (begin > 0)
              sums[u][v] = load(out + ((first + u) * kTileRows) + row + (v * kLanes<T>));
          }
        }
      }
      accumulate_products(tile + (begin * kTileRows) + row, end - begin,
                          vectors + (first * term_count) + begin, term_count, sums);
      SOMFORGE_UNROLL
      for (int v = 0; v < kRowVectors; ++v) {
        float* destination = out + ((kReduceByBlock ? first / kBlockUnits : first) * kTileRows) +
                             row + (v * kLanes<T>);
        Vector<T> minimum = sums[0][v];
        SOMFORGE_UNROLL
        for (int u = 0; u < kUnitsPerPass<T>; ++u) {
          if constexpr (!kReduceByBlock)
            store(destination + (u * kTileRows),
                  __builtin_convertvector(sums[u][v], Vector<float>));
          if (u > 0) minimum = min(minimum, sums[u][v]);
        }
        if constexpr (kReduceByBlock) {
          // The block minimum is kept in memory because no register is free.
          const auto bound = __builtin_convertvector(minimum, Vector<float>);
          store(destination, first % kBlockUnits == 0 ? bound : min(bound, load(destination)));
        }
      }
    }
  }
}

template <class T>
void compute_products(const T* tile, Index term_count, const T* vectors, const T* bias, Index count,
                      bool reduce_by_block, float* out) {
  // A chunk of a wide tile stays in cache while it is multiplied with all vectors.
  constexpr Index kChunkSize = 1024;
  const Index chunk_size = !reduce_by_block && std::is_same_v<T, float> ? kChunkSize : term_count;
  for (Index begin = 0; begin < term_count; begin += chunk_size) {
    const Index end = begin + chunk_size < term_count ? begin + chunk_size : term_count;
    (reduce_by_block ? compute_products_range<true, T>
                     : compute_products_range<false, T>)(tile, begin, end, term_count, vectors,
                                                         bias, count, out);
  }
}

// `count` must be a multiple of 4.
template <Metric kMetric>
void compute_box_distances_with(const float* tile, Index feature_count, const float* boxes,
                                Index count, float* out) {
  constexpr int kBoxes = kRegisterCount / 8;
  for (Index first = 0; first < count; first += kBoxes) {
    for (int row = 0; row < kTileRows; row += kRowsPerPass) {
      Vector<float> sums[kBoxes][kRowVectors]{};
      for (Index j = 0; j < feature_count; ++j) {
        SOMFORGE_UNROLL
        for (int b = 0; b < kBoxes; ++b) {
          const float* limits = boxes + (2 * (((first + b) * feature_count) + j));
          SOMFORGE_UNROLL
          for (int v = 0; v < kRowVectors; ++v) {
            const Vector<float> x = load(tile + (j * kTileRows) + row + (v * kLanes<float>));
            const Vector<float> difference = x - min(max(x, splat(limits[0])), splat(limits[1]));
            if constexpr (kMetric == Metric::kEuclidean) sums[b][v] += difference * difference;
            if constexpr (kMetric == Metric::kManhattan) sums[b][v] += abs(difference);
            if constexpr (kMetric == Metric::kChebyshev)
              sums[b][v] = max(abs(difference), sums[b][v]);
          }
        }
      }
      SOMFORGE_UNROLL
      for (int b = 0; b < kBoxes; ++b) {
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v) {
          store(out + ((first + b) * kTileRows) + row + (v * kLanes<float>), sums[b][v]);
        }
      }
    }
  }
}

inline void compute_box_distances(Metric metric, const float* tile, Index feature_count,
                                  const float* boxes, Index count, float* out) {
  auto* function = compute_box_distances_with<Metric::kEuclidean>;
  if (metric == Metric::kManhattan) function = compute_box_distances_with<Metric::kManhattan>;
  if (metric == Metric::kChebyshev) function = compute_box_distances_with<Metric::kChebyshev>;
  function(tile, feature_count, boxes, count, out);
}

}  // namespace
}  // namespace somforge::kernels
