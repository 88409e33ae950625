// Construction and properties of maps in the C API.

#include <algorithm>
#include <optional>
#include <span>

#include "c_api/boundary.hpp"
#include "data/row_conversion.hpp"
#include "runtime/cpu_dispatch.hpp"

using namespace somforge;
using namespace somforge::c_api;

namespace {

std::span<const double> get_series(const History& history, int series) {
  const auto as_span = [](const std::optional<double>& value) {
    return value ? std::span(&*value, 1) : std::span<const double>();
  };
  if (series == SOMFORGE_HISTORY_QE) return history.qe;
  if (series == SOMFORGE_HISTORY_TE) return history.te;
  if (series == SOMFORGE_HISTORY_SQUARED_ERROR) return history.squared_error;
  if (series == SOMFORGE_HISTORY_RUNNING_QE) return as_span(history.running_qe);
  if (series == SOMFORGE_HISTORY_RUNNING_TE) return as_span(history.running_te);
  throw_invalid_argument("invalid series ", series, ": expected a SOMFORGE_HISTORY_* constant");
}

}  // namespace

somforge_status somforge_map_new(const somforge_grid* grid, const somforge_rows* codebook,
                                 const somforge_space* space, somforge_map** map) {
  return create_handle(map, [&] {
    const Rows vectors = to_rows(require_non_null(codebook, "codebook"));
    return Trained{Map(get_grid(grid), vectors, to_space(space, vectors.features))};
  });
}

somforge_status somforge_map_with_hooks(const somforge_map* map, const somforge_hooks* hooks,
                                        somforge_map** hooked) {
  return create_handle(hooked, [&] {
    return Trained{get_map(map).with_hooks(Hooks::from_c(*require_non_null(hooks, "hooks"))),
                   map->history};
  });
}

void somforge_map_free(somforge_map* map) { delete map; }

somforge_status somforge_map_shape(const somforge_map* map, Index* units, Index* features,
                                   int* element) {
  return translate_exceptions([&] {
    const Map& shape = get_map(map);
    write_optional(units, shape.units());
    write_optional(features, shape.features());
    write_optional(element, shape.precision());
  });
}

somforge_status somforge_map_grid(const somforge_map* map, somforge_grid** grid) {
  return create_handle(grid, [&] { return get_map(map).grid(); });
}

somforge_status somforge_map_codebook(const somforge_map* map, int element, void* values) {
  return translate_exceptions([&] {
    with_precision(to_enum(element, Precision::kFloat64, "element type"), [&]<class T>(T) {
      copy_rows(get_map(map).codebook(), static_cast<T*>(require_non_null(values, "values")));
    });
  });
}

somforge_status somforge_map_history(const somforge_map* map, int series, double* values,
                                     Index capacity, Index* length) {
  return translate_exceptions([&] {
    const std::span<const double> history_values =
        get_series(require_non_null(map, "map")->history, series);
    *require_non_null(length, "length") = std::ssize(history_values);
    if (capacity > 0)
      std::copy_n(history_values.begin(), std::min(capacity, *length),
                  require_non_null(values, "values"));
  });
}
