#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>

#include "somforge/hooks.h"
#include "somforge/types.hpp"

namespace somforge {

/// The row-major (units, features) matrix that hooks receive. Copies share the buffer.
struct Codebook {
  std::shared_ptr<double> values;
  Index units = 0;
  Index features = 0;

  [[nodiscard]] std::span<double> operator[](Index unit) {
    return {values.get() + (unit * features), static_cast<std::size_t>(features)};
  }
  [[nodiscard]] std::span<const double> operator[](Index unit) const {
    return {values.get() + (unit * features), static_cast<std::size_t>(features)};
  }
};

using MapDistanceHook = std::function<double(Index i, Index j)>;
using AdaptVectorHook =
    std::function<void(std::span<double> w, std::span<const double> x, double amount)>;

/// One online step, with the active operations (hook or default). Valid only during the hook call.
struct Step {
  Codebook codebook;
  std::span<const double> x{};
  Index row = 0;    ///< Row index of x in the data.
  Index index = 0;  ///< Zero-based step index.
  Index winner = 0;
  double radius = 0;
  double rate = 0;  ///< Learning rate, adjusted for the row's weight.
  MapDistanceHook map_distance{};
  AdaptVectorHook adapt_vector{};
  /// Returns the neighborhood weight of each unit, for this winner and radius.
  std::function<std::span<const double>()> influence{};
};

/// Overrides for the operations of search and training. An empty member selects the default
/// operation, which calls the other hooks. Vectors are doubles at any map precision, with NaN for a
/// missing value. An exception from a hook aborts the call and propagates to its caller.
struct SOMFORGE_API Hooks {
  /// Returns the distance on the map from the winner `i` to unit `j`.
  MapDistanceHook map_distance{};
  /// Returns the distance from row `x` to unit vector `w`, both multiplied by the feature scale.
  std::function<double(std::span<const double> x, std::span<const double> w)> distance{};
  /// Fills `winners` with distinct unit indices, best first. `codebook` and `x` are multiplied by
  /// the feature scale.
  std::function<void(const Codebook& codebook, std::span<const double> x, std::span<Index> winners)>
      winner{};
  /// Performs the update of one online step by modifying step.codebook in place.
  std::function<void(Step& step)> adapt_neighborhood{};
  /// Moves `w` toward `x` in place. The default is w += amount * (x - w).
  AdaptVectorHook adapt_vector{};
  /// Returns the learning rate, in [0, 1], for the zero-based `step` out of `steps`.
  std::function<double(Index step, Index steps)> rate{};
  /// Whether `distance` and `winner` may be called concurrently. If false, only the calling thread
  /// calls them.
  bool thread_safe = false;
  /// An opaque pointer for language bindings. The library copies it and never dereferences it.
  void* owner = nullptr;

  /// Wraps C hooks. The wrappers throw HookFailure for a nonzero status.
  /// @param hooks Function pointers to copy. `hooks.user` must outlive the result.
  static Hooks from_c(const somforge_hooks& hooks);

  /// @param others Fallbacks for the members that are empty in this object.
  /// @return The merged hooks.
  [[nodiscard]] Hooks over(const Hooks& others) const;
  /// @return A copy with only `distance` and `winner`, the hooks that a trained map retains.
  [[nodiscard]] Hooks for_search() const;
  [[nodiscard]] bool changes_search() const { return distance || winner; }
  [[nodiscard]] bool any() const {
    return changes_search() || map_distance || adapt_neighborhood || adapt_vector || rate;
  }
};

/// Thrown when a C hook returns a nonzero status.
class SOMFORGE_API HookFailure : public std::runtime_error {
 public:
  /// @param hook Name of the hook.
  /// @param status The status that it returned.
  HookFailure(const char* hook, int status);
};

}  // namespace somforge
