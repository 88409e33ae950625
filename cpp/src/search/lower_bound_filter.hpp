#pragma once

// Filters compute cheap lower bounds on the distance from a tile of rows to each unit group. They
// use float32 for any map precision, and every bound includes its own rounding error.

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/kernel_table.hpp"
#include "runtime/aligned_buffer.hpp"
#include "somforge/execution.hpp"

namespace somforge {

// The scaled float32 codebook that filters use. For the Euclidean metric it is centered on its
// mean, so that an offset in the data costs no precision. For the cosine metric, rows and units are
// normalized to length 1.
struct CenteredCodebook {
  bool is_dot_metric;  // All other metrics are filtered as Euclidean distances.
  Index unit_count;
  Index feature_count;
  Buffer<float> vectors;  // The negated units (units, features), zero-padded to a whole block.
  Buffer<float> norms;    // Squared.
  float underflow_error;  // Bounds the underflow error of a distance or a lower bound.
};

// One thread's tile of rows, transformed like CenteredCodebook, and a filter's output for it.
struct Tile {
  using PerRow = std::array<float, kernels::kTileRows>;

  Buffer<float> values;  // (feature, row), followed by the presence mask if a value is missing.
  Buffer<float> coordinates;         // (axis, row)
  Buffer<std::int32_t> packed_int8;  // (feature / 4, row)
  Buffer<float> chunk_steps;         // (chunk, row)
  Buffer<float> bounds;              // (group, row)
  alignas(64) PerRow norms;          // Squared.
  // clipping_error, rounding_error and level_norms are the outputs of quantize_tile.
  PerRow clipping_error;
  PerRow rounding_error;
  PerRow level_norms;
  PerRow lengths;            // Of kernels::ChunkedTile.
  PerRow threshold_offsets;  // Cosine metric: added to the thresholds. Infinity passes all groups,
                             // and NaN none.
};

class LowerBoundFilter {
 public:
  LowerBoundFilter() = default;
  LowerBoundFilter(const LowerBoundFilter&) = delete;
  LowerBoundFilter& operator=(const LowerBoundFilter&) = delete;
  virtual ~LowerBoundFilter() = default;

  // Computes tile.bounds from tile.values and tile.norms.
  virtual void compute_bounds(Tile& tile) const = 0;
  // Replaces each row's exact distance U with the largest bound that a group can have if it
  // contains a unit at distance <= U.
  virtual void compute_thresholds(const Tile& tile, float* distances) const = 0;
  // Returns the approximate cycles per row, assuming 16 lanes.
  [[nodiscard]] virtual double estimate_cycles() const = 0;
};

// u, the relative error of one float32 operation.
inline constexpr double kUnitRoundoff = 0x1p-24;

// The constant c in the filters' proofs. Over n terms, the error of a dot product is at most (n +
// 1) u |x| |w|, the relative error of a squared norm or an exact distance is at most (n + 4) u, and
// centering and scaling add a relative error of 3 u per value. No bound accumulates more than (3 n
// + 24) u; the remainder covers the computation of the threshold.
constexpr double compute_error_bound(Index term_count) {
  return ((4 * static_cast<double>(term_count)) + 32) * kUnitRoundoff;
}

// The float32 product of every row with every unit. With `has_missing`, tile.values includes the
// presence mask. `codebook` must outlive the filter.
std::unique_ptr<LowerBoundFilter> make_product_filter(const CenteredCodebook& codebook,
                                                      bool has_missing);

// LowerBoundFilter::compute_thresholds for bounds of the form (1 - c) |w|^2 / 2 - x.w.
void compute_product_thresholds(const Tile& tile, float c, float underflow_error, float* distances);

// The int8 product of every row with every unit, with one bound per block. `order` lists the units.
// Requires feature_count <= kMaxBlockFeatures.
std::unique_ptr<LowerBoundFilter> make_int8_filter(const CenteredCodebook& codebook,
                                                   const std::vector<std::int32_t>& order);

// The int8 product of every row with every unit, with one bound per unit. Requires feature_count >
// kMaxBlockFeatures. `codebook` must outlive the filter.
std::unique_ptr<LowerBoundFilter> make_chunked_int8_filter(const CenteredCodebook& codebook,
                                                           const Execution& execution);
double estimate_chunked_int8_cycles(Index unit_count, Index feature_count);

// The distance to the bounding box of each block in the codebook's principal axes. Permutes
// `order`, a list of all units, to the order that makes blocks compact. Requires feature_count <=
// kMaxBlockFeatures.
std::unique_ptr<LowerBoundFilter> make_box_filter(const CenteredCodebook& codebook,
                                                  std::vector<std::int32_t>& order,
                                                  const Execution& execution);

// The Manhattan or Chebyshev distance to the bounding box of each block of `order`. Requires
// features <= kMaxBlockFeatures.
std::unique_ptr<LowerBoundFilter> make_feature_box_filter(const CenteredCodebook& codebook,
                                                          Metric metric,
                                                          const std::vector<std::int32_t>& order,
                                                          const Execution& execution);

// Products in the codebook's leading principal axes. Requires feature_count > kMaxBlockFeatures.
std::unique_ptr<LowerBoundFilter> make_projection_filter(const CenteredCodebook& codebook,
                                                         const Execution& execution);

}  // namespace somforge
