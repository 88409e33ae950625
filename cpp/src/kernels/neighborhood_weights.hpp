#pragma once

// The neighborhood function h, evaluated for one SIMD vector of units.

#include "kernels/simd.hpp"

namespace somforge::kernels {
namespace {

inline constexpr double kLn2 = 0.693147180559945309417;

template <class V>
inline constexpr int kMantissaBits = kIsFloat32<V> ? 23 : 52;

// Evaluates sum_{n < kTerms} kCoefficient(n) x^n in two interleaved chains, which halves the
// latency.
template <int kTerms, auto kCoefficient, class V>
SOMFORGE_INLINE V evaluate_polynomial(V x) {
  using T = Scalar<V>;
  static_assert(kTerms % 2 == 0);
  const V square = x * x;
  return [&]<int... kStep>(std::integer_sequence<int, kStep...>) {
    constexpr T kValues[] = {static_cast<T>(kCoefficient(kTerms - 1 - kStep))...};
    V odd = splat(kValues[0]);
    V even = splat(kValues[1]);
    SOMFORGE_UNROLL
    for (int n = 2; n < kTerms; n += 2) {
      odd = (odd * square) + kValues[n];
      even = (even * square) + kValues[n + 1];
    }
    return (odd * x) + even;
  }(std::make_integer_sequence<int, kTerms>{});
}

// 2^x for |x| < 126, as 2^n e^(f ln 2) with n the nearest integer.
template <class V>
SOMFORGE_INLINE V exp2(V x) {
  using T = Scalar<V>;
  using Bits = Vector<std::make_unsigned_t<Integer<T>>>;
  // Adding this constant rounds to an integer, which is left in the low mantissa bits.
  constexpr T kRoundingOffset = static_cast<T>(std::int64_t{3} << (kMantissaBits<V> - 1));
  constexpr auto kTaylor = [](int n) {
    double term = 1;
    for (int i = 1; i <= n; ++i) term *= kLn2 / i;
    return term;
  };
  const V rounded = x + kRoundingOffset;
  const V power =
      evaluate_polynomial<kIsFloat32<V> ? 8 : 14, kTaylor>(x - (rounded - kRoundingOffset));
  return __builtin_bit_cast(
      V, __builtin_bit_cast(Bits, power) + (__builtin_bit_cast(Bits, rounded) << kMantissaBits<V>));
}

// log2 of normal positive x = 2^n m, with m near 1: ln m = 2 atanh((m - 1) / (m + 1)).
template <class V>
SOMFORGE_INLINE V log2(V x) {
  using T = Scalar<V>;
  using Bits = Vector<Integer<T>>;
  constexpr auto kAtanh = [](int n) { return 2 / (kLn2 * ((2 * n) + 1)); };
  const auto bits = __builtin_bit_cast(Bits, x);
  const Bits n = (bits - __builtin_bit_cast(Bits, splat(T{0.70710678F}))) >> kMantissaBits<V>;
  const auto m = __builtin_bit_cast(V, bits - (n * (Integer<T>{1} << kMantissaBits<V>)));
  const V z = (m - 1) / (m + 1);
  return __builtin_convertvector(n, V) +
         (z * evaluate_polynomial<kIsFloat32<V> ? 6 : 12, kAtanh>(z * z));
}

// Wraps an offset on a torus into [-period / 2, period / 2).
template <class V>
SOMFORGE_INLINE V wrap_offset(V offset, Scalar<V> period) {
  offset = offset >= period / 2 ? offset - period : offset;
  return offset < -period / 2 ? offset + period : offset;
}

// kCommonCase requires a planar grid, beta = 1, no square window and p = 2 or 4, and omits the
// other branches.
template <class T, bool kCommonCase>
class NeighborhoodFunction {
 public:
  using V = Vector<T>;

  static bool supports_parameters(const NeighborhoodParameters& neighborhood_parameters) {
    return !kCommonCase ||
           (neighborhood_parameters.wrap_cols == 0 && neighborhood_parameters.beta == 1 &&
            !neighborhood_parameters.square_window &&
            (neighborhood_parameters.p == 2 || neighborhood_parameters.p == 4));
  }

  NeighborhoodFunction(const NeighborhoodParameters& neighborhood_parameters,
                       const GridCoordinates<T>& coordinates)
      : neighborhood_parameters_(neighborhood_parameters),
        coordinates_(coordinates),
        peak_(2 / (neighborhood_parameters.beta + (1 / neighborhood_parameters.beta))),
        exponent_(static_cast<T>(-neighborhood_parameters.q / kLn2)),
        squared_row_height_(static_cast<T>(neighborhood_parameters.squared_row_height)),
        is_constant_(neighborhood_parameters.q == 0),
        power_(neighborhood_parameters.p == 2 || neighborhood_parameters.p == 4
                   ? static_cast<int>(neighborhood_parameters.p)
                   : 0) {}

  // Sets the radius, the winner's grid coordinates, and a factor that multiplies h.
  SOMFORGE_INLINE void set_winner(const RadiusParameters& radius, T x, T row, T col,
                                  double factor) {
    cutoff_ = splat(static_cast<T>(radius.cutoff));
    inverse_squared_radius_ = splat(static_cast<T>(radius.inverse_squared_radius));
    amplitude_ = splat(static_cast<T>(factor * peak_));
    x_ = splat(x);
    row_ = splat(row);
    col_ = splat(col);
  }

  // Returns the value of (d / R)^2 beyond which h is truncated to 0.
  [[nodiscard]] double compute_squared_tail_radius() const {
    const double factor = neighborhood_parameters_.beta > 1 ? neighborhood_parameters_.beta
                                                            : 1 / neighborhood_parameters_.beta;
    return is_constant_ || neighborhood_parameters_.p == 0
               ? kInfinity<double>
               : __builtin_pow(kMinLog2Weight / exponent_, 2 / neighborhood_parameters_.p) *
                     factor * factor;
  }

  // Returns factor * h for the units starting at `offset`.
  SOMFORGE_INLINE V operator()(Index offset) const {
    const bool wrap = !kCommonCase && neighborhood_parameters_.wrap_cols > 0;
    V dx = load(coordinates_.x + offset) - x_;
    V drow = load(coordinates_.row + offset) - row_;
    if (wrap) {
      dx = wrap_offset(dx, static_cast<T>(neighborhood_parameters_.wrap_cols));
      drow = wrap_offset(drow, static_cast<T>(neighborhood_parameters_.wrap_rows));
    }
    V squared = (dx * dx) + (drow * drow * squared_row_height_);
    V extent = squared;
    if (!kCommonCase && neighborhood_parameters_.square_window) {
      V dcol = load(coordinates_.col + offset) - col_;
      if (wrap) dcol = wrap_offset(dcol, static_cast<T>(neighborhood_parameters_.wrap_cols));
      extent = max(abs(dcol), abs(drow));
    }
    const V amplitude = extent <= cutoff_ ? amplitude_ : V{};
    if (is_constant_) return amplitude;
    if (!kCommonCase && neighborhood_parameters_.beta != 1) {
      const V along = (dx * static_cast<T>(neighborhood_parameters_.along_x)) +
                      (drow * static_cast<T>(neighborhood_parameters_.along_row));
      const V skewed = along * (along > 0 ? splat(static_cast<T>(1 / neighborhood_parameters_.beta))
                                          : splat(static_cast<T>(neighborhood_parameters_.beta)));
      squared = max(squared - (along * along), V{}) + (skewed * skewed);
    }
    const V log_h = compute_log2_weight(squared * inverse_squared_radius_);
    return exp2(max(log_h, splat(kMinLog2Weight))) * (log_h > kMinLog2Weight ? amplitude : V{});
  }

 private:
  // h is truncated below 2^kMinLog2Weight, where it cannot change a unit. This also avoids
  // subnormal values.
  static constexpr T kMinLog2Weight = kIsFloat32<V> ? -34 : -90;

  // Returns -q (d / R)^p / ln 2 for ratio = (d / R)^2. The result is 0 at the winner, even for p =
  // 0.
  [[nodiscard]] SOMFORGE_INLINE V compute_log2_weight(V ratio) const {
    if (power_ == 2) return ratio * exponent_;
    if (kCommonCase || power_ == 4) return ratio * exponent_ * ratio;
    const V log = log2(ratio) * static_cast<T>(neighborhood_parameters_.p / 2);
    return ratio > 0 ? exp2(min(max(log, splat(T{-100})), splat(T{100}))) * exponent_ : V{};
  }

  V cutoff_{};
  V inverse_squared_radius_{};
  V amplitude_{};
  V x_{};
  V row_{};
  V col_{};
  NeighborhoodParameters neighborhood_parameters_;
  GridCoordinates<T> coordinates_;
  double peak_;

  T exponent_;
  T squared_row_height_;
  bool is_constant_;
  int power_;
};

template <class T>
void compute_neighborhood_weights(const NeighborhoodParameters& neighborhood_parameters,
                                  const RadiusParameters& radius,
                                  const GridCoordinates<T>& coordinates, Index count, T x, T row,
                                  T col, T* out) {
  NeighborhoodFunction<T, false> h(neighborhood_parameters, coordinates);
  h.set_winner(radius, x, row, col, 1);
  for (Index offset = 0; offset < count; offset += kLanes<T>) store(out + offset, h(offset));
}

}  // namespace
}  // namespace somforge::kernels
