#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "metric/space_validation.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/parallel.hpp"
#include "somforge/analysis/map_statistics.hpp"
#include "somforge/recipe.hpp"
#include "training/default_grid.hpp"
#include "training/descent/descent.hpp"
#include "training/descent/unit_relocation.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

constexpr Index kStepCount = kOrderingSteps + kDescentSteps + 1;
constexpr int kMaxRelocationPasses = 3;
constexpr Index kTrackedRows = 2048;
constexpr Index kMinRowsPerReservedUnit = 5;
// The submap of the distant rows has few units, so it favors QE.
constexpr double kSubmapTopologyFactor = 0.1;

// Trains a submap on the distant rows, and places it in the corner of the grid that is nearest to
// them. Its units are frozen, so the gap does not stretch the rest of the map.
void reserve_corner(Descent& descent, const DistantRows& distant, const TrainOptions& options,
                    const Execution& execution) {
  const Map map = descent.get_map();
  const Grid& grid = map.grid();
  const Rows& rows = distant.sample.rows;
  const double unit_count = std::min(distant.unit_fraction * static_cast<double>(grid.units()),
                                     static_cast<double>(rows.count / kMinRowsPerReservedUnit));
  if (unit_count < 1.5) return;
  const Index min_height = divide_up(static_cast<Index>(unit_count), grid.cols());
  const Index height =
      std::min(std::max(static_cast<Index>(std::sqrt(unit_count)), min_height), grid.rows());
  const Index width =
      std::min<Index>(std::lround(unit_count / static_cast<double>(height)), grid.cols());

  ArraySource source(rows);
  const Space space = make_auxiliary_space(options.space);
  const Map submap = train(source,
                           {.grid = Grid(height, width, grid.lattice()),
                            .space = space,
                            .seed = options.seed,
                            .topology = kSubmapTopologyFactor * options.topology},
                           {.threads = execution.threads, .poll = execution.poll})
                         .map;
  const Map center =
      make_mean_map(submap.codebook(), std::vector<double>(submap.units(), 1), space, execution);
  Index nearest = 0;
  map.winners(center.codebook(), 1, &nearest, nullptr, execution);
  const Index first_row = 2 * (nearest / grid.cols()) < grid.rows() ? 0 : grid.rows() - height;
  const Index first_col = 2 * (nearest % grid.cols()) < grid.cols() ? 0 : grid.cols() - width;
  std::vector<Index> units(submap.units());
  for (Index i = 0; i < submap.units(); ++i)
    units[i] = ((first_row + (i / width)) * grid.cols()) + first_col + (i % width);
  descent.set_map(replace_units(map, units, submap), units);
}

// Forwards to a source, and adds the top rows to a pass that lists the nearest units of every row.
// The map's statistics and the unit relocation then share one search.
class TopRowRecorder final : public Source {
 public:
  TopRowRecorder(Source& source, Index top_row_count) : source_(source), count_(top_row_count) {}

  [[nodiscard]] Index features() const override { return source_.features(); }
  [[nodiscard]] Precision precision() const override { return source_.precision(); }
  Summary summarize(const Execution& execution) override { return source_.summarize(execution); }
  Sample sample(Index limit, std::uint64_t seed, const Execution& execution) override {
    return source_.sample(limit, seed, execution);
  }
  Statistics pass(const Map& map, const Request& request, const Execution& execution) override {
    if (!request.nearest_units || request.nearest_units->last_key != kLastKey)
      return source_.pass(map, request, execution);
    Request extended_request = request;
    extended_request.top_row_count = count_;
    Statistics statistics = source_.pass(map, extended_request, execution);
    recorded = Statistics{};
    recorded->top_rows = statistics.top_rows;
    for (const NearestUnits& row : statistics.nearest_units)
      recorded->totals += {.weight = row.weight, .distance = row.weight * row.distances[0]};
    return statistics;
  }

  std::optional<Statistics> recorded;

 private:
  Source& source_;
  Index count_;
};

// Gives units to the groups that the descent missed, of which only a pass over all rows finds the
// rarest. Returns the final map with its statistics.
Map finish_map(Map working_map, Source& source, MinibatchSampler& sampler,
               const TrainOptions& options, const Execution& execution) {
  UnitRelocator relocator(sampler.unfiltered_sample().rows, working_map.units(),
                          sampler.observation_weight(), execution);
  const Request request = relocator.make_request(source.summarize(execution).rows);
  TopRowRecorder recorder(source, request.top_row_count);
  const bool is_same_metric = working_map.space().metric == options.space.metric;
  Map map =
      is_same_metric ? working_map : Map(working_map.grid(), working_map.codebook(), options.space);
  MapStatistics statistics =
      compute_map_statistics(map, recorder, {.seed = options.seed}, execution);
  if (!recorder.recorded || !is_same_metric)
    recorder.recorded = source.pass(working_map, request, execution);
  if (relocator.relocate(working_map, *recorder.recorded)) {
    for (int pass = 1; pass < kMaxRelocationPasses && relocator.may_have_missed_groups(); ++pass) {
      relocator.relocate_for_sample(working_map);
      relocator.relocate(working_map, source.pass(working_map, request, execution));
    }
    map = Map(working_map.grid(), working_map.codebook(), options.space);
    statistics = compute_map_statistics(map, source, {.seed = options.seed}, execution);
  }
  return attach_statistics(map, std::move(statistics));
}

void record_errors(const Map& map, const Rows& rows, History& history, const Execution& execution) {
  Statistics statistics;
  accumulate(map, rows, {.topology = true}, statistics, execution);
  history.qe.push_back(statistics.totals.distance / statistics.totals.weight);
  history.te.push_back(statistics.totals.topographic_errors / statistics.totals.weight);
}

}  // namespace

Trained train(Source& source, const TrainOptions& options, const Execution& execution) {
  if (std::isnan(options.topology) || options.topology < 0 || options.topology > kMaxTopology) {
    throw_invalid_argument("topology must be from 0 to ", kMaxTopology, ", not ", options.topology);
  }
  check_supported_hooks(options.space.hooks, {Hook::kDistance, Hook::kWinner}, "train");
  const Grid grid =
      options.grid ? *options.grid : make_default_grid(source.summarize(execution).rows);
  check_codebook_size(grid.units(), source.features(), source.precision());
  check_space(options.space, source.features());

  TrainingData data(source, grid.units(), options.space, options.seed, execution);
  Descent descent(data, grid, options.space, options.topology, execution);
  std::optional<Map> result;
  const auto get_result = [&] {
    return result ? *result : Map(grid, descent.get_map().codebook(), options.space);
  };
  const Sample tracked = options.track ? data.sampler().unfiltered_sample() : Sample{};
  History history;
  Index done = 0;
  const Descent::StepCallback should_continue = [&] {
    if (options.track)
      record_errors(get_result(), tracked.rows.slice(0, kTrackedRows), history, execution);
    return !report_progress(execution, {++done, kStepCount, get_result});
  };
  bool is_complete = descent.order(options.seed, should_continue);
  if (is_complete && data.distant_rows().unit_fraction > 0)
    reserve_corner(descent, data.distant_rows(), options, execution);
  is_complete = is_complete && descent.descend(kDescentSteps, should_continue);
  if (!is_complete) {
    const Map map = get_result();
    return {attach_statistics(
                map, compute_map_statistics(map, source, {.seed = options.seed}, execution)),
            std::move(history)};
  }
  result = finish_map(descent.get_map(), source, data.sampler(), options, execution);
  should_continue();
  return {*result, std::move(history)};
}

}  // namespace somforge
