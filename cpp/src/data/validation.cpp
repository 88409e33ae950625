#include "data/validation.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <new>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/resource_limits.hpp"

namespace somforge {
namespace {

class CodebookTooLarge final : public std::bad_alloc {
 public:
  explicit CodebookTooLarge(const std::string& message) : message_(message) {}
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Its copy constructor does not throw, unlike std::string's.
};

}  // namespace

void check_codebook_size(Index unit_count, Index feature_count, Precision precision) {
  // Training holds the old and the new codebook, a search layout, and float64 sums.
  constexpr double kCopyCount = 6;
  const double bytes = static_cast<double>(unit_count) * static_cast<double>(feature_count) *
                       (precision == Precision::kFloat32 ? 4 : 8);
  constexpr double kMinCheckedBytes = 1e6;  // Avoids a system call for small maps.
  if (bytes < kMinCheckedBytes) return;
  const double memory = get_memory_limit();
  if (bytes * kCopyCount <= memory) return;
  std::ostringstream message;
  message << std::fixed << std::setprecision(1) << "a codebook of " << unit_count << " units x "
          << feature_count << " features takes " << bytes / 1e9 << " GB, and working on it takes "
          << kCopyCount << " times that, but this process can use " << memory / 1e9
          << " GB: use a smaller grid";
  throw CodebookTooLarge(message.str());
}

void check_rows(const Rows& rows) {
  if (rows.features < 1) throw_invalid_argument("X has no features (columns), expected at least 1");
  if (rows.weights == nullptr) return;
  double total = 0;
  for (Index row = 0; row < rows.count; ++row) {
    if (!std::isfinite(rows.weights[row]) || rows.weights[row] < 0) {
      throw_invalid_argument("sample_weight must be finite and not negative, but row ",
                             rows.first_row + row, " has ", rows.weights[row]);
    }
    total += rows.weights[row];
  }
  if (std::isinf(total))
    throw_invalid_argument("the sum of sample_weight overflows float64: scale the weights down");
}

void check_feature_count(const Rows& codebook, Index feature_count) {
  if (feature_count != codebook.features) {
    throw_invalid_argument("X has ", feature_count, " features (columns), but the map has ",
                           codebook.features);
  }
}

void throw_empty_data() {
  throw_invalid_argument(
      "X has no rows to use: it is empty, all its values are missing, or sample_weight is all "
      "zero");
}

std::string format_row_name(Index row) { return row < 0 ? "a row" : "row " + std::to_string(row); }

void throw_out_of_range(Index row) {
  throw DistanceRangeError(format_row_name(row) +
                           " of X is too large or too small relative to the codebook: its "
                           "distances overflow or underflow. Rescale X, or initialize the codebook "
                           "on the scale of X");
}

template <class T>
bool check_values(const T* values, Index count, Index feature_count, Index first_row,
                  const char* name) {
  const kernels::ValueRange range = get_kernels<T>().scan_values(values, count * feature_count);
  if (std::isinf(range.max_abs)) {
    const Index offset =
        std::find_if(values, values + (count * feature_count), [](T x) { return std::isinf(x); }) -
        values;
    throw_invalid_argument(name, " has an infinite value at row ",
                           first_row + (offset / feature_count), ", column ",
                           offset % feature_count);
  }
  return range.all_finite;
}

template bool check_values(const float*, Index, Index, Index, const char*);
template bool check_values(const double*, Index, Index, Index, const char*);

}  // namespace somforge
