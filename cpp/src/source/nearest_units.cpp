#include "source/nearest_units.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "data/weighted_block.hpp"
#include "runtime/random.hpp"
#include "search/search.hpp"
#include "source/top_rows.hpp"

namespace somforge {
namespace {

constexpr Index kMaxBlockRows = Index{1} << 14;
constexpr Index kMaxBlockValues = Index{1} << 19;

// Appends a record for each row with a winner and a positive weight. get_row_index(i) is the index
// of row i in the whole data set.
template <class GetRowIndex>
void append_records(const Map& map, const Rows& rows, GetRowIndex get_row_index,
                    std::vector<NearestUnits>& records, const Execution& execution) {
  const Index k = std::min<Index>(NearestUnits::kCount, map.units());
  std::vector<Index> units(rows.count * k);
  std::vector<double> distances(rows.count * k);
  map.winners(rows, k, units.data(), distances.data(), execution);
  convert_to_data_units(rows, k, distances.data());
  for (Index row = 0; row < rows.count; ++row) {
    if (units[row * k] == kNoUnit || rows.weight(row) == 0) continue;
    NearestUnits record{.row = get_row_index(row), .weight = rows.weight(row)};
    for (Index rank = 0; rank < k; ++rank) {
      record.units[rank] = static_cast<std::int32_t>(units[(row * k) + rank]);
      record.distances[rank] = distances[(row * k) + rank];
    }
    records.push_back(record);
  }
}

}  // namespace

void record_nearest_units(const Map& map, const Rows& rows, const Request& request,
                          Statistics& statistics, const Execution& execution) {
  const RowSampling sampling = request.nearest_units.value_or(RowSampling{});
  if (rows.weights == nullptr) {
    statistics.totals.weight += static_cast<double>(rows.count);
  } else {
    for (Index row = 0; row < rows.count; ++row) statistics.totals.weight += rows.weights[row];
  }
  const double fraction = static_cast<double>(sampling.last_key) * 0x1p-64;
  const auto expected_count = static_cast<Index>(fraction * static_cast<double>(rows.count));
  map.search(rows).prepare_index(expected_count, execution);
  std::vector<NearestUnits>& records = statistics.nearest_units;
  if (records.empty()) records.reserve(expected_count + (expected_count / 16));

  const Index first_record = std::ssize(records);
  const auto select_top_rows = [&] {
    TopRowSelector top_rows(request, statistics);
    for (Index i = first_record; request.top_row_count > 0 && i < std::ssize(records); ++i)
      top_rows.add_row(rows, records[i].row - rows.first_row, records[i].distances[0]);
    top_rows.finish(rows, statistics);
  };
  // Sampling skips the rows of weight 0, whose distances may overflow.
  const bool has_zero_weight =
      rows.weights != nullptr && std::count(rows.weights, rows.weights + rows.count, 0.0) > 0;
  if (sampling.last_key == kLastKey && !has_zero_weight) {
    for (Index first = 0; first < rows.count; first += kMaxBlockRows) {
      const Rows block = rows.slice(first, kMaxBlockRows);
      append_records(map, block, [&](Index i) { return block.first_row + i; }, records, execution);
    }
    select_top_rows();
    return;
  }
  // The sample of a block is a copy, so the block size bounds its expected size.
  const Index sample_rows =
      std::clamp<Index>(kMaxBlockValues / rows.stored_per_row(), 64, kMaxBlockRows);
  const auto block_rows = static_cast<Index>(
      std::min(static_cast<double>(sample_rows) / fraction, static_cast<double>(rows.count)));
  const Random random(sampling.seed);
  for (Index first = 0; first < rows.count; first += block_rows) {
    const Rows block = rows.slice(first, block_rows);
    const Sample block_sample =
        sample(block, block.count, sampling.seed, execution, sampling.last_key);
    append_records(
        map, block_sample.rows, [&](Index i) { return random.find_offset(block_sample.keys[i]); },
        records, execution);
  }
  if (sampling.last_key == kLastKey) select_top_rows();
}

}  // namespace somforge
