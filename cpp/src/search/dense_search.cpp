#include <algorithm>
#include <numeric>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/update_rule.hpp"
#include "runtime/parallel.hpp"
#include "search/codebook_index.hpp"
#include "search/search.hpp"

namespace somforge {
namespace {

using kernels::kMaxTopK;
using kernels::kTileRows;

// Multiplying a unit by a power of two changes neither its cosine nor the rounding. Units whose
// squares could underflow relative to the largest unit are scaled up, in `copy`.
template <class T>
const T* rescale_short_units(const T* codebook, Index unit_count, Index feature_count,
                             Buffer<T>& copy) {
  std::vector<double> max_abs(unit_count);
  for (Index unit = 0; unit < unit_count; ++unit)
    max_abs[unit] =
        get_kernels<T>().scan_values(codebook + (unit * feature_count), feature_count).max_abs;
  const double codebook_max_abs = std::ranges::max(max_abs);
  for (Index unit = 0; unit < unit_count; ++unit) {
    if (max_abs[unit] == 0 || max_abs[unit] >= codebook_max_abs * 0x1p-20) continue;
    if (copy.empty()) copy.assign(codebook, codebook + (unit_count * feature_count));
    const int shift = std::ilogb(codebook_max_abs) - std::ilogb(max_abs[unit]) - 1;
    for (Index i = unit * feature_count; i < (unit + 1) * feature_count; ++i)
      copy[i] = std::ldexp(copy[i], shift);
  }
  return copy.empty() ? codebook : copy.data();
}

// The hardware prefetcher stalls while a tile is searched.
void prefetch(const Rows& tile) {
  constexpr Index kCacheLineBytes = 64;
  constexpr Index kMaxBytes = 8192;
  if (!is_contiguous<float>(tile) && !is_contiguous<double>(tile)) return;
  const Index bytes = std::min(tile.count * tile.row_bytes, kMaxBytes);
  for (Index offset = 0; offset < bytes; offset += kCacheLineBytes)
    __builtin_prefetch(static_cast<const char*>(tile.values) + offset, 0, 2);
}

void write_no_winner(Index k, Index* units, double* distances) {
  std::fill_n(units, k, kNoUnit);
  if (distances != nullptr) std::fill_n(distances, k, NAN);
}

void scale_distances(double factor, Index count, double* distances) {
  for (Index i = 0; factor != 1 && i < count; ++i) distances[i] *= factor;
}

template <class T>
class DenseSearch final : public Search {
 public:
  DenseSearch(const Rows& codebook, const Space& space, Index grid_cols)
      : original_codebook_(codebook),
        space_(space),
        unit_count_(codebook.count),
        feature_count_(codebook.features),
        codebook_(get_metric_traits(space.metric).scale_degree == 0
                      ? rescale_short_units(get_contiguous_rows(codebook, converted_), unit_count_,
                                            feature_count_, converted_)
                      : get_contiguous_rows(codebook, converted_)),
        evaluator_(space, codebook_, unit_count_, feature_count_),
        index_(codebook_, unit_count_, grid_cols, evaluator_) {}

  void prepare_index(Index row_count, const Execution& execution) const override {
    index_.prepare(row_count, execution);
  }

  void find_winners(const Rows& rows, Index k, Index* units, double* distances,
                    const Execution& execution) const override {
    // Insertion into the top k costs about 25 k^2 cycles per row.
    if (k > kMaxTopK || (k > 4 && static_cast<double>(25 * k * k) > estimate_sorting_cycles(k))) {
      find_winners_by_sorting(rows, k, units, distances, execution);
      return;
    }
    index_.prepare(rows.count, execution);
    for_each_tile(rows, index_.estimate_brute_force_cycles(), execution,
                  [&](const Rows& tile, Index first, Workspace& workspace) {
                    search_tile(tile, k, units + (first * k),
                                distances != nullptr ? distances + (first * k) : nullptr,
                                workspace);
                  });
  }

  void compute_distances(const Rows& rows, double* out, const Execution& execution) const override {
    for_each_row(rows, 3 * index_.estimate_brute_force_cycles(), execution,
                 [&](const Rows& row, Index offset, Workspace& workspace) {
                   double* row_distances = out + (offset * unit_count_);
                   const RowStatus status = compute_all_distances(row, workspace);
                   if (status == RowStatus::kOk) {
                     evaluator_.finalize_distances(workspace.kernel_distances.data(), unit_count_,
                                                   row_distances);
                     scale_distances(workspace.missing_factor, unit_count_, row_distances);
                   }
                   if (status == RowStatus::kEmpty) std::fill_n(row_distances, unit_count_, NAN);
                   if (status == RowStatus::kOutOfRange)
                     get_fallback_search(row.first_row).compute_distances(row, row_distances, {});
                 });
  }

  void compute_distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                            const Execution& execution) const override {
    const kernels::UnitGroups<T> single_units{codebook_, nullptr, unit_count_, unit_count_};
    const auto cycles = static_cast<double>(per_row * ((feature_count_ / 8) + 20));
    for_each_tile(
        rows, cycles, execution, [&](const Rows& tile, Index first, Workspace& workspace) {
          const T* values = get_contiguous_rows(tile, workspace.rows);
          for (Index i = first * per_row; i < (first + tile.count) * per_row; ++i) {
            out[i] = NAN;
            if (units[i] == kNoUnit) continue;
            const Index offset = (i / per_row) - first;
            const T* row = values + (offset * feature_count_);
            const bool is_complete = check_values(row, 1, feature_count_, tile.first_row + offset);
            if (!evaluator_.has_defined_distance(row)) continue;
            T value = 0;
            get_kernels<T>().compute_distances(evaluator_.get_parameters(is_complete), single_units,
                                               row, units[i], 1, &value);
            out[i] = evaluator_.finalize_distance(value) *
                     (is_complete ? 1 : evaluator_.compute_missing_factor(row));
            if (!std::isfinite(value) || has_underflowed(value, row, units[i]))
              get_fallback_search(tile.first_row + offset)
                  .compute_distances_to(tile.slice(offset, 1), units + i, 1, out + i, {});
          }
        });
  }

 private:
  struct Workspace {
    typename CodebookIndex<T>::ThreadState thread_state;
    Buffer<T> rows;
    Buffer<T> kernel_distances;
    double missing_factor = 1;  // Of the row in kernel_distances.
    Buffer<std::int32_t> order;
  };
  enum class RowStatus : std::uint8_t { kOk, kEmpty, kOutOfRange };

  template <class Function>
  void for_each_tile(const Rows& rows, double cycles_per_row, const Execution& execution,
                     Function function) const {
    const int thread_count =
        select_thread_count(execution, cycles_per_row * static_cast<double>(rows.count));
    constexpr double kTaskCycles = 60'000;
    if (thread_count == 1 && rows.count <= kTileRows && cycles_per_row < kTaskCycles) {
      Workspace workspace;
      if (rows.count > 0) function(rows, 0, workspace);
      return;
    }
    // With a very large codebook, short tiles keep polling frequent and the load balanced.
    const Index tile_rows =
        std::clamp<Index>(static_cast<Index>(2e8 / cycles_per_row), 1, kTileRows);
    const double task_cycles =
        std::clamp(cycles_per_row * static_cast<double>(rows.count) / (64 * thread_count),
                   kTaskCycles, 16 * kTaskCycles);
    const Index task_rows =
        tile_rows * (1 + static_cast<Index>(task_cycles / cycles_per_row / kTileRows));
    std::vector<Workspace> workspaces(thread_count);
    parallel_for(divide_up(rows.count, task_rows), thread_count, execution,
                 [&](Index task, int thread) {
                   const Index end = std::min(rows.count, (task + 1) * task_rows);
                   for (Index first = task * task_rows; first < end; first += tile_rows) {
                     if (first + tile_rows < end)
                       prefetch(rows.slice(first + tile_rows, tile_rows));
                     function(rows.slice(first, tile_rows), first, workspaces[thread]);
                   }
                 });
  }

  template <class Function>
  void for_each_row(const Rows& rows, double cycles_per_row, const Execution& execution,
                    Function function) const {
    for_each_tile(rows, cycles_per_row, execution,
                  [&](const Rows& tile, Index first, Workspace& workspace) {
                    for (Index row = 0; row < tile.count; ++row)
                      function(tile.slice(row, 1), first + row, workspace);
                  });
  }

  // Returns the fallback search for a row whose distances do not fit in T. A normalized row always
  // fits.
  [[nodiscard]] const Search& get_fallback_search(Index row) const {
    const bool can_normalize = normalizes_rows(space_);
    if (std::is_same_v<T, double> && !can_normalize) throw_out_of_range(row);
    return fallback_search_.get([&] {
      return can_normalize ? make_normalized_search(original_codebook_, space_, Precision::kFloat64)
                           : make_kernel_search(original_codebook_, space_, Precision::kFloat64);
    });
  }

  [[nodiscard]] bool has_underflowed(T value, const T* row, Index unit) const {
    return evaluator_.has_underflowed(value, row, codebook_ + (unit * feature_count_));
  }

  [[nodiscard]] bool any_near_underflow(const T* values, Index count) const {
    return std::count_if(values, values + count,
                         [&](T v) { return evaluator_.is_near_underflow(v); }) > 0;
  }

  void search_tile(const Rows& tile, Index k, Index* units, double* distances,
                   Workspace& workspace) const {
    const T* values = get_contiguous_rows(tile, workspace.rows);
    const bool is_complete = check_values(values, tile.count, feature_count_, tile.first_row);
    std::array<T, kTileRows * kMaxTopK> ranked;  // NOLINT(*-member-init): an output.
    index_.search_tile({values, tile.count, k, units, ranked.data()}, is_complete,
                       workspace.thread_state);
    const Index size = tile.count * k;
    if (distances != nullptr) {
      evaluator_.finalize_distances(ranked.data(), size, distances);
      for (Index row = 0; !is_complete && row < tile.count; ++row)
        scale_distances(evaluator_.compute_missing_factor(values + (row * feature_count_)), k,
                        distances + (row * k));
    }
    // An all-missing row has distance 0, and an overflow leaves kNoUnit in the result.
    const bool may_be_empty = !evaluator_.get_parameters(is_complete).use_fast_path;
    const bool has_near_underflow = any_near_underflow(ranked.data(), size);
    if (!may_be_empty && !has_near_underflow &&
        std::reduce(units, units + size, Index{0}, std::bit_or{}) >= 0)
      return;
    for (Index row = 0; row < tile.count; ++row) {
      const Index offset = row * k;
      bool is_out_of_range = units[offset + k - 1] == kNoUnit || std::isinf(ranked[offset]);
      for (Index i = offset; has_near_underflow && !is_out_of_range && i < offset + k; ++i)
        is_out_of_range = has_underflowed(ranked[i], values + (row * feature_count_), units[i]);
      if (!is_out_of_range && !(may_be_empty && ranked[offset] == 0)) continue;
      double* out = distances != nullptr ? distances + offset : nullptr;
      if (!evaluator_.has_defined_distance(values + (row * feature_count_))) {
        write_no_winner(k, units + offset, out);
      } else if (is_out_of_range) {
        get_fallback_search(tile.first_row + row)
            .find_winners(tile.slice(row, 1), k, units + offset, out, {});
      }
    }
  }

  // Writes the kernel value of each unit to workspace.kernel_distances.
  RowStatus compute_all_distances(const Rows& row, Workspace& workspace) const {
    const T* values = get_contiguous_rows(row, workspace.rows);
    const bool is_complete = check_values(values, 1, feature_count_, row.first_row);
    if (!evaluator_.has_defined_distance(values)) return RowStatus::kEmpty;
    workspace.missing_factor = is_complete ? 1 : evaluator_.compute_missing_factor(values);
    const kernels::UnitGroups<T>& groups = index_.groups();
    workspace.kernel_distances.resize(round_up(unit_count_, kernels::kBlockUnits));
    get_kernels<T>().compute_distances(evaluator_.get_parameters(is_complete), groups, values, 0,
                                       groups.group_count, workspace.kernel_distances.data());
    bool is_out_of_range =
        !get_kernels<T>().scan_values(workspace.kernel_distances.data(), unit_count_).all_finite;
    const bool has_near_underflow =
        any_near_underflow(workspace.kernel_distances.data(), unit_count_);
    for (Index unit = 0; has_near_underflow && !is_out_of_range && unit < unit_count_; ++unit)
      is_out_of_range = has_underflowed(workspace.kernel_distances[unit], values, unit);
    return is_out_of_range ? RowStatus::kOutOfRange : RowStatus::kOk;
  }

  [[nodiscard]] double estimate_sorting_cycles(Index k) const {
    return (5 * index_.estimate_brute_force_cycles()) + static_cast<double>(unit_count_ + (50 * k));
  }

  void find_winners_by_sorting(const Rows& rows, Index k, Index* all_units, double* all_distances,
                               const Execution& execution) const {
    for_each_row(rows, estimate_sorting_cycles(k), execution,
                 [&](const Rows& row, Index offset, Workspace& workspace) {
                   Index* units = all_units + (offset * k);
                   double* distances =
                       all_distances != nullptr ? all_distances + (offset * k) : nullptr;
                   const RowStatus status = compute_all_distances(row, workspace);
                   if (status == RowStatus::kOk) sort_distances(k, units, distances, workspace);
                   if (status == RowStatus::kEmpty) write_no_winner(k, units, distances);
                   if (status == RowStatus::kOutOfRange)
                     get_fallback_search(row.first_row).find_winners(row, k, units, distances, {});
                 });
  }

  void sort_distances(Index k, Index* units, double* distances, Workspace& workspace) const {
    Buffer<T>& values = workspace.kernel_distances;
    std::fill(values.begin() + unit_count_, values.end(), NAN);
    workspace.order.resize(values.size() + kernels::kBlockUnits);
    std::int32_t* order = workspace.order.data();
    const Index count =
        get_kernels<T>().select_top_k_candidates(values.data(), unit_count_, k, order);
    std::sort(order, order + count, [&](std::int32_t a, std::int32_t b) {
      return values[a] < values[b] || (values[a] == values[b] && a < b);
    });
    std::copy_n(order, k, units);
    for (Index i = 0; distances != nullptr && i < k; ++i)
      distances[i] = evaluator_.finalize_distance(values[order[i]]) * workspace.missing_factor;
  }

  Rows original_codebook_;
  const Space& space_;
  Index unit_count_;
  Index feature_count_;
  Buffer<T> converted_;
  const T* codebook_;
  DistanceEvaluator<T> evaluator_;
  CodebookIndex<T> index_;
  Lazy<Search> fallback_search_;
};

}  // namespace

std::unique_ptr<Search> make_dense_search(const Rows& codebook, const Space& space,
                                          Precision precision, Index grid_cols) {
  return centers_rows(space) ? make_normalized_search(codebook, space, precision)
                             : make_kernel_search(codebook, space, precision, grid_cols);
}

std::unique_ptr<Search> make_kernel_search(const Rows& codebook, const Space& space,
                                           Precision precision, Index grid_cols) {
  return with_precision(precision, [&]<class T>(T) -> std::unique_ptr<Search> {
    return std::make_unique<DenseSearch<T>>(codebook, space, grid_cols);
  });
}

}  // namespace somforge
