#pragma once

#include <vector>

#include "somforge/map.hpp"

namespace somforge {

// The probability of each unit given an incomplete row, with the map as a Gaussian mixture:
//
//   P(u) ~ prior_u exp(-p (d_u^2 - d_1^2) / (2 s)),  s = min((2 p d_1^2 + 120 E) / (p + 3), 2 V)
//
// The row has p values, d_u is its distance to unit u and d_1 the least of them. E is the mean
// squared distance from a unit to the nearest other unit, and V is the variance of the units. A few
// values match some unit by chance, so s is then large and the probabilities approach the prior.
class UnitPosterior {
 public:
  // `map` must have statistics, whose hits are the prior, and must outlive this object.
  UnitPosterior(const Map& map, const Execution& execution);

  // Replaces a row's distance to each unit by its probability. Negligible ones are exactly 0.
  void convert_distances(double* distances, Index value_count) const;

 private:
  const Space& space_;
  std::vector<double> prior_;
  // Lengths are divided by this, so that their squares cannot overflow.
  double length_scale_ = 0;
  double squared_spacing_ = 0;
  double variance_ = 0;
};

}  // namespace somforge
