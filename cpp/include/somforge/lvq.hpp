#pragma once

// Learning vector quantization: a nearest-prototype classifier whose prototypes are the units of a
// map. It uses the map's metric and hooks, and ignores its grid. Class indices start at 0.

#include "somforge/train.hpp"

namespace somforge::lvq {

/// The class index of an unlabeled row or unit. Training skips an unlabeled row. An unlabeled unit
/// misclassifies every row and does not vote.
inline constexpr Index kNoClass = -1;

struct Classifier {
  Map map;
  std::vector<Index> classes;  ///< Class index of each unit.
};

/// Labeled training rows.
struct Examples {
  Rows rows;
  std::span<const Index> classes;  ///< Class index of each row; size `rows.count`.
};

/// Options for selecting rows as prototypes. Rows are scanned in order. A row is selected if its
/// class needs another unit, its k nearest rows (including itself) vote for its class, and it
/// duplicates no unit. Its missing values are replaced by the class mean.
struct Picking {
  Index k = 5;          ///< Number of nearest rows that vote.
  bool shuffle = true;  ///< Whether to scan the rows in random order.
  std::uint64_t seed = 0;
};

/// How units are allocated to classes: equally, or in proportion to class weight.
enum class Shares : std::uint8_t { kEven, kProportional };

struct StartOptions {
  /// Unit count. The default is 4 sqrt(rows), and at least one per class. The result has fewer if
  /// too few rows pass the vote. It can have more under kProportional, which allocates at least one
  /// unit to each class.
  std::optional<Index> units{};
  Shares shares = Shares::kEven;
  Space space{};
  Picking picking{};
  /// Whether a class gets one unit even if none of its rows passes the vote.
  bool keep_outvoted = true;
};

/// Selects rows as prototypes.
/// @param examples Labeled rows.
/// @param options Unit count, allocation and selection options.
/// @param execution Thread count and polling.
/// @return A classifier whose grid has one row.
SOMFORGE_API Classifier initialize(const Examples& examples, const StartOptions& options = {},
                                   const Execution& execution = {});

/// Measures how densely each class is covered by units.
/// @param classifier The classifier to measure.
/// @param execution Thread count and polling.
/// @return For each class, the median distance from a unit to the nearest unit of that class with a
///   higher index, or 0 if the class has fewer than two units.
SOMFORGE_API std::vector<double> spacings(const Classifier& classifier,
                                          const Execution& execution = {});

/// Removes units from classes with small spacing and adds units to classes with large spacing, then
/// runs one OLVQ1 epoch.
/// @param start The initial classifier.
/// @param examples Labeled rows.
/// @param picking How new units are selected.
/// @param execution Thread count, polling and progress callback.
/// @return The balanced classifier.
SOMFORGE_API Classifier balance(const Classifier& start, const Examples& examples,
                                const Picking& picking = {}, const Execution& execution = {});

enum class Rule : std::uint8_t {
  kLvq1,   ///< The winner moves toward a row of its class, and away from any other.
  kOlvq1,  ///< LVQ1 with per-unit rates that decrease on a match and increase otherwise.
  /// LVQ2.1. If exactly one of the two nearest units has the row's class, and the row is in the
  /// window between them, that unit moves toward the row and the other moves away.
  kLvq2,
  /// LVQ2.1; in addition, if both units have the row's class, both move toward the row by epsilon *
  /// rate.
  kLvq3,
};

struct TrainOptions {
  Rule rule = Rule::kOlvq1;
  /// Step count. The default is row_order.size(), or else max(40 * units, rows).
  std::optional<Index> steps{};
  /// Learning rate. The default is linear from 0.05 to 0. OLVQ1 requires a constant, by default
  /// 0.3, which is each unit's initial and maximum rate.
  std::optional<Schedule> rate{};
  /// A row at (unsquared) distances d1 <= d2 is in the window if d1 / d2 > (1 - window) / (1 +
  /// window). In [0, 1].
  double window = 0.3;
  double epsilon = 0.1;  ///< Rate factor of LVQ3, in [0, 1].
  Order order = Order::kShuffle;
  std::span<const Index> row_order{};    ///< As in OnlineOptions.
  std::span<const Index> checkpoints{};  ///< As in OnlineOptions.
  std::uint64_t seed = 0;
};

/// Trains the prototypes. Their classes do not change.
/// @param start The initial classifier.
/// @param examples Labeled rows.
/// @param options Learning rule and schedule.
/// @param execution Thread count, polling and progress callback.
/// @return The map with the updated codebook.
SOMFORGE_API Map train(const Classifier& start, const Examples& examples,
                       const TrainOptions& options = {}, const Execution& execution = {});

/// Classifies rows by a majority vote of their k nearest units. Votes are counted from the nearest
/// unit, and a tie selects the class that reached the count first.
/// @param classifier The classifier.
/// @param rows Input rows.
/// @param k Number of voting units, in [1, units].
/// @param[out] classes Class index of each row, or kNoClass; size `rows.count`.
/// @param execution Thread count and polling.
SOMFORGE_API void classify(const Classifier& classifier, const Rows& rows, Index k, Index* classes,
                           const Execution& execution = {});

}  // namespace somforge::lvq
