// Estimates for each row from its nearest units: imputation, interpolation and projection.

#include "../arrays.hpp"
#include "../module.hpp"
#include "somforge/analysis/analysis.hpp"

namespace somforge::bindings {
namespace {

// Returns a new matrix, which fill(data) writes without the GIL.
template <class T, class Fill>
py::array fill_matrix(Index row_count, Index column_count, Fill fill) {
  Array<T> result({row_count, column_count});
  T* out = result.mutable_data();
  {
    const GilRelease release;
    fill(out);
  }
  return result;
}

}  // namespace

void bind_row_estimates(py::module_& module) {
  module.def("impute", [](const Map& map, const ArraySource& block, Index k, int thread_count) {
    const Rows& rows = block.rows();
    const auto impute_into = [&](auto* out) {
      impute(map, rows, k, out, make_execution(thread_count));
    };
    return rows.precision() == Precision::kFloat32
               ? fill_matrix<float>(rows.count, rows.features, impute_into)
               : fill_matrix<double>(rows.count, rows.features, impute_into);
  });
  module.def("project_rows", [](const Map& map, const ArraySource& block, int thread_count) {
    return fill_matrix<double>(block.rows().count, 2, [&](double* out) {
      project_rows(map, block.rows(), out, make_execution(thread_count));
    });
  });
  module.def("interpolate_unit_values",
             [](const Array<double>& unit_values, const Array<Index>& units,
                const Array<double>& distances, int thread_count) {
               if (units.ndim() != 2) throw py::value_error("units must have shape (n_rows, k)");
               const Rows table = view(unit_values);
               const Index k = units.shape(1);
               return fill_matrix<double>(units.shape(0), table.features, [&](double* out) {
                 interpolate_unit_values(table, as_span(units), as_span(distances), k, out,
                                         make_execution(thread_count));
               });
             });
}

}  // namespace somforge::bindings
