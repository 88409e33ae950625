// A Python hook may retain its arguments indefinitely, so it receives either copies or views that
// share ownership of their buffer.

#include "hooks.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <memory>
#include <string>

#include "hook_owner.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

Array<double> view_hook_codebook(const Codebook& codebook) {
  return Array<double>({codebook.units, codebook.features}, codebook.values.get(),
                       make_buffer_owner(codebook.values));
}

[[noreturn]] void throw_invalid_result(const char* hook, const std::string& expected,
                                       py::handle result) {
  throw py::type_error(std::string("the ") + hook + " hook must " + expected + ", but returned " +
                       py::module_::import("reprlib").attr("repr")(result).cast<std::string>());
}

double convert_to_double(const py::object& result, const char* hook) {
  const double value = PyFloat_AsDouble(result.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    throw_invalid_result(hook, "return a number", result);
  }
  return value;
}

void copy_unit_indices(const py::object& result, std::span<Index> units) {
  const auto array = py::array::ensure(result);
  if (!array || array.size() != std::ssize(units) ||
      (array.dtype().kind() != 'i' && array.dtype().kind() != 'u')) {
    throw_invalid_result("winner", "return k = " + std::to_string(units.size()) + " integers",
                         result);
  }
  std::copy_n(Array<Index>(array).data(), units.size(), units.begin());
}

// The operations of a Step. Python may retain this object after the step, so `step` is then reset
// to null.
struct StepFunctions {
  const Step* step;

  [[nodiscard]] const Step& get() const {
    if (step == nullptr) throw std::runtime_error("a step can be used only during its hook");
    return *step;
  }
};

void adapt_neighborhood(py::handle function, py::handle owner, Step& step) {
  const GilAcquire gil;
  const py::object functions = py::cast(StepFunctions{&step});
  const auto invalidate_step = [](StepFunctions* pointer) { pointer->step = nullptr; };
  const std::unique_ptr<StepFunctions, decltype(invalidate_step)> guard(
      functions.cast<StepFunctions*>());
  const py::object codebook = view_hook_codebook(step.codebook);
  const py::object result = call_python(
      function, owner.attr("_step")(codebook, make_read_only(to_array(step.x)), step.row,
                                    step.index, step.winner, step.radius, step.rate, functions));
  if (!result.is_none() && !result.is(codebook))
    throw_invalid_result("adapt_neighborhood", "change step.codebook in place", result);
}

void adapt_vector(py::handle function, std::span<double> w, std::span<const double> x,
                  double amount) {
  const GilAcquire gil;
  const Array<double> vector = to_array(w);
  const py::object result = call_python(function, vector, make_read_only(to_array(x)), amount);
  if (!result.is_none() && !result.is(vector))
    throw_invalid_result("adapt_vector", "change w in place", result);
  if (vector.nbytes() != static_cast<Index>(w.size_bytes()))
    throw py::value_error("the adapt_vector hook changed the size of w");
  std::copy_n(vector.data(), w.size(), w.begin());
}

Hooks wrap_python_hooks(py::handle owner) {
  const auto find_hook = [&](const char* name) {
    const py::handle function = py::object(owner.attr(name));  // The owner keeps it alive.
    return PyCallable_Check(function.ptr()) != 0 ? function : py::handle();
  };
  Hooks hooks;
  if (const py::handle function = find_hook("map_distance")) {
    hooks.map_distance = [function](Index i, Index j) {
      const GilAcquire gil;
      return convert_to_double(call_python(function, i, j), "map_distance");
    };
  }
  if (const py::handle function = find_hook("distance")) {
    hooks.distance = [function](std::span<const double> x, std::span<const double> w) {
      const GilAcquire gil;
      return convert_to_double(
          call_python(function, make_read_only(to_array(x)), make_read_only(to_array(w))),
          "distance");
    };
  }
  if (const py::handle function = find_hook("winner")) {
    hooks.winner = [function](const Codebook& codebook, std::span<const double> x,
                              std::span<Index> units) {
      const GilAcquire gil;
      copy_unit_indices(call_python(function, make_read_only(view_hook_codebook(codebook)),
                                    make_read_only(to_array(x)), units.size()),
                        units);
    };
  }
  if (const py::handle function = find_hook("adapt_neighborhood"))
    hooks.adapt_neighborhood = std::bind_front(adapt_neighborhood, function, owner);
  if (const py::handle function = find_hook("adapt_vector"))
    hooks.adapt_vector = std::bind_front(adapt_vector, function);
  if (const py::handle function = find_hook("rate")) {
    hooks.rate = [function](Index step, Index step_count) {
      const GilAcquire gil;
      return convert_to_double(call_python(function, step, step_count), "rate");
    };
  }
  return hooks;
}

// Overrides the member of `hooks` with the attribute `name` of `owner`, if that is a NativeHook.
template <class Function>
void add_native_hook(Hooks& hooks, py::handle owner, const char* name,
                     Function somforge_hooks::* member) {
  const py::object hook = owner.attr(name);
  if (hook.is_none() || PyCallable_Check(hook.ptr()) != 0) return;
  somforge_hooks native{};
  native.*member = std::bit_cast<Function>(hook.attr("_address").cast<std::uintptr_t>());
  native.user = std::bit_cast<void*>(hook.attr("_user_address").cast<std::uintptr_t>());
  native.thread_safe = static_cast<int>(hook.attr("thread_safe").cast<bool>());
  hooks = Hooks::from_c(native).over(hooks);
}

}  // namespace

Hooks borrow_hooks(py::handle hooks) {
  if (hooks.is_none()) return {};
  Hooks result = wrap_python_hooks(hooks);
  add_native_hook(result, hooks, "map_distance", &somforge_hooks::map_distance);
  add_native_hook(result, hooks, "distance", &somforge_hooks::distance);
  add_native_hook(result, hooks, "winner", &somforge_hooks::winner);
  add_native_hook(result, hooks, "adapt_neighborhood", &somforge_hooks::adapt_neighborhood);
  add_native_hook(result, hooks, "adapt_vector", &somforge_hooks::adapt_vector);
  add_native_hook(result, hooks, "rate", &somforge_hooks::rate);
  result.owner = hooks.ptr();
  return result;
}

py::object get_python_hooks(const Space& space) {
  const Hooks& hooks = space.hooks;
  if (!hooks.any()) return py::none();
  const auto object = py::reinterpret_borrow<py::object>(get_hooks_object(space));
  // Training removes all hooks except `distance` and `winner` from its result.
  const bool has_training_hooks =
      hooks.map_distance || hooks.adapt_neighborhood || hooks.adapt_vector || hooks.rate;
  return has_training_hooks ? object : object.attr("_select_search_hooks")();
}

bool has_only_python_hooks(const Space& space) {
  return space.hooks.any() && get_hooks_object(space).attr("_only_python").cast<bool>();
}

void bind_hooks(py::module_& module) {
  py::register_exception<HookFailure>(module, "HookFailure", PyExc_RuntimeError);
  py::class_<StepFunctions>(module, "StepFunctions")
      .def("map_distance", [](const StepFunctions& self, Index i,
                              Index j) { return self.get().map_distance(i, j); })
      .def("adapted",
           [](const StepFunctions& self, const Array<double>& w, const Array<double>& x,
              double amount) {
             Array<double> adapted = to_array(std::span(w.data(), w.size()));
             self.get().adapt_vector(std::span(adapted.mutable_data(), adapted.size()),
                                     std::span(x.data(), x.size()), amount);
             return adapted;
           })
      .def("influence", [](const StepFunctions& self) { return to_array(self.get().influence()); });
}

}  // namespace somforge::bindings
