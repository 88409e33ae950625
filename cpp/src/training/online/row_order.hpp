#pragma once

#include <numeric>

#include "data/validation.hpp"
#include "runtime/random.hpp"
#include "somforge/train.hpp"

namespace somforge {

// Generates the infinite sequence of row indices for sequential training.
class RowOrder {
 public:
  // If not empty, `explicit_order` overrides `order`. It must outlive this object.
  RowOrder(Index row_count, Order order, std::span<const Index> explicit_order, std::uint64_t seed)
      : row_count_(row_count), order_(order), explicit_order_(explicit_order), random_(seed) {
    for (const Index row : explicit_order) {
      if (row < 0 || row >= row_count)
        throw_invalid_argument("order contains row ", row, ", but X has ", row_count, " rows");
    }
    if (explicit_order.empty() && order == Order::kShuffle) {
      permutation_.resize(row_count);
      std::iota(permutation_.begin(), permutation_.end(), 0);
    }
  }

  Index next() {
    if (explicit_order_.empty() && order_ == Order::kRandom) return random_.draw_index(row_count_);
    if (index_ == (explicit_order_.empty() ? row_count_ : std::ssize(explicit_order_))) index_ = 0;
    const Index index = index_++;
    if (!explicit_order_.empty()) return explicit_order_[index];
    if (order_ == Order::kSequential) return index;
    // One step of a Fisher-Yates shuffle.
    std::swap(permutation_[index], permutation_[index + random_.draw_index(row_count_ - index)]);
    return permutation_[index];
  }

 private:
  Index row_count_;
  Order order_;
  std::span<const Index> explicit_order_;
  Random random_;
  std::vector<Index> permutation_;
  Index index_ = 0;
};

}  // namespace somforge
