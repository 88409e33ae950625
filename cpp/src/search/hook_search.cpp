// The search for a map with a distance or winner hook.

#include <algorithm>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/distance_evaluator.hpp"
#include "metric/hook_invocation.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"

namespace somforge {
namespace {

class HookSearch final : public Search {
 public:
  HookSearch(const Rows& codebook, const Space& space)
      : space_(space),
        codebook_(copy_codebook(codebook)),
        evaluator_(space_, codebook_.values.get(), codebook.count, codebook.features) {
    double* values = codebook_.values.get();
    apply_scale(space_, {values, static_cast<std::size_t>(codebook.count * codebook.features)},
                values);
    if (!space_.hooks.distance)
      metric_search_ = make_dense_search(codebook, space_, Precision::kFloat64);
  }

  void find_winners(const Rows& rows, Index k, Index* units, double* distances,
                    const Execution& execution) const override {
    std::fill_n(units, rows.count * k, kNoUnit);
    if (distances != nullptr) std::fill_n(distances, rows.count * k, NAN);
    for_each_row(rows, codebook_.units, execution,
                 [&](const HookQuery& row, Index offset, Workspace& workspace) {
                   const std::span row_units(units + (offset * k), k);
                   double* out = distances != nullptr ? distances + (offset * k) : nullptr;
                   row.find_winners(row_units, out, workspace.ranked);
                   if (metric_search_ && out != nullptr)
                     metric_search_->compute_distances_to(workspace.unscaled, row_units.data(), k,
                                                          out, {});
                 });
  }

  void compute_distances(const Rows& rows, double* out, const Execution& execution) const override {
    const Index unit_count = codebook_.units;
    std::fill_n(out, rows.count * unit_count, NAN);
    for_each_row(rows, unit_count, execution,
                 [&](const HookQuery& row, Index offset, Workspace& workspace) {
                   if (metric_search_)
                     return metric_search_->compute_distances(workspace.unscaled,
                                                              out + (offset * unit_count), {});
                   for (Index unit = 0; unit < unit_count; ++unit)
                     out[(offset * unit_count) + unit] = row.compute_distance(unit);
                 });
  }

  void compute_distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                            const Execution& execution) const override {
    std::fill_n(out, rows.count * per_row, NAN);
    for_each_row(rows, per_row, execution,
                 [&](const HookQuery& row, Index offset, Workspace& workspace) {
                   const Index first = offset * per_row;
                   if (metric_search_)
                     return metric_search_->compute_distances_to(workspace.unscaled, units + first,
                                                                 per_row, out + first, {});
                   for (Index i = first; i < first + per_row; ++i) {
                     if (units[i] != kNoUnit) out[i] = row.compute_distance(units[i]);
                   }
                 });
  }

 private:
  struct Workspace {
    Buffer<double> values;  // The row, followed by the scaled row.
    Rows unscaled;
    std::vector<std::pair<double, Index>> ranked;
  };

  // Skips rows that have no winner. The cost of a hook is unknown, so tasks are short.
  template <class Function>
  void for_each_row(const Rows& rows, Index calls_per_row, const Execution& execution,
                    Function function) const {
    const Index feature_count = codebook_.features;
    const auto cycles = static_cast<double>(rows.count * calls_per_row * (feature_count + 20));
    const int thread_count = select_thread_count(execution, space_.hooks.thread_safe ? cycles : 0);
    const Index block = divide_up(256, std::max<Index>(calls_per_row, 1));
    std::vector<Workspace> workspaces(thread_count);
    parallel_for(
        divide_up(rows.count, block), thread_count, execution, [&](Index task, int thread) {
          Workspace& workspace = workspaces[thread];
          workspace.values.resize(2 * feature_count);
          double* const x = workspace.values.data();
          double* const scaled = space_.feature_scale.empty() ? x : x + feature_count;
          workspace.unscaled = Rows::of(x, 1, feature_count);
          for (Index offset = task * block; offset < std::min(rows.count, (task + 1) * block);
               ++offset) {
            const Index row_index = workspace.unscaled.first_row = rows.first_row + offset;
            copy_rows(rows.slice(offset, 1), x);
            check_values(x, 1, feature_count, row_index);
            const std::span<const double> row(x, feature_count);
            if (metric_search_ ? !evaluator_.has_defined_distance(x)
                               : !evaluator_.has_active_value(x))
              continue;
            apply_scale(space_, row, scaled);
            function({space_.hooks, codebook_, {scaled, row.size()}, row_index}, offset, workspace);
          }
        });
  }

  const Space& space_;
  Codebook codebook_;  // Scaled.
  DistanceEvaluator<double> evaluator_;
  std::unique_ptr<Search> metric_search_;  // Computes the distances if there is no distance hook.
};

}  // namespace

std::unique_ptr<Search> make_hook_search(const Rows& codebook, const Space& space) {
  return std::make_unique<HookSearch>(codebook, space);
}

}  // namespace somforge
