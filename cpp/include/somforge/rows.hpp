#pragma once

#include <type_traits>

#include "somforge/types.hpp"

namespace somforge {

enum class Element : std::uint8_t {
  kFloat16,
  kFloat32,
  kFloat64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
};

/// The index arrays of a compressed sparse row (CSR) matrix. An absent entry is 0. Column indices
/// may be unsorted, and duplicates are summed.
struct Sparsity {
  const void* starts = nullptr;   ///< Row r has entries [starts[r], starts[r + 1]).
  const void* columns = nullptr;  ///< Column index of each entry.
  Index size = 0;                 ///< Length of `columns` and of the values.
  bool wide = false;              ///< Whether `starts` and `columns` are int64 instead of int32.
};

/// A view of one finite, non-negative weight per value of dense rows, with the rows' shape.
struct ValueWeights {
  const void* values = nullptr;  ///< Null means all ones.
  Element element = Element::kFloat64;
  Index row_bytes = 0;      ///< Stride between rows, in bytes.
  Index feature_bytes = 0;  ///< Stride between features, in bytes.
};

/// A non-owning, read-only view of a matrix. NaN is a missing value. Any element type and strides
/// are accepted: data that is not contiguous float or double is converted block by block.
struct SOMFORGE_API Rows {
  const void* values = nullptr;
  Element element = Element::kFloat32;
  Index count = 0;
  Index features = 0;
  Index row_bytes = 0;              ///< Stride between rows, in bytes.
  Index feature_bytes = 0;          ///< Stride between features or sparse entries, in bytes.
  const double* weights = nullptr;  ///< Row weights of size `count`, or null for all ones.
  Index first_row = 0;              ///< Index of row 0 in the whole data set; negative in a sample.
  Sparsity sparsity{};
  /// With weights v, the squared Euclidean distance to unit w is sum_j v_j (x_j - w_j)^2, times the
  /// feature count over the count of nonzero weights. Weight 0 is equivalent to a missing value.
  ValueWeights value_weights{};

  /// Creates a view of a row-major matrix of floats or doubles.
  /// @param values Size `count * features`.
  /// @param count,features Shape of the matrix.
  /// @param weights Row weights of size `count`, or null.
  template <class T>
  static Rows of(const T* values, Index count, Index features, const double* weights = nullptr) {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>);
    constexpr auto kBytes = static_cast<Index>(sizeof(T));
    constexpr Element kElement = std::is_same_v<T, float> ? Element::kFloat32 : Element::kFloat64;
    return {values, kElement, count, features, features * kBytes, kBytes, weights};
  }

  /// Creates a view of a CSR matrix of floats or doubles.
  /// @param values,columns Value and column index of each entry; size `starts[count]`.
  /// @param starts Row offsets; size `count + 1`.
  /// @param count,features Shape of the matrix.
  /// @param weights Row weights of size `count`, or null.
  template <class T, class I>
  static Rows of_sparse(const T* values, const I* columns, const I* starts, Index count,
                        Index features, const double* weights = nullptr) {
    static_assert(std::is_same_v<I, std::int32_t> || std::is_same_v<I, std::int64_t>);
    Rows rows = of(values, count, features, weights);
    rows.row_bytes = 0;
    rows.sparsity = {starts, columns, starts[count], sizeof(I) == 8};
    return rows;
  }

  [[nodiscard]] bool sparse() const { return sparsity.starts != nullptr; }
  /// @return The number of stored values: count * features for dense rows.
  [[nodiscard]] Index stored() const;
  /// @return The mean number of stored values per row, rounded up and at least 1.
  [[nodiscard]] Index stored_per_row() const;
  /// @return kFloat32 if it represents every value of the element type, otherwise kFloat64.
  [[nodiscard]] Precision precision() const;
  /// @param first Index of the first row.
  /// @param length Maximum row count; the slice ends at the last row.
  [[nodiscard]] Rows slice(Index first, Index length) const;
  [[nodiscard]] double weight(Index row) const { return weights != nullptr ? weights[row] : 1.0; }

  [[nodiscard]] bool has_value_weights() const { return value_weights.values != nullptr; }
  /// @return `value_weights` as a matrix.
  [[nodiscard]] Rows get_value_weights() const;
  /// @param matrix Dense, with the shape of these rows.
  /// @return These rows with `matrix` as their `value_weights`.
  [[nodiscard]] Rows with_value_weights(const Rows& matrix) const;
};

}  // namespace somforge
