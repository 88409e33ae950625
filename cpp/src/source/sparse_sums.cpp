// Sums of sparse rows: by unit, and by feature.

#include "source/sparse_sums.hpp"

#include <algorithm>
#include <cmath>

#include "data/csr_block.hpp"
#include "metric/update_rule.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

constexpr Index kBlockValues = Index{1} << 18;

// 1 / |x|, over the columns that both the row and the map have.
double compute_inverse_norm(const Map& map, std::span<const std::int32_t> columns,
                            const double* x) {
  return with_precision(map.precision(), [&]<class T>(T) {
    const auto* unit = static_cast<const T*>(map.codebook().values);
    return 1 / compute_norm(std::ssize(columns), [&](Index i) {
             return std::isnan(unit[columns[i]]) ? 0 : x[i] * map.space().scale(columns[i]);
           });
  });
}

// An absent entry is a non-missing 0. The weights of NaN entries are subtracted first, then each
// unit's added weight is added to all its features.
void add_present_weights(const Rows& rows, const Index* units, Statistics& statistics) {
  std::vector<double> added_weights(statistics.counts.size());
  CsrBlock<double> entries;
  for (Index row = 0; row < rows.count; ++row) {
    if (units[row] == kNoUnit) continue;
    entries.assign(rows.slice(row, 1));
    added_weights[units[row]] += rows.weight(row);
    const double* x = entries.values().data();
    for (const std::int32_t j : entries.columns()) {
      if (std::isnan(*x++))
        statistics.present[(units[row] * rows.features) + j] -= rows.weight(row);
    }
  }
  for (Index unit = 0; unit < std::ssize(added_weights); ++unit) {
    double* present = &statistics.present[unit * rows.features];
    for (Index j = 0; added_weights[unit] != 0 && j < rows.features; ++j)
      present[j] += added_weights[unit];
  }
}

// Calls visit(column, value, row_weight) for each entry of the rows of positive weight, in order.
template <class Visit>
void for_each_entry(const Rows& rows, const Execution& execution, Visit visit) {
  CsrBlock<double> entries;
  const Index block_size = divide_up(kBlockValues, rows.stored_per_row());
  for (Index first = 0; first < rows.count; first += block_size) {
    poll_caller(execution);
    entries.assign(rows.slice(first, block_size));
    for (Index row = 0; row < entries.count(); ++row) {
      const double weight = rows.weight(first + row);
      if (weight == 0) continue;
      const double* value = entries.values(row).data();
      for (const std::int32_t j : entries.columns(row)) visit(j, *value++, weight);
    }
  }
}

}  // namespace

void add_sparse_rows(const Map& map, const Rows& rows, const Index* units, Statistics& statistics,
                     const Execution& execution) {
  const bool should_normalize = normalizes_rows(map.space());
  const int thread_count = select_thread_count(execution, 10 * static_cast<double>(rows.stored()));
  std::vector<char> has_missing_values(thread_count);
  // Units are partitioned among threads, and each unit's rows are added in row order.
  parallel_for(thread_count, thread_count, execution, [&](Index task, int /*thread*/) {
    CsrBlock<double> entries;
    for (Index row = 0; row < rows.count; ++row) {
      if (units[row] == kNoUnit || units[row] % thread_count != task) continue;
      entries.assign(rows.slice(row, 1));
      const double* x = entries.values().data();
      const double factor =
          rows.weight(row) *
          (should_normalize ? compute_inverse_norm(map, entries.columns(), x) : 1);
      double* sums = &statistics.sums[units[row] * rows.features];
      for (const std::int32_t j : entries.columns()) __builtin_prefetch(sums + j);
      for (const std::int32_t j : entries.columns()) {
        if (std::isnan(*x)) {
          has_missing_values[task] = 1;
        } else {
          sums[j] += *x * factor;
        }
        ++x;
      }
    }
  });
  if (std::ranges::count(has_missing_values, 1) > 0) statistics.expect_missing_values();
  if (!statistics.present.empty()) add_present_weights(rows, units, statistics);
  for (Index row = 0; row < rows.count; ++row) {
    if (units[row] != kNoUnit) statistics.counts[units[row]] += rows.weight(row);
  }
}

Summary summarize_sparse(const Rows& rows, const Execution& execution) {
  const Index feature_count = rows.features;
  Summary summary = Summary::empty(feature_count);
  summary.rows = rows.count;
  summary.stored = rows.stored();
  summary.precision = rows.precision();
  std::vector<Index> stored_counts(feature_count);
  std::vector<double> stored_weights(feature_count);
  for_each_entry(rows, execution, [&](Index j, double x, double weight) {
    ++stored_counts[j];
    stored_weights[j] += weight;
    if (std::isnan(x)) {
      summary.weight[j] -= weight;
      return;
    }
    summary.low[j] = std::min(summary.low[j], x);
    summary.high[j] = std::max(summary.high[j], x);
    summary.sum[j] += weight * x;
  });
  Index positive_weight_row_count = 0;
  double total_weight = 0;
  for (Index row = 0; row < rows.count; ++row) {
    positive_weight_row_count += static_cast<Index>(rows.weight(row) > 0);
    total_weight += rows.weight(row);
  }

  // Deviations are divided by half the range, so that their squares cannot overflow or underflow.
  std::vector<double> means(feature_count);
  std::vector<double> inverse_half_ranges(feature_count);
  std::vector<double> differences(feature_count);
  std::vector<double> squares(feature_count);
  const auto add_difference = [&](Index j, double x, double weight) {
    if (std::isnan(x)) return;
    const double difference = (x - means[j]) * inverse_half_ranges[j];
    differences[j] += weight * difference;
    squares[j] += weight * difference * difference;
  };
  for (Index j = 0; j < feature_count; ++j) {
    // Both sums are in row order, so an all-missing column cancels to exactly 0.
    summary.weight[j] += total_weight;
    if (stored_counts[j] < positive_weight_row_count) {
      summary.low[j] = std::min(summary.low[j], 0.0);
      summary.high[j] = std::max(summary.high[j], 0.0);
    }
    if (summary.weight[j] <= 0 || summary.low[j] >= summary.high[j]) continue;
    means[j] = summary.sum[j] / summary.weight[j];
    inverse_half_ranges[j] = 1 / std::max((summary.high[j] / 2) - (summary.low[j] / 2), 0x1p-1000);
    add_difference(j, 0, total_weight - stored_weights[j]);
  }
  for_each_entry(rows, execution, add_difference);
  for (Index j = 0; j < feature_count; ++j) {
    if (inverse_half_ranges[j] == 0) continue;
    const double mean_error = differences[j] / summary.weight[j];
    const double variance = (squares[j] / summary.weight[j]) - (mean_error * mean_error);
    summary.deviation[j] = std::sqrt(std::max(variance, 0.0)) / inverse_half_ranges[j];
    summary.mean_offset[j] = (means[j] - summary.low[j]) + (mean_error / inverse_half_ranges[j]);
  }
  return summary;
}

}  // namespace somforge
