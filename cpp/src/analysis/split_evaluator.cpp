#include "analysis/split_evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace somforge {

// One side of a split.
struct SplitSide {
  double hits = 0;
  double node_hits = 0;  // The hits of the node of a typical row.
  // The weight of the cuts that sweep the side from the boundary to its far end.
  double mean_cut = 0;
  double max_cut = 0;
};

namespace {

constexpr double kWalkLength = 50;
constexpr double kLengthExponent = 0.02;
constexpr double kDefaultSeparation = 2;  // For a map without spreads.
constexpr double kMinSimilarity = 1e-9;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void add_scaled(std::span<double> target, double factor, std::span<const double> values) {
  for (std::size_t i = 0; i < target.size(); ++i) target[i] += factor * values[i];
}

// Gauss-Jordan elimination. A positive definite matrix needs no pivoting.
void invert_positive_definite(NodeMatrix& matrix) {
  for (Index pivot = 0; pivot < matrix.size(); ++pivot) {
    const double inverse = 1 / std::exchange(matrix[pivot][pivot], 1);
    for (double& value : matrix[pivot]) value *= inverse;
    for (Index row = 0; row < matrix.size(); ++row) {
      if (row == pivot || matrix[row][pivot] == 0) continue;
      add_scaled(matrix[row], -std::exchange(matrix[row][pivot], 0), matrix[pivot]);
    }
  }
}

// Returns the cosines between the rows of (I + kWalkLength L)^-1, where L is the normalized
// Laplacian. Up to scaling, these rows are the nodes' personalized PageRank vectors.
NodeMatrix compute_similarities(const NodeMatrix& weights, std::span<const double> volumes) {
  const Index size = weights.size();
  NodeMatrix resolvent(size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j)
      resolvent[i][j] = -kWalkLength * weights[i][j] / std::sqrt(volumes[i] * volumes[j]);
    resolvent[i][i] += 1 + kWalkLength;
  }
  invert_positive_definite(resolvent);
  // The lower triangle of the square; the resolvent is symmetric.
  NodeMatrix similarities(size);
  std::vector<double> norms(size);
  for (Index i = 0; i < size; ++i) {
    for (Index k = 0; k < size; ++k)
      add_scaled(similarities[i].first(i + 1), resolvent[i][k], resolvent[k]);
    norms[i] = std::sqrt(similarities[i][i]);
    for (Index j = 0; j <= i; ++j) similarities[j][i] = similarities[i][j] /= norms[i] * norms[j];
  }
  return similarities;
}

// Returns -log(similarity) * length^kLengthExponent. The second factor orders the pairs that no
// walk connects.
NodeMatrix compute_dissimilarities(const NodeMatrix& similarities, const NodeMatrix& lengths) {
  NodeMatrix result(similarities.size());
  for (Index i = 0; i < result.size(); ++i) {
    for (Index j = 0; j < i; ++j) {
      const double similarity = std::clamp(similarities[i][j], kMinSimilarity, 1 - kMinSimilarity);
      result[i][j] = result[j][i] =
          -std::log(similarity) * std::pow(lengths[i][j], kLengthExponent);
    }
  }
  return result;
}

// Returns the length between each two nodes over the sum of their spreads. A node with few rows
// underestimates its spread, so each spread is at least that of the median row's node.
NodeMatrix compute_separations(const NodeGraph& graph) {
  if (graph.spreads.empty())
    return {graph.size, std::vector<double>(graph.lengths.size(), kDefaultSeparation)};
  std::vector<std::pair<double, double>> nodes;
  nodes.reserve(graph.size);
  for (Index i = 0; i < graph.size; ++i) nodes.emplace_back(graph.spreads[i], graph.hits[i]);
  std::ranges::sort(nodes);
  // The offset keeps rounding from deciding an exact tie.
  double remaining = std::accumulate(graph.hits.begin(), graph.hits.end(), 0.0) * (0.5 - 1e-9);
  double median = 0;
  for (const auto& [spread, hits] : nodes) {
    if (remaining > 0) median = spread;
    remaining -= hits;
  }
  NodeMatrix separations(graph.size, graph.lengths);
  for (Index i = 0; i < graph.size; ++i) {
    for (Index j = 0; j < graph.size; ++j) {
      if (separations[i][j] == 0) continue;
      separations[i][j] /= std::max(graph.spreads[i], median) + std::max(graph.spreads[j], median);
    }
  }
  return separations;
}

std::vector<double> compute_volumes(const NodeMatrix& weights) {
  std::vector<double> volumes(weights.size());
  for (Index i = 0; i < weights.size(); ++i)
    volumes[i] = std::accumulate(weights[i].begin(), weights[i].end(), 0.0);
  return volumes;
}

// Returns the priority of a split. The depth of its density valley is the log ratio of the cuts
// inside the sides to the cut between them.
double score_split(const SplitSide& a, const SplitSide& b, double cut, double dissimilarity) {
  constexpr double kMinCutFactor = 3;  // A single node has no inner cut.
  constexpr double kPseudoCount = 1;
  constexpr double kMinDepth = 0.1;
  constexpr double kSizeExponent = 0.15;
  const double hits = std::min(a.hits, b.hits);
  const double inner_cut =
      std::max(std::min(a.max_cut, b.max_cut), kMinCutFactor * std::sqrt(hits));
  const double depth = std::log(std::max((inner_cut + kPseudoCount) / (cut + kPseudoCount), 1.0));
  return dissimilarity * (kMinDepth + depth) * std::pow(hits, kSizeExponent) * hits /
         (hits + kSmallClusterRows);
}

// The evidence for a split is the sum of three terms:
// - contrast: sqrt(inner cut) - sqrt(kCutFactor * cut), as square roots of counts have a constant
//   variance;
// - separation: the width of the gap, relative to the spread of the rows around their units;
// - relative_cut_size: the number of nodes that an inner cut crosses.
//   Data along a curve has weak cuts by chance.
double compute_evidence(const SplitSide& a, const SplitSide& b, double cut, double separation) {
  constexpr double kMinRows = 9.5;
  constexpr double kCutFactor = 2.5;  // Folds of the map alone weaken a cut about this much.
  constexpr double kSeparationWeight = 1.5;
  constexpr double kMaxSeparation = 8;
  constexpr double kCutSizeWeight = 2;
  constexpr double kMinCutSize = 0.3;
  constexpr double kMaxCutSize = 3;
  if (std::min(a.hits, b.hits) < kMinRows) return -kInfinity;
  const double inner_cut = std::max(std::min(a.mean_cut, b.mean_cut), 0.0);  // Against rounding.
  const double relative_cut_size = std::max(a.mean_cut / a.node_hits, b.mean_cut / b.node_hits);
  return std::sqrt(inner_cut) - std::sqrt(kCutFactor * cut) +
         (kSeparationWeight * std::log(std::clamp(separation, 1.0, kMaxSeparation))) +
         (kCutSizeWeight * std::log(std::clamp(relative_cut_size, kMinCutSize, kMaxCutSize)));
}

}  // namespace

SplitEvaluator::SplitEvaluator(const NodeGraph& graph)
    : graph_(graph),
      weights_(graph.size, graph.weights),
      volumes_(compute_volumes(weights_)),
      separations_(compute_separations(graph)),
      similarities_(compute_similarities(weights_, volumes_)),
      dissimilarities_(
          compute_dissimilarities(similarities_, NodeMatrix(graph.size, graph.lengths))) {}

Split SplitEvaluator::evaluate_split(Nodes nodes_a, Nodes nodes_b, double dissimilarity) const {
  double cut = 0;
  double separation = kInfinity;
  for (const Index node : nodes_a) {
    cut += sum_weights(node, nodes_b);
    for (const Index other : nodes_b) separation = std::min(separation, separations_[node][other]);
  }
  const SplitSide a = measure_side(nodes_a, nodes_b, cut);
  const SplitSide b = measure_side(nodes_b, nodes_a, cut);
  return {{nodes_a[0], nodes_b[0]},
          score_split(a, b, cut, dissimilarity),
          compute_evidence(a, b, cut, separation)};
}

double SplitEvaluator::sum_weights(Index node, Nodes others) const {
  double sum = 0;
  for (const Index other : others) sum += weights_[node][other];
  return sum;
}

double SplitEvaluator::average_similarities(Index node, Nodes others) const {
  double sum = 0;
  double volume = 0;
  for (const Index other : others) {
    sum += similarities_[node][other] * volumes_[other];
    volume += volumes_[other];
  }
  return sum / volume;
}

// Moves the nodes to the other side one by one, most similar to that side first, and records the
// cut after each move.
SplitSide SplitEvaluator::measure_side(Nodes nodes, Nodes others, double cut) const {
  SplitSide side;
  std::vector<std::pair<double, Index>> keys;
  for (const Index node : nodes) {
    keys.emplace_back(average_similarities(node, nodes) - average_similarities(node, others), node);
    side.hits += graph_.hits[node];
  }
  std::ranges::sort(keys);
  std::vector<Index> order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(key.second);
  for (Index i = 0; i < std::ssize(order); ++i) {
    const Index node = order[i];
    const double change = sum_weights(node, Nodes(order).subspan(i + 1)) -
                          sum_weights(node, Nodes(order).first(i)) - sum_weights(node, others);
    const double share = graph_.hits[node] / side.hits;
    side.mean_cut += share * (cut + (change / 2));
    cut += change;
    side.max_cut = std::max(side.max_cut, cut);
    side.node_hits += share * graph_.hits[node];
  }
  return side;
}

}  // namespace somforge
