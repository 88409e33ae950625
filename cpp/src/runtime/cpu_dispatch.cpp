#include "runtime/cpu_dispatch.hpp"

#include <atomic>
#include <cstdlib>

#include "runtime/error.hpp"
#include "somforge/execution.hpp"

namespace somforge {
namespace {

struct InstructionSet {
  std::string name;
  const kernels::KernelTable* table;
};

const std::vector<InstructionSet>& get_supported_instruction_sets() {
  static const std::vector<InstructionSet> sets = [] {
    std::vector<InstructionSet> result = {{"baseline", &kernels::baseline_table}};
#ifdef SOMFORGE_X86_KERNELS
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
      result.push_back({"avx2", &kernels::avx2_table});
      if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
          __builtin_cpu_supports("avx512vnni")) {
        result.push_back({"avx512", &kernels::avx512_table});
      }
    }
#endif
    return result;
  }();
  return sets;
}

const InstructionSet* find_instruction_set(const std::string& name) {
  std::string names;
  for (const InstructionSet& set : get_supported_instruction_sets()) {
    if (set.name == name) return &set;
    names += " " + set.name;
  }
  throw_invalid_argument("SOMFORGE_ISA='", name,
                         "' is not an instruction set of this processor; expected one of:", names);
}

std::atomic<const InstructionSet*>& get_active_instruction_set() {
  static std::atomic<const InstructionSet*> set = [] {
    const char* variable =
        std::getenv("SOMFORGE_ISA");  // NOLINT(concurrency-mt-unsafe): read once.
    return variable != nullptr && *variable != '\0' ? find_instruction_set(variable)
                                                    : &get_supported_instruction_sets().back();
  }();
  return set;
}

}  // namespace

const kernels::KernelTable& get_active_kernels() {
  return *get_active_instruction_set().load()->table;
}

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : get_supported_instruction_sets()) names.push_back(set.name);
  return names;
}

std::string instruction_set() { return get_active_instruction_set().load()->name; }

void use_instruction_set(const std::string& name) {
  get_active_instruction_set() = find_instruction_set(name);
}

}  // namespace somforge
