// Allocates units to classes, in initialization and in balancing.

#include <algorithm>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "lvq/prototype_selector.hpp"
#include "metric/update_rule.hpp"
#include "runtime/parallel.hpp"

namespace somforge::lvq {
namespace {

// The units of each class, ascending.
std::vector<std::vector<Index>> group_units_by_class(const Classifier& classifier) {
  std::vector<std::vector<Index>> members(count_classes(classifier));
  for (Index unit = 0; unit < classifier.map.units(); ++unit) {
    if (classifier.classes[unit] != kNoClass) members[classifier.classes[unit]].push_back(unit);
  }
  return members;
}

double compute_spacing(const Map& map, const std::vector<Index>& members,
                       const Execution& execution) {
  const Index count = std::ssize(members);
  if (count < 2) return 0;
  Buffer<double> values(count * map.features());
  gather_rows(map.codebook(), members.data(), count, values.data());
  const Map class_map =
      make_linear_map(Rows::of(values.data(), count, map.features()), map.space());
  const Index block_size = std::min(divide_up(Index{1} << 18, count), count);
  Buffer<double> distances(block_size * count);
  std::vector<double> nearest_distances;
  for (Index unit = 0; unit + 1 < count; ++unit) {
    if (unit % block_size == 0) {
      class_map.distances(class_map.codebook().slice(unit, block_size), distances.data(),
                          execution);
      poll_caller(execution);
    }
    const double* from_unit = &distances[unit % block_size * count];
    const double nearest_distance = *std::min_element(from_unit + unit + 1, from_unit + count);
    if (!std::isnan(nearest_distance)) nearest_distances.push_back(nearest_distance);
  }
  if (nearest_distances.empty()) return 0;
  const auto middle = nearest_distances.begin() + (std::ssize(nearest_distances) / 2);
  std::ranges::nth_element(nearest_distances, middle);
  return *middle;
}

// Returns the signed change in the unit count of each class.
std::vector<Index> compute_unit_count_changes(const Classifier& start, const Execution& execution) {
  constexpr double kTolerance = 1.3;
  const std::vector<std::vector<Index>> members = group_units_by_class(start);
  const std::vector<double> spacing = spacings(start, execution);
  std::vector<Index> order = rank_classes(start.classes, std::ssize(members));
  std::erase_if(order, [&](Index c) { return members[c].size() < 2; });
  double mean = 0;
  for (const Index c : order) mean += spacing[c] / static_cast<double>(order.size());

  std::vector<Index> changes(members.size());
  Index surplus = 0;
  for (const Index c : order) {
    if (mean > kTolerance * spacing[c]) changes[c] = -1;
    if (spacing[c] > kTolerance * mean) changes[c] = 1;
    surplus += changes[c];
  }
  // Doubles some changes to move the total change toward 0.
  for (const Index c : order) {
    if (changes[c] * surplus < 0 && std::ssize(members[c]) + (2 * changes[c]) > 0) {
      surplus += changes[c];
      changes[c] *= 2;
    }
  }
  return changes;
}

}  // namespace

Classifier initialize(const Examples& examples, const StartOptions& options,
                      const Execution& execution) {
  if (options.units && (*options.units < 1 || *options.units > Grid::kMaxUnits)) {
    throw_invalid_argument("units must be from 1 to ", Grid::kMaxUnits, ", not ", *options.units);
  }
  const Index class_count = count_classes(examples);
  PrototypeSelector selector(examples, class_count, options.space, options.picking, execution);
  std::vector<Index> eligible_classes = selector.rank_usable_classes();
  const auto default_unit_count = static_cast<Index>(4 * std::sqrt(selector.usable_row_count()));
  const Index unit_count =
      options.units.value_or(std::max<Index>(default_unit_count, std::ssize(eligible_classes)));

  double weight = 0;
  for (const Index c : eligible_classes) weight += selector.get_class_weight(c);
  std::vector<Index> quota(class_count);
  for (const Index c : eligible_classes) {
    const double proportional_count =
        static_cast<double>(unit_count) * selector.get_class_weight(c) / weight;
    quota[c] = options.shares == Shares::kEven
                   ? unit_count / std::ssize(eligible_classes)
                   : std::max<Index>(static_cast<Index>(proportional_count), 1);
  }
  selector.select_prototypes(quota, options.keep_outvoted);

  // The shortfall is divided among the classes that filled their quota.
  while (selector.units() < unit_count) {
    std::erase_if(eligible_classes, [&](Index c) { return quota[c] > 0; });
    if (eligible_classes.empty()) break;
    const Index shortfall = unit_count - selector.units();
    const Index count = std::ssize(eligible_classes);
    std::ranges::fill(quota, 0);
    for (Index j = 0; j < count; ++j) {
      quota[eligible_classes[j]] = ((j + 1) * shortfall / count) - (j * shortfall / count);
    }
    selector.select_prototypes(quota, false);
  }
  return selector.finish(examples.rows.precision());
}

std::vector<double> spacings(const Classifier& classifier, const Execution& execution) {
  std::vector<double> result;
  for (const std::vector<Index>& members : group_units_by_class(classifier)) {
    result.push_back(compute_spacing(classifier.map, members, execution));
  }
  return result;
}

Classifier balance(const Classifier& start, const Examples& examples, const Picking& picking,
                   const Execution& execution) {
  const Map& map = start.map;
  check_feature_count(map.codebook(), examples.rows.features);
  if (!has_nonnegative_distances(map.space())) {
    throw_invalid_argument("balancing compares ratios of distances, which the ",
                           get_metric_traits(map.space().metric).name, " metric lacks");
  }
  const Index class_count = std::max(count_classes(start), count_classes(examples));
  PrototypeSelector selector(examples, class_count, map.space(), picking, execution);
  std::vector<Index> changes = compute_unit_count_changes(start, execution);
  changes.resize(class_count);

  Buffer<double> conversion_buffer;
  const double* vector = get_contiguous_rows(map.codebook(), conversion_buffer);
  for (const Index c : start.classes) {
    if (c != kNoClass && changes[c] < 0) {
      ++changes[c];
    } else {
      selector.add_prototype(std::span(vector, map.features()), c);
    }
    vector += map.features();
  }
  selector.select_prototypes(changes, false);

  Classifier balanced = selector.finish(std::max(map.precision(), examples.rows.precision()));
  TrainOptions train_options;
  train_options.steps = examples.rows.count;
  train_options.order = picking.shuffle ? Order::kShuffle : Order::kSequential;
  train_options.seed = picking.seed;
  balanced.map = train(balanced, examples, train_options, execution);
  return balanced;
}

}  // namespace somforge::lvq
