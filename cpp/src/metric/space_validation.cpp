#include "metric/space_validation.hpp"

#include <cmath>

#include "runtime/error.hpp"

namespace somforge {

void check_space(const Space& space, Index feature_count) {
  const auto& scale = space.feature_scale;
  if (scale.empty()) return;
  if (std::ssize(scale) != feature_count) {
    throw_invalid_argument("feature_scale has ", scale.size(), " values, but there are ",
                           feature_count, " features");
  }
  for (Index j = 0; j < feature_count; ++j) {
    if (!std::isfinite(space.scale(j)) || space.scale(j) < 0) {
      throw_invalid_argument("feature_scale must be finite and not negative, but value ", j, " is ",
                             space.scale(j), ". Use 0 for a constant or empty column");
    }
  }
}

}  // namespace somforge
