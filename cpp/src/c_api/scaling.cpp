// Feature scaling in the C API.

#include <algorithm>

#include "c_api/boundary.hpp"

using namespace somforge;
using namespace somforge::c_api;

somforge_status somforge_compute_feature_scale(const somforge_rows* rows, int scaling,
                                               const somforge_execution* execution,
                                               double* feature_scale) {
  return translate_exceptions([&] {
    require_non_null(feature_scale, "feature_scale");
    ArraySource source(to_rows(rows));
    const FeatureScaling method = to_enum(scaling, FeatureScaling::kRobust, "scaling");
    std::ranges::copy(compute_feature_scale(source, method, to_execution(execution)),
                      feature_scale);
  });
}
