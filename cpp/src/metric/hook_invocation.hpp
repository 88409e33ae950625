#pragma once

// Calls hooks and validates their return values.

#include <initializer_list>
#include <vector>

#include "somforge/execution.hpp"
#include "somforge/rows.hpp"
#include "somforge/space.hpp"

namespace somforge {

enum class Hook : std::uint8_t {
  kMapDistance,
  kDistance,
  kWinner,
  kAdaptNeighborhood,
  kAdaptVector,
  kRate,
};

inline bool has_training_hooks(const Hooks& hooks) {
  return hooks.map_distance || hooks.adapt_neighborhood || hooks.adapt_vector || hooks.rate;
}

// Throws, naming `trainer` and the hook, if `hooks` has one that is not in `supported`.
void check_supported_hooks(const Hooks& hooks, std::initializer_list<Hook> supported,
                           const char* trainer);

// Returns `execution`, limited to one thread if `space` has search hooks that are not thread-safe.
Execution limit_threads_for_hooks(const Space& space, Execution execution);

double call_map_distance(const Hooks& hooks, Index i, Index j);
double call_rate(const Hooks& hooks, Index step, Index step_count);

// Returns a float64 copy of `codebook`.
Codebook copy_codebook(const Rows& codebook);

// out = values * feature_scale, for any number of row-major vectors.
void apply_scale(const Space& space, std::span<const double> values, double* out);

// Compares the row `x` with a codebook through hooks. Both are already scaled. `row` is the row
// index for error messages.
struct HookQuery {
  const Hooks& hooks;
  const Codebook& codebook;
  std::span<const double> x;
  Index row;

  // Calls the distance hook.
  [[nodiscard]] double compute_distance(Index unit) const;
  // Uses the winner hook if set, and otherwise the distance hook with ties to the lowest index.
  // Writes `distances` only if it is not null and the distance hook is set.
  void find_winners(std::span<Index> units, double* distances,
                    std::vector<std::pair<double, Index>>& scratch) const;
};

}  // namespace somforge
