#include "lvq/voting.hpp"

#include <algorithm>

#include "data/validation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge::lvq {
namespace {

Index validate_classes(std::span<const Index> classes, Index expected_count,
                       const char* item_name) {
  // Several tables have one entry per class, so class indices are bounded.
  constexpr Index kMaxClasses = Grid::kMaxUnits;
  if (std::ssize(classes) != expected_count) {
    throw_invalid_argument("classes has length ", classes.size(), ", expected one for each of the ",
                           expected_count, " ", item_name);
  }
  Index max_class = kNoClass;
  for (const Index c : classes) {
    if (c < kNoClass || c >= kMaxClasses) {
      throw_invalid_argument("a class index must be from 0 to ", kMaxClasses - 1,
                             ", or -1 for no class, not ", c);
    }
    max_class = std::max(max_class, c);
  }
  if (max_class == kNoClass)
    throw_invalid_argument("none of the ", expected_count, " ", item_name, " has a label");
  return max_class + 1;
}

}  // namespace

Index count_classes(const Examples& examples) {
  if (examples.rows.count == 0) throw_empty_data();
  return validate_classes(examples.classes, examples.rows.count, "rows");
}

Index count_classes(const Classifier& classifier) {
  return validate_classes(classifier.classes, classifier.map.units(), "units");
}

std::vector<Index> rank_classes(std::span<const Index> class_indices, Index class_count) {
  const std::vector<Index> single_group(class_indices.size());
  return rank_labels(single_group, 1, class_indices, class_count).labels;
}

Index VoteCounter::find_majority_class(std::span<const Index> voters,
                                       std::span<const Index> class_indices) {
  const auto get_class = [&](Index voter) {
    return voter == kNoUnit ? kNoClass : class_indices[voter];
  };
  Index majority_class = kNoClass;
  Index max_votes = 0;
  for (const Index voter : voters) {
    if (const Index c = get_class(voter); c != kNoClass && ++votes_[c] > max_votes) {
      max_votes = votes_[c];
      majority_class = c;
    }
  }
  for (const Index voter : voters) {
    if (const Index c = get_class(voter); c != kNoClass) votes_[c] = 0;
  }
  return majority_class;
}

void classify(const Classifier& classifier, const Rows& rows, Index k, Index* classes,
              const Execution& execution) {
  const Map& map = classifier.map;
  VoteCounter vote_counter(count_classes(classifier));
  check_feature_count(map.codebook(), rows.features);
  if (k < 1 || k > map.units())
    throw_invalid_argument("k must be from 1 to the ", map.units(), " units, not ", k);
  const Index block_size = std::max<Index>((Index{1} << 18) / k, 1);
  std::vector<Index> nearest(std::min(block_size, rows.count) * k);
  for (Index first = 0; first < rows.count; first += block_size) {
    const Rows block = rows.slice(first, block_size);
    map.winners(block, k, nearest.data(), nullptr, execution);
    for (Index row = 0; row < block.count; ++row) {
      classes[first + row] =
          vote_counter.find_majority_class(std::span(&nearest[row * k], k), classifier.classes);
    }
    poll_caller(execution);
  }
}

}  // namespace somforge::lvq
