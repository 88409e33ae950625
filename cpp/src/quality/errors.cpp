#include "data/validation.hpp"
#include "somforge/measures.hpp"

namespace somforge {
namespace {

Errors compute_mean_errors(const Map& map, Source& source, bool include_topographic_error,
                           const Execution& execution) {
  const Totals totals = source.pass(map, {.topology = include_topographic_error}, execution).totals;
  if (totals.weight == 0) throw_empty_data();
  return {totals.distance / totals.weight, totals.topographic_errors / totals.weight};
}

}  // namespace

double quantization_error(const Map& map, Source& source, const Execution& execution) {
  return compute_mean_errors(map, source, false, execution).quantization;
}

Errors errors(const Map& map, Source& source, const Execution& execution) {
  return compute_mean_errors(map, source, true, execution);
}

}  // namespace somforge
