#pragma once

#include <span>
#include <vector>

#include "data/csr_block.hpp"
#include "kernels/sparse_kernel_table.hpp"
#include "metric/active_features.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/lazy.hpp"
#include "somforge/execution.hpp"
#include "somforge/rows.hpp"
#include "somforge/space.hpp"

namespace somforge {

// A codebook packed for sparse rows, under the Euclidean, cosine or dot metric. These distances are
// functions of x.w, |x| and |w|.
template <class T>
class SparsePackedCodebook {
 public:
  // A sparse row, with the statistics that all its distances share.
  struct Row {
    std::span<const std::int32_t> columns;
    std::span<const double> values;
    double squared_length = 0;
    double max_abs = 0;
    double factor_sum = 0;    // sum |x| scale^2, which bounds the products in compute_scores.
    Index missing_count = 0;  // Counts only active features.
  };

  // One thread's block of rows, and their scores.
  struct Block {
    CsrBlock<double> entries;
    std::vector<Row> rows;
    Buffer<T> factors;
    Buffer<T> scores;
    Buffer<T> lane_minima;
  };

  // `codebook` has element type T and must outlive this object.
  SparsePackedCodebook(const Rows& codebook, const Space& space, const Execution& execution);

  void load_block(const Rows& rows, Block& block) const;
  void compute_scores(Block& block) const;
  // Replaces `out` with a superset of the k nearest units of a scored row, including all ties.
  void list_candidates(const Block& block, Index row, Index k, std::vector<Index>& out) const;

  // Returns whether the products of the row with the units fit in float64.
  [[nodiscard]] bool is_in_range(const Row& row) const;
  // Returns whether the row has a distance to the units.
  [[nodiscard]] bool has_defined_distance(const Row& row) const;
  [[nodiscard]] double compute_distance(const Row& row, Index unit) const;

 private:
  // The unevaluated sum high + low, which has twice the precision of a double.
  struct CompensatedSum {
    double high = 0;
    double low = 0;

    void add(double term);
  };

  // Returns the squared Euclidean distance, for a row and a unit that share a large component.
  [[nodiscard]] double compute_compensated_squared_distance(const Row& row, Index unit) const;

  [[nodiscard]] double bound_score_error(const Row& row) const;
  template <class Term>
  double sum_over_features(const Row& row, Index unit, Term term) const;

  const T* codebook_;
  Index unit_count_;
  Index feature_count_;
  Index padded_unit_count_;
  Metric metric_;
  ActiveFeatures active_features_;
  Buffer<double> squared_scales_;  // 0 for a feature that is NaN in the codebook.

  Buffer<T> packed_;
  Buffer<double> squared_lengths_;
  Lazy<std::vector<CompensatedSum>> compensated_squared_lengths_;
  Buffer<T> bias_;
  Buffer<T> factor_;
  double max_abs_value_ = 0;
  double max_length_ = 0;
  double max_factor_ = 0;
  bool is_in_range_ = true;
};

}  // namespace somforge
