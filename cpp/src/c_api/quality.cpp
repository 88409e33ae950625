// Quality measures in the C API.

#include "c_api/boundary.hpp"

using namespace somforge;
using namespace somforge::c_api;

somforge_status somforge_errors(const somforge_map* map, const somforge_rows* rows,
                                const somforge_execution* execution, double* quantization,
                                double* topographic) {
  return translate_exceptions([&] {
    require_non_null(quantization, "quantization");
    ArraySource source(to_rows(rows));
    if (topographic == nullptr) {
      *quantization = quantization_error(get_map(map), source, to_execution(execution));
      return;
    }
    const Errors result = errors(get_map(map), source, to_execution(execution));
    *quantization = result.quantization;
    *topographic = result.topographic;
  });
}
