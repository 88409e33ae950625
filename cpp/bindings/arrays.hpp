#pragma once

// Conversion of NumPy arrays to Rows, and of Python's signals and callbacks to Execution.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "gil.hpp"
#include "somforge/somforge.hpp"

namespace somforge::bindings {

namespace py = pybind11;
using pybind11::literals::operator""_a;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Views a 2-D array of real numbers in native byte order, or a 1-D array as a single row. Returns
// nullopt for any other array.
std::optional<Rows> try_view_rows(const py::array& array);
// Like try_view_rows, but raises TypeError instead of returning nullopt.
Rows view(const py::array& array);

// Views a CSR matrix without converting its arrays.
Rows view(const py::array& values, py::handle columns, py::handle starts, Index feature_count);

// Raises ValueError unless `shape`, the shape of sample_weight, is (row_count,).
void check_sample_weight_shape(const std::vector<Index>& shape, Index row_count);
// Sets rows.weights to a view of `weights`, if they are given.
void set_row_weights(Rows& rows, const std::optional<Array<double>>& weights);

inline py::dtype to_dtype(Precision precision) {
  return precision == Precision::kFloat32 ? py::dtype::of<float>() : py::dtype::of<double>();
}
inline Array<double> to_array(std::span<const double> values) {
  Array<double> array(std::ssize(values));
  std::ranges::copy(values, array.mutable_data());
  return array;
}
template <class T>
std::span<const T> as_span(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}
inline std::vector<double> to_vector(py::handle values) {
  const auto array = values.cast<Array<double>>();
  return {array.data(), array.data() + array.size()};
}

// Returns an object that owns `value`, for use as the base of an array that views its buffer.
template <class T>
py::capsule make_buffer_owner(T value) {
  return {new T(std::move(value)), [](void* pointer) { delete static_cast<T*>(pointer); }};
}

// Clears the writeable flag of `array`, and returns it.
py::array make_read_only(py::array array);

// Polls for Ctrl-C. A `callback` is given (done, total, snapshot) and returns whether to stop. It
// must outlive the call.
Execution make_execution(int thread_count, py::handle callback = {});

}  // namespace somforge::bindings
