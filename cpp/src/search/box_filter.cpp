#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "runtime/parallel.hpp"
#include "search/lower_bound_filter.hpp"
#include "search/projection.hpp"

namespace somforge {
namespace {

using kernels::kBlockUnits;
using kernels::kTileRows;

// Orders the units as the leaves of a k-d tree that splits on the axis of largest variance, so that
// each block is compact.
void partition_into_blocks(const std::vector<float>& points, Index axis_count, std::int32_t* first,
                           Index count, std::vector<std::pair<float, std::int32_t>>& keyed_units,
                           const Execution& execution) {
  if (count <= kBlockUnits) {
    std::sort(first, first + count);
    return;
  }
  if (count > 4096) poll_caller(execution);
  constexpr Index kSplitAxes = 8;
  const Index candidate_axes = std::min(axis_count, kSplitAxes);
  std::array<float, kSplitAxes> sums{};
  std::array<float, kSplitAxes> squares{};
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < candidate_axes; ++j) {
      const float value = points[(first[i] * axis_count) + j] - points[(first[0] * axis_count) + j];
      sums[j] += value;
      squares[j] += value * value;
    }
  }
  for (Index j = 0; j < candidate_axes; ++j)
    squares[j] -= sums[j] * sums[j] / static_cast<float>(count);
  const Index axis =
      std::max_element(squares.begin(), squares.begin() + candidate_axes) - squares.begin();

  const Index left = divide_up(count, kBlockUnits) / 2 * kBlockUnits;
  for (Index i = 0; i < count; ++i)
    keyed_units[i] = {points[(first[i] * axis_count) + axis], first[i]};
  std::nth_element(keyed_units.begin(), keyed_units.begin() + left, keyed_units.begin() + count,
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  for (Index i = 0; i < count; ++i) first[i] = keyed_units[i].second;
  partition_into_blocks(points, axis_count, first, left, keyed_units, execution);
  partition_into_blocks(points, axis_count, first + left, count - left, keyed_units, execution);
}

// Returns the bounding box of each block of `order`, padded to a multiple of 4 boxes, in the layout
// of compute_box_distances.
Buffer<float> compute_boxes(const float* negated_points, Index axis_count,
                            const std::vector<std::int32_t>& order, const Execution& execution) {
  Buffer<float> boxes(2 * round_up(divide_up(std::ssize(order), kBlockUnits), 4) * axis_count, 0);
  for (Index position = 0; position < std::ssize(order); ++position) {
    if (position % 65'536 == 0) poll_caller(execution);
    float* box = &boxes[2 * (position / kBlockUnits) * axis_count];
    const float* point = negated_points + (order[position] * axis_count);
    const bool is_first = position % kBlockUnits == 0;
    for (Index j = 0; j < axis_count; ++j) {
      box[2 * j] = is_first ? -point[j] : std::min(box[2 * j], -point[j]);
      box[(2 * j) + 1] = is_first ? -point[j] : std::max(box[(2 * j) + 1], -point[j]);
    }
  }
  return boxes;
}

// The bound is the squared distance to the bounding box of a block.
//
// A unit at true distance d has |w| <= |x| + d, so its computed coordinates, and hence its box, are
// within d (1 + e) + 2 e |x| of the row's. Since (a + b)^2 <= (1 + t) a^2 + (1 + 1/t) b^2, a unit
// whose exact distance is at most U has a box distance of at most
//     (1 + t) (1 + c + 3 e) U + (1 + 1/t) 4 e^2 |x|^2.
class BoxFilter final : public LowerBoundFilter {
 public:
  BoxFilter(const CenteredCodebook& codebook, std::vector<std::int32_t>& order,
            const Execution& execution)
      : projection_(codebook, codebook.feature_count, execution),
        block_count_(round_up(divide_up(codebook.unit_count, kBlockUnits), 4)),
        underflow_error_(codebook.underflow_error) {
    const Index axis_count = projection_.axis_count();

    std::vector<std::pair<float, std::int32_t>> keyed_units(codebook.unit_count);
    partition_into_blocks(projection_.unit_coordinates(), axis_count, order.data(),
                          codebook.unit_count, keyed_units, execution);

    boxes_ = compute_boxes(projection_.unit_coordinates().data(), axis_count, order, execution);
    constexpr double kT = 0x1p-10;
    const double e = projection_.compute_error_bound();
    slope_ = static_cast<float>((1 + kT) * (1 + compute_error_bound(axis_count) + (3 * e)));
    norm_coefficient_ = static_cast<float>((2 + (1 / kT)) * 4 * e * e);
  }

  void compute_bounds(Tile& tile) const override {
    projection_.project_tile(tile);
    tile.bounds.resize(block_count_ * kTileRows);
    get_active_kernels().compute_box_distances(Metric::kEuclidean, tile.coordinates.data(),
                                               projection_.axis_count(), boxes_.data(),
                                               block_count_, tile.bounds.data());
  }

  void compute_thresholds(const Tile& tile, float* distances) const override {
    for (int row = 0; row < kTileRows; ++row) {
      distances[row] =
          (slope_ * distances[row]) + (norm_coefficient_ * tile.norms[row]) + underflow_error_;
    }
  }

  [[nodiscard]] double estimate_cycles() const override {
    return projection_.estimate_cycles() +
           (static_cast<double>(block_count_ * projection_.axis_count()) / 12);
  }

 private:
  Projection projection_;
  Index block_count_;
  float underflow_error_;
  Buffer<float> boxes_;
  float slope_;
  float norm_coefficient_;
};

// For norms that a rotation would change, the bound is the distance to the bounding box of a block
// in the original axes.
//
// Centering and scaling move each value by at most 3 u of itself. In either norm, a unit at true
// distance d has |w| <= |x| + d, so its box is within d (1 + 3 u) + 6 u |x| of the row. With n
// features, |x| is at most sqrt(n) times the Euclidean norm. A unit whose exact distance is at most
// U therefore has a box distance of at most
//     (1 + c) U + 8 u sqrt(n) |x|_2.
class FeatureBoxFilter final : public LowerBoundFilter {
 public:
  FeatureBoxFilter(const CenteredCodebook& codebook, Metric metric,
                   const std::vector<std::int32_t>& order, const Execution& execution)
      : metric_(metric),
        feature_count_(codebook.feature_count),
        underflow_error_(codebook.underflow_error),
        boxes_(compute_boxes(codebook.vectors.data(), feature_count_, order, execution)) {}

  void compute_bounds(Tile& tile) const override {
    const Index box_count = std::ssize(boxes_) / (2 * feature_count_);
    tile.bounds.resize(box_count * kTileRows);
    get_active_kernels().compute_box_distances(metric_, tile.values.data(), feature_count_,
                                               boxes_.data(), box_count, tile.bounds.data());
  }

  void compute_thresholds(const Tile& tile, float* distances) const override {
    const auto slope = static_cast<float>(1 + compute_error_bound(feature_count_));
    const auto norm_coefficient =
        static_cast<float>(8 * kUnitRoundoff * std::sqrt(static_cast<double>(feature_count_)));
    for (int row = 0; row < kTileRows; ++row)
      distances[row] = (slope * distances[row]) +
                       (norm_coefficient * std::sqrt(tile.norms[row] + underflow_error_));
  }

  [[nodiscard]] double estimate_cycles() const override {
    return static_cast<double>(boxes_.size()) / 24;
  }

 private:
  Metric metric_;
  Index feature_count_;
  float underflow_error_;
  Buffer<float> boxes_;
};

}  // namespace

std::unique_ptr<LowerBoundFilter> make_feature_box_filter(const CenteredCodebook& codebook,
                                                          Metric metric,
                                                          const std::vector<std::int32_t>& order,
                                                          const Execution& execution) {
  return std::make_unique<FeatureBoxFilter>(codebook, metric, order, execution);
}

std::unique_ptr<LowerBoundFilter> make_box_filter(const CenteredCodebook& codebook,
                                                  std::vector<std::int32_t>& order,
                                                  const Execution& execution) {
  return std::make_unique<BoxFilter>(codebook, order, execution);
}

}  // namespace somforge
