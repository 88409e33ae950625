#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "metric/distance_evaluator.hpp"
#include "runtime/lazy.hpp"
#include "search/filter_selector.hpp"
#include "search/lower_bound_filter.hpp"
#include "search/packed_codebook.hpp"

namespace somforge {

// The packed layouts and filters of one codebook, each built on first use.
template <class T>
class CodebookIndex {
 public:
  // One thread's state during one call.
  struct ThreadState {
    Tile tile;
    FilterSelector::ThreadState selector;
  };

  // `codebook` and `evaluator` must outlive the index. `grid_cols` is as in make_dense_search.
  CodebookIndex(const T* codebook, Index unit_count, Index grid_cols,
                const DistanceEvaluator<T>& evaluator);

  // Returns the unit groups in index order.
  [[nodiscard]] const kernels::UnitGroups<T>& groups() const;
  [[nodiscard]] double estimate_brute_force_cycles() const {
    return selector_.estimate_brute_force_cycles();
  }

  // Builds the structures that a search of `row_count` rows needs. Call it outside parallel
  // regions.
  void prepare(Index row_count, const Execution& execution) const;
  // Finds the top k of at most kTileRows rows. `is_complete` asserts that no value is missing.
  void search_tile(const kernels::TopKQuery<T>& query, bool is_complete, ThreadState& state) const;

 private:
  struct Centering {
    Buffer<T> center;
    CenteredCodebook codebook;
  };
  // The filters that can be faster than the product filter, and the unit order that they share.
  struct PruningIndex {
    FilterList filters;
    std::unique_ptr<PackedCodebook<T>> packed;
  };

  [[nodiscard]] bool is_normalized() const { return traits_.normalization != Normalization::kNone; }
  [[nodiscard]] bool should_filter(Index row_count, bool is_complete) const;
  [[nodiscard]] const Centering& get_centering(const Execution& execution = {.threads = 1}) const;
  [[nodiscard]] const LowerBoundFilter& get_product_filter(bool is_complete) const;
  [[nodiscard]] std::unique_ptr<PruningIndex> build_pruning_index(IndexLevel level,
                                                                  const Execution& execution) const;
  [[nodiscard]] std::unique_ptr<PruningIndex> build_feature_box_index(
      const Execution& execution) const;
  // Returns false if the norm of a row is too large for float32.
  bool fill_tile(const kernels::TopKQuery<T>& query, bool is_complete, Tile& tile) const;
  // Scales the rows of a tile to length 1.
  void normalize_tile(const kernels::TopKQuery<T>& query, Tile& tile) const;
  void compute_thresholds(const LowerBoundFilter& filter, const Tile& tile, float* distances) const;
  // Returns the number of (row, group) pairs evaluated. `inspect` may modify the thresholds.
  template <class Inspect>
  Index search_with_filter(const LowerBoundFilter& filter, const kernels::UnitGroups<T>& groups,
                           const kernels::TopKQuery<T>& query, bool is_complete, Tile& tile,
                           Inspect inspect) const;
  // Returns false if the selector chose brute force or aborted a trial.
  bool try_pruned_search(const PruningIndex& index, const kernels::TopKQuery<T>& query,
                         ThreadState& state) const;

  const T* codebook_;
  Index unit_count_;
  Index grid_cols_;

  Index feature_count_;
  MetricTraits traits_;
  const DistanceEvaluator<T>& evaluator_;
  FilterSelector selector_;
  Lazy<PackedCodebook<T>> packed_;
  Lazy<Centering> centering_;
  Lazy<LowerBoundFilter> complete_product_filter_;
  Lazy<LowerBoundFilter> masked_product_filter_;
  Lazy<PruningIndex> feature_box_index_;
  Lazy<PruningIndex> int8_index_;
  Lazy<PruningIndex> principal_axes_index_;
};

}  // namespace somforge
