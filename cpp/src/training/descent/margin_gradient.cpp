#include "training/descent/margin_gradient.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

// The width of the smoothed step function, relative to the mean of d_2 - d_1.
constexpr double kMarginWidth = 1;
// The strength of the repulsion, relative to the attraction.
constexpr double kRepulsion = 0.2;

// The derivative of the smoothed error count. `margin` is positive for an error, and the tail on
// that side is heavy so that large errors still have a gradient.
double compute_slope(double margin) {
  const double squared = margin * margin;
  if (margin > 0) return 1 / (1 + (1.5 * squared));
  const double root = std::max(0.0, 1 - (squared / 4));
  return root * root * root * root;
}

}  // namespace

void MinibatchWinners::search(const Map& map, const Rows& rows, Index count,
                              const Execution& execution) {
  k = std::min(count, map.units());
  units.resize(rows.count * k);
  lengths.resize(units.size());
  map.winners(rows, k, units.data(), lengths.data(), execution);
}

void MarginGradient::find_terms(const Rows& rows, const MinibatchWinners& nearest, double strength,
                                const Execution& execution) {
  const Index k = nearest.k;
  const double width = kMarginWidth * nearest.mean_margin;
  terms_.resize(2 * rows.count);
  for_each_index(rows.count, 100, execution, [&](Index row) {
    const Index* units = &nearest.units[row * k];
    const double* lengths = &nearest.lengths[row * k];
    terms_[2 * row].unit = terms_[(2 * row) + 1].unit = kNoUnit;
    if (units[0] == kNoUnit) return;
    // The second winner is one of the pair, and the other is the next unit of the other kind.
    const bool is_ordered = neighbors_.is_adjacent(units[0], units[1]);
    Index other = 2;
    while (other < k && neighbors_.is_adjacent(units[0], units[other]) == is_ordered) ++other;
    if (other == k) return;
    const Index adjacent = is_ordered ? 1 : other;
    const Index nonadjacent = is_ordered ? other : 1;
    const double slope = compute_slope((lengths[adjacent] - lengths[nonadjacent]) / width);
    if (!(slope > 0)) return;
    // An error between distant parts of the grid is a fold, which a local step cannot remove.
    const double coefficient = rows.weight(row) * strength * slope *
                               std::sqrt(2 / grid_.distance(units[0], units[nonadjacent]));
    const auto winner = static_cast<std::int32_t>(units[0]);
    terms_[2 * row] = {static_cast<std::int32_t>(units[adjacent]), winner, coefficient};
    terms_[(2 * row) + 1] = {static_cast<std::int32_t>(units[nonadjacent]), winner,
                             -kRepulsion * coefficient};
  });
}

// Units are partitioned among tasks, and each unit's terms are added in row order.
void MarginGradient::add(const Map& map, const Rows& rows, const MinibatchWinners& nearest,
                         double strength, const std::vector<double>& feature_factors,
                         std::vector<double>& sums, std::vector<double>& weights,
                         const Execution& execution) {
  weights.assign(map.units(), 0);
  if (nearest.k < 3 || !(nearest.mean_margin > 0)) return;
  find_terms(rows, nearest, strength, execution);
  const Index feature_count = map.features();
  const int thread_count =
      select_thread_count(execution, static_cast<double>(rows.count * (20 + feature_count)));
  const Index task_count = std::max<Index>(thread_count, (rows.count * feature_count) >> 24);
  with_precision(map.precision(), [&]<class T>(T) {
    const auto* codebook = static_cast<const T*>(map.codebook().values);
    parallel_for(task_count, thread_count, execution, [&](Index task, int /*thread*/) {
      const Index first_unit = map.units() * task / task_count;
      const Index end_unit = map.units() * (task + 1) / task_count;
      for (const Term& term : terms_) {
        if (term.unit < first_unit || term.unit >= end_unit) continue;
        const T* winner = codebook + (term.winner * feature_count);
        const T* unit = codebook + (term.unit * feature_count);
        double* sum = &sums[term.unit * feature_count];
        const double coefficient = term.coefficient;
        weights[term.unit] += std::abs(coefficient);
        if (feature_factors.empty()) {
          for (Index j = 0; j < feature_count; ++j) sum[j] += coefficient * (winner[j] - unit[j]);
        } else {
          for (Index j = 0; j < feature_count; ++j)
            sum[j] += coefficient * feature_factors[j] * (winner[j] - unit[j]);
        }
      }
    });
  });
}

}  // namespace somforge
