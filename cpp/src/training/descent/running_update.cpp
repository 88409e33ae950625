// With H the Gaussian convolution, a block of rows has two gradients:
//
//   data        D = H (sum of x - w over each unit's rows)
//   regularizer R = H (margin gradient + n w) - w H n,  for the per-unit weights n
//
// and the step is w += (D + scale R) / (mass + H n). The regularization that produced the map is
// unknown, so `scale` is estimated: it is the value at which D + scale R, summed over all blocks,
// is orthogonal to the Laplacian of the codebook. The step then keeps the map as smooth as it is,
// and a map that already fits the distribution stays in equilibrium.

#include "training/descent/running_update.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "geometry/grid_convolution.hpp"
#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "training/descent/minibatch_gradient.hpp"
#include "training/descent/working_map.hpp"

namespace somforge {
namespace {

using State = IncrementalTrainer::State;

constexpr double kRadius = 0.55;
constexpr double kMarginStrength = 4;
constexpr double kMaxRegularizerScale = 4;

// The gradients of one block, each (units, features), and their weights.
struct BlockGradients {
  std::vector<double> data;
  std::vector<double> regularizer;
  std::vector<double> value_weights;   // H n, per feature.
  std::vector<double> counts;          // (units): H n.
  std::vector<double> margin_weights;  // (units)
};

// Detached units are left out of the convolution, so each is the running mean of its own rows.
template <class T>
BlockGradients compute_gradients(const Map& map, MinibatchGradient& gradient,
                                 const std::vector<Index>& detached_units,
                                 const Execution& execution) {
  const auto* codebook = static_cast<const T*>(map.codebook().values);
  Statistics& statistics = gradient.statistics();
  statistics.expect_missing_values();
  BlockGradients block{std::move(statistics.sums),
                       std::vector<double>(statistics.present.size()),
                       std::move(statistics.present),
                       std::move(statistics.counts),
                       {}};
  gradient.add_margin_gradient(map, kMarginStrength, block.regularizer, block.margin_weights,
                               execution);
  for (std::size_t i = 0; i < block.data.size(); ++i) {
    block.data[i] -= block.value_weights[i] * codebook[i];
    block.regularizer[i] += block.value_weights[i] * codebook[i];
  }
  const GridConvolution convolution(map.grid(), Neighborhood::gaussian(), kRadius);
  for (std::vector<double>* table : {&block.data, &block.regularizer, &block.value_weights,
                                     &block.counts, &block.margin_weights}) {
    const Index width = std::ssize(*table) / map.units();
    std::vector<double> own(detached_units.size() * width);
    for (Index i = 0; i < std::ssize(detached_units); ++i)
      std::swap_ranges(&own[i * width], &own[i * width] + width,
                       &(*table)[detached_units[i] * width]);
    convolution.apply(*table, execution);
    for (Index i = 0; i < std::ssize(detached_units); ++i)
      std::copy_n(&own[i * width], width, &(*table)[detached_units[i] * width]);
  }
  for (std::size_t i = 0; i < block.data.size(); ++i)
    block.regularizer[i] -= block.value_weights[i] * codebook[i];
  for (const Index unit : detached_units) {
    std::fill_n(&block.regularizer[unit * map.features()], map.features(), 0);
    block.margin_weights[unit] = 0;
  }
  return block;
}

// Adds the inner products of both gradients with the Laplacian to `state`.
template <class T>
void add_projections(const Map& map, const BlockGradients& block,
                     const std::vector<Index>& detached_units, State& state,
                     const Execution& execution) {
  const auto* codebook = static_cast<const T*>(map.codebook().values);
  const Index feature_count = map.features();
  const auto is_detached = [&](Index unit) {
    return std::ranges::binary_search(detached_units, unit);
  };
  std::vector<std::array<double, 2>> products(map.units());
  for_each_index(map.units(), static_cast<double>(300 + (12 * feature_count)), execution,
                 [&](Index unit) {
                   if (is_detached(unit)) return;
                   std::vector<Index> neighbors = map.grid().neighbors(unit);
                   std::erase_if(neighbors, is_detached);
                   for (Index j = 0; j < feature_count; ++j) {
                     const Index i = (unit * feature_count) + j;
                     if (std::isnan(codebook[i])) continue;
                     double laplacian = 0;
                     for (const Index neighbor : neighbors)
                       laplacian += codebook[(neighbor * feature_count) + j] - codebook[i];
                     const double scale = map.space().scale(j);
                     products[unit][0] += (laplacian * scale) * (block.data[i] * scale);
                     products[unit][1] += (laplacian * scale) * (block.regularizer[i] * scale);
                   }
                 });
  for (const auto& [data_product, regularizer_product] : products) {
    state.data_projection += data_product;
    state.regularizer_projection += regularizer_product;
  }
}

double estimate_regularizer_scale(const State& state) {
  const double scale = -state.data_projection / state.regularizer_projection;
  if (!(state.regularizer_projection > 0) || !std::isfinite(scale)) return 1;
  return std::clamp(scale, 0.0, kMaxRegularizerScale);
}

}  // namespace

void apply_running_update(State& state, const Rows& rows, const Execution& execution) {
  if (!state.map) return;
  const Map start = state.map->widened(rows.precision());
  const Map map =
      make_working_map(start.grid(), start.codebook(), make_working_space(start.space()));
  MinibatchGradient gradient;
  gradient.nearest().search(map, rows, kMarginCandidateCount, execution);
  gradient.compute_sums(map, rows, execution);
  const double block_weight = gradient.statistics().totals.weight;
  if (block_weight == 0) return;
  state.later_distance += block_weight * gradient.nearest().mean_length;
  const std::vector<Index> detached_units = find_detached_units(map, execution);
  // The mass counts rows, so it is converted to the scale of the value weights.
  const std::vector<double> feature_weights =
      rows.has_value_weights() ? gradient.feature_weights() : std::vector<double>{};
  const Index feature_count = map.features();

  state.map = with_precision(map.precision(), [&]<class T>(T) {
    const BlockGradients block = compute_gradients<T>(map, gradient, detached_units, execution);
    add_projections<T>(map, block, detached_units, state, execution);
    const double scale = estimate_regularizer_scale(state);
    const auto* old = static_cast<const T*>(map.codebook().values);
    Buffer<T> codebook(old, old + (map.units() * feature_count));
    for_each_index(map.units(), static_cast<double>(10 + (6 * feature_count)), execution,
                   [&](Index unit) {
                     // The regularizer's own weight keeps the step stable if the mass is small.
                     const double extra_weight = (scale * block.margin_weights[unit]) +
                                                 (std::max(scale - 1, 0.0) * block.counts[unit]);
                     const double prior_weight = std::max(state.mass[unit], extra_weight);
                     state.mass[unit] += block.counts[unit];
                     if (state.mass[unit] < 1e-12 * block_weight) return;
                     for (Index j = 0; j < feature_count; ++j) {
                       const Index i = (unit * feature_count) + j;
                       const double weight =
                           (prior_weight * (feature_weights.empty() ? 1 : feature_weights[j])) +
                           block.value_weights[i];
                       if (weight > 0)
                         codebook[i] += (block.data[i] + (scale * block.regularizer[i])) / weight;
                     }
                     normalize_unit(map.space(), &codebook[unit * feature_count], feature_count);
                   });
    return start.with_codebook(Rows::of(codebook.data(), map.units(), feature_count));
  });
}

// Empty units get the smallest positive count, so that one outlier cannot move them far.
std::vector<double> compute_unit_masses(std::vector<double> counts, const Grid& grid) {
  const double min_count = *std::ranges::min_element(
      counts, {}, [](double count) { return count > 0 ? count : INFINITY; });
  for (double& count : counts) count = std::max(count, min_count);
  GridConvolution(grid, Neighborhood::gaussian(), kRadius).apply(counts, {.threads = 1});
  return counts;
}

}  // namespace somforge
