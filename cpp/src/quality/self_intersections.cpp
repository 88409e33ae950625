// Lopez-Rubio's self-intersections: pairs of lattice triangles that share no unit but intersect in
// the plane.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "runtime/parallel.hpp"
#include "somforge/measures.hpp"

namespace somforge {
namespace {

using Point = std::array<double, 2>;
using Corners = std::array<Index, 3>;

struct Triangle {
  Point low;
  Point high;
  Corners units;
  std::array<Point, 3> points;
};

// Returns two triangles per grid cell. A torus with fewer than three rows or columns would repeat
// its cells, so it does not wrap along that axis.
std::vector<Corners> triangulate_lattice(const Grid& grid) {
  const auto count_cells = [&](Index count) {
    return grid.wrap() && count > 2 ? count : count - 1;
  };
  std::vector<Corners> triangles;
  for (Index row = 0; row < count_cells(grid.rows()); ++row) {
    for (Index col = 0; col < count_cells(grid.cols()); ++col) {
      const auto get_corner_unit = [&](Index down, Index right) {
        return ((row + down) % grid.rows() * grid.cols()) + ((col + right) % grid.cols());
      };
      // The diagonal must join adjacent units, so it flips where the upper row is shifted right.
      const Index side = grid.row_shift(row) > 0 ? 1 : 0;
      triangles.push_back(
          {get_corner_unit(0, side), get_corner_unit(0, 1 - side), get_corner_unit(1, side)});
      triangles.push_back(
          {get_corner_unit(1, 1 - side), get_corner_unit(0, 1 - side), get_corner_unit(1, side)});
    }
  }
  return triangles;
}

std::vector<Triangle> build_triangles(const Map& map) {
  Buffer<double> values(2 * map.units());
  copy_rows(map.codebook(), values.data());
  if (std::isnan(values[0]) || std::isnan(values[1])) {
    throw_invalid_argument(
        "self-intersections need 2 features with values, but a column of the codebook is NaN");
  }
  // Scaling an axis by a power of two changes no intersection, and keeps products in range.
  Point max_magnitude{};
  for (std::size_t i = 0; i < values.size(); ++i)
    max_magnitude[i % 2] = std::max(max_magnitude[i % 2], std::abs(values[i]));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (max_magnitude[i % 2] > 0)
      values[i] = std::ldexp(values[i], -std::ilogb(max_magnitude[i % 2]));
  }
  std::vector<Triangle> triangles;
  for (const Corners& units : triangulate_lattice(map.grid())) {
    Triangle triangle{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}, units, {}};
    for (std::size_t corner = 0; corner < 3; ++corner) {
      for (const Index axis : {0, 1}) {
        const double value = values[(2 * units[corner]) + axis];
        triangle.points[corner][axis] = value;
        triangle.low[axis] = std::min(triangle.low[axis], value);
        triangle.high[axis] = std::max(triangle.high[axis], value);
      }
    }
    triangles.push_back(triangle);
  }
  return triangles;
}

// Separating axis test: whether the normal of an edge of `a` separates the triangles.
bool edge_separates(const Triangle& a, const Triangle& b) {
  for (std::size_t edge = 0; edge < 3; ++edge) {
    const Point& from = a.points[edge];
    const Point& to = a.points[(edge + 1) % 3];
    const auto compute_signed_area = [&](const Point& p) {
      return ((to[0] - from[0]) * (p[1] - from[1])) - ((to[1] - from[1]) * (p[0] - from[0]));
    };
    const double apex = compute_signed_area(a.points[(edge + 2) % 3]);
    const auto [low, high] =
        std::minmax({compute_signed_area(b.points[0]), compute_signed_area(b.points[1]),
                     compute_signed_area(b.points[2])});
    if (low > std::max(apex, 0.0) || high < std::min(apex, 0.0)) return true;
  }
  return false;
}

// Requires overlapping x ranges. The bounding box test separates collinear degenerate triangles,
// which no edge normal does.
bool triangles_intersect(const Triangle& a, const Triangle& b) {
  return a.low[1] <= b.high[1] && b.low[1] <= a.high[1] &&
         std::ranges::find_first_of(a.units, b.units) == a.units.end() && !edge_separates(a, b) &&
         !edge_separates(b, a);
}

}  // namespace

Index self_intersections(const Map& map, const Execution& execution) {
  if (map.features() != 2)
    throw_invalid_argument("self-intersections need a map of 2 features, not ", map.features());
  std::vector<Triangle> triangles = build_triangles(map);
  std::ranges::sort(triangles, {}, [](const Triangle& triangle) { return triangle.low[0]; });
  const Index count = std::ssize(triangles);
  constexpr Index kTrianglesPerTask = 16;
  std::vector<Index> pair_counts(divide_up(count, kTrianglesPerTask));
  const int thread_count =
      select_thread_count(execution, 10 * std::pow(static_cast<double>(count), 1.5));
  parallel_for(std::ssize(pair_counts), thread_count, execution, [&](Index task, int /*thread*/) {
    Index pair_count = 0;
    for (Index a = task * kTrianglesPerTask; a < std::min(count, (task + 1) * kTrianglesPerTask);
         ++a) {
      for (Index b = a + 1; b < count && triangles[b].low[0] <= triangles[a].high[0]; ++b) {
        pair_count += static_cast<Index>(triangles_intersect(triangles[a], triangles[b]));
      }
    }
    pair_counts[task] = pair_count;
  });
  return std::accumulate(pair_counts.begin(), pair_counts.end(), Index{0});
}

}  // namespace somforge
