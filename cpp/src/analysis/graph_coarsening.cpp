// Merges units in descending order of weight(a, b) / ((volume(a) + c) (volume(b) + c)), where a
// volume is a sum of edge weights and c is half the mean volume of the final nodes. With c = 0 this
// is the linkage of Bonald, Charpentier, Galland and Hollocou (2018). Nodes get similar volumes,
// but a weakly connected group stays separate however small it is.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

#include "analysis/dendrogram.hpp"
#include "analysis/unit_graph.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

// The later steps take O(nodes^3) time.
constexpr Index kMaxNodes = 200;
// The self-loop of a unit, per hit. It lets one unit be a cluster.
constexpr double kSelfLoopWeight = 0.2;

class GraphMerger {
 public:
  explicit GraphMerger(const UnitGraph& graph)
      : parents_(graph.hits.size()),
        volumes_(graph.hits.size()),
        links_(graph.hits.size()),
        positions_(graph.hits.size(), -1) {
    std::iota(parents_.begin(), parents_.end(), 0);
    std::ranges::transform(graph.hits, volumes_.begin(),
                           [](double hits) { return kSelfLoopWeight * hits; });
    for (Index i = 0; i < std::ssize(graph.edges); ++i) {
      const auto [a, b] = graph.edges[i];
      links_[a].push_back({b, graph.weights[i]});
      links_[b].push_back({a, graph.weights[i]});
      volumes_[a] += graph.weights[i];
      volumes_[b] += graph.weights[i];
    }
    volume_offset_ = std::accumulate(volumes_.begin(), volumes_.end(), 0.0) / (2.0 * kMaxNodes);
    for (Index unit = 0; unit < std::ssize(links_); ++unit) {
      if (!links_[unit].empty()) queue_.push(find_best_merge(unit));
    }
  }

  // The affinity of each pair is bounded by the queue entry of its more recently merged node, so an
  // entry is refreshed only when it reaches the top.
  UnitPair merge_best_pair() {
    while (true) {
      const Candidate queued = queue_.top();
      queue_.pop();
      if (parents_[queued.node] != queued.node) continue;
      const Candidate best = find_best_merge(queued.node);
      if (best.affinity >= queued.affinity) {
        parents_[best.other] = best.node;
        volumes_[best.node] += volumes_[best.other];
        const std::vector<Link> links = std::exchange(links_[best.other], {});
        links_[best.node].insert(links_[best.node].end(), links.begin(), links.end());
        queue_.push(find_best_merge(best.node));
        return {best.node, best.other};
      }
      queue_.push(best);
    }
  }

 private:
  struct Link {
    Index node;  // It may have been merged since.
    double weight;
  };

  struct Candidate {
    double affinity;
    Index node;
    Index other;

    // Ties select the lowest node.
    bool operator<(const Candidate& right) const {
      return std::tie(affinity, right.node) < std::tie(right.affinity, node);
    }
  };

  Index find_root(Index node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  // Also combines the links of `node` that now lead to the same node.
  Candidate find_best_merge(Index node) {
    std::vector<Link>& links = links_[node];
    Index count = 0;
    for (const Link link : links) {
      const Index other = find_root(link.node);
      if (other == node) continue;
      if (positions_[other] < 0) {
        positions_[other] = count;
        links[count++] = {other, 0};
      }
      links[positions_[other]].weight += link.weight;
    }
    links.resize(count);
    Candidate best{-1, node, node};
    for (const Link& link : links) {
      positions_[link.node] = -1;
      const double affinity = link.weight / ((volumes_[node] + volume_offset_) *
                                             (volumes_[link.node] + volume_offset_));
      if (affinity > best.affinity) best = {affinity, node, link.node};
    }
    return best;
  }

  std::vector<Index> parents_;
  std::vector<double> volumes_;
  double volume_offset_ = 0;
  std::vector<std::vector<Link>> links_;
  std::vector<Index> positions_;  // Scratch: the index of each node in one list of links, or -1.
  std::priority_queue<Candidate> queue_;
};

// Sets the fields of `coarse` that have one entry per node. `nodes` is the node of each unit.
void summarize_nodes(const UnitGraph& graph, const std::vector<Index>& nodes, NodeGraph& coarse) {
  coarse.units.assign(coarse.size, kNoUnit);
  coarse.hits.assign(coarse.size, 0);
  for (Index unit = 0; unit < std::ssize(nodes); ++unit) {
    Index& best_unit = coarse.units[nodes[unit]];
    if (best_unit == kNoUnit || graph.hits[unit] > graph.hits[best_unit]) best_unit = unit;
    coarse.hits[nodes[unit]] += graph.hits[unit];
  }
  if (graph.spreads.empty()) return;
  coarse.spreads.assign(coarse.size, 0);
  for (Index unit = 0; unit < std::ssize(nodes); ++unit) {
    const Index node = nodes[unit];
    const double share = graph.hits[unit] / coarse.hits[node];
    coarse.spreads[node] = std::hypot(coarse.spreads[node], std::sqrt(share) * graph.spreads[unit]);
  }
}

}  // namespace

NodeGraph coarsen_graph(const Map& map, const UnitGraph& graph, const Execution& execution) {
  NodeGraph coarse;
  coarse.merges = graph.merges;
  coarse.size = map.units() - std::ssize(coarse.merges);
  if (coarse.size > kMaxNodes) {
    GraphMerger merger(graph);
    for (; coarse.size > kMaxNodes; --coarse.size) {
      if (coarse.size % 1024 == 0) poll_caller(execution);
      coarse.merges.push_back(merger.merge_best_pair());
    }
  }
  const Index size = coarse.size;
  const std::vector<Index> nodes = apply_merges(map.units(), coarse.merges);
  summarize_nodes(graph, nodes, coarse);

  std::vector<Index> units = coarse.units;
  std::ranges::sort(units);
  std::vector<UnitPair> pairs;
  for (Index i = 0; i < size; ++i) {
    for (Index j = i + 1; j < size; ++j) pairs.push_back({units[i], units[j]});
  }
  const std::vector<double> lengths = measure_unit_pairs(map, pairs, execution);
  coarse.lengths.assign(size * size, 0);
  for (Index i = 0; i < std::ssize(pairs); ++i) {
    const Index a = nodes[pairs[i][0]];
    const Index b = nodes[pairs[i][1]];
    coarse.lengths[(a * size) + b] = coarse.lengths[(b * size) + a] = lengths[i];
  }

  coarse.weights.assign(size * size, 0);
  for (Index node = 0; node < size; ++node)
    coarse.weights[(node * size) + node] = kSelfLoopWeight * coarse.hits[node];
  for (Index i = 0; i < std::ssize(graph.edges); ++i) {
    const Index a = nodes[graph.edges[i][0]];
    const Index b = nodes[graph.edges[i][1]];
    for (const Index entry : {(a * size) + b, (b * size) + a}) {
      coarse.weights[entry] += graph.weights[i];
      coarse.lengths[entry] = std::min(coarse.lengths[entry], graph.lengths[i]);
    }
  }
  return coarse;
}

}  // namespace somforge
