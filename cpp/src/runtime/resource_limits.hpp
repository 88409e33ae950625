#pragma once

// The processor and memory limits of this process, including those of its container.

namespace somforge {

// The number of cores that the cgroup's CPU quota allows, possibly fractional. Infinite without
// one.
double get_cpu_quota();

// The minimum of physical memory, the address space limit and the cgroup's memory limit, in bytes.
double get_memory_limit();

}  // namespace somforge
