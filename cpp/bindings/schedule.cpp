
#include <span>
#include <string>
#include <utility>

#include "arrays.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

// The result borrows `function`. `name` is the trainer's parameter, for error messages.
Schedule wrap_python_function(py::handle function, std::string name) {
  return Schedule::from_block_function([function,
                                        name = std::move(name)](std::span<double> values) {
    const GilAcquire gil;
    for (double& value : values) {
      const py::float_ fraction(value);
      const auto result =
          py::reinterpret_steal<py::object>(PyObject_CallOneArg(function.ptr(), fraction.ptr()));
      if (!result) throw py::error_already_set();
      value = PyFloat_AsDouble(result.ptr());
      if (value == -1 && PyErr_Occurred() != nullptr) {
        PyErr_Clear();
        throw py::type_error(
            py::str("{} must be a number, but its function returned {!r} at fraction {}")
                .format(name, result, fraction));
      }
    }
  });
}

}  // namespace

void bind_schedule(py::module_& module) {
  py::class_<Schedule>(module, "Schedule")
      .def_static("linear", &Schedule::linear)
      .def_static("exponential", &Schedule::exponential)
      .def_static("inverse_time", &Schedule::inverse_time)
      .def_static("from_function", wrap_python_function, "function"_a, "name"_a,
                  py::keep_alive<0, 1>())
      .def_property_readonly("is_function", &Schedule::is_function)
      .def("at", &Schedule::at);
}

}  // namespace somforge::bindings
