#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "search/lower_bound_filter.hpp"

namespace somforge {

using FilterList = std::vector<std::unique_ptr<LowerBoundFilter>>;

// The filters that an index contains besides the product filter.
enum class IndexLevel : std::uint8_t {
  kNone,
  kInt8,           // The int8 filter, which is cheap to build and needs no structure in the data.
  kPrincipalAxes,  // Also the box or projection filter.
};

// The cost model of a search: decides when to build an index, and which of its filters each tile
// uses. Its decisions change the speed of a search and never its result. use_search_route overrides
// them.
class FilterSelector {
 public:
  static constexpr int kBruteForce = -1;

  // One thread's state during one call.
  struct ThreadState {
    // Per filter, a moving average of the cycles per row, including the exact distances.
    std::array<float, 2> costs{};
    float min_cost = 0;  // Over `costs` and brute force, at the previous tile.
    int previous_filter = kBruteForce;
  };

  struct Selection {
    int filter;     // An index into the FilterList, or kBruteForce.
    bool is_trial;  // The previous tile used another filter, so this one may be aborted.
  };

  // `value_bytes` is the size of a codebook element.
  FilterSelector(Index unit_count, Index feature_count, Index value_bytes)
      : unit_count_(unit_count), feature_count_(feature_count), value_bytes_(value_bytes) {}

  // Returns the approximate cycles per row of the product filter.
  [[nodiscard]] double estimate_brute_force_cycles() const;
  // Returns whether any filter is faster than exact distances to all units, for this many rows.
  [[nodiscard]] bool should_filter(Index row_count) const;
  // Adds `row_count` to the rows searched, and returns the highest level that they amortize.
  [[nodiscard]] IndexLevel select_index_level(Index row_count, bool is_dot_metric) const;
  // Returns whether `row_count` rows amortize a feature box filter.
  [[nodiscard]] bool should_build_feature_boxes(Index row_count) const;
  [[nodiscard]] bool supports_int8_filter() const;
  // Returns whether an int8 filter could be faster than `alternative`.
  [[nodiscard]] bool should_add_int8_filter(const LowerBoundFilter& alternative) const;

  Selection select_filter(const FilterList& filters, Index k, ThreadState& state) const;
  // Returns whether evaluating this many (row, group) pairs per row costs more than restarting with
  // brute force.
  [[nodiscard]] bool should_abort_trial(Index k, double pairs_per_row) const;
  void record_cost(const FilterList& filters, Selection selection, double pairs_per_row,
                   ThreadState& state) const;

 private:
  [[nodiscard]] double estimate_int8_cycles() const;
  // The product filter also leaves exact distances to compute, for each unit after the first.
  [[nodiscard]] double estimate_brute_force_top_k_cycles(Index k) const;

  [[nodiscard]] double estimate_exact_cycles(double pairs_per_row) const;

  Index unit_count_;
  Index feature_count_;
  Index value_bytes_;
  mutable std::atomic<Index> searched_row_count_ = 0;
  // The initial ThreadState::costs, as bits: Clang would call libatomic for an atomic array.
  mutable std::atomic<std::uint64_t> initial_costs_{};
};

}  // namespace somforge
