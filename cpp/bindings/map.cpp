#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "hook_owner.hpp"
#include "hooks.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

// Releases the GIL, unless the search costs less than releasing it.
class ConditionalGilRelease {
 public:
  ConditionalGilRelease(const Map& map, const Rows& rows) {
    const Hooks& hooks = map.space().hooks;
    const bool is_long = rows.count * map.units() * (map.features() + 4) > 100'000;
    if (hooks.changes_search() ? !has_only_python_hooks(map.space()) : is_long) release_.emplace();
  }

 private:
  std::optional<GilRelease> release_;
};

// The base is a copy of the map without a reference to its hooks, because the garbage collector
// cannot traverse arrays.
py::array view_codebook(const Map& map) {
  const Rows& rows = map.codebook();
  return make_read_only({to_dtype(rows.precision()),
                         {rows.count, rows.features},
                         rows.values,
                         make_buffer_owner(map)});
}

// Whether `object` is an ndarray and not a subclass, such as a masked array.
bool is_exact_ndarray(py::handle object) {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> storage;
  return py::type::handle_of(object).is(
      storage
          .call_once_and_store_result(
              [] { return py::object(py::module_::import("numpy").attr("ndarray")); })
          .get_stored());
}

// The fast path of low-latency queries: views an ndarray or an ArraySource without conversion. For
// other input the queries return None, and the Python layer converts it first.
std::optional<Rows> try_view_query(py::handle rows, int dimension_count) {
  if (!is_exact_ndarray(rows)) {
    if (!py::isinstance<ArraySource>(rows)) return {};
    const Rows& block = rows.cast<const ArraySource&>().rows();
    return dimension_count == 2 || block.count == 1 ? std::optional(block) : std::nullopt;
  }
  const auto array = py::reinterpret_borrow<py::array>(rows);
  return array.ndim() == dimension_count ? try_view_rows(array) : std::nullopt;
}

std::optional<Index> winner(const Map& map, py::handle row) {
  const std::optional<Rows> rows = try_view_query(row, 1);
  if (!rows) return {};
  Index unit = kNoUnit;
  const ConditionalGilRelease release(map, *rows);
  map.winners(*rows, 1, &unit);
  return unit;
}

py::object predict(const Map& map, py::handle values, int thread_count) {
  const std::optional<Rows> rows = try_view_query(values, 2);
  if (!rows) return py::none();
  Array<Index> units(rows->count);
  Index* out = units.mutable_data();
  {
    const ConditionalGilRelease release(map, *rows);
    map.winners(*rows, 1, out, nullptr, make_execution(thread_count));
  }
  return units;
}

py::tuple winners(const Map& map, const ArraySource& block, Index k, int thread_count) {
  const Rows& rows = block.rows();
  // The core rejects k outside [1, units] before it writes any output.
  const Index width = std::clamp<Index>(k, 0, map.units());
  Array<Index> units({rows.count, width});
  Array<double> distances({rows.count, width});
  Index* units_out = units.mutable_data();
  double* distances_out = distances.mutable_data();
  {
    const ConditionalGilRelease release(map, rows);
    map.winners(rows, k, units_out, distances_out, make_execution(thread_count));
  }
  return py::make_tuple(units, distances);
}

template <class T>
py::array compute_distances_as(const Map& map, const Rows& rows, int thread_count) {
  Array<T> result({rows.count, map.units()});
  T* out = result.mutable_data();
  {
    const ConditionalGilRelease release(map, rows);
    map.distances(rows, out, make_execution(thread_count));
  }
  return result;
}

py::array distances(const Map& map, const ArraySource& block, int thread_count) {
  return std::max(map.precision(), block.rows().precision()) == Precision::kFloat32
             ? compute_distances_as<float>(map, block.rows(), thread_count)
             : compute_distances_as<double>(map, block.rows(), thread_count);
}

Array<double> distances_to(const Map& map, const py::array& values, const Array<Index>& units,
                           int thread_count) {
  const Rows rows = view(values);
  if (units.ndim() != 2 || units.shape(0) != rows.count)
    throw py::value_error("units must have shape (n_rows, k) with n_rows=" +
                          std::to_string(rows.count));
  const Index per_row = units.shape(1);
  Array<double> result({rows.count, per_row});
  double* out = result.mutable_data();
  const Index* unit_indices = units.data();
  const ConditionalGilRelease release(map, rows);
  map.distances_to(rows, unit_indices, per_row, out, make_execution(thread_count));
  return result;
}

}  // namespace

void bind_map(py::module_& module) {
  py::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::kEuclidean)
      .value("manhattan", Metric::kManhattan)
      .value("chebyshev", Metric::kChebyshev)
      .value("cosine", Metric::kCosine)
      .value("dot", Metric::kDot)
      .value("correlation", Metric::kCorrelation);
  py::enum_<Precision>(module, "Precision")
      .value("float32", Precision::kFloat32)
      .value("float64", Precision::kFloat64);
  HookOwner<Space>::bind_class(module, "Space")
      .def(py::init([](Metric metric, std::vector<double> scale, py::handle hooks) {
             return Space{metric, std::move(scale), borrow_hooks(hooks)};
           }),
           "metric"_a, "feature_scale"_a, "hooks"_a)
      .def_readonly("metric", &Space::metric)
      .def_readonly("feature_scale", &Space::feature_scale)
      .def_property_readonly("hooks", get_python_hooks);
  HookOwner<Map>::bind_class(module, "Map")
      .def(py::init([](const Grid& grid, const py::array& values, const Space& space) {
        const Rows rows = view(values);
        const GilRelease release;
        return Map(grid, rows, space);
      }))
      .def_property_readonly("grid", &Map::grid, py::return_value_policy::copy)
      .def_property_readonly("space", &Map::space, py::return_value_policy::copy)
      .def_property_readonly("codebook", view_codebook)
      .def("winner", winner)
      .def("predict", predict)
      .def("winners", winners)
      .def("distances", distances)
      .def("distances_to", distances_to);
}

}  // namespace somforge::bindings
