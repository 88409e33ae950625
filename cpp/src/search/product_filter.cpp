#include <algorithm>
#include <cmath>

#include "runtime/cpu_dispatch.hpp"
#include "search/lower_bound_filter.hpp"
#include "search/packed_codebook.hpp"

namespace somforge {
namespace {

// Euclidean metric: as computed, |x - w|^2 >= (1 - c) (|x|^2 + |w|^2) - 2 x.w, and a unit whose
// exact kernel distance is at most U has a true squared distance of at most U (1 + c). Hence
//     (1 - c) |w|^2 / 2 - x.w  <=  (U (1 + c) - (1 - c) |x|^2) / 2.
// With missing values, |w|^2 is summed over the row's features, as a product with its presence
// mask. Dot metric: -x.w <= U + c |x| |w|.
//
// CenteredCodebook stores -w, so the kernel's sum is the left-hand side.
class ProductFilter final : public LowerBoundFilter {
 public:
  ProductFilter(const CenteredCodebook& codebook, bool has_missing)
      : codebook_(codebook),
        term_count_(has_missing ? 2 * codebook.feature_count : codebook.feature_count),
        error_bound_(static_cast<float>(compute_error_bound(term_count_))),
        max_unit_length_(
            std::sqrt(*std::max_element(codebook.norms.begin(), codebook.norms.end()))),
        bias_(round_up(codebook.unit_count,
                       codebook.feature_count <= kMaxBlockFeatures ? kernels::kBlockUnits : 8),
              INFINITY) {
    const float norm_coefficient = codebook.is_dot_metric ? 0 : (1 - error_bound_) / 2;
    for (Index unit = 0; unit < codebook.unit_count; ++unit)
      bias_[unit] = has_missing ? 0 : norm_coefficient * codebook.norms[unit];
    if (!has_missing) return;
    vectors_with_squares_.resize(2 * codebook.vectors.size());
    for (Index unit = 0; unit < std::ssize(bias_); ++unit) {
      const float* w = &codebook.vectors[unit * codebook.feature_count];
      float* out = &vectors_with_squares_[unit * term_count_];
      for (Index j = 0; j < codebook.feature_count; ++j) {
        out[j] = w[j];
        out[codebook.feature_count + j] = norm_coefficient * w[j] * w[j];
      }
    }
  }

  void compute_bounds(Tile& tile) const override {
    const bool reduce_by_block = codebook_.feature_count <= kMaxBlockFeatures;
    const Index padded_unit_count = std::ssize(bias_);
    tile.bounds.resize(
        (reduce_by_block ? padded_unit_count / kernels::kBlockUnits : padded_unit_count) *
        kernels::kTileRows);
    const float* vectors =
        vectors_with_squares_.empty() ? codebook_.vectors.data() : vectors_with_squares_.data();
    get_active_kernels().compute_products(tile.values.data(), term_count_, vectors, bias_.data(),
                                          padded_unit_count, reduce_by_block, tile.bounds.data());
  }

  void compute_thresholds(const Tile& tile, float* distances) const override {
    const float c = error_bound_;
    const float underflow_error = codebook_.underflow_error;
    if (!codebook_.is_dot_metric) {
      compute_product_thresholds(tile, c, underflow_error, distances);
      return;
    }
    for (int row = 0; row < kernels::kTileRows; ++row) {
      distances[row] +=
          (c * std::sqrt(tile.norms[row] + underflow_error) * max_unit_length_) + underflow_error;
    }
  }

  [[nodiscard]] double estimate_cycles() const override {
    return static_cast<double>(std::ssize(bias_) * (term_count_ + 1)) / 32;
  }

 private:
  const CenteredCodebook& codebook_;
  Index term_count_;
  float error_bound_;
  float max_unit_length_;
  Buffer<float> bias_;
  Buffer<float> vectors_with_squares_;
};

}  // namespace

void compute_product_thresholds(const Tile& tile, float c, float underflow_error,
                                float* distances) {
  for (int row = 0; row < kernels::kTileRows; ++row) {
    distances[row] =
        ((((1 + c) * distances[row]) - ((1 - c) * tile.norms[row])) / 2) + underflow_error;
  }
}

std::unique_ptr<LowerBoundFilter> make_product_filter(const CenteredCodebook& codebook,
                                                      bool has_missing) {
  return std::make_unique<ProductFilter>(codebook, has_missing);
}

}  // namespace somforge
