#pragma once

// Lengths between units, and how a map's distances relate to lengths.

#include <array>
#include <span>
#include <vector>

#include "somforge/map.hpp"

namespace somforge {

using UnitPair = std::array<Index, 2>;

enum class DistanceKind : std::uint8_t {
  kLength,  // Euclidean, Manhattan and Chebyshev.
  kChord,   // Half the squared length between normalized vectors: cosine and correlation.
  kScore,   // Any real number, where the smallest wins: dot and distance hooks.
};

DistanceKind get_distance_kind(const Space& space);

// Converts a distance of kind kLength or kChord to a length.
double compute_length(DistanceKind kind, double distance);

// Returns the length between the units of each pair, which is Euclidean for a map of kind kScore.
// `pairs` must be sorted by their first unit.
std::vector<double> measure_unit_pairs(const Map& map, std::span<const UnitPair> pairs,
                                       const Execution& execution);

}  // namespace somforge
