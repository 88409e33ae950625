#include "search/filter_selector.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <string>
#include <utility>

#include "runtime/cpu_dispatch.hpp"
#include "runtime/error.hpp"
#include "search/packed_codebook.hpp"

namespace somforge {
namespace {

// kPruned always builds the index and cycles through its filters, so that tests cover each one.
enum class SearchStrategy : std::uint8_t { kAuto, kBrute, kPruned };

SearchStrategy parse_strategy(const std::string& name) {
  if (name == "brute") return SearchStrategy::kBrute;
  if (name == "pruned") return SearchStrategy::kPruned;
  if (name != "auto" && !name.empty()) {
    throw_invalid_argument("SOMFORGE_SEARCH must be auto, brute or pruned, not '", name, "'");
  }
  return SearchStrategy::kAuto;
}

std::atomic<SearchStrategy>& get_strategy() {
  static std::atomic<SearchStrategy> strategy = [] {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): read once.
    const char* variable = std::getenv("SOMFORGE_SEARCH");
    return parse_strategy(variable != nullptr ? variable : "");
  }();
  return strategy;
}

// Above this feature count, the float32 error bound is too large to exclude any unit.
constexpr Index kMaxFilterFeatures = Index{1} << 17;

double estimate_principal_axes_build_cycles(Index unit_count, Index feature_count) {
  const auto k = static_cast<double>(unit_count);
  const auto d = static_cast<double>(feature_count);
  if (feature_count <= kMaxBlockFeatures) return (k * (300 + (10 * d))) + (8 * d * d * d);
  return (8 * k * d) + (2000 * d) + 3e5;
}

}  // namespace

void use_search_route(const std::string& name) { get_strategy() = parse_strategy(name); }

double FilterSelector::estimate_brute_force_cycles() const {
  return (static_cast<double>(unit_count_ * (feature_count_ + 1)) / 32) +
         static_cast<double>(2 * feature_count_) + 20;
}

double FilterSelector::estimate_exact_cycles(double pairs_per_row) const {
  const auto words = static_cast<double>(feature_count_ * value_bytes_) / 4;
  return pairs_per_row *
         (feature_count_ <= kMaxBlockFeatures ? (1.4 * words) + 6 : (words / 6) + 20);
}

double FilterSelector::estimate_brute_force_top_k_cycles(Index k) const {
  return estimate_brute_force_cycles() + estimate_exact_cycles(1.5 * static_cast<double>(k - 1));
}

bool FilterSelector::should_filter(Index row_count) const {
  if (feature_count_ > kMaxFilterFeatures) return false;
  // A filter costs the same for one row as for a whole tile. The exact distance to a single unit
  // has a fixed overhead, which matters up to about 256 features.
  const Index min_rows = feature_count_ > kMaxBlockFeatures && feature_count_ <= 256 ? 6 : 12;
  const Index min_units = feature_count_ <= kMaxBlockFeatures ? 2 * kernels::kBlockUnits : 8;
  return (row_count >= min_rows && unit_count_ > min_units) ||
         get_strategy() == SearchStrategy::kPruned;
}

double FilterSelector::estimate_int8_cycles() const {
  return feature_count_ > kMaxBlockFeatures
             ? estimate_chunked_int8_cycles(unit_count_, feature_count_)
             : static_cast<double>(unit_count_ * (feature_count_ + 8)) / 128;
}

bool FilterSelector::should_build_feature_boxes(Index row_count) const {
  if (feature_count_ > kMaxBlockFeatures) return false;
  if (get_strategy() != SearchStrategy::kAuto) return get_strategy() == SearchStrategy::kPruned;
  return unit_count_ > 4 * kernels::kBlockUnits &&
         (searched_row_count_ += row_count) > Index{4} * kernels::kTileRows;
}

bool FilterSelector::supports_int8_filter() const {
  // The baseline kernels emulate int8 products, which lets tests cover their 32-bit form.
  if (feature_count_ > kMaxBlockFeatures && get_strategy() == SearchStrategy::kPruned) return true;
  return get_active_kernels().max_level > 0 && feature_count_ > 4;
}

bool FilterSelector::should_add_int8_filter(const LowerBoundFilter& alternative) const {
  return supports_int8_filter() && (estimate_int8_cycles() < 5 * alternative.estimate_cycles() ||
                                    get_strategy() == SearchStrategy::kPruned);
}

IndexLevel FilterSelector::select_index_level(Index row_count, bool is_dot_metric) const {
  if (get_strategy() == SearchStrategy::kBrute) return IndexLevel::kNone;
  if (is_dot_metric && feature_count_ <= kMaxBlockFeatures) return IndexLevel::kNone;
  if (get_strategy() == SearchStrategy::kPruned)
    return is_dot_metric ? IndexLevel::kInt8 : IndexLevel::kPrincipalAxes;
  const auto searched = static_cast<double>(searched_row_count_ += row_count);
  const double brute_force_cycles = searched * estimate_brute_force_cycles();
  // An index that excludes nothing adds at most 1 / kAmortizationFactor to the time without it.
  constexpr double kAmortizationFactor = 8;
  // A search with the int8 filter takes a few times as long as the filter alone.
  const double lower_level_cycles =
      supports_int8_filter()
          ? searched * (feature_count_ > kMaxBlockFeatures ? 3 : 2) * estimate_int8_cycles()
          : brute_force_cycles;
  if (!is_dot_metric && unit_count_ > 6 * kernels::kBlockUnits &&
      std::min(lower_level_cycles, brute_force_cycles) >
          kAmortizationFactor * estimate_principal_axes_build_cycles(unit_count_, feature_count_))
    return IndexLevel::kPrincipalAxes;
  const auto int8_build_cycles = static_cast<double>(
      (unit_count_ * feature_count_ * (feature_count_ > kMaxBlockFeatures ? 1 : 3)) + 4000);
  return supports_int8_filter() && unit_count_ > 3 * kernels::kBlockUnits &&
                 brute_force_cycles > kAmortizationFactor * int8_build_cycles
             ? IndexLevel::kInt8
             : IndexLevel::kNone;
}

FilterSelector::Selection FilterSelector::select_filter(const FilterList& filters, Index k,
                                                        ThreadState& state) const {
  const auto filter_count = static_cast<int>(filters.size());
  if (get_strategy() == SearchStrategy::kPruned)
    return {static_cast<int>(searched_row_count_++ % filter_count), false};
  if (state.costs[0] == 0)
    state.costs =
        std::bit_cast<decltype(state.costs)>(initial_costs_.load(std::memory_order_relaxed));
  int selected = kBruteForce;
  auto min_cost = static_cast<float>(estimate_brute_force_top_k_cycles(k));
  for (int i = 0; i < filter_count; ++i) {
    // Costs decay at each tile, so a rejected filter is retried after a number of tiles that is
    // proportional to its excess cost.
    constexpr float kCostDecayRate = 0.01F;
    const auto best_case =
        static_cast<float>(filters[i]->estimate_cycles() + estimate_exact_cycles(1));
    state.costs[i] = std::max(state.costs[i] - (kCostDecayRate * state.min_cost), best_case);
    if (state.costs[i] < min_cost) {
      selected = i;
      min_cost = state.costs[i];
    }
  }
  state.min_cost = min_cost;
  return {selected, std::exchange(state.previous_filter, selected) != selected};
}

bool FilterSelector::should_abort_trial(Index k, double pairs_per_row) const {
  return estimate_exact_cycles(pairs_per_row) >= 2 * estimate_brute_force_top_k_cycles(k);
}

void FilterSelector::record_cost(const FilterList& filters, Selection selection,
                                 double pairs_per_row, ThreadState& state) const {
  const auto cost = static_cast<float>(filters[selection.filter]->estimate_cycles() +
                                       estimate_exact_cycles(pairs_per_row));
  // The moving average tolerates one expensive tile, but a trial replaces the estimate.
  float& average = state.costs[selection.filter];
  average = selection.is_trial ? cost : (0.8F * average) + (0.2F * cost);
  if (selection.is_trial)
    initial_costs_.store(std::bit_cast<std::uint64_t>(state.costs), std::memory_order_relaxed);
}

}  // namespace somforge
