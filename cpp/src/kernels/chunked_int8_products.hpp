#pragma once

// Quantization and integer products for the chunked int8 filter.
//
// AVX2 sums the products of bytes 0 and 1 of each word in one int16, and those of bytes 2 and 3 in
// another, modulo 2^16. Each such half of a chunk has 64 features, and a length of at most
// kMaxHalfLength + sqrt(64) / 2 = 180 after rounding. By Cauchy-Schwarz the true sum is at most
// 180^2 < 2^15 in magnitude, so the wrapped sum is exact. One instruction's sum is at most 2 * 180
// * 90, which does not saturate.

#include "kernels/lower_bounds.hpp"

namespace somforge::kernels {
namespace {

inline void quantize_chunks(const float* tile, Index feature_count,
                            const ChunkedTile& destination) {
  using V = Vector<float>;
  constexpr float kMaxHalfLength = 176;
  // Exceeds what a chunk's sum of squares can lose to underflow.
  constexpr float kMinSquaredLength = 1e-30F;
  // Adding this rounds to an integer, and leaves the offset level in the low mantissa bits.
  constexpr float kRoundingOffset = 0x1p23F + kChunkLevelOffset;
  const ChunkedTile out = destination;
  V squared_lengths[kTileRows / kLanes<float>]{};
  V squared_errors[kTileRows / kLanes<float>]{};
  for (Index begin = 0; begin < feature_count; begin += kChunkFeatures) {
    const Index end =
        begin + kChunkFeatures < feature_count ? begin + kChunkFeatures : feature_count;
    for (int row = 0; row < kTileRows; row += kLanes<float>) {
      // Calls function(j, x), with x the features from j to j + 3, padded with zeros.
      const auto for_each_word = [&](auto function) {
        const auto load_feature = [&](Index j) { return load(tile + (j * kTileRows) + row); };
        Index j = begin;
        for (; j + 4 <= end; j += 4) {
          const V x[4] = {load_feature(j), load_feature(j + 1), load_feature(j + 2),
                          load_feature(j + 3)};
          function(j, x);
        }
        if (j == end) return;
        const V x[4] = {load_feature(j), j + 1 < end ? load_feature(j + 1) : V{},
                        j + 2 < end ? load_feature(j + 2) : V{}, V{}};
        function(j, x);
      };
      V squares[4]{};
      V max_abs = splat(1e-15F);
      for_each_word([&](Index /*j*/, const V(&x)[4]) __attribute__((always_inline)) {
        SOMFORGE_UNROLL
        for (int byte = 0; byte < 4; ++byte) squares[byte] += x[byte] * x[byte];
        max_abs = max(max(max(abs(x[0]), abs(x[1])), max(abs(x[2]), abs(x[3]))), max_abs);
      });
      const V low_half = squares[0] + squares[1] + kMinSquaredLength;
      const V high_half = squares[2] + squares[3] + kMinSquaredLength;
      const V step =
          max(sqrt(max(low_half, high_half)) / kMaxHalfLength, max_abs / float{kChunkLevelOffset});
      const V inverse_step = 1 / step;
      V errors[4]{};
      for_each_word([&](Index j, const V(&x)[4]) __attribute__((always_inline)) {
        Vector<std::uint32_t> packed{};
        SOMFORGE_UNROLL
        for (int byte = 0; byte < 4; ++byte) {
          const V shifted = (x[byte] * inverse_step) + kRoundingOffset;
          const V error = (x[byte] * inverse_step) - (shifted - kRoundingOffset);
          errors[byte] += error * error;
          packed |= (__builtin_bit_cast(Vector<std::uint32_t>, shifted) & 255) << (8 * byte);
        }
        store(out.packed_int8 + (j / 4 * kTileRows) + row,
              __builtin_bit_cast(Vector<std::int32_t>, packed));
      });
      store(out.steps + (begin / kChunkFeatures * kTileRows) + row, step);
      squared_lengths[row / kLanes<float>] += low_half + high_half;
      // The constant keeps the product normal.
      squared_errors[row / kLanes<float>] +=
          (errors[0] + errors[1] + errors[2] + errors[3] + 1e-3F) * (step * step);
    }
  }
  for (int row = 0; row < kTileRows; row += kLanes<float>) {
    store(out.lengths + row, sqrt(squared_lengths[row / kLanes<float>]));
    store(out.errors + row, sqrt(squared_errors[row / kLanes<float>]));
  }
}

// The products of one chunk of one unit with a vector of rows.
class ChunkAccumulator {
 public:
  using Words = Vector<std::int32_t>;

  ChunkAccumulator() = default;

#if SOMFORGE_VECTOR_BYTES == 32
  // The initial value cancels the offset of the rows' levels.
  SOMFORGE_INLINE explicit ChunkAccumulator(const std::int16_t* level_sums) {
    std::int32_t both = 0;
    std::memcpy(&both, level_sums, sizeof both);
    sums_ =
        __builtin_bit_cast(Halves, splat(both)) * static_cast<std::uint16_t>(-kChunkLevelOffset);
  }
  SOMFORGE_INLINE void add(Words rows, Words unit) {
    sums_ += __builtin_bit_cast(Halves, _mm256_maddubs_epi16(__builtin_bit_cast(__m256i, rows),
                                                             __builtin_bit_cast(__m256i, unit)));
  }
  [[nodiscard]] SOMFORGE_INLINE Words get_sums() const {
    return __builtin_bit_cast(
        Words, _mm256_madd_epi16(__builtin_bit_cast(__m256i, sums_), _mm256_set1_epi16(1)));
  }

 private:
  using Halves = Vector<std::uint16_t>;
  Halves sums_{};
#else
  // The initial value cancels the offset of the rows' levels.
  SOMFORGE_INLINE explicit ChunkAccumulator(const std::int16_t* level_sums)
      : sums_(splat(-kChunkLevelOffset * (level_sums[0] + level_sums[1]))) {}
  SOMFORGE_INLINE void add(Words rows, Words unit) { sums_ = add_product(sums_, rows, unit); }
  [[nodiscard]] SOMFORGE_INLINE Words get_sums() const { return sums_; }

 private:
  Words sums_{};
#endif
};

// Adds one chunk's products to `out`, which the first chunk initializes.
template <bool kFirstChunk>
[[gnu::noinline]] void add_chunk_products(const ChunkedProductArguments arguments, Index chunk) {
  constexpr int kUnits = kRegisterCount == 32 ? 8 : 3;
  static_assert(kChunkUnitMultiple % kUnits == 0);
  const ChunkedTile& tile = arguments.tile;
  const Index remaining_words = (arguments.feature_count - (chunk * kChunkFeatures) + 3) / 4;
  const Index word_count = remaining_words < kChunkWords ? remaining_words : kChunkWords;
  for (Index first = 0; first < arguments.count; first += kUnits) {
    const Index offset = (chunk * arguments.padded_count) + first;
    for (int row = 0; row < kTileRows; row += kRowsPerPass) {
      ChunkAccumulator sums[kUnits][kRowVectors];
      SOMFORGE_UNROLL
      for (int u = 0; u < kUnits; ++u) {
        SOMFORGE_UNROLL
        for (auto& sum : sums[u]) sum = ChunkAccumulator(arguments.level_sums + (2 * (offset + u)));
      }
      const std::int32_t* rows = tile.packed_int8 + (chunk * kChunkWords * kTileRows) + row;
      const std::int32_t* levels = arguments.levels + (offset * kChunkWords);
      _Pragma("GCC unroll 4") for (Index word = 0; word < word_count; ++word) {
        Vector<std::int32_t> x[kRowVectors];
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v) x[v] = load(rows + (v * kLanes<float>));
        SOMFORGE_UNROLL
        for (int u = 0; u < kUnits; ++u) {
          const Vector<std::int32_t> w = splat(levels[(u * kChunkWords) + word]);
          SOMFORGE_UNROLL
          for (int v = 0; v < kRowVectors; ++v) sums[u][v].add(x[v], w);
        }
        rows += kTileRows;
      }
      SOMFORGE_UNROLL
      for (int u = 0; u < kUnits; ++u) {
        const Index unit = first + u;
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v) {
          const int lane = row + (v * kLanes<float>);
          float* out = arguments.out + (unit * kTileRows) + lane;
          const Vector<float> previous =
              kFirstChunk
                  ? arguments.bias[unit] - (load(tile.errors + lane) * arguments.lengths[unit]) -
                        (load(tile.lengths + lane) * arguments.errors[unit])
                  : load(out);
          const Vector<float> product =
              __builtin_convertvector(sums[u][v].get_sums(), Vector<float>) *
              load(tile.steps + (chunk * kTileRows) + lane);
          store(out, previous + (product * arguments.steps[offset + u]));
        }
      }
    }
  }
}

inline void compute_chunked_products(const ChunkedProductArguments& arguments) {
  add_chunk_products<true>(arguments, 0);
  for (Index chunk = 1; chunk * kChunkFeatures < arguments.feature_count; ++chunk)
    add_chunk_products<false>(arguments, chunk);
}

}  // namespace
}  // namespace somforge::kernels
