#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/train.hpp"
#include "source/accumulate.hpp"
#include "training/centroid_update.hpp"

namespace somforge {

Trained compete(const Map& start, Source& source, const CompeteOptions& options,
                const Execution& execution) {
  if (options.max_rounds < 1)
    throw_invalid_argument("max_rounds must be at least 1, not ", options.max_rounds);
  const Hooks& hooks = start.space().hooks;
  check_supported_hooks(hooks, {Hook::kDistance, Hook::kWinner}, "compete");
  if (options.scope == Scope::kAdjacent)
    check_supported_hooks(hooks, {Hook::kDistance}, "compete with scope=\"adjacent\"");
  PassSequence passes(source);
  Trained trained{prepare_centroid_training(start, source, "compete")};
  Statistics statistics = passes.run_pass(trained.map, {.sums = true, .remember = true}, execution);
  for (Index round = 0; round < options.max_rounds; ++round) {
    trained.map = update_centroids(trained.map, statistics, execution);
    Statistics next =
        passes.run_pass(trained.map, {.sums = true, .compete = options.scope}, execution);
    trained.history.qe.push_back(next.totals.distance / next.totals.weight);
    trained.history.squared_error.push_back(next.totals.squared_distance / next.totals.weight);
    // Sums have a fixed order, so they are bitwise-identical when no assignment has changed.
    const bool has_converged = next.counts == statistics.counts && next.sums == statistics.sums;
    statistics = std::move(next);
    if (report_progress(execution, {round + 1, options.max_rounds, [&] { return trained.map; }}) ||
        has_converged)
      break;
  }
  return trained;
}

}  // namespace somforge
