// Runs the descent from a trained map, and searches for a `topology` at which both errors fall.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/recipe.hpp"
#include "training/descent/descent.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

constexpr Index kAttempts = 7;
constexpr double kFirstTopology = 0.3;
// Before the bisection, this topology is tried. It must cut TE to this fraction.
constexpr double kLooseTopology = 0.04;
constexpr double kLooseErrorRatio = 0.5;
// 5% covers the variance between runs.
constexpr double kErrorRatio = 0.95;
constexpr double kMinTopology = 0.03;
constexpr Index kFolds = 5;
constexpr Index kStepsPerDescent = 40;
// Partial steps toward a candidate shrink by this factor, and must lower QE to this fraction.
constexpr double kBacktrackingFactor = 0.8;
constexpr int kMaxPartialSteps = 24;
constexpr double kMaxPartialQeRatio = 0.98;
constexpr double kErrorCountTolerance = 4;
// Held-out row counts: to compare QE, to select one map, to validate `topology`, and the maximum.
constexpr Index kMinRowsForQe = 300;
constexpr Index kMinRowsForSelection = 1000;
constexpr Index kMinValidationRows = 5000;
constexpr Index kMaxValidationRows = 40'000;
// The tolerated increase in the fraction of empty units.
constexpr double kEmptyUnitTolerance = 0.03;

enum class ValidationResult : std::uint8_t { kBetter, kUnderregularized, kOverregularized, kWorse };

ValidationResult classify_result(bool fits_better, bool keeps_order) {
  if (fits_better)
    return keeps_order ? ValidationResult::kBetter : ValidationResult::kUnderregularized;
  return keeps_order ? ValidationResult::kOverregularized : ValidationResult::kWorse;
}

// Returns start + fraction * (target - start).
Map interpolate_maps(const Map& start, const Map& target, double fraction) {
  std::vector<double> values(start.units() * start.features());
  std::vector<double> target_values(values.size());
  copy_rows(start.codebook(), values.data());
  copy_rows(target.codebook(), target_values.data());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += fraction * (target_values[i] - values[i]);
  return start.with_codebook(Rows::of(values.data(), start.units(), start.features()));
}

// A descent that leaves out some rows.
using Descend = std::function<Map(std::optional<HeldOutRange>)>;

// Compares descents with their start on rows that they do not see. A fold is a fifth of the rows,
// by key. Large data needs one fold, or a part of it. Small data uses each fold in sequence.
class CrossValidator {
 public:
  CrossValidator(const Map& start, Source& source, std::uint64_t seed, const Execution& execution)
      : execution_(execution),
        sample_(source.sample(
            std::min(kMaxValidationRows, compute_sample_capacity(source, start.units(), execution)),
            seed, execution)) {
    const auto get_fold_index = [](std::uint64_t key) {
      return key / ((std::numeric_limits<std::uint64_t>::max() / kFolds) + 1);
    };
    const std::vector<std::uint64_t>& keys = sample_.keys;
    for (Index first = 0; first < std::min<Index>(kMinValidationRows, std::ssize(keys));) {
      const Index end =
          std::ranges::upper_bound(keys, get_fold_index(keys[first]), {}, get_fold_index) -
          keys.begin();
      const Rows rows = sample_.rows.slice(first, end - first);
      folds_.push_back({{seed, keys[first], keys[end - 1]}, rows, compute_totals(start, rows)});
      first = end;
    }
    is_error_free_ = compute_totals(start, sample_.rows).topographic_errors == 0;
  }

  [[nodiscard]] Index folds() const { return std::ssize(folds_); }

  // Backtracks from a descent toward `start`, and calls `accept` until it returns true for each map
  // that lowers the held-out QE and adds no topographic error. The previous, longer step must have
  // passed too, as a safety margin.
  void try_partial_steps(const Map& start, const Descend& descend,
                         const std::function<bool(const Map&)>& accept) const {
    const Fold& fold = folds_.front();
    const Map target = descend(fold.held_out);
    const Totals start_totals = compute_totals(start, sample_.rows);
    bool has_previous_passed = false;
    double fraction = 1;
    for (int step = 0; step < kMaxPartialSteps; ++step, fraction *= kBacktrackingFactor) {
      const Map map = interpolate_maps(start, target, fraction);
      const Totals totals = compute_totals(map, fold.rows);
      if (totals.distance >= (is_error_free_ ? 1 : kMaxPartialQeRatio) * fold.start.distance) break;
      const bool has_passed =
          totals.topographic_errors <= fold.start.topographic_errors &&
          compute_totals(map, sample_.rows).topographic_errors <= start_totals.topographic_errors;
      if (has_passed && has_previous_passed && accept(map)) return;
      has_previous_passed = has_passed;
    }
  }

  // Returns the result over all folds, with the selected map if it is kBetter.
  [[nodiscard]] std::pair<ValidationResult, std::optional<Map>> evaluate_candidate(
      const Descend& descend, double error_ratio) const {
    Totals before;
    Totals after;
    Index validation_row_count = 0;
    std::optional<Map> best;
    double least_change = INFINITY;
    for (const Fold& fold : folds_) {
      const Map map = descend(fold.held_out);
      const Totals totals = compute_totals(map, fold.rows);
      before += fold.start;
      after += totals;
      validation_row_count += fold.rows.count;
      // Reject early if the held-out QE has not decreased, since its variance is small.
      if (validation_row_count >= kMinRowsForQe && after.distance >= before.distance) break;
      const double change =
          (totals.topographic_errors - fold.start.topographic_errors) / totals.weight;
      if (fold.rows.count >= kMinRowsForSelection && change < least_change) {
        least_change = change;
        best = map;
      }
    }
    // Accept the candidate if its topographic error count is at most
    //   error_ratio * count - sqrt(count) + kErrorCountTolerance,
    // where sqrt(count) is one Poisson standard deviation.
    const double row_weight = before.weight / static_cast<double>(validation_row_count);
    const double count = before.topographic_errors / row_weight;
    // If the initial map has no topographic error, the candidate must have none.
    const double tolerance = is_error_free_ ? 0 : kErrorCountTolerance;
    const ValidationResult validation_result = classify_result(
        after.distance < before.distance, after.topographic_errors / row_weight <=
                                              (error_ratio * count) - std::sqrt(count) + tolerance);
    // Small folds validate the topology parameter rather than one map, so retrain on all rows.
    if (validation_result == ValidationResult::kBetter && !best) best = descend(std::nullopt);
    return {validation_result, best};
  }

 private:
  struct Fold {
    HeldOutRange held_out;
    Rows rows;
    Totals start;
  };

  [[nodiscard]] Totals compute_totals(const Map& map, const Rows& rows) const {
    Statistics statistics;
    accumulate(map, rows, {.topology = true}, statistics, execution_);
    return statistics.totals;
  }

  const Execution& execution_;
  Sample sample_;
  std::vector<Fold> folds_;
  bool is_error_free_ = false;
};

// The quality of a map on all rows.
struct QualityScores {
  double qe;
  double te;
  double empty_unit_fraction;

  QualityScores(const Map& map, Source& source, const Execution& execution) {
    const Statistics statistics = source.pass(map, {.sums = true, .topology = true}, execution);
    const Totals& totals = statistics.totals;
    if (totals.weight == 0) throw_empty_data();
    qe = totals.distance / totals.weight;
    te = totals.topographic_errors / totals.weight;
    empty_unit_fraction = static_cast<double>(std::ranges::count(statistics.counts, 0.0)) /
                          static_cast<double>(map.units());
  }

  // An overregularized map leaves empty units between clusters, so an increase in them counts as
  // overregularization.
  [[nodiscard]] ValidationResult compare_with(const QualityScores& start) const {
    return classify_result(
        qe < start.qe && empty_unit_fraction <= start.empty_unit_fraction + kEmptyUnitTolerance,
        te <= start.te);
  }
};

// Bisects `topology` between an underregularized and an overregularized value.
class TopologyBisection {
 public:
  [[nodiscard]] double topology() const { return topology_; }

  // Returns false if the search is finished.
  bool update_bounds(ValidationResult validation_result) {
    if (validation_result == ValidationResult::kWorse) return false;
    (validation_result == ValidationResult::kUnderregularized ? lower_bound_ : upper_bound_) =
        topology_;
    if (lower_bound_ > 0 && upper_bound_ > 0) {
      topology_ = std::sqrt(lower_bound_ * upper_bound_);
      return upper_bound_ > 1.15 * lower_bound_;
    }
    topology_ = lower_bound_ > 0 ? std::min(2 * lower_bound_, kMaxTopology) : upper_bound_ / 3;
    return lower_bound_ < kMaxTopology && topology_ > kMinTopology;
  }

 private:
  double topology_ = kFirstTopology;
  double lower_bound_ = 0;  // 0 means that there is no bound yet.
  double upper_bound_ = 0;
};

}  // namespace

Trained refine(const Map& start, Source& source, const RefineOptions& options,
               const Execution& execution) {
  check_feature_count(start.codebook(), source.features());
  check_supported_hooks(start.space().hooks, {Hook::kDistance, Hook::kWinner}, "refine");
  const Map wide = start.widened(source.precision());
  const QualityScores before(wide, source, execution);
  const CrossValidator validator(wide, source, options.seed, execution);
  Trained result{wide};
  result.history.qe = {before.qe};
  result.history.te = {before.te};

  struct Stopped : std::exception {};
  Index done = 0;
  const Index total = ((((kAttempts + 1) * (validator.folds() + 1)) + 1) * kStepsPerDescent) + 1;
  const auto get_snapshot = [&] { return result.map; };
  const std::vector<Index> detached_units = find_detached_units(wide, execution);
  double topology = kLooseTopology;
  const Descend descend = [&](std::optional<HeldOutRange> held_out) {
    TrainingData data(source, wide.units(), wide.space(), options.seed + done, execution, held_out);
    Descent descent(data, wide.grid(), wide.space(), topology, execution);
    descent.set_map(wide, detached_units);
    if (!descent.descend(kStepsPerDescent, [&] {
          return !report_progress(execution, {++done, total, get_snapshot});
        }))
      throw Stopped{};
    return wide.with_codebook(descent.get_map().codebook());
  };
  // Compares a map with the start on all rows, and makes it the result if it is better.
  const auto try_result = [&](const Map& map) {
    const QualityScores after(map, source, execution);
    const ValidationResult validation_result = after.compare_with(before);
    if (validation_result == ValidationResult::kBetter) {
      result.map = map;
      result.history.qe.push_back(after.qe);
      result.history.te.push_back(after.te);
    }
    return validation_result;
  };
  const auto try_topology = [&](double error_ratio) {
    const auto [validation_result, map] = validator.evaluate_candidate(descend, error_ratio);
    return validation_result == ValidationResult::kBetter ? try_result(*map) : validation_result;
  };
  try {
    ValidationResult validation_result = try_topology(kLooseErrorRatio);
    TopologyBisection bisection;
    for (Index attempt = 0; attempt < kAttempts && validation_result != ValidationResult::kBetter;
         ++attempt) {
      topology = bisection.topology();
      validation_result = try_topology(kErrorRatio);
      if (!bisection.update_bounds(validation_result)) break;
    }
    if (validation_result != ValidationResult::kBetter) {
      validator.try_partial_steps(wide, descend, [&](const Map& map) {
        return try_result(map) == ValidationResult::kBetter;
      });
    }
  } catch (const Stopped&) {
    return result;
  }
  report_progress(execution, {total, total, get_snapshot});
  return result;
}

}  // namespace somforge
