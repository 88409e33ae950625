// Centering would make the rows dense, so the matrix diag(row_factors) (values - 1 center^T) is
// never formed. Only its products with a few vectors are computed.

#include "linalg/sparse_svd.hpp"

#include <algorithm>
#include <cmath>

#include "data/csr_block.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

class CenteredSparseMatrix {
 public:
  CenteredSparseMatrix(const Rows& rows, const std::vector<double>& mean,
                       std::span<const double> feature_scale)
      : feature_count_(rows.features), center_(feature_count_), row_factors_(rows.count) {
    const auto get_scale = [&](Index j) { return feature_scale.empty() ? 1.0 : feature_scale[j]; };
    csr_.append(rows);
    double weight = 0;
    for (Index row = 0; row < rows.count; ++row) weight += rows.weight(row);
    for (Index row = 0; row < rows.count; ++row)
      row_factors_[row] = std::sqrt(rows.weight(row) / weight);
    for (Index j = 0; j < feature_count_; ++j)
      center_[j] = std::isnan(mean[j]) ? 0 : mean[j] * get_scale(j);
    const double* x = csr_.values().data();
    for (const std::int32_t j : csr_.columns()) {
      values_.push_back(std::isnan(*x) ? center_[j] : *x * get_scale(j));
      ++x;
    }
    // Normalize the values, whose fourth powers must not overflow or underflow later.
    for (const auto* array : {&center_, &values_}) {
      for (const double value : *array) max_abs_ = std::max(max_abs_, std::abs(value));
    }
    if (max_abs_ == 0) max_abs_ = 1;
    for (auto* array : {&center_, &values_}) {
      for (double& value : *array) value /= max_abs_;
    }
  }

  [[nodiscard]] double max_abs() const { return max_abs_; }

  // Writes the coordinate of each row on `direction` to out[row * stride].
  void project(const double* direction, double* out, Index stride) const {
    double offset = 0;
    for (Index j = 0; j < feature_count_; ++j) offset += center_[j] * direction[j];
    const double* x = values_.data();
    for (Index row = 0; row < csr_.count(); ++row) {
      double sum = 0;
      for (const std::int32_t j : csr_.columns(row)) sum += *x++ * direction[j];
      out[row * stride] = (sum - offset) * row_factors_[row];
    }
  }

  // Adds sum_r coordinates[r * stride] * row r to `out`, which must be zero on entry.
  void multiply_transposed(const double* coordinates, Index stride, double* out) const {
    double total = 0;
    const double* x = values_.data();
    for (Index row = 0; row < csr_.count(); ++row) {
      const double factor = coordinates[row * stride] * row_factors_[row];
      total += factor;
      for (const std::int32_t j : csr_.columns(row)) out[j] += *x++ * factor;
    }
    for (Index j = 0; j < feature_count_; ++j) out[j] -= total * center_[j];
  }

 private:
  Index feature_count_;
  CsrBlock<double> csr_;
  std::vector<double> values_;
  std::vector<double> center_;
  std::vector<double> row_factors_;
  double max_abs_ = 0;
};

}  // namespace

ScaledAxes compute_sparse_principal_axes(const Rows& rows, const std::vector<double>& mean,
                                         std::span<const double> feature_scale, Index count,
                                         int iteration_count, const Execution& execution) {
  const CenteredSparseMatrix matrix(rows, mean, feature_scale);
  const Index feature_count = rows.features;
  const int thread_count = select_thread_count(
      execution, static_cast<double>(2 * count * (rows.stored() + feature_count)));
  const LinearOperator<double> linear_operator{
      .row_count = rows.count,
      .feature_count = feature_count,
      .multiply_transposed =
          [&](const std::vector<double>& coordinates) {
            std::vector<double> basis(count * feature_count);
            parallel_for(count, thread_count, execution, [&](Index axis, int /*thread*/) {
              matrix.multiply_transposed(&coordinates[axis], count, &basis[axis * feature_count]);
            });
            return basis;
          },
      .project =
          [&](const std::vector<double>& basis) {
            std::vector<double> coordinates(rows.count * count);
            parallel_for(count, thread_count, execution, [&](Index axis, int /*thread*/) {
              matrix.project(&basis[axis * feature_count], &coordinates[axis], count);
            });
            return coordinates;
          }};
  return {iterate_subspace(linear_operator, count, iteration_count, 1e-12, execution),
          matrix.max_abs()};
}

}  // namespace somforge
