#pragma once

// The function table that each instruction set implements, and its argument structs. This header
// declares data only: an inline function here would be compiled once per instruction set, and the
// linker could select a copy that the processor cannot run.

#include "kernels/sparse_kernel_table.hpp"
#include "kernels/weighted_kernel_table.hpp"
#include "somforge/types.hpp"

namespace somforge::kernels {

inline constexpr int kTileRows = 48;    // Rows that are filtered together, one per SIMD lane.
inline constexpr int kBlockUnits = 16;  // Units that share one lower bound, one per SIMD lane.
inline constexpr int kMaxTopK = 32;     // The largest k that select_exact_top_k accepts.

struct ValueRange {
  double max_abs;   // Ignores NaN.
  bool all_finite;  // No value is NaN or infinite.
};

// Selects the exact distance function. Kernels return Euclidean distances squared.
template <class T>
struct DistanceParameters {
  Metric metric;
  Index feature_count;
  const T* scale;  // (features)
  // Every scale is 1 and no value is NaN. False is always correct, and gives the same bits.
  bool use_fast_path;
};

// Units in groups: blocks with layout (block, feature, kBlockUnits), or row-major single units.
template <class T>
struct UnitGroups {
  const T* values;
  // (block, kBlockUnits), ascending within a block. Null for single units.
  const std::int32_t* unit_indices;
  Index group_count;
  Index unit_count;
};

// Contiguous rows, and the output arrays for the k nearest units of each, nearest first.
template <class T>
struct TopKQuery {
  const T* rows;
  Index row_count;
  Index k;
  Index* units;  // (row_count, k)
  T* distances;  // (row_count, k)
};

// A filter's output for one tile. `compute_thresholds` replaces each row's current k-th distance
// with the largest bound that a group can have if it contains a unit within that distance.
struct LowerBounds {
  float* bounds;  // (group, kTileRows)
  void (*compute_thresholds)(const void* context, float* distances);
  const void* context;
};

// Quantizes a tile: level = round((value - origin) * inverse_step), clamped to [0, max_level].
struct QuantizationParameters {
  const float* origin;  // (features)
  float inverse_step;
  std::int32_t* packed_int8;  // Output, (feature / 4, kTileRows): four levels per element.
  // Outputs per row. Each is a squared norm in quantization steps.
  float* clipping_error;  // Of the change made by clamping.
  float* rounding_error;  // Of the change made by rounding the clamped row.
  float* level_norms;     // Of the levels minus max_level / 2.
};

inline constexpr float kMaxWrappingDistance = 362;  // In quantization steps: 362^2 / 2 < 2^16.

// As KernelTable::compute_products with `reduce_by_block`, for a uint8 tile and int8 vectors.
struct Int8ProductArguments {
  const std::int32_t* packed_int8;  // From QuantizationParameters.
  const float* level_norms;         // From QuantizationParameters.
  Index feature_count;
  const std::int32_t* vectors;
  const std::int32_t* bias;
  Index count;

  // Sums modulo 2^16, which is faster but underestimates units beyond kMaxWrappingDistance.
  // Requires KernelTable::supports_wrapping and feature_count <= 64.
  bool use_wrapping;
  float* out;
};

inline constexpr int kChunkFeatures = 128;  // Features that share one quantization step.
inline constexpr int kChunkWords = kChunkFeatures / 4;
inline constexpr int kChunkLevelOffset = 90;  // Levels are in [-90, 90], and are stored plus this.
inline constexpr int kChunkUnitMultiple = 24;

// A tile in block floating point: each row has its own step in each chunk of features.
struct ChunkedTile {
  std::int32_t* packed_int8;  // (feature / 4, kTileRows): four offset levels per element.
  float* steps;               // (chunk, kTileRows)
  float* lengths;             // Per row: the length, and never less because of underflow.
  float* errors;              // Per row: the same for the change made by quantization.
};

// out[u][r] = bias[u] - errors[r] lengths[u] - lengths[r] errors[u] + dot(quantized row r,
// quantized unit u). Arrays are padded with zeros to `padded_count` units.
struct ChunkedProductArguments {
  ChunkedTile tile;
  Index feature_count;
  Index count;
  Index padded_count;          // A multiple of kChunkUnitMultiple.
  const std::int32_t* levels;  // (chunk, unit, kChunkWords), as int8 without the offset.
  // (chunk, unit, 2): the sums of the levels in bytes 0 and 1, and in bytes 2 and 3, of each word.
  const std::int16_t* level_sums;
  const float* steps;  // (chunk, unit)
  const float* lengths;
  const float* errors;
  const float* bias;
  float* out;
};

// out (rows, cols) = left (rows, depth) * right (depth, cols), plus `out` if `accumulate`.
template <class T>
struct MatmulArguments {
  const T* left;
  Index left_row_stride;
  Index left_depth_stride;
  const T* right;
  Index right_stride;
  T* out;
  Index out_stride;
  Index row_count;
  Index depth;
  Index col_count;
  bool accumulate;
};

// The parameters of a neighborhood function on a grid that do not depend on the radius.
struct NeighborhoodParameters {
  double q;
  double p;
  double beta;
  // An offset's component along the skew direction is along_x * dx + along_row * drow.
  double along_x;
  double along_row;
  double squared_row_height;
  Index col_count;
  double wrap_cols;  // The periods of a torus, or 0 on a planar grid.
  double wrap_rows;
  bool square_window;
};

// The parameters of a neighborhood function that depend on the radius.
struct RadiusParameters {
  double inverse_squared_radius;
  // h = 0 beyond it: a row or column offset for a square window, otherwise a squared distance.
  double cutoff;
};

// Grid coordinates per unit, padded to whole SIMD vectors. x = col + Grid::row_shift(row).
template <class T>
struct GridCoordinates {
  const T* x;
  const T* row;
  const T* col;
};

// The winner of one row, and the second winner if it was requested.
struct NearestUnits {
  double distance;
  double second_distance;
  std::int32_t unit;
  std::int32_t second;
};

// `count` online steps on the unit vectors first_vector, first_vector + vector_stride, ...
template <class T>
struct OnlineStepArguments {
  DistanceParameters<T> distance_parameters;
  T* codebook;  // (vector, feature, lanes)
  Index unit_count;
  NeighborhoodParameters neighborhood_parameters;
  GridCoordinates<T> coordinates;
  const T* rows;  // (count, features)
  const double* rates;
  const RadiusParameters* radii;
  // Null, or per step either a unit that replaces the winner or kNoUnit.
  const Index* fixed_winners;
  Index count;
  bool track;             // Also find the second winner.
  NearestUnits* nearest;  // Output per step. May be null.
  T* scratch;             // One value per unit, padded to whole SIMD vectors.
  Index scratch_stride;   // The offset of the next thread's scratch buffer.
  Index first_vector;
  Index vector_stride;
  // Null, or merges `nearest` across threads. Returning false makes this step the last.
  bool (*all_reduce)(void* reduction_context, NearestUnits* nearest);
  void* reduction_context;
};

// Adds the rows listed in `row_indices` to the sums of their units.
template <class T>
struct ScatterAddArguments {
  const T* rows;
  Index feature_count;
  const std::int32_t* row_indices;  // (count)
  Index count;
  const Index* units;     // Per row.
  const double* weights;  // Per row, or null.
  const double* factors;  // Per row, or null. Multiplies the row's values but not its weight.
  double* counts;
  double* sums;
  double* present;  // Null if no value is missing.
};

// Per-feature statistics of the non-missing values in rows of positive weight.
struct ColumnStatistics {
  double* low;
  double* high;
  double* weight;
  double* sum;
  double* deviation;
  double* mean_offset;
};

template <class T>
struct TypedKernelTable {
  int lane_count;
  ValueRange (*scan_values)(const T* values, Index count);
  // out = (unit - center) * scale * factor, with 0 for NaN. Returns the squared norm of `out`.
  float (*center_unit)(const T* unit, Index feature_count, const T* center, const T* scale,
                       T factor, float* out);
  // tile[j][r] = (rows[r][j] - center[j]) * scale[j], and 0 for r >= count.
  void (*pack_tile)(const T* rows, Index count, Index feature_count, const T* center,
                    const T* scale, float* tile);
  // Transposes kBlockUnits units into the layout (feature, kBlockUnits).
  void (*pack_block)(const T* const* units, Index feature_count, T* block);
  // Ranks the groups that the bounds do not exclude, or all groups if the bounds are null. Returns
  // the number of (row, group) pairs evaluated. Requires row_count <= kTileRows.
  Index (*select_exact_top_k)(const DistanceParameters<T>&, const UnitGroups<T>&,
                              const TopKQuery<T>&, const LowerBounds*);
  // Writes the distance from `row` to each unit of the groups [first, first + count).
  void (*compute_distances)(const DistanceParameters<T>&, const UnitGroups<T>&, const T* row,
                            Index first, Index count, T* out);
  // Writes the indices of a small superset of the k smallest values, and returns its size. `values`
  // is finite and padded with NaN to a whole block; `indices` has capacity for one more block.
  Index (*select_top_k_candidates)(const T* values, Index count, Index k, std::int32_t* indices);
  // Requires blocks that hold the units in index order. A distance that overflows is infinite.
  NearestUnits (*find_nearest_units)(const DistanceParameters<T>&, const UnitGroups<T>&,
                                     const T* row, bool find_second);
  void (*multiply)(const MatmulArguments<T>&);
  void (*scatter_add_rows)(const ScatterAddArguments<T>&);
  void (*compute_column_statistics)(const T* rows, Index count, Index feature_count,
                                    const double* weights, const double* value_weights,
                                    const ColumnStatistics& out);
  // Writes h at `count` coordinates (whole SIMD vectors), for a winner at (x, row, col).
  void (*compute_neighborhood_weights)(const NeighborhoodParameters&, const RadiusParameters&,
                                       const GridCoordinates<T>&, Index count, T x, T row, T col,
                                       T* out);
  // Moves each of `count` row-major units toward `row` by amounts[unit].
  void (*update_units)(const DistanceParameters<T>&, T* units, Index count, const T* row,
                       const T* amounts);
  // Returns the number of steps completed.
  Index (*run_online_steps)(const OnlineStepArguments<T>&);
  SparseKernelTable<T> sparse;
  WeightedKernelTable<T> weighted;
};

// A tile has layout (feature, kTileRows).
struct KernelTable {
  TypedKernelTable<float> float32;
  TypedKernelTable<double> float64;
  void (*compute_squared_norms)(const float* tile, Index feature_count, float* out);
  // Replaces NaN with 0, and appends `feature_count` mask features: 1 for a value, 0 for NaN.
  void (*append_presence_mask)(float* tile, Index feature_count);
  // out[u][r] = bias[u] + dot(vectors[u], tile[r]), where `count` is a multiple of 8. With
  // `reduce_by_block`, writes only the minimum over each kBlockUnits vectors.
  void (*compute_products)(const float* tile, Index feature_count, const float* vectors,
                           const float* bias, Index count, bool reduce_by_block, float* out);
  // out[b][r] = the Manhattan, Chebyshev or squared Euclidean distance from tile[r] to box b. Boxes
  // are (box, feature, {low, high}).
  void (*compute_box_distances)(Metric metric, const float* tile, Index feature_count,
                                const float* boxes, Index count, float* out);
  // The highest quantization level whose products do not saturate, or 0 if int8 products are no
  // faster than float32 products.
  int max_level;
  bool supports_wrapping;
  void (*quantize_tile)(const float* tile, Index feature_count, const QuantizationParameters&);
  void (*compute_int8_products)(const Int8ProductArguments&);
  void (*quantize_chunks)(const float* tile, Index feature_count, const ChunkedTile& out);
  void (*compute_chunked_products)(const ChunkedProductArguments&);
};

extern const KernelTable baseline_table;
extern const KernelTable avx2_table;
extern const KernelTable avx512_table;

}  // namespace somforge::kernels
