#include "runtime/aligned_buffer.hpp"

#include <sys/mman.h>

#include <bit>
#include <cstdint>
#include <cstring>

namespace somforge {
namespace {

constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kMinManualAlignmentBytes = std::size_t{1} << 18;
constexpr std::size_t kHugePageBytes = std::size_t{1} << 21;

}  // namespace

// glibc over-allocates aligned blocks, so a freed block is too small for the next request of the
// same size, and the heap would grow in every epoch. Large blocks are therefore aligned here, with
// the allocation's address stored just before the aligned one.
void* allocate_buffer(std::size_t bytes) {
  if (bytes < kMinManualAlignmentBytes)
    return operator new(bytes, std::align_val_t{kCacheLineBytes});
  const std::size_t alignment = bytes < kHugePageBytes ? kCacheLineBytes : kHugePageBytes;
  auto* block = static_cast<char*>(operator new(bytes + alignment));
  char* memory = block + alignment - (std::bit_cast<std::uintptr_t>(block) % alignment);
  std::memcpy(memory - sizeof block, static_cast<const void*>(&block), sizeof block);
#ifdef MADV_HUGEPAGE
  // With 4 KiB pages, the page faults of a large codebook can take longer than the search.
  if (bytes >= kHugePageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_buffer(void* memory, std::size_t bytes) {
  if (bytes < kMinManualAlignmentBytes)
    return operator delete(memory, std::align_val_t{kCacheLineBytes});
  void* block = nullptr;
  std::memcpy(static_cast<void*>(&block), static_cast<char*>(memory) - sizeof block, sizeof block);
  operator delete(block);
}

}  // namespace somforge
