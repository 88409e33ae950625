#pragma once

#include <type_traits>

#include "kernels/kernel_table.hpp"

namespace somforge {

// Returns the kernel table of the active instruction set.
const kernels::KernelTable& get_active_kernels();

template <class T>
const kernels::TypedKernelTable<T>& get_kernels() {
  if constexpr (std::is_same_v<T, float>) {
    return get_active_kernels().float32;
  } else {
    return get_active_kernels().float64;
  }
}

// Calls function(float{}) or function(double{}).
template <class Function>
auto with_precision(Precision precision, Function&& function) {
  return precision == Precision::kFloat32 ? function(float{}) : function(double{});
}

}  // namespace somforge
