#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/aligned_buffer.hpp"
#include "runtime/cpu_dispatch.hpp"

namespace somforge {

// Up to this feature count, distances are computed per block, with one unit per SIMD lane. Above
// it, the features of one unit fill the lanes, and a bound per unit excludes more.
inline constexpr Index kMaxBlockFeatures = 64;

// A codebook packed into the unit groups that are filtered and evaluated together.
template <class T>
class PackedCodebook {
 public:
  // `order` lists the units block by block, ascending within a block; empty means index order. If
  // features > kMaxBlockFeatures, this is a view of `codebook` and `order` is ignored.
  PackedCodebook(const T* codebook, Index unit_count, Index feature_count,
                 std::vector<std::int32_t> order = {})
      : unit_indices_(std::move(order)), groups_{codebook, nullptr, unit_count, unit_count} {
    if (feature_count > kMaxBlockFeatures) return;
    constexpr Index kSize = kernels::kBlockUnits;
    if (unit_indices_.empty()) {
      unit_indices_.resize(unit_count);
      std::iota(unit_indices_.begin(), unit_indices_.end(), 0);
    }
    const Index padded = round_up(unit_count, kSize);
    unit_indices_.resize(padded, kNoUnit);
    values_.resize(padded * feature_count);
    for (Index first = 0; first < padded; first += kSize) {
      std::array<const T*, kSize> block{};
      for (Index i = 0; i < kSize; ++i)
        block[i] = codebook + (unit_indices_[std::min(first + i, unit_count - 1)] * feature_count);
      get_kernels<T>().pack_block(block.data(), feature_count, &values_[first * feature_count]);
    }
    groups_ = {values_.data(), unit_indices_.data(), padded / kSize, unit_count};
  }
  PackedCodebook(const PackedCodebook&) = delete;
  PackedCodebook& operator=(const PackedCodebook&) = delete;
  ~PackedCodebook() = default;

  [[nodiscard]] const kernels::UnitGroups<T>& groups() const { return groups_; }

 private:
  std::vector<std::int32_t> unit_indices_;
  Buffer<T> values_;
  kernels::UnitGroups<T> groups_;
};

}  // namespace somforge
