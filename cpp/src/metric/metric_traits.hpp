#pragma once

// Every property of a metric that code outside the kernels depends on. A new metric needs an entry
// in get_metric_traits and a distance function in kernels/distance_functions.hpp.

#include <cstdint>

#include "somforge/types.hpp"

namespace somforge {

// A transformation of a scaled vector that does not change its distances.
enum class Normalization : std::uint8_t {
  kNone,
  kUnitLength,          // x / |x|
  kCenteredUnitLength,  // (x - mean(x)) / |x - mean(x)|

};

// The form in which the lower-bound filters see the metric, after scaling to length 1.
enum class FilterForm : std::uint8_t {
  kNone,
  kEuclidean,
  kDot,
  kFeatureBox,  // A norm other than the Euclidean one.
};

struct MetricTraits {
  const char* name;
  // Rows are normalized this way before they are averaged. A row that normalizes to 0 has no
  // winner.
  Normalization normalization;
  // The update rule scales each updated unit to length 1.
  bool normalizes_units;
  // The mean of the (normalized) rows minimizes their error, so batch training applies.
  bool has_mean_centroid;
  // Training arranges directions, and the lengths of rows carry no information about outliers.
  bool is_angular;
  // Distances are >= 0, so their ratios are meaningful.
  bool is_nonnegative;
  // The kernels return the square of the distance.
  bool is_squared_in_kernels;
  // The distance is a function of x.w, |x| and |w|, so sparse rows need no expansion.
  bool supports_sparse_products;
  // distance(a x, a w) = a^scale_degree distance(x, w) for a > 0.
  int scale_degree;
  // The p for which distance^p is a sum over features that is rescaled for missing values, or 0.
  int additive_power;
  FilterForm filter_form;
  // A non-negative metric that has the same winners when all units are normalized.
  Metric nonnegative_equivalent;
};

// The switch has no default, and the struct has no default member initializers, so the compiler
// warns about a missing metric or a missing field.
constexpr MetricTraits get_metric_traits(Metric metric) {
  switch (metric) {
    case Metric::kEuclidean:
      return {.name = "euclidean",
              .normalization = Normalization::kNone,
              .normalizes_units = false,
              .has_mean_centroid = true,
              .is_angular = false,
              .is_nonnegative = true,
              .is_squared_in_kernels = true,
              .supports_sparse_products = true,
              .scale_degree = 1,
              .additive_power = 2,
              .filter_form = FilterForm::kEuclidean,
              .nonnegative_equivalent = Metric::kEuclidean};
    case Metric::kManhattan:
      return {.name = "manhattan",
              .normalization = Normalization::kNone,
              .normalizes_units = false,
              .has_mean_centroid = false,
              .is_angular = false,
              .is_nonnegative = true,
              .is_squared_in_kernels = false,
              .supports_sparse_products = false,
              .scale_degree = 1,
              .additive_power = 1,
              .filter_form = FilterForm::kFeatureBox,
              .nonnegative_equivalent = Metric::kManhattan};
    case Metric::kChebyshev:
      return {.name = "chebyshev",
              .normalization = Normalization::kNone,
              .normalizes_units = false,
              .has_mean_centroid = false,
              .is_angular = false,
              .is_nonnegative = true,
              .is_squared_in_kernels = false,
              .supports_sparse_products = false,
              .scale_degree = 1,
              .additive_power = 0,
              .filter_form = FilterForm::kFeatureBox,
              .nonnegative_equivalent = Metric::kChebyshev};
    case Metric::kCosine:
      return {.name = "cosine",
              .normalization = Normalization::kUnitLength,
              .normalizes_units = false,
              .has_mean_centroid = true,
              .is_angular = true,
              .is_nonnegative = true,
              .is_squared_in_kernels = false,
              .supports_sparse_products = true,
              .scale_degree = 0,
              .additive_power = 0,
              .filter_form = FilterForm::kEuclidean,
              .nonnegative_equivalent = Metric::kCosine};
    case Metric::kDot:
      return {.name = "dot",
              .normalization = Normalization::kNone,
              .normalizes_units = true,
              .has_mean_centroid = true,
              .is_angular = true,
              .is_nonnegative = false,
              .is_squared_in_kernels = false,
              .supports_sparse_products = true,
              .scale_degree = 2,
              .additive_power = 0,
              .filter_form = FilterForm::kDot,
              .nonnegative_equivalent = Metric::kCosine};
    case Metric::kCorrelation:
      return {.name = "correlation",
              .normalization = Normalization::kCenteredUnitLength,
              .normalizes_units = false,
              .has_mean_centroid = true,
              .is_angular = true,
              .is_nonnegative = true,
              .is_squared_in_kernels = false,
              .supports_sparse_products = false,
              .scale_degree = 0,
              .additive_power = 0,
              .filter_form = FilterForm::kNone,
              .nonnegative_equivalent = Metric::kCorrelation};
  }
  __builtin_unreachable();
}

}  // namespace somforge
