#include "metric/hook_invocation.hpp"

#include <algorithm>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"

namespace somforge {
namespace {

[[noreturn]] void throw_invalid_distance(const HookQuery& query, Index unit, double value) {
  const auto is_nan = [](double x) { return std::isnan(x); };
  const bool has_missing =
      std::ranges::any_of(query.x, is_nan) || std::ranges::any_of(query.codebook[unit], is_nan);
  throw_invalid_argument("the distance hook returned ", value, " for ", format_row_name(query.row),
                         " and unit ", unit,
                         has_missing ? ": it must skip missing values, which are NaN" : "");
}

}  // namespace

void check_supported_hooks(const Hooks& hooks, std::initializer_list<Hook> supported,
                           const char* trainer) {
  const auto check_hook = [&](const auto& function, Hook hook, const char* name) {
    if (function && std::ranges::find(supported, hook) == supported.end())
      throw_invalid_argument(trainer, " does not support the ", name,
                             " hook; train_online supports all hooks");
  };
  check_hook(hooks.map_distance, Hook::kMapDistance, "map_distance");
  check_hook(hooks.distance, Hook::kDistance, "distance");
  check_hook(hooks.winner, Hook::kWinner, "winner");
  check_hook(hooks.adapt_neighborhood, Hook::kAdaptNeighborhood, "adapt_neighborhood");
  check_hook(hooks.adapt_vector, Hook::kAdaptVector, "adapt_vector");
  check_hook(hooks.rate, Hook::kRate, "rate");
}

Execution limit_threads_for_hooks(const Space& space, Execution execution) {
  const Hooks& hooks = space.hooks;
  if (hooks.changes_search() && !hooks.thread_safe && execution.threads >= 0) execution.threads = 1;
  return execution;
}

double call_map_distance(const Hooks& hooks, Index i, Index j) {
  const double value = hooks.map_distance(i, j);
  if (!(value >= 0)) {
    throw_invalid_argument("the map_distance hook returned ", value, " for units ", i, " and ", j,
                           ", expected a value >= 0");
  }
  return value;
}

double call_rate(const Hooks& hooks, Index step, Index step_count) {
  const double value = hooks.rate(step, step_count);
  if (std::isnan(value) || value < 0 || value > 1)
    throw_invalid_argument("the rate hook returned ", value, " at step ", step,
                           ", expected a value in [0, 1]");
  return value;
}

Codebook copy_codebook(const Rows& codebook) {
  const auto values = std::make_shared<Buffer<double>>(codebook.count * codebook.features);
  copy_rows(codebook, values->data());
  return {{values, values->data()}, codebook.count, codebook.features};
}

void apply_scale(const Space& space, std::span<const double> values, double* out) {
  const std::vector<double>& scale = space.feature_scale;
  for (std::size_t first = 0; first < values.size(); first += scale.size()) {
    for (std::size_t j = 0; j < scale.size(); ++j) out[first + j] = values[first + j] * scale[j];
  }
}

double HookQuery::compute_distance(Index unit) const {
  const double value = hooks.distance(x, codebook[unit]);
  if (!std::isfinite(value)) throw_invalid_distance(*this, unit, value);
  return value;
}

void HookQuery::find_winners(std::span<Index> units, double* distances,
                             std::vector<std::pair<double, Index>>& scratch) const {
  const Index k = std::ssize(units);
  if (!hooks.winner) {
    scratch.resize(codebook.units);
    for (Index unit = 0; unit < codebook.units; ++unit)
      scratch[unit] = {compute_distance(unit), unit};
    std::partial_sort(scratch.begin(), scratch.begin() + k, scratch.end());
    for (Index i = 0; i < k; ++i) {
      units[i] = scratch[i].second;
      if (distances != nullptr) distances[i] = scratch[i].first;
    }
    return;
  }
  std::ranges::fill(units, kNoUnit);
  hooks.winner(codebook, x, units);
  scratch.clear();
  for (const Index unit : units) {
    if (unit < 0 || unit >= codebook.units) {
      throw_invalid_argument("the winner hook returned unit ", unit, " for ", format_row_name(row),
                             ", but the map has ", codebook.units, " units");
    }
    scratch.emplace_back(0, unit);
  }
  std::ranges::sort(scratch);
  if (const auto duplicate = std::ranges::adjacent_find(scratch); duplicate != scratch.end())
    throw_invalid_argument("the winner hook returned unit ", duplicate->second, " twice for ",
                           format_row_name(row));
  if (distances == nullptr || !hooks.distance) return;
  for (Index i = 0; i < k; ++i) distances[i] = compute_distance(units[i]);
}

}  // namespace somforge
