// The search for sparse rows: scores all units in the codebook's precision, then computes the exact
// distances of the candidates in float64.

#include <algorithm>
#include <cmath>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"
#include "search/sparse_packed_codebook.hpp"

namespace somforge {
namespace {

template <class T>
class SparseSearch final : public Search {
 public:
  SparseSearch(const Rows& codebook, const Space& space)
      : codebook_(codebook), space_(space), unit_count_(codebook.count) {}

  void find_winners(const Rows& rows, Index k, Index* units, double* distances,
                    const Execution& execution) const override {
    const auto rank_row = [&](const SparsePackedCodebook<T>& packed, Workspace& workspace,
                              Index first, Index row) {
      const Row& x = workspace.block.rows[row];
      const Index offset = (first + row) * k;
      double* out = distances != nullptr ? distances + offset : nullptr;
      if (row == 0) packed.compute_scores(workspace.block);
      if (!packed.is_in_range(x)) {
        get_dense_search().find_winners(rows.slice(first + row, 1), k, units + offset, out,
                                        {.threads = 1});
        return;
      }
      if (!packed.has_defined_distance(x)) {
        std::fill_n(units + offset, k, kNoUnit);
        if (out != nullptr) std::fill_n(out, k, NAN);
        return;
      }
      packed.list_candidates(workspace.block, row, k, workspace.candidates);
      if (out == nullptr && workspace.candidates.size() == 1) {
        units[offset] = workspace.candidates[0];
        return;
      }
      auto& ranked = workspace.ranked;
      ranked.clear();
      for (const Index unit : workspace.candidates)
        ranked.emplace_back(packed.compute_distance(x, unit), unit);
      std::partial_sort(ranked.begin(), ranked.begin() + k, ranked.end());
      for (Index i = 0; i < k; ++i) {
        units[offset + i] = ranked[i].second;
        if (out != nullptr) out[i] = ranked[i].first;
      }
    };
    for_each_row(rows, (unit_count_ / 8) + (4 * k), execution, rank_row);
  }

  void compute_distances(const Rows& rows, double* out, const Execution& execution) const override {
    const auto compute_row_distances = [&](const SparsePackedCodebook<T>& packed,
                                           Workspace& workspace, Index first, Index row) {
      const Row& x = workspace.block.rows[row];
      double* row_distances = out + ((first + row) * unit_count_);
      if (!packed.is_in_range(x)) {
        get_dense_search().compute_distances(rows.slice(first + row, 1), row_distances,
                                             {.threads = 1});
        return;
      }
      for (Index unit = 0; unit < unit_count_; ++unit)
        row_distances[unit] =
            packed.has_defined_distance(x) ? packed.compute_distance(x, unit) : NAN;
    };
    for_each_row(rows, 4 * unit_count_, execution, compute_row_distances);
  }

  void compute_distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                            const Execution& execution) const override {
    const auto compute_row_distances = [&](const SparsePackedCodebook<T>& packed,
                                           Workspace& workspace, Index first, Index row) {
      const Row& x = workspace.block.rows[row];
      const Index offset = (first + row) * per_row;
      if (!packed.is_in_range(x)) {
        get_dense_search().compute_distances_to(rows.slice(first + row, 1), units + offset, per_row,
                                                out + offset, {.threads = 1});
        return;
      }
      for (Index i = offset; i < offset + per_row; ++i)
        out[i] = units[i] != kNoUnit && packed.has_defined_distance(x)
                     ? packed.compute_distance(x, units[i])
                     : NAN;
    };
    for_each_row(rows, 4 * per_row, execution, compute_row_distances);
  }

 private:
  using Row = typename SparsePackedCodebook<T>::Row;

  struct Workspace {
    typename SparsePackedCodebook<T>::Block block;
    std::vector<Index> candidates;
    std::vector<std::pair<double, Index>> ranked;
  };

  // Calls function(packed, workspace, index of the block's first row, row index in the block).
  template <class Function>
  void for_each_row(const Rows& rows, Index cycles_per_value, const Execution& execution,
                    Function function) const {
    const SparsePackedCodebook<T>& packed = packed_.get(
        [&] { return std::make_unique<SparsePackedCodebook<T>>(codebook_, space_, execution); });
    const Index cycles_per_row = (rows.stored_per_row() + 4) * (cycles_per_value + 8);
    const int thread_count = select_thread_count(
        execution, static_cast<double>(cycles_per_row) * static_cast<double>(rows.count));
    // A block's scores fit in cache, and a block takes at most a few milliseconds.
    const Index max_block_rows =
        std::min((Index{1} << 17) / unit_count_, (Index{1} << 23) / cycles_per_row);
    const Index block_size =
        std::clamp<Index>(std::min(max_block_rows, divide_up(rows.count, thread_count)), 1, 256);
    std::vector<Workspace> workspaces(thread_count);
    parallel_for(divide_up(rows.count, block_size), thread_count, execution,
                 [&](Index task, int thread) {
                   const Rows block = rows.slice(task * block_size, block_size);
                   packed.load_block(block, workspaces[thread].block);
                   for (Index row = 0; row < block.count; ++row)
                     function(packed, workspaces[thread], task * block_size, row);
                 });
  }

  // Handles rows whose squares do not fit in float64, because the dense search rescales them.
  [[nodiscard]] const Search& get_dense_search() const {
    return dense_search_.get(
        [&] { return make_dense_search(codebook_, space_, Precision::kFloat64); });
  }

  Rows codebook_;
  const Space& space_;
  Index unit_count_;
  Lazy<SparsePackedCodebook<T>> packed_;
  Lazy<Search> dense_search_;
};

}  // namespace

std::unique_ptr<Search> make_sparse_search(const Rows& codebook, const Space& space) {
  return with_precision(codebook.precision(), [&]<class T>(T) -> std::unique_ptr<Search> {
    return std::make_unique<SparseSearch<T>>(codebook, space);
  });
}

}  // namespace somforge
