#pragma once

#include "somforge/train.hpp"

namespace somforge {

struct SweepOptions {
  std::vector<double> q = {0.5, 1, 2, 4, 8, 12};
  std::vector<double> p = {2};
  Index runs = 10;  ///< Runs per setting. Run r uses the seed online.seed + r.
  /// Options of each run. The setting's q and p override those of the neighborhood.
  OnlineOptions online{};
};

/// The mean and standard deviation of the final errors over the runs of one (q, p) setting.
struct Setting {
  double q;
  double p;
  double qe = 0;
  double te = 0;
  double qe_sd = 0;
  double te_sd = 0;
};

struct Sweep {
  /// Every (q, p) combination, preceded by the standard Gaussian (0.5, 2) if that is not among
  /// them.
  std::vector<Setting> table;
  Index chosen;  ///< Index of the lowest TE among settings with QE at most the standard Gaussian's.
  Trained best;  ///< The run of `chosen` with the lowest TE. Ties select the lowest QE.
};

/// Selects the shape of the Gaussian neighborhood by the rule of Le Anh Tu (2019). Runs execute in
/// parallel.
/// @param start The initial map of every run.
/// @param rows Training rows.
/// @param options The settings to evaluate.
/// @param execution Thread count, polling and progress callback.
SOMFORGE_API Sweep tune_neighborhood(const Map& start, const Rows& rows,
                                     const SweepOptions& options = {},
                                     const Execution& execution = {});

}  // namespace somforge
