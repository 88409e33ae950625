#pragma once

#include <cstdint>

#include "somforge/export.h"

namespace somforge {

using Index = std::int64_t;

/// The winner index of a row whose values are all missing.
inline constexpr Index kNoUnit = -1;

enum class Precision : std::uint8_t { kFloat32, kFloat64 };

/// The distances are 1 - cos for kCosine, -x.w for kDot and 1 - Pearson's r for kCorrelation, so
/// the smallest value always wins.
enum class Metric : std::uint8_t {
  kEuclidean,
  kManhattan,
  kChebyshev,
  kCosine,
  kDot,
  kCorrelation
};

}  // namespace somforge
