#include "arrays.hpp"

#include <bit>
#include <chrono>
#include <string>

namespace somforge::bindings {
namespace {

std::optional<Element> get_element_type(const py::dtype& dtype) {
  // Native byte order can be explicit, as in Zarr arrays.
  if (dtype.byteorder() == (std::endian::native == std::endian::little ? '>' : '<')) return {};
  const int log2_size = std::countr_zero(static_cast<std::size_t>(dtype.itemsize()));
  const auto offset_element = [&](Element narrowest, int offset) {
    return static_cast<Element>(static_cast<int>(narrowest) + offset);
  };
  if (log2_size > 3) return {};
  if (dtype.kind() == 'f') return offset_element(Element::kFloat16, log2_size - 1);
  if (dtype.kind() == 'i') return offset_element(Element::kInt8, log2_size);
  if (dtype.kind() == 'u' || dtype.kind() == 'b') return offset_element(Element::kUint8, log2_size);
  return {};
}

template <class I>
bool has_index_type(py::handle columns, py::handle starts) {
  return py::isinstance<Array<I>>(columns) && py::isinstance<Array<I>>(starts);
}

}  // namespace

std::optional<Rows> try_view_rows(const py::array& array) {
  const std::optional<Element> element = get_element_type(array.dtype());
  if (!element || array.ndim() < 1 || array.ndim() > 2) return {};
  if (std::bit_cast<std::uintptr_t>(array.data()) % array.itemsize() != 0) return {};
  if (array.ndim() == 1)
    return Rows{array.data(), *element, 1, array.shape(0), 0, array.strides(0)};
  return Rows{array.data(),   *element,         array.shape(0),
              array.shape(1), array.strides(0), array.strides(1)};
}

Rows view(const py::array& array) {
  const std::optional<Rows> rows = try_view_rows(array);
  if (!rows) throw py::type_error("expected an aligned array of real numbers in native byte order");
  return *rows;
}

Rows view(const py::array& values, py::handle columns, py::handle starts, Index feature_count) {
  const bool has_int64_indices = has_index_type<std::int64_t>(columns, starts);
  if (!has_int64_indices && !has_index_type<std::int32_t>(columns, starts))
    throw py::type_error("the indices of a sparse matrix must all be int32, or all int64");
  const auto column_array = py::reinterpret_borrow<py::array>(columns);
  const auto start_array = py::reinterpret_borrow<py::array>(starts);
  if (values.ndim() != 1 || column_array.size() != values.size() || start_array.size() < 1)
    throw py::value_error("X is a malformed sparse matrix: the lengths of its arrays do not agree");
  Rows rows = view(values);
  rows.count = start_array.size() - 1;
  rows.features = feature_count;
  rows.sparsity = {start_array.data(), column_array.data(), values.size(), has_int64_indices};
  return rows;
}

void check_sample_weight_shape(const std::vector<Index>& shape, Index row_count) {
  if (shape.size() == 1 && shape[0] == row_count) return;
  throw py::value_error(
      py::str("sample_weight must hold one number for each of the {} rows of X, but has shape {}")
          .format(row_count, py::tuple(py::cast(shape))));
}

void set_row_weights(Rows& rows, const std::optional<Array<double>>& weights) {
  if (!weights) return;
  check_sample_weight_shape({weights->shape(), weights->shape() + weights->ndim()}, rows.count);
  rows.weights = weights->data();
}

// pybind11 has no public equivalent. Calling ndarray.setflags instead makes a short Python distance
// hook 60% slower.
py::array make_read_only(py::array array) {
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

Execution make_execution(int thread_count, py::handle callback) {
  using Clock = std::chrono::steady_clock;
  Execution result{.threads = thread_count};
  // Acquiring the GIL can wait for another thread's 5 ms switch interval, so polls are throttled.
  result.poll = [last = Clock::time_point()]() mutable {
    const Clock::time_point now = Clock::now();
    if (last == Clock::time_point()) last = now;
    if (now - last < std::chrono::milliseconds(50)) return;
    last = now;
    const GilAcquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  if (callback && !callback.is_none()) {
    result.callback = [callback](const Progress& progress) {
      const GilAcquire gil;
      return static_cast<bool>(py::bool_(call_python(callback, progress.done, progress.total,
                                                     py::cpp_function(progress.snapshot))));
    };
  }
  return result;
}

}  // namespace somforge::bindings
