#include "module.hpp"

#include "arrays.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace somforge;
  bindings::register_finalization_callback();
  module.def("instruction_sets", instruction_sets);
  module.def("instruction_set", instruction_set);
  module.def("use_instruction_set", use_instruction_set);
  module.def("use_search_route", use_search_route);
  bindings::bind_grid(module);
  bindings::bind_neighborhood(module);
  bindings::bind_schedule(module);
  bindings::bind_hooks(module);
  bindings::bind_map(module);
  bindings::bind_sources(module);
  bindings::bind_statistics(module);
  bindings::bind_sampling(module);
  bindings::bind_training(module);
  bindings::bind_tuning(module);
  bindings::bind_incremental(module);
  bindings::bind_quality(module);
  bindings::bind_unit_statistics(module);
  bindings::bind_row_estimates(module);
  bindings::bind_clustering(module);
  bindings::bind_lvq(module);
  bindings::bind_pak(module);
}
