#pragma once

// Products of sparse rows with a codebook. Each SIMD lane holds a unit, so the cost is one
// multiply-add per stored value and vector of units.

#include "kernels/simd.hpp"
#include "kernels/sparse_kernel_table.hpp"

namespace somforge::kernels {
namespace {

template <class T>
void pack_panel(const T* units, Index count, Index feature_count, T* panel) {
  constexpr int kSide = kLanes<T>;
  for (Index j = 0; j < feature_count; j += kSide) {
    const Index width = feature_count - j < kSide ? feature_count - j : kSide;
    for (Index first = 0; first < kPanelUnits; first += kSide) {
      Vector<T> matrix[kSide];
      SOMFORGE_UNROLL
      for (int i = 0; i < kSide; ++i) {
        const Index unit = first + i;
        matrix[i] =
            unit < count ? load_partial(units + (unit * feature_count) + j, width) : Vector<T>{};
        matrix[i] = zero_where_nan(matrix[i], matrix[i]);
      }
      T* out = panel + (j * kPanelUnits) + first;
      if constexpr (sizeof(T) == 4) {
        transpose(matrix);
        SOMFORGE_UNROLL
        for (int i = 0; i < kSide; ++i) {
          if (i < width) store(out + (Index{i} * kPanelUnits), matrix[i]);
        }
      } else {
        for (Index i = 0; i < width; ++i) {
          SOMFORGE_UNROLL
          for (int lane = 0; lane < kSide; ++lane) out[(i * kPanelUnits) + lane] = matrix[lane][i];
        }
      }
    }
  }
}

template <class T>
void compute_panel_norms(const T* panel, Index feature_count, const double* squared_scales,
                         double* out) {
  constexpr Index kWidth = kLanes<double>;
  // Chunked summation limits the growth of the rounding error with `feature_count`.
  constexpr Index kChunkSize = 256;
  Vector<double> totals[kPanelUnits / kWidth]{};
  for (Index first = 0; first < feature_count; first += kChunkSize) {
    Vector<double> sums[kPanelUnits / kWidth]{};
    for (Index j = first; j < first + kChunkSize && j < feature_count; ++j) {
      SOMFORGE_UNROLL
      for (Index v = 0; v < kPanelUnits / kWidth; ++v) {
        const Vector<double> w =
            widen_to_double(load_partial(panel + (j * kPanelUnits) + (v * kWidth), kWidth));
        sums[v] += w * squared_scales[j] * w;
      }
    }
    for (Index v = 0; v < kPanelUnits / kWidth; ++v) totals[v] += sums[v];
  }
  for (Index v = 0; v < kPanelUnits / kWidth; ++v) store(out + (v * kWidth), totals[v]);
}

template <class T>
void score_panel(const PanelScoreArguments<T>& scores) {
  constexpr Index kWidth = kLanes<T>;
  constexpr Index kVectors = kPanelUnits / kWidth;
  const PanelScoreArguments<T> arguments = scores;
  for (Index row = 0; row < arguments.row_count; ++row) {
    Vector<T> sums[kVectors]{};
    const auto compute_term = [&](Index i, Index v) {
      return load(arguments.panel + (Index{arguments.columns[i]} * kPanelUnits) + (v * kWidth)) *
             arguments.values[i];
    };
    // Four terms per iteration shorten the dependency chain of `sums`.
    Index i = arguments.starts[row];
    for (const Index end = arguments.starts[row + 1]; i + 4 <= end; i += 4) {
      SOMFORGE_UNROLL
      for (Index v = 0; v < kVectors; ++v)
        sums[v] += compute_term(i, v) + compute_term(i + 1, v) + compute_term(i + 2, v) +
                   compute_term(i + 3, v);
    }
    for (; i < arguments.starts[row + 1]; ++i) {
      SOMFORGE_UNROLL
      for (Index v = 0; v < kVectors; ++v) sums[v] += compute_term(i, v);
    }
    SOMFORGE_UNROLL
    for (Index v = 0; v < kVectors; ++v) {
      const Index offset = v * kWidth;
      const Vector<T> score =
          load(arguments.bias + offset) + (load(arguments.factor + offset) * sums[v]);
      store(arguments.scores + (row * arguments.score_stride) + offset, score);
      T* lane_minimum = arguments.lane_minima + (row * kPanelUnits) + offset;
      store(lane_minimum, min(score, load(lane_minimum)));
    }
  }
}

template <class T>
constexpr SparseKernelTable<T> kSparseTable = {
    .pack_panel = pack_panel<T>,
    .compute_panel_norms = compute_panel_norms<T>,
    .score_panel = score_panel<T>,
};

}  // namespace
}  // namespace somforge::kernels
