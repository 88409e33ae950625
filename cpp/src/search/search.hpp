#pragma once

#include <memory>

#include "somforge/execution.hpp"
#include "somforge/rows.hpp"
#include "somforge/space.hpp"

namespace somforge {

// Nearest-unit queries against one codebook. The methods correspond to those of Map, which
// validates their arguments, and are thread-safe.
class Search {
 public:
  Search() = default;
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  virtual ~Search() = default;

  // Builds the index for `row_count` rows, which may then arrive in several calls.
  virtual void prepare_index(Index /*row_count*/, const Execution& /*execution*/) const {}
  virtual void find_winners(const Rows& rows, Index k, Index* units, double* distances,
                            const Execution& execution) const = 0;
  virtual void compute_distances(const Rows& rows, double* out,
                                 const Execution& execution) const = 0;
  virtual void compute_distances_to(const Rows& rows, const Index* units, Index per_row,
                                    double* out, const Execution& execution) const = 0;
};

// For dense rows and the built-in metrics. `codebook` and `space` must outlive the search.
// `grid_cols` is the width of the grid, which affects only the speed.
std::unique_ptr<Search> make_dense_search(const Rows& codebook, const Space& space,
                                          Precision precision, Index grid_cols = 1);

// The two implementations of make_dense_search. The first passes rows to the kernels as they are.
// The second requires a metric with a normalization, and applies it first.
std::unique_ptr<Search> make_kernel_search(const Rows& codebook, const Space& space,
                                           Precision precision, Index grid_cols = 1);
std::unique_ptr<Search> make_normalized_search(const Rows& codebook, const Space& space,
                                               Precision precision);

// For a space with a distance or winner hook. `codebook` and `space` must outlive the search.
std::unique_ptr<Search> make_hook_search(const Rows& codebook, const Space& space);

// For sparse rows, under the Euclidean, cosine or dot metric.
std::unique_ptr<Search> make_sparse_search(const Rows& codebook, const Space& space);

// For rows with value weights, on a grid of `col_count` columns. Rows whose weights are all 0 or 1
// go to `unweighted_search`. The three references must outlive the search.
std::unique_ptr<Search> make_weighted_search(const Rows& codebook, const Space& space,
                                             Index col_count, Precision precision,
                                             const Search& unweighted_search);

}  // namespace somforge
