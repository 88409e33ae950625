#pragma once

#include "somforge/neighborhood.hpp"
#include "somforge/source.hpp"

namespace somforge {

struct Errors {
  double quantization;  ///< Mean distance to the winner.
  double topographic;   ///< Fraction of rows whose two nearest units are not adjacent.
};

/// @param map The map to evaluate.
/// @param source Input rows.
/// @param execution Thread count and polling.
/// @return The weighted mean distance from each row to its winner.
SOMFORGE_API double quantization_error(const Map& map, Source& source,
                                       const Execution& execution = {});
/// Computes both errors in one pass. A map with one unit has topographic error 0.
/// @param map The map to evaluate.
/// @param source Input rows.
/// @param execution Thread count and polling.
SOMFORGE_API Errors errors(const Map& map, Source& source, const Execution& execution = {});

struct DistortionOptions {
  double radius = 1;
  Neighborhood neighborhood{};
  bool squared = false;  ///< Square each distance.
  bool average = false;  ///< Divide by the total row weight.
};

/// @param map The map to evaluate.
/// @param rows Input rows.
/// @param options The neighborhood function h and its radius.
/// @param execution Thread count and polling.
/// @return The sum over rows x and units i of h(winner(x), i) * distance(x, w_i).
SOMFORGE_API double distortion(const Map& map, const Rows& rows,
                               const DistortionOptions& options = {},
                               const Execution& execution = {});

/// Computes the topographic product of Bauer and Pawelzik (1992).
/// @param map A map with at least 2 units, all at positive distances from each other.
/// @param execution Thread count and polling.
/// @return 0 if the grid and the codebook rank neighbors identically, a negative value if the grid
///   has too few dimensions for the data, and a positive value if it has too many.
SOMFORGE_API double topographic_product(const Map& map, const Execution& execution = {});

/// @param map A map with 2 features.
/// @param execution Thread count and polling.
/// @return The number of pairs of lattice triangles that share no unit but intersect.
SOMFORGE_API Index self_intersections(const Map& map, const Execution& execution = {});

/// Clusters the units by Ward's method. Only clusters with units at grid distance 1 merge, so each
/// cluster is connected on the grid.
/// @param grid The grid.
/// @param vectors One finite row per unit.
/// @param count Number of clusters, in [1, grid.units()].
/// @param execution Thread count and polling.
/// @return The cluster index of each unit. Clusters are ordered by their lowest unit index.
SOMFORGE_API std::vector<Index> ward_clusters(const Grid& grid, const Rows& vectors, Index count,
                                              const Execution& execution = {});

}  // namespace somforge
