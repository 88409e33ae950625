// The distance to measure (Chazal, Cohen-Steiner and Mérigot 2011), with one set of neighbors per
// unit in place of one per row. For a set of units w with mean c,
//
//   mean |x - w|^2 = |x - c|^2 + mean |w - c|^2,
//
// so a row needs only its winner's center c and offset sqrt(mean |w - c|^2). Distances that are not
// lengths are averaged without squaring.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "analysis/unit_geometry.hpp"
#include "data/weighted_block.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/error.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"
#include "somforge/analysis/map_statistics.hpp"
#include "somforge/analysis/outliers.hpp"

namespace somforge {
namespace {

// The training data is represented by at most max(256, 32 / mass) units.
constexpr double kMinMassPoints = 256;
constexpr double kMinNeighbors = 32;
constexpr Index kBlockPairs = Index{1} << 17;
constexpr Index kBlockRows = Index{1} << 15;

struct MassPoints {
  std::vector<Index> units;
  std::vector<double> weights;  // They sum to 1.
};

// Returns the units that have hits, or a systematic sample in proportion to hits if there are more
// than `max_count`.
MassPoints select_mass_points(const Map& map, double max_count) {
  const std::vector<double> hits =
      map.statistics() != nullptr ? map.statistics()->hits : std::vector<double>(map.units(), 1);
  const double total = std::accumulate(hits.begin(), hits.end(), 0.0);
  const bool is_sampled =
      static_cast<double>(std::ranges::count_if(hits, [](double h) { return h > 0; })) > max_count;
  MassPoints points;
  double cumulative = 0;
  double drawn_count = 0;
  for (Index unit = 0; unit < map.units(); ++unit) {
    double weight = hits[unit] / total;
    if (is_sampled) {
      cumulative += hits[unit];
      const double count = std::floor((cumulative / total * max_count) + 0.5) - drawn_count;
      drawn_count += count;
      weight = count / max_count;
    }
    if (weight > 0) {
      points.units.push_back(unit);
      points.weights.push_back(weight);
    }
  }
  return points;
}

struct Neighbor {
  double distance;
  Index unit;
  double weight;
};

// Returns the nearest neighbors whose weights sum to `mass`, with the weights normalized to sum to
// 1. The farthest of them counts in part.
std::span<Neighbor> select_nearest_mass(std::span<Neighbor> neighbors, double mass) {
  const auto is_nearer = [](const Neighbor& a, const Neighbor& b) {
    return a.distance != b.distance ? a.distance < b.distance : a.unit < b.unit;
  };
  // Weighted quickselect: the neighbors before `first` are included, and weigh mass - remaining.
  auto first = neighbors.begin();
  double remaining = mass;
  for (auto last = neighbors.end(); last - first > 1;) {
    const auto middle = first + ((last - first) / 2);
    std::nth_element(first, middle, last, is_nearer);
    const double weight = std::accumulate(
        first, middle, 0.0, [](double sum, const Neighbor& item) { return sum + item.weight; });
    if (weight >= remaining) {
      last = middle;
    } else {
      remaining -= weight;
      first = middle;
    }
  }
  first->weight = remaining;
  const std::span selected(neighbors.begin(), first + 1);
  for (Neighbor& neighbor : selected) neighbor.weight /= mass;
  return selected;
}

// The weighted mean distance, which for lengths is the root mean square.
double average_distances(std::span<const Neighbor> neighbors, bool is_length) {
  const double scale = neighbors.back().distance;  // The largest, so that no square overflows.
  if (is_length && scale == 0) return 0;
  double sum = 0;
  for (const Neighbor& neighbor : neighbors) {
    const double ratio = neighbor.distance / scale;
    sum += neighbor.weight * (is_length ? ratio * ratio : neighbor.distance);
  }
  return is_length ? std::sqrt(sum) * scale : sum;
}

// Writes the center of each unit's nearest mass, and returns the unit's mean distance to that mass.
template <class T>
std::vector<double> average_nearest_mass(const Map& map, double mass, T* centers,
                                         const Execution& execution) {
  const MassPoints points =
      select_mass_points(map, std::ceil(std::max(kMinMassPoints, kMinNeighbors / mass)));
  const Index point_count = std::ssize(points.units);
  const Index feature_count = map.features();
  const auto* codebook = static_cast<const T*>(map.codebook().values);
  const bool is_length = get_distance_kind(map.space()) == DistanceKind::kLength;
  const Index block_size = std::min(divide_up(kBlockPairs, point_count), map.units());
  std::vector<Index> targets;
  for (Index row = 0; row < block_size; ++row)
    targets.insert(targets.end(), points.units.begin(), points.units.end());
  std::vector<double> distances(targets.size());
  std::vector<double> mean_distances(map.units());
  const double cycles =
      static_cast<double>(point_count) * (50 + (mass * static_cast<double>(feature_count)));
  for (Index first = 0; first < map.units(); first += block_size) {
    const Rows block = map.codebook().slice(first, block_size);
    map.distances_to(block, targets.data(), point_count, distances.data(), execution);
    for_each_index(block.count, cycles, execution, [&](Index row) {
      std::vector<Neighbor> neighbors(point_count);
      for (Index i = 0; i < point_count; ++i) {
        // Only a zero vector under the cosine metric has no distance; it counts as orthogonal.
        const double distance = distances[(row * point_count) + i];
        neighbors[i] = {std::isnan(distance) ? 1 : distance, points.units[i], points.weights[i]};
      }
      const std::span<const Neighbor> nearest = select_nearest_mass(neighbors, mass);
      mean_distances[first + row] = average_distances(nearest, is_length);
      std::vector<double> center(feature_count);
      for (const Neighbor& neighbor : nearest) {
        const T* vector = codebook + (neighbor.unit * feature_count);
        for (Index j = 0; j < feature_count; ++j) center[j] += neighbor.weight * vector[j];
      }
      std::ranges::transform(center, centers + ((first + row) * feature_count),
                             [](double value) { return static_cast<T>(value); });
    });
  }
  return mean_distances;
}

}  // namespace

OutlierScorer::OutlierScorer(const Map& map, const OutlierOptions& options,
                             const Execution& execution)
    : map_(map), centers_(map) {
  if (std::isnan(options.mass) || options.mass <= 0 || options.mass > 1)
    throw_invalid_argument("mass must be in (0, 1], got ", options.mass);
  with_precision(map.precision(), [&]<class T>(T) {
    Buffer<T> centers(map.units() * map.features());
    offsets_ = average_nearest_mass(map, options.mass, centers.data(), execution);
    centers_ = map.with_codebook(Rows::of(centers.data(), map.units(), map.features()));
  });
  // The offset is set so that a row equal to a unit scores that unit's exact mean distance.
  std::vector<Index> units(map.units());
  std::iota(units.begin(), units.end(), 0);
  std::vector<double> center_distances(map.units());
  centers_.distances_to(map.codebook(), units.data(), 1, center_distances.data(), execution);
  const bool is_length = get_distance_kind(map.space()) == DistanceKind::kLength;
  for (const Index unit : units) {
    double& offset = offsets_[unit];
    const double distance = center_distances[unit];
    if (!is_length) {
      offset -= std::isnan(distance) ? 1 : distance;
    } else if (distance < offset) {
      offset *= std::sqrt(1 - ((distance / offset) * (distance / offset)));
    } else {
      offset = 0;
    }
  }
}

void OutlierScorer::score_rows(const Rows& rows, double* out, const Execution& execution) const {
  const bool is_length = get_distance_kind(map_.space()) == DistanceKind::kLength;
  map_.search(rows).prepare_index(rows.count, execution);
  std::vector<Index> winners(std::min(rows.count, kBlockRows));
  for (Index first = 0; first < rows.count; first += kBlockRows) {
    const Rows block = rows.slice(first, kBlockRows);
    double* scores = out + first;
    map_.winners(block, 1, winners.data(), nullptr, execution);
    centers_.distances_to(block, winners.data(), 1, scores, execution);
    convert_to_data_units(block, 1, scores);
    for_each_index(block.count, 30, execution, [&](Index row) {
      if (winners[row] == kNoUnit) return;
      const double offset = offsets_[winners[row]];
      scores[row] = is_length ? std::hypot(scores[row], offset) : scores[row] + offset;
    });
  }
}

}  // namespace somforge
