#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>

#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/measures.hpp"
#include "somforge/tuning.hpp"

namespace somforge {
namespace {

constexpr Index kMaxRuns = 1'000'000;

bool is_standard_gaussian(const Setting& setting) { return setting.q == 0.5 && setting.p == 2; }

std::vector<Setting> build_settings(const SweepOptions& options) {
  if (options.q.empty() || options.p.empty())
    throw_invalid_argument("q and p each need at least one value, but have ", options.q.size(),
                           " and ", options.p.size());
  if (options.runs < 1) throw_invalid_argument("runs must be at least 1, not ", options.runs);
  if (options.runs > kMaxRuns / std::ssize(options.q) / std::ssize(options.p)) {
    throw_invalid_argument("the sweep is too large: ", options.q.size(), " values of q x ",
                           options.p.size(), " values of p x ", options.runs,
                           " runs exceeds the limit of ", kMaxRuns, " runs");
  }
  std::vector<Setting> table;
  for (const double q : options.q) {
    for (const double p : options.p) {
      Neighborhood::gaussian(q, p).check();
      table.push_back({q, p});
    }
  }
  if (std::ranges::none_of(table, is_standard_gaussian)) table.insert(table.begin(), {0.5, 2});
  return table;
}

// Calls work(task, execution) for each task on one thread, and keeps polling on the calling thread.
void run_long_tasks(Index task_count, const Execution& execution,
                    const std::function<void(Index, const Execution&)>& work) {
  struct Cancelled : std::exception {};
  const int thread_count =
      static_cast<int>(std::min<Index>(select_thread_count(execution, INFINITY), task_count));
  std::atomic<Index> finished_count = 0;
  std::atomic<bool> failed = false;
  // One extra task per thread waits for the others, so that the calling thread continues to poll.
  parallel_for(task_count + thread_count, thread_count, {}, [&](Index task, int thread) {
    const Execution task_execution{.threads = 1, .poll = [&] {
                                     if (failed) throw Cancelled{};
                                     if (thread == 0) poll_caller(execution);
                                   }};
    try {
      if (task < task_count) {
        work(task, task_execution);
        ++finished_count;
      }
      while (task >= task_count && finished_count < task_count) {
        poll_caller(task_execution);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    } catch (const Cancelled&) {
      return;  // Another thread propagates the original exception.
    } catch (...) {
      failed = true;
      throw;
    }
  });
}

void summarize_runs(std::span<const Errors> runs, Setting& setting) {
  const auto count = static_cast<double>(runs.size());
  for (const Errors& run : runs) {
    setting.qe += run.quantization / count;
    setting.te += run.topographic / count;
  }
  for (const Errors& run : runs) {
    setting.qe_sd = std::hypot(setting.qe_sd, (run.quantization - setting.qe) / std::sqrt(count));
    setting.te_sd = std::hypot(setting.te_sd, (run.topographic - setting.te) / std::sqrt(count));
  }
}

}  // namespace

Sweep tune_neighborhood(const Map& start, const Rows& rows, const SweepOptions& options,
                        const Execution& execution) {
  std::vector<Setting> table = build_settings(options);
  const Index run_count = options.runs;
  const auto train_run = [&](Index run, const Execution& run_execution) {
    OnlineOptions online = options.online;
    online.neighborhood.q = table[run / run_count].q;
    online.neighborhood.p = table[run / run_count].p;
    online.seed += run % run_count;
    return train_online(start, rows, online, run_execution);
  };

  // Runs are deterministic, so only their errors are stored, and the best run is repeated.
  std::vector<Errors> results(table.size() * run_count);
  Execution sweep_execution = limit_threads_for_hooks(start.space(), execution);
  if (has_training_hooks(start.space().hooks)) sweep_execution.threads = 1;
  run_long_tasks(
      std::ssize(results), sweep_execution, [&](Index run, const Execution& task_execution) {
        ArraySource source(rows);
        results[run] = errors(train_run(run, task_execution).map, source, task_execution);
      });
  const auto get_runs = [&](Index setting) {
    return std::span(results).subspan(setting * run_count, run_count);
  };
  for (Index i = 0; i < std::ssize(table); ++i) summarize_runs(get_runs(i), table[i]);

  const double max_qe = std::ranges::find_if(table, is_standard_gaussian)->qe;
  const auto make_setting_key = [&](const Setting& s) {
    return std::tuple(s.qe > max_qe, s.te, s.qe);
  };
  const Index chosen = std::ranges::min_element(table, {}, make_setting_key) - table.begin();
  const std::span<Errors> candidates = get_runs(chosen);
  const auto run_key = [](const Errors& e) { return std::pair(e.topographic, e.quantization); };
  const Index run = std::ranges::min_element(candidates, {}, run_key) - candidates.begin();
  Trained best = train_run((chosen * run_count) + run, execution);
  return {std::move(table), chosen, std::move(best)};
}

}  // namespace somforge
