#include "source/weighted_sums.hpp"

#include <algorithm>
#include <vector>

#include "data/weighted_block.hpp"
#include "runtime/parallel.hpp"

namespace somforge {

// Units are partitioned among tasks, and each unit's rows are added in row order.
void add_weighted_rows(const Rows& rows, const Index* units, Statistics& statistics,
                       const Execution& execution) {
  statistics.expect_missing_values();
  const Index feature_count = rows.features;
  const Index unit_count = std::ssize(statistics.counts);
  const Index batch_size = divide_up(Index{1} << 11, feature_count);
  const int thread_count = select_thread_count(execution, 8 * static_cast<double>(rows.stored()));
  std::vector<double> min_weights(thread_count);
  parallel_for(thread_count, thread_count, execution, [&](Index task, int /*thread*/) {
    const Index first_unit = unit_count * task / thread_count;
    const Index end_unit = unit_count * (task + 1) / thread_count;
    WeightedBlock<double> block;
    std::vector<Index> row_indices;
    double min_weight = statistics.min_value_weight;
    for (Index next = 0; next < rows.count;) {
      for (row_indices.clear(); next < rows.count && std::ssize(row_indices) < batch_size; ++next) {
        if (units[next] >= first_unit && units[next] < end_unit) row_indices.push_back(next);
      }
      block.assign(rows, row_indices);
      for (Index i = 0; i < std::ssize(row_indices); ++i) {
        const Index unit = units[row_indices[i]];
        const double row_weight = rows.weight(row_indices[i]);
        statistics.counts[unit] += row_weight;
        for (Index j = 0; j < feature_count; ++j) {
          const double weight = block.weights(i)[j];
          if (weight == 0) continue;
          min_weight = std::min(min_weight, weight);
          statistics.present[(unit * feature_count) + j] += row_weight * weight;
          statistics.sums[(unit * feature_count) + j] += row_weight * weight * block.values(i)[j];
        }
      }
    }
    min_weights[task] = min_weight;
  });
  statistics.min_value_weight = std::ranges::min(min_weights);
}

}  // namespace somforge
