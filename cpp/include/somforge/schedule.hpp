#pragma once

#include <functional>
#include <span>
#include <type_traits>
#include <utility>

#include "somforge/types.hpp"

namespace somforge {

/// A radius or a learning rate as a function of the fraction f of training that is completed.
class SOMFORGE_API Schedule {
 public:
  /// @param value A constant; finite and non-negative.
  Schedule(double value);  // NOLINT(*-explicit-*): a number is a schedule.

  /// Any function of f, such as `[](double f) { return 5 / (1 + 4 * f); }`.
  ///
  /// Trainers call it at the exact fraction of every step or epoch, possibly before earlier steps
  /// have run, so its result must depend only on f. tune_neighborhood calls it concurrently.
  /// @param function Returns a finite, non-negative value, which for a rate is at most 1. Trainers
  ///   throw std::invalid_argument for any other.
  template <class Function>
    requires std::is_invocable_r_v<double, const Function&, double>
  Schedule(Function function)  // NOLINT(*-explicit-*): a function is a schedule.
      : Schedule(from_block_function([function = std::move(function)](std::span<double> values) {
          for (double& value : values) value = function(value);
        })) {}

  /// A function of f that evaluates many fractions per call, to amortize the cost of a call.
  /// @param function Replaces each fraction in its argument with the value at that fraction.
  static Schedule from_block_function(std::function<void(std::span<double>)> function);

  /// start + (end - start) f
  /// @param start,end Values at f = 0 and f = 1; finite and non-negative.
  static Schedule linear(double start, double end);
  /// start (end / start)^f
  /// @param start,end Values at f = 0 and f = 1; finite and positive.
  static Schedule exponential(double start, double end);
  /// start / (1 + 100 f)
  /// @param start Value at f = 0; finite and non-negative.
  static Schedule inverse_time(double start);

  /// @param fraction Fraction completed, in [0, 1].
  [[nodiscard]] double at(double fraction) const;
  /// Evaluates at(t / steps) for t in [first, first + count).
  /// @param first,count The range of step indices.
  /// @param steps Total step count.
  /// @param[out] out Size `count`.
  void fill(Index first, Index count, Index steps, double* out) const;
  /// @return The maximum over f in [0, 1], or infinity for a function.
  [[nodiscard]] double largest() const;
  /// @return Whether this schedule calls a user-supplied function.
  [[nodiscard]] bool is_function() const { return static_cast<bool>(function_); }

 private:
  enum class Shape : std::uint8_t { kLinear, kExponential, kInverseTime };
  Schedule(Shape shape, double start, double end);

  Shape shape_;
  double start_;
  double end_;
  std::function<void(std::span<double>)> function_;  // If set, it overrides the other members.
};

}  // namespace somforge
