#pragma once

#include <span>
#include <vector>

#include "linalg/truncated_svd.hpp"
#include "somforge/rows.hpp"

namespace somforge {

// Principal axes of a matrix that was divided by `size`: variance = squared singular value *
// size^2.
struct ScaledAxes {
  PrincipalAxes axes;
  double size;
};

// Computes the leading `count` principal axes of the scaled, weighted rows, centered on `mean`,
// which also replaces missing values. An empty `feature_scale` means all ones.
ScaledAxes compute_sparse_principal_axes(const Rows& rows, const std::vector<double>& mean,
                                         std::span<const double> feature_scale, Index count,
                                         int iteration_count, const Execution& execution);

}  // namespace somforge
