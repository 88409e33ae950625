// The U-matrix, and statistics of the rows in each unit or cluster.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "../arrays.hpp"
#include "../module.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge::bindings {
namespace {

// Calls `compute` without the GIL, and returns its result.
template <class Compute>
auto call_without_gil(Compute compute) {
  const GilRelease release;
  return compute();
}

void bind_umatrix(py::module_& module) {
  module.def("list_grid_edges", [](const Grid& grid) {
    const std::vector<std::array<Index, 2>> edges = list_grid_edges(grid);
    Array<Index> result({Index{2}, Index{std::ssize(edges)}});
    auto pairs = result.mutable_unchecked<2>();
    for (Index i = 0; i < std::ssize(edges); ++i) {
      pairs(0, i) = edges[i][0];
      pairs(1, i) = edges[i][1];
    }
    return result;
  });
  module.def("compute_umatrix", [](const Map& map) {
    return to_array(call_without_gil([&] { return compute_umatrix(map, make_execution(0)); }));
  });
  module.def("compute_full_umatrix", [](const Map& map) {
    const FullUmatrix result =
        call_without_gil([&] { return compute_full_umatrix(map, make_execution(0)); });
    return Array<double>({result.rows, result.cols}, result.cells.data());
  });
}

void bind_counts(py::module_& module) {
  module.def("count_hits", [](const Map& map, Source& source, int thread_count) {
    return to_array(
        call_without_gil([&] { return count_hits(map, source, make_execution(thread_count)); }));
  });
  module.def("count_block_hits", [](const Map& map, const ArraySource& block, int thread_count) {
    return to_array(call_without_gil(
        [&] { return count_hits(map, block.rows(), make_execution(thread_count)); }));
  });
  module.def("copy_row_weights", [](const ArraySource& block) -> std::optional<Array<double>> {
    const Rows& rows = block.rows();
    if (rows.weights == nullptr) return {};
    return Array<double>(rows.count, rows.weights);
  });
  module.def("count_labels", [](const Array<Index>& groups, Index group_count,
                                const Array<Index>& labels, Index label_count,
                                const std::optional<Array<double>>& weights) {
    Rows rows{.count = groups.size()};
    set_row_weights(rows, weights);
    return to_array(call_without_gil([&] {
      return count_labels(as_span(groups), group_count, as_span(labels), label_count, rows.weights);
    }));
  });
  module.def("rank_labels", [](const Array<Index>& groups, Index group_count,
                               const Array<Index>& labels, Index label_count) {
    const LabelRankings result = call_without_gil(
        [&] { return rank_labels(as_span(groups), group_count, as_span(labels), label_count); });
    return std::pair(Array<Index>(std::ssize(result.offsets), result.offsets.data()),
                     Array<Index>(std::ssize(result.labels), result.labels.data()));
  });
}

void bind_group_statistics(py::module_& module) {
  py::class_<GroupMoments>(module, "GroupMoments")
      .def(py::init<Index, Index, bool>(), "group_count"_a, "column_count"_a, "with_spread"_a)
      .def("add",
           [](GroupMoments& moments, const Array<Index>& groups, const ArraySource& values) {
             const GilRelease release;
             moments.add(as_span(groups), values.rows(), make_execution(1));
           })
      .def("weights", [](const GroupMoments& m) { return to_array(m.weights()); })
      .def("sums", [](const GroupMoments& m) { return to_array(m.sums()); })
      .def("means", [](const GroupMoments& m) { return to_array(m.means()); })
      .def("deviations", [](const GroupMoments& m) { return to_array(m.deviations()); })
      .def("minima", [](const GroupMoments& m) { return to_array(m.minima()); })
      .def("maxima", [](const GroupMoments& m) { return to_array(m.maxima()); });
  for (const auto& binding : {std::pair("compute_group_quantiles", &compute_group_quantiles),
                              std::pair("compute_group_histograms", &compute_group_histograms)}) {
    module.def(binding.first,
               [compute = binding.second](const Array<Index>& groups, Index group_count,
                                          const ArraySource& values, const Array<double>& points,
                                          int thread_count) {
                 return to_array(call_without_gil([&] {
                   return compute(as_span(groups), group_count, values.rows(), as_span(points),
                                  make_execution(thread_count));
                 }));
               });
  }
}

}  // namespace

void bind_unit_statistics(py::module_& module) {
  bind_umatrix(module);
  bind_counts(module);
  bind_group_statistics(module);
}

}  // namespace somforge::bindings
