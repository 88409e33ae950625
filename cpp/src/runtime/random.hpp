#pragma once

#include <cstdint>

#include "somforge/types.hpp"

namespace somforge {

// SplitMix64 (Steele, Lea and Flood 2014). Unlike the standard library's distributions, it is
// identical on all platforms and supports random access to its sequence.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix_bits(seed)) {}

  // Returns the draw `offset` positions after the next one, without advancing the state.
  [[nodiscard]] std::uint64_t peek(Index offset) const {
    return mix_bits(state_ + ((static_cast<std::uint64_t>(offset) + 1) * kIncrement));
  }
  // The inverse of peek. The constants are those of `mix_bits` and kIncrement, inverted modulo
  // 2^64.
  [[nodiscard]] Index find_offset(std::uint64_t draw) const {
    draw = (draw ^ (draw >> 31) ^ (draw >> 62)) * 0x319642b2d24d8ec3;
    draw = (draw ^ (draw >> 27) ^ (draw >> 54)) * 0x96de1b173f119089;
    draw ^= (draw >> 30) ^ (draw >> 60);
    return static_cast<Index>(((draw - state_) * 0xf1de83e19937733d) - 1);
  }
  std::uint64_t next() { return mix_bits(state_ += kIncrement); }
  // Returns a value in [0, 1).
  double draw_uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  Index draw_index(Index bound) {
    return static_cast<Index>(
        (static_cast<__uint128_t>(next()) * static_cast<std::uint64_t>(bound)) >> 64);
  }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;

  static std::uint64_t mix_bits(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

}  // namespace somforge
