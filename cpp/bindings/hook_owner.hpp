#pragma once

// The lifetime of Python hooks.
//
// C++ values only borrow a somforge.Hooks object, through Hooks::owner, so that they can be copied
// and destroyed without the GIL. Each Python object that wraps such a value holds one strong
// reference, which the garbage collector traverses. A hook that refers to its own map is therefore
// collected with it.

#include <memory>

#include "arrays.hpp"

namespace somforge::bindings {

// Returns the somforge.Hooks object that `value` borrows from, or null. `value` is a Space, or has
// a space() method or a `map` member.
template <class T>
py::handle get_hooks_object(const T& value) {
  if constexpr (requires { value.hooks; }) {
    return static_cast<PyObject*>(value.hooks.owner);
  } else if constexpr (requires { value.space(); }) {
    return get_hooks_object(value.space());
  } else {
    return get_hooks_object(value.map);
  }
}

// The pybind11 holder of every class that contains hooks: it owns the value and its hooks object.
template <class T>
class HookOwner {
 public:
  explicit HookOwner(T* value)
      : hooks_(py::reinterpret_borrow<py::object>(get_hooks_object(*value))), value_(value) {}

  [[nodiscard]] T* get() const { return value_.get(); }

  // Binds T with this holder. Return members of such a class by value: a reference would keep its
  // parent alive by a link that the garbage collector cannot see.
  static auto bind_class(py::module_& module, const char* name) {
    return py::class_<T, HookOwner>(module, name, py::custom_type_setup([](PyHeapTypeObject* type) {
                                      type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
                                      type->ht_type.tp_traverse = traverse;
                                    }));
  }

 private:
  // There is no tp_clear, because every cycle also passes through the hooks object's __dict__.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    // pybind11 documents this check for tp_traverse.
    if (py::detail::is_holder_constructed(self))
      Py_VISIT(get_hooks_object(py::cast<const T&>(py::handle(self))).ptr());
    return 0;
  }

  py::object hooks_;
  std::unique_ptr<T> value_;
};

}  // namespace somforge::bindings

PYBIND11_DECLARE_HOLDER_TYPE(T, somforge::bindings::HookOwner<T>)
