#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

namespace somforge::pak {

// A byte buffer whose final size is unknown. It uses realloc, which grows a large block by
// remapping its pages. std::vector copies the block, which can double the peak memory.
class GrowingBuffer {
 public:
  // Returns storage for `byte_count` bytes after the committed ones.
  void* reserve_bytes(std::size_t byte_count) {
    if (size_ + byte_count > capacity_) reallocate(std::max(size_ + byte_count, 2 * capacity_));
    return static_cast<std::byte*>(data_.get()) + size_;
  }

  // Appends the first `byte_count` reserved bytes to the content.
  void commit_bytes(std::size_t byte_count) { size_ += byte_count; }

  // Returns the committed bytes. The buffer must not be used afterward.
  std::shared_ptr<void> release() {
    reallocate(std::max<std::size_t>(size_, 1));
    return std::move(data_);
  }

 private:
  // NOLINTBEGIN(*-no-malloc)
  struct Free {
    void operator()(void* pointer) const { std::free(pointer); }
  };

  void reallocate(std::size_t capacity) {
    void* const previous = data_.release();
    void* const resized = std::realloc(previous, capacity);
    data_.reset(resized != nullptr ? resized : previous);
    if (resized == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }
  // NOLINTEND(*-no-malloc)

  std::unique_ptr<void, Free> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace somforge::pak
