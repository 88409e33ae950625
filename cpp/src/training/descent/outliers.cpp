#include "training/descent/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/row_conversion.hpp"
#include "data/weighted_block.hpp"
#include "source/gather_sample.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

// The radius of the ball is kRadiusFactor times the distance that contains kCoreFraction of the
// rows.
constexpr double kRadiusFactor = 6;
constexpr double kCoreFraction = 0.9;
constexpr int kTrimmingRounds = 3;
constexpr Index kMinRows = 20;
constexpr Index kMaxProbeRows = 512;
constexpr Index kMaxReferenceRows = 1024;
constexpr Index kMaxReferenceValues = Index{1} << 19;
// Distant rows with a fraction p of the weight get kUnitFractionFactor * sqrt(p) of the units.
constexpr double kUnitFractionFactor = 0.6;
constexpr double kMaxUnitFraction = 0.3;

// Returns the distance that contains kCoreFraction of the rows, both by count and by weight.
double compute_core_radius(const Rows& rows, const std::vector<double>& distances) {
  std::vector<std::pair<double, double>> sorted;
  double total_weight = 0;
  for (Index row = 0; row < rows.count; ++row) {
    if (rows.weight(row) == 0 || std::isnan(distances[row])) continue;
    sorted.emplace_back(distances[row], rows.weight(row));
    total_weight += rows.weight(row);
  }
  std::ranges::sort(sorted);
  double weight = 0;
  double count = 0;
  for (const auto& [distance, row_weight] : sorted) {
    weight += row_weight;
    if (++count >= kCoreFraction * static_cast<double>(sorted.size()) &&
        weight >= kCoreFraction * total_weight)
      return distance;
  }
  return 0;
}

// A row that shares no feature with the center has a NaN distance, and counts as inside.
std::vector<double> compute_inside_weights(const Rows& rows, std::vector<double> distances,
                                           double radius) {
  for (Index row = 0; row < rows.count; ++row)
    distances[row] = distances[row] > radius ? 0 : rows.weight(row);
  return distances;
}

// Returns, for each row, the radius that contains kMinGroupSize observations of `reference_rows`,
// or infinity if there are too few.
std::vector<double> compute_neighbor_radii(const Rows& rows, const Rows& reference_rows,
                                           const Space& space, double observation_weight,
                                           const Execution& execution) {
  const Index k = std::min(kMinGroupSize, reference_rows.count);
  std::vector<Index> neighbors(rows.count * k);
  std::vector<double> distances(neighbors.size());
  make_row_map(reference_rows, space, execution)
      .winners(rows, k, neighbors.data(), distances.data(), execution);
  std::vector<double> radii(rows.count, INFINITY);
  for (Index row = 0; row < rows.count; ++row) {
    double size = 0;
    for (Index i = row * k; i < (row + 1) * k && neighbors[i] != kNoUnit; ++i) {
      size += count_observations(reference_rows.weight(neighbors[i]), observation_weight);
      if (size < kMinGroupSize) continue;
      radii[row] = distances[i];
      break;
    }
  }
  return radii;
}

double sum_weights(const Rows& rows) {
  const std::vector<double> weights = copy_weights(rows);
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

}  // namespace

std::optional<OutlierThreshold> OutlierThreshold::estimate(const Rows& rows, const Summary& data,
                                                           const Space& space,
                                                           const Execution& execution) {
  const Rows probe = rows.slice(0, kMaxProbeRows);
  std::vector<double> weights = copy_weights(probe);
  if (get_metric_traits(space.metric).is_angular ||
      probe.count - std::ranges::count(weights, 0.0) < kMinRows)
    return {};
  // Outliers shift the mean, but the largest are still the farthest from it. Each round trims
  // those, which exposes smaller ones.
  const Space euclidean{.feature_scale = space.feature_scale};
  const std::vector<double> value_weights = probe.has_value_weights()
                                                ? compute_typical_value_weights(probe, execution)
                                                : std::vector<double>(probe.features, 1);
  for (int round = 0;; ++round) {
    const Map center = make_mean_map(probe, weights, euclidean, execution);
    const std::vector<double> distances = compute_winner_lengths(center, probe, execution);
    const double core_radius = compute_core_radius(probe, distances);
    OutlierThreshold threshold(center, kRadiusFactor * core_radius);
    // If nearly all rows are equal, the map must represent the others.
    if (core_radius == 0 || (round > 0 && threshold.contains_range(data, value_weights))) return {};
    if (round == kTrimmingRounds) return threshold;
    weights = compute_inside_weights(probe, distances, core_radius);
  }
}

bool OutlierThreshold::contains_range(const Summary& data,
                                      const std::vector<double>& value_weights) const {
  std::vector<double> center(center_.features());
  copy_rows(center_.codebook(), center.data());
  double squared_extent = 0;
  for (Index j = 0; j < center_.features(); ++j) {
    if (std::isnan(center[j])) continue;
    const double extent = std::max(data.high[j] - center[j], center[j] - data.low[j]);
    squared_extent +=
        std::pow(extent * center_.space().scale(j) * std::sqrt(value_weights[j]) / radius_, 2);
  }
  return squared_extent <= 1;
}

DistantRows OutlierThreshold::separate_distant_rows(const Sample& sample, double observation_weight,
                                                    const Execution& execution) {
  const Rows& rows = sample.rows;
  const std::vector<double> distances = compute_winner_lengths(center_, rows, execution);
  std::vector<KeyedRow> outside_rows;
  double shell_weight = 0;  // Of the rows in the outer half of the ball.
  for (Index row = 0; row < rows.count; ++row) {
    if (rows.weight(row) == 0 || !(distances[row] > radius_ / 2)) continue;
    if (distances[row] > radius_) {
      outside_rows.emplace_back(sample.keys[row], row);
    } else {
      shell_weight += rows.weight(row);
    }
  }
  if (outside_rows.empty()) return {};
  const Sample outside = gather_sample(rows, outside_rows);
  const Index reference_count =
      std::clamp(kMaxReferenceValues / rows.features, 4 * kMinGroupSize, kMaxReferenceRows);
  const std::vector<double> radii =
      compute_neighbor_radii(outside.rows, outside.rows.slice(0, reference_count), center_.space(),
                             observation_weight, execution);

  std::vector<KeyedRow> grouped_rows;
  double weight = 0;
  double weighted_radius = 0;
  double max_distance = 0;
  for (std::size_t i = 0; i < outside_rows.size(); ++i) {
    const Index row = outside_rows[i].second;
    if (radii[i] > kMaxRelativeGroupRadius * distances[row]) continue;
    grouped_rows.push_back(outside_rows[i]);
    weight += rows.weight(row);
    weighted_radius += rows.weight(row) * radii[i];
    max_distance = std::max(max_distance, distances[row]);
  }
  if (grouped_rows.empty()) return {};
  if (shell_weight > weight / 2) {
    radius_ = max_distance;
    return {};
  }
  // Rows that are more dispersed than the core contribute more error, and get more units.
  const double dispersion = std::max(weighted_radius / weight / (radius_ / kRadiusFactor), 1.0);
  const double fraction = kUnitFractionFactor * std::sqrt(dispersion * weight / sum_weights(rows));
  return {gather_sample(rows, grouped_rows), std::min(fraction, kMaxUnitFraction)};
}

Sample OutlierThreshold::exclude_outliers(const Sample& sample, const Execution& execution) const {
  const std::vector<double> distances = compute_winner_lengths(center_, sample.rows, execution);
  return replace_weights(sample, compute_inside_weights(sample.rows, distances, radius_));
}

}  // namespace somforge
