#include "linalg/truncated_svd.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace somforge {
namespace {

// Returns left^T right, for left (rows, left_cols) and right (rows, right_cols).
template <class T>
std::vector<double> multiply_transposed_left(const T* left, Index left_cols, const T* right,
                                             Index right_cols, Index row_count,
                                             const Execution& execution) {
  std::vector<T> out(left_cols * right_cols);
  multiply<T>({left, 1, left_cols, right, right_cols, out.data(), right_cols, left_cols, row_count,
               right_cols, false},
              execution);
  return {out.begin(), out.end()};
}

double dot(const double* a, const double* b, Index count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

// Gram-Schmidt, with reorthogonalization after cancellation. A vector in the span of the previous
// ones becomes zero.
void orthonormalize(std::vector<double>& vectors, Index feature_count) {
  double* const first = vectors.data();
  for (double* vector = first; vector < first + vectors.size(); vector += feature_count) {
    const double initial_norm = dot(vector, vector, feature_count);
    double residual_norm = initial_norm;
    for (int round = 0; round < 2 && (round == 0 || residual_norm < 1e-6 * initial_norm); ++round) {
      for (const double* previous = first; previous < vector; previous += feature_count) {
        const double coefficient = dot(vector, previous, feature_count);
        for (Index j = 0; j < feature_count; ++j) vector[j] -= coefficient * previous[j];
      }
      residual_norm = dot(vector, vector, feature_count);
    }
    const double factor = residual_norm > 1e-24 * initial_norm ? 1 / std::sqrt(residual_norm) : 0;
    for (Index j = 0; j < feature_count; ++j) vector[j] *= factor;
  }
}

void apply_givens_rotation(double* a, double* b, Index count, double cosine, double sine) {
  for (Index i = 0; i < count; ++i) {
    const double first = a[i];
    a[i] = (cosine * first) - (sine * b[i]);
    b[i] = (sine * first) + (cosine * b[i]);
  }
}

// Jacobi eigenvalue algorithm for a symmetric matrix. The vectors are orthonormal after any number
// of sweeps.
PrincipalAxes compute_eigenvectors(std::vector<double> matrix, Index size, double tolerance) {
  constexpr int kMaxSweeps = 30;
  const auto at = [&](Index i, Index j) -> double& { return matrix[(i * size) + j]; };
  std::vector<double> vectors(size * size);
  double trace = 0;
  for (Index i = 0; i < size; ++i) {
    vectors[(i * size) + i] = 1;
    trace += at(i, i);
  }
  bool has_rotated = true;
  for (int sweep = 0; has_rotated && sweep < kMaxSweeps; ++sweep) {
    has_rotated = false;
    for (Index p = 0; p < size; ++p) {
      for (Index q = p + 1; q < size; ++q) {
        const double pp = at(p, p);
        const double qq = at(q, q);
        const double pq = at(p, q);
        if (pq * pq <= tolerance * tolerance * pp * qq || std::abs(pq) <= 1e-3 * tolerance * trace)
          continue;
        has_rotated = true;
        const double theta = (qq - pp) / (2 * pq);
        const double tangent =
            std::copysign(1 / (std::abs(theta) + std::sqrt(1 + (theta * theta))), theta);
        const double cosine = 1 / std::sqrt(1 + (tangent * tangent));
        apply_givens_rotation(&at(p, 0), &at(q, 0), size, cosine, cosine * tangent);
        apply_givens_rotation(&vectors[p * size], &vectors[q * size], size, cosine,
                              cosine * tangent);
        at(p, p) = pp - (tangent * pq);
        at(q, q) = qq + (tangent * pq);
        at(p, q) = at(q, p) = 0;
        for (Index i = 0; i < size; ++i) {
          at(i, p) = at(p, i);
          at(i, q) = at(q, i);
        }
      }
    }
  }
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return at(a, a) > at(b, b); });
  PrincipalAxes axes;
  for (const Index i : order) {
    axes.directions.insert(axes.directions.end(), &vectors[i * size], &vectors[i * size] + size);
    axes.squared_singular_values.push_back(std::max(at(i, i), 0.0));
  }
  return axes;
}

}  // namespace

template <class T>
void multiply(const kernels::MatmulArguments<T>& product, const Execution& execution) {
  constexpr Index kTaskRows = 80;
  constexpr Index kTaskCols = 64;
  const Index col_task_count = divide_up(product.col_count, kTaskCols);
  const double cycles = static_cast<double>(product.row_count * product.col_count) *
                        static_cast<double>(product.depth) / 16;
  parallel_for(divide_up(product.row_count, kTaskRows) * col_task_count,
               select_thread_count(execution, cycles), execution, [&](Index task, int /*thread*/) {
                 const Index row = task / col_task_count * kTaskRows;
                 const Index col = task % col_task_count * kTaskCols;
                 kernels::MatmulArguments<T> block_product = product;
                 block_product.left += row * product.left_row_stride;
                 block_product.right += col;
                 block_product.out += (row * product.out_stride) + col;
                 block_product.row_count = std::min(kTaskRows, product.row_count - row);
                 block_product.col_count = std::min(kTaskCols, product.col_count - col);
                 get_kernels<T>().multiply(block_product);
               });
}

template <class T>
std::vector<T> project(const T* matrix, Index row_count, Index feature_count,
                       const std::vector<double>& axes, const Execution& execution) {
  const Index count = std::ssize(axes) / feature_count;
  Buffer<T> columns(axes.size());
  for (Index j = 0; j < feature_count; ++j) {
    for (Index axis = 0; axis < count; ++axis) {
      columns[(j * count) + axis] = static_cast<T>(axes[(axis * feature_count) + j]);
    }
  }
  std::vector<T> out(row_count * count);
  multiply<T>({matrix, feature_count, 1, columns.data(), count, out.data(), count, row_count,
               feature_count, count, false},
              execution);
  return out;
}

template <class T>
PrincipalAxes compute_principal_axes(const T* matrix, Index row_count, Index feature_count,
                                     Index count, int iteration_count, double tolerance,
                                     const Execution& execution) {
  if (count == feature_count) {
    return compute_eigenvectors(multiply_transposed_left(matrix, feature_count, matrix,
                                                         feature_count, row_count, execution),
                                feature_count, tolerance);
  }
  const LinearOperator<T> linear_operator{
      row_count, feature_count,
      [&](const std::vector<T>& coordinates) {
        return multiply_transposed_left(coordinates.data(), count, matrix, feature_count, row_count,
                                        execution);
      },
      [&](const std::vector<double>& basis) {
        return project(matrix, row_count, feature_count, basis, execution);
      }};
  return iterate_subspace(linear_operator, count, iteration_count, tolerance, execution);
}

PrincipalAxes compute_principal_axes_from_gram(const ColumnReader& columns, Index row_count,
                                               Index feature_count, Index count,
                                               const Execution& execution) {
  constexpr Index kPanelWidth = 256;
  std::vector<double> gram(row_count * row_count);
  for (Index first = 0; first < feature_count; first += kPanelWidth) {
    const Index width = std::min(kPanelWidth, feature_count - first);
    const std::vector<double> panel = columns(first, width);
    multiply<double>({panel.data(), 1, row_count, panel.data(), row_count, gram.data(), row_count,
                      row_count, width, row_count, true},
                     execution);
  }
  PrincipalAxes left = compute_eigenvectors(std::move(gram), row_count, 1e-12);
  left.directions.resize(count * row_count);
  left.squared_singular_values.resize(count);

  PrincipalAxes axes{std::vector<double>(count * feature_count), left.squared_singular_values};
  for (Index first = 0; first < feature_count; first += kPanelWidth) {
    poll_caller(execution);
    const Index width = std::min(kPanelWidth, feature_count - first);
    const std::vector<double> panel = columns(first, width);
    for (Index axis = 0; axis < count; ++axis) {
      for (Index j = 0; j < width; ++j) {
        axes.directions[(axis * feature_count) + first + j] =
            dot(&left.directions[axis * row_count], &panel[j * row_count], row_count);
      }
    }
  }
  orthonormalize(axes.directions, feature_count);
  return axes;
}

template <class T>
PrincipalAxes iterate_subspace(const LinearOperator<T>& matrix, Index count, int iteration_count,
                               double tolerance, const Execution& execution) {
  const Index row_count = matrix.row_count;
  const Index feature_count = matrix.feature_count;
  Random random(0);
  std::vector<T> coordinates(row_count * count);
  for (T& value : coordinates) value = static_cast<T>(random.draw_uniform() - 0.5);
  std::vector<double> basis;
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    basis = matrix.multiply_transposed(coordinates);
    orthonormalize(basis, feature_count);
    coordinates = matrix.project(basis);
  }
  const PrincipalAxes rotation =
      compute_eigenvectors(multiply_transposed_left(coordinates.data(), count, coordinates.data(),
                                                    count, row_count, execution),
                           count, tolerance);
  PrincipalAxes axes{std::vector<double>(basis.size()), rotation.squared_singular_values};
  multiply<double>({rotation.directions.data(), count, 1, basis.data(), feature_count,
                    axes.directions.data(), feature_count, count, count, feature_count, false},
                   execution);
  return axes;
}

template void multiply(const kernels::MatmulArguments<float>&, const Execution&);
template void multiply(const kernels::MatmulArguments<double>&, const Execution&);
template std::vector<float> project(const float*, Index, Index, const std::vector<double>&,
                                    const Execution&);
template PrincipalAxes compute_principal_axes(const float*, Index, Index, Index, int, double,
                                              const Execution&);
template PrincipalAxes compute_principal_axes(const double*, Index, Index, Index, int, double,
                                              const Execution&);
template PrincipalAxes iterate_subspace(const LinearOperator<double>&, Index, int, double,
                                        const Execution&);

}  // namespace somforge
