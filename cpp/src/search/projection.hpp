#pragma once

#include <cmath>
#include <vector>

#include "linalg/truncated_svd.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "search/lower_bound_filter.hpp"

namespace somforge {

// Projects rows and units onto the leading principal axes of the codebook. A trained codebook lies
// near a low-dimensional manifold, so few axes bound its distances tightly.
class Projection {
 public:
  Projection(const CenteredCodebook& codebook, Index count, const Execution& execution)
      : feature_count_(codebook.feature_count), axis_count_(count), zeros_(round_up(count, 8), 0) {
    const PrincipalAxes axes = compute_principal_axes(codebook.vectors.data(), codebook.unit_count,
                                                      feature_count_, count, 2, 0.1, execution);
    axes_.assign(axes.directions.begin(), axes.directions.end());
    axes_.resize(zeros_.size() * feature_count_, 0);
    unit_coordinates_ = project(codebook.vectors.data(), codebook.unit_count, feature_count_,
                                axes.directions, execution);
  }

  [[nodiscard]] Index axis_count() const { return axis_count_; }
  // The coordinates of the negated units, (units, axis_count).
  [[nodiscard]] const std::vector<float>& unit_coordinates() const { return unit_coordinates_; }

  // Returns e such that the computed coordinates of x are within e |x| of an exact orthonormal
  // projection. Each coordinate is a dot product with a rounded unit vector.
  [[nodiscard]] double compute_error_bound() const {
    return std::sqrt(static_cast<double>(axis_count_)) * static_cast<double>(feature_count_ + 8) *
           kUnitRoundoff;
  }

  // Writes tile.coordinates, with capacity for one more coordinate.
  void project_tile(Tile& tile) const {
    tile.coordinates.resize((zeros_.size() + 1) * kernels::kTileRows);
    get_active_kernels().compute_products(tile.values.data(), feature_count_, axes_.data(),
                                          zeros_.data(), std::ssize(zeros_), false,
                                          tile.coordinates.data());
  }

  [[nodiscard]] double estimate_cycles() const {
    return static_cast<double>(std::ssize(axes_)) / 32;
  }

 private:
  Index feature_count_;
  Index axis_count_;
  Buffer<float> zeros_;
  Buffer<float> axes_;
  std::vector<float> unit_coordinates_;
};

}  // namespace somforge
