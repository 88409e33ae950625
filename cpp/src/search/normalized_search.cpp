// The search for metrics that do not change when a row or a unit is normalized. It normalizes both
// in float64, so that no square can overflow or underflow.

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/active_features.hpp"
#include "metric/update_rule.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"

namespace somforge {
namespace {

template <class T>
class NormalizedSearch final : public Search {
 public:
  NormalizedSearch(const Rows& codebook, const Space& space)
      : space_(space),
        unit_count_(codebook.count),
        feature_count_(codebook.features),
        active_features_(with_precision(
            codebook.precision(),
            [&]<class U>(U) {
              return ActiveFeatures(space, static_cast<const U*>(codebook.values), feature_count_);
            })),
        codebook_(unit_count_ * feature_count_),
        incomplete_space_{.metric = space.metric} {
    for (Index j = 0; j < feature_count_; ++j)
      incomplete_space_.feature_scale.push_back(active_features_.contains(j) ? 1 : 0);
    Buffer<double> unit(feature_count_);
    for (Index i = 0; i < unit_count_; ++i) {
      copy_rows(codebook.slice(i, 1), unit.data());
      normalize_vector(unit.data(), &codebook_[i * feature_count_]);
    }
  }

  void prepare_index(Index row_count, const Execution& execution) const override {
    get_search(true).prepare_index(row_count, execution);
  }

  void find_winners(const Rows& rows, Index k, Index* units, double* distances,
                    const Execution& execution) const override {
    prepare_index(rows.count, execution);
    for_each_run(rows, unit_count_, execution,
                 [&](const Search& search, const Rows& run, Index first) {
                   search.find_winners(run, k, units + (first * k),
                                       distances != nullptr ? distances + (first * k) : nullptr,
                                       {.threads = 1});
                 });
  }

  void compute_distances(const Rows& rows, double* out, const Execution& execution) const override {
    for_each_run(rows, 8 * unit_count_, execution,
                 [&](const Search& search, const Rows& run, Index first) {
                   search.compute_distances(run, out + (first * unit_count_), {.threads = 1});
                 });
  }

  void compute_distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                            const Execution& execution) const override {
    for_each_run(rows, 8 * per_row, execution,
                 [&](const Search& search, const Rows& run, Index first) {
                   search.compute_distances_to(run, units + (first * per_row), per_row,
                                               out + (first * per_row), {.threads = 1});
                 });
  }

 private:
  // Writes the scaled and, if the metric requires it, centered vector to `out`, with 0 in inactive
  // features, multiplied by the power of two that brings its largest value into [1, 2). Overwrites
  // `values`. Returns whether no active value is missing.
  bool normalize_vector(double* values, T* out) const {
    const bool is_complete = active_features_.count_present(values) == active_features_.count();
    for (Index j = 0; j < feature_count_; ++j)
      values[j] = active_features_.contains(j) ? values[j] : NAN;
    rescale_to_unit_exponent(values);
    if (!space_.feature_scale.empty()) {
      for (Index j = 0; j < feature_count_; ++j) values[j] *= space_.feature_scale[j];
      rescale_to_unit_exponent(values);
    }
    if (centers_rows(space_)) {
      center_vector(incomplete_space_, values, values, feature_count_);
      rescale_to_unit_exponent(values);
    }
    for (Index j = 0; j < feature_count_; ++j)
      out[j] = active_features_.contains(j) ? static_cast<T>(values[j]) : 0;
    return is_complete;
  }

  void rescale_to_unit_exponent(double* values) const {
    const double max_abs = get_kernels<double>().scan_values(values, feature_count_).max_abs;
    if (max_abs == 0) return;
    // Two factors, because 2^-exponent overflows for a subnormal max_abs.
    const int exponent = std::ilogb(max_abs);
    const double first = std::ldexp(1.0, -exponent / 2);
    const double second = std::ldexp(1.0, (exponent / 2) - exponent);
    for (Index j = 0; j < feature_count_; ++j) values[j] = values[j] * first * second;
  }

  [[nodiscard]] const Search& get_search(bool is_complete) const {
    return (is_complete ? complete_search_ : incomplete_search_).get([&] {
      const Rows codebook = Rows::of(codebook_.data(), unit_count_, feature_count_);
      return make_kernel_search(codebook, is_complete ? complete_space_ : incomplete_space_,
                                codebook.precision());
    });
  }

  // Calls function(search, normalized rows, index of the first) for each run of consecutive rows
  // that are all complete or all incomplete. A row costs about `product_count` dot products.
  template <class Function>
  void for_each_run(const Rows& rows, Index product_count, const Execution& execution,
                    Function function) const {
    const Index cycles_per_row = feature_count_ * ((product_count / 32) + 8);
    const int thread_count = select_thread_count(
        execution, static_cast<double>(cycles_per_row) * static_cast<double>(rows.count));
    const Index max_block_rows =
        std::min({(Index{1} << 23) / cycles_per_row, (Index{1} << 17) / feature_count_,
                  divide_up(rows.count, thread_count), Index{960}});
    const Index block_rows = max_block_rows < kernels::kTileRows
                                 ? std::max<Index>(max_block_rows, 1)
                                 : round_up(max_block_rows, kernels::kTileRows);
    parallel_for(
        divide_up(rows.count, block_rows), thread_count, execution,
        [&](Index task, int /*thread*/) {
          const Rows block = rows.slice(task * block_rows, block_rows);
          Buffer<double> values(block.count * feature_count_);
          copy_rows(block, values.data());
          check_values(values.data(), block.count, feature_count_, block.first_row);
          Buffer<T> normalized(values.size());
          std::vector<bool> complete(block.count);
          for (Index row = 0; row < block.count; ++row)
            complete[row] =
                normalize_vector(&values[row * feature_count_], &normalized[row * feature_count_]);
          for (Index first = 0, end = 0; first < block.count; first = end) {
            while (end < block.count && complete[end] == complete[first]) ++end;
            function(get_search(complete[first]),
                     Rows::of(&normalized[first * feature_count_], end - first, feature_count_),
                     (task * block_rows) + first);
          }
        });
  }

  const Space& space_;
  Index unit_count_;
  Index feature_count_;
  ActiveFeatures active_features_;
  Buffer<T> codebook_;
  // For complete normalized rows, every such metric equals the cosine distance, which has filters.
  Space complete_space_{.metric = Metric::kCosine};
  Space incomplete_space_;
  Lazy<Search> complete_search_;
  Lazy<Search> incomplete_search_;
};

}  // namespace

std::unique_ptr<Search> make_normalized_search(const Rows& codebook, const Space& space,
                                               Precision precision) {
  return with_precision(precision, [&]<class T>(T) -> std::unique_ptr<Search> {
    return std::make_unique<NormalizedSearch<T>>(codebook, space);
  });
}

}  // namespace somforge
