#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "runtime/cpu_dispatch.hpp"
#include "search/lower_bound_filter.hpp"

namespace somforge {
namespace {

using kernels::kTileRows;

// The smallest ball centered on the mean of the units that contains them all.
struct BoundingBall {
  float squared_radius;
  float squared_center_norm;
};

BoundingBall compute_bounding_ball(const CenteredCodebook& codebook) {
  std::vector<float> mean(codebook.feature_count);
  const float weight = 1 / static_cast<float>(codebook.unit_count);
  for (Index unit = 0; unit < codebook.unit_count; ++unit) {
    for (Index j = 0; j < codebook.feature_count; ++j)
      mean[j] += weight * codebook.vectors[(unit * codebook.feature_count) + j];
  }
  float max_squared_distance = 0;
  for (Index unit = 0; unit < codebook.unit_count; ++unit) {
    max_squared_distance =
        std::max(max_squared_distance,
                 std::transform_reduce(
                     mean.begin(), mean.end(), &codebook.vectors[unit * codebook.feature_count],
                     0.0F, std::plus{}, [](float a, float b) { return (a - b) * (a - b); }));
  }
  return {max_squared_distance,
          std::transform_reduce(mean.begin(), mean.end(), mean.begin(), 0.0F)};
}

// Int8 products are exact, and up to four times as fast as float32 products. All lengths below are
// in quantization steps.
//
// The levels span a box that contains every unit. Clamping a row x to the box gives x', and |x -
// w|^2 >= |x' - w|^2 + |x - x'|^2 for any w in it. Rounding maps x' to q and w to p, with measured
// errors, so a unit within distance d of the row has
//     |q - p| <= sqrt(d^2 - |x - x'|^2) + |x' - q| + |w - p|.
// Float32 arithmetic displaces a row or a unit by at most 6 u (|x| + the box diagonal), and d is
// increased by both errors. With q and p relative to the middle level, the bound is floor((|q -
// p|^2 - |q|^2) / 2).
class Int8Filter final : public LowerBoundFilter {
 public:
  Int8Filter(const CenteredCodebook& codebook, const std::vector<std::int32_t>& order)
      : feature_count_(codebook.feature_count),
        word_count_(divide_up(feature_count_, 4)),
        error_bound_(static_cast<float>(compute_error_bound(feature_count_))),
        underflow_error_(codebook.underflow_error),
        origin_(feature_count_, INFINITY),
        bias_(round_up(codebook.unit_count, kernels::kBlockUnits), 1 << 30),
        vectors_(bias_.size() * word_count_, 0) {
    select_quantization_range(codebook);
    const int middle = get_active_kernels().max_level / 2;
    std::vector<std::int8_t> bytes(4 * word_count_);
    for (Index position = 0; position < codebook.unit_count; ++position) {
      const float* negated_unit = &codebook.vectors[order[position] * feature_count_];
      std::int32_t twice_bias = 0;
      float error = 0;
      for (Index j = 0; j < feature_count_; ++j) {
        const float unrounded_level = (-negated_unit[j] - origin_[j]) * inverse_step_;
        const auto level = static_cast<std::int32_t>(
            unrounded_level + 0.5F);  // NOLINT(*-incorrect-roundings): positive.
        const std::int32_t negated_level = middle - level;
        bytes[j] = static_cast<std::int8_t>(negated_level);
        twice_bias += negated_level * (negated_level - (2 * middle));
        error += (unrounded_level - static_cast<float>(level)) *
                 (unrounded_level - static_cast<float>(level));
      }
      std::memcpy(&vectors_[position * word_count_], bytes.data(), bytes.size());
      bias_[position] = twice_bias >> 1;
      unit_error_ = std::max(unit_error_, std::sqrt(error));
    }
  }

  void compute_bounds(Tile& tile) const override {
    const Index padded_unit_count = std::ssize(bias_);
    tile.packed_int8.resize(word_count_ * kTileRows);
    tile.bounds.resize(padded_unit_count / kernels::kBlockUnits * kTileRows);
    get_active_kernels().quantize_tile(
        tile.values.data(), feature_count_,
        {origin_.data(), inverse_step_, tile.packed_int8.data(), tile.clipping_error.data(),
         tile.rounding_error.data(), tile.level_norms.data()});
    const bool use_wrapping =
        max_wrapping_norm_ > 0 &&
        std::reduce(tile.norms.begin(), tile.norms.end()) < max_wrapping_norm_ * kTileRows;
    get_active_kernels().compute_int8_products(
        {tile.packed_int8.data(), tile.level_norms.data(), feature_count_, vectors_.data(),
         bias_.data(), padded_unit_count, use_wrapping, tile.bounds.data()});
  }

  void compute_thresholds(const Tile& tile, float* __restrict distances) const override {
    const float c = error_bound_;
    for (int row = 0; row < kTileRows; ++row) {
      // The row is within d of a unit, so |x| <= d + the box diagonal. c covers the first term, and
      // transform_error_ the second.
      const float d = (std::sqrt(distances[row] + underflow_error_) * inverse_step_ * (1 + c)) +
                      transform_error_;
      // An overflow must leave the limit infinite, not NaN.
      const float clipping_error = std::min(tile.clipping_error[row] * (1 - c), 1e37F);
      const float max_level_distance = std::sqrt(std::max((d * d) - clipping_error, 0.0F)) +
                                       std::sqrt(tile.rounding_error[row]) + unit_error_;
      distances[row] =
          (((1 + c) * max_level_distance * max_level_distance) - tile.level_norms[row] + 2) / 2;
    }
  }

  [[nodiscard]] double estimate_cycles() const override {
    // Only AVX2, which has no int8 dot product instruction, uses wrapping sums.
    const bool has_dot_product = !get_active_kernels().supports_wrapping;
    return (static_cast<double>(std::ssize(bias_) * (word_count_ + 1)) / 32 *
            (has_dot_product ? 1 : (max_wrapping_norm_ > 0 ? 1.4 : 2))) +
           (static_cast<double>(feature_count_) / 4) + 4;
  }

 private:
  // All features share one step. Each feature's range is centered, at least half a step from the
  // first and last level.
  void select_quantization_range(const CenteredCodebook& codebook) {
    Buffer<float> high(feature_count_, -INFINITY);
    for (Index unit = 0; unit < codebook.unit_count; ++unit) {
      const float* negated_unit = &codebook.vectors[unit * feature_count_];
      for (Index j = 0; j < feature_count_; ++j) {
        origin_[j] = std::min(origin_[j], -negated_unit[j]);
        high[j] = std::max(high[j], -negated_unit[j]);
      }
    }
    // The codebook is centered only up to rounding, so the range is extended to include 0.
    float max_range = 1e-15F;
    for (Index j = 0; j < feature_count_; ++j) {
      origin_[j] = std::min(origin_[j], 0.0F);
      high[j] = std::max(high[j], 0.0F);
      max_range = std::max(max_range, high[j] - origin_[j]);
    }
    const auto levels = static_cast<float>(get_active_kernels().max_level);
    inverse_step_ = (levels - 1) / max_range;
    if (get_active_kernels().supports_wrapping) {
      // A wrapped sum underestimates a distant unit, so the step must be large enough to make
      // wrapping rare.
      const BoundingBall ball = compute_bounding_ball(codebook);
      const float wrapping_inverse_step =
          kernels::kMaxWrappingDistance / 2 / std::sqrt(ball.squared_radius);
      if (wrapping_inverse_step > 0.6F * inverse_step_) {
        inverse_step_ = std::min(inverse_step_, wrapping_inverse_step);
        const float max_radius = kernels::kMaxWrappingDistance / 2 / inverse_step_;
        max_wrapping_norm_ = (max_radius * max_radius) + ball.squared_center_norm;
      }
    }
    for (Index j = 0; j < feature_count_; ++j)
      origin_[j] = (origin_[j] + high[j] - (levels / inverse_step_)) / 2;
    transform_error_ = static_cast<float>(32 * kUnitRoundoff) * levels *
                       std::sqrt(static_cast<float>(feature_count_));
  }

  Index feature_count_;
  Index word_count_;
  float error_bound_;
  float underflow_error_;
  Buffer<float> origin_;
  Buffer<std::int32_t> bias_;
  Buffer<std::int32_t> vectors_;
  // Tiles with a larger mean squared norm would wrap too often. 0 disables wrapping.
  float max_wrapping_norm_ = 0;
  float inverse_step_ = 1;
  float transform_error_ = 0;
  float unit_error_ = 0;
};

}  // namespace

std::unique_ptr<LowerBoundFilter> make_int8_filter(const CenteredCodebook& codebook,
                                                   const std::vector<std::int32_t>& order) {
  return std::make_unique<Int8Filter>(codebook, order);
}

}  // namespace somforge
