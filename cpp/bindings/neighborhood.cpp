#include <array>

#include "arrays.hpp"
#include "module.hpp"

namespace somforge::bindings {

void bind_neighborhood(py::module_& module) {
  py::enum_<Window>(module, "Window")
      .value("none", Window::kNone)
      .value("disc", Window::kDisc)
      .value("square", Window::kSquare);
  py::class_<Neighborhood>(module, "Neighborhood")
      .def(py::init(
               [](double q, double p, Window window, double beta, std::array<double, 2> direction) {
                 const Neighborhood neighborhood{q, p, window, beta, direction};
                 neighborhood.check();
                 return neighborhood;
               }),
           "q"_a, "p"_a, "window"_a, "beta"_a, "direction"_a)
      .def("influence",
           [](const Neighborhood& neighborhood, const Grid& grid, Index winner, double radius) {
             Array<double> out(grid.units());
             neighborhood.influence(grid, winner, radius, out.mutable_data());
             return out;
           });
}

}  // namespace somforge::bindings
