#include "analysis/unit_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "metric/metric_traits.hpp"

namespace somforge {
namespace {

constexpr Index kBlockUnits = 256;
// Sums of lengths stay finite.
constexpr double kMaxLength = std::numeric_limits<double>::max() * 0x1p-32;

}  // namespace

DistanceKind get_distance_kind(const Space& space) {
  const MetricTraits traits = get_metric_traits(space.metric);
  if (space.hooks.distance || !traits.is_nonnegative) return DistanceKind::kScore;
  return traits.is_angular ? DistanceKind::kChord : DistanceKind::kLength;
}

double compute_length(DistanceKind kind, double distance) {
  if (kind == DistanceKind::kLength) return std::min(distance, kMaxLength);
  // A zero vector has no direction, so it counts as orthogonal to every vector.
  return std::sqrt(2 * (std::isnan(distance) ? 1 : std::max(distance, 0.0)));
}

std::vector<double> measure_unit_pairs(const Map& map, std::span<const UnitPair> pairs,
                                       const Execution& execution) {
  const DistanceKind kind = get_distance_kind(map.space());
  if (kind == DistanceKind::kScore) {
    const Space euclidean{.feature_scale = map.space().feature_scale};
    return measure_unit_pairs(Map(map.grid(), map.codebook(), euclidean), pairs, execution);
  }
  std::vector<double> lengths;
  lengths.reserve(pairs.size());
  std::vector<Index> counts;
  std::vector<Index> others;
  std::vector<double> distances;
  // Each block is a run of consecutive first units, padded to its largest count of pairs.
  while (!pairs.empty()) {
    const Index first = pairs[0][0];
    counts.clear();
    for (const UnitPair& pair : pairs) {
      const Index row = pair[0] - first;
      if (row > std::ssize(counts) || row == kBlockUnits) break;
      counts.resize(row + 1);
      ++counts[row];
    }
    const Index width = std::ranges::max(counts);
    others.assign(counts.size() * width, kNoUnit);
    distances.resize(others.size());
    for (Index row = 0; row < std::ssize(counts); ++row) {
      for (Index i = 0; i < counts[row]; ++i) others[(row * width) + i] = pairs[i][1];
      pairs = pairs.subspan(counts[row]);
    }
    map.distances_to(map.codebook().slice(first, std::ssize(counts)), others.data(), width,
                     distances.data(), execution);
    for (Index row = 0; row < std::ssize(counts); ++row) {
      for (Index i = 0; i < counts[row]; ++i)
        lengths.push_back(compute_length(kind, distances[(row * width) + i]));
    }
  }
  return lengths;
}

}  // namespace somforge
