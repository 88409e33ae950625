#pragma once

#include "somforge/train.hpp"

namespace somforge {

// Trains online without the fused kernel, so that any operation of a step can be a hook.
Trained train_online_with_hooks(const Map& start, const Rows& rows, const OnlineOptions& options,
                                const Execution& execution);

}  // namespace somforge
