// Row sources: arrays in memory, and Python objects that read blocks.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "arrays.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

using Weights = std::optional<Array<double>>;

// The arrays are viewed without conversion, so keep_alive on the arguments keeps the rows valid.
std::unique_ptr<ArraySource> make_array_source(Rows rows, const Weights& weights, Index first_row) {
  set_row_weights(rows, weights);
  rows.first_row = first_row;
  return std::make_unique<ArraySource>(rows);
}

// Converts a list of equally long lists of floats and ints. Returns nullopt for any other list,
// which the caller passes to NumPy. np.asarray must first infer the dtype and the depth, and takes
// about 10 times as long, which would triple the time of `predict` on a list.
std::optional<Array<double>> convert_nested_list(const py::list& rows) {
  const auto get_row_length = [&](Index row) {
    PyObject* cells = PyList_GET_ITEM(rows.ptr(), row);
    return PyList_CheckExact(cells) ? PyList_GET_SIZE(cells) : 0;
  };
  const Index count = PyList_GET_SIZE(rows.ptr());
  const Index feature_count = count > 0 ? get_row_length(0) : 0;
  if (feature_count == 0) return {};
  Array<double> values({count, feature_count});
  double* out = values.mutable_data();
  // Allocating may have run Python code that changed the lists. Nothing below does.
  if (PyList_GET_SIZE(rows.ptr()) != count) return {};
  for (Index row = 0; row < count; ++row) {
    if (get_row_length(row) != feature_count) return {};
    for (Index j = 0; j < feature_count; ++j) {
      PyObject* cell = PyList_GET_ITEM(PyList_GET_ITEM(rows.ptr(), row), j);
      int overflow = 0;
      if (PyFloat_CheckExact(cell)) {
        *out++ = PyFloat_AS_DOUBLE(cell);
      } else if (PyLong_CheckExact(cell)) {
        *out++ = static_cast<double>(PyLong_AsLongLongAndOverflow(cell, &overflow));
        if (overflow != 0) return {};
      } else {
        return {};
      }
    }
  }
  return values;
}

// A Source that delegates each operation to a Python object.
class PythonSource final : public Source {
 public:
  PythonSource(py::object delegate, Index feature_count, Precision precision)
      : delegate_(std::move(delegate)), feature_count_(feature_count), precision_(precision) {}

  [[nodiscard]] Index features() const override { return feature_count_; }
  [[nodiscard]] Precision precision() const override { return precision_; }
  Summary summarize(const Execution& execution) override {
    if (!summary_) summary_ = call_method<Summary>("summarize", execution.threads);
    // Later blocks may be wider than the one that the constructor was given.
    precision_ = std::max(precision_, summary_->precision);
    return *summary_;
  }
  Sample sample(Index limit, std::uint64_t seed, const Execution& execution) override {
    return call_method<Sample>("sample", limit, seed, execution.threads);
  }
  Statistics pass(const Map& map, const Request& request, const Execution& execution) override {
    return call_method<Statistics>("accumulate", map, request, execution.threads);
  }

 private:
  template <class Result, class... Arguments>
  Result call_method(const char* method_name, Arguments... arguments) {
    const GilAcquire gil;
    return py::cast<Result>(call_python(delegate_.attr(method_name), std::move(arguments)...));
  }

  py::object delegate_;
  Index feature_count_;
  Precision precision_;
  std::optional<Summary> summary_;
};

}  // namespace

void bind_sources(py::module_& module) {
  py::class_<Source>(module, "Source")
      .def_property_readonly("features", &Source::features)
      .def_property_readonly("precision",
                             [](const Source& source) { return to_dtype(source.precision()); })
      .def("summarize", [](Source& source, int thread_count) {
        const GilRelease release;
        return source.summarize(make_execution(thread_count));
      });
  py::class_<ArraySource, Source>(module, "ArraySource")
      .def(py::init([](const py::array& values, const Weights& weights, Index first_row,
                       const std::optional<py::array>& value_weights) {
             Rows rows = view(values);
             if (value_weights) rows = rows.with_value_weights(view(*value_weights));
             return make_array_source(rows, weights, first_row);
           }),
           py::arg("values").noconvert(), py::arg("weights").noconvert(), py::arg("first_row") = 0,
           py::arg("value_weights").noconvert() = py::none(), py::keep_alive<1, 2>(),
           py::keep_alive<1, 3>(), py::keep_alive<1, 5>())
      .def(py::init([](const py::array& values, py::handle columns, py::handle starts,
                       Index feature_count, const Weights& weights, Index first_row) {
             return make_array_source(view(values, columns, starts, feature_count), weights,
                                      first_row);
           }),
           py::arg("values").noconvert(), py::arg("columns"), py::arg("starts"),
           py::arg("features"), py::arg("weights").noconvert(), py::arg("first_row"),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 6>())
      .def_property_readonly("count",
                             [](const ArraySource& source) { return source.rows().count; });
  py::class_<PythonSource, Source>(module, "PythonSource")
      .def(py::init([](py::object delegate, const ArraySource& example) {
        return std::make_unique<PythonSource>(std::move(delegate), example.features(),
                                              example.precision());
      }));
  py::enum_<FeatureScaling>(module, "FeatureScaling")
      .value("standard", FeatureScaling::kStandard)
      .value("robust", FeatureScaling::kRobust);
  module.def("compute_feature_scale", [](Source& source, FeatureScaling scaling, int thread_count) {
    return to_array([&] {
      const GilRelease release;
      return compute_feature_scale(source, scaling, make_execution(thread_count));
    }());
  });
  module.def("check_sample_weight_shape", check_sample_weight_shape, "shape"_a, "row_count"_a);
  module.def("convert_nested_list", convert_nested_list);
}

}  // namespace somforge::bindings
