#pragma once

#include <optional>

#include "geometry/neighborhood_evaluator.hpp"
#include "somforge/map.hpp"

namespace somforge {

// Evaluates h on the map_distance hook if the map has one, and otherwise on grid distances.
template <class T>
class HookNeighborhoodEvaluator {
 public:
  // `map` must outlive the evaluator.
  HookNeighborhoodEvaluator(const Map& map, const Neighborhood& neighborhood);

  // Returns h per unit. The span is valid until the next call.
  std::span<T> compute_weights(Index winner, double radius);

 private:
  const Hooks& hooks_;
  Index unit_count_;
  Window window_;
  NeighborhoodEvaluator<T> neighborhood_evaluator_;
  std::optional<NeighborhoodEvaluator<T>>
      square_window_;  // Defined on grid offsets, even with a hook.
  Buffer<T> h_;
  Buffer<T> distances_;
  Buffer<T> zeros_;
};

// GridConvolution for a map_distance hook. Each table has shape (units, any width), and is replaced
// with out_i = sum_c h(c, i) values_c.
void convolve_with_hook(const Map& map, const Neighborhood& neighborhood, double radius,
                        std::initializer_list<std::vector<double>*> tables,
                        const Execution& execution);

}  // namespace somforge
