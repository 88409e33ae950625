#include "training/online/hook_training.hpp"

#include <array>

#include "map/hook_neighborhood.hpp"
#include "map/mutable_codebook.hpp"
#include "runtime/parallel.hpp"
#include "training/online/sequential_driver.hpp"

namespace somforge {
namespace {

template <class T>
class HookStepper {
 public:
  explicit HookStepper(SequentialRun& run)
      : run_(run),
        start_(run.start),
        hooks_(start_.space().hooks),
        plan_(run.plan),
        codebook_(start_, plan_.complete()),
        neighborhood_evaluator_(start_, run.options.neighborhood) {
    if constexpr (std::is_same_v<T, double>) {
      if (hooks_.adapt_neighborhood) prepare_step();
    }
  }

  // Unlimited, because every step polls.
  [[nodiscard]] Index max_block_size() const { return plan_.steps(); }

  void run_steps(const T* rows, Index count) {
    for (Index t = 0; t < count; ++t) run_step(t, &rows[t * start_.features()]);
  }

  [[nodiscard]] Map to_map() const { return codebook_.to_map(); }

 private:
  void run_step(Index t, const T* x) {
    poll_caller(run_.execution);
    const Index row = plan_.row_indices[t];
    const bool track = run_.options.track;
    const Index k = track && start_.units() > 1 ? 2 : 1;
    std::array<Index, 2> units{};
    std::array<double, 2> distances{};
    const double weight = run_.rows.weight(row);
    const bool has_winner =
        weight > 0 &&
        codebook_.find_winners(x, row, k, units.data(), track ? distances.data() : nullptr);
    if (track) {
      run_.tracker.add(has_winner ? weight : 0, distances[0],
                       k == 1 || start_.grid().adjacent(units[0], units[1]));
    }
    if (!has_winner) return;
    const bool has_fixed_winner = !plan_.fixed_winners.empty() && plan_.fixed_winners[t] != kNoUnit;
    const Index winner = has_fixed_winner ? plan_.fixed_winners[t] : units[0];

    if constexpr (std::is_same_v<T, double>) {
      if (hooks_.adapt_neighborhood) {
        step_.x = std::span(x, start_.features());
        step_.row = row;
        step_.index = plan_.first_step() + t;
        step_.winner = winner_ = winner;
        step_.radius = plan_.radii[t];
        step_.rate = plan_.rates[t];
        hooks_.adapt_neighborhood(step_);
        codebook_.validate_hook_update("adapt_neighborhood");
        return;
      }
    }
    const std::span<T> amounts = neighborhood_evaluator_.compute_weights(winner, plan_.radii[t]);
    for (T& amount : amounts) amount *= static_cast<T>(plan_.rates[t]);
    codebook_.adapt_all_units(x, amounts.data());
  }

  void prepare_step()
    requires std::is_same_v<T, double>
  {
    step_.codebook = {codebook_.values(), start_.units(), start_.features()};
    step_.map_distance = [this](Index i, Index j) {
      // Also validates both unit indices.
      const double grid_distance = start_.grid().distance(i, j);
      return hooks_.map_distance ? call_map_distance(hooks_, i, j) : grid_distance;
    };
    step_.adapt_vector = [this](std::span<double> w, std::span<const double> x, double amount) {
      if (std::ssize(w) != start_.features() || x.size() != w.size()) {
        throw_invalid_argument("adapt_vector takes two vectors of ", start_.features(),
                               " values, not ", w.size(), " and ", x.size());
      }
      codebook_.adapt_vector(w.data(), x.data(), amount);
    };
    step_.influence = [this] {
      return neighborhood_evaluator_.compute_weights(winner_, step_.radius);
    };
  }

  SequentialRun& run_;
  const Map& start_;
  const Hooks& hooks_;
  const StepPlan& plan_;
  MutableCodebook<T> codebook_;
  HookNeighborhoodEvaluator<T> neighborhood_evaluator_;
  Step step_;
  Index winner_ = 0;  // A validated copy, which a hook cannot modify.
};

}  // namespace

Trained train_online_with_hooks(const Map& start, const Rows& rows, const OnlineOptions& options,
                                const Execution& execution) {
  return train_sequentially<HookStepper>(start, rows, options, execution);
}

}  // namespace somforge
