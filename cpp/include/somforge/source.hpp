#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "somforge/map.hpp"

namespace somforge {

/// The units to which a row may be reassigned in a round of the different-elements competition.
enum class Scope : std::uint8_t { kAll, kAdjacent };

/// The largest sampling key; see Sample::keys.
inline constexpr std::uint64_t kLastKey = std::numeric_limits<std::uint64_t>::max();

/// Selects the rows whose sampling key under `seed` is at most `last_key`.
struct RowSampling {
  std::uint64_t seed = 0;
  std::uint64_t last_key = kLastKey;
};

/// The quantity by which a pass ranks rows.
enum class RowScore : std::uint8_t { kDistance, kWeight };

/// Selects the statistics that a pass computes.
struct Request {
  bool sums = false;      ///< Per-unit sums of rows.
  bool topology = false;  ///< Topographic errors, which require the second winner.
  bool remember = false;  ///< Store each row's assigned unit for a later `compete` pass.
  /// If set, a row is reassigned only to a strictly closer unit in this scope. A source that stores
  /// no assignments uses the winners for kAll, and throws std::invalid_argument for kAdjacent.
  std::optional<Scope> compete{};
  /// If set, the pass only lists the nearest units of these rows, and sets `totals.weight` to the
  /// weight of all rows.
  std::optional<RowSampling> nearest_units{};
  Index top_row_count = 0;                       ///< The maximum size of Statistics::top_rows.
  RowScore top_row_score = RowScore::kDistance;  ///< The winner distance, or the row weight.
};

/// The winners of one row, nearest first. A smaller map leaves kNoUnit in the last entries.
struct NearestUnits {
  static constexpr Index kCount = 3;

  Index row = 0;  ///< Row index in the whole data set.
  double weight = 0;
  std::array<std::int32_t, kCount> units{kNoUnit, kNoUnit, kNoUnit};
  std::array<double, kCount> distances{};
};

/// Weighted sums over the rows that have a winner.
struct SOMFORGE_API Totals {
  double weight = 0;
  double distance = 0;
  double squared_distance = 0;
  double topographic_errors = 0;

  Totals& operator+=(const Totals& other);
};

/// Rows in random order, so that any prefix is also a sample. Every row has a non-missing value and
/// a positive weight.
struct Sample {
  Rows rows;
  /// Ascending hashes of (seed, row index). A sample consists of the rows with the smallest keys,
  /// so it is independent of block boundaries, and samples of partitions can be merged.
  std::vector<std::uint64_t> keys;
  std::shared_ptr<const void> storage;  ///< Owns the buffers of `rows`.
};

/// The result of a pass. Except for `nearest_units`, its size is independent of the row count.
struct SOMFORGE_API Statistics {
  Totals totals;
  std::vector<double> counts;  ///< (units): total weight of each unit's rows.
  /// (units, features): weighted row sums. Under the cosine metric, rows are normalized first.
  std::vector<double> sums;
  /// (units, features): total weight of the non-missing values, including their value weights.
  /// Empty if no value is missing and there are no value weights.
  std::vector<double> present;
  Precision precision = Precision::kFloat32;  ///< The widest precision of the rows.
  /// An entry per selected row with a winner and a positive weight, in any order.
  std::vector<NearestUnits> nearest_units{};
  double min_value_weight =
      1;  ///< The least positive value weight in `present`, or 1 if that is less.
  /// Copies of the rows of highest score that have a winner and a positive weight, highest first.
  Sample top_rows{};
  Index top_row_limit = 0;  ///< Request::top_row_count, which `+=` needs.

  /// Initializes `present` from `counts`, if it is empty.
  void expect_missing_values();
  Statistics& operator+=(const Statistics& other);
};

/// Per-feature statistics of the non-missing values in rows of positive weight.
struct SOMFORGE_API Summary {
  Index rows = 0;              ///< Row count, including rows of weight 0.
  std::vector<double> low;     ///< Minimum.
  std::vector<double> high;    ///< Maximum.
  std::vector<double> weight;  ///< Total of row weight times value weight.
  std::vector<double> sum;     ///< Weighted sum.
  Index stored = 0;            ///< Stored value count: less than rows * features if sparse.
  /// Weighted population standard deviation; 0 for a feature with no values.
  std::vector<double> deviation{};
  /// Mean minus `low`. Merging deviations needs it, since `sum` is inexact far from the origin.
  std::vector<double> mean_offset{};
  Precision precision = Precision::kFloat32;  ///< The widest precision of the rows.

  /// @param features Feature count.
  /// @return The summary of zero rows.
  static Summary empty(Index features);
  /// @return The mean number of stored values per row, rounded up and at least 1.
  [[nodiscard]] Index stored_per_row() const;
  /// @return The weighted mean of each feature, or NaN for a feature with no values.
  [[nodiscard]] std::vector<double> mean() const;
  Summary& operator+=(const Summary& other);
};

/// The interface through which initialization, batch training, competition and the error measures
/// access the data.
class SOMFORGE_API Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] virtual Index features() const = 0;
  [[nodiscard]] virtual Precision precision() const = 0;
  /// @param execution Thread count and polling.
  /// @return Per-feature statistics of all rows.
  virtual Summary summarize(const Execution& execution) = 0;
  /// Draws rows without replacement.
  /// @param limit Maximum row count.
  /// @param seed Random seed.
  /// @param execution Thread count and polling.
  virtual Sample sample(Index limit, std::uint64_t seed, const Execution& execution) = 0;
  /// Assigns every row to a unit and accumulates statistics.
  /// @param map The map to search.
  /// @param request The statistics to compute.
  /// @param execution Thread count and polling.
  virtual Statistics pass(const Map& map, const Request& request, const Execution& execution) = 0;
};

/// A source over rows in memory or in a memory map.
class SOMFORGE_API ArraySource final : public Source {
 public:
  /// @param rows A view whose buffers must outlive the source.
  explicit ArraySource(const Rows& rows);

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] Index features() const override { return rows_.features; }
  [[nodiscard]] Precision precision() const override { return rows_.precision(); }
  Summary summarize(const Execution& execution) override;
  Sample sample(Index limit, std::uint64_t seed, const Execution& execution) override;
  Statistics pass(const Map& map, const Request& request, const Execution& execution) override;

 private:
  Rows rows_;
  std::optional<Summary> summary_;
  std::vector<std::int32_t> assignments_;
};

// The three Source operations for one block of rows, from which other sources are built.

/// @param rows Input rows.
/// @param execution Thread count and polling.
/// @return Per-feature statistics of `rows`.
SOMFORGE_API Summary summarize(const Rows& rows, const Execution& execution = {});
/// Draws rows without replacement.
/// @param rows Input rows. Their keys depend on `rows.first_row`.
/// @param limit Maximum row count.
/// @param seed Random seed.
/// @param execution Thread count and polling.
/// @param last_key Rows with a greater key are excluded.
SOMFORGE_API Sample sample(const Rows& rows, Index limit, std::uint64_t seed,
                           const Execution& execution = {}, std::uint64_t last_key = kLastKey);
/// Adds rows to `statistics`. Each unit's rows are summed in row order, so the sums are
/// bitwise-identical for any thread count and block size.
/// @param map The map to search.
/// @param rows Input rows.
/// @param request The statistics to compute.
/// @param[in,out] statistics The accumulator, which may be empty initially.
/// @param execution Thread count and polling.
/// @param[in,out] remembered Assigned unit of each row, of size `rows.count`, or null.
SOMFORGE_API void accumulate(const Map& map, const Rows& rows, const Request& request,
                             Statistics& statistics, const Execution& execution = {},
                             std::int32_t* remembered = nullptr);

/// @param limit Sample size.
/// @param rows Row count of the data.
/// @return An upper bound on the `limit` smallest keys that holds with high probability.
SOMFORGE_API std::uint64_t likely_last_key(Index limit, Index rows);
/// Merges samples into a new copy.
/// @param parts Samples of disjoint partitions, drawn with the same seed.
/// @param limit Maximum row count of the result.
SOMFORGE_API Sample merge(std::span<const Sample> parts, Index limit);

/// Samples a sequence of blocks.
class SOMFORGE_API Reservoir {
 public:
  /// @param limit Maximum row count of the sample.
  /// @param seed Random seed.
  Reservoir(Index limit, std::uint64_t seed) : limit_(limit), seed_(seed) {}

  /// @param rows A block, with `first_row` set to its offset in the data.
  /// @param execution Thread count and polling.
  void add(const Rows& rows, const Execution& execution = {});
  /// @param part A sample of other rows, drawn with the same seed.
  void add(Sample part);
  /// @return The current sample, valid until the next call to `add`.
  const Sample& compact();

 private:
  Index limit_;
  std::uint64_t seed_;
  std::uint64_t last_key_ = kLastKey;
  std::vector<Sample> parts_;
  Index stored_row_count_ = 0;
};

}  // namespace somforge
