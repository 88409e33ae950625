#pragma once

#include <cstdint>
#include <vector>

#include "geometry/neighbor_table.hpp"
#include "somforge/source.hpp"

namespace somforge {

// The nearest units of the rows of a minibatch.
struct MinibatchWinners {
  Index k = 1;
  std::vector<Index> units;     // (rows, k), nearest first.
  std::vector<double> lengths;  // (rows, k): their distances, as lengths.
  // The weighted mean of the distance to the winner and of d_2 - d_1. The latter is 0 if k is 1.
  double mean_length = 0;
  double mean_margin = 0;

  // Fills `units` and `lengths` by an exact search. The lengths are still the metric's distances.
  void search(const Map& map, const Rows& rows, Index count, const Execution& execution);
};

// The gradient of a smoothed count of topographic errors.
//
// For each row, let c be the winner, a the nearest unit that is adjacent to c, and b the nearest
// that is not. The row is an error if b is nearer than a. With a coefficient that peaks where they
// tie, a is attracted to w_c and b is repelled from it. The direction involves only the codebook,
// never the row itself, so the map cannot memorize rows.
class MarginGradient {
 public:
  explicit MarginGradient(const Grid& grid) : grid_(grid), neighbors_(grid) {}

  // Adds sum coefficient * (w_c - w_u) to row u of `sums`, which is (units, features), and sets
  // weights[u] to sum |coefficient|. Feature j is multiplied by feature_factors[j], if not empty.
  void add(const Map& map, const Rows& rows, const MinibatchWinners& nearest, double strength,
           const std::vector<double>& feature_factors, std::vector<double>& sums,
           std::vector<double>& weights, const Execution& execution);

 private:
  struct Term {
    std::int32_t unit;  // kNoUnit if the row has no such pair.
    std::int32_t winner;
    double coefficient;
  };

  void find_terms(const Rows& rows, const MinibatchWinners& nearest, double strength,
                  const Execution& execution);

  Grid grid_;
  NeighborTable neighbors_;
  std::vector<Term> terms_;  // (rows, 2): the attraction and the repulsion.
};

}  // namespace somforge
