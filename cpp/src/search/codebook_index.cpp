#include "search/codebook_index.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "linalg/truncated_svd.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

using kernels::kTileRows;

// Orders the units so that each block is about 4 x 4 on the grid. On a trained map, a row's nearest
// units then fall into few blocks. Bands of 4 grid rows are traversed in alternating directions.
std::vector<std::int32_t> order_by_grid_position(Index unit_count, Index grid_cols) {
  constexpr Index kBandRows = 4;
  std::vector<std::int32_t> order;
  order.reserve(unit_count);
  for (Index first = 0, band = 0; first < unit_count; first += kBandRows * grid_cols, ++band) {
    const Index end = std::min(first + (kBandRows * grid_cols), unit_count);
    for (Index i = 0; i < grid_cols; ++i) {
      const Index col = band % 2 == 0 ? i : grid_cols - 1 - i;
      for (Index unit = first + col; unit < end; unit += grid_cols)
        order.push_back(static_cast<std::int32_t>(unit));
    }
  }
  for (Index first = 0; first < unit_count; first += kernels::kBlockUnits)
    std::sort(order.begin() + first,
              order.begin() + std::min<Index>(first + kernels::kBlockUnits, unit_count));
  return order;
}

// Counts the (row, group) pairs with bound <= threshold.
Index count_candidates(const Tile& tile, const float* thresholds, Index group_count,
                       Index row_count) {
  Index count = 0;
  for (Index group = 0; group < group_count; ++group) {
    for (Index row = 0; row < row_count; ++row)
      count += tile.bounds[(group * kTileRows) + row] <= thresholds[row] ? 1 : 0;
  }
  return count;
}

}  // namespace

template <class T>
CodebookIndex<T>::CodebookIndex(const T* codebook, Index unit_count, Index grid_cols,
                                const DistanceEvaluator<T>& evaluator)
    : codebook_(codebook),
      unit_count_(unit_count),
      grid_cols_(grid_cols),
      feature_count_(evaluator.get_parameters(true).feature_count),
      traits_(get_metric_traits(evaluator.get_parameters(true).metric)),
      evaluator_(evaluator),
      selector_(unit_count, feature_count_, sizeof(T)) {}

template <class T>
const kernels::UnitGroups<T>& CodebookIndex<T>::groups() const {
  return packed_
      .get([&] {
        return std::make_unique<PackedCodebook<T>>(codebook_, unit_count_, feature_count_);
      })
      .groups();
}

template <class T>
bool CodebookIndex<T>::should_filter(Index row_count, bool is_complete) const {
  if (traits_.filter_form == FilterForm::kFeatureBox)
    return is_complete && feature_box_index_.peek() != nullptr &&
           selector_.should_filter(row_count);
  // With missing values, the norm of a unit depends on the row.
  const bool has_filter =
      traits_.filter_form != FilterForm::kNone && (is_complete || !is_normalized());
  return has_filter && selector_.should_filter(row_count);
}

template <class T>
const typename CodebookIndex<T>::Centering& CodebookIndex<T>::get_centering(
    const Execution& execution) const {
  return centering_.get([&] {
    auto centering = std::make_unique<Centering>();
    Buffer<T>& center = centering->center;
    center.assign(feature_count_, 0);
    const T* scale = evaluator_.get_parameters(true).scale;
    if (traits_.filter_form != FilterForm::kDot && !is_normalized()) {
      const T weight = 1 / static_cast<T>(unit_count_);
      multiply<T>({&weight, 0, 0, codebook_, feature_count_, center.data(), 0, 1, unit_count_,
                   feature_count_, false},
                  execution);
      std::replace_if(center.begin(), center.end(), [](T mean) { return std::isnan(mean); }, 0);
    }
    CenteredCodebook& centered = centering->codebook;
    centered.is_dot_metric = traits_.filter_form == FilterForm::kDot;
    centered.unit_count = unit_count_;
    centered.feature_count = feature_count_;
    centered.underflow_error = static_cast<float>(feature_count_ + 1) * 8 * FLT_MIN;
    centered.vectors.resize(round_up(unit_count_, kernels::kBlockUnits) * feature_count_);
    std::fill(centered.vectors.begin() + (unit_count_ * feature_count_), centered.vectors.end(), 0);
    centered.norms.resize(unit_count_);
    const auto cycles = static_cast<double>(feature_count_ + 40) / 2;
    for_each_index(unit_count_, cycles, execution, [&](Index unit) {
      const T* w = codebook_ + (unit * feature_count_);
      T factor = 1;
      if (is_normalized()) {
        T norm = 0;
        for (Index j = 0; j < feature_count_; ++j)
          norm += scale[j] > 0 ? w[j] * scale[j] * (w[j] * scale[j]) : 0;
        factor = norm > 0 ? 1 / std::sqrt(norm) : 0;
      }
      centered.norms[unit] =
          get_kernels<T>().center_unit(w, feature_count_, center.data(), scale, -factor,
                                       &centered.vectors[unit * feature_count_]);
    });
    return centering;
  });
}

template <class T>
const LowerBoundFilter& CodebookIndex<T>::get_product_filter(bool is_complete) const {
  return (is_complete ? complete_product_filter_ : masked_product_filter_).get([&] {
    return make_product_filter(get_centering().codebook, !is_complete);
  });
}

template <class T>
std::unique_ptr<typename CodebookIndex<T>::PruningIndex> CodebookIndex<T>::build_pruning_index(
    IndexLevel level, const Execution& execution) const {
  const CenteredCodebook& centered = get_centering().codebook;
  const bool uses_blocks = feature_count_ <= kMaxBlockFeatures;
  auto index = std::make_unique<PruningIndex>();
  std::vector<std::int32_t> order = order_by_grid_position(unit_count_, grid_cols_);
  std::unique_ptr<LowerBoundFilter> axes_filter;
  if (level == IndexLevel::kPrincipalAxes) {
    axes_filter = uses_blocks ? make_box_filter(centered, order, execution)
                              : make_projection_filter(centered, execution);
    poll_caller(execution);
  }
  // The int8 filter comes first at both levels, so that its measured cost carries over.
  if (!axes_filter || selector_.should_add_int8_filter(*axes_filter)) {
    index->filters.push_back(uses_blocks ? make_int8_filter(centered, order)
                                         : make_chunked_int8_filter(centered, execution));
    poll_caller(execution);
  }
  if (axes_filter) index->filters.push_back(std::move(axes_filter));
  index->packed =
      std::make_unique<PackedCodebook<T>>(codebook_, unit_count_, feature_count_, std::move(order));
  return index;
}

template <class T>
std::unique_ptr<typename CodebookIndex<T>::PruningIndex> CodebookIndex<T>::build_feature_box_index(
    const Execution& execution) const {
  auto index = std::make_unique<PruningIndex>();
  std::vector<std::int32_t> order = order_by_grid_position(unit_count_, grid_cols_);
  index->filters.push_back(make_feature_box_filter(
      get_centering(execution).codebook, evaluator_.get_parameters(true).metric, order, execution));
  index->packed =
      std::make_unique<PackedCodebook<T>>(codebook_, unit_count_, feature_count_, std::move(order));
  return index;
}

template <class T>
void CodebookIndex<T>::prepare(Index row_count, const Execution& execution) const {
  if (traits_.filter_form == FilterForm::kFeatureBox) {
    if (selector_.should_build_feature_boxes(row_count))
      feature_box_index_.get([&] { return build_feature_box_index(execution); });
    return;
  }
  if (principal_axes_index_.peek() != nullptr || !should_filter(row_count, true)) return;
  (void)get_centering(execution);
  const IndexLevel level =
      selector_.select_index_level(row_count, traits_.filter_form == FilterForm::kDot);
  if (level == IndexLevel::kNone) return;
  (level == IndexLevel::kInt8 ? int8_index_ : principal_axes_index_).get([&] {
    return build_pruning_index(level, execution);
  });
}

template <class T>
bool CodebookIndex<T>::fill_tile(const kernels::TopKQuery<T>& query, bool is_complete,
                                 Tile& tile) const {
  const Index size = (is_complete ? 1 : 2) * feature_count_ * kTileRows;
  if (std::ssize(tile.values) < size) tile.values.resize(size);
  get_kernels<T>().pack_tile(query.rows, query.row_count, feature_count_,
                             get_centering().center.data(), evaluator_.get_parameters(true).scale,
                             tile.values.data());
  if (!is_complete) get_active_kernels().append_presence_mask(tile.values.data(), feature_count_);
  get_active_kernels().compute_squared_norms(tile.values.data(), feature_count_, tile.norms.data());
  const kernels::ValueRange norms = get_kernels<float>().scan_values(tile.norms.data(), kTileRows);
  if (!norms.all_finite || norms.max_abs > 1e32) return false;
  if (is_normalized()) normalize_tile(query, tile);
  return true;
}

template <class T>
void CodebookIndex<T>::normalize_tile(const kernels::TopKQuery<T>& query, Tile& tile) const {
  const float min_norm =
      get_centering().codebook.underflow_error / static_cast<float>(kUnitRoundoff);
  Tile::PerRow factors;  // NOLINT(*-member-init)
  for (int row = 0; row < kTileRows; ++row)
    factors[row] = 1 / std::sqrt(std::max(tile.norms[row], min_norm));
  for (Index j = 0; j < feature_count_; ++j) {
    float* values = &tile.values[j * kTileRows];
    for (int row = 0; row < kTileRows; ++row) values[row] *= factors[row];
  }
  // A norm near underflow is inaccurate, so its row is compared with every unit. A zero row is
  // compared with none.
  tile.threshold_offsets.fill(0);
  for (Index row = 0; row < query.row_count; ++row) {
    if (tile.norms[row] > min_norm) continue;
    tile.threshold_offsets[row] =
        evaluator_.has_defined_distance(query.rows + (row * feature_count_)) ? INFINITY : NAN;
  }
  tile.norms.fill(1);
}

// For vectors of length 1, |x - w|^2 = 2 (1 - cos). A zero unit has |x - w|^2 = 1 < 2 (1 - 0), so
// it is never excluded wrongly. The rounding errors of the cosine and of the normalization are each
// below c.
template <class T>
void CodebookIndex<T>::compute_thresholds(const LowerBoundFilter& filter, const Tile& tile,
                                          float* distances) const {
  const bool is_cosine = is_normalized();
  const auto c = static_cast<float>(compute_error_bound(feature_count_));
  for (int row = 0; is_cosine && row < kTileRows; ++row)
    distances[row] = 2 * (distances[row] + (2 * c));
  filter.compute_thresholds(tile, distances);
  for (int row = 0; is_cosine && row < kTileRows; ++row)
    distances[row] += tile.threshold_offsets[row];
}

template <class T>
template <class Inspect>
Index CodebookIndex<T>::search_with_filter(const LowerBoundFilter& filter,
                                           const kernels::UnitGroups<T>& groups,
                                           const kernels::TopKQuery<T>& query, bool is_complete,
                                           Tile& tile, Inspect inspect) const {
  filter.compute_bounds(tile);
  const auto to_thresholds = [&](float* distances) {
    compute_thresholds(filter, tile, distances);
    inspect(distances);
  };
  const auto callback = [](const void* context, float* distances) {
    (*static_cast<decltype(&to_thresholds)>(context))(distances);
  };
  const kernels::LowerBounds bounds{tile.bounds.data(), callback, &to_thresholds};
  return get_kernels<T>().select_exact_top_k(evaluator_.get_parameters(is_complete), groups, query,
                                             &bounds);
}

template <class T>
bool CodebookIndex<T>::try_pruned_search(const PruningIndex& index,
                                         const kernels::TopKQuery<T>& query,
                                         ThreadState& state) const {
  const FilterSelector::Selection selection =
      selector_.select_filter(index.filters, query.k, state.selector);
  if (selection.filter == FilterSelector::kBruteForce) return false;
  const kernels::UnitGroups<T>& groups = index.packed->groups();
  const auto row_count = static_cast<double>(query.row_count);
  Index skipped_count = 0;
  const auto abort_if_expensive = [&](float* thresholds) {
    if (!selection.is_trial) return;
    const Index candidate_count =
        count_candidates(state.tile, thresholds, groups.group_count, query.row_count);
    if (!selector_.should_abort_trial(query.k, static_cast<double>(candidate_count) / row_count))
      return;
    skipped_count = candidate_count;
    std::fill_n(thresholds, kTileRows, NAN);
  };
  const Index evaluated_count = search_with_filter(*index.filters[selection.filter], groups, query,
                                                   true, state.tile, abort_if_expensive);
  selector_.record_cost(index.filters, selection,
                        static_cast<double>(evaluated_count + skipped_count) / row_count,
                        state.selector);
  return skipped_count == 0;
}

template <class T>
void CodebookIndex<T>::search_tile(const kernels::TopKQuery<T>& query, bool is_complete,
                                   ThreadState& state) const {
  if (!should_filter(query.row_count, is_complete) || !fill_tile(query, is_complete, state.tile)) {
    get_kernels<T>().select_exact_top_k(evaluator_.get_parameters(is_complete), groups(), query,
                                        nullptr);
    return;
  }
  // Feature boxes cost a tenth of the exact distances, and have no alternative filter.
  if (const PruningIndex* boxes = feature_box_index_.peek()) {
    search_with_filter(*boxes->filters[0], boxes->packed->groups(), query, true, state.tile,
                       [](float* /*thresholds*/) {});
    return;
  }
  const PruningIndex* index = principal_axes_index_.peek();
  if (index == nullptr) index = int8_index_.peek();
  if (is_complete && index != nullptr && try_pruned_search(*index, query, state)) return;
  search_with_filter(get_product_filter(is_complete), groups(), query, is_complete, state.tile,
                     [](float* /*thresholds*/) {});
}

template class CodebookIndex<float>;
template class CodebookIndex<double>;

}  // namespace somforge
