#include "training/descent/training_data.hpp"

namespace somforge {

TrainingData::TrainingData(Source& source, Index unit_count, const Space& space, std::uint64_t seed,
                           const Execution& execution, std::optional<HeldOutRange> held_out)
    : sampler_(source, unit_count, seed, execution, held_out),
      summary_(source.summarize(execution)) {
  (void)summary_.mean();  // Throws an error that names the column if a sum overflows.
  const auto filter = [this, &execution](const Sample& sample) {
    const Sample masked = fill_values_ ? fill_values_->mask_fill_values(sample) : sample;
    return threshold_ ? threshold_->exclude_outliers(masked, execution) : masked;
  };
  fill_values_ = FillValues::detect_fill_values(sampler_.rows(), summary_, space);
  if (fill_values_) {
    sampler_.set_filter(filter);
    summarize_filtered_rows(execution);
  }
  threshold_ = OutlierThreshold::estimate(sampler_.rows(), summary_, space, execution);
  if (!threshold_) return;
  distant_rows_ = threshold_->separate_distant_rows(sampler_.sample(),
                                                    sampler_.observation_weight(), execution);
  sampler_.set_filter(filter);
  summarize_filtered_rows(execution);
}

// A feature that the sample lacks keeps the statistics of the source.
void TrainingData::summarize_filtered_rows(const Execution& execution) {
  const Summary filtered = summarize(sampler_.rows(), execution);
  for (std::size_t j = 0; j < filtered.weight.size(); ++j) {
    if (filtered.weight[j] == 0) continue;
    summary_.low[j] = filtered.low[j];
    summary_.high[j] = filtered.high[j];
    summary_.weight[j] = filtered.weight[j];
    summary_.sum[j] = filtered.sum[j];
  }
}

}  // namespace somforge
