#include "somforge/analysis/clusters.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/dendrogram.hpp"
#include "analysis/density_hierarchy.hpp"
#include "analysis/vector_clustering.hpp"
#include "data/row_conversion.hpp"
#include "metric/update_rule.hpp"
#include "runtime/error.hpp"
#include "somforge/analysis/map_statistics.hpp"
#include "somforge/measures.hpp"

namespace somforge {
namespace {

// The k-means weight of a unit without hits, relative to the largest hits.
constexpr double kMinUnitWeight = 1e-9;

// Divides by the largest absolute value, so that no square overflows or vanishes.
void normalize_magnitude(std::span<double> values) {
  double max_abs = 0;
  for (const double value : values) max_abs = std::max(max_abs, std::abs(value));
  if (max_abs == 0) return;
  if (std::isinf(max_abs))
    throw_invalid_argument("codebook * feature_scale must be finite, got ", max_abs);
  for (double& value : values) value /= max_abs;
}

std::vector<double> compute_unit_weights(const Map& map) {
  std::vector<double> weights(map.units(), 1);
  if (map.statistics() == nullptr) return weights;
  weights = map.statistics()->hits;
  normalize_magnitude(weights);
  for (double& weight : weights) weight = std::max(weight, kMinUnitWeight);
  return weights;
}

}  // namespace

std::vector<double> compute_unit_vectors(const Map& map) {
  std::vector<double> vectors;
  vectors.reserve(map.units() * map.features());
  std::vector<double> row(map.features());
  for (Index unit = 0; unit < map.units(); ++unit) {
    copy_rows(map.codebook().slice(unit, 1), row.data());
    if (normalizes_rows(map.space())) normalize_unit(map.space(), row.data(), map.features());
    for (Index j = 0; j < map.features(); ++j) {
      if (!std::isnan(row[j])) vectors.push_back(row[j] * map.space().scale(j));
    }
  }
  return vectors;
}

std::vector<Index> cluster_units(const Map& map, const ClusterOptions& options,
                                 const Execution& execution) {
  const Index unit_count = map.units();
  if (options.count && (*options.count < 1 || *options.count > unit_count)) {
    throw_invalid_argument("n_clusters must be from 1 to the map's ", unit_count, " units, got ",
                           *options.count);
  }
  DensityHierarchy hierarchy;
  if (options.method == ClusterMethod::kDensity || !options.count)
    hierarchy = build_density_hierarchy(map, execution);
  const Index count = options.count.value_or(hierarchy.significant_count);
  if (options.method == ClusterMethod::kDensity)
    return apply_merges(unit_count, std::span(hierarchy.merges).first(unit_count - count));

  std::vector<double> values = compute_unit_vectors(map);
  const Rows vectors = Rows::of(values.data(), unit_count, std::ssize(values) / unit_count);
  normalize_magnitude(values);
  if (options.method == ClusterMethod::kWard)
    return ward_clusters(map.grid(), vectors, count, execution);
  if (options.method == ClusterMethod::kAverage)
    return cluster_by_average_linkage(map.grid(), vectors, count, execution);
  return cluster_by_kmeans(map.grid(), vectors, compute_unit_weights(map), count, execution);
}

void predict_clusters(const Map& map, std::span<const Index> unit_clusters, const Rows& rows,
                      Index* out, const Execution& execution) {
  if (std::ssize(unit_clusters) != map.units()) {
    throw_invalid_argument("unit_clusters has length ", unit_clusters.size(), ", expected ",
                           map.units(), " units");
  }
  map.winners(rows, 1, out, nullptr, execution);
  for (Index& value : std::span(out, rows.count)) {
    if (value != kNoUnit) value = unit_clusters[value];
  }
}

}  // namespace somforge
