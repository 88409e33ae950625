#include <algorithm>
#include <cmath>

#include "data/validation.hpp"
#include "geometry/neighborhood_evaluator.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/measures.hpp"

namespace somforge {

double distortion(const Map& map, const Rows& rows, const DistortionOptions& options,
                  const Execution& execution) {
  check_rows(rows);
  check_feature_count(map.codebook(), rows.features);
  options.neighborhood.check();
  if (!std::isfinite(options.radius) || options.radius < 0) {
    throw_invalid_argument("radius must be finite and not negative, not ", options.radius);
  }
  const Index unit_count = map.units();
  const NeighborhoodEvaluator<double> neighborhood_evaluator(map.grid(), options.neighborhood);
  // The block size depends only on the map, and blocks are summed in order, so the result is
  // independent of the thread count.
  const Index block_size = std::clamp<Index>(
      std::min((1 << 16) / unit_count, (1 << 25) / unit_count / map.features()), 1, 192);
  const Index block_count = divide_up(rows.count, block_size);
  const int thread_count = select_thread_count(
      limit_threads_for_hooks(map.space(), execution),
      static_cast<double>(rows.count * unit_count) * static_cast<double>(4 + (map.features() / 8)));
  struct ThreadBuffers {
    Buffer<double> distances;
    Buffer<double> influence;
  };
  std::vector<ThreadBuffers> thread_buffers(thread_count);
  std::vector<Totals> block_totals(block_count);
  parallel_for(block_count, thread_count, execution, [&](Index task, int thread) {
    const Rows block = rows.slice(task * block_size, block_size);
    ThreadBuffers& buffers = thread_buffers[thread];
    buffers.distances.resize(block.count * unit_count);
    buffers.influence.resize(neighborhood_evaluator.padded_unit_count());
    map.distances(block, buffers.distances.data(), {.threads = 1});
    for (Index row = 0; row < block.count; ++row) {
      const double* distances = &buffers.distances[row * unit_count];
      if (std::isnan(distances[0])) continue;
      Index winner = std::min_element(distances, distances + unit_count) - distances;
      if (map.space().hooks.winner) map.winners(block.slice(row, 1), 1, &winner);
      neighborhood_evaluator.compute_weights(winner, options.radius, buffers.influence.data());
      double sum = 0;
      for (Index i = 0; i < unit_count; ++i) {
        sum += buffers.influence[i] * distances[i] * (options.squared ? distances[i] : 1);
      }
      block_totals[task].distance += block.weight(row) * sum;
      block_totals[task].weight += block.weight(row);
    }
  });
  Totals totals;
  for (const Totals& block : block_totals) totals += block;
  if (totals.weight == 0) throw_empty_data();
  return options.average ? totals.distance / totals.weight : totals.distance;
}

}  // namespace somforge
