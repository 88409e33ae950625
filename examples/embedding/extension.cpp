// A Python extension of your own that links the core, and never imports somforge.

#include <pybind11/numpy.h>

#include <somforge/somforge.hpp>

namespace py = pybind11;
namespace sf = somforge;

namespace {

using Table = py::array_t<double, py::array::c_style | py::array::forcecast>;

// Returns the codebook of a map that is trained on the table, and the winner of each row.
py::tuple quantize(const Table& table, sf::Index grid_rows, sf::Index grid_cols) {
  if (table.ndim() != 2) throw py::value_error("the table must be 2-D");
  const sf::Rows rows = sf::Rows::of(table.data(), table.shape(0), table.shape(1));
  py::array_t<sf::Index> winners(rows.count);
  sf::Index* const units = winners.mutable_data();
  const sf::Map map = [&] {
    const py::gil_scoped_release release;
    sf::ArraySource source(rows);
    sf::Map trained = sf::train(source, {.grid = sf::Grid(grid_rows, grid_cols)}).map;
    trained.winners(rows, 1, units);
    return trained;
  }();
  const auto* codebook = static_cast<const double*>(map.codebook().values);
  return py::make_tuple(Table({map.units(), map.features()}, codebook), winners);
}

}  // namespace

PYBIND11_MODULE(extension, module) { module.def("quantize", quantize); }
