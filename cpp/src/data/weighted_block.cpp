#include "data/weighted_block.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {

template <class T>
void WeightedBlock<T>::assign(const Rows& rows) {
  resize(rows.count, rows);
  copy_rows(rows, values_.data());
  if (rows.has_value_weights()) copy_rows(rows.get_value_weights(), weights_.data());
  mask_and_validate(rows.first_row, {});
}

template <class T>
void WeightedBlock<T>::assign(const Rows& rows, std::span<const Index> row_indices) {
  const Index count = std::ssize(row_indices);
  resize(count, rows);
  gather_rows(rows, row_indices.data(), count, values_.data());
  if (rows.has_value_weights())
    gather_rows(rows.get_value_weights(), row_indices.data(), count, weights_.data());
  mask_and_validate(rows.first_row, row_indices);
}

template <class T>
void WeightedBlock<T>::resize(Index count, const Rows& rows) {
  feature_count_ = rows.features;
  values_.resize(count * feature_count_);
  weights_.resize(values_.size());
  if (!rows.has_value_weights()) std::ranges::fill(weights_, 1);
}

template <class T>
void WeightedBlock<T>::mask_and_validate(Index first_row, std::span<const Index> row_indices) {
  const Index size = std::ssize(values_);
  Index i = get_kernels<T>().weighted.mask_values(values_.data(), weights_.data(), size);
  for (; i < size; ++i) {
    const double weight = weights_[i];
    const Index row =
        first_row + (row_indices.empty() ? i / feature_count_ : row_indices[i / feature_count_]);
    if (weight < 0 || std::isinf(weight) || (std::isnan(weight) && !std::isnan(values_[i]))) {
      throw_invalid_argument("value_weight must be finite and not negative, but ",
                             format_row_name(row), ", column ", i % feature_count_, " has ",
                             weight);
    }
    if (weight > 0 && std::isinf(values_[i])) {
      throw_invalid_argument("X has an infinite value at ", format_row_name(row), ", column ",
                             i % feature_count_);
    }
  }
}

template class WeightedBlock<float>;
template class WeightedBlock<double>;

std::vector<double> compute_typical_value_weights(const Rows& rows, const Execution& execution) {
  std::vector<double> means(rows.features);
  std::vector<double> totals(rows.features);
  WeightedBlock<double> block;
  const Index block_size = divide_up(Index{1} << 14, rows.features);
  for (Index first = 0; first < rows.count; first += block_size) {
    poll_caller(execution);
    const Rows block_rows = rows.slice(first, block_size);
    block.assign(block_rows);
    for (Index row = 0; row < block_rows.count; ++row) {
      for (Index j = 0; j < rows.features; ++j) {
        const double weight = block.weights(row)[j];
        means[j] += block_rows.weight(row) * std::sqrt(weight);
        totals[j] += weight > 0 ? block_rows.weight(row) : 0;
      }
    }
  }
  for (Index j = 0; j < rows.features; ++j) {
    if (totals[j] > 0) means[j] = std::pow(means[j] / totals[j], 2);
  }
  return means;
}

void convert_to_data_units(const Rows& rows, Index per_row, double* distances) {
  WeightedBlock<double> block;
  for (Index row = 0; rows.has_value_weights() && row < rows.count; ++row) {
    block.assign(rows.slice(row, 1));
    const std::span weights(block.weights(), rows.features);
    const auto count = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double factor = count > 0 ? std::sqrt(static_cast<double>(count) / total) : 1;
    for (double& distance : std::span(distances + (row * per_row), per_row)) distance *= factor;
  }
}

}  // namespace somforge
