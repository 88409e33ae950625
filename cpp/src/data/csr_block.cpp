#include "data/csr_block.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "runtime/cpu_dispatch.hpp"

namespace somforge {
namespace {

constexpr Index kMaxEntries = std::numeric_limits<std::int32_t>::max();

}  // namespace

template <class T>
void CsrBlock<T>::append(const Rows& rows) {
  if (rows.features > kMaxEntries)
    throw_invalid_argument("sparse X has ", rows.features, " features, expected at most ",
                           kMaxEntries);
  if (!rows.sparse()) {
    append_dense(rows);
  } else if (rows.sparsity.wide) {
    append_sparse<std::int64_t>(rows);
  } else {
    append_sparse<std::int32_t>(rows);
  }
}

template <class T>
void CsrBlock<T>::extend(Index entry_count) {
  if (entry_count > kMaxEntries - std::ssize(columns_))
    throw_invalid_argument("a block of sparse X has ", entry_count + std::ssize(columns_),
                           " stored values, expected at most ", kMaxEntries);
  columns_.resize(columns_.size() + entry_count);
  values_.resize(columns_.size());
}

template <class T>
template <class I>
void CsrBlock<T>::append_sparse(const Rows& rows) {
  const auto* starts = static_cast<const I*>(rows.sparsity.starts);
  for (Index row = 0; row < rows.count; ++row) {
    if (starts[row] < 0 || starts[row] > starts[row + 1] || starts[row + 1] > rows.sparsity.size) {
      throw_invalid_argument("X is a malformed sparse matrix: row ", rows.first_row + row,
                             " has the entry range [", starts[row], ", ", starts[row + 1],
                             "), expected a range within [0, ", rows.sparsity.size, ")");
    }
  }
  if (rows.count == 0) return;
  const Index first_row = count();
  const Index first = std::ssize(columns_);
  const Index entry_count = starts[rows.count] - starts[0];
  extend(entry_count);
  T* values = values_.data() + first;
  copy_rows({static_cast<const char*>(rows.values) + (starts[0] * rows.feature_bytes), rows.element,
             1, entry_count, entry_count * rows.feature_bytes, rows.feature_bytes},
            values);
  const I* columns = static_cast<const I*>(rows.sparsity.columns) + starts[0];
  std::transform(columns, columns + entry_count, columns_.data() + first,
                 [](I column) { return static_cast<std::int32_t>(column); });

  const auto find_row = [&](Index entry) {
    return rows.first_row +
           (std::upper_bound(starts, starts + rows.count, starts[0] + entry) - starts) - 1;
  };
  const auto last_column = static_cast<I>(rows.features - 1);
  const auto is_out_of_range = [&](I column) { return (column | (last_column - column)) < 0; };
  if (std::count_if(columns, columns + entry_count, is_out_of_range) > 0) {
    const Index offset = std::find_if(columns, columns + entry_count, is_out_of_range) - columns;
    throw_invalid_argument("X is a malformed sparse matrix: row ", find_row(offset),
                           " has an entry in column ", columns[offset],
                           ", expected a column in [0, ", rows.features, ")");
  }
  if (std::isinf(get_kernels<T>().scan_values(values, entry_count).max_abs)) {
    const Index offset =
        std::find_if(values, values + entry_count, [](T x) { return std::isinf(x); }) - values;
    throw_invalid_argument("X has an infinite value at row ", find_row(offset), ", column ",
                           columns[offset]);
  }

  Index unsorted_count = 0;
  for (Index row = 0; row < rows.count; ++row) {
    const Index end = starts[row + 1] - starts[0];
    for (Index i = starts[row] - starts[0] + 1; i < end; ++i)
      unsorted_count += columns[i] <= columns[i - 1];
    starts_.push_back(static_cast<std::int32_t>(first + end));
  }
  if (unsorted_count > 0) sort_and_merge(first_row);
}

template <class T>
void CsrBlock<T>::sort_and_merge(Index first_row) {
  std::vector<std::uint64_t> sorted;  // (column << 32) | position within the row.
  std::vector<T> unsorted;
  std::int32_t read = starts_[first_row];
  std::int32_t written = read;
  for (Index row = first_row; row < count(); ++row) {
    unsorted.assign(values_.begin() + read, values_.begin() + starts_[row + 1]);
    sorted.clear();
    for (; read < starts_[row + 1]; ++read)
      sorted.push_back((static_cast<std::uint64_t>(columns_[read]) << 32U) | sorted.size());
    std::ranges::sort(sorted);
    for (const std::uint64_t entry : sorted) {
      const auto column = static_cast<std::int32_t>(entry >> 32U);
      const T value = unsorted[static_cast<std::uint32_t>(entry)];
      if (written > starts_[row] && columns_[written - 1] == column) {
        values_[written - 1] += value;
      } else {
        columns_[written] = column;
        values_[written++] = value;
      }
    }
    starts_[row + 1] = written;
  }
  columns_.resize(written);
  values_.resize(written);
}

template <class T>
void CsrBlock<T>::append_dense(const Rows& rows) {
  Buffer<T> buffer;
  for (Index row = 0; row < rows.count; ++row) {
    const T* x = get_contiguous_rows(rows.slice(row, 1), buffer);
    Index offset = std::ssize(columns_);
    extend(std::count_if(x, x + rows.features, [](T value) { return value != 0; }));
    for (std::int32_t j = 0; j < rows.features; ++j) {
      if (x[j] == 0) continue;
      columns_[offset] = j;
      values_[offset++] = x[j];
    }
    starts_.push_back(static_cast<std::int32_t>(offset));
  }
}

template <class T>
Rows CsrBlock<T>::rows(Index feature_count, const double* weights) const {
  return Rows::of_sparse(values_.data(), columns_.data(), starts_.data(), count(), feature_count,
                         weights);
}

template <class T>
void expand_rows(const Rows& rows, T* out) {
  CsrBlock<T> entries;
  entries.append(rows);
  std::fill_n(out, rows.count * rows.features, T{});
  for (Index row = 0; row < rows.count; ++row, out += rows.features) {
    const T* value = entries.values(row).data();
    for (const std::int32_t column : entries.columns(row)) out[column] = *value++;
  }
}

template class CsrBlock<float>;
template class CsrBlock<double>;
template void expand_rows(const Rows&, float*);
template void expand_rows(const Rows&, double*);

}  // namespace somforge
