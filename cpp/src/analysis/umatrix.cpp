#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "somforge/analysis/analysis.hpp"

namespace somforge {
namespace {

// Every pair of units that share a grid cell is (unit, forward neighbor) for one of these.
enum Direction : std::uint8_t { kRight, kDown, kDownRight, kDownLeft };
constexpr Index kDirectionCount = 4;

// Returns the forward neighbor of each unit in each direction, or kNoUnit beyond the border. Only
// neighbors at grid distance 1 are listed, and the diagonals of a rect grid if `with_diagonals`.
std::vector<Index> list_forward_neighbors(const Grid& grid, bool with_diagonals) {
  constexpr std::array<std::array<Index, 2>, kDirectionCount> kSteps{
      {{0, 1}, {1, 0}, {1, 1}, {1, -1}}};
  const auto offset_position = [&](Index position, Index step, Index size) {
    position += step;
    if (position >= 0 && position < size) return position;
    return grid.wrap() ? (position + size) % size : kNoUnit;
  };
  const bool keeps_all = with_diagonals && grid.lattice() == Lattice::kRect;
  std::vector<Index> neighbors;
  neighbors.reserve(grid.units() * kDirectionCount);
  for (Index row = 0, unit = 0; row < grid.rows(); ++row) {
    for (Index col = 0; col < grid.cols(); ++col, ++unit) {
      for (const auto& [row_step, col_step] : kSteps) {
        const Index other_row = offset_position(row, row_step, grid.rows());
        const Index other_col = offset_position(col, col_step, grid.cols());
        const Index other = (other_row * grid.cols()) + other_col;
        const bool is_listed = other_row != kNoUnit && other_col != kNoUnit &&
                               (keeps_all || grid.distance(unit, other) == 1);
        neighbors.push_back(is_listed ? other : kNoUnit);
      }
    }
  }
  return neighbors;
}

std::vector<double> measure_neighbors(const Map& map, const std::vector<Index>& neighbors,
                                      const Execution& execution) {
  std::vector<double> distances(neighbors.size());
  map.distances_to(map.codebook(), neighbors.data(), kDirectionCount, distances.data(), execution);
  return distances;
}

// The distances from one unit to its distinct neighbors, in ascending order with NaN last.
class NeighborDistances {
 public:
  void add_neighbor(Index neighbor, double distance) {
    // A torus that is one or two units wide has some pairs twice.
    if (std::find(units_.begin(), units_.begin() + count_, neighbor) != units_.begin() + count_)
      return;
    units_[count_] = static_cast<std::int32_t>(neighbor);
    Index position = count_++;
    for (; position > 0 && !(distances_[position - 1] <= distance) && !std::isnan(distance);
         --position)
      distances_[position] = distances_[position - 1];
    distances_[position] = distance;
  }

  [[nodiscard]] double get_median() const {
    return count_ == 0 ? NAN : (distances_[(count_ - 1) / 2] + distances_[count_ / 2]) / 2;
  }

 private:
  static constexpr std::size_t kMaxCount = 6;
  std::array<double, kMaxCount> distances_{};
  std::array<std::int32_t, kMaxCount> units_{};
  Index count_ = 0;
};

std::vector<double> compute_medians(const Grid& grid, const std::vector<Index>& neighbors,
                                    const std::vector<double>& distances) {
  const Index last_direction = grid.lattice() == Lattice::kRect ? kDown : kDownLeft;
  std::vector<NeighborDistances> lists(grid.units());
  for (Index unit = 0; unit < grid.units(); ++unit) {
    for (Index direction = 0; direction <= last_direction; ++direction) {
      const Index entry = (unit * kDirectionCount) + direction;
      if (neighbors[entry] == kNoUnit || neighbors[entry] == unit) continue;
      lists[unit].add_neighbor(neighbors[entry], distances[entry]);
      lists[neighbors[entry]].add_neighbor(unit, distances[entry]);
    }
  }
  std::vector<double> medians(grid.units());
  std::ranges::transform(lists, medians.begin(), &NeighborDistances::get_median);
  return medians;
}

}  // namespace

std::vector<std::array<Index, 2>> list_grid_edges(const Grid& grid) {
  const std::vector<Index> neighbors = list_forward_neighbors(grid, false);
  std::vector<std::array<Index, 2>> edges;
  for (Index entry = 0; entry < std::ssize(neighbors); ++entry) {
    const Index unit = entry / kDirectionCount;
    const Index other = neighbors[entry];
    if (other != kNoUnit) edges.push_back({std::min(unit, other), std::max(unit, other)});
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

std::vector<double> compute_umatrix(const Map& map, const Execution& execution) {
  const std::vector<Index> neighbors = list_forward_neighbors(map.grid(), false);
  return compute_medians(map.grid(), neighbors, measure_neighbors(map, neighbors, execution));
}

FullUmatrix compute_full_umatrix(const Map& map, const Execution& execution) {
  const Grid& grid = map.grid();
  const std::vector<Index> neighbors = list_forward_neighbors(grid, true);
  const std::vector<double> distances = measure_neighbors(map, neighbors, execution);
  const std::vector<double> medians = compute_medians(grid, neighbors, distances);
  // Along a torus axis of length 1, a unit is its own neighbor, and the cell repeats its median.
  const auto get_distance = [&](Index unit, Direction direction) {
    const Index entry = (unit * kDirectionCount) + direction;
    return neighbors[entry] == kNoUnit || neighbors[entry] == unit ? medians[unit]
                                                                   : distances[entry];
  };
  const auto compute_cell = [&](Index y, Index x) {
    const Index unit = (y / 2 * grid.cols()) + (x / 2);
    if (y % 2 == 0) return x % 2 == 0 ? medians[unit] : get_distance(unit, kRight);
    if (x % 2 == 0) return get_distance(unit, kDown);
    const double falling = get_distance(unit, kDownRight);
    const double rising =
        get_distance((y / 2 * grid.cols()) + ((x + 1) / 2 % grid.cols()), kDownLeft);
    if (grid.lattice() == Lattice::kRect) return (falling + rising) / (2 * std::numbers::sqrt2);
    return grid.row_shift(y / 2) > 0 ? falling : rising;
  };
  const Index border = grid.wrap() ? 0 : 1;
  FullUmatrix result{(2 * grid.rows()) - border, (2 * grid.cols()) - border, {}};
  result.cells.reserve(result.rows * result.cols);
  for (Index y = 0; y < result.rows; ++y) {
    for (Index x = 0; x < result.cols; ++x) result.cells.push_back(compute_cell(y, x));
  }
  return result;
}

}  // namespace somforge
