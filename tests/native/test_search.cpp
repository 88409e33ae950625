#include <limits>
#include <thread>

#include "check.hpp"

using namespace somforge;
using testing::is_close;
using testing::make_surface;
using testing::Table;

namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

template <class T>
std::vector<double> compute_reference_distances(const Table<T>& codebook, const T* row) {
  std::vector<double> distances;
  for (auto value = codebook.values.begin(); value != codebook.values.end();) {
    double sum = 0;
    for (Index j = 0; j < codebook.features; ++j) sum += std::pow(double{row[j]} - *value++, 2);
    distances.push_back(std::sqrt(sum));
  }
  return distances;
}

template <class T>
void test_winners_match_reference(Index feature_count) {
  constexpr Index kRanks = 2;
  const double tolerance = 16 * std::numeric_limits<T>::epsilon();
  const Table<T> codebook = make_surface<T>(143, feature_count, 1);
  const Table<T> data = make_surface<T>(101, feature_count);
  std::vector<Index> units(data.count() * kRanks);
  std::vector<double> distances(units.size());
  Map(Grid(11, 13), codebook.rows()).winners(data.rows(), kRanks, units.data(), distances.data());
  for (Index row = 0; row < data.count(); ++row) {
    const std::vector<double> expected =
        compute_reference_distances(codebook, &data.values[row * feature_count]);
    std::vector<double> ranked = expected;
    std::sort(ranked.begin(), ranked.end());
    for (Index rank = 0; rank < kRanks; ++rank) {
      CHECK(is_close(expected[units[(row * kRanks) + rank]], ranked[rank], tolerance));
      CHECK(is_close(distances[(row * kRanks) + rank], ranked[rank], tolerance));
    }
  }
}

void test_winners_skip_missing_values_and_break_ties_by_index() {
  const Map map(Grid(1, 3), Table<double>{2, {9, 9, 0, 4, 6, 4}}.rows());
  const Table<double> data{2, {3, 0, 5, kMissing, kMissing, kMissing}};
  std::vector<Index> units(3);
  std::vector<double> distances(3);
  map.winners(data.rows(), 1, units.data(), distances.data());
  CHECK(units == std::vector<Index>{1, 2, kNoUnit});
  CHECK(distances[0] == 5 && distances[1] == std::sqrt(2.0) && std::isnan(distances[2]));
}

void test_distances_match_metric_formula() {
  const auto compute_distance = [](Metric metric) {
    const Map map(Grid(1, 1), Table<double>{2, {0, 1}}.rows(), {metric, {1, 2}});
    double value = 0;
    map.distances(Table<double>{2, {-3, -2}}.rows(), &value);
    return value;
  };
  CHECK(is_close(compute_distance(Metric::kEuclidean), std::sqrt(45)));
  CHECK(compute_distance(Metric::kManhattan) == 9);
  CHECK(compute_distance(Metric::kChebyshev) == 6);
  CHECK(is_close(compute_distance(Metric::kCosine), 1.8));
  CHECK(compute_distance(Metric::kDot) == 8);
}

void test_winners_accept_strided_integers() {
  const Map map(Grid(1, 2), Table<float>{2, {0, 10, 10, 0}}.rows());
  const std::vector<std::int16_t> columns = {9, 1, -5, 2, 8, 20};
  std::vector<Index> units(3);
  map.winners({columns.data(), Element::kInt16, 3, 2, 2, 6}, 1, units.data());
  CHECK(units == std::vector<Index>{1, 0, 0});
}

void test_winners_concurrent_first_calls_agree() {
  const Table<float> data = make_surface<float>(5000, 12);
  const Map map(Grid(20, 20), data.rows().slice(0, 400));
  std::vector<std::vector<Index>> units(4, std::vector<Index>(5000));
  std::vector<std::thread> threads;
  threads.reserve(units.size());
  for (auto& out : units) threads.emplace_back([&] { map.winners(data.rows(), 1, out.data()); });
  for (std::thread& thread : threads) thread.join();
  for (const auto& out : units) CHECK(out == units[0] && out[399] == 399);
}

void test_invalid_argument_message_names_parameter() {
  Table<double> data = make_surface<double>(4, 3);
  const Map map(Grid(2, 2), data.rows());
  std::vector<Index> units(20);
  CHECK_THROWS("codebook", Map(Grid(2, 3), data.rows()));
  CHECK_THROWS("features", map.winners(make_surface<double>(4, 2).rows(), 1, units.data()));
  CHECK_THROWS("k must be", map.winners(data.rows(), 5, units.data()));
  CHECK_THROWS("mmx", use_instruction_set("mmx"));
  data.values[7] = std::numeric_limits<double>::infinity();
  CHECK_THROWS("row 2", map.winners(data.rows(), 1, units.data()));
}

}  // namespace

int main() {
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    for (const char* strategy : {"brute", "pruned", "auto"}) {
      use_search_route(strategy);
      for (const Index feature_count : {1, 3, 17, 130}) {
        test_winners_match_reference<float>(feature_count);
        test_winners_match_reference<double>(feature_count);
      }
    }
    test_winners_skip_missing_values_and_break_ties_by_index();
    test_distances_match_metric_formula();
    test_winners_accept_strided_integers();
  }
  test_winners_concurrent_first_calls_agree();
  test_invalid_argument_message_names_parameter();
}
