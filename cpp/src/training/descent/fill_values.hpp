#pragma once

#include <optional>
#include <vector>

#include "somforge/source.hpp"

namespace somforge {

// Fill values, such as -9999, which training treats as missing. A fill value is a column's minimum
// or maximum that occurs in a minority of the rows and is far outside the range of the other
// values.
class FillValues {
 public:
  // Returns nothing if `rows` is sparse, or if so few rows have a fill value that they can be
  // treated as outliers. `rows` is a random sample of the data that `data` summarizes.
  static std::optional<FillValues> detect_fill_values(const Rows& rows, const Summary& data,
                                                      const Space& space);

  // Returns a copy of `sample` with NaN for each fill value.
  [[nodiscard]] Sample mask_fill_values(const Sample& sample) const;

 private:
  // Per feature, or NaN where the minimum or the maximum is a regular value.
  std::vector<double> low_;
  std::vector<double> high_;
};

}  // namespace somforge
