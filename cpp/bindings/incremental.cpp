#include <optional>
#include <utility>

#include "arrays.hpp"
#include "hook_owner.hpp"
#include "module.hpp"

namespace somforge::bindings {
namespace {

// Adds the space() accessor that HookOwner requires.
class TrainerWithSpace : public IncrementalTrainer {
 public:
  TrainerWithSpace(const Grid& grid, const Space& space, std::uint64_t seed, double topology,
                   std::optional<FeatureScaling> scaling)
      : IncrementalTrainer(grid, space, seed, topology, scaling), space_(space) {}
  TrainerWithSpace(const Map& start, double weight)
      : IncrementalTrainer(start, weight), space_(start.space()) {}

  [[nodiscard]] const Space& space() const { return space_; }

 private:
  Space space_;
};

}  // namespace

void bind_incremental(py::module_& module) {
  using State = IncrementalTrainer::State;
  HookOwner<TrainerWithSpace>::bind_class(module, "IncrementalTrainer")
      .def(py::init<Grid, Space, std::uint64_t, double, std::optional<FeatureScaling>>(), "grid"_a,
           "space"_a, "seed"_a, "topology"_a, "scaling"_a)
      .def(py::init<Map, double>(), "start"_a, "weight"_a)
      .def_property_readonly("space", &TrainerWithSpace::space, py::return_value_policy::copy)
      .def("partial_fit",
           [](TrainerWithSpace& trainer, const ArraySource& block, int thread_count) {
             const GilRelease release;
             trainer.partial_fit(block.rows(), make_execution(thread_count));
           })
      .def("map", [](const TrainerWithSpace& trainer) { return trainer.map(); })
      .def("has_map",
           [](const TrainerWithSpace& trainer) { return trainer.state().map.has_value(); })
      .def("rows", [](const TrainerWithSpace& trainer) { return trainer.state().rows; })
      .def("sample", &IncrementalTrainer::sample)
      .def("state",
           [](const TrainerWithSpace& trainer) {
             const State& state = trainer.state();
             return py::dict(py::arg("mass") = to_array(state.mass), py::arg("rows") = state.rows,
                             py::arg("weight") = state.weight,
                             py::arg("trained_weight") = state.trained_weight,
                             py::arg("trained_error") = state.trained_error,
                             py::arg("later_distance") = state.later_distance,
                             py::arg("capacity") = state.capacity,
                             py::arg("data_projection") = state.data_projection,
                             py::arg("regularizer_projection") = state.regularizer_projection);
           })
      .def("restore", [](TrainerWithSpace& trainer, std::optional<Map> map, const py::dict& state,
                         const Sample& sample) {
        // The trainer owns only its own hooks, so they replace those of `map`.
        if (map) map = map->with_hooks(trainer.space().hooks);
        // A state that version 0.1 saved has no projections.
        const auto get_projection = [&](const char* name) {
          return state.contains(name) ? state[name].cast<double>() : 0.0;
        };
        trainer.restore({.map = std::move(map),
                         .mass = to_vector(state["mass"]),
                         .rows = state["rows"].cast<Index>(),
                         .weight = state["weight"].cast<double>(),
                         .trained_weight = state["trained_weight"].cast<double>(),
                         .trained_error = state["trained_error"].cast<double>(),
                         .later_distance = state["later_distance"].cast<double>(),
                         .capacity = state["capacity"].cast<Index>(),
                         .data_projection = get_projection("data_projection"),
                         .regularizer_projection = get_projection("regularizer_projection")},
                        sample);
      });
}

}  // namespace somforge::bindings
