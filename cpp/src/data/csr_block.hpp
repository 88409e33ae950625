#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/aligned_buffer.hpp"
#include "somforge/rows.hpp"

namespace somforge {

// Validated CSR rows in canonical form: each row's column indices are ascending and distinct. Input
// rows are copied into it one block at a time.
template <class T>
class CsrBlock {
 public:
  // Throws for a malformed structure or an infinite value. Dense rows are stored without their
  // zeros.
  void append(const Rows& rows);
  void assign(const Rows& rows) {
    starts_.resize(1);
    columns_.clear();
    values_.clear();
    append(rows);
  }

  [[nodiscard]] Index count() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] const std::int32_t* starts() const { return starts_.data(); }
  [[nodiscard]] std::span<const std::int32_t> columns() const { return columns_; }
  [[nodiscard]] std::span<const T> values() const { return values_; }
  [[nodiscard]] std::span<const std::int32_t> columns(Index row) const {
    return columns().subspan(starts_[row], starts_[row + 1] - starts_[row]);
  }
  [[nodiscard]] std::span<const T> values(Index row) const {
    return values().subspan(starts_[row], starts_[row + 1] - starts_[row]);
  }

  // Returns a view that is valid until the next modification.
  [[nodiscard]] Rows rows(Index feature_count, const double* weights) const;

 private:
  template <class I>
  void append_sparse(const Rows& rows);
  void append_dense(const Rows& rows);
  void extend(Index entry_count);
  void sort_and_merge(Index first_row);

  std::vector<std::int32_t> starts_ = {0};
  Buffer<std::int32_t> columns_;
  Buffer<T> values_;
};

// Writes sparse rows to `out` as a dense row-major matrix.
template <class T>
void expand_rows(const Rows& rows, T* out);

}  // namespace somforge
