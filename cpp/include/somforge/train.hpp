#pragma once

#include <optional>
#include <span>
#include <vector>

#include "somforge/neighborhood.hpp"
#include "somforge/schedule.hpp"
#include "somforge/source.hpp"

namespace somforge {

/// The errors that a trainer recorded.
struct History {
  /// Quantization error per round, epoch or interval of online steps.
  std::vector<double> qe;
  std::vector<double> te;             ///< Topographic error at the same points, if tracked.
  std::vector<double> squared_error;  ///< Mean squared distance per round of competition.
  std::optional<double> running_qe;   ///< Mean over all tracked online steps.
  std::optional<double> running_te;
};

struct Trained {
  Map map;
  History history{};
};

/// Initialization methods.
enum class Start : std::uint8_t {
  /// The plane of the two leading principal axes, spanning the mean plus or minus two standard
  /// deviations.
  kPca,
  kSample,   ///< Randomly sampled rows.
  kUniform,  ///< Uniform between each feature's minimum and maximum.
};

struct StartOptions {
  Start method = Start::kPca;
  Space space{};
  std::uint64_t seed = 0;
};

/// Creates an initial map.
/// @param source Training rows.
/// @param grid The grid of the map.
/// @param options Method, space and seed.
/// @param execution Thread count and polling.
SOMFORGE_API Map initialize(Source& source, const Grid& grid, const StartOptions& options = {},
                            const Execution& execution = {});

/// The row order of sequential training: a new permutation per epoch, sampling with replacement, or
/// input order.
enum class Order : std::uint8_t { kShuffle, kRandom, kSequential };

struct OnlineOptions {
  /// Step count. The default is row_order.size(), or else max(500 * units, rows).
  std::optional<Index> steps{};
  std::optional<Schedule> radius{};  ///< The default is linear, from half the longer side to 1.
  Schedule rate = Schedule::linear(0.1, 0);
  Neighborhood neighborhood{};
  Order order = Order::kShuffle;
  /// Row indices, repeated cyclically. Overrides `order` if not empty.
  std::span<const Index> row_order{};
  /// Empty, or for each row the unit at the center of its neighborhood, with kNoUnit for its
  /// winner.
  std::span<const Index> fixed_winners{};
  std::uint64_t seed = 0;
  bool track = false;  ///< Record the running QE and TE.
  /// Ascending step counts at which the callback is called, in addition to its periodic calls.
  std::span<const Index> checkpoints{};
};

/// Trains online: for each step's row x with winner c, w_i += rate h(c, i) (x - w_i).
/// @param start The initial map. All its hooks are used.
/// @param rows Training rows.
/// @param options Schedules, neighborhood and row order.
/// @param execution Thread count, polling and progress callback.
SOMFORGE_API Trained train_online(const Map& start, const Rows& rows,
                                  const OnlineOptions& options = {},
                                  const Execution& execution = {});

struct BatchOptions {
  Index epochs = 10;
  /// The default is exponential, from a quarter of the longer side to 0.7.
  std::optional<Schedule> radius{};
  Neighborhood neighborhood{};
  bool track = false;  ///< Record QE and TE of the map at the start of each epoch.
  /// The number of completed epochs, to resume training from the map that they produced.
  Index first_epoch = 0;
  /// Called with the current result and the number of completed epochs, for checkpointing.
  std::function<void(const Trained&, Index)> after_epoch{};
};

/// Trains the batch map: each epoch sets w_i = sum_c h(c, i) S_c / sum_c h(c, i) n_c, where S_c is
/// the sum and n_c the weight of the rows whose winner is c.
/// @param start The initial map.
/// @param source Training rows.
/// @param options Epoch count, radius schedule and neighborhood.
/// @param execution Thread count, polling and progress callback.
SOMFORGE_API Trained train_batch(const Map& start, Source& source, const BatchOptions& options = {},
                                 const Execution& execution = {});

struct CompeteOptions {
  Scope scope = Scope::kAll;
  Index max_rounds = 100;
};

/// Runs the different-elements competition: each round moves the units to the means of their rows,
/// then reassigns rows to strictly closer units, until no assignment changes.
/// @param start The initial map.
/// @param source Training rows.
/// @param options Reassignment scope and round limit.
/// @param execution Thread count, polling and progress callback.
SOMFORGE_API Trained compete(const Map& start, Source& source, const CompeteOptions& options = {},
                             const Execution& execution = {});

}  // namespace somforge
