#pragma once

// Shared by all C functions: handle types, argument conversion, and translation of exceptions to
// statuses.

#include "data/validation.hpp"
#include "somforge/somforge.h"
#include "somforge/somforge.hpp"

struct somforge_grid {
  somforge::Grid grid;
};

struct somforge_map : somforge::Trained {};

struct somforge_progress {
  const somforge::Progress& progress;
};

namespace somforge::c_api {

// Stores the message of the current exception, and returns its status.
somforge_status record_failure() noexcept;

template <class Work>
somforge_status translate_exceptions(Work work) noexcept {
  try {
    work();
    return SOMFORGE_OK;
  } catch (...) {
    return record_failure();
  }
}

template <class T>
T* require_non_null(T* pointer, const char* name) {
  if (pointer == nullptr) throw_invalid_argument(name, " must not be NULL");
  return pointer;
}

// Stores make_value() in a new handle. `*handle` is written last, so it may alias an input.
template <class Handle, class MakeValue>
somforge_status create_handle(Handle** handle, MakeValue make_value) noexcept {
  Handle* new_handle = nullptr;
  const somforge_status status = translate_exceptions([&] {
    require_non_null(handle, "the pointer to the new handle");
    new_handle = new Handle{make_value()};  // NOLINT(*-exception-at-new): caught above.
  });
  if (handle != nullptr) *handle = new_handle;
  return status;
}

// Writes an output that the caller may omit by passing NULL.
template <class T, class Value>
void write_optional(T* out, Value value) {
  if (out != nullptr) *out = static_cast<T>(value);
}

// The C constants count from 0 in the order of the C++ enumerators.
template <class Enum>
Enum to_enum(int value, Enum last, const char* name) {
  if (value < 0 || value > static_cast<int>(last))
    throw_invalid_argument("invalid ", name, " ", value, ": expected 0 to ",
                           static_cast<int>(last));
  return static_cast<Enum>(value);
}

inline const Grid& get_grid(const somforge_grid* grid) {
  return require_non_null(grid, "grid")->grid;
}
inline const Map& get_map(const somforge_map* map) { return require_non_null(map, "map")->map; }
Rows to_rows(const somforge_rows* rows);
Space to_space(const somforge_space* space, Index feature_count);
Execution to_execution(const somforge_execution* execution);

}  // namespace somforge::c_api
