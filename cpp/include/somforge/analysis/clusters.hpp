#pragma once

#include <optional>
#include <span>
#include <vector>

#include "somforge/map.hpp"

namespace somforge {

enum class ClusterMethod : std::uint8_t {
  /// Cuts the connectivity graph where the data is sparse. A map without statistics gets a graph
  /// from the distances between adjacent units.
  kDensity,
  kWard,     ///< Ward's method, restricted to clusters that are connected on the grid.
  kAverage,  ///< Average linkage of the unit vectors.
  kKmeans,   ///< k-means of the unit vectors, weighted by hits if the map has statistics.
};

struct ClusterOptions {
  /// In [1, units]. The default is the number of clusters that kDensity finds significant.
  std::optional<Index> count{};
  ClusterMethod method = ClusterMethod::kDensity;
};

/// Clusters the units of a map. The result is deterministic.
/// @param map The map, preferably with statistics.
/// @param options Cluster count and method.
/// @param execution Thread count and polling.
/// @return The cluster index of each unit. Clusters are ordered by their lowest unit index.
SOMFORGE_API std::vector<Index> cluster_units(const Map& map, const ClusterOptions& options = {},
                                              const Execution& execution = {});

/// Finds the cluster of each row's winner.
/// @param map The map to search.
/// @param unit_clusters The cluster index of each unit.
/// @param rows Input rows.
/// @param out Output buffer of rows.count entries. A row without a winner gets -1.
/// @param execution Thread count and polling.
SOMFORGE_API void predict_clusters(const Map& map, std::span<const Index> unit_clusters,
                                   const Rows& rows, Index* out, const Execution& execution = {});

/// Computes the vectors whose Euclidean distances kWard, kAverage and kKmeans use: the codebook
/// times the feature scale, without its NaN columns, and normalized as the metric normalizes it.
/// @param map The map.
/// @return A row-major matrix with one row per unit.
SOMFORGE_API std::vector<double> compute_unit_vectors(const Map& map);

}  // namespace somforge
