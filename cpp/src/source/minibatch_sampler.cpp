#include "source/minibatch_sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/validation.hpp"
#include "runtime/random.hpp"
#include "source/gather_sample.hpp"

namespace somforge {
namespace {

// A training run reads about this many rows.
constexpr Index kRowsPerUnit = 128;
constexpr Index kMinRows = 24'000;
// A sample lasts one epoch for each so many rows per unit that it has, from 1 to
// kMaxEpochsPerSample.
constexpr Index kRowsPerUnitAndEpoch = 8;
constexpr Index kMaxEpochsPerSample = 3;
constexpr Index kMaxHeavyRows = 16'384;
// A row is split into copies if its weight exceeds the mean by this factor.
constexpr double kSplitThreshold = 4;

double sum_weights(const std::vector<double>& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

}  // namespace

// The budget is a quarter of the data, clamped to [16, 256] MB, and at least 6 rows per unit.
Index compute_sample_capacity(Source& source, Index unit_count, const Execution& execution) {
  // Keys and weights, and the copies that sorting makes.
  constexpr Index kOverheadBytesPerRow = 48;
  const Summary summary = source.summarize(execution);
  const Index value_bytes = source.precision() == Precision::kFloat32 ? 4 : 8;
  // A sparse value also stores a 4-byte column index.
  const bool is_sparse = summary.stored_per_row() < source.features();
  const Index row_bytes = summary.stored_per_row() * (value_bytes + (is_sparse ? 4 : 0));
  const Index quarter_bytes = summary.rows / 4 * row_bytes;
  const Index bytes = std::clamp(quarter_bytes, Index{16} << 20, Index{256} << 20);
  return std::max({bytes / (row_bytes + kOverheadBytesPerRow), 6 * unit_count, kMinBatchRows});
}

MinibatchSampler::MinibatchSampler(Source& source, Index unit_count, std::uint64_t seed,
                                   const Execution& execution, std::optional<HeldOutRange> held_out)
    : source_(source),
      execution_(execution),
      held_out_(held_out),
      seed_(seed),
      unit_count_(unit_count),
      limit_(std::min(std::max(kRowsPerUnit * unit_count, kMinRows),
                      compute_sample_capacity(source, unit_count, execution))) {
  draw_sample();
}

void MinibatchSampler::set_filter(Filter filter) {
  filter_ = std::move(filter);
  filtered_sample_ = filter_(sample_);
}

void MinibatchSampler::draw_sample() {
  sample_ = filtered_sample_ = {};  // Frees the previous sample first, to limit peak memory.
  seed_ = Random(seed_).next();
  sample_ = source_.sample(limit_, seed_, execution_);
  if (sample_.rows.count == 0) throw_empty_data();
  has_all_rows_ = sample_.rows.count < limit_;
  consumed_row_count_ = 0;
  position_ = 0;
  ++draw_count_;
  const bool is_weighted = sample_.rows.weights != nullptr;
  if (observation_count_ == 0) count_observations();
  if (held_out_) exclude_held_out_rows(*held_out_);
  if (is_weighted && !has_all_rows_) include_heaviest_rows();
  if (is_weighted && sample_.rows.count > kMinBatchRows) split_heavy_rows();
  filtered_sample_ = filter_ ? filter_(sample_) : sample_;
}

void MinibatchSampler::exclude_held_out_rows(const HeldOutRange& range) {
  const Random sample_random(seed_);
  const Random held_out_random(range.seed);
  std::vector<double> weights = copy_weights(sample_.rows);
  for (Index row = 0; row < sample_.rows.count; ++row) {
    const std::uint64_t key = held_out_random.peek(sample_random.find_offset(sample_.keys[row]));
    if (range.first_key <= key && key <= range.last_key) weights[row] = 0;
  }
  sample_ = replace_weights(sample_, std::move(weights));
}

void MinibatchSampler::count_observations() {
  const Index row_count = has_all_rows_ ? sample_.rows.count : source_.summarize(execution_).rows;
  observation_count_ = static_cast<double>(row_count);
  if (sample_.rows.weights == nullptr) return;
  const std::vector<double> weights = copy_weights(sample_.rows);
  const double min_weight = std::ranges::min(weights);
  const double mean_weight = sum_weights(weights) / static_cast<double>(weights.size());
  const bool are_frequencies = std::ranges::all_of(weights, [&](double weight) {
    return weight < 1e9 * min_weight && std::abs(std::remainder(weight / min_weight, 1.0)) < 1e-6;
  });
  observation_weight_ = are_frequencies ? min_weight : mean_weight;
  observation_count_ *= mean_weight / observation_weight_;
}

void MinibatchSampler::include_heaviest_rows() {
  if (!heaviest_rows_) {
    const std::vector<double> origin(source_.features());
    heaviest_rows_ = source_.pass(
        Map(Grid(1, 1), Rows::of(origin.data(), 1, source_.features())),
        {.top_row_count = std::min(limit_ / 4, kMaxHeavyRows), .top_row_score = RowScore::kWeight},
        execution_);
  }
  // Every row above this threshold is among the top rows, whose keys have 28 bits of precision.
  Sample heavy = heaviest_rows_->top_rows;
  const double threshold = heavy.rows.weight(heavy.rows.count - 1) * (1 + 1e-6);
  std::vector<double> heavy_weights = copy_weights(heavy.rows);
  std::erase_if(heavy_weights, [&](double weight) { return weight <= threshold; });
  if (heavy_weights.empty()) return;
  heavy.rows.count = std::ssize(heavy_weights);
  heavy.keys.resize(heavy_weights.size());
  Random random(~seed_);
  for (std::uint64_t& key : heavy.keys) key = random.next() % sample_.keys.back();

  // The uniformly drawn rows represent the total weight of the light stratum.
  std::vector<double> weights = copy_weights(sample_.rows);
  std::ranges::replace_if(weights, [&](double weight) { return weight > threshold; }, 0);
  const double light_weight = heaviest_rows_->totals.weight - sum_weights(heavy_weights);
  const double factor = std::max(light_weight / sum_weights(weights), 1.0);
  for (double& weight : weights) weight = weight > 0 ? weight * factor : 0;
  sample_ = merge(std::array{replace_weights(sample_, std::move(weights)), heavy},
                  sample_.rows.count + heavy.rows.count);
}

// The copies of a row are evenly spaced over the sample, which grows by a factor of at most 2. A
// few copies per batch suffice, and that limit leaves the other copies to the moderately heavy
// rows.
void MinibatchSampler::split_heavy_rows() {
  std::vector<double> weights = copy_weights(sample_.rows);
  const Index row_count = sample_.rows.count;
  const auto get_mean = [&](double max_weight) {
    double sum = 0;
    for (const double weight : weights) sum += std::min(weight, max_weight);
    return sum / static_cast<double>(row_count);
  };
  double copy_weight = get_mean(INFINITY);
  if (std::ranges::max(weights) <= kSplitThreshold * copy_weight) return;
  const auto max_copy_count =
      static_cast<double>(2 + (row_count / std::max<Index>(2 * unit_count_, 256)));
  // Converges from above to the fixed point of copy_weight = mean(min(weight, max_copy_count *
  // it)).
  for (double previous = INFINITY; copy_weight < 0.9 * previous;) {
    previous = copy_weight;
    copy_weight = get_mean(max_copy_count * previous);
  }
  std::vector<KeyedRow> copies;
  for (Index row = 0; row < row_count; ++row) {
    const Index copy_count =
        std::lround(std::clamp(weights[row] / copy_weight, 1.0, max_copy_count));
    for (Index copy = 0; copy < copy_count; ++copy)
      copies.emplace_back(((copy * row_count) + row) / copy_count, row);
    weights[row] /= static_cast<double>(copy_count);
  }
  std::ranges::sort(copies);
  sample_ = gather_sample(replace_weights(sample_, std::move(weights)).rows, copies);
}

Rows MinibatchSampler::next_batch(Index count) {
  const Index epoch_count = std::clamp<Index>(rows().count / (kRowsPerUnitAndEpoch * unit_count_),
                                              1, kMaxEpochsPerSample);
  if (!has_all_rows_ && consumed_row_count_ + (count / 2) >= epoch_count * rows().count)
    draw_sample();
  count = std::min(std::max(count, kMinBatchRows), rows().count);
  // The last batch of an epoch overlaps the previous one, so that it is full and covers every row.
  batch_offset_ = std::min(position_, rows().count - count);
  position_ = (batch_offset_ + count) % rows().count;
  consumed_row_count_ += count;
  return rows().slice(batch_offset_, count);
}

}  // namespace somforge
