#include "training/descent/candidate_cache.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/parallel.hpp"

namespace somforge {
namespace {

constexpr Index kStepsPerExactSearch = 12;
// For a codebook of fewer values, the exact search is as fast.
constexpr Index kMinCodebookSize = 8192;

}  // namespace

void CandidateCache::find_nearest_units(const Map& map, const Rows& rows,
                                        const MinibatchSampler& sampler, Index k,
                                        MinibatchWinners& nearest, const Execution& execution) {
  if (map.units() * map.features() < kMinCodebookSize || map.units() < 64 ||
      map.space().hooks.winner) {
    nearest.search(map, rows, k, execution);
    return;
  }
  if (draw_count_ != sampler.draw_count()) {
    draw_count_ = sampler.draw_count();
    expiry_steps_.assign(sampler.rows().count, 0);
    units_.resize(sampler.rows().count * k);
  }
  const auto expiry_steps = expiry_steps_.begin() + sampler.batch_offset();
  std::int32_t* cached_units = &units_[sampler.batch_offset() * k];
  if (*std::min_element(expiry_steps, expiry_steps + rows.count) > step_) {
    search_candidates(map, rows, cached_units, nearest, execution);
  } else {
    nearest.search(map, rows, k, execution);
    std::fill_n(expiry_steps, rows.count, step_ + kStepsPerExactSearch);
  }
  std::ranges::copy(nearest.units, cached_units);
  ++step_;
}

void CandidateCache::search_candidates(const Map& map, const Rows& rows,
                                       const std::int32_t* cached_units, MinibatchWinners& nearest,
                                       const Execution& execution) {
  const Index k = nearest.k;
  const Index width = k + NeighborTable::kMaxDegree;
  candidates_.resize(rows.count * width);
  distances_.resize(candidates_.size());
  for_each_index(rows.count, 60, execution, [&](Index row) {
    const std::int32_t* cached = cached_units + (row * k);
    Index* out = &candidates_[row * width];
    std::fill_n(out, width, kNoUnit);
    if (cached[0] == kNoUnit) return;
    out = std::copy_if(cached, cached + k, out,
                       [&](std::int32_t unit) { return !neighbors_.is_adjacent(cached[0], unit); });
    std::ranges::copy(neighbors_[cached[0]], out);
  });
  map.distances_to(rows, candidates_.data(), width, distances_.data(), execution);

  nearest.units.resize(rows.count * k);
  nearest.lengths.resize(nearest.units.size());
  for_each_index(rows.count, 150, execution, [&](Index row) {
    const Index* candidates = &candidates_[row * width];
    double* distances = &distances_[row * width];
    std::replace_if(distances, distances + width, [](double d) { return std::isnan(d); }, INFINITY);
    for (Index i = row * k; i < (row + 1) * k; ++i) {
      double* best = std::min_element(distances, distances + width);
      nearest.units[i] = candidates[best - distances];
      nearest.lengths[i] = *best;
      *best = INFINITY;
    }
  });
}

}  // namespace somforge
