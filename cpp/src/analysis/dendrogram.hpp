#pragma once

#include <span>
#include <vector>

#include "analysis/unit_geometry.hpp"

namespace somforge {

// A dendrogram over n items is a list of merges, where a merge names any item of each of its two
// clusters. Returns the cluster of each item after these merges, with clusters numbered in the
// order of their lowest item.
std::vector<Index> apply_merges(Index item_count, std::span<const UnitPair> merges);

// Renumbers clusters, whose indices are below labels.size(), in the order of their lowest item.
void renumber_clusters(std::span<Index> labels);

}  // namespace somforge
