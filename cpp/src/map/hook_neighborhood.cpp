#include "map/hook_neighborhood.hpp"

#include <utility>

#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {

template <class T>
HookNeighborhoodEvaluator<T>::HookNeighborhoodEvaluator(const Map& map,
                                                        const Neighborhood& neighborhood)
    : hooks_(map.space().hooks),
      unit_count_(map.units()),
      window_(neighborhood.window),
      neighborhood_evaluator_(map.grid(), neighborhood),
      h_(neighborhood_evaluator_.padded_unit_count()),
      distances_(h_.size(), 0),
      zeros_(h_.size(), 0) {
  if (!hooks_.map_distance) return;
  if (neighborhood.beta != 1) {
    throw_invalid_argument("an asymmetric neighborhood (beta=", neighborhood.beta,
                           ") does not support the map_distance hook, expected beta=1");
  }
  if (window_ == Window::kSquare) square_window_.emplace(map.grid(), Neighborhood::bubble(window_));
}

template <class T>
std::span<T> HookNeighborhoodEvaluator<T>::compute_weights(Index winner, double radius) {
  const std::span h(h_.data(), unit_count_);
  if (!hooks_.map_distance) {
    neighborhood_evaluator_.compute_weights(winner, radius, h.data());
    return h;
  }
  for (Index unit = 0; unit < unit_count_; ++unit)
    distances_[unit] = static_cast<T>(call_map_distance(hooks_, winner, unit));
  // Pass the hook's distances to the kernel as x coordinates on a line, with the winner at 0.
  kernels::NeighborhoodParameters line_parameters =
      neighborhood_evaluator_.neighborhood_parameters();
  line_parameters.wrap_cols = line_parameters.wrap_rows = 0;
  line_parameters.square_window = false;
  kernels::RadiusParameters radius_parameters = make_radius_parameters(Window::kNone, radius);
  // The tolerance keeps a unit on the boundary inside the disc when its distance is a rounded
  // square root.
  if (window_ == Window::kDisc)
    radius_parameters.cutoff = radius * radius * (1 + (4.0 * std::numeric_limits<T>::epsilon()));
  get_kernels<T>().compute_neighborhood_weights(line_parameters, radius_parameters,
                                                {distances_.data(), zeros_.data(), zeros_.data()},
                                                std::ssize(h_), 0, 0, 0, h.data());
  if (square_window_) {
    square_window_->compute_weights(winner, radius, distances_.data());
    for (Index unit = 0; unit < unit_count_; ++unit) h[unit] *= distances_[unit];
  }
  return h;
}

template class HookNeighborhoodEvaluator<float>;
template class HookNeighborhoodEvaluator<double>;

void convolve_with_hook(const Map& map, const Neighborhood& neighborhood, double radius,
                        std::initializer_list<std::vector<double>*> tables,
                        const Execution& execution) {
  constexpr Index kWinnersPerBatch = 16;  // Limits the size of `h`.
  const Index unit_count = map.units();
  HookNeighborhoodEvaluator<double> evaluator(map, neighborhood);
  std::vector<std::vector<double>> sources;
  for (std::vector<double>* table : tables)
    sources.push_back(std::exchange(*table, std::vector<double>(table->size())));
  Buffer<double> h(kWinnersPerBatch * unit_count);
  for (Index first = 0; first < unit_count; first += kWinnersPerBatch) {
    const Index count = std::min(kWinnersPerBatch, unit_count - first);
    for (Index c = 0; c < count; ++c) {
      poll_caller(execution);
      std::ranges::copy(evaluator.compute_weights(first + c, radius), &h[c * unit_count]);
    }
    auto source = sources.begin();
    for (std::vector<double>* table : tables) {
      const Index width = std::ssize(*table) / unit_count;
      const double* values = (source++)->data() + (first * width);
      if (width == 0) continue;
      get_kernels<double>().multiply({.left = h.data(),
                                      .left_row_stride = 1,
                                      .left_depth_stride = unit_count,
                                      .right = values,
                                      .right_stride = width,
                                      .out = table->data(),
                                      .out_stride = width,
                                      .row_count = unit_count,
                                      .depth = count,
                                      .col_count = width,
                                      .accumulate = true});
    }
  }
}

}  // namespace somforge
