// The trainers in C. Their defaults are those of the C++ options.

#include "c_api/boundary.hpp"

using namespace somforge;
using namespace somforge::c_api;

namespace {

std::optional<Schedule> to_schedule(const somforge_schedule& schedule) {
  const auto [shape, start, end] = schedule;
  if (shape == SOMFORGE_DEFAULT_SCHEDULE) {
    if (start != 0 || end != 0)
      throw_invalid_argument("a schedule with start=", start, " and end=", end,
                             " needs a shape other than SOMFORGE_DEFAULT_SCHEDULE");
    return {};
  }
  if (shape == SOMFORGE_LINEAR) return Schedule::linear(start, end);
  if (shape == SOMFORGE_EXPONENTIAL) return Schedule::exponential(start, end);
  if (shape == SOMFORGE_INVERSE_TIME) return Schedule::inverse_time(start);
  throw_invalid_argument("invalid schedule shape ", shape, ": expected 0 to ",
                         static_cast<int>(SOMFORGE_INVERSE_TIME));
}

Neighborhood to_neighborhood(const somforge_neighborhood& c_options) {
  return {c_options.q, c_options.p, to_enum(c_options.window, Window::kSquare, "window"),
          c_options.beta, std::to_array(c_options.direction)};
}

somforge_neighborhood make_default_neighborhood() {
  const Neighborhood gaussian;
  return {gaussian.q,
          gaussian.p,
          static_cast<int>(gaussian.window),
          gaussian.beta,
          {gaussian.direction[0], gaussian.direction[1]}};
}

OnlineOptions to_online_options(const somforge_online_options& c_options, Index row_count) {
  OnlineOptions options{.radius = to_schedule(c_options.radius),
                        .neighborhood = to_neighborhood(c_options.neighborhood),
                        .order = to_enum(c_options.order, Order::kSequential, "order"),
                        .seed = c_options.seed,
                        .track = c_options.track != 0};
  options.rate = to_schedule(c_options.rate).value_or(options.rate);
  if (c_options.steps != 0) options.steps = c_options.steps;
  if (c_options.row_order != nullptr || c_options.row_order_length != 0) {
    if (c_options.row_order_length < 1)
      throw_invalid_argument("row_order_length must be at least 1, not ",
                             c_options.row_order_length);
    options.row_order =
        std::span(require_non_null(c_options.row_order, "row_order"), c_options.row_order_length);
  }
  if (c_options.fixed_winners != nullptr)
    options.fixed_winners = std::span(c_options.fixed_winners, row_count);
  return options;
}

}  // namespace

somforge_status somforge_snapshot(const somforge_progress* progress, somforge_map** map) {
  return create_handle(
      map, [&] { return Trained{require_non_null(progress, "progress")->progress.snapshot()}; });
}

somforge_train_options somforge_train_defaults() {
  const TrainOptions defaults;
  somforge_train_options options{};
  options.seed = defaults.seed;
  options.topology = defaults.topology;
  return options;
}

somforge_status somforge_train(const somforge_rows* rows, const somforge_train_options* options,
                               const somforge_execution* execution, somforge_map** map) {
  return create_handle(map, [&] {
    const somforge_train_options c_options =
        options != nullptr ? *options : somforge_train_defaults();
    ArraySource source(to_rows(rows));
    TrainOptions cpp_options{.space = to_space(&c_options.space, source.features()),
                             .seed = c_options.seed,
                             .topology = c_options.topology};
    if (c_options.grid != nullptr) cpp_options.grid = c_options.grid->grid;
    return train(source, cpp_options, to_execution(execution));
  });
}

somforge_status somforge_initialize(const somforge_rows* rows, const somforge_grid* grid,
                                    int method, const somforge_space* space, std::uint64_t seed,
                                    const somforge_execution* execution, somforge_map** map) {
  return create_handle(map, [&] {
    ArraySource source(to_rows(rows));
    const StartOptions options{.method = to_enum(method, Start::kUniform, "start method"),
                               .space = to_space(space, source.features()),
                               .seed = seed};
    return Trained{initialize(source, get_grid(grid), options, to_execution(execution))};
  });
}

somforge_online_options somforge_online_defaults() {
  const OnlineOptions defaults;
  somforge_online_options options{};
  options.neighborhood = make_default_neighborhood();
  options.order = static_cast<int>(defaults.order);
  options.seed = defaults.seed;
  return options;
}

somforge_status somforge_train_online(const somforge_map* start, const somforge_rows* rows,
                                      const somforge_online_options* options,
                                      const somforge_execution* execution, somforge_map** map) {
  return create_handle(map, [&] {
    const somforge_online_options c_options =
        options != nullptr ? *options : somforge_online_defaults();
    const Rows view = to_rows(rows);
    return train_online(get_map(start), view, to_online_options(c_options, view.count),
                        to_execution(execution));
  });
}

somforge_batch_options somforge_batch_defaults() {
  somforge_batch_options options{};
  options.epochs = BatchOptions{}.epochs;
  options.neighborhood = make_default_neighborhood();
  return options;
}

somforge_status somforge_train_batch(const somforge_map* start, const somforge_rows* rows,
                                     const somforge_batch_options* options,
                                     const somforge_execution* execution, somforge_map** map) {
  return create_handle(map, [&] {
    const somforge_batch_options c_options =
        options != nullptr ? *options : somforge_batch_defaults();
    ArraySource source(to_rows(rows));
    const BatchOptions cpp_options{.epochs = c_options.epochs,
                                   .radius = to_schedule(c_options.radius),
                                   .neighborhood = to_neighborhood(c_options.neighborhood),
                                   .track = c_options.track != 0};
    return train_batch(get_map(start), source, cpp_options, to_execution(execution));
  });
}

somforge_status somforge_compete(const somforge_map* start, const somforge_rows* rows, int scope,
                                 Index max_rounds, const somforge_execution* execution,
                                 somforge_map** map) {
  return create_handle(map, [&] {
    ArraySource source(to_rows(rows));
    const CompeteOptions options{.scope = to_enum(scope, Scope::kAdjacent, "scope"),
                                 .max_rounds = max_rounds};
    return compete(get_map(start), source, options, to_execution(execution));
  });
}

somforge_status somforge_refine(const somforge_map* start, const somforge_rows* rows,
                                std::uint64_t seed, const somforge_execution* execution,
                                somforge_map** map) {
  return create_handle(map, [&] {
    ArraySource source(to_rows(rows));
    return refine(get_map(start), source, {.seed = seed}, to_execution(execution));
  });
}
