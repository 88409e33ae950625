#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "somforge/source.hpp"
#include "source/winner_cache.hpp"

namespace somforge {

// Adds row i to the sums and counts of units[i], skipping kNoUnit. Weights may be negative. The
// map's precision must be at least that of `rows`.
void add_to_units(const Map& map, const Rows& rows, const Index* units, Statistics& statistics,
                  const Execution& execution);

// The passes of one training run, with maps of the same grid and space. For an ArraySource, each
// pass reuses what earlier ones computed. The results are those of Source::pass.
class PassSequence {
 public:
  // The results of a pass over an array that the next pass reuses.
  struct Cache {
    bool is_complete = false;  // The rows are known to have no missing value.
    std::optional<WinnerCache> winners{};
  };

  // `source` must outlive the sequence.
  explicit PassSequence(Source& source) : source_(source) {}

  Statistics run_pass(const Map& map, const Request& request, const Execution& execution);

 private:
  Source& source_;
  std::vector<std::int32_t> assignments_;
  Cache cache_;
};

}  // namespace somforge
