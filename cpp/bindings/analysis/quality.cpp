#include <tuple>
#include <utility>
#include <vector>

#include "../arrays.hpp"
#include "../module.hpp"
#include "../options.hpp"
#include "somforge/evaluation/model_selection.hpp"

namespace somforge::bindings {

namespace {

void bind_evaluation(py::module_& module) {
  py::class_<Quality>(module, "Quality")
      .def_readonly("quantization_error", &Quality::quantization_error)
      .def_readonly("topographic_error", &Quality::topographic_error)
      .def_readonly("explained_variance", &Quality::explained_variance)
      .def_readonly("combined_error", &Quality::combined_error)
      .def_readonly("trustworthiness", &Quality::trustworthiness)
      .def_readonly("continuity", &Quality::continuity)
      .def_readonly("empty_unit_fraction", &Quality::empty_unit_fraction)
      .def_readonly("baseline_error", &Quality::baseline_error);
  bind_options(module, "QualityOptions", Field("neighbor_count", &QualityOptions::neighbor_count),
               Field("neighbor_sample_size", &QualityOptions::neighbor_sample_size),
               Field("seed", &QualityOptions::seed));
  module.def("evaluate_quality",
             [](const Map& map, Source& source, const QualityOptions& options, int thread_count) {
               const GilRelease release;
               return evaluate_quality(map, source, options, make_execution(thread_count));
             });
}

void bind_model_selection(py::module_& module) {
  bind_options(module, "CrossValidationOptions",
               Field("fold_count", &CrossValidationOptions::fold_count),
               Field("max_folds", &CrossValidationOptions::max_folds),
               Field("max_rows", &CrossValidationOptions::max_rows));
  module.def("cross_validate", [](Source& source, const TrainOptions& train_options,
                                  const CrossValidationOptions& options, int thread_count) {
    const GilRelease release;
    return cross_validate(source, train_options, options, make_execution(thread_count));
  });
  bind_options(module, "GridSearchOptions", Field("candidates", &GridSearchOptions::candidates),
               Field("lattice", &GridSearchOptions::lattice),
               Field("size_penalty", &GridSearchOptions::size_penalty));
  module.def("select_grid", [](Source& source, const TrainOptions& train_options,
                               const GridSearchOptions& search_options,
                               const CrossValidationOptions& options, int thread_count) {
    const GilRelease release;
    const GridSelection selection =
        select_grid(source, train_options, search_options, options, make_execution(thread_count));
    std::vector<std::tuple<Grid, Quality, double>> scores;
    scores.reserve(selection.scores.size());
    for (const GridScore& item : selection.scores)
      scores.emplace_back(item.grid, item.quality, item.score);
    return std::pair(selection.grid, scores);
  });
}

}  // namespace

void bind_quality(py::module_& module) {
  bind_evaluation(module);
  bind_model_selection(module);
  module.def("quantization_error", [](const Map& map, Source& source, int thread_count) {
    const GilRelease release;
    return quantization_error(map, source, make_execution(thread_count));
  });
  module.def("errors", [](const Map& map, Source& source, int thread_count) {
    const GilRelease release;
    const Errors both = errors(map, source, make_execution(thread_count));
    return std::pair(both.quantization, both.topographic);
  });
  bind_options(module, "DistortionOptions", Field("radius", &DistortionOptions::radius),
               Field("neighborhood", &DistortionOptions::neighborhood),
               Field("squared", &DistortionOptions::squared),
               Field("average", &DistortionOptions::average));
  module.def(
      "distortion",
      [](const Map& map, const ArraySource& source, const DistortionOptions& options,
         int thread_count) {
        const GilRelease release;
        return distortion(map, source.rows(), options, make_execution(thread_count));
      },
      "som"_a, "source"_a, "options"_a, "threads"_a);
  module.def("topographic_product", [](const Map& map, int thread_count) {
    const GilRelease release;
    return topographic_product(map, make_execution(thread_count));
  });
  module.def("self_intersections", [](const Map& map, int thread_count) {
    const GilRelease release;
    return self_intersections(map, make_execution(thread_count));
  });
}

}  // namespace somforge::bindings
