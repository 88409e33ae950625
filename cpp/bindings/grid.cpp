#include <algorithm>

#include "arrays.hpp"
#include "module.hpp"

namespace somforge::bindings {

void bind_grid(py::module_& module) {
  py::enum_<Lattice>(module, "Lattice").value("rect", Lattice::kRect).value("hex", Lattice::kHex);
  py::class_<Grid>(module, "Grid")
      .def(py::init<Index, Index, Lattice, bool, bool>(), "rows"_a, "cols"_a, "lattice"_a, "wrap"_a,
           "diagonals"_a)
      .def_property_readonly("rows", &Grid::rows)
      .def_property_readonly("cols", &Grid::cols)
      .def_property_readonly("lattice", &Grid::lattice)
      .def_property_readonly("wrap", &Grid::wrap)
      .def_property_readonly("diagonals", &Grid::diagonals)
      .def("distance", py::vectorize(&Grid::distance))
      .def("adjacent", py::vectorize(&Grid::adjacent))
      .def("neighbors", &Grid::neighbors)
      .def("positions", [](const Grid& grid) {
        Array<double> out({grid.units(), Index{2}});
        for (Index unit = 0; unit < grid.units(); ++unit) {
          std::ranges::copy(grid.position(unit), out.mutable_data(unit));
        }
        return out;
      });
}

}  // namespace somforge::bindings
