#pragma once

#include <functional>
#include <optional>

#include "training/descent/minibatch_gradient.hpp"
#include "training/descent/training_data.hpp"

namespace somforge {

inline constexpr Index kOrderingSteps = 40;
inline constexpr Index kDescentSteps = 24;
inline constexpr double kMaxTopology = 10;

// The step schedules of `train` and `refine`.
class Descent {
 public:
  // Called after each step. Returns false to stop.
  using StepCallback = std::function<bool()>;

  // `data` must outlive the descent.
  Descent(TrainingData& data, const Grid& grid, Space space, double topology,
          const Execution& execution);

  // Orders a new map by batch steps on a grid that grows to nearly the full size. Both phases
  // return false if the callback stopped them.
  bool order(std::uint64_t seed, const StepCallback& should_continue);
  // Minimizes QE and the smoothed TE on the full grid.
  bool descend(Index step_count, const StepCallback& should_continue);

  // Returns the current map on the full grid, in the working space.
  [[nodiscard]] Map get_map() const;
  // Replaces the current map. `descend` leaves the units in `frozen_units` unchanged.
  void set_map(const Map& map, std::vector<Index> frozen_units);

 private:
  [[nodiscard]] Grid make_ordering_grid(Index step) const;
  [[nodiscard]] Map make_initial_map(std::uint64_t seed) const;
  [[nodiscard]] StepParameters compute_step_parameters(double fraction) const;

  TrainingData& data_;
  Grid grid_;
  Space space_;
  double topology_;
  const Execution& execution_;
  FeatureRange range_;
  std::optional<Map> map_;
  bool is_coarse_ = false;
  std::vector<Index> frozen_units_;
  MinibatchGradient gradient_;
};

}  // namespace somforge
