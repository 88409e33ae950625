#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/kernel_table.hpp"
#include "runtime/aligned_buffer.hpp"
#include "somforge/neighborhood.hpp"

namespace somforge {

// Evaluates a neighborhood function on a grid, and holds the kernel arguments for it.
template <class T>
class NeighborhoodEvaluator {
 public:
  NeighborhoodEvaluator(const Grid& grid, const Neighborhood& neighborhood);

  [[nodiscard]] const kernels::NeighborhoodParameters& neighborhood_parameters() const {
    return neighborhood_parameters_;
  }
  [[nodiscard]] kernels::GridCoordinates<T> coordinates() const {
    return {x_.data(), row_.data(), col_.data()};
  }
  // The unit count, rounded up to whole SIMD vectors.
  [[nodiscard]] Index padded_unit_count() const { return std::ssize(x_); }

  // Writes h of each unit to `out`, which holds padded_unit_count() values.
  void compute_weights(Index winner, double radius, T* out) const;

 private:
  kernels::NeighborhoodParameters neighborhood_parameters_;
  Window window_;
  Buffer<T> x_;
  Buffer<T> row_;
  Buffer<T> col_;
};

kernels::NeighborhoodParameters make_neighborhood_parameters(const Grid& grid,
                                                             const Neighborhood& neighborhood);

inline kernels::RadiusParameters make_radius_parameters(Window window, double radius) {
  constexpr double kMaxCutoff = 1e15;
  const double squared = radius * radius;
  double cutoff = kMaxCutoff;
  if (window == Window::kSquare) cutoff = std::nearbyint(std::min(radius, kMaxCutoff));
  if (window == Window::kDisc) {
    // Squared map distances are multiples of 1/4. The factor keeps d = sqrt(3) inside R = sqrt(3).
    cutoff =
        static_cast<double>(static_cast<Index>(std::min(squared, kMaxCutoff) * (4 + 2e-15))) / 4;
  }
  return {1 / std::clamp(squared, 1e-20, 1e30), cutoff};
}

}  // namespace somforge
