#pragma once

#include "somforge/train.hpp"

namespace somforge {

// train_online for rows with value weights.
Trained train_online_with_value_weights(const Map& start, const Rows& rows,
                                        const OnlineOptions& options, const Execution& execution);

}  // namespace somforge
