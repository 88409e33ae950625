#include "analysis/unit_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "metric/update_rule.hpp"
#include "runtime/aligned_buffer.hpp"
#include "somforge/analysis/map_statistics.hpp"

namespace somforge {
namespace {

// E and V are estimated from at most this many evenly spaced units.
constexpr Index kMaxProbeUnits = 61;
// The prior of each unit includes this fraction of the mean hits.
constexpr double kMinPrior = 0.01;
constexpr double kMinExponent = -16;

}  // namespace

UnitPosterior::UnitPosterior(const Map& map, const Execution& execution)
    : space_(map.space()), prior_(map.statistics()->hits) {
  const Index unit_count = map.units();
  const double mean =
      std::accumulate(prior_.begin(), prior_.end(), 0.0) / static_cast<double>(unit_count);
  for (double& prior : prior_) prior = mean > 0 ? (prior / mean) + kMinPrior : 1;

  const Index stride = divide_up(unit_count, kMaxProbeUnits);
  Rows probe = map.codebook();
  probe.count = divide_up(unit_count, stride);
  probe.row_bytes *= stride;
  std::vector<double> lengths(probe.count * unit_count);
  map.distances(probe, lengths.data(), execution);
  for (double& length : lengths) length = length > 0 ? convert_to_length(space_, length) : 0;
  length_scale_ = std::ranges::max(lengths);
  if (length_scale_ == 0) {
    length_scale_ = 1;
    return;
  }
  const double total_prior = std::accumulate(prior_.begin(), prior_.end(), 0.0);
  double probe_prior = 0;
  for (Index i = 0; i < probe.count; ++i) {
    const double prior = prior_[i * stride];
    double nearest = 1;
    for (Index unit = 0; unit < unit_count; ++unit) {
      const double squared = std::pow(lengths[(i * unit_count) + unit] / length_scale_, 2);
      variance_ += prior * prior_[unit] / total_prior * squared / 2;
      if (unit != i * stride) nearest = std::min(nearest, squared);
    }
    squared_spacing_ += prior * nearest;
    probe_prior += prior;
  }
  squared_spacing_ /= probe_prior;
  variance_ /= probe_prior;
}

void UnitPosterior::convert_distances(double* distances, Index value_count) const {
  const Index unit_count = std::ssize(prior_);
  const auto compute_square = [&](double distance) {
    const double length = convert_to_length(space_, distance) / length_scale_;
    return length * length;
  };
  std::transform(distances, distances + unit_count, distances, compute_square);
  const double nearest = *std::min_element(distances, distances + unit_count);
  const auto p = static_cast<double>(value_count);
  const double s =
      std::min(((2 * p * nearest) + (120 * squared_spacing_)) / (p + 3), 2 * variance_);
  const double factor = -p / (2 * s);
  double total = 0;
  for (Index unit = 0; unit < unit_count; ++unit) {
    const double exponent = distances[unit] == nearest ? 0 : factor * (distances[unit] - nearest);
    total += distances[unit] = exponent > kMinExponent ? prior_[unit] * std::exp(exponent) : 0;
  }
  for (Index unit = 0; unit < unit_count; ++unit) distances[unit] /= total;
}

}  // namespace somforge
