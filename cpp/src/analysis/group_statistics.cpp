#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "data/csr_block.hpp"
#include "data/grouping.hpp"
#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge {
namespace {

constexpr Index kBlockValueCount = 1 << 15;

void check_grouped_values(std::span<const Index> groups, Index group_count, const Rows& values) {
  check_row_indices(groups, values.count, group_count, "groups");
  Rows weights_only = values;
  weights_only.features = 1;  // Zero columns are valid.
  check_rows(weights_only);
}

// Calls visit(group, weight, row values) for each row with a group and a positive weight, in order.
template <class Visit>
void visit_grouped_rows(std::span<const Index> groups, const Rows& values,
                        const Execution& execution, Visit visit) {
  if (values.features == 0) return;
  with_precision(values.precision(), [&]<class T>(T) {
    const Index block_rows = 1 + (kBlockValueCount / values.features);
    Buffer<T> buffer;
    for (Index first = 0; first < values.count; first += block_rows) {
      poll_caller(execution);
      const Rows block = values.slice(first, block_rows);
      const T* data = get_contiguous_rows(block, buffer);
      for (Index row = 0; row < block.count; ++row) {
        if (groups[first + row] != kNoUnit && block.weight(row) > 0)
          visit(groups[first + row], block.weight(row), data + (row * block.features));
      }
    }
  });
}

// Returns low + fraction * (high - low), also if the two are the same infinity.
double interpolate_linearly(double low, double high, double fraction) {
  return fraction == 0 || low == high ? low : ((1 - fraction) * low) + (fraction * high);
}

double select_quantile(std::vector<double>& values, double probability) {
  const double position = probability * static_cast<double>(values.size() - 1);
  const auto low = values.begin() + static_cast<Index>(position);
  std::nth_element(values.begin(), low, values.end());
  const double fraction = position - std::floor(position);
  if (fraction == 0) return *low;
  return interpolate_linearly(*low, *std::min_element(low + 1, values.end()), fraction);
}

// `cumulative` has the values in ascending order, each with the total weight up to and including
// it.
double find_weighted_quantile(const std::vector<std::pair<double, double>>& cumulative,
                              double probability) {
  const double total = cumulative.back().second;
  // The tolerance keeps a discontinuity from being missed because of rounding in the sums.
  const double tolerance = 1e-12 * total;
  const auto find_value = [&](double weight) {
    return std::partition_point(cumulative.begin(), cumulative.end() - 1,
                                [&](const auto& item) { return item.second < weight; })
        ->first;
  };
  if (probability == 0) return cumulative.front().first;
  if (probability == 1) return cumulative.back().first;
  return interpolate_linearly(find_value((probability * total) - tolerance),
                              find_value((probability * total) + tolerance), 0.5);
}

// Computes the quantiles of one group and column at a time, with reusable buffers.
class QuantileSelector {
 public:
  void select_quantiles(const Rows& column, std::span<const Index> rows,
                        std::span<const double> probabilities, double* out) {
    values_.resize(rows.size());
    gather_rows(column, rows.data(), std::ssize(rows), values_.data());
    if (column.weights == nullptr) {
      std::erase_if(values_, [](double value) { return std::isnan(value); });
      if (values_.empty()) return;
      for (const double probability : probabilities) *out++ = select_quantile(values_, probability);
      return;
    }
    cumulative_.clear();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (!std::isnan(values_[i]) && column.weight(rows[i]) > 0)
        cumulative_.emplace_back(values_[i], column.weight(rows[i]));
    }
    if (cumulative_.empty()) return;
    std::sort(cumulative_.begin(), cumulative_.end());
    double total = 0;
    for (auto& item : cumulative_) item.second = total += item.second;
    for (const double probability : probabilities)
      *out++ = find_weighted_quantile(cumulative_, probability);
  }

 private:
  std::vector<double> values_;
  std::vector<std::pair<double, double>> cumulative_;
};

}  // namespace

std::vector<double> count_hits(const Map& map, Source& source, const Execution& execution) {
  std::vector<double> counts = source.pass(map, {.sums = true}, execution).counts;
  counts.resize(map.units());
  return counts;
}

std::vector<double> count_hits(const Map& map, const Rows& rows, const Execution& execution) {
  constexpr Index kBlockRows = 1 << 20;
  check_rows(rows);
  check_feature_count(map.codebook(), rows.features);
  std::vector<double> counts(map.units());
  Buffer<Index> units(std::min(rows.count, kBlockRows));
  for (Index first = 0; first < rows.count; first += kBlockRows) {
    const Rows block = rows.slice(first, kBlockRows);
    map.winners(block, 1, units.data(), nullptr, execution);
    for (Index row = 0; row < block.count; ++row) {
      if (units[row] != kNoUnit) counts[units[row]] += block.weight(row);
    }
  }
  return counts;
}

GroupMoments::GroupMoments(Index group_count, Index column_count, bool with_spread)
    : group_count_(group_count), column_count_(column_count) {
  if (group_count < 0 || column_count < 0) {
    throw_invalid_argument("group_count and column_count must not be negative, but are ",
                           group_count, " and ", column_count);
  }
  const Index size = group_count * column_count;
  weights_.resize(size);
  sums_.resize(size);
  if (!with_spread) return;
  running_means_.resize(size);
  squared_deviations_.resize(size);
  minima_.assign(size, NAN);
  maxima_.assign(size, NAN);
}

// West's (1979) weighted update, which is exact for a constant and unaffected by a large offset.
// weights_[cell] already includes `weight`.
inline void GroupMoments::add_spread(Index cell, double value, double weight) {
  const double difference = value - running_means_[cell];
  running_means_[cell] += difference * (weight / weights_[cell]);
  squared_deviations_[cell] += weight * difference * (value - running_means_[cell]);
  // A comparison with the initial NaN is false.
  minima_[cell] = minima_[cell] < value ? minima_[cell] : value;
  maxima_[cell] = maxima_[cell] > value ? maxima_[cell] : value;
}

// Visits only the stored entries, and then adds each cell's absent entries as one weighted zero.
void GroupMoments::add_sparse(std::span<const Index> groups, const Rows& values,
                              const Execution& execution) {
  const auto add_value = [&](Index cell, double value, double weight) {
    weights_[cell] += weight;
    sums_[cell] += weight * value;
    if (!minima_.empty()) add_spread(cell, value, weight);
  };
  // Both are summed in row order, so they are exactly equal where no entry is absent.
  std::vector<double> group_weights(group_count_);
  std::vector<double> stored_weights(weights_.size());
  const Index block_rows = 1 + (kBlockValueCount / values.stored_per_row());
  CsrBlock<double> block;
  for (Index first = 0; first < values.count; first += block_rows) {
    poll_caller(execution);
    block.assign(values.slice(first, block_rows));
    for (Index row = 0; row < block.count(); ++row) {
      const Index group = groups[first + row];
      const double weight = values.weight(first + row);
      if (group == kNoUnit || weight == 0) continue;
      group_weights[group] += weight;
      for (Index entry = block.starts()[row]; entry < block.starts()[row + 1]; ++entry) {
        const Index cell = (group * column_count_) + block.columns()[entry];
        stored_weights[cell] += weight;
        if (!std::isnan(block.values()[entry])) add_value(cell, block.values()[entry], weight);
      }
    }
  }
  for (Index group = 0; group < group_count_; ++group) {
    for (Index cell = group * column_count_; cell < (group + 1) * column_count_; ++cell) {
      const double absent_weight = group_weights[group] - stored_weights[cell];
      if (absent_weight > 0) add_value(cell, 0, absent_weight);
    }
  }
}

void GroupMoments::add(std::span<const Index> groups, const Rows& values,
                       const Execution& execution) {
  if (values.features != column_count_)
    throw_invalid_argument("values has ", values.features, " columns, expected ", column_count_);
  check_grouped_values(groups, group_count_, values);
  if (values.sparse()) {
    add_sparse(groups, values, execution);
    return;
  }
  const Index width = column_count_;
  visit_grouped_rows(groups, values, execution, [&](Index group, double weight, const auto* row) {
    double* weights = &weights_[group * width];
    double* sums = &sums_[group * width];
    for (Index j = 0; j < width; ++j) {
      // Selecting before multiplying lets the compiler vectorize the loop.
      const double value = row[j];
      const double present_weight = std::isnan(value) ? 0 : weight;
      const double present_value = std::isnan(value) ? 0 : value;
      weights[j] += present_weight;
      sums[j] += weight * present_value;
    }
    if (minima_.empty()) return;
    for (Index j = 0; j < width; ++j) {
      if (!std::isnan(row[j])) add_spread((group * width) + j, row[j], weight);
    }
  });
}

std::vector<double> GroupMoments::means() const {
  std::vector<double> result(sums_.size());
  std::ranges::transform(sums_, weights_, result.begin(), std::divides{});  // 0 / 0 is NaN.
  return result;
}

std::vector<double> GroupMoments::deviations() const {
  std::vector<double> result(squared_deviations_.size());
  std::ranges::transform(squared_deviations_, weights_, result.begin(),
                         [](double squares, double weight) { return std::sqrt(squares / weight); });
  return result;
}

std::vector<double> compute_unit_means(const Map& map, const Rows& rows, const Rows& values,
                                       const Execution& execution) {
  std::vector<Index> units(rows.count);
  map.winners(rows, 1, units.data(), nullptr, execution);
  Rows weighted_values = values;
  weighted_values.weights = rows.weights;
  GroupMoments moments(map.units(), values.features);
  moments.add(units, weighted_values, execution);
  return moments.means();
}

std::vector<double> compute_group_quantiles(std::span<const Index> groups, Index group_count,
                                            const Rows& values,
                                            std::span<const double> probabilities,
                                            const Execution& execution) {
  check_grouped_values(groups, group_count, values);
  if (values.sparse())
    throw_invalid_argument("values must be dense to compute quantiles, not a sparse matrix");
  for (const double probability : probabilities) {
    if (std::isnan(probability) || probability < 0 || probability > 1)
      throw_invalid_argument("q must be in [0, 1], not ", probability);
  }
  const RowsByGroup rows_by_group(groups, group_count);
  const Index width = std::ssize(probabilities);
  std::vector<double> result(group_count * values.features * width, NAN);
  const int thread_count =
      select_thread_count(execution, 40 * static_cast<double>(values.count * values.features));
  std::vector<QuantileSelector> selectors(thread_count);
  parallel_for(group_count, thread_count, execution, [&](Index group, int thread) {
    const std::span<const Index> rows = rows_by_group.get_rows(group);
    Rows column = values;
    column.features = 1;
    for (Index j = 0; j < values.features && !rows.empty(); ++j) {
      column.values = static_cast<const char*>(values.values) + (j * values.feature_bytes);
      selectors[thread].select_quantiles(column, rows, probabilities,
                                         result.data() + (((group * values.features) + j) * width));
    }
  });
  return result;
}

std::vector<double> compute_group_histograms(std::span<const Index> groups, Index group_count,
                                             const Rows& values, std::span<const double> edges,
                                             const Execution& execution) {
  check_grouped_values(groups, group_count, values);
  if (edges.size() < 2 ||
      std::adjacent_find(edges.begin(), edges.end(), std::not_fn(std::less{})) != edges.end())
    throw_invalid_argument("bins must have at least 2 edges, in strictly increasing order");
  const Index bin_count = std::ssize(edges) - 1;
  std::vector<double> result(group_count * values.features * bin_count);
  visit_grouped_rows(groups, values, execution, [&](Index group, double weight, const auto* row) {
    for (Index j = 0; j < values.features; ++j) {
      const double value = row[j];
      if (std::isnan(value) || value < edges.front() || value > edges.back()) continue;
      // Bisection without branches, which random values would mispredict.
      Index bin = 0;
      for (Index size = bin_count; size > 1; size -= size / 2)
        bin += edges[bin + (size / 2)] <= value ? size / 2 : 0;
      result[(((group * values.features) + j) * bin_count) + bin] += weight;
    }
  });
  return result;
}

}  // namespace somforge
