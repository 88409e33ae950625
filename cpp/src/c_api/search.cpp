// Winners and distances in the C API.

#include "c_api/boundary.hpp"

using namespace somforge;
using namespace somforge::c_api;

somforge_status somforge_winners(const somforge_map* map, const somforge_rows* rows, Index k,
                                 const somforge_execution* execution, Index* units,
                                 double* distances) {
  return translate_exceptions([&] {
    const Rows view = to_rows(rows);
    if (view.count > 0) require_non_null(units, "units");
    get_map(map).winners(view, k, units, distances, to_execution(execution));
  });
}

somforge_status somforge_distances(const somforge_map* map, const somforge_rows* rows,
                                   const somforge_execution* execution, double* distances) {
  return translate_exceptions([&] {
    const Rows view = to_rows(rows);
    if (view.count > 0) require_non_null(distances, "distances");
    get_map(map).distances(view, distances, to_execution(execution));
  });
}
