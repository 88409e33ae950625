#pragma once

#include "arrays.hpp"

namespace somforge::bindings {

// Converts a somforge.Hooks object, or None. The result borrows it; see hook_owner.hpp.
Hooks borrow_hooks(py::handle hooks);

// Returns a somforge.Hooks object with the hooks that are active in `space`, or None.
py::object get_python_hooks(const Space& space);

// Whether `space` has hooks and all are Python callables. The caller should then keep the GIL:
// reacquiring it for each hook call can wait for another thread's 5 ms switch interval.
bool has_only_python_hooks(const Space& space);

}  // namespace somforge::bindings
