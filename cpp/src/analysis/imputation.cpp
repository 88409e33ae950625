#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "analysis/unit_posterior.hpp"
#include "data/grouping.hpp"
#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "data/weighted_block.hpp"
#include "metric/update_rule.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge {
namespace {

// Bounds the size of the buffers for one search.
constexpr Index kBlockValueCount = 1 << 22;

// Writes weights proportional to 1 / distance^4 that sum to 1. The fourth power lets the winner
// dominate, while a unit that is almost as near still contributes.
void compute_inverse_distance_weights(const double* distances, Index k, double* weights) {
  // Ratios to the nearest distance cannot overflow.
  const double nearest = distances[0];
  double total = 0;
  for (Index i = 0; i < k; ++i) {
    const double ratio =
        nearest > 0 ? nearest / distances[i] : static_cast<double>(distances[i] == nearest);
    total += weights[i] = (ratio * ratio) * (ratio * ratio);
  }
  for (Index i = 0; i < k; ++i) weights[i] /= total;
}

template <class T>
double interpolate_column(const T* column, Index stride, const Index* units, const double* weights,
                          Index k) {
  double estimate = 0;
  for (Index i = 0; i < k; ++i) estimate += weights[i] * column[units[i] * stride];
  return estimate;
}

// Copies `rows` to `out`, and returns the indices of the rows that have a missing value.
template <class T>
std::vector<Index> copy_and_find_incomplete_rows(const Rows& rows, T* out,
                                                 const Execution& execution) {
  const Index feature_count = rows.features;
  const Index task_rows = 1 + ((1 << 15) / feature_count);
  std::vector<std::vector<Index>> task_results(divide_up(rows.count, task_rows));
  const int thread_count =
      select_thread_count(execution, 3 * static_cast<double>(rows.count * feature_count));
  parallel_for(std::ssize(task_results), thread_count, execution, [&](Index task, int /*thread*/) {
    const Rows block = rows.slice(task * task_rows, task_rows);
    T* values = out + (task * task_rows * feature_count);
    if (block.has_value_weights()) {
      WeightedBlock<T> masked;
      masked.assign(block);
      std::copy_n(masked.values(), block.stored(), values);
    } else {
      copy_rows(block, values);
    }
    if (check_values(values, block.count, feature_count, block.first_row)) return;
    for (Index row = 0; row < block.count; ++row, values += feature_count) {
      if (std::any_of(values, values + feature_count, [](T value) { return std::isnan(value); }))
        task_results[task].push_back((task * task_rows) + row);
    }
  });
  std::vector<Index> incomplete_rows;
  for (const std::vector<Index>& result : task_results)
    incomplete_rows.insert(incomplete_rows.end(), result.begin(), result.end());
  return incomplete_rows;
}

// Replaces the missing values of `row`, given its distance to each unit.
template <class T>
void fill_with_posterior_mean(const Map& map, const UnitPosterior& posterior, double* distances,
                              T* row) {
  if (std::isnan(distances[0])) return;
  const Index feature_count = map.features();
  with_precision(map.precision(), [&]<class U>(U) {
    const auto* codebook = static_cast<const U*>(map.codebook().values);
    Index value_count = 0;
    for (Index j = 0; j < feature_count; ++j)
      value_count += !std::isnan(row[j]) && !std::isnan(codebook[j]) && map.space().scale(j) != 0;
    posterior.convert_distances(distances, value_count);
    std::vector<double> mean(feature_count);
    for (Index unit = 0; unit < map.units(); ++unit, codebook += feature_count) {
      const double probability = distances[unit];
      for (Index j = 0; probability > 0 && j < feature_count; ++j)
        mean[j] += probability * codebook[j];
    }
    for (Index j = 0; j < feature_count; ++j) {
      if (std::isnan(row[j])) row[j] = static_cast<T>(mean[j]);
    }
  });
}

template <class T>
void impute_rows(const Map& map, const Rows& rows, Index k, T* out, const Execution& execution) {
  check_feature_count(map.codebook(), rows.features);
  if (k < 0 || k > map.units())
    throw_invalid_argument("k must be from 1 to the ", map.units(), " units, not ", k);
  if (k == 0 && (map.statistics() == nullptr || !has_nonnegative_distances(map.space()) ||
                 map.space().hooks.winner))
    k = 1;
  const Index feature_count = rows.features;
  const std::vector<Index> incomplete_rows = copy_and_find_incomplete_rows(rows, out, execution);
  std::optional<UnitPosterior> posterior;
  if (k == 0 && !incomplete_rows.empty()) posterior.emplace(map, execution);
  const Index block_rows =
      1 + (kBlockValueCount / (feature_count + (4 * (k > 0 ? k : map.units()))));
  Buffer<T> queries;
  Buffer<Index> units;
  Buffer<double> weights;
  Buffer<double> distances;
  Buffer<double> value_weights;
  for (Index first = 0; first < std::ssize(incomplete_rows); first += block_rows) {
    const Index count = std::min<Index>(block_rows, std::ssize(incomplete_rows) - first);
    const auto get_output_row = [&](Index i) {
      return out + (incomplete_rows[first + i] * feature_count);
    };
    queries.resize(count * feature_count);
    units.resize(count * k);
    distances.resize(count * k);
    weights.resize(count * k);
    for_each_index(count, static_cast<double>(10 + feature_count), execution, [&](Index i) {
      std::copy_n(get_output_row(i), feature_count, &queries[i * feature_count]);
    });
    Rows block = Rows::of(queries.data(), count, feature_count);
    if (rows.has_value_weights()) {
      value_weights.resize(count * feature_count);
      gather_rows(rows.get_value_weights(), &incomplete_rows[first], count, value_weights.data());
      block = block.with_value_weights(Rows::of(value_weights.data(), count, feature_count));
    }
    block.first_row = -count;  // Error messages omit negative row indices.
    if (posterior) {
      distances.resize(count * map.units());
      map.distances(block, distances.data(), execution);
      for_each_index(count, static_cast<double>(map.units() * (10 + (feature_count / 8))),
                     execution, [&](Index i) {
                       fill_with_posterior_mean(map, *posterior, &distances[i * map.units()],
                                                get_output_row(i));
                     });
      continue;
    }
    map.winners(block, k, units.data(), distances.data(), execution);
    with_precision(map.precision(), [&]<class U>(U) {
      const auto* codebook = static_cast<const U*>(map.codebook().values);
      for_each_index(count, static_cast<double>((10 * k) + (4 * feature_count)), execution,
                     [&](Index i) {
                       if (units[i * k] == kNoUnit) return;
                       compute_inverse_distance_weights(&distances[i * k], k, &weights[i * k]);
                       T* row = get_output_row(i);
                       for (Index j = 0; j < feature_count; ++j) {
                         if (!std::isnan(row[j])) continue;
                         row[j] = static_cast<T>(interpolate_column(
                             codebook + j, feature_count, &units[i * k], &weights[i * k], k));
                       }
                     });
    });
  }
}

}  // namespace

void interpolate_unit_values(const Rows& unit_values, std::span<const Index> units,
                             std::span<const double> distances, Index k, double* out,
                             const Execution& execution) {
  if (k < 1 || std::ssize(units) % k != 0)
    throw_invalid_argument("k must be a positive divisor of ", units.size(), ", not ", k);
  check_row_indices(units, std::ssize(distances), unit_values.count, "units");
  const Index width = unit_values.features;
  Buffer<double> buffer;
  const double* table = get_contiguous_rows(unit_values, buffer);
  Buffer<double> weights(units.size());
  for_each_index(
      std::ssize(units) / k, static_cast<double>(k * (10 + width)), execution, [&](Index row) {
        const std::span<const Index> nearest = units.subspan(row * k, k);
        double* estimates = out + (row * width);
        if (std::ranges::find(nearest, kNoUnit) != nearest.end()) {
          std::fill_n(estimates, width, NAN);
          return;
        }
        compute_inverse_distance_weights(&distances[row * k], k, &weights[row * k]);
        for (Index j = 0; j < width; ++j) {
          estimates[j] = interpolate_column(table + j, width, nearest.data(), &weights[row * k], k);
        }
      });
}

void impute(const Map& map, const Rows& rows, Index k, double* out, const Execution& execution) {
  impute_rows(map, rows, k, out, execution);
}

void impute(const Map& map, const Rows& rows, Index k, float* out, const Execution& execution) {
  impute_rows(map, rows, k, out, execution);
}

}  // namespace somforge
