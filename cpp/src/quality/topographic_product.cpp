// Bauer and Pawelzik (1992). For unit j, let a_l be its l-th nearest unit on the grid and v_l its
// l-th nearest in the data's space, at distances d_A and d_V. The product is the mean over j and k
// of
//
//   1 / (2 k) sum_{l <= k} log(d_V(a_l) d_A(a_l) / (d_V(v_l) d_A(v_l))).

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "data/validation.hpp"
#include "metric/hook_invocation.hpp"
#include "metric/update_rule.hpp"
#include "runtime/parallel.hpp"
#include "somforge/measures.hpp"

namespace somforge {
namespace {

// Integer sort keys that preserve the order of the two distances, and log(d_V d_A).
struct UnitPair {
  std::uint64_t data_distance_key;
  std::uint64_t grid_distance_key;
  double log_product;
};

struct ThreadBuffers {
  std::vector<double> distances;
  std::vector<UnitPair> pairs;
  std::vector<UnitPair> scratch;
};

// A stable radix sort, over the bytes in which the keys differ. It is several times as fast as a
// sort by comparisons, whose branches cannot be predicted.
void radix_sort(std::uint64_t UnitPair::* key, std::vector<UnitPair>& pairs,
                std::vector<UnitPair>& scratch) {
  std::uint64_t differing_bits = 0;
  for (const UnitPair& pair : pairs) differing_bits |= pair.*key ^ pairs.front().*key;
  scratch.resize(pairs.size());
  for (unsigned shift = 0; shift < 64; shift += 8) {
    if (((differing_bits >> shift) & 0xffU) == 0) continue;
    std::array<std::uint32_t, 256> offsets{};
    for (const UnitPair& pair : pairs) ++offsets[(pair.*key >> shift) & 0xffU];
    std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
    for (const UnitPair& pair : pairs) scratch[offsets[(pair.*key >> shift) & 0xffU]++] = pair;
    pairs.swap(scratch);
  }
}

double compute_unit_term(const Map& map, Index unit, ThreadBuffers& buffers) {
  const Index unit_count = map.units();
  auto& [distances, pairs, scratch] = buffers;
  distances.resize(unit_count);
  map.distances(map.codebook().slice(unit, 1), distances.data(), {.threads = 1});
  pairs.clear();
  for (Index other = 0; other < unit_count; ++other) {
    if (other == unit) continue;
    const double distance = distances[other];
    if (std::isnan(distance) || distance <= 0) {
      throw_invalid_argument(
          "the topographic product needs a positive distance between any two units, but that of "
          "units ",
          unit, " and ", other, " is ", distance);
    }
    const double grid_distance = map.grid().distance(unit, other);
    // Positive doubles order like their bit patterns, and 4 d^2 is an integer on both lattices.
    pairs.push_back({std::bit_cast<std::uint64_t>(distance),
                     static_cast<std::uint64_t>(std::llrint(4 * grid_distance * grid_distance)),
                     std::log(distance * grid_distance)});
  }
  // Ties in each order are broken by the other order, so that a perfectly ordered map scores 0.
  radix_sort(&UnitPair::grid_distance_key, pairs, scratch);
  radix_sort(&UnitPair::data_distance_key, pairs, scratch);
  std::vector<double>& data_order_log_products = distances;
  std::ranges::transform(pairs, data_order_log_products.begin(), &UnitPair::log_product);
  radix_sort(&UnitPair::grid_distance_key, pairs, scratch);
  double log_ratio = 0;
  double sum = 0;
  for (Index k = 1; k < unit_count; ++k) {
    log_ratio += pairs[k - 1].log_product - data_order_log_products[k - 1];
    sum += log_ratio / static_cast<double>(2 * k);
  }
  return sum;
}

}  // namespace

double topographic_product(const Map& map, const Execution& execution) {
  const Index unit_count = map.units();
  if (unit_count < 2)
    throw_invalid_argument("the topographic product needs at least 2 units, but the map has ",
                           unit_count);
  if (!has_nonnegative_distances(map.space())) {
    throw_invalid_argument("the topographic product takes ratios of distances, which the ",
                           get_metric_traits(map.space().metric).name, " metric does not give");
  }
  const auto pair_count = static_cast<double>(unit_count) * static_cast<double>(unit_count - 1);
  std::vector<double> sums(unit_count);
  const int thread_count =
      select_thread_count(limit_threads_for_hooks(map.space(), execution),
                          pair_count * static_cast<double>(100 + (map.features() / 8)));
  std::vector<ThreadBuffers> thread_buffers(thread_count);
  parallel_for(unit_count, thread_count, execution, [&](Index unit, int thread) {
    sums[unit] = compute_unit_term(map, unit, thread_buffers[thread]);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0) / pair_count;
}

}  // namespace somforge
