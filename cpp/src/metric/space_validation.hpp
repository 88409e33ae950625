#pragma once

#include "somforge/space.hpp"

namespace somforge {

// Throws unless space.feature_scale is empty or holds `feature_count` finite, non-negative values.
void check_space(const Space& space, Index feature_count);

}  // namespace somforge
