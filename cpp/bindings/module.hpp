#pragma once

// One function per binding file. module.cpp calls them in dependency order.

#include <pybind11/pybind11.h>

namespace somforge::bindings {

void bind_grid(pybind11::module_& module);
void bind_neighborhood(pybind11::module_& module);
void bind_schedule(pybind11::module_& module);
void bind_hooks(pybind11::module_& module);
void bind_map(pybind11::module_& module);
void bind_sources(pybind11::module_& module);
void bind_statistics(pybind11::module_& module);
void bind_sampling(pybind11::module_& module);
void bind_training(pybind11::module_& module);
void bind_tuning(pybind11::module_& module);
void bind_incremental(pybind11::module_& module);
void bind_quality(pybind11::module_& module);
void bind_unit_statistics(pybind11::module_& module);
void bind_row_estimates(pybind11::module_& module);
void bind_clustering(pybind11::module_& module);
void bind_lvq(pybind11::module_& module);
void bind_pak(pybind11::module_& module);

}  // namespace somforge::bindings
