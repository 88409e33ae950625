#include "training/descent/descent.hpp"

#include <algorithm>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/weighted_block.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "somforge/train.hpp"
#include "training/descent/candidate_cache.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

// The constants were selected by held-out errors; docs/quality.md lists the data.
constexpr Index kOrderingRowsPerUnit = 5;
constexpr double kOrderingRadius = 0.75;
constexpr Index kMaxDensifiedFeatures = 1024;
// The ordering grid grows from this longer side to this fraction of the full sides.
constexpr double kFirstOrderingSide = 4;
constexpr double kLastOrderingScale = 0.85;

constexpr Index kDescentRowsPerUnit = 5;
constexpr double kSmoothingWeight = 0.35;
constexpr double kFirstRate = 1.5;
constexpr double kLastRate = 0.05;
// The final radius and the margin strength are these values at a distance-to-margin ratio of 10,
// and grow with this power of the ratio, which is clamped to this range.
constexpr double kLastRadius = 0.49;
constexpr double kMarginStrength = 4.6;
constexpr double kRatioExponent = 0.55;
constexpr double kMinRatio = 4;
constexpr double kMaxRatio = 60;
// The final radius is at least kFewRowsRadius / (rows per unit)^kFewRowsExponent.
constexpr double kFewRowsRadius = 1.1;
constexpr double kFewRowsExponent = 0.225;
// Data with a lower ratio is nearly planar, and cannot fold the map. That bound shrinks with it.
constexpr double kPlanarRatio = 2;
// The first radius is the hypotenuse of this and the final radius.
constexpr double kExtraFirstRadius = 0.7;
// The radius for topology=0, at which neighbors have practically no influence.
constexpr double kMinRadius = 0.2;

double interpolate_geometrically(double from, double to, double fraction) {
  return from * std::pow(to / from, fraction);
}

// Returns a dense copy of the rows in which each row also lacks the values that the next row lacks,
// if that leaves at least a quarter of its values. Searching with it assigns rows with different
// patterns of missing values by the features that they share, so that they share units.
template <class T>
Rows intersect_missing_patterns(const Rows& rows, Buffer<T>& buffer) {
  const Index feature_count = rows.features;
  Buffer<T> dense_copy;
  const T* values = get_contiguous_rows(rows, dense_copy);
  buffer.resize(rows.count * feature_count);
  for (Index row = 0; row < rows.count; ++row) {
    const T* own = values + (row * feature_count);
    const T* next = values + ((row + 1) % rows.count * feature_count);
    T* out = &buffer[row * feature_count];
    Index own_count = 0;
    Index shared_count = 0;
    for (Index j = 0; j < feature_count; ++j) {
      out[j] = std::isnan(next[j]) ? next[j] : own[j];
      own_count += !std::isnan(own[j]);
      shared_count += !std::isnan(out[j]);
    }
    if (4 * shared_count < own_count || shared_count < 2) std::copy_n(own, feature_count, out);
  }
  Rows masked_rows = rows.sparse() ? Rows::of(values, rows.count, feature_count) : rows;
  masked_rows.first_row = rows.first_row;
  masked_rows.values = buffer.data();
  return masked_rows;
}

// With value weights, precise rows would attract many units and leave others empty. Let r be the
// mean of a row's positive value weights, each relative to its feature's typical weight. The row's
// weight is multiplied by r / max(r, kMinRelativeWeight)^2, so all rows above that threshold have
// equal influence, and a row of only noisy values has almost none.
Rows equalize_row_influence(Rows rows, const Space& space, std::vector<double>& weights,
                            const Execution& execution) {
  constexpr double kMinRelativeWeight = 0.25;
  if (!rows.has_value_weights()) return rows;
  const std::vector<double> typical_weights = compute_typical_value_weights(rows, execution);
  weights.resize(rows.count);
  WeightedBlock<double> block;
  for (Index row = 0; row < rows.count; ++row) {
    block.assign(rows.slice(row, 1));
    double sum = 0;
    double count = 0;
    for (Index j = 0; j < rows.features; ++j) {
      if (block.weights()[j] == 0 || typical_weights[j] == 0 || space.scale(j) == 0) continue;
      sum += block.weights()[j] / typical_weights[j];
      ++count;
    }
    const double relative_weight = count > 0 ? sum / count : 1;
    const double divisor = std::max(relative_weight, kMinRelativeWeight);
    weights[row] = rows.weight(row) * (relative_weight / divisor) / divisor;
  }
  rows.weights = weights.data();
  return rows;
}

}  // namespace

Descent::Descent(TrainingData& data, const Grid& grid, Space space, double topology,
                 const Execution& execution)
    : data_(data),
      grid_(grid),
      space_(make_working_space(std::move(space))),
      topology_(topology),
      execution_(execution),
      range_(data.summary(), space_) {}

Map Descent::get_map() const {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): `order` or `set_map` has set it.
  return is_coarse_ ? resample_map(*map_, grid_, space_, execution_) : *map_;
}

void Descent::set_map(const Map& map, std::vector<Index> frozen_units) {
  map_ = make_working_map(grid_, map.codebook(), space_);
  is_coarse_ = false;
  frozen_units_ = std::move(frozen_units);
}

// A growing grid at a constant radius is equivalent to a shrinking radius on the full grid, at a
// fraction of the cost.
Grid Descent::make_ordering_grid(Index step) const {
  const auto longer_side = static_cast<double>(std::max(grid_.rows(), grid_.cols()));
  const double first_scale = std::min(kFirstOrderingSide / longer_side, 1.0);
  const double scale =
      interpolate_geometrically(first_scale, std::max(first_scale, kLastOrderingScale),
                                static_cast<double>(step) / (kOrderingSteps - 1));
  const auto scale_side = [&](Index side) {
    return std::max<Index>(std::lround(scale * static_cast<double>(side)),
                           std::min<Index>(side, 2));
  };
  return {scale_side(grid_.rows()), scale_side(grid_.cols()), Lattice::kRect, grid_.wrap()};
}

Map Descent::make_initial_map(std::uint64_t seed) const {
  // The first grid is so coarse that approximate principal axes suffice.
  constexpr Index kMaxValueCount = Index{1} << 15;
  Rows rows = data_.sampler().rows();
  Index row_count = std::clamp<Index>(kMaxValueCount / rows.stored_per_row(), 64, kMinBatchRows);
  Index end = 0;
  for (; end < rows.count && row_count > 0; ++end) row_count -= rows.weight(end) > 0;
  ArraySource source(rows.slice(0, end));
  const Grid grid = make_ordering_grid(0);
  const Space space = make_auxiliary_space(space_);
  const Map plane = initialize(source, grid, {.space = space, .seed = seed}, execution_);

  // A feature that is missing from those rows starts at its mean.
  const std::vector<double> mean = data_.summary().mean();
  return with_precision(plane.precision(), [&]<class T>(T) {
    Buffer<T> codebook(grid.units() * rows.features);
    copy_rows(plane.codebook(), codebook.data());
    for (Index i = 0; i < std::ssize(codebook); ++i) {
      if (std::isnan(codebook[i])) codebook[i] = static_cast<T>(mean[i % rows.features]);
    }
    return make_working_map(grid, Rows::of(codebook.data(), grid.units(), rows.features), space);
  });
}

bool Descent::order(std::uint64_t seed, const StepCallback& should_continue) {
  map_ = make_initial_map(seed);
  is_coarse_ = true;
  const std::vector<double>& feature_weights = data_.summary().weight;
  const bool has_missing = std::ranges::min(feature_weights) < std::ranges::max(feature_weights);
  for (Index step = 0; step < kOrderingSteps; ++step) {
    const Grid grid = make_ordering_grid(step);
    if (grid.units() != map_->units()) map_ = resample_map(*map_, grid, map_->space(), execution_);
    std::vector<double> weights;
    const Rows rows =
        equalize_row_influence(data_.sampler().next_batch(kOrderingRowsPerUnit * grid.units()),
                               space_, weights, execution_);
    with_precision(rows.precision(), [&]<class T>(T) {
      Buffer<T> buffer;
      const bool should_intersect_patterns =
          (has_missing || !gradient_.feature_weights().empty()) &&
          (!rows.sparse() || rows.features <= kMaxDensifiedFeatures);
      gradient_.nearest().search(
          *map_, should_intersect_patterns ? intersect_missing_patterns(rows, buffer) : rows, 1,
          execution_);
    });
    gradient_.compute_sums(*map_, rows, execution_);
    map_ = gradient_.apply_step(*map_, {.radius = kOrderingRadius}, range_, {}, execution_);
    if (!should_continue()) return false;
  }
  return true;
}

// The ratio of the winner distance to the margin d_2 - d_1 grows with the dimension of the data
// around the map. Where it is high, a flexible map gains little QE and folds easily, so the final
// radius and the margin strength grow with it. The radius also grows if there are few rows per
// unit.
StepParameters Descent::compute_step_parameters(double fraction) const {
  const MinibatchWinners& nearest = gradient_.nearest();
  const double ratio = nearest.mean_margin > 0 ? nearest.mean_length / nearest.mean_margin : 0;
  const double factor = std::pow(std::clamp(ratio, kMinRatio, kMaxRatio) / 10, kRatioExponent);
  const double rows_per_unit =
      data_.sampler().observation_count() / static_cast<double>(grid_.units());
  const double default_radius =
      std::max(kLastRadius * factor, kFewRowsRadius * std::min(ratio / kPlanarRatio, 1.0) *
                                         std::pow(std::max(rows_per_unit, 1.0), -kFewRowsExponent));
  // On a grid of side 2, nearly all units are adjacent, and smoothing would only merge clusters.
  const auto longer_side = static_cast<double>(std::max(grid_.rows(), grid_.cols()));
  const double scale = std::sqrt(topology_) * std::clamp((longer_side - 2) / 4, 0.0, 1.0);
  const double last_radius = kMinRadius + (scale * (default_radius - kMinRadius));
  const double first_radius = std::hypot(last_radius, kExtraFirstRadius);
  return {.radius = interpolate_geometrically(first_radius, last_radius, fraction),
          .smoothing_weight = kSmoothingWeight,
          .rate = std::lerp(kFirstRate, kLastRate, fraction),
          .margin_strength = kMarginStrength * factor * std::min(scale, 1.5),
          .balances_weights = true};
}

bool Descent::descend(Index step_count, const StepCallback& should_continue) {
  map_ = get_map();
  is_coarse_ = false;
  CandidateCache cache(grid_);
  for (Index step = 0; step < step_count; ++step) {
    std::vector<double> weights;
    const Rows rows =
        equalize_row_influence(data_.sampler().next_batch(kDescentRowsPerUnit * grid_.units()),
                               space_, weights, execution_);
    cache.find_nearest_units(*map_, rows, data_.sampler(),
                             topology_ > 0 ? kMarginCandidateCount : 2, gradient_.nearest(),
                             execution_);
    gradient_.compute_sums(*map_, rows, execution_);
    const double fraction = static_cast<double>(step) / static_cast<double>(step_count - 1);
    map_ = gradient_.apply_step(*map_, compute_step_parameters(fraction), range_, frozen_units_,
                                execution_);
    if (!should_continue()) return false;
  }
  return true;
}

}  // namespace somforge
