#include "somforge/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"

namespace somforge {

Schedule::Schedule(Shape shape, double start, double end)
    : shape_(shape), start_(start), end_(end) {
  for (const double value : {start, end}) {
    if (!std::isfinite(value) || value < 0) {
      throw_invalid_argument(
          "a radius or rate schedule must be finite and not negative, not start=", start,
          ", end=", end);
    }
    if (shape == Shape::kExponential && value == 0) {
      throw_invalid_argument("an exponential schedule needs a positive start and end, not start=",
                             start, ", end=", end);
    }
  }
}

Schedule::Schedule(double value) : Schedule(Shape::kLinear, value, value) {}
Schedule Schedule::linear(double start, double end) { return {Shape::kLinear, start, end}; }
Schedule Schedule::exponential(double start, double end) {
  return {Shape::kExponential, start, end};
}
Schedule Schedule::inverse_time(double start) { return {Shape::kInverseTime, start, start / 101}; }

Schedule Schedule::from_block_function(std::function<void(std::span<double>)> function) {
  if (!function) throw_invalid_argument("the function of a schedule must not be empty");
  Schedule schedule(0.0);
  schedule.function_ = std::move(function);
  return schedule;
}

double Schedule::at(double fraction) const {
  if (function_) {
    double value = fraction;
    function_({&value, 1});
    return value;
  }
  // Returns the exact end value: a rounding error could exclude units at exactly that radius.
  if (fraction == 1) return end_;
  if (shape_ == Shape::kLinear) return start_ + ((end_ - start_) * fraction);
  if (shape_ == Shape::kExponential) return start_ * std::pow(end_ / start_, fraction);
  return start_ / (1 + (100 * fraction));
}

void Schedule::fill(Index first, Index count, Index steps, double* out) const {
  const auto total = static_cast<double>(steps);
  if (function_) {
    for (Index i = 0; i < count; ++i) out[i] = static_cast<double>(first + i) / total;
    function_({out, out + count});
    return;
  }
  if (shape_ != Shape::kExponential) {
    for (Index i = 0; i < count; ++i) out[i] = at(static_cast<double>(first + i) / total);
    return;
  }
  // A running product, because one pow costs as much as a training step on a small map.
  const double ratio = std::pow(end_ / start_, 1 / total);
  double value = at(static_cast<double>(first) / total);
  for (Index i = 0; i < count; ++i, value *= ratio) out[i] = value;
}

double Schedule::largest() const { return function_ ? INFINITY : std::max(start_, end_); }

}  // namespace somforge
