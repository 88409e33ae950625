#pragma once

#include <cstdint>
#include <vector>

#include "somforge/source.hpp"

namespace somforge {

/// The estimate of each feature's spread.
enum class FeatureScaling : std::uint8_t {
  kStandard,  ///< The standard deviation of all rows.
  /// The interquartile range / 1.349, which equals the standard deviation for Gaussian data. It is
  /// computed on a sample of at most 65,536 rows. A feature whose quartiles are equal gets its
  /// standard deviation.
  kRobust,
};

/// Computes the `Space::feature_scale` that gives every feature a spread of 1.
/// @param source Input rows. Missing values are skipped, and weights are applied.
/// @param scaling The estimate of the spread.
/// @param execution Thread count and polling.
/// @return 1 / spread for each feature, and 0 for a constant or empty one. If no feature varies,
///   the constant ones get 1, so that distances remain defined.
SOMFORGE_API std::vector<double> compute_feature_scale(
    Source& source, FeatureScaling scaling = FeatureScaling::kStandard,
    const Execution& execution = {});

}  // namespace somforge
