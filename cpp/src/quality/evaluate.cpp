#include <algorithm>
#include <cmath>
#include <vector>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/update_rule.hpp"
#include "quality/sample_measures.hpp"
#include "somforge/evaluation/quality.hpp"

namespace somforge {
namespace {

// Returns a map with one unit, at the weighted mean of the rows in `statistics`.
Map make_mean_map(const Map& map, const Statistics& statistics) {
  const Index feature_count = map.features();
  std::vector<double> sums(feature_count);
  std::vector<double> weights(feature_count);
  for (Index unit = 0; unit < map.units(); ++unit) {
    for (Index j = 0; j < feature_count; ++j) {
      const Index cell = (unit * feature_count) + j;
      sums[j] += statistics.sums[cell];
      weights[j] += statistics.present.empty() ? statistics.counts[unit] : statistics.present[cell];
    }
  }
  // Starting from a unit's vector gives the mean the same NaN columns as the codebook.
  std::vector<double> mean(feature_count);
  copy_rows(map.codebook().slice(0, 1), mean.data());
  for (Index j = 0; j < feature_count; ++j) {
    if (weights[j] > 0 && !std::isnan(mean[j])) mean[j] = sums[j] / weights[j];
  }
  return {Grid(1, 1), Rows::of(mean.data(), 1, feature_count), get_distance_space(map)};
}

double compute_explained_variance(const Space& space, const Totals& totals,
                                  const Totals& baseline) {
  if (!has_nonnegative_distances(space)) return NAN;
  // 1 - cos is already half the squared distance between normalized vectors.
  const bool is_squared = normalizes_rows(space);
  const double residual = is_squared ? totals.distance : totals.squared_distance;
  const double total = is_squared ? baseline.distance : baseline.squared_distance;
  return total > 0 ? 1 - (residual / total) : NAN;
}

void check_quality_options(const QualityOptions& options) {
  if (options.neighbor_count < 1)
    throw_invalid_argument("n_neighbors must be at least 1, not ", options.neighbor_count);
  if (options.neighbor_sample_size < 0)
    throw_invalid_argument("sample_size must not be negative: ", options.neighbor_sample_size);
  if (options.path_sample_size < 1)
    throw_invalid_argument("path_sample_size must be at least 1, not ", options.path_sample_size);
}

}  // namespace

Quality evaluate_quality(const Map& map, Source& source, const QualityOptions& options,
                         const Execution& execution) {
  check_quality_options(options);
  const Statistics statistics = source.pass(map, {.sums = true, .topology = true}, execution);
  const Totals& totals = statistics.totals;
  if (totals.weight == 0) throw_empty_data();
  const Totals baseline = source.pass(make_mean_map(map, statistics), {}, execution).totals;
  const Sample sample = source.sample(
      std::max(options.neighbor_sample_size, options.path_sample_size), options.seed, execution);
  const double path_length =
      compute_mean_path_length(map, sample.rows.slice(0, options.path_sample_size), execution);
  const NeighborPreservation neighbors = compute_neighbor_preservation(
      map, sample.rows.slice(0, options.neighbor_sample_size), options.neighbor_count, execution);
  const double explained_variance = compute_explained_variance(map.space(), totals, baseline);
  const double quantization_error = totals.distance / totals.weight;
  const bool has_path = has_nonnegative_distances(map.space());
  return {.quantization_error = quantization_error,
          .topographic_error = totals.topographic_errors / totals.weight,
          .explained_variance = explained_variance,
          .combined_error = has_path ? quantization_error + path_length : NAN,
          .trustworthiness = neighbors.trustworthiness,
          .continuity = neighbors.continuity,
          .empty_unit_fraction = static_cast<double>(std::ranges::count(statistics.counts, 0.0)) /
                                 static_cast<double>(map.units()),
          .baseline_error = baseline.distance / baseline.weight};
}

}  // namespace somforge
