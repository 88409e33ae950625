#pragma once

#include <vector>

#include "somforge/execution.hpp"
#include "somforge/neighborhood.hpp"

namespace somforge {

// Convolves per-unit values with the neighborhood function: out_i = sum_c h(c, i) values_c.
//
// h depends only on the offset from c to i, so between two grid rows it is a Toeplitz matrix.
class GridConvolution {
 public:
  GridConvolution(const Grid& grid, const Neighborhood& neighborhood, double radius);

  // Convolves `values` (units, width) in place.
  void apply(std::vector<double>& values, const Execution& execution) const;

 private:
  // A banded Toeplitz matrix: entry (i, c) is weights[c - i + size - 1], and 0 for |c - i| >
  // bandwidth.
  struct ToeplitzMatrix {
    std::vector<double> weights;
    Index bandwidth = -1;

    void compute_bandwidth();
    // out_i = sum_c entry(i, c) in_c, plus out_i if `accumulate`. Each in_c and out_i has `count`
    // values.
    void apply(const double* in, Index in_stride, double* out, Index out_stride, Index count,
               bool accumulate, const Execution& execution) const;
  };

  void convolve_separable(const double* in, Index stride, double* out, Index count, double* scratch,
                          const Execution& execution) const;
  void convolve_row_pairs(const double* in, Index stride, double* out, Index row, Index count,
                          const Execution& execution) const;

  Grid grid_;
  bool is_separable_;
  // If separable_: the column factor for a shift of 0 and, on a hex grid, of +1/2 and -1/2.
  // Otherwise: h for each (row offset, parity of the winner's row).
  std::vector<ToeplitzMatrix> within_row_matrices_;
  // If separable_: the row factor. A hex grid has one for even offsets and one for odd offsets.
  std::vector<ToeplitzMatrix> between_row_matrices_;
};

}  // namespace somforge
