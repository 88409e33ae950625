#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "data/csr_block.hpp"
#include "data/row_conversion.hpp"
#include "runtime/error.hpp"
#include "runtime/parallel.hpp"
#include "somforge/scaling.hpp"

namespace somforge {
namespace {

constexpr double kGaussianInterquartileRange = 1.3489795003921634;
// The relative standard error of a Gaussian's interquartile range is 1.17 / sqrt(rows): 0.5% at
// kMaxSampleRows. Wide data gets fewer rows, and its errors average out over the features.
constexpr Index kMaxSampleRows = Index{1} << 16;
constexpr Index kMinSampleRows = Index{1} << 10;
constexpr Index kMaxSampleValues = Index{1} << 22;

struct WeightedValue {
  double value;
  double weight;
};
using Column = std::vector<WeightedValue>;

double sum_weights(Column::const_iterator first, Column::const_iterator last) {
  double total = 0;
  for (; first != last; ++first) total += first->weight;
  return total;
}

// The least value at which the cumulative weight reaches `fraction` of the total. If it equals that
// fraction, the mean of this value and the next (Hyndman and Fan's definition 2), so that an
// integer weight is equivalent to repeated values. Expected time is linear.
double select_quantile(Column& column, double fraction) {
  const auto compare_by_value = [](const auto& a, const auto& b) { return a.value < b.value; };
  double remaining_weight = fraction * sum_weights(column.begin(), column.end());
  const double tolerance = 1e-11 * remaining_weight;
  auto first = column.begin();
  for (auto last = column.end(); last - first > 1;) {
    const auto middle = first + ((last - first) / 2);
    std::nth_element(first, middle, last, compare_by_value);
    const double lower_weight = sum_weights(first, middle);
    if (lower_weight >= remaining_weight - tolerance) {
      last = middle;
    } else {
      remaining_weight -= lower_weight;
      first = middle;
    }
  }
  if (first->weight > remaining_weight + tolerance || first + 1 == column.end())
    return first->value;
  return (first->value / 2) +
         (std::min_element(first + 1, column.end(), compare_by_value)->value / 2);
}

// Values such as 0.3 and 0.1 + 0.2 differ by rounding error alone, which scaling must not amplify.
bool differ_beyond_rounding(double low, double high, Precision precision) {
  const double epsilon = precision == Precision::kFloat32 ? 0x1p-23 : 0x1p-52;
  return high - low > 4 * epsilon * std::max(std::abs(low), std::abs(high));
}

Column gather_dense_column(const Rows& rows, Index feature) {
  const auto copy_column = [&](Rows matrix) {
    matrix.values = static_cast<const char*>(matrix.values) + (feature * matrix.feature_bytes);
    matrix.features = 1;
    std::vector<double> values(rows.count);
    copy_rows(matrix, values.data());
    return values;
  };
  const std::vector<double> values = copy_column(rows);
  const std::vector<double> value_weights = rows.has_value_weights()
                                                ? copy_column(rows.get_value_weights())
                                                : std::vector<double>(rows.count, 1);
  Column column;
  column.reserve(rows.count);
  for (Index row = 0; row < rows.count; ++row) {
    const double weight = rows.weight(row) * value_weights[row];
    if (!std::isnan(values[row]) && weight > 0) column.push_back({values[row], weight});
  }
  return column;
}

// The implicit zeros of a column are one value, with their total weight.
std::vector<Column> gather_sparse_columns(const Rows& rows) {
  std::vector<Column> columns(rows.features);
  std::vector<double> stored_weights(rows.features);
  double total_weight = 0;
  CsrBlock<double> entries;
  for (Index row = 0; row < rows.count; ++row) {
    entries.assign(rows.slice(row, 1));
    total_weight += rows.weight(row);
    const double* value = entries.values().data();
    for (const std::int32_t j : entries.columns()) {
      stored_weights[j] += rows.weight(row);
      if (!std::isnan(*value)) columns[j].push_back({*value, rows.weight(row)});
      ++value;
    }
  }
  for (Index j = 0; j < rows.features; ++j) {
    const double zero_weight = total_weight - stored_weights[j];
    if (zero_weight > 0) columns[j].push_back({0, zero_weight});
  }
  return columns;
}

// Overwrites the spread of each feature whose quartiles differ.
void estimate_robust_spreads(Source& source, std::vector<double>& spreads,
                             const Execution& execution) {
  const Index limit =
      std::clamp(kMaxSampleValues / source.features(), kMinSampleRows, kMaxSampleRows);
  const Sample sample = source.sample(limit, 0, execution);
  const Rows& rows = sample.rows;
  std::vector<Column> sparse_columns;
  if (rows.sparse()) sparse_columns = gather_sparse_columns(rows);
  const double cycles = 100 * (1 + static_cast<double>(rows.stored() / source.features()));
  for_each_index(source.features(), cycles, execution, [&](Index j) {
    Column column = rows.sparse() ? std::move(sparse_columns[j]) : gather_dense_column(rows, j);
    if (column.empty()) return;
    const double low = select_quantile(column, 0.25);
    const double high = select_quantile(column, 0.75);
    if (differ_beyond_rounding(low, high, rows.precision()))
      spreads[j] = (high - low) / kGaussianInterquartileRange;
  });
}

}  // namespace

std::vector<double> compute_feature_scale(Source& source, FeatureScaling scaling,
                                          const Execution& execution) {
  const Summary summary = source.summarize(execution);
  if (std::ssize(summary.deviation) != source.features())
    throw_invalid_argument("feature scaling requires a source that sets Summary::deviation");
  const std::vector<double> means = summary.mean();
  std::vector<double> spreads = summary.deviation;
  for (std::size_t j = 0; j < spreads.size(); ++j) {
    if (!differ_beyond_rounding(summary.low[j], summary.high[j], source.precision()))
      spreads[j] = 0;
  }
  if (scaling == FeatureScaling::kRobust) estimate_robust_spreads(source, spreads, execution);
  const bool any_varies = std::ranges::any_of(spreads, [](double spread) { return spread > 0; });
  std::vector<double> scale(spreads.size());
  for (std::size_t j = 0; j < scale.size(); ++j) {
    if (spreads[j] > 0) scale[j] = std::min(1 / spreads[j], std::numeric_limits<double>::max());
    if (!any_varies && !std::isnan(means[j])) scale[j] = 1;
  }
  return scale;
}

}  // namespace somforge
