#pragma once

// Analysis of a trained map: the U-matrix, statistics of each unit's rows, label voting, imputation
// and continuous positions.
//
// Functions that take `groups` accept the output of Map::winners with k = 1, or any other
// assignment of rows, such as clusters. A row whose group is kNoUnit is ignored.

#include <array>
#include <span>
#include <vector>

#include "somforge/source.hpp"

namespace somforge {

/// @param grid The grid.
/// @return Each pair of units at grid distance 1, with the lower index first, in ascending order.
SOMFORGE_API std::vector<std::array<Index, 2>> list_grid_edges(const Grid& grid);

/// @param map The map.
/// @param execution Thread count and polling.
/// @return For each unit, the median distance to the units at grid distance 1.
SOMFORGE_API std::vector<double> compute_umatrix(const Map& map, const Execution& execution = {});

/// SOM_PAK's U-matrix. Cell (2 r, 2 c) holds the median of unit (r, c), and cell (r1 + r2, c1 + c2)
/// the distance between two units at grid distance 1. On a rectangular lattice, the cell between
/// four units holds the mean of their two diagonal distances, divided by sqrt(2).
struct FullUmatrix {
  Index rows = 0;             ///< 2 * grid.rows() - 1, plus 1 on a torus.
  Index cols = 0;             ///< 2 * grid.cols() - 1, plus 1 on a torus.
  std::vector<double> cells;  ///< Row-major.
};

/// @param map The map.
/// @param execution Thread count and polling.
SOMFORGE_API FullUmatrix compute_full_umatrix(const Map& map, const Execution& execution = {});

/// @param map The map to search.
/// @param source Input rows.
/// @param execution Thread count and polling.
/// @return The total weight of the rows that each unit wins.
SOMFORGE_API std::vector<double> count_hits(const Map& map, Source& source,
                                            const Execution& execution = {});
/// The same for one block of rows, which is faster than a pass over an ArraySource.
SOMFORGE_API std::vector<double> count_hits(const Map& map, const Rows& rows,
                                            const Execution& execution = {});

/// Cross-tabulates labels and groups.
/// @param groups Group of each row, in [0, group_count), or kNoUnit.
/// @param group_count Number of groups.
/// @param labels Label of each row, in [0, label_count), or -1 for none.
/// @param label_count Number of distinct labels.
/// @param weights Row weights of size `groups.size()`, or null for all ones.
/// @return Total row weights, of shape (label_count, group_count).
SOMFORGE_API std::vector<double> count_labels(std::span<const Index> groups, Index group_count,
                                              std::span<const Index> labels, Index label_count,
                                              const double* weights = nullptr);

/// The labels that occur in each group, by descending row count. Of labels with equal counts, the
/// one that reached the count first precedes.
struct LabelRankings {
  std::vector<Index> offsets;  ///< Group g has labels[offsets[g]] to labels[offsets[g + 1] - 1].
  std::vector<Index> labels;
};

/// Counts one vote per row.
/// @param groups Group of each row, in [0, group_count), or kNoUnit.
/// @param group_count Number of groups.
/// @param labels Label of each row, in [0, label_count), or -1 for none.
/// @param label_count Number of distinct labels.
SOMFORGE_API LabelRankings rank_labels(std::span<const Index> groups, Index group_count,
                                       std::span<const Index> labels, Index label_count);

/// Accumulates weighted statistics per group and column, over any number of blocks. NaN is ignored.
/// Results have shape (group_count, column_count). For dense values, they do not depend on the
/// block boundaries.
class SOMFORGE_API GroupMoments {
 public:
  /// @param group_count,column_count Shape of the results.
  /// @param with_spread Whether to compute deviations, minima and maxima, which are empty
  /// otherwise.
  GroupMoments(Index group_count, Index column_count, bool with_spread = false);

  /// @param groups Group of each row of `values`, in [0, group_count), or kNoUnit.
  /// @param values A block with `column_count` features. Its weights are the row weights.
  /// @param execution Polling.
  void add(std::span<const Index> groups, const Rows& values, const Execution& execution = {});

  /// @return The total weight of the non-missing values.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  /// @return The weighted sums.
  [[nodiscard]] const std::vector<double>& sums() const { return sums_; }
  /// @return The weighted means. Like the statistics below, they are NaN where the weight is 0.
  [[nodiscard]] std::vector<double> means() const;
  /// @return The population standard deviations.
  [[nodiscard]] std::vector<double> deviations() const;
  [[nodiscard]] const std::vector<double>& minima() const { return minima_; }
  [[nodiscard]] const std::vector<double>& maxima() const { return maxima_; }

 private:
  void add_spread(Index cell, double value, double weight);
  void add_sparse(std::span<const Index> groups, const Rows& values, const Execution& execution);

  Index group_count_;
  Index column_count_;
  std::vector<double> weights_;
  std::vector<double> sums_;
  std::vector<double> running_means_;
  std::vector<double> squared_deviations_;
  std::vector<double> minima_;
  std::vector<double> maxima_;
};

/// Averages values over the rows that each unit wins. GroupMoments does the same block by block.
/// @param map The map to search.
/// @param rows Input rows, and their weights.
/// @param values One row per input row. NaN is ignored.
/// @param execution Thread count and polling.
/// @return Means of shape (map.units(), values.features), or NaN for a unit without values.
SOMFORGE_API std::vector<double> compute_unit_means(const Map& map, const Rows& rows,
                                                    const Rows& values,
                                                    const Execution& execution = {});

/// Computes exact quantiles per group and column. Without weights they interpolate linearly between
/// order statistics (Hyndman and Fan's type 7). With weights they invert the distribution function
/// and average at its discontinuities (type 2). The two agree on the median.
/// @param groups Group of each row of `values`, in [0, group_count), or kNoUnit.
/// @param group_count Number of groups.
/// @param values The values and their row weights. NaN is ignored.
/// @param probabilities Each in [0, 1].
/// @param execution Thread count and polling.
/// @return Shape (group_count, values.features, probabilities.size()); NaN without values.
SOMFORGE_API std::vector<double> compute_group_quantiles(std::span<const Index> groups,
                                                         Index group_count, const Rows& values,
                                                         std::span<const double> probabilities,
                                                         const Execution& execution = {});

/// Computes histograms per group and column. Bin b is [edges[b], edges[b + 1]), and the last bin
/// includes its upper edge. NaN and values outside the edges are ignored.
/// @param groups Group of each row of `values`, in [0, group_count), or kNoUnit.
/// @param group_count Number of groups.
/// @param values The values and their row weights.
/// @param edges At least 2 strictly increasing bin edges.
/// @param execution Polling.
/// @return Total weights, of shape (group_count, values.features, edges.size() - 1).
SOMFORGE_API std::vector<double> compute_group_histograms(std::span<const Index> groups,
                                                          Index group_count, const Rows& values,
                                                          std::span<const double> edges,
                                                          const Execution& execution = {});

/// Shepard's interpolation: averages the values of each row's k nearest units with weights
/// 1 / distance^4. If the nearest distance is not positive, only units at that distance count.
/// @param unit_values One row per unit.
/// @param units,distances The output of Map::winners; size `row_count * k`.
/// @param k Units per row.
/// @param[out] out Estimates, or NaN for a row without a winner; size
///   `row_count * unit_values.features`.
/// @param execution Thread count and polling.
SOMFORGE_API void interpolate_unit_values(const Rows& unit_values, std::span<const Index> units,
                                          std::span<const double> distances, Index k, double* out,
                                          const Execution& execution = {});

/// Copies rows, and replaces each missing value by interpolating the codebook as
/// interpolate_unit_values does. A row without a winner, and a NaN column of the codebook, stay
/// NaN.
/// @param map The map to search.
/// @param rows Input rows.
/// @param k Number of nearest units, in [1, map.units()]. 0 averages all units instead, weighted by
///   their probability given the row. It acts as 1 if the map has no statistics, the dot metric or
///   a winner hook.
/// @param[out] out Row-major result; size `rows.count * rows.features`.
/// @param execution Thread count and polling.
SOMFORGE_API void impute(const Map& map, const Rows& rows, Index k, double* out,
                         const Execution& execution = {});
SOMFORGE_API void impute(const Map& map, const Rows& rows, Index k, float* out,
                         const Execution& execution = {});

/// Computes a continuous position on the grid for each row, from its distances to the units around
/// its winner. docs/analysis.md has the formula.
/// @param map The map to search.
/// @param rows Input rows.
/// @param[out] out (x, y) as in Grid::position, or NaN for a row without a winner; size
///   `2 * rows.count`.
/// @param execution Thread count and polling.
SOMFORGE_API void project_rows(const Map& map, const Rows& rows, double* out,
                               const Execution& execution = {});

}  // namespace somforge
