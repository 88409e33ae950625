#pragma once

// The graph that density clustering cuts, and its reduction to a bounded number of nodes.

#include <vector>

#include "analysis/unit_geometry.hpp"

namespace somforge {

// Weights are in effective rows: the hits sum to MapStatistics::effective_row_count.
struct UnitGraph {
  std::vector<double> hits;     // (units)
  std::vector<double> spreads;  // (units), or empty if unknown.
  // Ascending pairs of units that have hits. They form a connected graph.
  std::vector<UnitPair> edges;
  std::vector<double> weights;  // (edges), all positive.
  std::vector<double> lengths;  // (edges)
  // A dendrogram that joins each unit without hits to the nearest unit with hits.
  std::vector<UnitPair> merges;
};

UnitGraph build_unit_graph(const Map& map, const Execution& execution);

// A dense graph whose nodes are groups of units.
struct NodeGraph {
  Index size = 0;
  std::vector<Index> units;      // (size): the unit with the most hits.
  std::vector<double> hits;      // (size)
  std::vector<double> spreads;   // (size): RMS over the node's rows, or empty if unknown.
  std::vector<double> weights;   // (size, size): symmetric, with self-loops on the diagonal.
  std::vector<double> lengths;   // (size, size): the shortest known length between two nodes.
  std::vector<UnitPair> merges;  // The dendrogram from units to nodes.
};

NodeGraph coarsen_graph(const Map& map, const UnitGraph& graph, const Execution& execution);

}  // namespace somforge
