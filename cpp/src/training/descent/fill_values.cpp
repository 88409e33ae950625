#include "training/descent/fill_values.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"

namespace somforge {
namespace {

constexpr Index kMaxProbeRows = 1024;
constexpr Index kMinProbeRows = 128;
constexpr Index kMaxProbeValues = Index{1} << 16;
// The gap to the other values must exceed their range by this factor.
constexpr double kMinGapFactor = 10;
constexpr double kMaxColumnFraction = 0.25;
constexpr double kMinRowFraction = 0.01;

// How often a column takes its extremes, and the range of its other values.
struct ColumnProfile {
  Index low_count = 0;
  Index high_count = 0;
  double inner_low = INFINITY;
  double inner_high = -INFINITY;

  void update_range(double value) {
    inner_low = std::min(inner_low, value);
    inner_high = std::max(inner_high, value);
  }
};

std::vector<ColumnProfile> profile_columns(const Rows& rows, const Summary& data) {
  std::vector<ColumnProfile> columns(rows.features);
  with_precision(rows.precision(), [&]<class T>(T) {
    const auto* values = static_cast<const T*>(rows.values);
    for (Index row = 0; row < rows.count; ++row, values += rows.features) {
      for (Index j = 0; j < rows.features; ++j) {
        const bool is_low = values[j] == data.low[j];
        const bool is_high = values[j] == data.high[j];
        columns[j].low_count += is_low;
        columns[j].high_count += is_high;
        columns[j].update_range(is_low || is_high ? NAN : values[j]);  // NaN has no effect.
      }
    }
  });
  const double max_count = kMaxColumnFraction * static_cast<double>(rows.count);
  for (Index j = 0; j < rows.features; ++j) {
    if (static_cast<double>(columns[j].low_count) > max_count) columns[j].update_range(data.low[j]);
    if (static_cast<double>(columns[j].high_count) > max_count)
      columns[j].update_range(data.high[j]);
  }
  return columns;
}

}  // namespace

std::optional<FillValues> FillValues::detect_fill_values(const Rows& rows, const Summary& data,
                                                         const Space& space) {
  if (rows.sparse()) return {};
  const Rows probe =
      rows.slice(0, std::clamp(kMaxProbeValues / rows.features, kMinProbeRows, kMaxProbeRows));
  const std::vector<ColumnProfile> columns = profile_columns(probe, data);
  // A column that is otherwise constant is compared with the widest column instead.
  double max_scaled_range = 0;
  for (Index j = 0; j < rows.features; ++j) {
    const double range = columns[j].inner_high - columns[j].inner_low;
    if (range > 0) max_scaled_range = std::max(max_scaled_range, range * space.scale(j));
  }
  FillValues fill_values;
  fill_values.low_.assign(rows.features, NAN);
  fill_values.high_.assign(rows.features, NAN);
  Index fill_count = 0;
  for (Index j = 0; j < rows.features; ++j) {
    const ColumnProfile& column = columns[j];
    const double range = column.inner_high - column.inner_low;
    const double min_gap = kMinGapFactor * (range > 0 ? range : max_scaled_range / space.scale(j));
    if (range < 0 || !(min_gap > 0)) continue;
    if (column.inner_low - data.low[j] > min_gap) {
      fill_values.low_[j] = data.low[j];
      fill_count += column.low_count;
    }
    if (data.high[j] - column.inner_high > min_gap) {
      fill_values.high_[j] = data.high[j];
      fill_count += column.high_count;
    }
  }
  if (static_cast<double>(fill_count) < kMinRowFraction * static_cast<double>(probe.count))
    return {};
  return fill_values;
}

Sample FillValues::mask_fill_values(const Sample& sample) const {
  return with_precision(sample.rows.precision(), [&]<class T>(T) -> Sample {
    Rows rows = sample.rows;
    const auto* values = static_cast<const T*>(rows.values);
    const auto storage = std::make_shared<std::pair<std::shared_ptr<const void>, Buffer<T>>>(
        sample.storage, Buffer<T>(rows.count * rows.features));
    T* out = storage->second.data();
    rows.values = out;
    for (Index row = 0; row < rows.count; ++row, values += rows.features, out += rows.features) {
      for (Index j = 0; j < rows.features; ++j)
        out[j] = values[j] == low_[j] || values[j] == high_[j] ? NAN : values[j];
    }
    return {rows, sample.keys, storage};
  });
}

}  // namespace somforge
