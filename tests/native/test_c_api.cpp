// Compares the C API with the C++ API, and tests its error handling. examples/embedding calls it
// from C.

#include <array>
#include <string>
#include <thread>
#include <utility>

#include "check.hpp"
#include "somforge/somforge.h"

using namespace somforge;
using testing::copy_codebook;

#define CHECK_OK(...) CHECK((__VA_ARGS__) == SOMFORGE_OK)
#define CHECK_FAILS(status, text, ...) \
  CHECK((__VA_ARGS__) == (status) &&   \
        std::string(somforge_last_error()).find(text) != std::string::npos)
#define CHECK_INVALID(text, ...) CHECK_FAILS(SOMFORGE_INVALID_ARGUMENT, text, __VA_ARGS__)

namespace {

struct Fixture {
  testing::Table<float> table = testing::make_surface<float>(200, 3);
  somforge_rows rows{table.values.data(), SOMFORGE_FLOAT32, 200, 3, 0, nullptr};
  ArraySource source{table.rows()};
  Map start = initialize(source, Grid(3, 4));
  somforge_grid* c_grid = nullptr;
  somforge_map* c_start = nullptr;
  somforge_map* result = nullptr;

  Fixture() {
    CHECK_OK(somforge_grid_new(3, 4, SOMFORGE_HEX, 0, &c_grid));
    CHECK_OK(somforge_initialize(&rows, c_grid, SOMFORGE_START_PCA, nullptr, 0, nullptr, &c_start));
  }
  ~Fixture() {
    somforge_grid_free(c_grid);
    somforge_map_free(c_start);
    somforge_map_free(result);
  }

  // Compares `result` with `expected`, and frees `result`.
  bool consume_result_equals(const Map& expected) {
    std::vector<float> values(expected.units() * expected.features());
    CHECK_OK(somforge_map_codebook(result, SOMFORGE_FLOAT32, values.data()));
    somforge_map_free(result);
    result = nullptr;
    return values == copy_codebook<float>(expected);
  }
};

void test_grid_queries_match_cpp() {
  const Grid grid(3, 4, Lattice::kRect, true, false);
  constexpr int kFlags = SOMFORGE_WRAP | SOMFORGE_NO_DIAGONALS;
  somforge_grid* handle = nullptr;
  CHECK_OK(somforge_grid_new(3, 4, SOMFORGE_RECT, kFlags, &handle));
  Index col_count = 0;
  int flags = 0;
  CHECK_OK(somforge_grid_shape(handle, nullptr, &col_count, nullptr, &flags));
  CHECK(col_count == 4 && flags == kFlags);
  std::array<double, 2> position{};
  CHECK_OK(somforge_grid_position(handle, 7, position.data(), &position[1]));
  CHECK(position == grid.position(7));
  double distance = 0;
  CHECK_OK(somforge_grid_distance(handle, 0, 11, &distance));
  CHECK(distance == grid.distance(0, 11));
  std::vector<Index> neighbors(SOMFORGE_MOST_NEIGHBORS);
  Index count = 0;
  CHECK_OK(somforge_grid_neighbors(handle, 0, neighbors.data(), &count));
  neighbors.resize(count);
  CHECK(neighbors == grid.neighbors(0));
  CHECK_INVALID("unit 12", somforge_grid_distance(handle, 0, 12, &distance));
  somforge_grid_free(handle);
}

void test_distances_strided_rows_match_cpp() {
  Fixture f;
  const std::vector<double> scale{1, 0.5, 2};
  const somforge_rows codebook{f.table.values.data(), SOMFORGE_FLOAT32, 12, 3, 0, nullptr};
  const somforge_rows alternate{f.table.values.data(), SOMFORGE_FLOAT32, 100, 3, 6, nullptr};
  for (const auto& [constant, metric] : {std::pair(SOMFORGE_EUCLIDEAN, Metric::kEuclidean),
                                         {SOMFORGE_MANHATTAN, Metric::kManhattan},
                                         {SOMFORGE_CHEBYSHEV, Metric::kChebyshev},
                                         {SOMFORGE_COSINE, Metric::kCosine},
                                         {SOMFORGE_DOT, Metric::kDot},
                                         {SOMFORGE_CORRELATION, Metric::kCorrelation}}) {
    const somforge_space space{constant, scale.data(), nullptr};
    const Map map(Grid(3, 4), f.table.rows().slice(0, 12), {metric, scale});
    CHECK_OK(somforge_map_new(f.c_grid, &codebook, &space, &f.result));
    std::vector<double> actual(100 * 12);
    std::vector<double> expected(200 * 12);
    CHECK_OK(somforge_distances(f.result, &alternate, nullptr, actual.data()));
    map.distances(f.table.rows(), expected.data());
    for (Index i = 0; i < std::ssize(actual); ++i) CHECK(actual[i] == expected[i + (i / 12 * 12)]);
    CHECK(f.consume_result_equals(map));
  }
}

void test_trainers_with_options_match_cpp() {
  Fixture f;
  const std::vector<double> weights(200, 0.5);
  f.rows.weights = weights.data();
  const Rows rows = Rows::of(f.table.values.data(), 200, 3, weights.data());
  const std::vector<Index> order{5, 1, 150};
  std::vector<Index> fixed(200, kNoUnit);
  fixed[1] = 11;
  somforge_online_options online = somforge_online_defaults();
  online.steps = 50;
  online.radius = {SOMFORGE_LINEAR, 3, 1};
  online.rate = {SOMFORGE_INVERSE_TIME, 0.4, 0};
  online.neighborhood = {2, 3, SOMFORGE_SQUARE, 1.5, {1, 2}};
  online.row_order = order.data();
  online.row_order_length = 3;
  online.fixed_winners = fixed.data();
  online.track = 1;
  const Trained expected = train_online(f.start, rows,
                                        {.steps = 50,
                                         .radius = Schedule::linear(3, 1),
                                         .rate = Schedule::inverse_time(0.4),
                                         .neighborhood = {2, 3, Window::kSquare, 1.5, {1, 2}},
                                         .row_order = order,
                                         .fixed_winners = fixed,
                                         .track = true});
  CHECK_OK(somforge_train_online(f.c_start, &f.rows, &online, nullptr, &f.result));
  std::array<double, 3> values{};
  Index length = 0;
  CHECK_OK(somforge_map_history(f.result, SOMFORGE_HISTORY_QE, values.data(), 2, &length));
  CHECK(length == 50 && values[1] == expected.history.qe[1] && values[2] == 0);
  CHECK_OK(somforge_map_history(f.result, SOMFORGE_HISTORY_RUNNING_QE, values.data(), 3, &length));
  CHECK(length == 1 && values[0] == expected.history.running_qe);
  CHECK(f.consume_result_equals(expected.map));

  ArraySource source(rows);
  CHECK_OK(somforge_train_online(f.c_start, &f.rows, nullptr, nullptr, &f.result));
  CHECK(f.consume_result_equals(train_online(f.start, rows).map));
  CHECK_OK(somforge_train(&f.rows, nullptr, nullptr, &f.result));
  CHECK(f.consume_result_equals(train(source).map));
  CHECK_OK(somforge_compete(f.c_start, &f.rows, SOMFORGE_SCOPE_ADJACENT, 2, nullptr, &f.result));
  CHECK(f.consume_result_equals(compete(f.start, source, {Scope::kAdjacent, 2}).map));
}

void test_callback_stop_returns_snapshot() {
  Fixture f;
  struct CallbackState {
    int calls = 0;
    somforge_map* snapshot = nullptr;
  } callback_state;
  const somforge_callback stop = [](void* user, Index, Index, const somforge_progress* progress) {
    auto& state = *static_cast<CallbackState*>(user);
    ++state.calls;
    return static_cast<int>(somforge_snapshot(progress, &state.snapshot) == SOMFORGE_OK);
  };
  const somforge_execution run{0, stop, &callback_state};
  const auto result_matches_snapshot = [&](somforge_status status) {
    Index unit_count = 0;
    CHECK_OK(somforge_map_shape(f.result, &unit_count, nullptr, nullptr));
    std::vector<float> values(unit_count * 3);
    CHECK_OK(somforge_map_codebook(callback_state.snapshot, SOMFORGE_FLOAT32, values.data()));
    somforge_map_free(callback_state.snapshot);
    const Map snapshot(Grid(1, unit_count), Rows::of(values.data(), unit_count, 3));
    return status == SOMFORGE_OK && std::exchange(callback_state.calls, 0) == 1 &&
           f.consume_result_equals(snapshot);
  };
  CHECK(result_matches_snapshot(somforge_train(&f.rows, nullptr, &run, &f.result)));
  CHECK(
      result_matches_snapshot(somforge_train_online(f.c_start, &f.rows, nullptr, &run, &f.result)));
  CHECK(
      result_matches_snapshot(somforge_train_batch(f.c_start, &f.rows, nullptr, &run, &f.result)));
  CHECK(result_matches_snapshot(somforge_compete(f.c_start, &f.rows, 0, 9, &run, &f.result)));
  CHECK(result_matches_snapshot(somforge_refine(f.c_start, &f.rows, 0, &run, &f.result)));
}

void test_invalid_input_sets_status_and_message() {
  Fixture f;
  Index unit = 0;
  const auto find_winner = [&](somforge_rows rows) {
    return somforge_winners(f.c_start, &rows, 1, nullptr, &unit, nullptr);
  };
  const float* values = f.table.values.data();
  CHECK_INVALID("rows.values", find_winner({nullptr, SOMFORGE_FLOAT32, 1, 3, 0, nullptr}));
  CHECK_INVALID("element type 7", find_winner({values, 7, 1, 3, 0, nullptr}));
  CHECK_INVALID("rows.count", find_winner({values, SOMFORGE_FLOAT32, -1, 3, 0, nullptr}));
  CHECK_INVALID("rows.stride", find_winner({values, SOMFORGE_FLOAT32, 1, 3, 2, nullptr}));
  CHECK_INVALID("in memory", find_winner({values, SOMFORGE_FLOAT32, INT64_MAX, 3, 0, nullptr}));
  CHECK_INVALID("2 features", find_winner({values, SOMFORGE_FLOAT32, 1, 2, 0, nullptr}));
  CHECK_INVALID("map must", somforge_winners(nullptr, &f.rows, 1, nullptr, &unit, nullptr));
  CHECK_INVALID("units must", somforge_winners(f.c_start, &f.rows, 1, nullptr, nullptr, nullptr));
  CHECK_INVALID("k must", somforge_winners(f.c_start, &f.rows, 13, nullptr, &unit, nullptr));
  CHECK_INVALID("new handle", somforge_train(&f.rows, nullptr, nullptr, nullptr));

  somforge_map* map = f.c_start;
  CHECK_INVALID("scope 2", somforge_compete(f.c_start, &f.rows, 2, 1, nullptr, &map));
  CHECK(map == nullptr);
  somforge_batch_options batch = somforge_batch_defaults();
  batch.radius.start = 3;
  CHECK_INVALID("needs a shape", somforge_train_batch(f.c_start, &f.rows, &batch, nullptr, &map));

  somforge_grid* oversized_grid = nullptr;
  CHECK_OK(somforge_grid_new(2048, 2048, SOMFORGE_RECT, 0, &oversized_grid));
  const std::vector<float> wide(1 << 20);
  const somforge_rows row{wide.data(), SOMFORGE_FLOAT32, 1, 1 << 20, 0, nullptr};
  CHECK_FAILS(
      SOMFORGE_OUT_OF_MEMORY, "GB",
      somforge_initialize(&row, oversized_grid, SOMFORGE_START_SAMPLE, nullptr, 0, nullptr, &map));
  somforge_grid_free(oversized_grid);
}

void test_last_error_is_thread_local() {
  somforge_grid* grid = nullptr;
  CHECK_INVALID("even", somforge_grid_new(3, 3, SOMFORGE_HEX, SOMFORGE_WRAP, &grid));
  const std::string main_thread_message = somforge_last_error();
  std::thread([&] {
    CHECK(std::string(somforge_last_error()).empty());
    CHECK_INVALID("lattice 5", somforge_grid_new(3, 3, 5, 0, &grid));
  }).join();
  CHECK(main_thread_message == somforge_last_error());
}

void test_hook_failure_returns_status() {
  Fixture f;
  const auto train_with = [&](const somforge_hooks& hooks) {
    somforge_map* hooked = nullptr;
    CHECK_OK(somforge_map_with_hooks(f.c_start, &hooks, &hooked));
    const somforge_status status =
        somforge_train_online(hooked, &f.rows, nullptr, nullptr, &f.result);
    somforge_map_free(hooked);
    return status;
  };
  somforge_hooks hooks{};
  hooks.rate = [](void*, Index, Index, double*) { return 42; };
  CHECK_FAILS(SOMFORGE_HOOK_FAILED, "rate hook failed with status 42", train_with(hooks));
  hooks.rate = [](void*, Index, Index, double*) { return 0; };
  CHECK_INVALID("rate hook returned nan", train_with(hooks));
  // NOLINTNEXTLINE(*-exception-baseclass): that is the case under test.
  hooks.rate = [](void*, Index, Index, double*) -> int { throw 1; };
  CHECK_FAILS(SOMFORGE_OTHER_ERROR, "unknown exception", train_with(hooks));

  // The call fails even if the hook ignores the failed status.
  hooks = {};
  hooks.adapt_neighborhood = [](void*, const somforge_step* step) {
    double distance = 0;
    CHECK(step->map_distance(step->context, 0, step->units, &distance) != 0);
    return 0;
  };
  CHECK_INVALID("unit 12", train_with(hooks));
}

void test_compute_feature_scale_inverts_spread() {
  const std::array<double, 8> values = {0, 7, 0, 7, 4, 7, 4, 7};
  const somforge_rows rows{values.data(), SOMFORGE_FLOAT64, 4, 2, 0, nullptr};
  std::array<double, 2> scale{};
  CHECK_OK(somforge_compute_feature_scale(&rows, SOMFORGE_SCALING_STANDARD, nullptr, scale.data()));
  CHECK(scale[0] == 0.5 && scale[1] == 0);
  CHECK_OK(somforge_compute_feature_scale(&rows, SOMFORGE_SCALING_ROBUST, nullptr, scale.data()));
  CHECK(scale[0] > 0.3372 && scale[0] < 0.3373 && scale[1] == 0);
  CHECK_INVALID("scaling 2", somforge_compute_feature_scale(&rows, 2, nullptr, scale.data()));
}

}  // namespace

int main() {
  test_compute_feature_scale_inverts_spread();
  test_grid_queries_match_cpp();
  test_distances_strided_rows_match_cpp();
  test_trainers_with_options_match_cpp();
  test_callback_stop_returns_snapshot();
  test_invalid_input_sets_status_and_message();
  test_last_error_is_thread_local();
  test_hook_failure_returns_status();
}
