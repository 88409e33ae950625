#include "somforge/grid.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/error.hpp"

namespace somforge {

Grid::Grid(Index rows, Index cols, Lattice lattice, bool wrap, bool diagonals)
    : rows_(rows), cols_(cols), lattice_(lattice), wrap_(wrap), diagonals_(diagonals) {
  if (rows < 1 || cols < 1)
    throw_invalid_argument("a grid's rows and cols must be at least 1, not ", rows, " x ", cols);
  if (rows > kMaxUnits / cols) {
    throw_invalid_argument("a grid of ", rows, " x ", cols, " is too large: the limit is ",
                           kMaxUnits, " units");
  }
  if (wrap && lattice == Lattice::kHex && rows % 2 != 0) {
    throw_invalid_argument("a hex torus needs an even number of rows, not ", rows);
  }
}

void Grid::check(Index unit) const {
  if (unit < 0 || unit >= units())
    throw_invalid_argument("unit ", unit, " is not on a grid of ", units(), " units");
}

std::array<double, 2> Grid::position(Index unit) const {
  check(unit);
  const Index row = unit / cols_;
  return {static_cast<double>(unit % cols_) + row_shift(row),
          static_cast<double>(row) * std::sqrt(squared_row_height())};
}

double Grid::squared_distance(Index a, Index b) const {
  check(a);
  check(b);
  // 32-bit division is faster, and the topographic error calls this for every row.
  const Index row_a = static_cast<std::uint32_t>(a) / static_cast<std::uint32_t>(cols_);
  const Index row_b = static_cast<std::uint32_t>(b) / static_cast<std::uint32_t>(cols_);
  const Index column_count = a - b - ((row_a - row_b) * cols_);
  double dx = std::abs(static_cast<double>(column_count) + row_shift(row_a) - row_shift(row_b));
  double drow = std::abs(static_cast<double>(row_a - row_b));
  if (wrap_) {
    dx = std::min(dx, static_cast<double>(cols_) - dx);
    drow = std::min(drow, static_cast<double>(rows_) - drow);
  }
  return (dx * dx) + (squared_row_height() * drow * drow);
}

double Grid::distance(Index a, Index b) const { return std::sqrt(squared_distance(a, b)); }

bool Grid::adjacent(Index a, Index b) const {
  return squared_distance(a, b) <= (lattice_ == Lattice::kRect && diagonals_ ? 2 : 1) && a != b;
}

std::vector<Index> Grid::neighbors(Index unit) const {
  check(unit);
  std::vector<Index> result;
  for (Index row = (unit / cols_) - 1; row <= (unit / cols_) + 1; ++row) {
    for (Index col = (unit % cols_) - 1; col <= (unit % cols_) + 1; ++col) {
      const Index other = ((row + rows_) % rows_ * cols_) + ((col + cols_) % cols_);
      if (adjacent(unit, other)) result.push_back(other);
    }
  }
  std::sort(result.begin(), result.end());
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

}  // namespace somforge
