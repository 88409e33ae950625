#pragma once

// Reductions over rows: sums per unit, statistics per feature, and matrix products.

#include "kernels/simd.hpp"

namespace somforge::kernels {
namespace {

template <class T, bool kHasMissing, bool kPrefetch>
SOMFORGE_INLINE void scatter_add_rows_with(const ScatterAddArguments<T> arguments) {
  constexpr int kWidth = kLanes<double>;
  const Index feature_count = arguments.feature_count;
  for (Index i = 0; i < arguments.count; ++i) {
    const Index row = arguments.row_indices[i];
    const Index offset = arguments.units[row] * feature_count;
    const T* x = arguments.rows + (row * feature_count);
    const double weight = arguments.weights != nullptr ? arguments.weights[row] : 1.0;
    const double factor = arguments.factors != nullptr ? weight * arguments.factors[row] : weight;
    arguments.counts[arguments.units[row]] += weight;
    // The sums of wide rows exceed the L2 cache, and the hardware cannot predict the next unit.
    const Index next_row = arguments.row_indices[i + 1 < arguments.count ? i + 1 : i];
    const double* next_sums = arguments.sums + (arguments.units[next_row] * feature_count);
    const T* next_x = arguments.rows + (next_row * feature_count);
    Index j = 0;
    for (; j + kWidth <= feature_count; j += kWidth) {
      if constexpr (kPrefetch) {
        __builtin_prefetch(next_sums + j, 1);
        __builtin_prefetch(next_x + j);
      }
      Vector<double> value = widen_to_double(load_partial(x + j, kWidth));
      if constexpr (kHasMissing) {
        store(arguments.present + offset + j,
              load(arguments.present + offset + j) + zero_where_nan(value, splat(weight)));
        value = zero_where_nan(value, value);
      }
      store(arguments.sums + offset + j, load(arguments.sums + offset + j) + (value * factor));
    }
    // The tail is scalar, because a masked store would stall the next load from the same unit.
    _Pragma("GCC unroll 7") for (int tail = 0; tail < kWidth - 1; ++tail, ++j) {
      if (j == feature_count) break;
      const bool has_missing = kHasMissing && __builtin_isnan(x[j]);
      if constexpr (kHasMissing) arguments.present[offset + j] += has_missing ? 0.0 : weight;
      arguments.sums[offset + j] += (has_missing ? 0.0 : x[j]) * factor;
    }
  }
}

template <class T>
void scatter_add_rows(const ScatterAddArguments<T>& arguments) {
  if (arguments.present != nullptr) {
    scatter_add_rows_with<T, true, false>(arguments);
  } else if (arguments.feature_count > 64) {
    scatter_add_rows_with<T, false, true>(arguments);
  } else {
    scatter_add_rows_with<T, false, false>(arguments);
  }
}

// `value_weights` is null, or has the shape of `rows`, whose values of weight 0 must then be NaN.
template <class T>
void compute_column_statistics(const T* rows, Index count, Index feature_count,
                               const double* weights, const double* value_weights,
                               const ColumnStatistics& out) {
  using V = Vector<double>;
  for (Index j = 0; j < feature_count; j += kLanes<double>) {
    const Index width = feature_count - j < kLanes<double> ? feature_count - j : kLanes<double>;
    const auto for_each_row = [&](auto add) {
      for (Index row = 0, offset = j; row < count; ++row, offset += feature_count) {
        const double row_weight = weights != nullptr ? weights[row] : 1.0;
        if (row_weight == 0) continue;
        V weight = splat(row_weight);
        if (value_weights != nullptr) weight *= load_partial(value_weights + offset, width);
        add(widen_to_double(load_partial(rows + offset, width)), weight);
      }
    };
    V low = splat(kInfinity<double>);
    V high = -low;
    V present{};
    V sum{};
    for_each_row([&](V x, V weight) {
      low = min(x, low);
      high = max(x, high);
      present += zero_where_nan(x, weight);
      sum += zero_where_nan(x, x * weight);
    });
    // Deviations are divided by half the range, so that their squares cannot overflow or underflow.
    const V mean = min(max(sum / present, low), high);
    const V half_range = max((high * 0.5) - (low * 0.5), splat(0x1p-1000));
    const V inverse_half_range = 1.0 / half_range;
    V differences{};
    V squares{};
    for_each_row([&](V x, V weight) {
      const V difference = (x - mean) * inverse_half_range;
      differences += zero_where_nan(x, difference * weight);
      squares += zero_where_nan(x, difference * difference * weight);
    });
    const V mean_error = differences / present;
    const V deviation = sqrt((squares / present) - (mean_error * mean_error)) * half_range;
    const V mean_offset = (mean - low) + (mean_error * half_range);
    store_partial(out.low + j, low, width);
    store_partial(out.high + j, high, width);
    store_partial(out.weight + j, present, width);
    store_partial(out.sum + j, sum, width);
    store_partial(out.deviation + j, zero_where_nan(deviation, deviation), width);
    store_partial(out.mean_offset + j, zero_where_nan(mean_offset, mean_offset), width);
  }
}

inline constexpr int kProductRows = kRegisterCount == 32 ? 8 : 5;

// Computes kProductRows rows of the product from column `col`: kVectors vectors, or up to the last
// column if kPartialWidth.
template <int kVectors, bool kPartialWidth, class T>
SOMFORGE_INLINE void multiply_block(const MatmulArguments<T>& arguments, Index row, Index col) {
  const Index last_row = arguments.row_count - 1;
  const T* left[kProductRows];
  SOMFORGE_UNROLL
  for (int r = 0; r < kProductRows; ++r) {
    left[r] =
        arguments.left + ((row + r < last_row ? row + r : last_row) * arguments.left_row_stride);
  }
  const auto get_lane_count = [&](int v) {
    return kPartialWidth ? arguments.col_count - col - (v * kLanes<T>) : kLanes<T>;
  };
  const auto load_columns = [&](const T* source, int v) {
    return kPartialWidth ? load_partial(source + (v * kLanes<T>), get_lane_count(v))
                         : load(source + (v * kLanes<T>));
  };
  Vector<T> sums[kProductRows][kVectors]{};
  for (Index p = 0; p < arguments.depth; ++p) {
    Vector<T> right[kVectors];
    SOMFORGE_UNROLL
    for (int v = 0; v < kVectors; ++v)
      right[v] = load_columns(arguments.right + (p * arguments.right_stride) + col, v);
    SOMFORGE_UNROLL
    for (int r = 0; r < kProductRows; ++r) {
      const T factor = left[r][p * arguments.left_depth_stride];
      SOMFORGE_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] += right[v] * factor;
    }
  }
  SOMFORGE_UNROLL
  for (int r = 0; r < kProductRows; ++r) {
    if (row + r > last_row) break;
    T* out = arguments.out + ((row + r) * arguments.out_stride) + col;
    SOMFORGE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store_partial(out + (v * kLanes<T>),
                    arguments.accumulate ? load_columns(out, v) + sums[r][v] : sums[r][v],
                    get_lane_count(v));
    }
  }
}

template <class T>
void multiply(const MatmulArguments<T>& product) {
  const MatmulArguments<T> arguments = product;
  for (Index col = 0; col < arguments.col_count; col += 2 * kLanes<T>) {
    for (Index row = 0; row < arguments.row_count; row += kProductRows) {
      if (arguments.col_count - col >= 2 * kLanes<T>) {
        multiply_block<2, false>(arguments, row, col);
      } else if (arguments.col_count - col > kLanes<T>) {
        multiply_block<2, true>(arguments, row, col);
      } else {
        multiply_block<1, true>(arguments, row, col);
      }
    }
  }
}

}  // namespace
}  // namespace somforge::kernels
