#pragma once

#include <atomic>
#include <memory>

namespace somforge {

// An object that is built on first use, without a lock, because `build` may poll the caller and the
// process may fork. If threads race, each builds an object and all but one are discarded.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  [[nodiscard]] const T* peek() const { return value_.load(std::memory_order_acquire); }

  // `build` returns a std::unique_ptr.
  template <class Build>
  const T& get(Build build) const {
    const T* current = peek();
    if (current != nullptr) return *current;
    std::unique_ptr<const T> built = build();
    return value_.compare_exchange_strong(current, built.get()) ? *built.release() : *current;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace somforge
