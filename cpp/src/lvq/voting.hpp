#pragma once

// Checking, counting and ranking classes.

#include "somforge/lvq.hpp"

namespace somforge::lvq {

// Each checks that there is one class index per row or unit, and returns the maximum index plus
// one.
Index count_classes(const Examples& examples);
Index count_classes(const Classifier& classifier);

// Returns the classes that occur, by descending count. Ties select the class that reached the count
// first.
std::vector<Index> rank_classes(std::span<const Index> class_indices, Index class_count);

// Computes the first element of rank_classes() for many short lists, without allocating.
class VoteCounter {
 public:
  explicit VoteCounter(Index class_count) : votes_(class_count) {}

  // Returns the majority class of `voters`, which index `class_indices`. kNoUnit does not vote.
  Index find_majority_class(std::span<const Index> voters, std::span<const Index> class_indices);

 private:
  std::vector<Index> votes_;  // All 0 between calls.
};

// Returns a map with one grid row, whose codebook is `vectors`.
inline Map make_linear_map(const Rows& vectors, const Space& space) {
  return {Grid(1, vectors.count, Lattice::kRect), vectors, space};
}

}  // namespace somforge::lvq
