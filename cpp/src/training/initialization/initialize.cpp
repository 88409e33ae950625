#include <algorithm>
#include <cmath>
#include <limits>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "data/weighted_block.hpp"
#include "linalg/sparse_svd.hpp"
#include "linalg/truncated_svd.hpp"
#include "metric/space_validation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"
#include "somforge/train.hpp"

namespace somforge {
namespace {

// Builds a map by calling write(unit, values) for each unit in order.
template <class Write>
Map build_map(const Source& source, const Grid& grid, const Space& space,
              const Execution& execution, Write write) {
  const Index feature_count = source.features();
  const Index poll_interval = divide_up(Index{1} << 16, feature_count);
  return with_precision(source.precision(), [&]<class T>(T) {
    Buffer<T> codebook(grid.units() * feature_count);
    Buffer<double> values(feature_count);
    for (Index unit = 0; unit < grid.units(); ++unit) {
      if (unit % poll_interval == 0) poll_caller(execution);
      write(unit, values.data());
      std::ranges::transform(values, &codebook[unit * feature_count],
                             [](double value) { return static_cast<T>(value); });
    }
    return Map(grid, Rows::of(codebook.data(), grid.units(), feature_count), space);
  });
}

Map initialize_from_sample(Source& source, const Grid& grid, const Summary& summary,
                           const StartOptions& options, const Execution& execution) {
  const std::vector<double> mean = summary.mean();
  const Sample sample = source.sample(grid.units(), options.seed, execution);
  if (sample.rows.count == 0) throw_empty_data();
  return build_map(source, grid, options.space, execution, [&](Index unit, double* w) {
    // With more units than rows, the rows repeat.
    copy_rows(sample.rows.slice(unit % sample.rows.count, 1), w);
    for (std::size_t j = 0; j < mean.size(); ++j) w[j] = std::isnan(w[j]) ? mean[j] : w[j];
  });
}

Map initialize_uniform(const Source& source, const Grid& grid, const Summary& summary,
                       const StartOptions& options, const Execution& execution) {
  Random random(options.seed);
  return build_map(source, grid, options.space, execution, [&](Index /*unit*/, double* w) {
    for (std::size_t j = 0; j < summary.low.size(); ++j) {
      const double fraction = random.draw_uniform();
      w[j] = summary.weight[j] > 0 ? std::lerp(summary.low[j], summary.high[j], fraction) : NAN;
    }
  });
}

constexpr Index kMaxExactSvdFeatures = 48;
constexpr Index kSubspaceDimension = 16;
constexpr int kIterations = 6;
// The PCA sample has about kSampleValues values, and at least kMinSampleRows rows.
constexpr Index kSampleValues = Index{1} << 19;
constexpr Index kMinSampleRows = 64;

// Returns columns [first, first + width) as a (rows, width) matrix: centered, scaled, and with each
// row multiplied by sqrt(weight / total weight). A missing value is replaced by the mean.
Buffer<double> center_columns(const Rows& rows, Index first, Index width,
                              const std::vector<double>& mean, const Space& space) {
  Rows block_rows = rows;
  block_rows.values = static_cast<const char*>(rows.values) + (first * rows.feature_bytes);
  block_rows.features = width;
  block_rows.value_weights = {};
  Buffer<double> matrix(rows.count * width);
  copy_rows(block_rows, matrix.data());
  double weight = 0;
  for (Index row = 0; row < rows.count; ++row) weight += rows.weight(row);
  for (Index row = 0; row < rows.count; ++row) {
    const double row_factor = std::sqrt(rows.weight(row) / weight);
    double* x = &matrix[row * width];
    for (Index j = 0; j < width; ++j) {
      const double deviation = x[j] - mean[first + j];
      x[j] = std::isnan(deviation) ? 0 : deviation * space.scale(first + j) * row_factor;
    }
  }
  if (!rows.has_value_weights()) return matrix;
  // A value of less than its feature's typical weight shrinks toward the mean.
  Rows weight_columns = rows.get_value_weights();
  weight_columns.values =
      static_cast<const char*>(weight_columns.values) + (first * weight_columns.feature_bytes);
  weight_columns.features = width;
  block_rows = block_rows.with_value_weights(weight_columns);
  const std::vector<double> typical_weights = compute_typical_value_weights(block_rows, {});
  WeightedBlock<double> block;
  block.assign(block_rows);
  for (Index i = 0; i < std::ssize(matrix); ++i) {
    const double typical_weight = typical_weights[i % width];
    if (block.weights()[i] < typical_weight)
      matrix[i] *= std::sqrt(block.weights()[i] / typical_weight);
  }
  return matrix;
}

// The SVD computes fourth powers. Dividing by this magnitude prevents their overflow and underflow.
double compute_max_magnitude(const Buffer<double>& matrix) {
  return std::max(get_kernels<double>().scan_values(matrix.data(), std::ssize(matrix)).max_abs,
                  std::numeric_limits<double>::min());
}

// With many features even the minimum sample is large, so it is processed in column blocks.
ScaledAxes compute_wide_principal_axes(const Rows& rows, const std::vector<double>& mean,
                                       const Space& space, const Execution& execution) {
  constexpr Index kColumnBlockSize = 256;
  double size = 0;
  for (Index first = 0; first < rows.features; first += kColumnBlockSize) {
    poll_caller(execution);
    const Index width = std::min(kColumnBlockSize, rows.features - first);
    size = std::max(size, compute_max_magnitude(center_columns(rows, first, width, mean, space)));
  }
  const ColumnReader columns = [&](Index first, Index width) {
    const Buffer<double> matrix = center_columns(rows, first, width, mean, space);
    std::vector<double> transposed(matrix.size());
    for (Index row = 0; row < rows.count; ++row) {
      for (Index j = 0; j < width; ++j)
        transposed[(j * rows.count) + row] = matrix[(row * width) + j] / size;
    }
    return transposed;
  };
  return {compute_principal_axes_from_gram(columns, rows.count, rows.features, 2, execution), size};
}

ScaledAxes compute_dense_principal_axes(const Rows& rows, const std::vector<double>& mean,
                                        const Space& space, const Execution& execution) {
  const Index feature_count = rows.features;
  if (feature_count > kSampleValues / kMinSampleRows && rows.count <= kMinSampleRows)
    return compute_wide_principal_axes(rows, mean, space, execution);
  Buffer<double> matrix = center_columns(rows, 0, feature_count, mean, space);
  const double size = compute_max_magnitude(matrix);
  for (double& value : matrix) value /= size;
  return {compute_principal_axes(
              matrix.data(), rows.count, feature_count,
              feature_count <= kMaxExactSvdFeatures ? feature_count : kSubspaceDimension,
              kIterations, 1e-12, execution),
          size};
}

// Returns the two leading principal axes of the scaled rows as a (2, features) matrix, in unscaled
// units and one standard deviation long. Each axis's largest component is positive.
std::vector<double> compute_leading_axes(const Rows& rows, const std::vector<double>& mean,
                                         const Space& space, const Execution& execution) {
  const Index feature_count = rows.features;
  const auto [axes, size] =
      rows.sparse() && feature_count > kMaxExactSvdFeatures
          ? compute_sparse_principal_axes(rows, mean, space.feature_scale, kSubspaceDimension,
                                          kIterations, execution)
          : compute_dense_principal_axes(rows, mean, space, execution);
  std::vector<double> deviations(2 * feature_count);
  for (Index axis = 0; axis < std::min<Index>(2, feature_count); ++axis) {
    const double* direction = &axes.directions[axis * feature_count];
    const double dominant_component =
        *std::max_element(direction, direction + feature_count,
                          [](double a, double b) { return std::abs(a) < std::abs(b); });
    const double length =
        std::copysign(std::sqrt(axes.squared_singular_values[axis]) * size, dominant_component);
    for (Index j = 0; j < feature_count; ++j) {
      if (space.scale(j) > 0)
        deviations[(axis * feature_count) + j] = direction[j] * length / space.scale(j);
    }
  }
  return deviations;
}

Map initialize_pca(Source& source, const Grid& grid, const Summary& summary,
                   const StartOptions& options, const Execution& execution) {
  const Index feature_count = source.features();
  const std::vector<double> mean = summary.mean();
  const Index limit =
      std::clamp<Index>(kSampleValues / summary.stored_per_row(), kMinSampleRows, 10'000);
  const std::vector<double> deviations = compute_leading_axes(
      source.sample(limit, options.seed, execution).rows, mean, options.space, execution);
  // The leading axis runs along the side with more units.
  const double* along_cols = &deviations[grid.cols() >= grid.rows() ? 0 : feature_count];
  const double* along_rows = &deviations[grid.cols() >= grid.rows() ? feature_count : 0];
  const auto to_coordinate = [](Index index, Index count) {
    return count > 1 ? (4 * static_cast<double>(index) / static_cast<double>(count - 1)) - 2 : 0;
  };
  return build_map(source, grid, options.space, execution, [&](Index unit, double* w) {
    const double x = to_coordinate(unit % grid.cols(), grid.cols());
    const double y = to_coordinate(unit / grid.cols(), grid.rows());
    for (Index j = 0; j < feature_count; ++j)
      w[j] = mean[j] + (x * along_cols[j]) + (y * along_rows[j]);
  });
}

}  // namespace

Map initialize(Source& source, const Grid& grid, const StartOptions& options,
               const Execution& execution) {
  const Index feature_count = source.features();
  check_codebook_size(grid.units(), feature_count, source.precision());
  check_space(options.space, feature_count);
  const Summary summary = source.summarize(execution);
  if (std::none_of(summary.weight.begin(), summary.weight.end(), [](double w) { return w > 0; })) {
    throw_empty_data();
  }
  if (options.method == Start::kPca)
    return initialize_pca(source, grid, summary, options, execution);
  if (options.method == Start::kSample)
    return initialize_from_sample(source, grid, summary, options, execution);
  return initialize_uniform(source, grid, summary, options, execution);
}

}  // namespace somforge
