#include "somforge/hooks.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <string>

#include "runtime/error.hpp"

namespace somforge {
namespace {

void check_status(int status, const char* hook) {
  if (status != 0) throw HookFailure(hook, status);
}

// Exposes a Step to a C hook. Exceptions must not unwind through C frames, so the first one that a
// callback throws is stored and rethrown after the hook returns.
class CStepAdapter {
 public:
  explicit CStepAdapter(Step& step) : step_(step) {}

  void call_hook(somforge_adapt_neighborhood_hook hook, void* user) {
    const somforge_step view{.codebook = step_.codebook.values.get(),
                             .units = step_.codebook.units,
                             .features = step_.codebook.features,
                             .x = step_.x.data(),
                             .row = step_.row,
                             .index = step_.index,
                             .winner = step_.winner,
                             .radius = step_.radius,
                             .rate = step_.rate,
                             .context = this,
                             .map_distance = map_distance,
                             .adapt_vector = adapt_vector,
                             .influence = influence};
    const int status = hook(user, &view);
    if (exception_) std::rethrow_exception(exception_);
    check_status(status, "adapt_neighborhood");
  }

 private:
  template <class Function>
  static int call_capturing_exception(void* context, Function function) {
    auto& self = *static_cast<CStepAdapter*>(context);
    if (self.exception_) return 1;
    try {
      function(self.step_);
      return 0;
    } catch (...) {
      self.exception_ = std::current_exception();
      return 1;
    }
  }

  static int map_distance(void* context, Index i, Index j, double* distance) {
    return call_capturing_exception(context,
                                    [&](const Step& step) { *distance = step.map_distance(i, j); });
  }

  static int adapt_vector(void* context, double* w, const double* x, Index feature_count,
                          double amount) {
    const auto size = static_cast<std::size_t>(feature_count);
    return call_capturing_exception(
        context, [&](const Step& step) { step.adapt_vector({w, size}, {x, size}, amount); });
  }

  static int influence(void* context, double* h) {
    return call_capturing_exception(
        context, [&](const Step& step) { std::ranges::copy(step.influence(), h); });
  }

  Step& step_;
  std::exception_ptr exception_;
};

}  // namespace

HookFailure::HookFailure(const char* hook, int status)
    : std::runtime_error(std::string("the ") + hook + " hook failed with status " +
                         std::to_string(status)) {}

// Outputs are initialized to NaN, so that validation rejects a hook that does not write its output.
Hooks Hooks::from_c(const somforge_hooks& hooks) {
  void* const user = hooks.user;
  Hooks result{.thread_safe = hooks.thread_safe != 0};
  if (const auto hook = hooks.map_distance) {
    result.map_distance = [hook, user](Index i, Index j) {
      double distance = NAN;
      check_status(hook(user, i, j, &distance), "map_distance");
      return distance;
    };
  }
  if (const auto hook = hooks.distance) {
    result.distance = [hook, user](std::span<const double> x, std::span<const double> w) {
      double distance = NAN;
      check_status(hook(user, x.data(), w.data(), std::ssize(x), &distance), "distance");
      return distance;
    };
  }
  if (const auto hook = hooks.winner) {
    result.winner = [hook, user](const Codebook& codebook, std::span<const double> x,
                                 std::span<Index> winners) {
      check_status(hook(user, codebook.values.get(), codebook.units, codebook.features, x.data(),
                        std::ssize(winners), winners.data()),
                   "winner");
    };
  }
  if (const auto hook = hooks.adapt_neighborhood) {
    result.adapt_neighborhood = [hook, user](Step& step) {
      CStepAdapter(step).call_hook(hook, user);
    };
  }
  if (const auto hook = hooks.adapt_vector) {
    result.adapt_vector = [hook, user](std::span<double> w, std::span<const double> x,
                                       double amount) {
      check_status(hook(user, w.data(), x.data(), std::ssize(w), amount), "adapt_vector");
    };
  }
  if (const auto hook = hooks.rate) {
    result.rate = [hook, user](Index step, Index step_count) {
      double rate = NAN;
      check_status(hook(user, step, step_count, &rate), "rate");
      return rate;
    };
  }
  return result;
}

Hooks Hooks::over(const Hooks& others) const {
  const auto select_hook = [&](auto member) {
    return this->*member ? this->*member : others.*member;
  };
  const bool inherits_search_hook = (!distance && others.distance) || (!winner && others.winner);
  return {.map_distance = select_hook(&Hooks::map_distance),
          .distance = select_hook(&Hooks::distance),
          .winner = select_hook(&Hooks::winner),
          .adapt_neighborhood = select_hook(&Hooks::adapt_neighborhood),
          .adapt_vector = select_hook(&Hooks::adapt_vector),
          .rate = select_hook(&Hooks::rate),
          .thread_safe =
              (thread_safe || !changes_search()) && (others.thread_safe || !inherits_search_hook),
          .owner = owner};
}

Hooks Hooks::for_search() const {
  if (!changes_search()) return {};
  return {.distance = distance, .winner = winner, .thread_safe = thread_safe, .owner = owner};
}

}  // namespace somforge
