#include <algorithm>
#include <cmath>

#include "data/validation.hpp"
#include "geometry/grid_convolution.hpp"
#include "map/hook_neighborhood.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/train.hpp"
#include "source/accumulate.hpp"
#include "training/centroid_update.hpp"
#include "training/schedule_evaluator.hpp"

namespace somforge {
namespace {

void smooth_statistics(Statistics& statistics, const Map& start, const Neighborhood& neighborhood,
                       double radius, const Execution& execution) {
  const auto tables = {&statistics.counts, &statistics.sums, &statistics.present};
  if (start.space().hooks.map_distance)
    return convolve_with_hook(start, neighborhood, radius, tables, execution);
  const GridConvolution convolution(start.grid(), neighborhood, radius);
  for (std::vector<double>* table : tables) {
    if (!table->empty()) convolution.apply(*table, execution);
  }
}

}  // namespace

Trained train_batch(const Map& start, Source& source, const BatchOptions& options,
                    const Execution& execution) {
  if (options.epochs < 1) throw_invalid_argument("epochs must be at least 1, not ", options.epochs);
  if (options.first_epoch < 0 || options.first_epoch > options.epochs)
    throw_invalid_argument("first_epoch must be from 0 to ", options.epochs, ", not ",
                           options.first_epoch);
  options.neighborhood.check();
  check_supported_hooks(start.space().hooks, {Hook::kMapDistance, Hook::kDistance, Hook::kWinner},
                        "train_batch");
  const Grid& grid = start.grid();
  const auto longer_side = static_cast<double>(std::max(grid.rows(), grid.cols()));
  // The first epoch has fraction 0, and the last has fraction 1 unless it is the first.
  ScheduleEvaluator radii(
      options.radius.value_or(Schedule::exponential(std::max(longer_side / 4, 1.0), 0.7)), "radius",
      INFINITY, options.epochs, std::max<Index>(options.epochs - 1, 1));

  PassSequence passes(source);
  Trained trained{prepare_centroid_training(start, source, "train_batch")};
  for (Index epoch = options.first_epoch; epoch < options.epochs; ++epoch) {
    const double radius = radii.evaluate(epoch);
    Statistics statistics =
        passes.run_pass(trained.map, {.sums = true, .topology = options.track}, execution);
    smooth_statistics(statistics, start, options.neighborhood, radius, execution);
    trained.map = update_centroids(trained.map, statistics, execution);

    if (options.track) {
      const Totals& totals = statistics.totals;
      trained.history.qe.push_back(totals.distance / totals.weight);
      trained.history.te.push_back(totals.topographic_errors / totals.weight);
    }
    if (options.after_epoch) options.after_epoch(trained, epoch + 1);
    if (report_progress(execution, {epoch + 1, options.epochs, [&] { return trained.map; }})) break;
  }
  return trained;
}

}  // namespace somforge
