#pragma once

// The kernels for sparse rows. Declares data only, as kernel_table.hpp does.

#include "somforge/types.hpp"

namespace somforge::kernels {

inline constexpr int kPanelUnits =
    32;  // Units per panel. Their values of one feature are contiguous.

// Scores CSR rows against one panel: score[u] = bias[u] + factor[u] * dot(row, unit u).
template <class T>
struct PanelScoreArguments {
  const T* panel;  // (feature, kPanelUnits)
  const T* bias;
  const T* factor;
  const std::int32_t* starts;
  const std::int32_t* columns;
  const T* values;
  Index row_count;
  T* scores;  // Output: kPanelUnits values per row, with row stride score_stride.
  Index score_stride;
  T* lane_minima;  // (row, kPanelUnits): the running minimum of each lane over all panels.
};

template <class T>
struct SparseKernelTable {
  // panel[j][u] = units[u][j], and 0 for NaN and for u >= count.
  void (*pack_panel)(const T* units, Index count, Index feature_count, T* panel);
  // out[u] = sum_j squared_scales[j] * panel[j][u]^2.
  void (*compute_panel_norms)(const T* panel, Index feature_count, const double* squared_scales,
                              double* out);
  void (*score_panel)(const PanelScoreArguments<T>&);
};

}  // namespace somforge::kernels
