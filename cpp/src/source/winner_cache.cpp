#include "source/winner_cache.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>

#include "data/row_conversion.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "search/packed_codebook.hpp"
#include "search/search.hpp"

namespace somforge {
namespace {

// The unit of an entry that needs a full search.
constexpr std::int32_t kUnresolved = -2;

// Returns a float that is at most `value`.
float round_down(double value) {
  constexpr double kMaxFloat = std::numeric_limits<float>::max();
  const double lowered = value - (std::abs(value) * 0x1p-23) - std::numeric_limits<float>::min();
  return lowered > -kMaxFloat ? static_cast<float>(std::min(lowered, kMaxFloat)) : -INFINITY;
}

// Calls function(copy), where `copy` holds the listed rows contiguously.
template <class Function>
void with_gathered_rows(const Rows& rows, const std::vector<Index>& row_indices,
                        Function function) {
  with_precision(rows.precision(), [&]<class T>(T) {
    Buffer<T> values(row_indices.size() * rows.features);
    gather_rows(rows, row_indices.data(), std::ssize(row_indices), values.data());
    function(Rows::of(values.data(), std::ssize(row_indices), rows.features));
  });
}

}  // namespace

bool WinnerCache::supports_rows(const Space& space, const Rows& rows) {
  return !rows.sparse() && !rows.has_value_weights() && !space.hooks.changes_search() &&
         rows.features * (rows.precision() == Precision::kFloat32 ? 4 : 8) >=
             2 * Index{sizeof(Entry)};
}

void WinnerCache::find_moved_units(const Map& map, const Execution& execution) {
  const Rows& codebook = map.codebook();
  has_moved_.assign(map.units(), 1);
  if (map_ && map_->precision() == map.precision()) {
    for_each_index(
        map.units(), static_cast<double>(map.features()) / 8, execution, [&](Index unit) {
          has_moved_[unit] =
              std::memcmp(codebook.slice(unit, 1).values, map_->codebook().slice(unit, 1).values,
                          static_cast<std::size_t>(codebook.row_bytes)) != 0
                  ? 1
                  : 0;
        });
  }
  // Two units are needed for a second distance, and listing an unmoved unit is harmless.
  std::fill_n(has_moved_.begin(), std::min<Index>(map.units(), 2), 1);
  moved_units_.clear();
  for (Index unit = 0; unit < map.units(); ++unit) {
    if (has_moved_[unit] != 0) moved_units_.push_back(unit);
  }
}

void WinnerCache::begin_pass(const Map& map, const Execution& execution) {
  find_moved_units(map, execution);
  map_ = std::make_unique<Map>(map);
  moved_map_.reset();
  // The second winner and the bookkeeping cost relatively more with few features.
  const double max_moved_fraction = map.features() > kMaxBlockFeatures ? 0.85 : 0.4;
  if (static_cast<double>(moved_units_.size()) >
      max_moved_fraction * static_cast<double>(map.units())) {
    mode_ = Mode::kBypass;
  } else if (mode_ == Mode::kBypass) {
    mode_ = Mode::kFill;
    entries_.resize(row_count_);
  } else {
    mode_ = Mode::kIncremental;
    with_gathered_rows(map.codebook(), moved_units_, [&](const Rows& codebook) {
      moved_map_ =
          std::make_unique<Map>(Grid(1, codebook.count, Lattice::kRect), codebook, map.space());
    });
  }
  const Map& searched_map = moved_map_ ? *moved_map_ : map;
  searched_map.search(map.codebook()).prepare_index(row_count_, execution);
}

template <class GetEntryIndex>
void WinnerCache::fill_entries(const Rows& rows, GetEntryIndex get_entry_index,
                               const Execution& execution) {
  nearest_units_.resize(2 * rows.count);
  nearest_distances_.resize(2 * rows.count);
  map_->winners(rows, 2, nearest_units_.data(), nearest_distances_.data(), execution);
  for_each_index(rows.count, 6, execution, [&](Index row) {
    entries_[get_entry_index(row)] = {nearest_distances_[2 * row],
                                      round_down(nearest_distances_[(2 * row) + 1]),
                                      static_cast<std::int32_t>(nearest_units_[2 * row])};
  });
}

void WinnerCache::update_entries(const Rows& rows, Index first, const Execution& execution) {
  nearest_units_.resize(2 * rows.count);
  nearest_distances_.resize(2 * rows.count);
  moved_map_->winners(rows, 2, nearest_units_.data(), nearest_distances_.data(), execution);
  for_each_index(rows.count, 12, execution, [&](Index row) {
    Entry& entry = entries_[first + row];
    if (entry.unit == kNoUnit) return;
    const double nearest = nearest_distances_[2 * row];
    double second = nearest_distances_[(2 * row) + 1];
    const bool has_moved = has_moved_[entry.unit] != 0;
    if (nearest < (has_moved ? entry.lower_bound : entry.distance)) {
      if (!has_moved) second = std::min(second, entry.distance);
      entry.unit = static_cast<std::int32_t>(moved_units_[nearest_units_[2 * row]]);
      entry.distance = nearest;
    } else if (!has_moved && entry.distance < nearest) {
      second = nearest;
    } else {
      entry.unit = kUnresolved;
    }
    entry.lower_bound = std::min(entry.lower_bound, round_down(second));
  });
  std::vector<Index> unresolved_rows;
  for (Index row = 0; row < rows.count; ++row) {
    if (entries_[first + row].unit == kUnresolved) unresolved_rows.push_back(row);
  }
  with_gathered_rows(rows, unresolved_rows, [&](const Rows& gathered) {
    fill_entries(gathered, [&](Index i) { return first + unresolved_rows[i]; }, execution);
  });
}

void WinnerCache::find_winners(const Rows& rows, Index first, Index* units, double* distances,
                               const Execution& execution) {
  if (mode_ == Mode::kBypass) {
    map_->winners(rows, 1, units, distances, execution);
    return;
  }
  if (mode_ == Mode::kFill) {
    fill_entries(rows, [&](Index row) { return first + row; }, execution);
  } else {
    update_entries(rows, first, execution);
  }
  for_each_index(rows.count, 2, execution, [&](Index row) {
    units[row] = entries_[first + row].unit;
    distances[row] = entries_[first + row].distance;
  });
}

}  // namespace somforge
