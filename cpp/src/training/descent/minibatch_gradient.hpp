#pragma once

#include <optional>
#include <vector>

#include "training/descent/margin_gradient.hpp"

namespace somforge {

// The per-feature bounds to which units are clamped. A feature with low > high has no values.
struct FeatureRange {
  // Under an angular metric, only the signs of the data are bounds.
  FeatureRange(const Summary& data, const Space& space);

  std::vector<double> low;
  std::vector<double> high;
};

struct StepParameters {
  double radius;
  double smoothing_weight = 1;
  double rate = 1;
  double margin_strength = 0;
  // Whether smoothing weighs units by the square root of their weights.
  bool balances_weights = false;
};

// The number of nearest units among which the margin gradient finds its pairs.
inline constexpr Index kMarginCandidateCount = 6;

// The sums of one minibatch, and the step that they define. Buffers are reused between steps.
class MinibatchGradient {
 public:
  // Sums `rows` by winner. `nearest()` must hold the result of a search for them.
  void compute_sums(const Map& map, const Rows& rows, const Execution& execution);

  [[nodiscard]] MinibatchWinners& nearest() { return nearest_; }
  [[nodiscard]] const MinibatchWinners& nearest() const { return nearest_; }
  // Per-unit sums, counts and the total weight.
  [[nodiscard]] Statistics& statistics() { return statistics_; }
  // The mean value weight of each feature. Empty if no value is missing.
  [[nodiscard]] const std::vector<double>& feature_weights() const { return feature_weights_; }

  // Adds the margin gradient to `sums`. See MarginGradient::add.
  void add_margin_gradient(const Map& map, double strength, std::vector<double>& sums,
                           std::vector<double>& weights, const Execution& execution);
  // Returns the map after one step, which consumes the sums. The units in `frozen_units` neither
  // move nor affect other units.
  Map apply_step(const Map& map, const StepParameters& step, const FeatureRange& range,
                 const std::vector<Index>& frozen_units, const Execution& execution);

 private:
  void compute_means(const Space& space, const Execution& execution);
  void compute_feature_weights();

  Rows rows_;
  MinibatchWinners nearest_;
  std::vector<Index> winners_;
  Statistics statistics_;
  std::vector<double> feature_weights_;
  std::optional<MarginGradient> margin_gradient_;
  std::vector<double> damping_weights_;  // (units): the terms of the denominator other than m.
};

}  // namespace somforge
