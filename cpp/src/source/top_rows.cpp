#include "source/top_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace somforge {
namespace {

// The 40 leading bits are those of the score, inverted. The row index breaks ties.
std::uint64_t make_key(double score, Index row) {
  constexpr std::uint64_t kRowMask = (std::uint64_t{1} << 24U) - 1;
  return (~std::bit_cast<std::uint64_t>(score > 0 ? score : 0.0) & ~kRowMask) |
         (static_cast<std::uint64_t>(row) & kRowMask);
}

}  // namespace

TopRowSelector::TopRowSelector(const Request& request, const Statistics& statistics)
    : limit_(request.top_row_count), score_(request.top_row_score) {
  if (limit_ > 0 && statistics.top_rows.rows.count == limit_)
    last_key_ = statistics.top_rows.keys.back();
}

void TopRowSelector::add(const Rows& rows, const Index* winners, const double* distances) {
  if (limit_ <= 0) return;
  for (Index row = 0; row < rows.count; ++row) {
    if (winners[row] != kNoUnit) add_row(rows, row, distances[row]);
  }
  row_count_ += rows.count;
}

void TopRowSelector::add_row(const Rows& rows, Index row, double distance) {
  const double score = score_ == RowScore::kDistance ? distance : rows.weight(row);
  const std::uint64_t key = make_key(score, rows.first_row + row);
  if (key > last_key_ || rows.weight(row) == 0) return;
  candidates_.emplace_back(key, row_count_ + row);
  if (std::ssize(candidates_) == 2 * limit_) discard_excess();
}

void TopRowSelector::discard_excess() {
  if (std::ssize(candidates_) <= limit_) return;
  std::ranges::nth_element(candidates_, candidates_.begin() + limit_ - 1);
  candidates_.resize(limit_);
  last_key_ = candidates_.back().first;
}

void TopRowSelector::finish(const Rows& rows, Statistics& statistics) {
  if (candidates_.empty()) return;
  discard_excess();
  std::ranges::sort(candidates_);
  merge_top_rows(gather_sample(rows, candidates_), limit_, statistics);
}

void merge_top_rows(const Sample& rows, Index limit, Statistics& statistics) {
  if (rows.keys.empty()) return;
  Sample& top_rows = statistics.top_rows;
  top_rows = top_rows.keys.empty() ? rows : merge(std::array{top_rows, rows}, limit);
  statistics.top_row_limit = limit;
}

}  // namespace somforge
