#include "training/centroid_update.hpp"

#include <algorithm>

#include "data/validation.hpp"
#include "metric/update_rule.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {

Map prepare_centroid_training(const Map& start, const Source& source, const char* trainer) {
  check_feature_count(start.codebook(), source.features());
  if (const MetricTraits traits = get_metric_traits(start.space().metric);
      !traits.has_mean_centroid) {
    throw_invalid_argument(trainer, " moves units to means, which are not the centroids of the ",
                           traits.name, " metric: use train_online");
  }
  return start.widened(source.precision());
}

Map update_centroids(const Map& map, const Statistics& statistics, const Execution& execution) {
  if (statistics.totals.weight == 0) throw_empty_data();
  // A stream's precision is known only after a pass.
  if (statistics.precision > map.precision())
    return update_centroids(map.widened(statistics.precision), statistics, execution);
  const double min_weight = 1e-12 * statistics.totals.weight;
  const Index unit_count = map.units();
  const Index feature_count = map.features();
  return with_precision(map.precision(), [&]<class T>(T) {
    Buffer<T> codebook(unit_count * feature_count);
    const auto update_unit = [&](Index unit) {
      const T* previous = static_cast<const T*>(map.codebook().values) + (unit * feature_count);
      const double* sums = &statistics.sums[unit * feature_count];
      const double count = statistics.counts[unit];
      T* out = &codebook[unit * feature_count];
      if (count < min_weight) {
        std::copy_n(previous, feature_count, out);
        return;
      }
      // previous * 0 propagates the NaN of a column that is missing from the codebook.
      if (statistics.present.empty()) {
        for (Index j = 0; j < feature_count; ++j)
          out[j] = static_cast<T>(sums[j] / count) + (previous[j] * 0);
      } else {
        const double* present = &statistics.present[unit * feature_count];
        for (Index j = 0; j < feature_count; ++j) {
          out[j] = present[j] < min_weight * statistics.min_value_weight
                       ? previous[j]
                       : static_cast<T>(sums[j] / present[j]) + (previous[j] * 0);
        }
      }
      finalize_centroid(map.space(), out, feature_count);
    };
    for_each_index(unit_count, static_cast<double>(2 * feature_count), execution, update_unit);
    return map.with_codebook(Rows::of(codebook.data(), unit_count, feature_count));
  });
}

}  // namespace somforge
