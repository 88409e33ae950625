#pragma once

#include <cstdint>
#include <vector>

#include "source/minibatch_sampler.hpp"
#include "training/descent/margin_gradient.hpp"

namespace somforge {

// An approximate search for rows that the descent visits repeatedly. For a few steps after an exact
// search, a row is compared only with its previous nearest units and its previous winner's
// neighbors.
class CandidateCache {
 public:
  explicit CandidateCache(const Grid& grid) : neighbors_(grid) {}

  // Finds the `k` nearest units of `rows`, which is the batch that `sampler` returned last.
  void find_nearest_units(const Map& map, const Rows& rows, const MinibatchSampler& sampler,
                          Index k, MinibatchWinners& nearest, const Execution& execution);

 private:
  void search_candidates(const Map& map, const Rows& rows, const std::int32_t* cached_units,
                         MinibatchWinners& nearest, const Execution& execution);

  NeighborTable neighbors_;
  Index step_ = 0;
  Index draw_count_ = 0;
  std::vector<std::int32_t> units_;         // (sample rows, k)
  std::vector<std::int32_t> expiry_steps_;  // (sample rows): the step of the next exact search.
  std::vector<Index> candidates_;
  std::vector<double> distances_;
};

}  // namespace somforge
