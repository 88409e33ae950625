#pragma once

#include <span>

#include "metric/distance_evaluator.hpp"
#include "metric/hook_invocation.hpp"
#include "somforge/map.hpp"

namespace somforge {

// Returns the precision that a MutableCodebook needs for this map and these rows. Hooks require
// float64.
Precision select_mutable_precision(const Map& initial_map, const Rows& rows);

// A codebook that is updated between searches. It uses the map's distance, winner and adapt_vector
// hooks where they are set, and the kernels otherwise.
template <class T>
class MutableCodebook {
 public:
  // T must match select_mutable_precision(). `initial_map` must outlive this object. `is_complete`
  // asserts that no row has a missing value.
  MutableCodebook(const Map& initial_map, bool is_complete);

  // Writes the k <= kMaxTopK nearest units of x, nearest first, and their distances if `distances`
  // is not null. Returns false and writes nothing if x has no winner. `row` is the row index for
  // error messages.
  bool find_winners(const T* x, Index row, Index k, Index* units, double* distances);

  // Moves a unit towards x, or away from it if `amount` is negative.
  void adapt_unit(Index unit, const T* x, double amount);
  // Moves each unit toward x by amounts[unit].
  void adapt_all_units(const T* x, const T* amounts);
  // Applies the adapt_vector hook, or the metric's update rule, to any vector `w`.
  void adapt_vector(T* w, const T* x, double amount) const;

  // (units, features). After writing to it, call validate_hook_update().
  [[nodiscard]] const std::shared_ptr<T>& values() const { return values_; }
  // Throws, naming `hook`, if the codebook contains an invalid value.
  void validate_hook_update(const char* hook);

  // Returns the current codebook as a Map with the precision of `initial_map`.
  [[nodiscard]] Map to_map() const;

 private:
  [[nodiscard]] T* get_unit(Index unit) const { return values_.get() + (unit * feature_count_); }
  void find_winners_with_hooks(const T* x, Index row, Index k, Index* units, double* distances);
  void find_winners_with_kernels(const T* x, Index row, Index k, Index* units, double* distances);
  void check_units(Index first, Index count, const char* hook) const;
  void copy_to_block(Index unit);

  const Map& initial_map_;
  const Hooks& hooks_;
  Index unit_count_;
  Index feature_count_;
  std::shared_ptr<T> values_;
  std::vector<bool> is_missing_column_;  // True for the columns that are all NaN.
  DistanceEvaluator<T> evaluator_;
  kernels::DistanceParameters<T> distance_parameters_;
  // A packed copy for faster search, maintained only while units are updated one at a time.
  Buffer<T> blocks_;
  std::vector<std::int32_t> unit_indices_;
  Buffer<T> kernel_distances_;
  Codebook scaled_codebook_;  // Passed to the distance and winner hooks.
  std::vector<double> scaled_row_;
  std::vector<std::pair<double, Index>> ranked_;
};

}  // namespace somforge
