#include "somforge/evaluation/model_selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/error.hpp"
#include "training/default_grid.hpp"

namespace somforge {
namespace {

constexpr std::array kQualityMembers{&Quality::quantization_error,  &Quality::topographic_error,
                                     &Quality::explained_variance,  &Quality::combined_error,
                                     &Quality::trustworthiness,     &Quality::continuity,
                                     &Quality::empty_unit_fraction, &Quality::baseline_error};
// The standard error of a mean distance over this many rows is about 1%.
constexpr Index kGridSearchHeldOutRows = 2000;

// A sample is in random order, so its contiguous ranges are random folds.
class Folds {
 public:
  Folds(Source& source, std::uint64_t seed, const CrossValidationOptions& options,
        const Execution& execution)
      : fold_count_(options.fold_count) {
    if (fold_count_ < 2) throw_invalid_argument("n_folds must be at least 2, not ", fold_count_);
    if (options.max_folds && *options.max_folds < 1)
      throw_invalid_argument("max_folds must be at least 1, not ", *options.max_folds);
    if (options.max_rows < fold_count_) {
      throw_invalid_argument("max_rows must be at least n_folds=", fold_count_, ", not ",
                             options.max_rows);
    }
    sample_ = source.sample(options.max_rows, seed, execution);
    if (row_count() < fold_count_) {
      throw_invalid_argument("n_folds=", fold_count_, " needs at least as many rows with a value ",
                             "and a positive weight, but X has ", row_count());
    }
  }

  [[nodiscard]] Index row_count() const { return sample_.rows.count; }

  // Returns the mean quality over the first `max_folds` folds.
  [[nodiscard]] Quality evaluate(const TrainOptions& train_options, Index max_folds,
                                 const Execution& execution) const {
    const Execution without_callback{.threads = execution.threads, .poll = execution.poll};
    const Index count = std::min(max_folds, fold_count_);
    Quality mean;
    for (Index fold = 0; fold < count; ++fold) {
      const Index begin = fold * row_count() / fold_count_;
      const Index end = (fold + 1) * row_count() / fold_count_;
      const Sample training_rows =
          merge(std::array{slice(0, begin), slice(end, row_count())}, row_count());
      ArraySource training_source(training_rows.rows);
      ArraySource held_out_source(sample_.rows.slice(begin, end - begin));
      const Quality quality =
          evaluate_quality(train(training_source, train_options, without_callback).map,
                           held_out_source, {.seed = train_options.seed}, without_callback);
      for (const auto member : kQualityMembers)
        mean.*member += quality.*member / static_cast<double>(count);
    }
    return mean;
  }

 private:
  [[nodiscard]] Sample slice(Index begin, Index end) const {
    return {sample_.rows.slice(begin, end - begin),
            {sample_.keys.begin() + begin, sample_.keys.begin() + end},
            sample_.storage};
  }

  Index fold_count_;
  Sample sample_;
};

// Orders grids by unit count first. Equal keys mean equal grids.
auto make_sort_key(const Grid& grid) {
  return std::tuple(grid.units(), grid.rows(), grid.lattice(), grid.wrap(), grid.diagonals());
}

class GridSearch {
 public:
  GridSearch(Source& source, TrainOptions train_options, const GridSearchOptions& search_options,
             const CrossValidationOptions& options, const Execution& execution)
      : train_options_(std::move(train_options)),
        search_options_(search_options),
        execution_(execution),
        folds_(source, train_options_.seed, options, execution),
        max_folds_(options.max_folds.value_or(
            1 + ((kGridSearchHeldOutRows * options.fold_count - 1) / folds_.row_count()))) {}

  // Returns the score of `grid`, which is evaluated only once.
  double evaluate(const Grid& grid) {
    for (const GridScore& result : scores_) {
      if (make_sort_key(result.grid) == make_sort_key(grid)) return result.score;
    }
    train_options_.grid = grid;
    const Quality quality = folds_.evaluate(train_options_, max_folds_, execution_);
    if (std::isnan(quality.combined_error)) {
      throw_invalid_argument(
          "select_grid needs the combined error, which is undefined for negative distances, such "
          "as those of the dot metric");
    }
    const double relative_error =
        quality.baseline_error > 0 ? quality.combined_error / quality.baseline_error : 0;
    const double units_per_row =
        static_cast<double>(grid.units()) / static_cast<double>(folds_.row_count());
    scores_.push_back({grid, quality,
                       relative_error + (search_options_.size_penalty * std::sqrt(units_per_row))});
    return scores_.back().score;
  }

  // A coordinate search: the aspect ratio at half the default size, then the size in factors of 2.
  void search_around_default_grid() {
    const auto row_count = static_cast<double>(folds_.row_count());
    const double initial_units =
        static_cast<double>(make_default_grid(folds_.row_count()).units()) / 2;
    double best_ratio = 1;
    double best_score = INFINITY;
    for (const double ratio : {1.0, 1.5, 2.5, 4.0, 8.0}) {
      const double score = evaluate(make_grid(initial_units, ratio));
      if (score < best_score) std::tie(best_score, best_ratio) = std::pair(score, ratio);
    }
    for (const double factor : {0.5, 2.0}) {
      // One size that does not improve may be noise, but a second is tried only where it is cheap.
      const int max_failure_count = factor < 1 ? 2 : 1;
      int failure_count = 0;
      double units = initial_units * factor;
      while (failure_count < max_failure_count && units >= 4 &&
             units <= std::min(row_count / 2, 16 * initial_units)) {
        const double score = evaluate(make_grid(units, best_ratio));
        failure_count = score < best_score ? 0 : failure_count + 1;
        best_score = std::min(best_score, score);
        units *= factor;
      }
    }
  }

  GridSelection finish() && {
    std::ranges::sort(scores_, {},
                      [](const GridScore& result) { return make_sort_key(result.grid); });
    const Grid best = std::ranges::min_element(scores_, {}, &GridScore::score)->grid;
    return {best, std::move(scores_)};
  }

 private:
  // Returns a grid with about `units` units, and `ratio` times as many columns as rows.
  [[nodiscard]] Grid make_grid(double units, double ratio) const {
    const Index row_count = std::max<Index>(2, std::lround(std::sqrt(units / ratio)));
    const Index col_count =
        std::max<Index>(row_count, std::lround(units / static_cast<double>(row_count)));
    return {row_count, col_count, search_options_.lattice};
  }

  TrainOptions train_options_;
  const GridSearchOptions& search_options_;
  const Execution& execution_;
  Folds folds_;
  Index max_folds_;
  std::vector<GridScore> scores_;
};

}  // namespace

Quality cross_validate(Source& source, const TrainOptions& train_options,
                       const CrossValidationOptions& options, const Execution& execution) {
  const Folds folds(source, train_options.seed, options, execution);
  TrainOptions fold_options = train_options;
  if (!fold_options.grid) fold_options.grid = make_default_grid(source.summarize(execution).rows);
  return folds.evaluate(fold_options, options.max_folds.value_or(options.fold_count), execution);
}

GridSelection select_grid(Source& source, const TrainOptions& train_options,
                          const GridSearchOptions& search_options,
                          const CrossValidationOptions& options, const Execution& execution) {
  if (!std::isfinite(search_options.size_penalty) || search_options.size_penalty < 0) {
    throw_invalid_argument("size_penalty must be finite and not negative, not ",
                           search_options.size_penalty);
  }
  GridSearch search(source, train_options, search_options, options, execution);
  for (const Grid& grid : search_options.candidates) search.evaluate(grid);
  if (search_options.candidates.empty()) search.search_around_default_grid();
  return std::move(search).finish();
}

}  // namespace somforge
