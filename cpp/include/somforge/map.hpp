#pragma once

#include <memory>
#include <vector>

#include "somforge/execution.hpp"
#include "somforge/grid.hpp"
#include "somforge/rows.hpp"
#include "somforge/space.hpp"

namespace somforge {

class Search;
struct MapStatistics;

/// A grid and its codebook. A map is immutable, cheap to copy and safe to query concurrently. A
/// codebook column may be all NaN, in which case searches ignore it.
class SOMFORGE_API Map {
 public:
  /// @param grid The grid.
  /// @param codebook One row per unit, which is copied.
  /// @param space Metric, feature scale and hooks.
  Map(const Grid& grid, const Rows& codebook, Space space = {});

  /// @param codebook New unit vectors, one row per unit.
  /// @return A map with the same grid, space and precision, and only the search hooks.
  [[nodiscard]] Map with_codebook(const Rows& codebook) const;
  /// @param hooks Its non-empty members override the hooks of this map.
  /// @return A copy with the merged hooks.
  [[nodiscard]] Map with_hooks(const Hooks& hooks) const;
  /// Does not validate its argument; see attach_statistics.
  /// @param statistics Statistics that were computed with this codebook and space, or null.
  /// @return A map that shares this map's codebook. The other copying methods omit statistics.
  [[nodiscard]] Map with_statistics(std::shared_ptr<const MapStatistics> statistics) const;
  /// @param precision The minimum precision.
  /// @return A copy with at least that precision.
  [[nodiscard]] Map widened(Precision precision) const;

  [[nodiscard]] const Grid& grid() const;
  [[nodiscard]] const Space& space() const;
  /// @return A contiguous view of floats or doubles, valid while any copy of the map exists.
  [[nodiscard]] const Rows& codebook() const;
  /// @return The statistics, valid while any copy of the map exists, or null.
  [[nodiscard]] const MapStatistics* statistics() const { return statistics_.get(); }
  [[nodiscard]] Index units() const { return codebook().count; }
  [[nodiscard]] Index features() const { return codebook().features; }
  [[nodiscard]] Precision precision() const { return codebook().precision(); }

  /// Finds the k nearest units of each row, nearest first. Ties select the lowest index.
  /// @param rows Input rows.
  /// @param k Units per row, in [1, units()].
  /// @param[out] units Unit indices, or kNoUnit for an all-NaN row; size `rows.count * k`.
  /// @param[out] distances Distances, or NaN for an all-NaN row; size `rows.count * k`. May be
  ///   null.
  /// @param execution Thread count and polling.
  void winners(const Rows& rows, Index k, Index* units, double* distances = nullptr,
               const Execution& execution = {}) const;
  /// Computes the distance from each row to each unit.
  /// @param rows Input rows.
  /// @param[out] out Row-major distances; size `rows.count * units()`.
  /// @param execution Thread count and polling.
  void distances(const Rows& rows, double* out, const Execution& execution = {}) const;
  void distances(const Rows& rows, float* out, const Execution& execution = {}) const;
  /// Computes the distance from each row to selected units.
  /// @param rows Input rows.
  /// @param units Unit indices, or kNoUnit; size `rows.count * per_row`.
  /// @param per_row Number of units per row.
  /// @param[out] out Distances, or NaN for kNoUnit; size `rows.count * per_row`.
  /// @param execution Thread count and polling.
  void distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                    const Execution& execution = {}) const;

  /// For internal use: returns the search implementation for the layout and precision of `rows`.
  [[nodiscard]] const Search& search(const Rows& rows) const;

 private:
  struct State;
  Map(const Grid& grid, const Rows& codebook, Space space, Precision precision);

  std::shared_ptr<State> state_;
  std::shared_ptr<const MapStatistics> statistics_;
};

}  // namespace somforge
