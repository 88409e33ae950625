#pragma once

#include <vector>

#include "somforge/source.hpp"

namespace somforge {

// Moves units to compact groups of rows that the map represents badly: rare groups, which
// minibatches miss, and clusters that share a unit on a small grid.
class UnitRelocator {
 public:
  // `sample` is a random sample of the data. Its buffers and `execution` must outlive this object.
  UnitRelocator(const Rows& sample, Index unit_count, double observation_weight,
                const Execution& execution);

  // Returns the request for a pass whose statistics `relocate` needs.
  [[nodiscard]] Request make_request(Index row_count) const;
  // Relocates units of a working map, and returns whether any moved.
  bool relocate(Map& map, const Statistics& statistics);
  // Repeats `relocate` with passes over the sample, which cost less than passes over the data.
  void relocate_for_sample(Map& map);
  // Whether the groups of the last `relocate` filled so much of the farthest rows that they may
  // have displaced other groups.
  [[nodiscard]] bool may_have_missed_groups() const { return may_have_missed_groups_; }

 private:
  Rows sample_;
  double observation_weight_;
  const Execution& execution_;
  std::vector<bool> is_relocated_;
  Index remaining_count_;
  bool may_have_missed_groups_ = false;
};

}  // namespace somforge
