#include "somforge/map.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/metric_traits.hpp"
#include "metric/space_validation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/lazy.hpp"
#include "search/search.hpp"

namespace somforge {
namespace {

template <class T>
void check_codebook(const Buffer<T>& values, Index unit_count, Index feature_count) {
  if (check_values(values.data(), unit_count, feature_count, 0, "codebook")) return;
  for (Index unit = 1; unit < unit_count; ++unit) {
    for (Index j = 0; j < feature_count; ++j) {
      if (std::isnan(values[(unit * feature_count) + j]) != std::isnan(values[j])) {
        throw_invalid_argument("codebook has NaN at unit ", std::isnan(values[j]) ? 0 : unit,
                               ", column ", j, "; a column must be either all NaN or all finite");
      }
    }
  }
  if (std::all_of(values.begin(), values.begin() + feature_count,
                  [](T x) { return std::isnan(x); })) {
    throw_invalid_argument("codebook is all NaN, expected at least one finite column");
  }
}

}  // namespace

struct Map::State {
  Grid grid;
  Space space;
  Rows codebook{};
  std::shared_ptr<const void> storage{};
  std::array<Lazy<Search>, 2> searches{};  // Indexed by Precision.
  std::array<Lazy<Search>, 2> weighted_searches{};
  Lazy<Search> hook_search{};
  Lazy<Search> sparse{};
};

Map::Map(const Grid& grid, const Rows& codebook, Space space)
    : Map(grid, codebook, std::move(space), codebook.precision()) {}

Map::Map(const Grid& grid, const Rows& codebook, Space space, Precision precision)
    : state_(new State{grid, std::move(space)}) {
  if (codebook.count != grid.units()) {
    throw_invalid_argument("codebook has ", codebook.count, " rows, but the grid has ",
                           grid.units(), " units");
  }
  if (codebook.features < 1) throw_invalid_argument("codebook has no features (columns)");
  check_space(state_->space, codebook.features);
  check_codebook_size(codebook.count, codebook.features, precision);
  with_precision(precision, [&]<class T>(T) {
    auto values = std::make_shared<Buffer<T>>(codebook.count * codebook.features);
    copy_rows(codebook, values->data());
    check_codebook(*values, codebook.count, codebook.features);
    state_->codebook = Rows::of(values->data(), codebook.count, codebook.features);
    state_->storage = std::move(values);
  });
}

Map Map::with_codebook(const Rows& codebook) const {
  const Space retained_space{space().metric, space().feature_scale, space().hooks.for_search()};
  return {grid(), codebook, retained_space, precision()};
}

Map Map::with_hooks(const Hooks& hooks) const {
  return {grid(), codebook(), {space().metric, space().feature_scale, hooks.over(space().hooks)}};
}

Map Map::with_statistics(std::shared_ptr<const MapStatistics> statistics) const {
  Map map = *this;
  map.statistics_ = std::move(statistics);
  return map;
}

Map Map::widened(Precision precision) const {
  return precision <= this->precision() ? *this : Map(grid(), codebook(), space(), precision);
}

const Grid& Map::grid() const { return state_->grid; }
const Space& Map::space() const { return state_->space; }
const Rows& Map::codebook() const { return state_->codebook; }

const Search& Map::search(const Rows& rows) const {
  check_feature_count(codebook(), rows.features);
  if (rows.has_value_weights()) {
    const Precision weighted_precision = std::max(precision(), rows.precision());
    return state_->weighted_searches[static_cast<int>(weighted_precision)].get([&] {
      Rows unweighted_rows = rows;
      unweighted_rows.value_weights = {};
      return make_weighted_search(codebook(), space(), grid().cols(), weighted_precision,
                                  search(unweighted_rows));
    });
  }
  if (space().hooks.changes_search())
    return state_->hook_search.get([&] { return make_hook_search(codebook(), space()); });
  // For the other metrics, the dense search expands sparse rows.
  if (rows.sparse() && get_metric_traits(space().metric).supports_sparse_products)
    return state_->sparse.get([&] { return make_sparse_search(codebook(), space()); });
  const Precision search_precision = std::max(precision(), rows.precision());
  return state_->searches[static_cast<int>(search_precision)].get(
      [&] { return make_dense_search(codebook(), space(), search_precision, grid().cols()); });
}

void Map::winners(const Rows& rows, Index k, Index* units, double* distances,
                  const Execution& execution) const {
  if (k < 1 || k > this->units())
    throw_invalid_argument("k must be from 1 to the ", this->units(), " units, not ", k);
  search(rows).find_winners(rows, k, units, distances, execution);
}

void Map::distances(const Rows& rows, double* out, const Execution& execution) const {
  search(rows).compute_distances(rows, out, execution);
}

void Map::distances_to(const Rows& rows, const Index* units, Index per_row, double* out,
                       const Execution& execution) const {
  const Index unit_count = this->units();
  const Index* end = units + (rows.count * per_row);
  const Index* invalid =
      std::find_if(units, end, [&](Index unit) { return unit < kNoUnit || unit >= unit_count; });
  if (invalid != end)
    throw_invalid_argument("unit ", *invalid, " is not on a grid of ", unit_count, " units");
  search(rows).compute_distances_to(rows, units, per_row, out, execution);
}

}  // namespace somforge
