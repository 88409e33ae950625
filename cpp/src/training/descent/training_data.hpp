#pragma once

#include <optional>

#include "source/minibatch_sampler.hpp"
#include "training/descent/fill_values.hpp"
#include "training/descent/outliers.hpp"

namespace somforge {

// The rows that a descent sees: minibatches of a source in which fill values are missing and
// outliers have weight 0.
class TrainingData {
 public:
  // `source` and `execution` must outlive this object.
  TrainingData(Source& source, Index unit_count, const Space& space, std::uint64_t seed,
               const Execution& execution, std::optional<HeldOutRange> held_out = {});
  // The sampler's filter refers to this object.
  TrainingData(const TrainingData&) = delete;
  TrainingData& operator=(const TrainingData&) = delete;

  [[nodiscard]] MinibatchSampler& sampler() { return sampler_; }
  // Statistics of the rows that the sampler yields.
  [[nodiscard]] const Summary& summary() const { return summary_; }
  // The outliers that form groups, which need units of their own.
  [[nodiscard]] const DistantRows& distant_rows() const { return distant_rows_; }

 private:
  void summarize_filtered_rows(const Execution& execution);

  MinibatchSampler sampler_;
  Summary summary_;
  std::optional<FillValues> fill_values_;
  std::optional<OutlierThreshold> threshold_;
  DistantRows distant_rows_;
};

}  // namespace somforge
