// A row's position is the mean position of its winner c and the units adjacent to c, with weights
//
//   exp(-kSharpness * e_i / mean_{j adjacent to c} e_j),  where e_i = d(x, w_i)^2 - d(x, w_c)^2.
//
// The differences cancel the component of x that is orthogonal to the map, which dominates the
// distances in many dimensions. Dividing by their mean adapts to the local spacing of the units.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "runtime/aligned_buffer.hpp"
#include "runtime/parallel.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge {
namespace {

// Of 1 and 2, and among inverse-distance and least-squares rules, this was the most trustworthy.
constexpr double kSharpness = 2;
constexpr Index kMaxNeighborCount = 8;
constexpr Index kProjectionBlockRows = 1 << 15;

struct UnitNeighbors {
  std::array<double, 2> position{};
  Index count = 0;
  std::array<Index, kMaxNeighborCount> neighbors{};
  std::array<std::array<double, 2>, kMaxNeighborCount> offsets{};  // The shortest, on a torus.
};

UnitNeighbors find_neighbors(const Grid& grid, Index unit) {
  const std::array<double, 2> period{
      static_cast<double>(grid.cols()),
      static_cast<double>(grid.rows()) * std::sqrt(grid.squared_row_height())};
  UnitNeighbors result{grid.position(unit)};
  result.neighbors.fill(kNoUnit);
  for (const Index neighbor : grid.neighbors(unit)) {
    const std::array<double, 2> position = grid.position(neighbor);
    for (const int axis : {0, 1}) {
      const double offset = position[axis] - result.position[axis];
      result.offsets[result.count][axis] =
          grid.wrap() ? std::remainder(offset, period[axis]) : offset;
    }
    result.neighbors[result.count++] = neighbor;
  }
  return result;
}

std::array<double, 2> interpolate_position(const UnitNeighbors& unit, double winner_distance,
                                           const double* distances) {
  // Dividing by the largest magnitude keeps the squares in range. They keep their sign, because a
  // metric's values may be negative.
  double magnitude = std::abs(winner_distance);
  for (Index i = 0; i < unit.count; ++i) magnitude = std::max(magnitude, std::abs(distances[i]));
  const double scale = 1 / magnitude;
  const auto square = [&](double distance) {
    return distance * scale * std::abs(distance * scale);
  };
  std::array<double, kMaxNeighborCount> excess{};
  double total_excess = 0;
  for (Index i = 0; i < unit.count; ++i)
    total_excess += excess[i] = std::max(0.0, square(distances[i]) - square(winner_distance));
  if (total_excess == 0) return unit.position;

  const double decay = -kSharpness * static_cast<double>(unit.count) / total_excess;
  std::array<double, 2> offset{};
  double total_weight = 1;
  for (Index i = 0; i < unit.count; ++i) {
    const double weight = std::exp(decay * excess[i]);
    total_weight += weight;
    offset[0] += weight * unit.offsets[i][0];
    offset[1] += weight * unit.offsets[i][1];
  }
  return {unit.position[0] + (offset[0] / total_weight),
          unit.position[1] + (offset[1] / total_weight)};
}

}  // namespace

void project_rows(const Map& map, const Rows& rows, double* out, const Execution& execution) {
  Buffer<Index> winners(rows.count);
  Buffer<double> winner_distances(rows.count);
  map.winners(rows, 1, winners.data(), winner_distances.data(), execution);
  // Only units that win a row get an entry, so that a small query of a large map is fast.
  std::vector<UnitNeighbors> unit_neighbors;
  std::vector<Index> entries(map.units(), -1);
  Buffer<Index> neighbors;
  Buffer<double> distances;
  for (Index first = 0; first < rows.count; first += kProjectionBlockRows) {
    const Rows block = rows.slice(first, kProjectionBlockRows);
    neighbors.resize(block.count * kMaxNeighborCount);
    distances.resize(neighbors.size());
    for (Index row = 0; row < block.count; ++row) {
      const Index winner = winners[first + row];
      Index* row_neighbors = &neighbors[row * kMaxNeighborCount];
      if (winner == kNoUnit) {
        std::fill_n(row_neighbors, kMaxNeighborCount, kNoUnit);
        continue;
      }
      if (entries[winner] < 0) {
        entries[winner] = std::ssize(unit_neighbors);
        unit_neighbors.push_back(find_neighbors(map.grid(), winner));
      }
      std::ranges::copy(unit_neighbors[entries[winner]].neighbors, row_neighbors);
    }
    map.distances_to(block, neighbors.data(), kMaxNeighborCount, distances.data(), execution);
    for_each_index(block.count, 250, execution, [&](Index row) {
      const Index winner = winners[first + row];
      std::array<double, 2> position{NAN, NAN};
      if (winner != kNoUnit) {
        position =
            interpolate_position(unit_neighbors[entries[winner]], winner_distances[first + row],
                                 &distances[row * kMaxNeighborCount]);
      }
      std::ranges::copy(position, out + (2 * (first + row)));
    });
  }
}

}  // namespace somforge
