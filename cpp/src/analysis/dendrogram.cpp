#include "analysis/dendrogram.hpp"

#include <numeric>

namespace somforge {

std::vector<Index> apply_merges(Index item_count, std::span<const UnitPair> merges) {
  std::vector<Index> parents(item_count);
  std::iota(parents.begin(), parents.end(), 0);
  // Union-find with path halving.
  const auto find_root = [&](Index item) {
    while (parents[item] != item) item = parents[item] = parents[parents[item]];
    return item;
  };
  for (const auto& [a, b] : merges) {
    const Index root = find_root(a);
    parents[find_root(b)] = root;
  }
  std::vector<Index> labels(item_count);
  for (Index item = 0; item < item_count; ++item) labels[item] = find_root(item);
  renumber_clusters(labels);
  return labels;
}

void renumber_clusters(std::span<Index> labels) {
  std::vector<Index> new_labels(labels.size(), -1);
  Index count = 0;
  for (Index& label : labels) {
    if (new_labels[label] < 0) new_labels[label] = count++;
    label = new_labels[label];
  }
}

}  // namespace somforge
