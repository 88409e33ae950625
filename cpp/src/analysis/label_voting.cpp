#include <algorithm>
#include <utility>
#include <vector>

#include "data/grouping.hpp"
#include "data/validation.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge {

std::vector<double> count_labels(std::span<const Index> groups, Index group_count,
                                 std::span<const Index> labels, Index label_count,
                                 const double* weights) {
  const Index row_count = std::ssize(groups);
  check_row_indices(groups, row_count, group_count, "groups");
  check_row_indices(labels, row_count, label_count, "labels");
  const Rows rows = Rows::of<double>(nullptr, row_count, 1, weights);
  check_rows(rows);
  std::vector<double> counts(label_count * group_count);
  for (Index row = 0; row < row_count; ++row) {
    if (groups[row] != kNoUnit && labels[row] >= 0)
      counts[(labels[row] * group_count) + groups[row]] += rows.weight(row);
  }
  return counts;
}

LabelRankings rank_labels(std::span<const Index> groups, Index group_count,
                          std::span<const Index> labels, Index label_count) {
  check_row_indices(groups, std::ssize(groups), group_count, "groups");
  check_row_indices(labels, std::ssize(groups), label_count, "labels");
  const RowsByGroup rows_by_group(groups, group_count);
  // Of two labels with equal counts, the one whose last vote is earlier reached the count first.
  std::vector<Index> votes(label_count);
  std::vector<Index> last_rows(label_count);
  LabelRankings result{{0}, {}};
  for (Index group = 0; group < group_count; ++group) {
    for (const Index row : rows_by_group.get_rows(group)) {
      const Index label = labels[row];
      if (label < 0) continue;
      if (votes[label]++ == 0) result.labels.push_back(label);
      last_rows[label] = row;
    }
    const std::span<Index> ranking = std::span(result.labels).subspan(result.offsets.back());
    std::ranges::sort(ranking, {},
                      [&](Index label) { return std::pair(-votes[label], last_rows[label]); });
    for (const Index label : ranking) votes[label] = 0;
    result.offsets.push_back(std::ssize(result.labels));
  }
  return result;
}

}  // namespace somforge
