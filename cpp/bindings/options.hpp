#pragma once

// Binds the core's option structs as classes with keyword-only constructors. An argument that is
// omitted or None keeps the struct's default, so defaults are defined only in the public headers.

#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "arrays.hpp"

namespace somforge::bindings {

// The keyword of a member of an option struct.
template <class Options, class T>
struct Field {
  Field(const char* name, T Options::* member) : name(name), member(member) {}

  const char* name;
  T Options::* member;
};

// Each overload converts `value` into `member`, and returns the object that `member` borrows from.

template <class T>
py::object convert_option(py::handle value, T& member) {
  member = value.cast<T>();
  return py::reinterpret_borrow<py::object>(value);
}

inline py::object convert_option(py::handle value, std::span<const Index>& member) {
  auto array = value.cast<Array<Index>>();
  member = std::span(array.data(), array.size());
  return array;
}

template <class... Arguments>
py::object convert_option(py::handle value, std::function<void(Arguments...)>& member) {
  member = [value](Arguments... arguments) {
    const GilAcquire gil;
    value(std::decay_t<Arguments>(arguments)...);  // Python may retain them, so it gets copies.
  };
  return py::reinterpret_borrow<py::object>(value);
}

// Binds `Options` as the class `name`. An instance keeps its arguments alive, and exposes its
// numeric and enum members as read-only attributes.
template <class Options, class... T>
void bind_options(py::module_& module, const char* name, Field<Options, T>... fields) {
  const auto construct_options = [=](const py::kwargs& arguments) {
    Options options;
    for (const auto& argument : arguments) {
      const auto keyword = argument.first.cast<std::string>();
      const py::handle value = argument.second;
      const auto try_assign = [&](const auto& field) {
        if (keyword != field.name) return false;
        if (value.is_none()) return true;
        const py::object borrowed = convert_option(value, options.*field.member);
        if (!borrowed.is(value)) arguments[argument.first] = borrowed;
        return true;
      };
      try {
        if (!(try_assign(fields) || ...))
          throw py::type_error(std::string(name) + " has no option " + keyword);
      } catch (const py::cast_error&) {
        throw py::type_error(
            py::str("{} has an invalid type or size: {!r}").format(keyword, value));
      }
    }
    return options;
  };
  py::class_<Options> binding(module, name);
  binding.def(py::init(construct_options), py::keep_alive<1, 2>());
  const auto bind_field = [&]<class Member>(Field<Options, Member> field) {
    if constexpr (std::is_scalar_v<Member> || std::is_same_v<Member, std::vector<double>>)
      binding.def_readonly(field.name, field.member);
  };
  (bind_field(fields), ...);
}

}  // namespace somforge::bindings
