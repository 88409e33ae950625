#include "runtime/resource_limits.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>

#if __has_include(<sys/resource.h>)
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace somforge {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

struct CgroupLimits {
  double cpu_count = kUnlimited;
  double memory_bytes = kUnlimited;
};

// The number at `field_index` in a file. A missing file, "max" and -1 all give `default_value`.
double read_number(const std::string& path, int field_index, double default_value) {
  std::ifstream file(path);
  double value = 0;
  for (int index = 0; index <= field_index; ++index) file >> value;
  return file && value > 0 ? value : default_value;
}

// Applies the cgroup v2 and v1 limit files of one directory.
void apply_directory(const std::string& directory, CgroupLimits& limits) {
  const auto read_limit = [&](const char* name) {
    return read_number(directory + name, 0, kUnlimited);
  };
  limits.cpu_count = std::min(
      {limits.cpu_count, read_limit("/cpu.max") / read_number(directory + "/cpu.max", 1, 1),
       read_limit("/cpu.cfs_quota_us") / read_number(directory + "/cpu.cfs_period_us", 0, 1)});
  limits.memory_bytes = std::min(
      {limits.memory_bytes, read_limit("/memory.max"), read_limit("/memory.limit_in_bytes")});
}

// A limit applies to all descendants, so the effective one is the minimum over the ancestors. A
// container may mount its own cgroup at the root, where the directories of `path` do not exist.
void apply_ancestors(const std::string& mount, const std::string& path, CgroupLimits& limits) {
  apply_directory(mount, limits);
  std::string directory = mount;
  std::istringstream components(path);
  for (std::string name; std::getline(components, name, '/');) {
    if (!name.empty()) apply_directory(directory += "/" + name, limits);
  }
}

CgroupLimits read_cgroup_limits() {
  const char* const configured_root = std::getenv("SOMFORGE_CGROUP_ROOT");
  const std::string root = configured_root != nullptr ? configured_root : "/sys/fs/cgroup";
  std::string unified_path;
  std::string cpu_path;
  std::string memory_path;
  // Each line is "id:controllers:path". Version 2 has an empty controller list.
  std::ifstream file("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(file, id, ':') &&
                                          std::getline(file, controllers, ':') &&
                                          std::getline(file, path);) {
    const std::string list = "," + controllers + ",";
    if (controllers.empty()) unified_path = path;
    if (list.find(",cpu,") != std::string::npos) cpu_path = path;
    if (list.find(",memory,") != std::string::npos) memory_path = path;
  }
  CgroupLimits limits;
  apply_ancestors(root, unified_path, limits);
  apply_ancestors(root + "/cpu", cpu_path, limits);
  apply_ancestors(root + "/memory", memory_path, limits);
  return limits;
}

// Read at load time: a function-local static has a guard that a fork could leave locked.
const CgroupLimits kCgroupLimits = read_cgroup_limits();

}  // namespace

double get_cpu_quota() { return kCgroupLimits.cpu_count; }

double get_memory_limit() {
  double bytes = kCgroupLimits.memory_bytes;
#if __has_include(<sys/resource.h>)
  bytes = std::min(bytes, static_cast<double>(sysconf(_SC_PHYS_PAGES)) *
                              static_cast<double>(sysconf(_SC_PAGESIZE)));
  rlimit address_space{};
  if (getrlimit(RLIMIT_AS, &address_space) == 0)
    bytes = std::min(bytes, static_cast<double>(address_space.rlim_cur));
#endif
  return bytes;
}

}  // namespace somforge
