#include <algorithm>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "data/weighted_block.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "somforge/source.hpp"
#include "source/sparse_sums.hpp"

namespace somforge {
namespace {

template <class T>
Summary summarize_block(const Rows& rows, Buffer<T>& conversion_buffer) {
  WeightedBlock<T> block;
  if (rows.has_value_weights()) block.assign(rows);
  const T* values =
      rows.has_value_weights() ? block.values() : get_contiguous_rows(rows, conversion_buffer);
  check_values(values, rows.count, rows.features, rows.first_row);
  Summary summary = Summary::empty(rows.features);
  summary.rows = rows.count;
  summary.stored = rows.stored();
  get_kernels<T>().compute_column_statistics(
      values, rows.count, rows.features, rows.weights,
      rows.has_value_weights() ? block.weights() : nullptr,
      {summary.low.data(), summary.high.data(), summary.weight.data(), summary.sum.data(),
       summary.deviation.data(), summary.mean_offset.data()});
  return summary;
}

// The variance of a union is p var_a + q var_b + p q (mean_a - mean_b)^2, for weight fractions p
// and q. The terms are divided by the largest, so that no square overflows or underflows.
void merge_moments(Summary& a, const Summary& b, std::size_t j) {
  if (b.weight[j] <= 0) return;
  if (a.weight[j] <= 0) {
    a.deviation[j] = b.deviation[j];
    a.mean_offset[j] = b.mean_offset[j];
    return;
  }
  const double p = a.weight[j] / (a.weight[j] + b.weight[j]);
  const double q = b.weight[j] / (a.weight[j] + b.weight[j]);
  const double low = std::min(a.low[j], b.low[j]);
  const double offset_a = (a.low[j] - low) + a.mean_offset[j];
  const double offset_b = (b.low[j] - low) + b.mean_offset[j];
  const double gap = std::abs(offset_a - offset_b);
  const double largest = std::max({a.deviation[j], b.deviation[j], gap, 0x1p-1000});
  const auto square = [factor = 1 / largest](double x) { return (x * factor) * (x * factor); };
  a.deviation[j] = largest * std::sqrt((p * square(a.deviation[j])) + (q * square(b.deviation[j])) +
                                       (p * q * square(gap)));
  a.mean_offset[j] = (p * offset_a) + (q * offset_b);
}

}  // namespace

Summary Summary::empty(Index features) {
  const std::vector<double> zeros(features);
  return {.low = std::vector<double>(features, INFINITY),
          .high = std::vector<double>(features, -INFINITY),
          .weight = zeros,
          .sum = zeros,
          .deviation = zeros,
          .mean_offset = zeros};
}

Index Summary::stored_per_row() const {
  return std::max<Index>(divide_up(stored, std::max<Index>(rows, 1)), 1);
}

std::vector<double> Summary::mean() const {
  std::vector<double> means(sum.size());
  for (std::size_t j = 0; j < sum.size(); ++j) {
    if (std::isinf(sum[j]))
      throw_invalid_argument("column ", j, " of X has values too large to be summed");
    // The clamp makes the mean of a constant column exact.
    means[j] = weight[j] > 0 ? std::clamp(sum[j] / weight[j], low[j], high[j]) : NAN;
  }
  return means;
}

Summary& Summary::operator+=(const Summary& other) {
  if (sum.empty()) return *this = other;
  rows += other.rows;
  stored += other.stored;
  precision = std::max(precision, other.precision);
  // Aggregate initialization may leave `deviation` empty.
  if (other.deviation.size() != other.sum.size()) deviation.clear();
  for (std::size_t j = 0; j < other.sum.size(); ++j) {
    if (!deviation.empty()) merge_moments(*this, other, j);
    low[j] = std::min(low[j], other.low[j]);
    high[j] = std::max(high[j], other.high[j]);
    weight[j] += other.weight[j];
    sum[j] += other.sum[j];
  }
  return *this;
}

Summary summarize(const Rows& rows, const Execution& execution) {
  if (rows.sparse()) return summarize_sparse(rows, execution);
  // Block boundaries depend only on the shape, and blocks are merged in order, so the result is
  // independent of the thread count. Groups bound the memory for partial results.
  const Index block_size = std::max<Index>(64, (Index{1} << 15) / rows.features);
  const int thread_count =
      select_thread_count(execution, static_cast<double>(rows.count * rows.features));
  const Index blocks_per_group =
      std::min<Index>(64, std::max<Index>(thread_count, (1 << 17) / rows.features));
  Summary total = Summary::empty(rows.features);
  total.precision = rows.precision();
  with_precision(rows.precision(), [&]<class T>(T) {
    std::vector<Buffer<T>> conversion_buffers(thread_count);
    for (Index first = 0; first < rows.count; first += blocks_per_group * block_size) {
      const Rows group = rows.slice(first, blocks_per_group * block_size);
      std::vector<Summary> parts(divide_up(group.count, block_size));
      parallel_for(std::ssize(parts), thread_count, execution, [&](Index task, int thread) {
        parts[task] =
            summarize_block(group.slice(task * block_size, block_size), conversion_buffers[thread]);
      });
      for (const Summary& part : parts) total += part;
    }
  });
  return total;
}

}  // namespace somforge
