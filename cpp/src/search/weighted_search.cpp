// The search for rows with value weights.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "data/weighted_block.hpp"
#include "metric/weighted_distance.hpp"
#include "runtime/lazy.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"

namespace somforge {
namespace {

using kernels::kBlockUnits;
using kernels::kGroupBoxes;

// Lists the units in bands of 4 grid rows, column by column and in alternating directions. Each 16
// consecutive units then form a patch, which on a trained map has a small bounding box.
std::vector<std::int32_t> order_units_by_patch(Index unit_count, Index col_count) {
  constexpr Index kBandRows = 4;
  const Index row_count = unit_count / col_count;
  std::vector<std::int32_t> units;
  for (Index first_row = 0; first_row < row_count; first_row += kBandRows) {
    for (Index step = 0; step < col_count; ++step) {
      const Index col = first_row / kBandRows % 2 == 0 ? step : col_count - 1 - step;
      for (Index row = first_row; row < std::min(first_row + kBandRows, row_count); ++row)
        units.push_back(static_cast<std::int32_t>((row * col_count) + col));
    }
  }
  return units;
}

template <class T>
class WeightedSearch final : public Search {
 public:
  WeightedSearch(const Rows& codebook, const Space& space, Index col_count,
                 const Search& unweighted_search)
      : original_(codebook),
        space_(space),
        col_count_(col_count),
        unweighted_search_(unweighted_search),
        unit_count_(codebook.count),
        feature_count_(codebook.features),
        block_count_(divide_up(unit_count_, kBlockUnits)),
        codebook_(get_contiguous_rows(codebook, converted_codebook_)),
        evaluator_(space, codebook_, unit_count_, feature_count_),
        unit_indices_(order_units_by_patch(unit_count_, col_count)) {
    unit_indices_.resize(block_count_ * kBlockUnits, kNoUnit);
    pack_blocks();
    pack_boxes();
  }

  void find_winners(const Rows& rows, Index k, Index* units, double* distances,
                    const Execution& execution) const override {
    const auto search_block = [&](const Search& search, const Rows& block, Index first) {
      search.find_winners(block, k, units + (first * k),
                          distances != nullptr ? distances + (first * k) : nullptr, {.threads = 1});
    };
    for_each_run(rows, estimate_row_cycles(), execution, search_block, [&](const Run& run) {
      Workspace& workspace = run.workspace;
      Index* run_units = units + (run.first * k);
      workspace.distances.resize(run.count * k);
      select_top_k(run, k, run_units);
      for (Index row = 0; row < run.count; ++row) {
        double* out = distances != nullptr ? distances + ((run.first + row) * k) : nullptr;
        const T* values = &workspace.distances[row * k];
        if (run.get_factor(row) == 0) std::fill_n(run_units + (row * k), k, kNoUnit);
        if (!finalize_row(
                run, row, k, out, [&](Index i) { return values[i]; },
                [&](Index i) { return run_units[(row * k) + i]; }))
          search_block(get_float64_search(rows, run.first + row), rows.slice(run.first + row, 1),
                       run.first + row);
      }
    });
  }

  void compute_distances(const Rows& rows, double* out, const Execution& execution) const override {
    const auto search_block = [&](const Search& search, const Rows& block, Index first) {
      search.compute_distances(block, out + (first * unit_count_), {.threads = 1});
    };
    for_each_run(rows, 4 * estimate_row_cycles(), execution, search_block, [&](const Run& run) {
      for (Index row = 0; row < run.count; ++row) {
        const T* values = compute_all_distances(run, row);
        if (!finalize_row(
                run, row, unit_count_, out + ((run.first + row) * unit_count_),
                [&](Index unit) { return values[unit]; }, [](Index unit) { return unit; }))
          search_block(get_float64_search(rows, run.first + row), rows.slice(run.first + row, 1),
                       run.first + row);
      }
    });
  }

  void compute_distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                            const Execution& execution) const override {
    const auto search_block = [&](const Search& search, const Rows& block, Index first) {
      search.compute_distances_to(block, units + (first * per_row), per_row,
                                  out + (first * per_row), {.threads = 1});
    };
    const auto cycles =
        static_cast<double>((20 * feature_count_) + (per_row * (20 + feature_count_ / 8)));
    for_each_run(rows, cycles, execution, search_block, [&](const Run& run) {
      for (Index row = 0; row < run.count; ++row) {
        const Index* row_units = units + ((run.first + row) * per_row);
        const auto compute_value = [&](Index i) {
          T value = 0;
          if (row_units[i] == kNoUnit) return value;
          get_kernels<T>().compute_distances(evaluator_.get_parameters(run.get_scale(row)),
                                             {codebook_, nullptr, unit_count_, unit_count_},
                                             run.get_values(row), row_units[i], 1, &value);
          return value;
        };
        if (!finalize_row(run, row, per_row, out + ((run.first + row) * per_row), compute_value,
                          [&](Index i) { return row_units[i]; }))
          search_block(get_float64_search(rows, run.first + row), rows.slice(run.first + row, 1),
                       run.first + row);
      }
    });
  }

 private:
  struct Workspace {
    WeightedBlock<T> block;
    Buffer<T> values;  // As in `block`, but with 0 for NaN.
    Buffer<T> scales;
    Buffer<double> factors;
    Buffer<T> bounds;
    Buffer<T> distances;
    Buffer<T> block_distances;
    Buffer<T> unit_distances;
    std::vector<Index> order;
  };

  // Consecutive rows of the tile that `workspace` holds.
  struct Run {
    Workspace& workspace;
    Index feature_count;
    Index offset;  // In the tile.
    Index first;   // In the rows of the query.
    Index count;

    [[nodiscard]] const T* get_values(Index row) const {
      return &workspace.values[(offset + row) * feature_count];
    }
    [[nodiscard]] const T* get_scale(Index row) const {
      return &workspace.scales[(offset + row) * feature_count];
    }
    [[nodiscard]] double get_factor(Index row) const { return workspace.factors[offset + row]; }
  };

  // Padding lanes repeat the last unit in the order. Missing columns become 0.
  void pack_blocks() {
    blocks_.resize(block_count_ * feature_count_ * kBlockUnits);
    for (Index block = 0; block < block_count_; ++block) {
      std::array<const T*, kBlockUnits> units{};
      for (Index lane = 0; lane < kBlockUnits; ++lane) {
        const Index position = std::min((block * kBlockUnits) + lane, unit_count_ - 1);
        units[lane] = codebook_ + (unit_indices_[position] * feature_count_);
      }
      T* values = &blocks_[block * feature_count_ * kBlockUnits];
      get_kernels<T>().pack_block(units.data(), feature_count_, values);
      for (Index j = 0; j < feature_count_; ++j) {
        if (std::isnan(codebook_[j])) std::fill_n(values + (j * kBlockUnits), kBlockUnits, 0);
      }
    }
  }

  void pack_boxes() {
    const Index box_count = round_up(block_count_, kGroupBoxes);
    boxes_.resize(2 * box_count * feature_count_);
    for (Index box = 0; box < box_count; ++box) {
      const T* values = &blocks_[std::min(box, block_count_ - 1) * feature_count_ * kBlockUnits];
      T* limits =
          &boxes_[(box / kGroupBoxes * 2 * kGroupBoxes * feature_count_) + (box % kGroupBoxes)];
      for (Index j = 0; j < feature_count_; ++j, values += kBlockUnits, limits += 2 * kGroupBoxes) {
        T low = values[0];
        T high = values[0];
        for (Index lane = 1; lane < kBlockUnits; ++lane) {
          low = std::min(low, values[lane]);
          high = std::max(high, values[lane]);
        }
        limits[0] = low;
        limits[kGroupBoxes] = high;
      }
    }
  }

  [[nodiscard]] double estimate_row_cycles() const {
    return static_cast<double>(100 + (feature_count_ * (20 + block_count_)));
  }

  // Splits the rows into runs. A run whose weights are all 0 or 1 goes to search_block(search,
  // rows, first) with NaN for weight 0, which makes the two bitwise-equivalent. Other runs go to
  // work(run).
  template <class SearchBlock, class Work>
  void for_each_run(const Rows& rows, double row_cycles, const Execution& execution,
                    SearchBlock search_block, Work work) const {
    constexpr Index kMaxTileRows = 4 * kernels::kTileRows;
    const Index max_tile_rows =
        std::clamp<Index>((Index{1} << 15) / feature_count_, 16, kMaxTileRows);
    const Index tile_rows =
        std::clamp<Index>(static_cast<Index>(2e7 / row_cycles), 1, max_tile_rows);
    const int thread_count =
        select_thread_count(execution, row_cycles * static_cast<double>(rows.count));
    std::vector<Workspace> workspaces(thread_count);
    parallel_for(
        divide_up(rows.count, tile_rows), thread_count, execution, [&](Index task, int thread) {
          const Rows tile = rows.slice(task * tile_rows, tile_rows);
          Workspace& workspace = workspaces[thread];
          workspace.block.assign(tile);
          const auto is_binary = [&](Index row) {
            return std::all_of(workspace.block.weights(row), workspace.block.weights(row + 1),
                               [](double weight) { return weight == 0 || weight == 1; });
          };
          for (Index first = 0, last = 0; first < tile.count; first = last) {
            const bool is_binary_run = is_binary(first);
            for (++last; last < tile.count && is_binary(last) == is_binary_run;) ++last;
            if (is_binary_run) {
              Rows masked = Rows::of(workspace.block.values(first), last - first, feature_count_);
              masked.first_row = tile.first_row + first;
              search_block(unweighted_search_, masked, (task * tile_rows) + first);
            } else {
              prepare_rows(workspace, first, last);
              work(Run{workspace, feature_count_, first, (task * tile_rows) + first, last - first});
            }
          }
        });
  }

  void prepare_rows(Workspace& workspace, Index first, Index last) const {
    workspace.values.resize(last * feature_count_);
    workspace.scales.resize(last * feature_count_);
    workspace.factors.resize(last);
    evaluator_.compute_row_scales(workspace.block.weights(first), last - first,
                                  &workspace.scales[first * feature_count_],
                                  &workspace.factors[first]);
    std::transform(workspace.block.values(first), workspace.block.values(last),
                   &workspace.values[first * feature_count_],
                   [](T x) { return std::isnan(x) ? 0 : x; });
  }

  // Writes the kernel values to the workspace's `distances`.
  void select_top_k(const Run& run, Index k, Index* units) const {
    Workspace& workspace = run.workspace;
    if (k <= kernels::kMaxTopK) {
      workspace.bounds.resize(run.count * round_up(block_count_, kGroupBoxes));
      get_kernels<T>().weighted.select_top_k({feature_count_, block_count_, blocks_.data(),
                                              unit_indices_.data(), boxes_.data(), run.count,
                                              run.get_values(0), run.get_scale(0), k, units,
                                              workspace.distances.data(), workspace.bounds.data()});
      return;
    }
    std::vector<Index>& order = workspace.order;
    order.resize(unit_count_);
    for (Index row = 0; row < run.count; ++row) {
      const T* values = compute_all_distances(run, row);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + k, {},
                                [&](Index unit) { return std::pair(values[unit], unit); });
      for (Index i = 0; i < k; ++i) {
        units[(row * k) + i] = order[i];
        workspace.distances[(row * k) + i] = values[order[i]];
      }
    }
  }

  // Returns the kernel value of each unit, valid until the next call.
  const T* compute_all_distances(const Run& run, Index row) const {
    Workspace& workspace = run.workspace;
    workspace.block_distances.resize(unit_indices_.size());
    workspace.unit_distances.resize(unit_count_);
    get_kernels<T>().compute_distances(
        evaluator_.get_parameters(run.get_scale(row)),
        {blocks_.data(), unit_indices_.data(), block_count_, unit_count_}, run.get_values(row), 0,
        block_count_, workspace.block_distances.data());
    for (Index i = 0; i < unit_count_; ++i)
      workspace.unit_distances[unit_indices_[i]] = workspace.block_distances[i];
    return workspace.unit_distances.data();
  }

  // Converts `count` kernel values of a row to distances, unless `out` is null. Returns false if
  // one is outside the range of T.
  template <class GetValue, class GetUnit>
  bool finalize_row(const Run& run, Index row, Index count, double* out, GetValue get_value,
                    GetUnit get_unit) const {
    const double factor = run.get_factor(row);
    const T* x = run.workspace.block.values(run.offset + row);
    for (Index i = 0; i < count; ++i) {
      const T value = get_value(i);
      const Index unit = get_unit(i);
      if (factor == 0 || (unit == kNoUnit && value == 0)) {
        if (out != nullptr) out[i] = NAN;
        continue;
      }
      if (unit == kNoUnit ||
          evaluator_.is_out_of_range(value, x, codebook_ + (unit * feature_count_)))
        return false;
      if (out != nullptr) out[i] = evaluator_.finalize_distance(value, factor);
    }
    return true;
  }

  [[nodiscard]] const Search& get_float64_search(const Rows& rows, Index row) const {
    if (std::is_same_v<T, double>) throw_out_of_range(rows.first_row + row);
    return float64_search_.get([&] {
      return make_weighted_search(original_, space_, col_count_, Precision::kFloat64,
                                  unweighted_search_);
    });
  }

  Rows original_;
  const Space& space_;
  Index col_count_;
  const Search& unweighted_search_;
  Index unit_count_;
  Index feature_count_;
  Index block_count_;
  Buffer<T> converted_codebook_;
  const T* codebook_;
  WeightedDistanceEvaluator<T> evaluator_;
  std::vector<std::int32_t> unit_indices_;
  Buffer<T> blocks_;
  Buffer<T> boxes_;
  Lazy<Search> float64_search_;
};

}  // namespace

std::unique_ptr<Search> make_weighted_search(const Rows& codebook, const Space& space,
                                             Index col_count, Precision precision,
                                             const Search& unweighted_search) {
  return with_precision(precision, [&]<class T>(T) -> std::unique_ptr<Search> {
    return std::make_unique<WeightedSearch<T>>(codebook, space, col_count, unweighted_search);
  });
}

}  // namespace somforge
