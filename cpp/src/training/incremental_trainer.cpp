#include <algorithm>
#include <cmath>

#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "somforge/incremental.hpp"
#include "somforge/recipe.hpp"
#include "training/descent/minibatch_gradient.hpp"
#include "training/descent/running_update.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

using State = IncrementalTrainer::State;

constexpr Index kRowsPerUnitAndStep = 16;
// Drift is a relative increase of the stream's QE by this threshold. To bound the retraining cost,
// the stream's weight must also have grown by this fraction.
constexpr double kDriftThreshold = 0.04;

void check_hooks(const Space& space) {
  check_supported_hooks(space.hooks, {Hook::kDistance, Hook::kWinner}, "IncrementalTrainer");
}

// Enough rows for `train`, within 32 MB.
Index compute_reservoir_capacity(const Rows& rows, Index unit_count) {
  const Index value_bytes =
      (rows.precision() == Precision::kFloat32 ? 4 : 8) + (rows.sparse() ? 4 : 0);
  const Index max_row_count = (Index{32} << 20) / ((rows.stored_per_row() * value_bytes) + 16);
  return std::max(std::min(std::max<Index>(128 * unit_count, 50'000), max_row_count),
                  4 * unit_count);
}

// Under the cosine metric, all-zero rows have no winner.
bool is_all_zero(const Summary& block) {
  return std::ranges::min(block.low) == 0 && std::ranges::max(block.high) == 0;
}

}  // namespace

IncrementalTrainer::IncrementalTrainer(const Grid& grid, Space space, std::uint64_t seed,
                                       double topology, std::optional<FeatureScaling> scaling)
    : grid_(grid),
      space_(std::move(space)),
      seed_(seed),
      topology_(topology),
      scaling_(scaling),
      retrains_(true) {
  check_hooks(space_);
}

IncrementalTrainer::IncrementalTrainer(const Map& start, double weight)
    : grid_(start.grid()), retrains_(false) {
  if (!std::isfinite(weight) || weight < 0)
    throw_invalid_argument("start_weight must be finite and not negative, not ", weight);
  check_hooks(start.space());
  state_.map = start;
  state_.mass = compute_unit_masses(
      std::vector<double>(grid_.units(), weight / static_cast<double>(grid_.units())), grid_);
}

const Map& IncrementalTrainer::map() const {
  if (!state_.map)
    throw_invalid_argument(
        "there is no map yet: partial_fit has received no row "
        "with a value and a positive weight");
  return *state_.map;
}

void IncrementalTrainer::partial_fit(const Rows& rows, const Execution& execution) {
  check_rows(rows);
  if (state_.map) check_feature_count(state_.map->codebook(), rows.features);
  const Summary block = summarize(rows, execution);
  const double weight = std::ranges::max(block.weight);
  if (weight == 0 || (normalizes_rows(make_working_space(space_)) && is_all_zero(block))) {
    state_.rows += rows.count;
    return;
  }
  State next = state_;
  next.rows += rows.count;
  if (rows.has_value_weights()) {
    // The summary's weights include the value weights, which do not count toward a row's weight.
    for (Index row = 0; row < rows.count; ++row) next.weight += rows.weight(row);
  } else {
    next.weight += weight;
  }
  const Index block_size = kRowsPerUnitAndStep * grid_.units();
  for (Index first = 0; first < rows.count && next.map; first += block_size) {
    if (retrains_ && needs_retraining(next, block)) break;
    apply_running_update(next, rows.slice(first, block_size), execution);
  }
  if (retrains_) {
    if (!next.map) next.capacity = compute_reservoir_capacity(rows, grid_.units());
    Rows indexed_rows = rows;
    indexed_rows.first_row = state_.rows;
    if (reservoir_ && !needs_retraining(next, block)) {
      reservoir_->add(indexed_rows, execution);
    } else {
      Reservoir reservoir = reservoir_.value_or(Reservoir(next.capacity, seed_));
      reservoir.add(indexed_rows, execution);
      retrain(next, reservoir.compact(), execution);
      reservoir_ = std::move(reservoir);
    }
  }
  state_ = std::move(next);
}

bool IncrementalTrainer::needs_retraining(const State& state, const Summary& block) const {
  const double growth = state.weight - state.trained_weight;
  if (!state.map || growth >= state.trained_weight) return true;
  if (growth < kDriftThreshold * state.trained_weight) return false;
  const double excess = state.later_distance - (growth * state.trained_error);
  if (excess > kDriftThreshold * state.weight * state.trained_error) return true;
  // Retrain if a column that is missing from the codebook now has values.
  return with_precision(state.map->precision(), [&]<class T>(T) {
    const auto* unit = static_cast<const T*>(state.map->codebook().values);
    return std::ranges::any_of(block.weight,
                               [&](double weight) { return std::isnan(*unit++) && weight > 0; });
  });
}

void IncrementalTrainer::retrain(State& state, const Sample& sample,
                                 const Execution& execution) const {
  ArraySource source(sample.rows);
  TrainOptions options{.grid = grid_, .space = space_, .seed = seed_, .topology = topology_};
  if (scaling_) options.space.feature_scale = compute_feature_scale(source, *scaling_, execution);
  const Map map = train(source, options, execution).map;
  MinibatchGradient gradient;
  const Map working_map = make_working_map(grid_, map.codebook(), make_working_space(space_));
  gradient.nearest().search(working_map, sample.rows, 1, execution);
  gradient.compute_sums(working_map, sample.rows, execution);
  Statistics& statistics = gradient.statistics();
  if (statistics.totals.weight == 0) throw_empty_data();
  for (double& count : statistics.counts) count *= state.weight / statistics.totals.weight;
  state.map = map;
  state.mass = compute_unit_masses(statistics.counts, grid_);
  state.trained_weight = state.weight;
  state.trained_error = gradient.nearest().mean_length;
  state.later_distance = state.data_projection = state.regularizer_projection = 0;
}

Sample IncrementalTrainer::sample() const {
  return reservoir_ ? Reservoir(*reservoir_).compact() : Sample{};
}

void IncrementalTrainer::restore(State state, const Sample& sample) {
  const bool has_sample = retrains_ && state.map;
  const auto check_equal = [](const char* name, Index actual, Index expected) {
    if (actual != expected)
      throw_invalid_argument("invalid trainer state: ", name, " is ", actual, ", expected ",
                             expected);
  };
  const auto check_at_least = [](const char* name, Index actual, Index minimum) {
    if (actual < minimum)
      throw_invalid_argument("invalid trainer state: ", name, " is ", actual,
                             ", expected at least ", minimum);
  };
  if (!state.map && !retrains_)
    throw_invalid_argument("invalid trainer state: it has no map, but the trainer has a start map");
  if (state.map) check_equal("the unit count", state.map->units(), grid_.units());
  check_equal("the length of mass", std::ssize(state.mass), state.map ? grid_.units() : 0);
  check_at_least("rows", state.rows, 0);
  if (has_sample) {
    check_at_least("capacity", state.capacity, 1);
    check_equal("the sample's feature count", sample.rows.features, state.map->features());
  }
  if (has_sample) {
    reservoir_.emplace(state.capacity, seed_).add(sample);
  } else {
    reservoir_.reset();
  }
  state_ = std::move(state);
}

}  // namespace somforge
