#pragma once

#include <optional>
#include <vector>

#include "somforge/evaluation/quality.hpp"
#include "somforge/recipe.hpp"

namespace somforge {

struct CrossValidationOptions {
  Index fold_count = 5;  ///< Each map is evaluated on 1 / fold_count of the rows. At least 2.
  /// Number of folds to evaluate. The default is all for cross_validate, and for select_grid as
  /// many as give 2,000 held-out rows.
  std::optional<Index> max_folds{};
  Index max_rows = 200'000;  ///< Larger data is represented by a uniform sample of this size.
};

/// Estimates the quality of `train` on new rows, by k-fold cross-validation.
/// @param source Input rows, which are assigned to folds at random.
/// @param train_options Options of `train`. The default grid is that for all rows of `source`.
/// @param options Fold counts and sample size.
/// @param execution Thread count and polling.
/// @return The mean over the folds of each measure on the held-out rows.
SOMFORGE_API Quality cross_validate(Source& source, const TrainOptions& train_options = {},
                                    const CrossValidationOptions& options = {},
                                    const Execution& execution = {});

struct GridSearchOptions {
  /// The grids to compare. By default, aspect ratios and sizes around the default grid are
  /// searched.
  std::vector<Grid> candidates{};
  Lattice lattice = Lattice::kHex;  ///< Lattice of the default candidates.
  double size_penalty = 1;          ///< See GridScore::score.
};

struct GridScore {
  Grid grid;
  Quality quality;  ///< Cross-validated measures.
  /// combined_error / baseline_error + size_penalty * sqrt(units / rows). Lower is better.
  double score;
};

struct GridSelection {
  Grid grid;                      ///< The candidate with the lowest score.
  std::vector<GridScore> scores;  ///< All evaluated candidates, by ascending unit count.
};

/// Selects the size and aspect ratio of a grid by penalized cross-validation.
/// @param source Input rows.
/// @param train_options Options of `train`. Its grid is ignored.
/// @param search_options Candidates and size penalty.
/// @param options Fold counts and sample size.
/// @param execution Thread count and polling.
SOMFORGE_API GridSelection select_grid(Source& source, const TrainOptions& train_options = {},
                                       const GridSearchOptions& search_options = {},
                                       const CrossValidationOptions& options = {},
                                       const Execution& execution = {});

}  // namespace somforge
