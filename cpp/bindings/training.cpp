// Initialization and the SOM trainers.

#include <optional>

#include "arrays.hpp"
#include "hook_owner.hpp"
#include "hooks.hpp"
#include "module.hpp"
#include "options.hpp"

namespace somforge::bindings {
namespace {

// Binds a trainer that improves `start` by passes over a source.
template <class Options>
void bind_source_trainer(py::module_& module, const char* name,
                         Trained (*trainer)(const Map&, Source&, const Options&,
                                            const Execution&)) {
  module.def(
      name,
      [trainer](const Map& start, Source& source, const Options& options, int thread_count,
                py::handle callback) {
        const GilRelease release;
        return trainer(start, source, options, make_execution(thread_count, callback));
      },
      "start"_a, "source"_a, "options"_a, "threads"_a, "callback"_a = py::none());
}

}  // namespace

void bind_training(py::module_& module) {
  py::enum_<Start>(module, "Start")
      .value("pca", Start::kPca)
      .value("sample", Start::kSample)
      .value("uniform", Start::kUniform);
  py::enum_<Order>(module, "Order")
      .value("shuffle", Order::kShuffle)
      .value("random", Order::kRandom)
      .value("sequential", Order::kSequential);
  py::enum_<Scope>(module, "Scope").value("all", Scope::kAll).value("adjacent", Scope::kAdjacent);
  py::class_<History>(module, "History")
      .def_readonly("qe", &History::qe)
      .def_readonly("te", &History::te)
      .def_readonly("squared_error", &History::squared_error)
      .def_readonly("running_qe", &History::running_qe)
      .def_readonly("running_te", &History::running_te);
  HookOwner<Trained>::bind_class(module, "Trained")
      .def_property_readonly("map", [](const Trained& trained) { return trained.map; })
      .def_readonly("history", &Trained::history);

  bind_options(module, "StartOptions", Field("method", &StartOptions::method),
               Field("space", &StartOptions::space), Field("seed", &StartOptions::seed));
  module.def(
      "initialize",
      [](Source& source, const Grid& grid, const StartOptions& options, int thread_count) {
        const GilRelease release;
        return initialize(source, grid, options, make_execution(thread_count));
      },
      "source"_a, "grid"_a, "options"_a, "threads"_a);

  bind_options(module, "TrainOptions", Field("grid", &TrainOptions::grid),
               Field("space", &TrainOptions::space), Field("seed", &TrainOptions::seed),
               Field("topology", &TrainOptions::topology), Field("track", &TrainOptions::track));
  module.def(
      "train",
      [](Source& source, const TrainOptions& options, int thread_count, py::handle callback) {
        const GilRelease release;
        return train(source, options, make_execution(thread_count, callback));
      },
      "source"_a, "options"_a, "threads"_a, "callback"_a = py::none());

  bind_options(module, "OnlineOptions", Field("steps", &OnlineOptions::steps),
               Field("radius", &OnlineOptions::radius), Field("rate", &OnlineOptions::rate),
               Field("neighborhood", &OnlineOptions::neighborhood),
               Field("order", &OnlineOptions::order), Field("row_order", &OnlineOptions::row_order),
               Field("fixed_winners", &OnlineOptions::fixed_winners),
               Field("seed", &OnlineOptions::seed), Field("track", &OnlineOptions::track),
               Field("checkpoints", &OnlineOptions::checkpoints));
  module.def(
      "train_online",
      [](const Map& start, const ArraySource& source, const OnlineOptions& options,
         int thread_count, py::handle callback) {
        std::optional<GilRelease> release;
        if (!has_only_python_hooks(start.space())) release.emplace();
        return train_online(start, source.rows(), options, make_execution(thread_count, callback));
      },
      "start"_a, "source"_a, "options"_a, "threads"_a, "callback"_a = py::none());

  bind_options(
      module, "BatchOptions", Field("epochs", &BatchOptions::epochs),
      Field("radius", &BatchOptions::radius), Field("neighborhood", &BatchOptions::neighborhood),
      Field("track", &BatchOptions::track), Field("first_epoch", &BatchOptions::first_epoch),
      Field("after_epoch", &BatchOptions::after_epoch));
  bind_source_trainer(module, "train_batch", train_batch);

  bind_options(module, "CompeteOptions", Field("scope", &CompeteOptions::scope),
               Field("max_rounds", &CompeteOptions::max_rounds));
  bind_source_trainer(module, "compete", compete);

  bind_options(module, "RefineOptions", Field("seed", &RefineOptions::seed));
  bind_source_trainer(module, "refine", refine);
}

}  // namespace somforge::bindings
