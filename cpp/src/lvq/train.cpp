// LVQ1, OLVQ1, LVQ2.1 and LVQ3.

#include <array>
#include <cmath>

#include "data/row_conversion.hpp"
#include "lvq/voting.hpp"
#include "map/mutable_codebook.hpp"
#include "metric/update_rule.hpp"
#include "runtime/parallel.hpp"
#include "training/online/sequential_driver.hpp"

namespace somforge::lvq {
namespace {

bool updates_pairs(Rule rule) { return rule == Rule::kLvq2 || rule == Rule::kLvq3; }

void check_options(const Map& map, const TrainOptions& options) {
  if (std::isnan(options.window) || options.window < 0 || options.window > 1) {
    throw_invalid_argument("window must be from 0 to 1, not ", options.window);
  }
  if (std::isnan(options.epsilon) || options.epsilon < 0 || options.epsilon > 1) {
    throw_invalid_argument("epsilon must be from 0 to 1, not ", options.epsilon);
  }
  const Hooks& hooks = map.space().hooks;
  check_supported_hooks(hooks, {Hook::kDistance, Hook::kWinner, Hook::kAdaptVector, Hook::kRate},
                        "LVQ");
  const bool is_varying =
      hooks.rate ||
      (options.rate && (options.rate->is_function() || options.rate->at(0) != options.rate->at(1)));
  if (options.rule == Rule::kOlvq1 && is_varying) {
    throw_invalid_argument(
        "olvq1 adjusts each unit's rate itself, so rate must be one number, the initial rate");
  }
  if (!updates_pairs(options.rule)) return;
  if (map.units() < 2)
    throw_invalid_argument("lvq2 and lvq3 need at least 2 units, but the map has ", map.units());
  if (!has_nonnegative_distances(map.space())) {
    throw_invalid_argument("the window of lvq2 and lvq3 is a ratio of distances, which the ",
                           get_metric_traits(map.space().metric).name, " metric lacks");
  }
}

OnlineOptions make_online_options(const Map& map, const Rows& rows, const TrainOptions& options) {
  OnlineOptions online;
  online.steps = options.steps;
  if (!options.steps && options.row_order.empty()) {
    online.steps = std::max(40 * map.units(), rows.count);
  }
  online.rate =
      options.rate.value_or(options.rule == Rule::kOlvq1 ? 0.3 : Schedule::linear(0.05, 0));
  online.order = options.order;
  online.row_order = options.row_order;
  online.checkpoints = options.checkpoints;
  online.seed = options.seed;
  return online;
}

template <class T>
class LvqStepper {
 public:
  LvqStepper(SequentialRun& run, const Classifier& start, const Examples& examples,
             const TrainOptions& options)
      : run_(run),
        unit_classes_(start.classes),
        examples_(examples),
        options_(options),
        codebook_(run.start, run.plan.complete()),
        max_rate_(run.options.rate.largest()),
        min_distance_ratio_((1 - options.window) / (1 + options.window)),
        unit_rates_(run.start.units(), max_rate_) {}

  [[nodiscard]] Index max_block_size() const {
    return (Index{1} << 25) / run_.start.units() / run_.start.features();
  }

  void run_steps(const T* rows, Index count) {
    const Index feature_count = run_.start.features();
    const bool has_hooks = run_.start.space().hooks.any();
    try {
      for (Index t = 0; t < count; ++t) {
        if (has_hooks) poll_caller(run_.execution);
        run_step(&rows[t * feature_count], run_.plan.row_indices[t], run_.plan.rates[t]);
      }
    } catch (const std::invalid_argument&) {
      check_divergence();  // Otherwise an overflow of the codebook would be attributed to the row.
      throw;
    }
  }

  [[nodiscard]] Map to_map() const { return codebook_.to_map(); }

 private:
  void check_divergence() const {
    const Index size = run_.start.units() * run_.start.features();
    Buffer<T> conversion_buffer;
    const auto compute_max_abs = [&](const T* w) {
      return get_kernels<T>().scan_values(w, size).max_abs;
    };
    const double initial_max_abs =
        compute_max_abs(get_contiguous_rows(run_.start.codebook(), conversion_buffer));
    if (initial_max_abs > 0 && compute_max_abs(codebook_.values().get()) > 1e9 * initial_max_abs) {
      throw_invalid_argument(
          "LVQ diverged: units that are wrong more often than right are pushed away without ",
          "bound. Use a lower rate or fewer steps, and give every class a unit");
    }
  }

  void run_step(const T* x, Index row, double rate) {
    const Index row_class = examples_.classes[row];
    const double weight = examples_.rows.weight(row);
    if (row_class == kNoClass || weight == 0) return;
    if (updates_pairs(options_.rule)) return update_pair(x, row, row_class, rate);

    Index unit = kNoUnit;
    if (!codebook_.find_winners(x, row, 1, &unit, nullptr)) return;
    const double sign = unit_classes_[unit] == row_class ? 1 : -1;
    if (options_.rule == Rule::kOlvq1) {
      double& unit_rate = unit_rates_[unit];
      rate = weight == 1 ? unit_rate : 1 - std::pow(1 - unit_rate, weight);
      // The update r / (1 + sign r), applied `weight` times.
      const double divisor = 1 + (sign * weight * unit_rate);
      unit_rate = unit_rate < max_rate_ * divisor ? unit_rate / divisor : max_rate_;
    }
    codebook_.adapt_unit(unit, x, sign * rate);
  }

  void update_pair(const T* x, Index row, Index row_class, double rate) {
    std::array<Index, 2> units{};
    std::array<double, 2> distances{};
    if (!codebook_.find_winners(x, row, 2, units.data(), distances.data())) return;
    const bool first_matches = unit_classes_[units[0]] == row_class;
    const bool second_matches = unit_classes_[units[1]] == row_class;
    const auto [near, far] = std::minmax(distances[0], distances[1]);
    if (first_matches != second_matches && near > min_distance_ratio_ * far) {
      codebook_.adapt_unit(units[0], x, first_matches ? rate : -rate);
      codebook_.adapt_unit(units[1], x, second_matches ? rate : -rate);
    } else if (first_matches && second_matches && options_.rule == Rule::kLvq3) {
      for (const Index unit : units) codebook_.adapt_unit(unit, x, options_.epsilon * rate);
    }
  }

  const SequentialRun& run_;
  std::span<const Index> unit_classes_;
  const Examples& examples_;
  const TrainOptions& options_;
  MutableCodebook<T> codebook_;
  double max_rate_;
  double min_distance_ratio_;
  std::vector<double> unit_rates_;  // Per-unit rates of OLVQ1.
};

}  // namespace

Map train(const Classifier& start, const Examples& examples, const TrainOptions& options,
          const Execution& execution) {
  count_classes(start);
  count_classes(examples);
  check_options(start.map, options);
  const OnlineOptions online = make_online_options(start.map, examples.rows, options);
  return train_sequentially<LvqStepper>(start.map, examples.rows, online, execution, start,
                                        examples, options)
      .map;
}

}  // namespace somforge::lvq
