#pragma once

#include <array>
#include <optional>
#include <vector>

#include "somforge/source.hpp"

namespace somforge {

/// Per-unit aggregates of the data, from which clusters and outlier scores are computed. They are
/// valid only for the codebook and the space that they were computed with.
struct MapStatistics {
  /// (units): total weight of each unit's rows. An estimate if the rows were sampled.
  std::vector<double> hits;
  /// The edges of the connectivity graph: pairs (i, j) with i < j, in ascending order.
  std::vector<std::array<Index, 2>> edges;
  /// (edges): each row adds weight * exp(-(d_k^2 - d_1^2) / m) to the edge between its winner and
  /// its k-th winner, for k = 2 and 3, where m is the median of the positive d_2^2 - d_1^2.
  std::vector<double> edge_weights;
  /// (units): RMS offset of each unit's rows along the line to their second winner. Empty for the
  /// dot metric and for a distance hook.
  std::vector<double> spreads;
  /// (sum of weights)^2 / (sum of squared weights) over the searched rows: their count, if the
  /// weights are equal. It determines the sampling noise of the other fields.
  double effective_row_count = 0;
};

struct MapStatisticsOptions {
  /// Data with more rows is sampled down to about this many. The default is
  /// max(32 * units, 32768), which bounds the cost by a small part of the default training.
  std::optional<Index> max_rows{};
  std::uint64_t seed = 0;  ///< Selects the sample.
};

/// Computes a map's statistics, with one search for 3 winners per sampled row.
/// @param map The map to search.
/// @param source Input rows. At least one must have a winner and a positive weight.
/// @param options Sample size and seed.
/// @param execution Thread count and polling.
SOMFORGE_API MapStatistics compute_map_statistics(const Map& map, Source& source,
                                                  const MapStatisticsOptions& options = {},
                                                  const Execution& execution = {});

/// Validates statistics, such as those read from a file, and attaches them to a map.
/// @param map The map that the statistics were computed with.
/// @param statistics The statistics.
/// @return A map that shares the codebook of `map`, and whose Map::statistics is `statistics`.
SOMFORGE_API Map attach_statistics(const Map& map, MapStatistics statistics);

}  // namespace somforge
