#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "somforge/source.hpp"

namespace somforge {

// The rows excluded from training: those whose sample key under `seed` is in [first_key, last_key].
struct HeldOutRange {
  std::uint64_t seed;
  std::uint64_t first_key;
  std::uint64_t last_key;
};

// A sample of at most this many rows is one minibatch.
inline constexpr Index kMinBatchRows = 512;

// Returns the maximum row count of a sample of `source`.
Index compute_sample_capacity(Source& source, Index unit_count, const Execution& execution);

// Yields minibatches from memory-bounded samples of a source. If the sample does not hold all rows,
// it is redrawn every few epochs to prevent overfitting.
//
// Weighted data is sampled in two strata: the heaviest rows are always included, and the others are
// drawn uniformly. Heavy rows are then split into copies, so that every minibatch represents them.
class MinibatchSampler {
 public:
  using Filter = std::function<Sample(const Sample&)>;

  // Held-out rows get weight 0. `source` must outlive the sampler.
  MinibatchSampler(Source& source, Index unit_count, std::uint64_t seed, const Execution& execution,
                   std::optional<HeldOutRange> held_out = {});

  // Applies `filter` to the current sample and to each later one.
  void set_filter(Filter filter);
  // Returns min(max(count, kMinBatchRows), sample size) rows, valid until the next call.
  Rows next_batch(Index count);

  [[nodiscard]] const Rows& rows() const { return filtered_sample_.rows; }
  [[nodiscard]] const Sample& sample() const { return filtered_sample_; }
  [[nodiscard]] const Sample& unfiltered_sample() const { return sample_; }
  // The index in `rows()` of the last batch's first row.
  [[nodiscard]] Index batch_offset() const { return batch_offset_; }
  // The number of samples drawn so far.
  [[nodiscard]] Index draw_count() const { return draw_count_; }
  // The weight of one observation. If all weights are multiples of the smallest, they are
  // frequencies, and this is the smallest. Otherwise it is the mean.
  [[nodiscard]] double observation_weight() const { return observation_weight_; }
  // The estimated number of observations in the source.
  [[nodiscard]] double observation_count() const { return observation_count_; }

 private:
  void draw_sample();
  void exclude_held_out_rows(const HeldOutRange& range);
  void count_observations();
  void include_heaviest_rows();
  void split_heavy_rows();

  Source& source_;
  const Execution& execution_;
  std::optional<HeldOutRange> held_out_;
  std::uint64_t seed_;
  Index unit_count_;
  Index limit_;
  bool has_all_rows_ = false;
  Filter filter_;
  Sample sample_;
  Sample filtered_sample_;
  std::optional<Statistics> heaviest_rows_;
  double observation_weight_ = 1;
  double observation_count_ = 0;
  Index consumed_row_count_ = 0;
  Index position_ = 0;
  Index batch_offset_ = 0;
  Index draw_count_ = 0;
};

}  // namespace somforge
