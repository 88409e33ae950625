#pragma once

#include "somforge/train.hpp"

namespace somforge {

struct TrainOptions {
  std::optional<Grid> grid{};  ///< The default is a hexagonal grid sized from the row count.
  Space space{};
  std::uint64_t seed = 0;
  double topology = 1;  ///< In [0, 10]. Higher values reduce TE at the cost of QE.
  /// Record QE and TE after each step in the history, measured on a fixed sample of the rows.
  bool track = false;
};

/// Initializes and trains a map with the default algorithm, whose parameters are derived from the
/// data.
/// @param source Training rows.
/// @param options Grid, space, seed and the trade-off between quantization error (QE) and
///   topographic error (TE).
/// @param execution Thread count, polling and progress callback.
SOMFORGE_API Trained train(Source& source, const TrainOptions& options = {},
                           const Execution& execution = {});

struct RefineOptions {
  std::uint64_t seed = 0;
};

/// Searches for a map with a lower QE and no higher TE, on both the data and held-out rows.
/// @param start The initial map.
/// @param source Training rows.
/// @param options The random seed.
/// @param execution Thread count, polling and progress callback.
/// @return The improved map, or `start` if none is found. The history has the errors of `start`,
///   followed by those of the improved map, if any.
SOMFORGE_API Trained refine(const Map& start, Source& source, const RefineOptions& options = {},
                            const Execution& execution = {});

}  // namespace somforge
