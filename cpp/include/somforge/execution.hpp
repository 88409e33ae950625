#pragma once

#include <functional>
#include <string>
#include <vector>

#include "somforge/types.hpp"

namespace somforge {

class Map;

/// The progress of a trainer, counted in steps, epochs or rounds.
struct Progress {
  Index done;                     ///< Completed iterations.
  Index total;                    ///< Planned iterations.
  std::function<Map()> snapshot;  ///< Copies the current map. Valid only during the callback.
};

/// Threading and callbacks of one call. Results do not depend on the thread count.
struct Execution {
  int threads = 0;  ///< Maximum thread count. 0 selects OpenMP's setting.
  /// Called periodically on the calling thread. An exception from it aborts the call.
  std::function<void()> poll{};
  /// Called by trainers on the calling thread. Returning true stops training, and the trainer
  /// returns the current map.
  std::function<bool(const Progress&)> callback{};
};

/// @return The names of the instruction sets that this CPU supports, slowest first.
SOMFORGE_API std::vector<std::string> instruction_sets();
/// @return The active instruction set: the fastest, unless SOMFORGE_ISA or use_instruction_set
///   selects another.
SOMFORGE_API std::string instruction_set();
/// Selects an instruction set, for tests and benchmarks. No other call may be running.
/// @param name An element of instruction_sets().
SOMFORGE_API void use_instruction_set(const std::string& name);
/// Selects the search strategy, like SOMFORGE_SEARCH. It affects speed, never results.
/// @param name "auto", "brute" or "pruned".
SOMFORGE_API void use_search_route(const std::string& name);

}  // namespace somforge
