#include "check.hpp"

using namespace somforge;
using testing::copy_codebook;
using testing::is_close;
using testing::make_surface;
using testing::Table;

namespace {

void test_train_online_single_step_matches_formula() {
  const Map start(Grid(1, 3, Lattice::kRect), Table<double>{1, {0, 10, 20}}.rows());
  const Trained trained = train_online(start, Table<double>{1, {2}}.rows(),
                                       {.steps = 1, .radius = 1, .rate = 0.5, .track = true});
  const std::vector<double> codebook = copy_codebook<double>(trained.map);
  CHECK(is_close(codebook[0], 1));
  CHECK(is_close(codebook[1], 10 - (4 * std::exp(-0.5))));
  CHECK(is_close(codebook[2], 20 - (9 * std::exp(-2))));
  CHECK(trained.history.running_qe == 2 && trained.history.running_te == 0);
  CHECK(copy_codebook<double>(start) == std::vector<double>{0, 10, 20});
}

void test_train_batch_single_epoch_gives_weighted_means() {
  const Map start(Grid(1, 4, Lattice::kRect), Table<double>{1, {0, 10, 20, 30}}.rows());
  const std::vector<double> values = {1, 9};
  const std::vector<double> weights = {3, 1};
  ArraySource source(Rows::of(values.data(), 2, 1, weights.data()));
  const BatchOptions options{.epochs = 1, .radius = 1, .neighborhood = Neighborhood::bubble()};
  CHECK(copy_codebook<double>(train_batch(start, source, options).map) ==
        std::vector<double>{3, 3, 9, 30});
}

void test_train_and_compete_reduce_errors() {
  const Table<float> data = make_surface<float>(2000, 6);
  ArraySource source(data.rows());
  const Grid grid(8, 8);
  const Errors before = errors(initialize(source, grid, {.method = Start::kUniform}), source);
  const Errors after = errors(train(source, {.grid = grid}).map, source);
  CHECK(before.topographic > 0.5 && after.topographic < 0.1);
  CHECK(after.quantization < before.quantization / 3);

  const Map smooth = train_batch(initialize(source, grid), source, {.radius = 2}).map;
  for (const Scope scope : {Scope::kAll, Scope::kAdjacent}) {
    const Trained competed = compete(smooth, source, {.scope = scope});
    const std::vector<double>& squared = competed.history.squared_error;
    CHECK(squared.size() > 2 && std::is_sorted(squared.rbegin(), squared.rend()));
    CHECK(quantization_error(competed.map, source) < quantization_error(smooth, source));
  }
}

void test_accumulate_is_independent_of_threads_and_blocks() {
  const Table<double> data = make_surface<double>(20'000, 8);
  const Map map(Grid(10, 10), data.rows().slice(0, 100));
  Statistics whole;
  accumulate(map, data.rows(), {.sums = true}, whole, {.threads = 1});
  Statistics parts;
  accumulate(map, data.rows().slice(0, 777), {.sums = true}, parts, {.threads = 2});
  accumulate(map, data.rows().slice(777, 19'223), {.sums = true}, parts, {.threads = 3});
  CHECK(whole.totals.weight == 20'000);
  CHECK(whole.sums == parts.sums && whole.counts == parts.counts);
}

void test_execution_callback_stops_and_poll_aborts() {
  const Table<float> data = make_surface<float>(500, 4);
  ArraySource source(data.rows());
  const Map start = initialize(source, Grid(4, 4));
  const Execution three_epochs{.callback = [](const Progress& at) { return at.done == 3; }};
  CHECK(copy_codebook<float>(train_batch(start, source, {.radius = 1}, three_epochs).map) ==
        copy_codebook<float>(train_batch(start, source, {.epochs = 3, .radius = 1}).map));

  const Execution aborting_execution{.poll = [] { throw std::invalid_argument("aborted"); }};
  CHECK_THROWS("aborted",
               train_online(start, data.rows(), {.steps = 10'000'000}, aborting_execution));
  CHECK_THROWS("aborted", train_batch(start, source, {.epochs = 10'000}, aborting_execution));
}

void test_function_schedule_matches_constant_and_is_validated() {
  const Table<float> data = make_surface<float>(100, 3);
  ArraySource source(data.rows());
  const Map start = initialize(source, Grid(3, 3));
  const auto constant = [](double /*fraction*/) { return 0.5; };
  CHECK(copy_codebook<float>(
            train_online(start, data.rows(), {.radius = constant, .rate = constant}).map) ==
        copy_codebook<float>(train_online(start, data.rows(), {.radius = 0.5, .rate = 0.5}).map));
  const std::function<double(double)> decreasing = [](double fraction) {
    return 1 - (4 * fraction);
  };
  CHECK(Schedule(decreasing).at(0.125) == 0.5);
  CHECK_THROWS(
      "radius must be finite and not negative, but its function returned -1 at fraction 0.5",
      train_batch(start, source, {.epochs = 3, .radius = decreasing}));
}

void test_invalid_argument_message_names_parameter() {
  const Table<float> data = make_surface<float>(10, 2);
  ArraySource source(data.rows());
  const Map start = initialize(source, Grid(2, 2));
  const std::vector<Index> order = {0, 10};
  CHECK_THROWS("order", train_online(start, data.rows(), {.row_order = order}));
  CHECK_THROWS("epochs", train_batch(start, source, {.epochs = -1}));
  CHECK_THROWS("max_rounds", compete(start, source, {.max_rounds = -1}));
}

}  // namespace

int main() {
  for (const std::string& name : instruction_sets()) {
    use_instruction_set(name);
    test_train_online_single_step_matches_formula();
    test_train_batch_single_epoch_gives_weighted_means();
    test_train_and_compete_reduce_errors();
  }
  test_accumulate_is_independent_of_threads_and_blocks();
  test_execution_callback_stops_and_poll_aborts();
  test_function_schedule_matches_constant_and_is_validated();
  test_invalid_argument_message_names_parameter();
}
