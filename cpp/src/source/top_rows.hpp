#pragma once

#include "source/gather_sample.hpp"

namespace somforge {

// Selects the rows of highest score for Statistics::top_rows. A row's key encodes its score in
// descending order, so the results for several blocks merge like any other samples.
class TopRowSelector {
 public:
  // `statistics` holds the rows that were selected from earlier blocks.
  TopRowSelector(const Request& request, const Statistics& statistics);

  // Considers the next rows, given the winner of each and its distance.
  void add(const Rows& rows, const Index* winners, const double* distances);
  // Considers rows[row], where `rows` follows all rows that were passed to `add`.
  void add_row(const Rows& rows, Index row, double distance);
  // Merges the selection into `statistics`. `rows` is the concatenation of all added rows.
  void finish(const Rows& rows, Statistics& statistics);

 private:
  void discard_excess();

  Index limit_;
  RowScore score_;
  std::uint64_t last_key_ = kLastKey;
  Index row_count_ = 0;
  std::vector<KeyedRow> candidates_;
};

// Keeps in `statistics` the `limit` rows of highest score among its own and `rows`.
void merge_top_rows(const Sample& rows, Index limit, Statistics& statistics);

}  // namespace somforge
