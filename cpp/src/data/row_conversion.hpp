#pragma once

// Converts dense or sparse rows of any element type and strides to contiguous floats or doubles.

#include "runtime/aligned_buffer.hpp"
#include "somforge/rows.hpp"

namespace somforge {

template <class T>
void copy_rows(const Rows& rows, T* out);

// Copies the rows listed in row_indices[0, count).
template <class T>
void gather_rows(const Rows& rows, const Index* row_indices, Index count, T* out);

template <class T>
bool is_contiguous(const Rows& rows) {
  const Rows expected = Rows::of<T>(nullptr, rows.count, rows.features);
  return !rows.sparse() && rows.element == expected.element &&
         (rows.features == 1 || rows.feature_bytes == expected.feature_bytes) &&
         (rows.count == 1 || rows.row_bytes == expected.row_bytes);
}

// Returns rows.values if it is a contiguous array of T, and otherwise a copy in `buffer`.
template <class T>
const T* get_contiguous_rows(const Rows& rows, Buffer<T>& buffer) {
  if (is_contiguous<T>(rows)) return static_cast<const T*>(rows.values);
  buffer.resize(rows.count * rows.features);
  copy_rows(rows, buffer.data());
  return buffer.data();
}

}  // namespace somforge
