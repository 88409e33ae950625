#include "data/row_conversion.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "data/csr_block.hpp"
#include "runtime/error.hpp"

namespace somforge {
namespace {

struct Float16 {
  std::uint16_t bits;

  // The shift aligns the fields with those of a float, and 2^112 corrects the exponent bias.
  operator float() const {  // NOLINT(*-explicit-*)
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13U;
    const bool is_non_finite = (bits & 0x7c00U) == 0x7c00U;
    const float value = is_non_finite ? std::bit_cast<float>(magnitude | 0x7f800000U)
                                      : std::bit_cast<float>(magnitude) * 0x1p112F;
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

template <class Function>
void dispatch_element(Element element, Function function) {
  // clang-format off
  switch (element) {
    case Element::kFloat16: function(Float16{}); break;
    case Element::kFloat32: function(float{}); break;
    case Element::kFloat64: function(double{}); break;
    case Element::kInt8: function(std::int8_t{}); break;
    case Element::kInt16: function(std::int16_t{}); break;
    case Element::kInt32: function(std::int32_t{}); break;
    case Element::kInt64: function(std::int64_t{}); break;
    case Element::kUint8: function(std::uint8_t{}); break;
    case Element::kUint16: function(std::uint16_t{}); break;
    case Element::kUint32: function(std::uint32_t{}); break;
    case Element::kUint64: function(std::uint64_t{}); break;
  }
  // clang-format on
}

template <class Source, class T>
void convert_values(const char* source, Index stride, Index count, T* out, Index out_stride = 1) {
  const auto read_value = [&](Index offset) {
    Source value{};
    std::memcpy(&value, source + offset, sizeof value);
    return static_cast<T>(value);
  };
  constexpr auto kSize = static_cast<Index>(sizeof(Source));
  if (stride == kSize && out_stride == 1 && std::is_same_v<Source, T> && count > 64) {
    std::memcpy(out, source, count * sizeof(T));
  } else if (stride == kSize && out_stride == 1) {
    for (Index i = 0; i < count; ++i) out[i] = read_value(i * kSize);
  } else {
    for (Index i = 0; i < count; ++i) out[i * out_stride] = read_value(i * stride);
  }
}

}  // namespace

Precision Rows::precision() const {
  Precision result = Precision::kFloat64;
  dispatch_element(element, [&]<class Source>(Source) {
    if (sizeof(Source) <= 2 || std::is_same_v<Source, float>) result = Precision::kFloat32;
  });
  return result;
}

Index Rows::stored() const {
  if (!sparse()) return count * features;
  const auto get_row_offset = [&](Index row) {
    const Index offset = sparsity.wide ? static_cast<const std::int64_t*>(sparsity.starts)[row]
                                       : static_cast<const std::int32_t*>(sparsity.starts)[row];
    return std::clamp<Index>(offset, 0, sparsity.size);
  };
  return std::max<Index>(get_row_offset(count) - get_row_offset(0), 0);
}

Index Rows::stored_per_row() const {
  return sparse() ? std::max<Index>(divide_up(stored(), std::max<Index>(count, 1)), 1) : features;
}

Rows Rows::slice(Index first, Index length) const {
  Rows block = *this;
  if (sparse()) {
    block.sparsity.starts =
        static_cast<const char*>(sparsity.starts) + (first * (sparsity.wide ? 8 : 4));
  } else {
    block.values = static_cast<const char*>(values) + (first * row_bytes);
  }
  if (has_value_weights()) {
    block.value_weights.values =
        static_cast<const char*>(value_weights.values) + (first * value_weights.row_bytes);
  }
  block.count = std::min(length, count - first);
  block.weights = weights != nullptr ? weights + first : nullptr;
  block.first_row += first;
  return block;
}

Rows Rows::get_value_weights() const {
  return {.values = value_weights.values,
          .element = value_weights.element,
          .count = count,
          .features = features,
          .row_bytes = value_weights.row_bytes,
          .feature_bytes = value_weights.feature_bytes,
          .first_row = first_row};
}

Rows Rows::with_value_weights(const Rows& matrix) const {
  if (sparse() || matrix.sparse())
    throw_invalid_argument("value_weight requires dense rows and weights, not a sparse matrix");
  if (matrix.count != count || matrix.features != features) {
    throw_invalid_argument("value_weight has ", matrix.count, " rows and ", matrix.features,
                           " columns, but X has ", count, " rows and ", features, " columns");
  }
  Rows result = *this;
  result.value_weights = {matrix.values, matrix.element, matrix.row_bytes, matrix.feature_bytes};
  return result;
}

template <class T>
void copy_rows(const Rows& rows, T* out) {
  if (rows.sparse()) {
    expand_rows(rows, out);
    return;
  }
  const auto* source = static_cast<const char*>(rows.values);
  const Index feature_count = rows.features;
  dispatch_element(rows.element, [&]<class Source>(Source) {
    if (rows.row_bytes == feature_count * rows.feature_bytes) {
      convert_values<Source>(source, rows.feature_bytes, rows.count * feature_count, out);
      return;
    }
    if (std::abs(rows.row_bytes) >= std::abs(rows.feature_bytes)) {
      for (Index row = 0; row < rows.count; ++row) {
        convert_values<Source>(source + (row * rows.row_bytes), rows.feature_bytes, feature_count,
                               out + (row * feature_count));
      }
      return;
    }
    // Column-major input is transposed in bands of rows whose output stays in cache.
    constexpr Index kBandRows = 64;
    for (Index row = 0; row < rows.count; row += kBandRows) {
      for (Index j = 0; j < feature_count; ++j) {
        convert_values<Source>(source + (row * rows.row_bytes) + (j * rows.feature_bytes),
                               rows.row_bytes, std::min(kBandRows, rows.count - row),
                               out + (row * feature_count) + j, feature_count);
      }
    }
  });
}

template <class T>
void gather_rows(const Rows& rows, const Index* row_indices, Index count, T* out) {
  if (rows.sparse()) {
    for (Index i = 0; i < count; ++i)
      expand_rows(rows.slice(row_indices[i], 1), out + (i * rows.features));
    return;
  }
  constexpr Index kPrefetchDistance = 8;
  const auto* source = static_cast<const char*>(rows.values);
  dispatch_element(rows.element, [&]<class Source>(Source) {
    for (Index i = 0; i < count; ++i) {
      if (i + kPrefetchDistance < count)
        __builtin_prefetch(source + (row_indices[i + kPrefetchDistance] * rows.row_bytes));
      convert_values<Source>(source + (row_indices[i] * rows.row_bytes), rows.feature_bytes,
                             rows.features, out + (i * rows.features));
    }
  });
}

template void copy_rows(const Rows&, float*);
template void copy_rows(const Rows&, double*);
template void gather_rows(const Rows&, const Index*, Index, float*);
template void gather_rows(const Rows&, const Index*, Index, double*);

}  // namespace somforge
