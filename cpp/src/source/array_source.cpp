#include "data/validation.hpp"
#include "somforge/source.hpp"

namespace somforge {

ArraySource::ArraySource(const Rows& rows) : rows_(rows) { check_rows(rows); }

Summary ArraySource::summarize(const Execution& execution) {
  if (!summary_) summary_ = somforge::summarize(rows_, execution);
  return *summary_;
}

Sample ArraySource::sample(Index limit, std::uint64_t seed, const Execution& execution) {
  return somforge::sample(rows_, limit, seed, execution);
}

Statistics ArraySource::pass(const Map& map, const Request& request, const Execution& execution) {
  const bool stores_assignments = request.remember || request.compete;
  if (stores_assignments) assignments_.resize(rows_.count, kNoUnit);
  Statistics statistics;
  accumulate(map, rows_, request, statistics, execution,
             stores_assignments ? assignments_.data() : nullptr);
  return statistics;
}

}  // namespace somforge
