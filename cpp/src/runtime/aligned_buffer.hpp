#pragma once

#include <memory>
#include <new>
#include <vector>

#include "somforge/types.hpp"

namespace somforge {

constexpr Index divide_up(Index value, Index step) { return (value + step - 1) / step; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

// Allocates memory that is aligned to at least a cache line.
void* allocate_buffer(std::size_t bytes);
void free_buffer(void* memory, std::size_t bytes);

// Default-initializes elements, so resize() without a value does not write to memory.
template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_buffer(count * sizeof(T))); }
  void deallocate(T* values, std::size_t count) { free_buffer(values, count * sizeof(T)); }
  template <class U>
  void construct(U* address) {
    ::new (static_cast<void*>(address)) U;
  }
  bool operator==(const BufferAllocator& /*other*/) const = default;
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace somforge
