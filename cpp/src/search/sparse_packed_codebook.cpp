#include "search/sparse_packed_codebook.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

using kernels::kPanelUnits;

// A difference below this fraction of its operands has lost too many digits to cancellation.
template <class T>
constexpr double kCancellationThreshold = sizeof(T) == 4 ? 1e-7 : 1e-3;

// The product of four values in this range is a normal float64.
bool is_in_safe_range(double size) { return size == 0 || (size > 1e-70 && size < 1e70); }

}  // namespace

template <class T>
SparsePackedCodebook<T>::SparsePackedCodebook(const Rows& codebook, const Space& space,
                                              const Execution& execution)
    : codebook_(static_cast<const T*>(codebook.values)),
      unit_count_(codebook.count),
      feature_count_(codebook.features),
      padded_unit_count_(round_up(unit_count_, kPanelUnits)),
      metric_(space.metric),
      active_features_(space, codebook_, feature_count_),
      squared_scales_(feature_count_),
      packed_(padded_unit_count_ * feature_count_),
      squared_lengths_(padded_unit_count_),
      bias_(padded_unit_count_, std::numeric_limits<T>::infinity()),
      factor_(padded_unit_count_, T{}) {
  for (Index j = 0; j < feature_count_; ++j) {
    const bool is_present = !std::isnan(codebook_[j]);

    squared_scales_[j] = is_present ? space.scale(j) * space.scale(j) : 0;
    is_in_range_ = is_in_range_ && is_in_safe_range(space.scale(j));
  }
  std::vector<double> max_abs(padded_unit_count_ / kPanelUnits);
  const int thread_count = select_thread_count(execution, static_cast<double>(packed_.size()));
  parallel_for(std::ssize(max_abs), thread_count, execution, [&](Index task, int /*thread*/) {
    const Index first = task * kPanelUnits;
    T* panel = &packed_[first * feature_count_];
    const kernels::TypedKernelTable<T>& kernels = get_kernels<T>();
    kernels.sparse.pack_panel(codebook_ + (first * feature_count_), unit_count_ - first,
                              feature_count_, panel);
    kernels.sparse.compute_panel_norms(panel, feature_count_, squared_scales_.data(),
                                       &squared_lengths_[first]);
    max_abs[task] = kernels.scan_values(panel, kPanelUnits * feature_count_).max_abs;
  });
  max_abs_value_ = std::ranges::max(max_abs);
  is_in_range_ = is_in_range_ && is_in_safe_range(max_abs_value_);

  // The scores |w|^2 - 2 x.w, -x.w / |w| and -x.w order the units as the respective metric does.
  for (Index unit = 0; unit < unit_count_; ++unit) {
    const double length = std::sqrt(squared_lengths_[unit]);
    double factor = metric_ == Metric::kEuclidean ? 2 : 1;
    if (metric_ == Metric::kCosine) factor = length > 0 ? 1 / length : 0;
    bias_[unit] = static_cast<T>(metric_ == Metric::kEuclidean ? squared_lengths_[unit] : 0);
    factor_[unit] = static_cast<T>(-factor);
    max_length_ = std::max(max_length_, length);
    max_factor_ = std::max(max_factor_, factor);
  }
}

template <class T>
void SparsePackedCodebook<T>::load_block(const Rows& rows, Block& block) const {
  block.entries.assign(rows);
  block.rows.resize(rows.count);
  block.factors.resize(block.entries.values().size());
  T* factor = block.factors.data();
  for (Index offset = 0; offset < rows.count; ++offset) {
    Row row{block.entries.columns(offset), block.entries.values(offset)};
    const double* next = row.values.data();
    for (const std::int32_t j : row.columns) {
      const double x = *next++;
      if (std::isnan(x)) {
        row.missing_count += static_cast<Index>(active_features_.contains(j));
        *factor++ = 0;
        continue;
      }
      const double scaled = x * squared_scales_[j];
      *factor++ = static_cast<T>(scaled);
      row.squared_length += scaled * x;
      row.factor_sum += std::abs(scaled);
      row.max_abs = std::max(row.max_abs, std::abs(x));
    }
    block.rows[offset] = row;
  }
}

template <class T>
void SparsePackedCodebook<T>::compute_scores(Block& block) const {
  const Index count = block.entries.count();
  block.scores.resize(count * padded_unit_count_);
  block.lane_minima.assign(count * kPanelUnits, std::numeric_limits<T>::infinity());
  // Each panel is applied to all rows while it is in cache.
  for (Index first = 0; first < padded_unit_count_; first += kPanelUnits) {
    get_kernels<T>().sparse.score_panel(
        {&packed_[first * feature_count_], &bias_[first], &factor_[first], block.entries.starts(),
         block.entries.columns().data(), block.factors.data(), count, &block.scores[first],
         padded_unit_count_, block.lane_minima.data()});
  }
}

// Returns a bound on the absolute error of a score, or infinity if there is none. The error of a
// sum of n rounded products is at most (n + 1) eps / 2 times the sum of their magnitudes, which is
// at most |x| |w|. The score adds a few roundings, and each product may lose the smallest normal
// number to underflow.
template <class T>
double SparsePackedCodebook<T>::bound_score_error(const Row& row) const {
  using Limits = std::numeric_limits<T>;
  const double max_term_factor = (1 + max_abs_value_) * (1 + max_factor_);
  const double bias = metric_ == Metric::kEuclidean ? max_length_ * max_length_ : 0;
  const double rounding = static_cast<double>(row.columns.size() + 8) * Limits::epsilon();
  const bool is_in_range = ((1 + row.factor_sum) * max_term_factor) + bias < Limits::max() / 2;
  // A missing value reduces the norm of each unit differently, which the scores ignore.
  if (!is_in_range || row.missing_count > 0 || rounding > 0.5) return INFINITY;
  const double product =
      std::sqrt(row.squared_length) * (metric_ == Metric::kCosine ? 1 : max_factor_ * max_length_);
  return (rounding * product) + (2 * Limits::epsilon() * bias) +
         (static_cast<double>(row.columns.size() + 2) * Limits::min() * max_term_factor);
}

template <class T>
void SparsePackedCodebook<T>::list_candidates(const Block& block, Index row, Index k,
                                              std::vector<Index>& out) const {
  const double error = bound_score_error(block.rows[row]);
  if (std::isinf(error) || k > kPanelUnits) {
    out.resize(unit_count_);
    std::iota(out.begin(), out.end(), 0);
    return;
  }
  // The lane minima belong to distinct units, so the k-th smallest of them is at least the k-th
  // smallest score.
  const T* lane_minima = &block.lane_minima[row * kPanelUnits];
  std::array<T, kPanelUnits> smallest{};
  std::partial_sort_copy(lane_minima, lane_minima + kPanelUnits, smallest.begin(),
                         smallest.begin() + k);
  const double threshold = smallest[k - 1] + (2 * error);
  const T* scores = &block.scores[row * padded_unit_count_];
  out.clear();
  for (Index lane = 0; lane < kPanelUnits; ++lane) {
    if (lane_minima[lane] > threshold) continue;
    for (Index unit = lane; unit < unit_count_; unit += kPanelUnits) {
      if (scores[unit] <= threshold) out.push_back(unit);
    }
  }
}

template <class T>
bool SparsePackedCodebook<T>::is_in_range(const Row& row) const {
  return is_in_range_ && is_in_safe_range(row.max_abs);
}

template <class T>
bool SparsePackedCodebook<T>::has_defined_distance(const Row& row) const {
  return metric_ == Metric::kCosine ? row.squared_length > 0
                                    : row.missing_count < active_features_.count();
}

// Returns the sum of scale^2 term(x, w) over all non-missing features, including implicit zeros.
template <class T>
template <class Term>
double SparsePackedCodebook<T>::sum_over_features(const Row& row, Index unit, Term term) const {
  const T* w = codebook_ + (unit * feature_count_);
  double sum = 0;
  std::size_t next = 0;
  for (Index j = 0; j < feature_count_; ++j) {
    const bool is_stored = next < row.columns.size() && row.columns[next] == j;
    const double x = is_stored ? row.values[next++] : 0;
    if (!std::isnan(x) && squared_scales_[j] > 0) sum += squared_scales_[j] * term(x, double{w[j]});
  }
  return sum;
}

// Knuth's two-sum.
template <class T>
void SparsePackedCodebook<T>::CompensatedSum::add(double term) {
  const double sum = high + term;
  const double rounded_term = sum - high;
  low += (high - (sum - rounded_term)) + (term - rounded_term);
  high = sum;
}

// |x - w|^2 is the sum of (x - w)^2 over the stored entries, plus the sum of w^2 over the others.
// The latter is |w|^2 minus the stored entries' terms, which cancel exactly in a compensated sum.
template <class T>
double SparsePackedCodebook<T>::compute_compensated_squared_distance(const Row& row,
                                                                     Index unit) const {
  const auto compute_term = [&](Index term_unit, Index j) {
    const double w = codebook_[(term_unit * feature_count_) + j];
    return squared_scales_[j] > 0 ? squared_scales_[j] * w * w : 0;
  };
  const auto compute_squared_lengths = [&] {
    auto sums = std::make_unique<std::vector<CompensatedSum>>(unit_count_);
    for (Index i = 0; i < unit_count_; ++i) {
      for (Index j = 0; j < feature_count_; ++j) (*sums)[i].add(compute_term(i, j));
    }
    return sums;
  };
  // Float32 values leave enough digits that this case is rare, and a direct sum costs less.
  if (sizeof(T) == 8) {
    CompensatedSum remainder = compensated_squared_lengths_.get(compute_squared_lengths)[unit];
    double sum = 0;
    const double* x = row.values.data();
    for (const Index j : row.columns) {
      remainder.add(-compute_term(unit, j));
      const double difference = *x++ - codebook_[(unit * feature_count_) + j];
      if (!std::isnan(difference)) sum += squared_scales_[j] * difference * difference;
    }
    sum += remainder.high + remainder.low;
    if (sum > 1e-13 * squared_lengths_[unit]) return sum;
  }
  return sum_over_features(row, unit, [](double x, double w) { return (x - w) * (x - w); });
}

template <class T>
double SparsePackedCodebook<T>::compute_distance(const Row& row, Index unit) const {
  const T* w = &packed_[(unit / kPanelUnits * kPanelUnits * feature_count_) + (unit % kPanelUnits)];
  double product = 0;
  double unit_length = squared_lengths_[unit];  // Squared, and without the row's missing features.
  const double* next = row.values.data();
  for (const Index j : row.columns) {
    const double x = *next++;
    const double value = w[j * kPanelUnits];
    if (std::isnan(x)) {
      unit_length -= squared_scales_[j] * value * value;
    } else {
      product += x * squared_scales_[j] * value;
    }
  }
  if (metric_ == Metric::kDot) return 0 - product;
  if (metric_ == Metric::kCosine) {
    if (unit_length < kCancellationThreshold<T> * squared_lengths_[unit])
      unit_length =
          sum_over_features(row, unit, [](double /*x*/, double value) { return value * value; });
    if (unit_length == 0) return 1;
    return std::max(1 - (product / (std::sqrt(row.squared_length) * std::sqrt(unit_length))), 0.0);
  }
  const double squared = row.squared_length + (unit_length - (2 * product));
  const double missing_factor =
      active_features_.compute_missing_factor(active_features_.count() - row.missing_count);
  if (squared >= kCancellationThreshold<T> * (row.squared_length + squared_lengths_[unit]))
    return missing_factor * std::sqrt(squared);
  return missing_factor * std::sqrt(compute_compensated_squared_distance(row, unit));
}

template class SparsePackedCodebook<float>;
template class SparsePackedCodebook<double>;

}  // namespace somforge
