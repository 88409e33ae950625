#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/lower_bound_filter.hpp"
#include "search/projection.hpp"

namespace somforge {
namespace {

using kernels::kBlockUnits;
using kernels::kTileRows;

constexpr Index kProjectedAxes = 32;

// Computes the product in the leading axes, and bounds the residual by Cauchy-Schwarz.
//
// x.w <= y.v + r s, where y and v are the coordinates of x and w, and r and s are upper bounds on
// their residual norms. The coordinates of x have an error of at most e |x|, so r^2 = (1 + c) |x|^2
// - |y|^2 is such a bound if c includes 3 e. That c also covers the error of y.v. The rest of the
// proof is that of ProductFilter.
class ProjectionFilter final : public LowerBoundFilter {
 public:
  ProjectionFilter(const CenteredCodebook& codebook, const Execution& execution)
      : projection_(codebook, kProjectedAxes, execution),
        error_bound_(static_cast<float>(compute_error_bound(codebook.feature_count) +
                                        (3 * projection_.compute_error_bound()))),
        underflow_error_(codebook.underflow_error),
        bias_(round_up(codebook.unit_count, kBlockUnits), 0),
        vectors_(bias_.size() * kTerms, 0) {
    for (Index unit = 0; unit < codebook.unit_count; ++unit) {
      const float* v = &projection_.unit_coordinates()[unit * kProjectedAxes];
      std::copy_n(v, kProjectedAxes, &vectors_[unit * kTerms]);
      vectors_[(unit * kTerms) + kProjectedAxes] = -bound_residual_norm(
          codebook.norms[unit], std::transform_reduce(v, v + kProjectedAxes, v, 0.0F));
      bias_[unit] = (1 - error_bound_) / 2 * codebook.norms[unit];
    }
  }

  void compute_bounds(Tile& tile) const override {
    projection_.project_tile(tile);
    float* residual_norms = &tile.coordinates[kProjectedAxes * kTileRows];
    get_active_kernels().compute_squared_norms(tile.coordinates.data(), kProjectedAxes,
                                               residual_norms);
    for (int row = 0; row < kTileRows; ++row)
      residual_norms[row] = bound_residual_norm(tile.norms[row], residual_norms[row]);
    tile.bounds.resize(bias_.size() * kTileRows);
    get_active_kernels().compute_products(tile.coordinates.data(), kTerms, vectors_.data(),
                                          bias_.data(), std::ssize(bias_), false,
                                          tile.bounds.data());
  }

  void compute_thresholds(const Tile& tile, float* distances) const override {
    compute_product_thresholds(tile, error_bound_, underflow_error_, distances);
  }

  [[nodiscard]] double estimate_cycles() const override {
    return projection_.estimate_cycles() + (static_cast<double>(vectors_.size()) / 32);
  }

 private:
  static constexpr Index kTerms = kProjectedAxes + 1;

  [[nodiscard]] float bound_residual_norm(float squared_norm, float projected_squared_norm) const {
    return std::sqrt(std::max(((1 + error_bound_) * squared_norm) - projected_squared_norm, 0.0F) +
                     underflow_error_);
  }

  Projection projection_;
  float error_bound_;
  float underflow_error_;
  Buffer<float> bias_;
  Buffer<float> vectors_;
};

}  // namespace

std::unique_ptr<LowerBoundFilter> make_projection_filter(const CenteredCodebook& codebook,
                                                         const Execution& execution) {
  return std::make_unique<ProjectionFilter>(codebook, execution);
}

}  // namespace somforge
