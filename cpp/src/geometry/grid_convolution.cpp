#include "geometry/grid_convolution.hpp"

#include "geometry/neighborhood_evaluator.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

// Returns h at the offsets size - 1, ..., 1 - size: row offsets if `along_rows_axis`, otherwise
// column offsets at row offset `drow`.
std::vector<double> compute_weights_along_axis(
    const kernels::NeighborhoodParameters& neighborhood_parameters,
    const kernels::RadiusParameters& radius_parameters, Index size, double shift, double drow,
    bool along_rows_axis) {
  const Index count = (2 * size) - 1;
  const Index padded = round_up(count, kernels::kBlockUnits);
  std::vector<double> x(padded);
  std::vector<double> row(padded);
  std::vector<double> col(padded);
  for (Index i = 0; i < count; ++i) {
    const auto n = static_cast<double>(size - 1 - i);
    col[i] = along_rows_axis ? 0 : n;
    x[i] = col[i] + shift;
    row[i] = along_rows_axis ? n : drow;
  }
  std::vector<double> h(padded);
  get_kernels<double>().compute_neighborhood_weights(neighborhood_parameters, radius_parameters,
                                                     {x.data(), row.data(), col.data()}, padded, 0,
                                                     0, 0, h.data());
  h.resize(count);
  return h;
}

}  // namespace

void GridConvolution::ToeplitzMatrix::compute_bandwidth() {
  const Index middle = std::ssize(weights) / 2;
  for (Index i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] != 0) bandwidth = std::max(bandwidth, std::abs(i - middle));
  }
}

void GridConvolution::ToeplitzMatrix::apply(const double* in, Index in_stride, double* out,
                                            Index out_stride, Index count, bool accumulate,
                                            const Execution& execution) const {
  constexpr Index kBandRows = 40;
  const Index size = (std::ssize(weights) + 1) / 2;
  for (Index first = 0; first < size; first += kBandRows) {
    if (first > 0) poll_caller(execution);
    const Index row_count = std::min(kBandRows, size - first);
    const Index begin = std::max<Index>(0, first - std::max<Index>(bandwidth, 0));
    const Index end = std::min(size, first + row_count + bandwidth);
    get_kernels<double>().multiply({.left = weights.data() + size - 1 + begin - first,
                                    .left_row_stride = -1,
                                    .left_depth_stride = 1,
                                    .right = in + (begin * in_stride),
                                    .right_stride = in_stride,
                                    .out = out + (first * out_stride),
                                    .out_stride = out_stride,
                                    .row_count = row_count,
                                    .depth = end - begin,
                                    .col_count = count,
                                    .accumulate = accumulate});
  }
}

GridConvolution::GridConvolution(const Grid& grid, const Neighborhood& neighborhood, double radius)
    : grid_(grid),
      is_separable_(neighborhood.p == 2 && neighborhood.beta == 1 &&
                    neighborhood.window == Window::kNone) {
  const kernels::NeighborhoodParameters neighborhood_parameters =
      make_neighborhood_parameters(grid, neighborhood);
  const kernels::RadiusParameters radius_parameters =
      make_radius_parameters(neighborhood.window, radius);
  const auto add_matrix = [&](double shift, Index drow) {
    within_row_matrices_.push_back(
        {compute_weights_along_axis(neighborhood_parameters, radius_parameters, grid.cols(), shift,
                                    static_cast<double>(drow), false)});
  };
  if (!is_separable_) {
    for (Index drow = 1 - grid.rows(); drow < grid.rows(); ++drow) {
      for (const Index source_row : {0, 1})
        add_matrix(grid.row_shift(source_row + drow) - grid.row_shift(source_row), drow);
    }
  } else {
    add_matrix(0, 0);
    between_row_matrices_.push_back({compute_weights_along_axis(
        neighborhood_parameters, radius_parameters, grid.rows(), 0, 0, true)});
    if (grid.lattice() == Lattice::kHex) {
      add_matrix(0.5, 0);
      add_matrix(-0.5, 0);
      between_row_matrices_.push_back(between_row_matrices_[0]);
      for (Index i = 0; i < (2 * grid.rows()) - 1; ++i) {
        between_row_matrices_[(i + grid.rows()) % 2].weights[i] = 0;
      }
    }
  }
  for (ToeplitzMatrix& matrix : within_row_matrices_) matrix.compute_bandwidth();
  for (ToeplitzMatrix& matrix : between_row_matrices_) matrix.compute_bandwidth();
}

// For p = 2, h is the product of a column factor and a row factor. On a hex grid, rows at an odd
// offset are shifted by half a column, and take a second pass.
void GridConvolution::convolve_separable(const double* in, Index stride, double* out, Index count,
                                         double* scratch, const Execution& execution) const {
  const Index row_size = grid_.cols() * count;
  for (Index parity = 0; parity < std::ssize(between_row_matrices_); ++parity) {
    for (Index row = 0; row < grid_.rows(); ++row) {
      within_row_matrices_[parity == 0 ? 0 : 1 + (row % 2)].apply(
          in + (row * grid_.cols() * stride), stride, scratch + (row * row_size), count, count,
          false, execution);
    }
    between_row_matrices_[parity].apply(scratch, row_size, out, row_size, row_size, parity != 0,
                                        execution);
  }
}

void GridConvolution::convolve_row_pairs(const double* in, Index stride, double* out, Index row,
                                         Index count, const Execution& execution) const {
  for (Index source_row = 0; source_row < grid_.rows(); ++source_row) {
    const ToeplitzMatrix& matrix =
        within_row_matrices_[(2 * (row - source_row + grid_.rows() - 1)) + (source_row % 2)];
    if (matrix.bandwidth < 0) continue;
    matrix.apply(in + (source_row * grid_.cols() * stride), stride,
                 out + (row * grid_.cols() * stride), stride, count, true, execution);
  }
}

void GridConvolution::apply(std::vector<double>& values, const Execution& execution) const {
  // Features are independent, and are processed in strips that stay in cache.
  constexpr Index kStrip = 16;
  const Index unit_count = grid_.units();
  const Index width = std::ssize(values) / unit_count;
  const Index strip_count = divide_up(width, kStrip);
  const auto strip_width = [&](Index strip) { return std::min(kStrip, width - (strip * kStrip)); };
  const Index term_count = is_separable_ ? grid_.rows() + grid_.cols() : unit_count;
  const int thread_count =
      select_thread_count(execution, static_cast<double>(std::ssize(values) * term_count) / 12);
  // On a very large grid one task takes seconds, so the calling thread also polls within tasks.
  const Execution no_polling;
  const auto get_thread_execution = [&](int thread) -> const Execution& {
    return thread == 0 ? execution : no_polling;
  };

  if (!is_separable_) {
    std::vector<double> out(values.size());
    parallel_for(strip_count * grid_.rows(), thread_count, execution, [&](Index task, int thread) {
      const Index strip = task / grid_.rows();
      convolve_row_pairs(values.data() + (strip * kStrip), width, out.data() + (strip * kStrip),
                         task % grid_.rows(), strip_width(strip), get_thread_execution(thread));
    });
    values.swap(out);
    return;
  }
  std::vector<Buffer<double>> scratch_buffers(thread_count);
  parallel_for(strip_count, thread_count, execution, [&](Index strip, int thread) {
    const Index count = strip_width(strip);
    scratch_buffers[thread].resize(2 * unit_count * count);
    double* out = scratch_buffers[thread].data();
    double* first = values.data() + (strip * kStrip);
    convolve_separable(first, width, out, count, out + (unit_count * count),
                       get_thread_execution(thread));
    for (Index unit = 0; unit < unit_count; ++unit) {
      std::copy_n(out + (unit * count), count, first + (unit * width));
    }
  });
}

}  // namespace somforge
