// Hits, spreads and the connectivity graph, which follows CONN (Taşdemir and Merényi 2009) with a
// kernel weight per row.

#include "somforge/analysis/map_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "analysis/unit_geometry.hpp"
#include "data/validation.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

constexpr Index kRowsPerUnit = 32;
constexpr Index kMinRows = Index{1} << 15;

// The records of each winner, in row order, so that sums are independent of block boundaries.
class RecordsByWinner {
 public:
  RecordsByWinner(const std::vector<NearestUnits>& records, Index unit_count)
      : offsets_(unit_count + 1), entries_(records.size()) {
    for (const NearestUnits& record : records) ++offsets_[record.units[0] + 1];
    std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
    std::vector<Index> positions = offsets_;
    for (const NearestUnits& record : records) entries_[positions[record.units[0]]++] = &record;
    const auto get_row = [](const NearestUnits* record) { return record->row; };
    for (Index unit = 0; unit < unit_count; ++unit) {
      const std::span group(entries_.data() + offsets_[unit], entries_.data() + offsets_[unit + 1]);
      if (!std::ranges::is_sorted(group, {}, get_row)) std::ranges::sort(group, {}, get_row);
    }
  }

  std::span<const NearestUnits* const> operator[](Index unit) const {
    return {entries_.data() + offsets_[unit], entries_.data() + offsets_[unit + 1]};
  }

 private:
  std::vector<Index> offsets_;
  std::vector<const NearestUnits*> entries_;
};

// Converts distances to lengths, and divides them by the largest, so that no square overflows.
// Returns the divisor.
double normalize_distances(std::vector<NearestUnits>& records, DistanceKind kind) {
  double scale = 0;
  for (NearestUnits& record : records) {
    for (double& distance : record.distances) {
      if (kind != DistanceKind::kScore) distance = compute_length(kind, distance);
      if (std::isfinite(distance)) scale = std::max(scale, std::abs(distance));
    }
  }
  if (scale == 0) return 1;
  for (NearestUnits& record : records) {
    for (double& distance : record.distances) distance /= scale;
  }
  return scale;
}

// Returns d_rank^2 - d_0^2, or the difference of scores. Hooks can make it negative or NaN, which
// counts as a tie.
double compute_gap(const NearestUnits& record, Index rank, DistanceKind kind) {
  const double first = record.distances[0];
  const double other = record.distances[rank];
  const double gap = (other - first) * (kind == DistanceKind::kScore ? 1 : other + first);
  return gap > 0 ? gap : 0;
}

double find_median_gap(const std::vector<NearestUnits>& records, DistanceKind kind) {
  std::vector<double> gaps;
  gaps.reserve(records.size());
  for (const NearestUnits& record : records) {
    const double gap = compute_gap(record, 1, kind);
    if (gap > 0 && std::isfinite(gap)) gaps.push_back(gap);
  }
  if (gaps.empty()) return 1;
  const auto median = gaps.begin() + (std::ssize(gaps) / 2);
  std::nth_element(gaps.begin(), median, gaps.end());
  return *median;
}

// Edges from winners to second and third winners, sorted by winner.
struct DirectedEdges {
  std::vector<UnitPair> pairs;
  std::vector<double> weights;
};

DirectedEdges sum_directed_edges(const RecordsByWinner& groups, Index unit_count, DistanceKind kind,
                                 double bandwidth, const Execution& execution) {
  DirectedEdges edges;
  std::vector<Index> edge_indices(unit_count, -1);
  for (Index unit = 0; unit < unit_count; ++unit) {
    if (unit % 256 == 0) poll_caller(execution);
    const Index first_edge = std::ssize(edges.pairs);
    for (const NearestUnits* record : groups[unit]) {
      for (Index rank = 1; rank < NearestUnits::kCount && record->units[rank] != kNoUnit; ++rank) {
        Index& edge = edge_indices[record->units[rank]];
        if (edge < first_edge) {
          edge = std::ssize(edges.pairs);
          edges.pairs.push_back({unit, record->units[rank]});
          edges.weights.push_back(0);
        }
        edges.weights[edge] +=
            record->weight * std::exp(-compute_gap(*record, rank, kind) / bandwidth);
      }
    }
  }
  return edges;
}

// A row at lengths d_1 and d_2 from two units that are s apart projects onto their line at the
// offset (d_2^2 - d_1^2 - s^2) / (2 s) from the first. Unlike d_1, this offset does not grow with
// the number of noise dimensions.
std::vector<double> compute_spreads(const Map& map, const RecordsByWinner& groups,
                                    std::span<const UnitPair> pairs, double length_scale,
                                    const Execution& execution) {
  const std::vector<double> lengths = measure_unit_pairs(map, pairs, execution);
  std::vector<double> spreads(map.units());
  std::vector<double> spacings(map.units());
  for (Index unit = 0, edge = 0; unit < map.units(); ++unit) {
    for (; edge < std::ssize(pairs) && pairs[edge][0] == unit; ++edge)
      spacings[pairs[edge][1]] = lengths[edge] / length_scale;
    double sum = 0;
    double weight = 0;
    for (const NearestUnits* record : groups[unit]) {
      double offset = record->distances[0];
      if (const double s = record->units[1] == kNoUnit ? 0 : spacings[record->units[1]]; s > 0) {
        const double gap = compute_gap(*record, 1, DistanceKind::kLength);
        offset = std::min(offset, std::abs((gap / s) - s) / 2);
      }
      sum += record->weight * offset * offset;
      weight += record->weight;
    }
    if (weight > 0) spreads[unit] = std::sqrt(sum / weight) * length_scale;
  }
  return spreads;
}

// Adds the two directions of each edge, and omits edges whose weight underflowed.
void store_undirected_edges(const DirectedEdges& directed, double weight_scale,
                            MapStatistics& statistics) {
  std::vector<std::pair<UnitPair, double>> edges;
  edges.reserve(directed.pairs.size());
  for (Index i = 0; i < std::ssize(directed.pairs); ++i) {
    const auto [low, high] = std::minmax(directed.pairs[i][0], directed.pairs[i][1]);
    if (directed.weights[i] > 0) edges.emplace_back(UnitPair{low, high}, directed.weights[i]);
  }
  std::ranges::sort(edges, {}, [](const auto& edge) {
    return (edge.first[0] * Grid::kMaxUnits) + edge.first[1];
  });
  for (const auto& [pair, weight] : edges) {
    if (statistics.edges.empty() || statistics.edges.back() != pair) {
      statistics.edges.push_back(pair);
      statistics.edge_weights.push_back(0);
    }
    statistics.edge_weights.back() += weight;
  }
  for (double& weight : statistics.edge_weights) weight *= weight_scale;
}

double compute_effective_row_count(const RecordsByWinner& groups, std::span<const double> hits) {
  const double total = std::accumulate(hits.begin(), hits.end(), 0.0);
  double squared_sum = 0;
  for (Index unit = 0; unit < std::ssize(hits); ++unit) {
    for (const NearestUnits* record : groups[unit])
      squared_sum += (record->weight / total) * (record->weight / total);
  }
  return std::round(1 / squared_sum);
}

void check_nonnegative(const char* name, std::span<const double> values, Index expected_count) {
  if (std::ssize(values) != expected_count) {
    throw_invalid_argument("statistics.", name, " has length ", values.size(), ", expected ",
                           expected_count);
  }
  for (const double value : values) {
    if (!std::isfinite(value) || value < 0)
      throw_invalid_argument("statistics.", name, " must be finite and nonnegative, got ", value);
  }
}

}  // namespace

MapStatistics compute_map_statistics(const Map& map, Source& source,
                                     const MapStatisticsOptions& options,
                                     const Execution& execution) {
  const Index unit_count = map.units();
  const Index max_rows = options.max_rows.value_or(std::max(kRowsPerUnit * unit_count, kMinRows));
  if (max_rows < 1) throw_invalid_argument("max_rows must be at least 1, got ", max_rows);
  check_feature_count(map.codebook(), source.features());

  const Index row_count = source.summarize(execution).rows;
  RowSampling sampling{.seed = options.seed};
  Statistics pass;
  // The sample grows while most of its rows have weight 0 or no winner.
  for (Index target_count = max_rows;; target_count *= 8) {
    sampling.last_key = likely_last_key(target_count, row_count);
    pass = source.pass(map, {.nearest_units = sampling}, execution);
    if (sampling.last_key == kLastKey || 8 * std::ssize(pass.nearest_units) >= max_rows) break;
  }
  std::vector<NearestUnits>& records = pass.nearest_units;
  if (records.empty()) throw_empty_data();

  const DistanceKind kind = get_distance_kind(map.space());
  const double length_scale = normalize_distances(records, kind);
  const RecordsByWinner groups(records, unit_count);
  MapStatistics statistics;
  statistics.hits.resize(unit_count);
  for (Index unit = 0; unit < unit_count; ++unit) {
    for (const NearestUnits* record : groups[unit]) statistics.hits[unit] += record->weight;
  }
  statistics.effective_row_count = compute_effective_row_count(groups, statistics.hits);
  const double weight_scale =
      sampling.last_key == kLastKey
          ? 1
          : pass.totals.weight /
                std::accumulate(statistics.hits.begin(), statistics.hits.end(), 0.0);
  for (double& hits : statistics.hits) hits *= weight_scale;

  const DirectedEdges edges =
      sum_directed_edges(groups, unit_count, kind, find_median_gap(records, kind), execution);
  store_undirected_edges(edges, weight_scale, statistics);
  if (kind != DistanceKind::kScore)
    statistics.spreads = compute_spreads(map, groups, edges.pairs, length_scale, execution);
  return statistics;
}

Map attach_statistics(const Map& map, MapStatistics statistics) {
  check_nonnegative("hits", statistics.hits, map.units());
  check_nonnegative("edge_weights", statistics.edge_weights, std::ssize(statistics.edges));
  if (!statistics.spreads.empty()) check_nonnegative("spreads", statistics.spreads, map.units());
  const double total = std::accumulate(statistics.hits.begin(), statistics.hits.end(), 0.0);
  if (total == 0 || !std::isfinite(total))
    throw_invalid_argument("statistics.hits must have a positive, finite sum, got ", total);
  if (const double count = statistics.effective_row_count;
      std::isnan(count) || count < 1 || count > 0x1p63) {
    throw_invalid_argument("statistics.effective_row_count must be in [1, 2^63], got ", count);
  }
  UnitPair previous{0, 0};
  for (Index i = 0; i < std::ssize(statistics.edges); ++i) {
    const UnitPair& edge = statistics.edges[i];
    if (edge <= previous || edge[0] >= edge[1] || edge[1] >= map.units()) {
      throw_invalid_argument("statistics.edges must be ascending pairs (i, j) with 0 <= i < j < ",
                             map.units(), ", got (", edge[0], ", ", edge[1], ") at index ", i);
    }
    if (statistics.edge_weights[i] / 2 > total) {
      throw_invalid_argument("statistics.edge_weights must not exceed the sum of hits, ", total,
                             ", got ", statistics.edge_weights[i]);
    }
    previous = edge;
  }
  return map.with_statistics(std::make_shared<const MapStatistics>(std::move(statistics)));
}

}  // namespace somforge
