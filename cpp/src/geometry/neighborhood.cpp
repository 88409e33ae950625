#include "geometry/neighborhood_evaluator.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/error.hpp"

namespace somforge {

void Neighborhood::check() const {
  if (!std::isfinite(q) || q < 0)
    throw_invalid_argument("q must be finite and not negative, not ", q);
  if (!std::isfinite(p) || p < 0)
    throw_invalid_argument("p must be finite and not negative, not ", p);
  if (!std::isfinite(beta) || beta <= 0)
    throw_invalid_argument("beta must be finite and positive, not ", beta);
  const double length = std::hypot(direction[0], direction[1]);
  if (!std::isfinite(length) || length == 0) {
    throw_invalid_argument("direction must be finite and not (0, 0), but is (", direction[0], ", ",
                           direction[1], ")");
  }
}

void Neighborhood::influence(const Grid& grid, Index winner, double radius, double* out) const {
  (void)grid.position(winner);
  if (!(radius >= 0)) throw_invalid_argument("radius must not be negative, but is ", radius);
  const NeighborhoodEvaluator<double> neighborhood_evaluator(grid, *this);
  Buffer<double> padded(neighborhood_evaluator.padded_unit_count());
  neighborhood_evaluator.compute_weights(winner, radius, padded.data());
  std::copy_n(padded.begin(), grid.units(), out);
}

kernels::NeighborhoodParameters make_neighborhood_parameters(const Grid& grid,
                                                             const Neighborhood& neighborhood) {
  neighborhood.check();
  const auto [x, y] = neighborhood.direction;
  const double length = std::hypot(x, y);
  return {.q = neighborhood.q,
          .p = neighborhood.p,
          .beta = neighborhood.beta,
          .along_x = x / length,
          .along_row = y / length * std::sqrt(grid.squared_row_height()),
          .squared_row_height = grid.squared_row_height(),
          .col_count = grid.cols(),
          .wrap_cols = grid.wrap() ? static_cast<double>(grid.cols()) : 0,
          .wrap_rows = grid.wrap() ? static_cast<double>(grid.rows()) : 0,
          .square_window = neighborhood.window == Window::kSquare};
}

template <class T>
NeighborhoodEvaluator<T>::NeighborhoodEvaluator(const Grid& grid, const Neighborhood& neighborhood)
    : neighborhood_parameters_(make_neighborhood_parameters(grid, neighborhood)),
      window_(neighborhood.window),
      x_(round_up(grid.units(), kernels::kBlockUnits), 0),
      row_(x_),
      col_(x_) {
  for (Index row = 0, unit = 0; row < grid.rows(); ++row) {
    for (Index col = 0; col < grid.cols(); ++col, ++unit) {
      row_[unit] = static_cast<T>(row);
      col_[unit] = static_cast<T>(col);
      x_[unit] = col_[unit] + static_cast<T>(grid.row_shift(row));
    }
  }
}

template <class T>
void NeighborhoodEvaluator<T>::compute_weights(Index winner, double radius, T* out) const {
  get_kernels<T>().compute_neighborhood_weights(
      neighborhood_parameters_, make_radius_parameters(window_, radius), coordinates(),
      padded_unit_count(), x_[winner], row_[winner], col_[winner], out);
}

template class NeighborhoodEvaluator<float>;
template class NeighborhoodEvaluator<double>;

}  // namespace somforge
