#include "training/descent/minibatch_gradient.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "geometry/grid_convolution.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "source/accumulate.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

// Each unit's weight includes this fraction of the median, so that empty units follow their
// neighbors.
constexpr double kPriorWeight = 0.02;
// Means are summed per segment and then in order, which makes them independent of the thread count.
constexpr Index kSegmentRows = 1024;

double compute_median_positive(std::vector<double> values) {
  std::erase(values, 0.0);
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

FeatureRange::FeatureRange(const Summary& data, const Space& space)
    : low(data.low), high(data.high) {
  for (std::size_t j = 0; j < low.size(); ++j) {
    if (data.weight[j] > 0) widen_to_normalized_range(space, low[j], high[j]);
  }
}

void MinibatchGradient::compute_sums(const Map& map, const Rows& rows, const Execution& execution) {
  rows_ = rows;
  compute_means(map.space(), execution);

  statistics_.counts.clear();
  statistics_.sums.clear();
  statistics_.present.clear();
  add_to_units(map, rows, winners_.data(), statistics_, execution);
  compute_feature_weights();
}

void MinibatchGradient::compute_means(const Space& space, const Execution& execution) {
  const Index k = nearest_.k;
  const bool is_angular = get_metric_traits(space.metric).is_angular;
  winners_.resize(rows_.count);
  std::vector<std::array<double, 3>> segments(divide_up(rows_.count, kSegmentRows));
  for_each_index(std::ssize(segments), 8.0 * kSegmentRows, execution, [&](Index segment) {
    std::array<double, 3> sums{};
    const Index end = std::min(rows_.count, (segment + 1) * kSegmentRows);
    for (Index row = segment * kSegmentRows; row < end; ++row) {
      const double weight = rows_.weight(row);
      if (weight == 0) nearest_.units[row * k] = kNoUnit;
      winners_[row] = nearest_.units[row * k];
      if (winners_[row] == kNoUnit) continue;
      double* lengths = &nearest_.lengths[row * k];
      for (Index i = 0; is_angular && i < k; ++i) lengths[i] = convert_to_length(space, lengths[i]);
      sums[0] += weight;
      sums[1] += weight * lengths[0];
      sums[2] += k > 1 ? weight * (lengths[1] - lengths[0]) : 0;
    }
    segments[segment] = sums;
  });
  std::array<double, 3> total{};
  for (const auto& sums : segments) std::ranges::transform(total, sums, total.begin(), std::plus{});
  statistics_.totals = {.weight = total[0]};
  nearest_.mean_length = total[0] > 0 ? total[1] / total[0] : 0;
  nearest_.mean_margin = total[0] > 0 ? total[2] / total[0] : 0;
}

void MinibatchGradient::compute_feature_weights() {
  feature_weights_.clear();
  const std::vector<double>& present = statistics_.present;
  if (present.empty() || statistics_.totals.weight == 0) return;
  feature_weights_.resize(rows_.features);
  for (Index first = 0; first < std::ssize(present); first += rows_.features) {
    for (Index j = 0; j < rows_.features; ++j) feature_weights_[j] += present[first + j];
  }
  for (double& weight : feature_weights_) weight /= statistics_.totals.weight;
}

void MinibatchGradient::add_margin_gradient(const Map& map, double strength,
                                            std::vector<double>& sums, std::vector<double>& weights,
                                            const Execution& execution) {
  if (!margin_gradient_) margin_gradient_.emplace(map.grid());
  margin_gradient_->add(map, rows_, nearest_, strength, feature_weights_, sums, weights, execution);
}

// With H the Gaussian convolution over the grid, g the gradient (the sum of x - w over a unit's
// rows, plus its margin terms), n the unit weights and s the margin weights:
//
//   w += rate (H g + smoothing_weight (H (m w) - w H m)) / H (max(m, n) + s / 2)
//
// m is sqrt(n median(n)) if the step balances the weights, and otherwise n. With m = n, no margin
// terms, and smoothing_weight and rate 1, that is an epoch of the batch map. Repulsion and rates
// above 1 can leave the range of the data, so the result is clamped to it.
Map MinibatchGradient::apply_step(const Map& map, const StepParameters& step,
                                  const FeatureRange& range, const std::vector<Index>& frozen_units,
                                  const Execution& execution) {
  if (statistics_.totals.weight == 0) return map;
  const Index feature_count = map.features();
  const bool has_missing = !statistics_.present.empty();
  std::vector<double>& sums = statistics_.sums;
  // (units, features) if values are missing, and otherwise (units, 1).
  std::vector<double>& weights = has_missing ? statistics_.present : statistics_.counts;
  const Index weight_width = has_missing ? feature_count : 1;
  const double median = compute_median_positive(statistics_.counts);
  const double prior = kPriorWeight * median;
  damping_weights_.assign(map.units(), 0);
  if (step.margin_strength > 0)
    add_margin_gradient(map, step.margin_strength, sums, damping_weights_, execution);

  return with_precision(map.precision(), [&]<class T>(T) {
    const auto* old = static_cast<const T*>(map.codebook().values);
    const auto for_each_unit = [&](auto work) {
      for_each_index(map.units(), static_cast<double>(10 + (2 * feature_count)), execution, work);
    };
    for_each_unit([&](Index unit) {
      const double unit_weight = statistics_.counts[unit] + prior;
      const double balance = step.balances_weights ? std::sqrt(median / unit_weight) : 1;
      damping_weights_[unit] =
          (damping_weights_[unit] / 2) + (unit_weight * std::max(1 - balance, 0.0));
      const auto add_prior = [&](double& weight, double feature_weight) {
        const double count = weight;
        weight = balance * (count + (prior * feature_weight));
        return (step.smoothing_weight * weight) - count;
      };
      const Index first = unit * feature_count;
      if (has_missing) {
        for (Index j = 0; j < feature_count; ++j)
          sums[first + j] += add_prior(weights[first + j], feature_weights_[j]) * old[first + j];
      } else {
        const double factor = add_prior(weights[unit], 1);
        for (Index i = first; i < first + feature_count; ++i) sums[i] += factor * old[i];
      }
    });
    for (const Index unit : frozen_units) {
      std::fill_n(&sums[unit * feature_count], feature_count, 0);
      std::fill_n(&weights[unit * weight_width], weight_width, 0);
      damping_weights_[unit] = 0;
    }
    const GridConvolution convolution(map.grid(), Neighborhood::gaussian(), step.radius);
    convolution.apply(sums, execution);
    convolution.apply(weights, execution);
    if (step.margin_strength > 0 || step.balances_weights)
      convolution.apply(damping_weights_, execution);

    Buffer<T> codebook(map.units() * feature_count);
    for_each_unit([&](Index unit) {
      const Index first = unit * feature_count;
      const auto compute_updated_value = [&](Index j, double weight, double gain) {
        const double value = old[first + j];
        const double change = gain * (sums[first + j] - (step.smoothing_weight * weight * value));
        return static_cast<T>(std::min(std::max(value + change, range.low[j]), range.high[j]));
      };
      T* out = &codebook[first];
      if (has_missing) {
        for (Index j = 0; j < feature_count; ++j) {
          const double weight = weights[first + j];
          const double total = weight + (damping_weights_[unit] * feature_weights_[j]);
          out[j] = total > 0 ? compute_updated_value(j, weight, step.rate / total) : old[first + j];
        }
      } else {
        const double weight = weights[unit];
        const double gain = weight > 0 ? step.rate / (weight + damping_weights_[unit]) : 0;
        for (Index j = 0; j < feature_count; ++j) out[j] = compute_updated_value(j, weight, gain);
      }
      normalize_unit(map.space(), out, feature_count);
    });
    for (const Index unit : frozen_units)
      std::copy_n(old + (unit * feature_count), feature_count, &codebook[unit * feature_count]);
    return map.with_codebook(Rows::of(codebook.data(), map.units(), feature_count));
  });
}

}  // namespace somforge
