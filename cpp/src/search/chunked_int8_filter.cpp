#include <algorithm>
#include <cstdint>
#include <vector>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "search/lower_bound_filter.hpp"

namespace somforge {
namespace {

using kernels::kChunkWords;
using kernels::kTileRows;

// The bound of ProductFilter, from int8 products with a separate step for each chunk of features of
// each row and unit. It needs no structure in the data, and its relative error does not grow with
// the feature count.
//
// Let x = y + e and w = v + f, where y and v are the quantized vectors. Then
//     x.w = y.v + e.w + y.f <= y.v + |e| |w| + (|x| + |e|) |f|.
// The integer sums are exact. The computed |e| is within c |e| + 3 u |x| of the true one, and
// likewise |f|. Scaling and adding the m chunks in float32 has an error of at most (m + 4) u times
// the magnitudes |y| |v| + bias, where |y| <= 2 |x| and |v| <= 2 |w| because 0 is a level. With
// over 64 features, these terms are below c |x| |w| and the (n + 1) u |w|^2 / 2 that
// ProductFilter's bias allows for its own sum. The filter therefore subtracts
//     ((1 + c) |e| + 2 c |x|) |w| + (|x| + |e|) (1 + c) |f|,
// in which the second c |x| |w| covers the exact kernel's rounding under the dot metric.
class ChunkedInt8Filter final : public LowerBoundFilter {
 public:
  ChunkedInt8Filter(const CenteredCodebook& codebook, const Execution& execution)
      : codebook_(codebook),
        chunk_count_(divide_up(codebook.feature_count, kernels::kChunkFeatures)),
        padded_unit_count_(round_up(codebook.unit_count, kernels::kChunkUnitMultiple)),
        error_bound_(static_cast<float>(compute_error_bound(codebook.feature_count))),
        levels_(chunk_count_ * padded_unit_count_ * kChunkWords),
        level_sums_(2 * chunk_count_ * padded_unit_count_),
        steps_(chunk_count_ * padded_unit_count_),
        lengths_(padded_unit_count_),
        errors_(padded_unit_count_),
        bias_(padded_unit_count_, 0) {
    const Buffer<float> zeros(codebook.feature_count, 0);
    const Buffer<float> ones(codebook.feature_count, 1);
    const int thread_count =
        select_thread_count(execution, 2 * static_cast<double>(codebook.vectors.size()));
    std::vector<Tile> tiles(thread_count);
    parallel_for(divide_up(padded_unit_count_, kTileRows), thread_count, execution,
                 [&](Index task, int thread) {
                   const Index first = task * kTileRows;
                   Tile& tile = tiles[thread];
                   tile.values.resize(codebook.feature_count * kTileRows);
                   get_kernels<float>().pack_tile(&codebook.vectors[first * codebook.feature_count],
                                                  codebook.unit_count - first,
                                                  codebook.feature_count, zeros.data(), ones.data(),
                                                  tile.values.data());
                   store_units(quantize(tile), first);
                 });
    const float norm_coefficient = codebook.is_dot_metric ? 0 : (1 - error_bound_) / 2;
    for (Index unit = 0; unit < codebook.unit_count; ++unit)
      bias_[unit] = norm_coefficient * codebook.norms[unit];
  }

  void compute_bounds(Tile& tile) const override {
    const kernels::ChunkedTile quantized = quantize(tile);
    const float c = error_bound_;
    for (int row = 0; row < kTileRows; ++row) {
      const float length = quantized.lengths[row];
      const float error = quantized.errors[row];
      quantized.errors[row] = ((1 + c) * error) + (2 * c * length);
      quantized.lengths[row] = (1 + c) * (length + error);
    }
    tile.bounds.resize(padded_unit_count_ * kTileRows);
    get_active_kernels().compute_chunked_products(
        {quantized, codebook_.feature_count, codebook_.unit_count, padded_unit_count_,
         levels_.data(), level_sums_.data(), steps_.data(), lengths_.data(), errors_.data(),
         bias_.data(), tile.bounds.data()});
  }

  void compute_thresholds(const Tile& tile, float* distances) const override {
    if (!codebook_.is_dot_metric) {
      compute_product_thresholds(tile, error_bound_, codebook_.underflow_error, distances);
      return;
    }
    for (int row = 0; row < kTileRows; ++row) distances[row] += codebook_.underflow_error;
  }

  [[nodiscard]] double estimate_cycles() const override {
    return estimate_chunked_int8_cycles(codebook_.unit_count, codebook_.feature_count);
  }

 private:
  kernels::ChunkedTile quantize(Tile& tile) const {
    tile.packed_int8.resize(divide_up(codebook_.feature_count, 4) * kTileRows);
    tile.chunk_steps.resize(chunk_count_ * kTileRows);
    const kernels::ChunkedTile quantized{tile.packed_int8.data(), tile.chunk_steps.data(),
                                         tile.lengths.data(), tile.rounding_error.data()};
    get_active_kernels().quantize_chunks(tile.values.data(), codebook_.feature_count, quantized);
    return quantized;
  }

  // Transposes a quantized tile of units, starting at unit `first`, and removes the level offset.
  void store_units(const kernels::ChunkedTile& tile, Index first) {
    const Index count = std::min<Index>(kTileRows, padded_unit_count_ - first);
    std::copy_n(tile.lengths, count, &lengths_[first]);
    std::copy_n(tile.errors, count, &errors_[first]);
    for (Index chunk = 0; chunk < chunk_count_; ++chunk) {
      const Index offset = (chunk * padded_unit_count_) + first;
      const Index word_count = std::min<Index>(
          kChunkWords, divide_up(codebook_.feature_count, 4) - (chunk * kChunkWords));
      const std::int32_t* words = tile.packed_int8 + (chunk * kChunkWords * kTileRows);
      std::copy_n(tile.steps + (chunk * kTileRows), count, &steps_[offset]);
      for (Index i = 0; i < count; ++i) {
        // Two 16-bit sums of stored bytes.
        std::uint32_t sums = 0;
        for (Index j = 0; j < word_count; ++j) {
          const auto word = static_cast<std::uint32_t>(words[(j * kTileRows) + i]);
          sums += (word & 0x00FF00FFU) + ((word >> 8U) & 0x00FF00FFU);
          // Changes the offset of each byte to 128, without a carry, and then to two's complement.
          constexpr std::uint32_t kEachByte = 0x01010101;
          levels_[((offset + i) * kChunkWords) + j] = static_cast<std::int32_t>(
              (word + ((128 - kernels::kChunkLevelOffset) * kEachByte)) ^ (128 * kEachByte));
        }
        const Index offset_sum = 2 * word_count * kernels::kChunkLevelOffset;
        level_sums_[2 * (offset + i)] = static_cast<std::int16_t>((sums & 0xFFFFU) - offset_sum);
        level_sums_[(2 * (offset + i)) + 1] = static_cast<std::int16_t>((sums >> 16U) - offset_sum);
      }
    }
  }

  const CenteredCodebook& codebook_;
  Index chunk_count_;
  Index padded_unit_count_;
  float error_bound_;
  // The members of kernels::ChunkedProductArguments, for the negated units.
  Buffer<std::int32_t> levels_;
  Buffer<std::int16_t> level_sums_;
  Buffer<float> steps_;
  Buffer<float> lengths_;
  Buffer<float> errors_;
  Buffer<float> bias_;
};

}  // namespace

double estimate_chunked_int8_cycles(Index unit_count, Index feature_count) {
  return static_cast<double>((unit_count + 32) * (feature_count + 16)) / 120;
}

std::unique_ptr<LowerBoundFilter> make_chunked_int8_filter(const CenteredCodebook& codebook,
                                                           const Execution& execution) {
  return std::make_unique<ChunkedInt8Filter>(codebook, execution);
}

}  // namespace somforge
