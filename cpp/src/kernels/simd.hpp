#pragma once

// Native-width SIMD vectors, and the operations that the GCC and Clang vector extensions lack. All
// definitions in the kernel headers have internal linkage.

#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/kernel_table.hpp"

#if defined(__AVX512F__)
#include <immintrin.h>
#define SOMFORGE_VECTOR_BYTES 64
#define SOMFORGE_X86(name) _mm512_##name
#elif defined(__AVX2__)
#include <immintrin.h>
#define SOMFORGE_VECTOR_BYTES 32
#define SOMFORGE_X86(name) _mm256_##name
#elif defined(__SSE2__)
#include <emmintrin.h>
#define SOMFORGE_VECTOR_BYTES 16
#define SOMFORGE_X86(name) _mm_##name
#else
#define SOMFORGE_VECTOR_BYTES 16
#endif

#define SOMFORGE_INLINE [[gnu::always_inline]] inline
// Accumulators stay in registers only if the loops over them are unrolled.
#define SOMFORGE_UNROLL _Pragma("GCC unroll 16")

namespace somforge::kernels {
namespace {

inline constexpr int kRegisterCount = SOMFORGE_VECTOR_BYTES == 64 ? 32 : 16;

template <class T, int kBytes = SOMFORGE_VECTOR_BYTES>
struct VectorOf {
  typedef T Type
      __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs it.
};
template <class T>
using Vector = typename VectorOf<T>::Type;
template <class V>
using Scalar = std::remove_cvref_t<decltype(V{}[0])>;
// The signed integer type with the size of T.
template <class T>
using Integer = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

template <class T>
inline constexpr int kLanes = SOMFORGE_VECTOR_BYTES / static_cast<int>(sizeof(T));
template <class V>
inline constexpr bool kIsFloat32 = sizeof(Scalar<V>) == 4;
template <class T>
inline constexpr T kInfinity = static_cast<T>(__builtin_inf());

template <class T>
inline constexpr T kMaxFinite = std::numeric_limits<T>::max();

template <class T>
SOMFORGE_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};  // Unlike x + 0, x - 0 is x for every x, so no operation is emitted.
}

template <class T>
SOMFORGE_INLINE Vector<T> make_lane_indices() {
  return []<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Vector<T>{static_cast<T>(kLane)...};
  }(std::make_integer_sequence<int, kLanes<T>>{});
}

template <class T>
SOMFORGE_INLINE Vector<T> load(const T* source) {
  Vector<T> value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
SOMFORGE_INLINE void store(T* destination, Vector<T> value) {
  std::memcpy(destination, &value, sizeof value);
}

// Loads min(count, kLanes<T>) values and zeroes the other lanes. Reads no memory beyond them.
template <class T>
SOMFORGE_INLINE Vector<T> load_partial(const T* source, Index count) {
  const int lane_count = count < kLanes<T> ? static_cast<int>(count) : kLanes<T>;
#if SOMFORGE_VECTOR_BYTES == 64
  const unsigned mask = (1U << lane_count) - 1;
  if constexpr (sizeof(T) == 4) return _mm512_maskz_loadu_ps(static_cast<__mmask16>(mask), source);
  if constexpr (sizeof(T) == 8) return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask), source);
#elif SOMFORGE_VECTOR_BYTES == 32
  const auto mask = __builtin_bit_cast(__m256i, make_lane_indices<Integer<T>>() < lane_count);
  if constexpr (sizeof(T) == 4) return _mm256_maskload_ps(source, mask);
  if constexpr (sizeof(T) == 8) return _mm256_maskload_pd(source, mask);
#else
  Vector<T> value{};
  SOMFORGE_UNROLL
  for (int lane = 0; lane < kLanes<T>; ++lane) value[lane] = lane < lane_count ? source[lane] : 0;
  return value;
#endif
}

template <class T>
SOMFORGE_INLINE void store_partial(T* destination, Vector<T> value, Index count) {
  if (count >= kLanes<T>) {
    store(destination, value);
    return;
  }
#if SOMFORGE_VECTOR_BYTES == 64
  const unsigned mask = (1U << count) - 1;
  if constexpr (sizeof(T) == 4)
    _mm512_mask_storeu_ps(destination, static_cast<__mmask16>(mask), value);
  if constexpr (sizeof(T) == 8)
    _mm512_mask_storeu_pd(destination, static_cast<__mmask8>(mask), value);
#else
  SOMFORGE_UNROLL
  for (int lane = 0; lane < kLanes<T> - 1; ++lane) {
    if (lane < count) destination[lane] = value[lane];
  }
#endif
}

// a < b ? a : b, so a NaN in `a` gives b.
template <class V>
SOMFORGE_INLINE V min(V a, V b) {
#ifdef SOMFORGE_X86
  if constexpr (std::is_same_v<Scalar<V>, float>) return SOMFORGE_X86(min_ps)(a, b);
  if constexpr (std::is_same_v<Scalar<V>, double>) return SOMFORGE_X86(min_pd)(a, b);
#endif
  return a < b ? a : b;
}

template <class V>
SOMFORGE_INLINE V max(V a, V b) {
#ifdef SOMFORGE_X86
  if constexpr (std::is_same_v<Scalar<V>, float>) return SOMFORGE_X86(max_ps)(a, b);
  if constexpr (std::is_same_v<Scalar<V>, double>) return SOMFORGE_X86(max_pd)(a, b);
#endif
  return a > b ? a : b;
}

template <class V>
SOMFORGE_INLINE V abs(V value) {
  using Bits = Vector<Integer<Scalar<V>>>;
  const auto sign = __builtin_bit_cast(Bits, -V{});
  return __builtin_bit_cast(V, __builtin_bit_cast(Bits, value) & ~sign);
}

template <class V>
SOMFORGE_INLINE V sqrt(V value) {
  SOMFORGE_UNROLL
  for (int lane = 0; lane < kLanes<Scalar<V>>; ++lane) {
    if constexpr (kIsFloat32<V>) value[lane] = __builtin_sqrtf(value[lane]);
    if constexpr (!kIsFloat32<V>) value[lane] = __builtin_sqrt(value[lane]);
  }
  return value;
}

// Returns `value` in the lanes where `condition` is not NaN, and 0 in the others.
template <class V>
SOMFORGE_INLINE V zero_where_nan(V condition, V value) {
  return condition == condition ? value : V{};  // NOLINT(misc-redundant-expression)
}

// Bit i is a[i] <= b[i].
template <class V>
SOMFORGE_INLINE unsigned compare_less_equal(V a, V b) {
#if SOMFORGE_VECTOR_BYTES == 64
  if constexpr (kIsFloat32<V>) return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
  if constexpr (!kIsFloat32<V>) return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ);
#elif defined(SOMFORGE_X86)
  const auto condition = __builtin_bit_cast(V, a <= b);
  if constexpr (kIsFloat32<V>) return static_cast<unsigned>(SOMFORGE_X86(movemask_ps)(condition));
  if constexpr (!kIsFloat32<V>) return static_cast<unsigned>(SOMFORGE_X86(movemask_pd)(condition));
#else
  const auto condition = a <= b;
  unsigned bits = 0;
  SOMFORGE_UNROLL
  for (int lane = 0; lane < kLanes<Scalar<V>>; ++lane) bits |= condition[lane] & (1U << lane);
  return bits;
#endif
}

// Lane i of the result is lane kSourceLane(i) of the concatenation of a and b.
template <auto kSourceLane, class V>
SOMFORGE_INLINE V shuffle(V a, V b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, kSourceLane(kLane)...);
#else
    return __builtin_shuffle(a, b, Vector<Integer<Scalar<V>>>{kSourceLane(kLane)...});
#endif
  }(std::make_integer_sequence<int, kLanes<Scalar<V>>>{});
}

// Reduces all lanes with `combine`, and broadcasts the result.
template <int kLaneDistance = 1, class V, class Combine>
SOMFORGE_INLINE V reduce_lanes(V value, Combine combine) {
  if constexpr (kLaneDistance < kLanes<Scalar<V>>) {
    constexpr auto kPartner = [](int lane) { return lane ^ kLaneDistance; };
    return reduce_lanes<kLaneDistance * 2>(combine(value, shuffle<kPartner>(value, value)),
                                           combine);
  }
  return value;
}
template <class V>
SOMFORGE_INLINE V reduce_min(V value) {
  return reduce_lanes(value, [](V a, V b) { return min(a, b); });
}

// Transposes a square matrix of vectors in log2(kSide) rounds of perfect shuffles.
template <class V, int kSide>
SOMFORGE_INLINE void transpose(V (&matrix)[kSide]) {
  constexpr auto kLow = [](int lane) { return (lane / 2) + (lane % 2 * kSide); };
  constexpr auto kHigh = [](int lane) { return (kSide / 2) + (lane / 2) + (lane % 2 * kSide); };
  SOMFORGE_UNROLL
  for (int round = 0; round < __builtin_ctz(kSide); ++round) {
    V next[kSide];
    SOMFORGE_UNROLL
    for (int i = 0; i < kSide; ++i) {
      const V a = matrix[i / 2];
      const V b = matrix[(i / 2) + (kSide / 2)];
      next[i] = i % 2 == 0 ? shuffle<kLow>(a, b) : shuffle<kHigh>(a, b);
    }
    SOMFORGE_UNROLL
    for (int i = 0; i < kSide; ++i) matrix[i] = next[i];
  }
}

// out[j * stride + i] = feature j of input i, for i < kLanes<T>. read(i, j) loads the features of
// input i starting at j.
template <class T, class Read>
SOMFORGE_INLINE void store_transposed(T* out, Index stride, Index feature_count, Read read) {
  for (Index j = 0; j < feature_count; j += kLanes<T>) {
    Vector<T> matrix[kLanes<T>];
    SOMFORGE_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) matrix[i] = read(i, j);
    transpose(matrix);
    SOMFORGE_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) {
      if (j + i < feature_count) store(out + ((j + i) * stride), matrix[i]);
    }
  }
}

SOMFORGE_INLINE Vector<float> add_product(Vector<float> sum, Vector<float> a, Vector<float> b) {
  return sum + (a * b);
}

// Adds to each lane the dot product of four uint8 values in `a` and four int8 values in `b`. AVX2
// sums pairs in int16, which holds 2 * 180 * 90.
inline constexpr int kMaxLevel =
    SOMFORGE_VECTOR_BYTES == 64 ? 254 : (SOMFORGE_VECTOR_BYTES == 32 ? 180 : 0);
SOMFORGE_INLINE Vector<std::int32_t> add_product(Vector<std::int32_t> sum, Vector<std::int32_t> a,
                                                 Vector<std::int32_t> b) {
#if SOMFORGE_VECTOR_BYTES == 64
  // With the intrinsic, or without `volatile`, GCC 12 spills the accumulators.
  asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#elif SOMFORGE_VECTOR_BYTES == 32
  const __m256i pairs =
      _mm256_maddubs_epi16(__builtin_bit_cast(__m256i, a), __builtin_bit_cast(__m256i, b));
  return sum +
         __builtin_bit_cast(Vector<std::int32_t>, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
#else
  for (int shift = 0; shift < 32; shift += 8)
    sum += ((a >> shift) & 255) * ((b << (24 - shift)) >> 24);
  return sum;
#endif
}

// Converts two double vectors to one float vector.
SOMFORGE_INLINE Vector<float> narrow_to_float(Vector<double> low, Vector<double> high) {
  using Half = VectorOf<float, SOMFORGE_VECTOR_BYTES / 2>::Type;
  const Half a = __builtin_convertvector(low, Half);
  const Half b = __builtin_convertvector(high, Half);
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return Vector<float>{a[kLane]..., b[kLane]...};
  }(std::make_integer_sequence<int, kLanes<double>>{});
}

// Converts the lower half of a float vector to doubles.
SOMFORGE_INLINE Vector<double> widen_to_double(Vector<float> value) {
#if SOMFORGE_VECTOR_BYTES == 64
  return _mm512_cvtps_pd(_mm512_castps512_ps256(value));
#elif SOMFORGE_VECTOR_BYTES == 32
  return _mm256_cvtps_pd(_mm256_castps256_ps128(value));
#else
  return Vector<double>{value[0], value[1]};
#endif
}
SOMFORGE_INLINE Vector<double> widen_to_double(Vector<double> value) { return value; }

// Stores the lanes selected by `bits` contiguously, and returns their count. `out` needs capacity
// for a whole vector.
SOMFORGE_INLINE int compress_store(unsigned bits, Vector<std::int32_t> values, std::int32_t* out) {
#if SOMFORGE_VECTOR_BYTES == 64
  _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(static_cast<__mmask16>(bits),
                                                       __builtin_bit_cast(__m512i, values)));
#elif SOMFORGE_VECTOR_BYTES == 32
  struct PermutationTable {
    std::int32_t indices[1 << kLanes<float>][kLanes<float>];
  };
  static constexpr PermutationTable kPermutations = [] {
    PermutationTable table{};
    for (int mask = 0; mask < 1 << kLanes<float>; ++mask) {
      for (int lane = 0, count = 0; lane < kLanes<float>; ++lane) {
        if ((mask >> lane) % 2 != 0) table.indices[mask][count++] = lane;
      }
    }
    return table;
  }();
  const __m256i permutation = __builtin_bit_cast(__m256i, load(kPermutations.indices[bits]));
  store(out, __builtin_bit_cast(
                 Vector<std::int32_t>,
                 _mm256_permutevar8x32_epi32(__builtin_bit_cast(__m256i, values), permutation)));
#else
  SOMFORGE_UNROLL
  for (int lane = 0; lane < kLanes<float>; ++lane) {
    *out = values[lane];
    out += (bits >> lane) % 2;
  }
#endif
  return __builtin_popcount(bits);
}

}  // namespace
}  // namespace somforge::kernels
