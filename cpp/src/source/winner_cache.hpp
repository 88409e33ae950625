#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/aligned_buffer.hpp"
#include "somforge/map.hpp"

namespace somforge {

// Finds the winners of the same rows under a sequence of maps. Once most units stop moving, it
// searches only the units that moved. Winners and distances are bitwise those of Map::winners.
//
// For each row it keeps the winner a, its distance, and a lower bound l on the computed distances
// to all other units. These stay valid for the units that did not move. If a is one of them, the
// winner is a or the nearest moved unit. Otherwise it is the nearest moved unit if that is closer
// than l. Any other row, and any tie, gets a full search.
class WinnerCache {
 public:
  // Returns whether the cache applies to these rows, and takes at most half as much memory as they
  // do.
  static bool supports_rows(const Space& space, const Rows& rows);

  explicit WinnerCache(Index row_count) : row_count_(row_count) {}

  // Starts a pass, in which find_winners must receive each row once.
  void begin_pass(const Map& map, const Execution& execution);
  // As Map::winners with k = 1, for the rows from index `first`.
  void find_winners(const Rows& rows, Index first, Index* units, double* distances,
                    const Execution& execution);

 private:
  enum class Mode : std::uint8_t {
    kBypass,       // Too many units moved. The entries are not maintained.
    kFill,         // A full search fills the entries.
    kIncremental,  // A search of the moved units updates them.
  };
  struct Entry {
    double distance;
    float lower_bound;
    std::int32_t unit;
  };

  void find_moved_units(const Map& map, const Execution& execution);
  // Searches all units for `rows`, and sets the entry get_entry_index(i) from row i.
  template <class GetEntryIndex>
  void fill_entries(const Rows& rows, GetEntryIndex get_entry_index, const Execution& execution);
  void update_entries(const Rows& rows, Index first, const Execution& execution);

  Index row_count_;
  Mode mode_ = Mode::kBypass;
  std::unique_ptr<Map> map_;
  std::unique_ptr<Map> moved_map_;  // The moved units, in index order.
  std::vector<Index> moved_units_;
  std::vector<std::uint8_t> has_moved_;
  Buffer<Entry> entries_;
  Buffer<Index> nearest_units_;  // Two per row of a block.
  Buffer<double> nearest_distances_;
};

}  // namespace somforge
