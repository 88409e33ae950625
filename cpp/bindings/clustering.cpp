// Map statistics, clusters and outlier scores.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "hook_owner.hpp"
#include "module.hpp"
#include "somforge/analysis/clusters.hpp"
#include "somforge/analysis/map_statistics.hpp"
#include "somforge/analysis/outliers.hpp"

namespace somforge::bindings {
namespace {

// HookOwner finds the hooks through `map`.
struct BoundOutlierScorer {
  Map map;
  OutlierScorer scorer;
};

py::object get_statistics(const Map& map) {
  const MapStatistics* statistics = map.statistics();
  if (statistics == nullptr) return py::none();
  // The arrays view the statistics, which this copy of the map keeps alive.
  const py::capsule base = make_buffer_owner(map);
  const auto view_vector = [&](const std::vector<double>& values) {
    return make_read_only(Array<double>(std::ssize(values), values.data(), base));
  };
  const auto& edges = statistics->edges;
  const Array<Index> edge_array({std::ssize(edges), py::ssize_t{2}},
                                edges.empty() ? nullptr : edges[0].data(), base);
  return py::make_tuple(view_vector(statistics->hits), make_read_only(edge_array),
                        view_vector(statistics->edge_weights), view_vector(statistics->spreads),
                        statistics->effective_row_count);
}

Map attach_arrays(const Map& map, const Array<double>& hits, const Array<Index>& edges,
                  const Array<double>& edge_weights, const Array<double>& spreads,
                  double effective_row_count) {
  if (edges.size() > 0 && (edges.ndim() != 2 || edges.shape(1) != 2)) {
    throw py::value_error("statistics.edges must have shape (n_edges, 2), got " +
                          std::string(py::str(edges.attr("shape"))));
  }
  MapStatistics statistics{.hits = to_vector(hits),
                           .edges = {},
                           .edge_weights = to_vector(edge_weights),
                           .spreads = to_vector(spreads),
                           .effective_row_count = effective_row_count};
  for (py::ssize_t i = 0; i < edges.size() / 2; ++i)
    statistics.edges.push_back({edges.at(i, 0), edges.at(i, 1)});
  return attach_statistics(map, std::move(statistics));
}

void bind_map_statistics(py::module_& module) {
  module.def("get_statistics", get_statistics);
  module.def("attach_statistics", attach_arrays);
  module.def("add_computed_statistics", [](const Map& map, Source& source, Index max_rows,
                                           std::uint64_t seed, int thread_count) {
    const GilRelease release;
    return attach_statistics(
        map, compute_map_statistics(map, source, {.max_rows = max_rows, .seed = seed},
                                    make_execution(thread_count)));
  });
}

void bind_clusters(py::module_& module) {
  py::enum_<ClusterMethod>(module, "ClusterMethod")
      .value("density", ClusterMethod::kDensity)
      .value("ward", ClusterMethod::kWard)
      .value("average", ClusterMethod::kAverage)
      .value("kmeans", ClusterMethod::kKmeans);
  module.def("cluster_units", [](const Map& map, std::optional<Index> count, ClusterMethod method,
                                 int thread_count) {
    Array<Index> clusters(map.units());
    Index* out = clusters.mutable_data();
    const GilRelease release;
    std::ranges::copy(cluster_units(map, {count, method}, make_execution(thread_count)), out);
    return clusters;
  });
  module.def("predict_clusters", [](const Map& map, const Array<Index>& unit_clusters,
                                    const ArraySource& block, int thread_count) {
    const std::span<const Index> table(unit_clusters.data(), unit_clusters.size());
    Array<Index> clusters(block.rows().count);
    Index* out = clusters.mutable_data();
    const GilRelease release;
    predict_clusters(map, table, block.rows(), out, make_execution(thread_count));
    return clusters;
  });
  module.def("compute_unit_vectors", [](const Map& map) {
    const std::vector<double> vectors = compute_unit_vectors(map);
    return Array<double>({map.units(), static_cast<Index>(vectors.size()) / map.units()},
                         vectors.data());
  });
}

void bind_outliers(py::module_& module) {
  HookOwner<BoundOutlierScorer>::bind_class(module, "OutlierScorer")
      .def(py::init([](const Map& map, std::optional<double> mass, int thread_count) {
        const GilRelease release;
        const OutlierOptions options{mass.value_or(OutlierOptions{}.mass)};
        return BoundOutlierScorer{map, OutlierScorer(map, options, make_execution(thread_count))};
      }))
      .def("score_rows",
           [](const BoundOutlierScorer& self, const ArraySource& block, int thread_count) {
             Array<double> scores(block.rows().count);
             double* out = scores.mutable_data();
             const GilRelease release;
             self.scorer.score_rows(block.rows(), out, make_execution(thread_count));
             return scores;
           });
}

}  // namespace

void bind_clustering(py::module_& module) {
  bind_map_statistics(module);
  bind_clusters(module);
  bind_outliers(module);
}

}  // namespace somforge::bindings
