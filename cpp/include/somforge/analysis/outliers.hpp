#pragma once

#include <vector>

#include "somforge/map.hpp"

namespace somforge {

struct OutlierOptions {
  /// The fraction of the training weight that a row is compared with, in (0, 1]. A group of rows
  /// that is much smaller than this scores as outliers even if it has units of its own.
  double mass = 0.2;
};

/// Scores rows by their mean distance to the fraction `mass` of the training data that is nearest
/// to their winner, where each unit represents its hits. An immutable, thread-safe value.
class SOMFORGE_API OutlierScorer {
 public:
  /// @param map The map. Without statistics, all units have the same weight.
  /// @param options The mass fraction.
  /// @param execution Thread count and polling.
  explicit OutlierScorer(const Map& map, const OutlierOptions& options = {},
                         const Execution& execution = {});

  /// Scores rows with one search for their winners. A larger score is more unusual.
  /// @param rows Input rows.
  /// @param out Output buffer of rows.count entries. A row without a winner gets NaN.
  /// @param execution Thread count and polling.
  void score_rows(const Rows& rows, double* out, const Execution& execution = {}) const;

 private:
  Map map_;
  Map centers_;                  // Per unit, the mean of its nearest mass.
  std::vector<double> offsets_;  // Per unit, the dispersion of that mass around the mean.
};

}  // namespace somforge
