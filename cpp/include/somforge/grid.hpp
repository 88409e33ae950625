#pragma once

#include <array>
#include <vector>

#include "somforge/types.hpp"

namespace somforge {

enum class Lattice : std::uint8_t { kRect, kHex };

/// The positions of the units. Unit i is at row i / cols, column i % cols. On a hexagonal lattice,
/// odd rows are shifted right by 0.5. A unit index outside [0, units()) throws
/// std::invalid_argument.
class SOMFORGE_API Grid {
 public:
  static constexpr Index kMaxUnits = Index{1} << 22;

  /// @param rows Row count, at least 1. It must be even for a hexagonal torus.
  /// @param cols Column count, at least 1. rows * cols must not exceed kMaxUnits.
  /// @param lattice Rectangular or hexagonal.
  /// @param wrap Whether opposite edges are joined into a torus.
  /// @param diagonals On a rectangular lattice, whether a unit has 8 adjacent units instead of 4.
  Grid(Index rows, Index cols, Lattice lattice = Lattice::kHex, bool wrap = false,
       bool diagonals = true);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index units() const { return rows_ * cols_; }
  [[nodiscard]] Lattice lattice() const { return lattice_; }
  [[nodiscard]] bool wrap() const { return wrap_; }
  [[nodiscard]] bool diagonals() const { return diagonals_; }

  /// @param row Grid row index.
  /// @return The x offset of the units in `row`: 0.5 for odd hexagonal rows, otherwise 0.
  [[nodiscard]] double row_shift(Index row) const {
    return lattice_ == Lattice::kHex && row % 2 != 0 ? 0.5 : 0.0;
  }
  /// @return The squared distance between rows. The square is exact, whereas a rounded sqrt(3) / 2
  ///   can place a neighbor at a distance above 1.
  [[nodiscard]] double squared_row_height() const { return lattice_ == Lattice::kHex ? 0.75 : 1.0; }

  /// @param unit Unit index.
  /// @return The (x, y) coordinates of `unit`.
  [[nodiscard]] std::array<double, 2> position(Index unit) const;
  /// @param a,b Unit indices.
  /// @return Their Euclidean distance on the grid; on a torus, the shortest one.
  [[nodiscard]] double distance(Index a, Index b) const;
  /// @param a,b Unit indices.
  /// @return Whether `a` and `b` are neighbors on the lattice.
  [[nodiscard]] bool adjacent(Index a, Index b) const;
  /// @param unit Unit index.
  /// @return The indices of the adjacent units, in ascending order.
  [[nodiscard]] std::vector<Index> neighbors(Index unit) const;

 private:
  void check(Index unit) const;
  [[nodiscard]] double squared_distance(Index a, Index b) const;

  Index rows_;
  Index cols_;
  Lattice lattice_;
  bool wrap_;
  bool diagonals_;
};

}  // namespace somforge
