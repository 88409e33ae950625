#pragma once

#include "somforge/source.hpp"

namespace somforge {

/// Quality measures of a map on one data set. A measure that is undefined for the metric or the
/// data is NaN. docs/evaluation.md has the formulas.
struct Quality {
  double quantization_error = 0;  ///< Mean distance to the winner.
  double topographic_error = 0;   ///< Fraction of rows whose two nearest units are not adjacent.
  /// 1 - (mean squared distance to the winner) / (mean squared distance to the mean row).
  double explained_variance = 0;
  /// Kaski and Lagus (1996): the mean of the distance to the winner, plus the shortest path along
  /// adjacent units from the winner to the second winner.
  double combined_error = 0;
  /// Venna and Kaski (2001): 1 if rows whose winners are near on the grid are near in the data.
  double trustworthiness = 0;
  double continuity = 0;           ///< 1 if rows that are near in the data are near on the grid.
  double empty_unit_fraction = 0;  ///< Fraction of units that win no row.
  double baseline_error = 0;       ///< Quantization error of a single unit at the mean row.
};

struct QualityOptions {
  /// Neighborhood size of trustworthiness and continuity. It is limited to less than half the rows.
  Index neighbor_count = 10;
  /// Maximum row count for trustworthiness and continuity, whose time is quadratic in it.
  Index neighbor_sample_size = 2000;
  Index path_sample_size = 20'000;  ///< Maximum row count for the combined error's mean path.
  std::uint64_t seed = 0;           ///< Seed of the samples.
};

/// Computes all quality measures, in three passes over the source.
/// @param map The map to evaluate.
/// @param source Input rows.
/// @param options Neighborhood and sample sizes.
/// @param execution Thread count and polling.
SOMFORGE_API Quality evaluate_quality(const Map& map, Source& source,
                                      const QualityOptions& options = {},
                                      const Execution& execution = {});

}  // namespace somforge
