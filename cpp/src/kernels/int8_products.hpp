#pragma once

// Quantization and integer products for the int8 filter.

#include "kernels/lower_bounds.hpp"

namespace somforge::kernels {
namespace {

inline void quantize_tile(const float* tile, Index feature_count,
                          const QuantizationParameters& parameters) {
  using V = Vector<float>;
  // Adding 2^23 rounds to an integer, which is left in the low mantissa bits.
  constexpr float kRoundingOffset = 0x1p23F;
  const QuantizationParameters arguments = parameters;
  for (int row = 0; row < kTileRows; row += kLanes<float>) {
    V clipping_error{};
    V rounding_error{};
    V norm{};
    for (Index first = 0; first < feature_count; first += 4) {
      Vector<std::uint32_t> packed{};
      SOMFORGE_UNROLL
      for (int byte = 0; byte < 4; ++byte) {
        const Index j = first + byte;
        if (j >= feature_count) break;
        const V unrounded_level =
            (load(tile + (j * kTileRows) + row) - arguments.origin[j]) * arguments.inverse_step;
        const V clamped = min(max(unrounded_level, V{}), splat(float{kMaxLevel}));
        const V shifted = clamped + kRoundingOffset;
        const V level = shifted - kRoundingOffset;
        const V centered_level = level - (kMaxLevel / 2.0F);
        packed |= (__builtin_bit_cast(Vector<std::uint32_t>, shifted) & 255) << (8 * byte);
        clipping_error += (unrounded_level - clamped) * (unrounded_level - clamped);
        rounding_error += (clamped - level) * (clamped - level);
        norm += centered_level * centered_level;
      }
      store(arguments.packed_int8 + (first / 4 * kTileRows) + row,
            __builtin_bit_cast(Vector<std::int32_t>, packed));
    }
    store(arguments.clipping_error + row, clipping_error);
    store(arguments.rounding_error + row, rounding_error);
    store(arguments.level_norms + row, norm);
  }
}

#if SOMFORGE_VECTOR_BYTES == 32
// AVX2 multiplies int8 values about twice as fast with 16-bit accumulators.
//
// A unit's sum plus its row's offset approximates half their squared distance and is non-negative.
// Reduction modulo 2^16 can only decrease it, so it remains a lower bound.
inline void compute_wrapping_products(const Int8ProductArguments arguments) {
  using Words = Vector<std::uint16_t>;
  using Halves = Vector<std::uint32_t>;
  constexpr int kMaxPairs = 32;
  constexpr int kUnits = 2;
  static_assert(kTileRows == kRowVectors * kLanes<std::uint16_t>);
  // Row r shares a 32-bit lane with row r + 8.
  const auto interleave = [](const std::int32_t* rows, int shift) {
    const auto first = __builtin_bit_cast(Halves, load(rows));
    const auto second = __builtin_bit_cast(Halves, load(rows + kLanes<float>));
    return __builtin_bit_cast(Words, ((first >> shift) & 0xFFFF) | ((second >> shift) << 16));
  };
  const Index pair_count = (arguments.feature_count + 1) / 2;
  const Index unit_bytes = (arguments.feature_count + 3) / 4 * 4;
  std::int32_t offsets[kTileRows];
  for (int row = 0; row < kTileRows; ++row)
    offsets[row] = (static_cast<std::int32_t>(arguments.level_norms[row]) / 2) + 1;
  Words initial_sums[kRowVectors];
  Words tile[kMaxPairs][kRowVectors];
  for (Index v = 0; v < kRowVectors; ++v) {
    const Index row = v * kLanes<std::uint16_t>;
    initial_sums[v] = interleave(offsets + row, 0);
    for (Index j = 0; j < pair_count; ++j)
      tile[j][v] =
          interleave(arguments.packed_int8 + (j / 2 * kTileRows) + row, j % 2 == 0 ? 0 : 16);
  }

  for (Index block = 0; block < arguments.count / kBlockUnits; ++block) {
    Words minimum[kRowVectors] = {~Words{}, ~Words{}, ~Words{}};
    for (Index first = block * kBlockUnits; first < (block + 1) * kBlockUnits; first += kUnits) {
      Words sums[kUnits][kRowVectors];
      SOMFORGE_UNROLL
      for (int u = 0; u < kUnits; ++u) {
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v)
          sums[u][v] = initial_sums[v] + static_cast<std::uint16_t>(arguments.bias[first + u]);
      }
      const char* units = reinterpret_cast<const char*>(arguments.vectors) + (first * unit_bytes);
      Index j = 0;
      do {
        Words x[kRowVectors];
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v) {
          x[v] = tile[j][v];
          asm("" : "+x"(x[v]));  // Prevents GCC from reloading it for each unit.
        }
        SOMFORGE_UNROLL
        for (int u = 0; u < kUnits; ++u) {
          std::int16_t pair = 0;
          std::memcpy(&pair, units + (u * unit_bytes) + (2 * j), sizeof pair);
          SOMFORGE_UNROLL
          for (int v = 0; v < kRowVectors; ++v) {
            sums[u][v] += __builtin_bit_cast(
                Words,
                _mm256_maddubs_epi16(__builtin_bit_cast(__m256i, x[v]), _mm256_set1_epi16(pair)));
          }
        }
      } while (++j < pair_count);
      SOMFORGE_UNROLL
      for (int u = 0; u < kUnits; ++u) {
        SOMFORGE_UNROLL
        for (int v = 0; v < kRowVectors; ++v)
          minimum[v] = sums[u][v] < minimum[v] ? sums[u][v] : minimum[v];
      }
    }
    SOMFORGE_UNROLL
    for (Index half = 0; half < kTileRows / kLanes<float>; ++half) {
      const Halves value =
          (__builtin_bit_cast(Halves, minimum[half / 2]) >> (half % 2 * 16)) & 0xFFFF;
      const Index row = half * kLanes<float>;
      store(arguments.out + (block * kTileRows) + row,
            __builtin_convertvector(
                __builtin_bit_cast(Vector<std::int32_t>, value) - load(offsets + row),
                Vector<float>));
    }
  }
}
#endif

inline void compute_int8_products(const Int8ProductArguments& arguments) {
#if SOMFORGE_VECTOR_BYTES == 32
  if (arguments.use_wrapping) {
    compute_wrapping_products(arguments);
    return;
  }
#endif
  compute_products(arguments.packed_int8, (arguments.feature_count + 3) / 4, arguments.vectors,
                   arguments.bias, arguments.count, true, arguments.out);
}

}  // namespace
}  // namespace somforge::kernels
