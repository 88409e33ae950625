#pragma once

// Measures of the nodes of a coarsened graph, and of splits between two sets of them.

#include <span>
#include <utility>
#include <vector>

#include "analysis/unit_graph.hpp"

namespace somforge {

// Clusters with about this many rows, or fewer, merge early and rank low.
inline constexpr double kSmallClusterRows = 10;

// A square matrix in row-major order.
class NodeMatrix {
 public:
  NodeMatrix(Index size, std::vector<double> values) : size_(size), values_(std::move(values)) {}
  explicit NodeMatrix(Index size) : NodeMatrix(size, std::vector<double>(size * size)) {}

  [[nodiscard]] Index size() const { return size_; }
  std::span<double> operator[](Index row) { return std::span(values_).subspan(row * size_, size_); }
  std::span<const double> operator[](Index row) const {
    return std::span(values_).subspan(row * size_, size_);
  }

 private:
  Index size_;
  std::vector<double> values_;
};

struct Split {
  UnitPair nodes;   // A node of each side.
  double score;     // The priority among the splits of equal significance.
  double evidence;  // That the split is no effect of sampling noise.
  bool is_significant = false;
};

struct SplitSide;

class SplitEvaluator {
 public:
  using Nodes = std::span<const Index>;

  // `graph` must outlive the evaluator.
  explicit SplitEvaluator(const NodeGraph& graph);

  [[nodiscard]] const std::vector<double>& get_volumes() const { return volumes_; }
  [[nodiscard]] const NodeMatrix& get_separations() const { return separations_; }
  [[nodiscard]] const NodeMatrix& get_dissimilarities() const { return dissimilarities_; }
  [[nodiscard]] Split evaluate_split(Nodes nodes_a, Nodes nodes_b, double dissimilarity) const;

 private:
  [[nodiscard]] double sum_weights(Index node, Nodes others) const;
  [[nodiscard]] double average_similarities(Index node, Nodes others) const;
  [[nodiscard]] SplitSide measure_side(Nodes nodes, Nodes others, double cut) const;

  const NodeGraph& graph_;
  NodeMatrix weights_;
  std::vector<double> volumes_;
  NodeMatrix separations_;
  NodeMatrix similarities_;
  NodeMatrix dissimilarities_;
};

}  // namespace somforge
