// Accumulates statistics over rows. Each block is searched and then summed while it is in cache.

#include "source/accumulate.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "metric/update_rule.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "search/search.hpp"
#include "somforge/source.hpp"
#include "source/nearest_units.hpp"
#include "source/sparse_sums.hpp"
#include "source/top_rows.hpp"
#include "source/weighted_sums.hpp"

namespace somforge {
namespace {

// Totals are summed per segment of this many rows, then over segments in order, so the result is
// independent of the thread count.
constexpr Index kSegmentRows = 192;

// Returns the number of values that are held per row while it is summed. Centering expands sparse
// rows.
Index count_values_per_row(const Map& map, const Rows& rows) {
  return centers_rows(map.space()) ? rows.features : rows.stored_per_row();
}

void add_elementwise(std::vector<double>& to, const std::vector<double>& from) {
  to.resize(std::max(to.size(), from.size()));
  std::transform(from.begin(), from.end(), to.begin(), to.begin(), std::plus{});
}

template <class T>
class Accumulator {
 public:
  Accumulator(const Map& map, const Request& request, Statistics& statistics,
              const Execution& execution, PassSequence::Cache& cache)
      : map_(map),
        cache_(cache),
        request_(request),
        statistics_(statistics),
        execution_(execution),
        k_(request.topology && map.units() > 1 ? 2 : 1),
        top_rows_(request, statistics) {
    if (request.sums) {
      statistics.counts.resize(map.units());
      // Page faults make zeroing slow, so a large table is zeroed in chunks, with a poll after
      // each.
      const auto size = static_cast<std::size_t>(map.units() * map.features());
      statistics.sums.reserve(size);
      while (statistics.sums.size() < size) {
        statistics.sums.resize(std::min(size, statistics.sums.size() + (1U << 20U)));
        poll_caller(execution);
      }
    }
  }

  // `first` is the index of the block in the pass, and `assignments` starts at the block.
  void add_rows_to_winners(Rows rows, Index first, std::int32_t* assignments) {
    if (request_.sums && !rows.sparse() && !is_contiguous<T>(rows)) rows = convert_rows(rows);
    units_.resize(rows.count);
    distances_.resize(rows.count);
    if (request_.compete == Scope::kAdjacent) {
      assign_to_adjacent_units(rows, assignments);
    } else if (k_ == 2) {
      winner_pairs_.resize(2 * rows.count);
      distance_pairs_.resize(2 * rows.count);
      map_.winners(rows, 2, winner_pairs_.data(), distance_pairs_.data(), execution_);
    } else if (cache_.winners) {
      cache_.winners->find_winners(rows, first, units_.data(), distances_.data(), execution_);
    } else {
      map_.winners(rows, 1, units_.data(), distances_.data(), execution_);
    }
    assign_and_add_totals(rows, assignments);
    top_rows_.add(rows, units_.data(), distances_.data());
    if (request_.sums) add_sums(rows);
  }

  void finish(const Rows& all_rows) { top_rows_.finish(all_rows, statistics_); }

  void add_rows_to_units(Rows rows, const Index* units) {
    if (!rows.sparse() && !is_contiguous<T>(rows)) rows = convert_rows(rows);
    units_.assign(units, units + rows.count);
    add_sums(rows);
  }

 private:
  template <class Work>
  void for_each_segment(const Rows& rows, double cycles_per_row, Work work) {
    constexpr Index kRowsPerTask = 8 * kSegmentRows;
    const Index task_rows = cycles_per_row > 100 ? kSegmentRows : kRowsPerTask;
    const int thread_count =
        select_thread_count(execution_, cycles_per_row * static_cast<double>(rows.count));
    parallel_for(divide_up(rows.count, task_rows), thread_count, execution_,
                 [&](Index task, int /*thread*/) {
                   const Index end = std::min(rows.count, (task + 1) * task_rows);
                   for (Index first = task * task_rows; first < end; first += kSegmentRows)
                     work(rows.slice(first, kSegmentRows), first);
                 });
  }

  Rows convert_rows(const Rows& rows) {
    values_.resize(rows.count * rows.features);
    for_each_segment(rows, static_cast<double>(rows.features),
                     [&](const Rows& segment, Index first) {
                       copy_rows(segment, &values_[first * rows.features]);
                     });
    Rows copy = Rows::of(values_.data(), rows.count, rows.features, rows.weights);
    copy.first_row = rows.first_row;
    copy.value_weights = rows.value_weights;
    return copy;
  }

  Rows center_rows(Rows rows) {
    if (rows.values != values_.data()) rows = convert_rows(rows);
    const auto* unit = static_cast<const T*>(map_.codebook().values);
    for_each_index(rows.count, static_cast<double>(6 * rows.features), execution_, [&](Index row) {
      center_vector(map_.space(), &values_[row * rows.features], unit, rows.features);
    });
    return rows;
  }

  // The search resolves ties to the lowest index, so only a row whose winner index is below its
  // assigned index can be tied.
  void keep_assignment_on_tie(const Rows& rows, Index row, Index assigned_unit) {
    if (assigned_unit <= units_[row]) return;
    double distance = 0;
    map_.distances_to(rows.slice(row, 1), &assigned_unit, 1, &distance);
    // A winner hook may select a farther unit.
    const bool hook_overrides = map_.space().hooks.winner && distance < distances_[row];
    if (distance <= distances_[row] && !hook_overrides) units_[row] = assigned_unit;
  }

  void assign_to_adjacent_units(const Rows& rows, const std::int32_t* assignments) {
    // The candidates are the assigned unit, then its neighbors in ascending order. The first
    // minimum therefore keeps the assignment on a tie.
    constexpr Index kCandidateCount = 9;
    if (candidates_.empty()) {
      candidates_.assign((map_.units() + 1) * kCandidateCount, kNoUnit);
      for (Index unit = 0; unit < map_.units(); ++unit) {
        candidates_[(unit + 1) * kCandidateCount] = unit;
        std::ranges::copy(map_.grid().neighbors(unit),
                          &candidates_[((unit + 1) * kCandidateCount) + 1]);
      }
    }
    for_each_segment(
        rows, static_cast<double>(300 + rows.features), [&](const Rows& segment, Index first) {
          for (Index row = first; row < first + segment.count; ++row) {
            const Index* candidates = &candidates_[(assignments[row] + 1) * kCandidateCount];
            std::array<double, kCandidateCount> distances{};
            map_.distances_to(rows.slice(row, 1), candidates, kCandidateCount, distances.data());
            const Index best =
                std::min_element(distances.begin(), distances.end()) - distances.begin();
            units_[row] = candidates[best];
            distances_[row] = distances[best];
          }
        });
  }

  void assign_and_add_totals(const Rows& rows, std::int32_t* assignments) {
    const bool keeps_ties = request_.compete == Scope::kAll && assignments != nullptr;
    const Index cycles_per_row = (k_ == 2 ? 25 : 4) + (keeps_ties ? 5 + (rows.features / 16) : 0);
    std::vector<Totals> segment_totals(divide_up(rows.count, kSegmentRows));
    for_each_segment(
        rows, static_cast<double>(cycles_per_row), [&](const Rows& segment, Index first) {
          Totals totals;
          for (Index row = first; row < first + segment.count; ++row) {
            if (k_ == 2) {
              units_[row] = winner_pairs_[2 * row];
              distances_[row] = distance_pairs_[2 * row];
            }
            if (keeps_ties) keep_assignment_on_tie(rows, row, assignments[row]);
            if (assignments != nullptr) assignments[row] = static_cast<std::int32_t>(units_[row]);
            if (units_[row] == kNoUnit) continue;
            const double weight = rows.weight(row);
            totals.weight += weight;
            totals.distance += weight * distances_[row];
            totals.squared_distance += weight * distances_[row] * distances_[row];
            if (k_ == 2 && !map_.grid().adjacent(units_[row], winner_pairs_[(2 * row) + 1]))
              totals.topographic_errors += weight;
          }
          segment_totals[first / kSegmentRows] = totals;
        });
    for (const Totals& segment : segment_totals) statistics_.totals += segment;
  }

  // Returns 1 / |x| for each row, so that centroids depend only on directions.
  const double* compute_inverse_norms(const Rows& rows) {
    inverse_norms_.resize(rows.count);
    for_each_segment(rows, static_cast<double>(4 * rows.features),
                     [&](const Rows& segment, Index first) {
                       const auto* unit = static_cast<const T*>(map_.codebook().values);
                       const auto* x = static_cast<const T*>(segment.values);
                       for (Index row = 0; row < segment.count; ++row, x += rows.features) {
                         inverse_norms_[first + row] =
                             1 / compute_norm(rows.features, [&](Index j) {
                               return std::isnan(unit[j]) ? 0 : x[j] * map_.space().scale(j);
                             });
                       }
                     });
    return inverse_norms_.data();
  }

  bool is_complete(const Rows& rows) {
    std::atomic<bool> complete = true;
    for_each_segment(rows, static_cast<double>(rows.features) / 6,
                     [&](const Rows& segment, Index /*first*/) {
                       if (!get_kernels<T>()
                                .scan_values(static_cast<const T*>(segment.values),
                                             segment.count * segment.features)
                                .all_finite)
                         complete = false;
                     });
    return complete;
  }

  // Units are partitioned among threads, and each unit's rows are added in row order.
  void add_sums(Rows rows) {
    if (rows.has_value_weights()) {
      add_weighted_rows(rows, units_.data(), statistics_, execution_);
      return;
    }
    if (centers_rows(map_.space())) rows = center_rows(rows);
    if (rows.sparse()) {
      add_sparse_rows(map_, rows, units_.data(), statistics_, execution_);
      return;
    }
    const auto* values = static_cast<const T*>(rows.values);
    if (statistics_.present.empty() && !cache_.is_complete && !is_complete(rows))
      statistics_.expect_missing_values();
    const double* factors = normalizes_rows(map_.space()) ? compute_inverse_norms(rows) : nullptr;
    const Index unit_count = map_.units();
    // With fewer units per thread, the counts would suffer from false sharing.
    constexpr Index kMinUnitsPerThread = 24;
    const auto cycles = static_cast<double>(rows.count * (8 + (rows.features / 3)));
    const int thread_count = static_cast<int>(std::clamp<Index>(
        unit_count / kMinUnitsPerThread, 1, select_thread_count(execution_, cycles)));
    parallel_for(thread_count, thread_count, execution_, [&](Index task, int /*thread*/) {
      const auto first_unit = static_cast<std::uint64_t>(unit_count * task / thread_count);
      const auto task_unit_count =
          static_cast<std::uint64_t>(unit_count * (task + 1) / thread_count) - first_unit;
      constexpr Index kBatchRows = 1024;
      std::array<std::int32_t, kBatchRows>
          row_indices;  // NOLINT(*-member-init): filled before each use.
      for (Index first = 0; first < rows.count; first += kBatchRows) {
        Index count = 0;
        for (Index row = first; row < std::min(first + kBatchRows, rows.count); ++row) {
          row_indices[count] = static_cast<std::int32_t>(row);
          count += static_cast<Index>(static_cast<std::uint64_t>(units_[row]) - first_unit <
                                      task_unit_count);
        }
        get_kernels<T>().scatter_add_rows(
            {values, rows.features, row_indices.data(), count, units_.data(), rows.weights, factors,
             statistics_.counts.data(), statistics_.sums.data(),
             statistics_.present.empty() ? nullptr : statistics_.present.data()});
      }
    });
  }

  const Map& map_;
  PassSequence::Cache& cache_;

  const Request& request_;
  Statistics& statistics_;
  const Execution& execution_;
  Index k_;
  TopRowSelector top_rows_;
  Buffer<T> values_;
  Buffer<Index> units_;
  Buffer<Index> winner_pairs_;  // The first and second winner of each row.
  Buffer<double> distance_pairs_;
  Buffer<double> distances_;
  Buffer<double> inverse_norms_;
  std::vector<Index> candidates_;
};

void accumulate_with_cache(const Map& map, const Rows& rows, const Request& request,
                           Statistics& statistics, const Execution& execution,
                           std::int32_t* assignments, PassSequence::Cache& cache) {
  check_feature_count(map.codebook(), rows.features);
  if (request.nearest_units) {
    record_nearest_units(map, rows, request, statistics, execution);
    return;
  }
  if (request.compete == Scope::kAdjacent && (assignments == nullptr || request.topology)) {
    throw_invalid_argument(
        "scope=\"adjacent\" needs rows in memory, whose assignments can be stored");
  }
  statistics.precision = std::max(statistics.precision, rows.precision());
  const Map widened_map = map.widened(request.sums ? rows.precision() : map.precision());
  with_precision(widened_map.precision(), [&]<class T>(T) {
    constexpr Index kBytesPerThread = Index{2} << 20;
    const Index row_bytes = (count_values_per_row(map, rows) * static_cast<Index>(sizeof(T))) + 32;
    const Index block_size = round_up(divide_up(kBytesPerThread, row_bytes), kSegmentRows) *
                             select_thread_count(execution, INFINITY);
    const Search& search = widened_map.search(rows);
    poll_caller(execution);
    if (cache.winners) {
      cache.winners->begin_pass(widened_map, execution);
    } else {
      search.prepare_index(rows.count, execution);
    }
    poll_caller(execution);
    const Execution limited_execution = limit_threads_for_hooks(widened_map.space(), execution);
    Accumulator<T> accumulator(widened_map, request, statistics, limited_execution, cache);
    for (Index first = 0; first < rows.count; first += block_size) {
      accumulator.add_rows_to_winners(rows.slice(first, block_size), first,
                                      assignments != nullptr ? assignments + first : nullptr);
    }
    accumulator.finish(rows);
  });
}

}  // namespace

Totals& Totals::operator+=(const Totals& other) {
  weight += other.weight;
  distance += other.distance;
  squared_distance += other.squared_distance;
  topographic_errors += other.topographic_errors;
  return *this;
}

void Statistics::expect_missing_values() {
  if (!present.empty() || counts.empty()) return;
  present.reserve(sums.size());
  for (const double count : counts)
    present.insert(present.end(), sums.size() / counts.size(), count);
}

Statistics& Statistics::operator+=(const Statistics& other) {
  if (!present.empty() && other.present.empty() && !other.counts.empty()) {
    Statistics other_with_present = other;
    other_with_present.expect_missing_values();
    return *this += other_with_present;
  }
  if (!other.present.empty()) expect_missing_values();
  totals += other.totals;
  precision = std::max(precision, other.precision);
  min_value_weight = std::min(min_value_weight, other.min_value_weight);
  add_elementwise(counts, other.counts);
  add_elementwise(sums, other.sums);
  add_elementwise(present, other.present);
  nearest_units.insert(nearest_units.end(), other.nearest_units.begin(), other.nearest_units.end());
  merge_top_rows(other.top_rows, other.top_row_limit, *this);
  return *this;
}

void accumulate(const Map& map, const Rows& rows, const Request& request, Statistics& statistics,
                const Execution& execution, std::int32_t* assignments) {
  PassSequence::Cache cache;
  accumulate_with_cache(map, rows, request, statistics, execution, assignments, cache);
}

Statistics PassSequence::run_pass(const Map& map, const Request& request,
                                  const Execution& execution) {
  const auto* array = dynamic_cast<const ArraySource*>(&source_);
  if (array == nullptr) return source_.pass(map, request, execution);
  const Rows& rows = array->rows();
  const bool stores_assignments = request.remember || request.compete;
  if (stores_assignments) assignments_.resize(rows.count, kNoUnit);
  if (request.topology || request.compete == Scope::kAdjacent ||
      !WinnerCache::supports_rows(map.space(), rows)) {
    cache_.winners.reset();
  } else if (!cache_.winners) {
    cache_.winners.emplace(rows.count);
  }
  Statistics statistics;
  accumulate_with_cache(map, rows, request, statistics, execution,
                        stores_assignments ? assignments_.data() : nullptr, cache_);
  if (request.sums) cache_.is_complete = statistics.present.empty();
  return statistics;
}

void add_to_units(const Map& map, const Rows& rows, const Index* units, Statistics& statistics,
                  const Execution& execution) {
  const Request request{.sums = true};
  with_precision(map.precision(), [&]<class T>(T) {
    PassSequence::Cache cache;
    Accumulator<T> accumulator(map, request, statistics, execution, cache);
    // A block stays in cache between the scan for missing values and the summation.
    const Index block_size = divide_up(Index{1} << 19, count_values_per_row(map, rows));
    for (Index first = 0; first < rows.count; first += block_size) {
      accumulator.add_rows_to_units(rows.slice(first, block_size), units + first);
    }
  });
}

}  // namespace somforge
