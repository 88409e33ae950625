#pragma once

#include <functional>
#include <vector>

#include "kernels/kernel_table.hpp"
#include "somforge/execution.hpp"

namespace somforge {

// A parallel matrix product. Each output is summed by one thread in a fixed order.
template <class T>
void multiply(const kernels::MatmulArguments<T>& product, const Execution& execution);

// Returns matrix * axes^T with shape (rows, count), for matrix (rows, features) and axes (count,
// features).
template <class T>
std::vector<T> project(const T* matrix, Index row_count, Index feature_count,
                       const std::vector<double>& axes, const Execution& execution);

struct PrincipalAxes {
  // (count, features), orthonormal. Directions beyond the rank of the matrix may be zero.
  std::vector<double> directions;
  std::vector<double> squared_singular_values;  // (count), descending.
};

// Computes the leading `count` right singular vectors of matrix (rows, features). If count <
// features, it runs `iteration_count` rounds of subspace iteration and forms no (features,
// features) matrix. The axes are rotated until all pairwise correlations are at most `tolerance`.
template <class T>
PrincipalAxes compute_principal_axes(const T* matrix, Index row_count, Index feature_count,
                                     Index count, int iteration_count, double tolerance,
                                     const Execution& execution);

// Returns the columns [first, first + width) of a matrix, transposed to (width, rows).
using ColumnReader = std::function<std::vector<double>(Index first, Index width)>;

// As compute_principal_axes, from the eigenvectors of the (rows, rows) Gram matrix, for few rows.
// The matrix is read twice in panels of columns and never stored.
PrincipalAxes compute_principal_axes_from_gram(const ColumnReader& columns, Index row_count,
                                               Index feature_count, Index count,
                                               const Execution& execution);

// A matrix (rows, features) defined by its products.
template <class T>
struct LinearOperator {
  Index row_count;
  Index feature_count;
  // Returns coordinates^T * matrix with shape (count, features), for coordinates (rows, count).
  std::function<std::vector<double>(const std::vector<T>&)> multiply_transposed;
  // Returns matrix * basis^T with shape (rows, count), for basis (count, features).
  std::function<std::vector<T>(const std::vector<double>&)> project;
};

// The subspace iteration of compute_principal_axes.
template <class T>
PrincipalAxes iterate_subspace(const LinearOperator<T>& matrix, Index count, int iteration_count,
                               double tolerance, const Execution& execution);

}  // namespace somforge
