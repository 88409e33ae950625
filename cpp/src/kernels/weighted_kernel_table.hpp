#pragma once

// The kernels for rows with value weights. Declares data only, as kernel_table.hpp does.

#include "somforge/types.hpp"

namespace somforge::kernels {

inline constexpr int kGroupBoxes =
    32;  // Bounding boxes whose limits of one feature are contiguous.

// Finds the k units of least sum_j (scales[row][j] (rows[row][j] - unit[j]))^2. No input is NaN.
template <class T>
struct WeightedTopKArguments {
  Index feature_count;
  Index block_count;
  const T* blocks;                   // (block, feature, kBlockUnits)
  const std::int32_t* unit_indices;  // (block, kBlockUnits), with kNoUnit for padding.
  // (group, feature, {low, high}, kGroupBoxes): the bounding box of each block. Padding repeats the
  // last box.
  const T* boxes;
  Index row_count;
  const T* rows;    // (row_count, features)
  const T* scales;  // (row_count, features)
  Index k;
  Index* units;  // Output (row_count, k), nearest first. kNoUnit if the distance overflows.
  T* distances;  // Output (row_count, k).
  T* bounds;     // Scratch: block_count values per row, rounded up to whole groups.
};

// scales[row][j] = feature_scale[j] * sqrt(weights[row][j] / m), where m is the row's largest
// weight among the active features.
template <class T>
struct RowScaleArguments {
  Index feature_count;
  const double* feature_scale;
  const double* active_mask;  // (features): 1 or 0.
  Index row_count;
  const double* weights;   // (row_count, features)
  T* scales;               // Output (row_count, features). 0 if no active weight is positive.
  double* max_roots;       // Output (row_count): sqrt(m).
  double* present_counts;  // Output (row_count): the number of positive active weights.
};

template <class T>
struct WeightedKernelTable {
  // Sets both a value to NaN and its weight to 0 if either is. Returns `count`, or the index of a
  // SIMD vector with an invalid weight or infinite value, from which on nothing has changed.
  Index (*mask_values)(T* values, double* weights, Index count);
  void (*compute_row_scales)(const RowScaleArguments<T>&);
  void (*select_top_k)(const WeightedTopKArguments<T>&);
  // blocks[b][j][u] += influence[b][u] * rates[j] * (row[j] - blocks[b][j][u]), if rates[j] > 0.
  void (*update_blocks)(T* blocks, Index block_count, Index feature_count, const T* row,
                        const T* rates, const T* influence);
};

}  // namespace somforge::kernels
