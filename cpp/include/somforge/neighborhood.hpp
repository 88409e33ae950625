#pragma once

#include <array>

#include "somforge/grid.hpp"

namespace somforge {

/// The support of the neighborhood function: all units, units within the radius, or units within
/// round(radius) rows and columns.
enum class Window : std::uint8_t { kNone, kDisc, kSquare };

/// The neighborhood function: h = exp(-q (d / radius)^p) for a map distance d inside the window,
/// and 1 at the winner.
///
/// If beta != 1, the component of the offset along `direction` is divided by beta where it is
/// positive and multiplied by beta elsewhere, and h is scaled by 2 / (beta + 1 / beta).
struct SOMFORGE_API Neighborhood {
  double q = 0.5;
  double p = 2;
  Window window = Window::kNone;
  double beta = 1;
  std::array<double, 2> direction = {1, 0};

  /// @param q,p Coefficient and exponent in h = exp(-q (d / radius)^p).
  /// @param window The support of h.
  static Neighborhood gaussian(double q = 0.5, double p = 2, Window window = Window::kNone) {
    return {.q = q, .p = p, .window = window};
  }
  /// @param window The region in which h = 1.
  static Neighborhood bubble(Window window = Window::kDisc) { return {.q = 0, .window = window}; }

  /// @throws std::invalid_argument If a member is out of range.
  void check() const;

  /// Evaluates h for every unit.
  /// @param grid The grid.
  /// @param winner Index of the unit at the center.
  /// @param radius Neighborhood radius, in grid distance.
  /// @param[out] out Neighborhood weights; size `grid.units()`.
  void influence(const Grid& grid, Index winner, double radius, double* out) const;
};

}  // namespace somforge
