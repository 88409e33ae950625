#include "check.hpp"

using namespace somforge;
using testing::is_close;

namespace {

void test_neighbors_hex_has_six_at_distance_one() {
  const Grid torus(4, 5, Lattice::kHex, true);
  for (Index unit = 0; unit < torus.units(); ++unit) {
    CHECK(torus.neighbors(unit).size() == 6);
    for (const Index other : torus.neighbors(unit)) {
      CHECK(torus.distance(unit, other) == 1 && torus.adjacent(other, unit));
    }
  }
  CHECK(Grid(3, 3).neighbors(4) == std::vector<Index>{1, 2, 3, 5, 7, 8});
  CHECK(Grid(3, 3).position(3)[0] == 0.5);
}

void test_neighbors_rect_has_eight_or_four() {
  CHECK(Grid(3, 3, Lattice::kRect).neighbors(4).size() == 8);
  CHECK(Grid(3, 3, Lattice::kRect, false, false).neighbors(4) == std::vector<Index>{1, 3, 5, 7});
  CHECK(Grid(4, 5, Lattice::kRect).distance(0, 19) == 5);
}

void test_schedule_matches_formula() {
  CHECK(Schedule(3).at(0.7) == 3);
  CHECK(is_close(Schedule::linear(5, 1).at(0.25), 4));
  CHECK(is_close(Schedule::exponential(8, 2).at(0.5), 4));
  CHECK(is_close(Schedule::inverse_time(3).at(0.02), 1));
  std::vector<double> values(500);
  const Schedule schedule = Schedule::exponential(7, 0.1);
  schedule.fill(300, 500, 1000, values.data());
  for (int i = 0; i < 500; ++i) CHECK(is_close(values[i], schedule.at((300 + i) / 1000.0)));
}

void test_neighborhood_matches_formula() {
  const Grid grid(5, 7);
  std::vector<double> gaussian(grid.units());
  std::vector<double> bubble(grid.units());
  Neighborhood::gaussian(4, 3).influence(grid, 10, 2, gaussian.data());
  Neighborhood::bubble().influence(grid, 10, 2, bubble.data());
  for (Index unit = 0; unit < grid.units(); ++unit) {
    const double distance = grid.distance(10, unit);
    CHECK(is_close(gaussian[unit], std::exp(-4 * std::pow(distance / 2, 3))));
    CHECK(bubble[unit] == (distance <= 2 ? 1 : 0));
  }
}

void test_invalid_argument_message_names_parameter() {
  CHECK_THROWS("rows", Grid(0, 3));
  CHECK_THROWS("even", Grid(3, 4, Lattice::kHex, true));
  CHECK_THROWS("unit 9", Grid(3, 3).neighbors(9));
  CHECK_THROWS("positive", Schedule::exponential(1, 0));
  CHECK_THROWS("q must be", Neighborhood::gaussian(-1).check());
}

}  // namespace

int main() {
  test_neighbors_hex_has_six_at_distance_one();
  test_neighbors_rect_has_eight_or_four();
  test_schedule_matches_formula();
  test_neighborhood_matches_formula();
  test_invalid_argument_message_names_parameter();
}
