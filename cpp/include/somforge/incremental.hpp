#pragma once

#include <optional>
#include <vector>

#include "somforge/scaling.hpp"
#include "somforge/source.hpp"

namespace somforge {

/// Trains on a stream in a single pass, with memory independent of the row count.
///
/// Each block is one step of the descent of `train`, at the rate of a running mean. A trainer
/// constructed from a grid also keeps a uniform sample of the stream, and reruns `train` on it
/// whenever the stream has doubled in weight or has drifted. The result therefore depends little on
/// the row order, but retraining may rearrange the units.
class SOMFORGE_API IncrementalTrainer {
 public:
  /// The mutable state of a trainer, excluding its sample.
  struct State {
    std::optional<Map> map{};
    std::vector<double> mass{};  ///< Total row weight in each unit's running mean; size `units`.
    Index rows = 0;              ///< Rows consumed.
    double weight = 0;           ///< Their total weight.
    double trained_weight = 0;   ///< `weight` when `train` last ran.
    double trained_error = 0;    ///< Quantization error when `train` last ran.
    double later_distance = 0;   ///< Sum of winner distances since `train` last ran.
    Index capacity = 0;          ///< Maximum row count of the sample.
    /// Inner products of the codebook's Laplacian with the data gradient and with the regularizer's
    /// gradient, summed over the blocks since `train` last ran. Their ratio scales the regularizer.
    double data_projection = 0;
    double regularizer_projection = 0;
  };

  /// @param grid The grid of the map.
  /// @param space,seed,topology See TrainOptions.
  /// @param scaling If set, each retraining computes `space.feature_scale` from the sample.
  explicit IncrementalTrainer(const Grid& grid, Space space = {}, std::uint64_t seed = 0,
                              double topology = 1, std::optional<FeatureScaling> scaling = {});
  /// Continues from a trained map, without ever rearranging its units.
  /// @param start The initial map.
  /// @param weight The total row weight that `start` represents; finite and non-negative.
  IncrementalTrainer(const Map& start, double weight);

  /// Updates the map with one block. On an exception, the trainer is unchanged.
  /// @param rows The next block of the stream.
  /// @param execution Thread count and polling.
  void partial_fit(const Rows& rows, const Execution& execution = {});
  /// @return The current map.
  /// @throws std::invalid_argument If no row with a value and a positive weight has been consumed.
  [[nodiscard]] const Map& map() const;

  /// @return The state to pass to `restore`.
  [[nodiscard]] const State& state() const { return state_; }
  /// @return The sample of the stream to pass to `restore`.
  [[nodiscard]] Sample sample() const;
  /// Resumes with bitwise-identical results.
  /// @param state,sample state() and sample() of a trainer with the same constructor arguments.
  void restore(State state, const Sample& sample);

 private:
  [[nodiscard]] bool needs_retraining(const State& state, const Summary& block) const;
  void retrain(State& state, const Sample& sample, const Execution& execution) const;

  Grid grid_;
  Space space_;
  std::uint64_t seed_ = 0;
  double topology_ = 1;
  std::optional<FeatureScaling> scaling_;
  bool retrains_;
  State state_;
  std::optional<Reservoir> reservoir_;
};

}  // namespace somforge
