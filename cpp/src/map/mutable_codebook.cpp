#include "map/mutable_codebook.hpp"

#include <numeric>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "search/packed_codebook.hpp"

namespace somforge {
namespace {

using kernels::kBlockUnits;

template <class T>
std::shared_ptr<T> copy_values(const Map& map) {
  const auto values = std::make_shared<Buffer<T>>(map.units() * map.features());
  copy_rows(map.codebook(), values->data());
  return {values, values->data()};
}

}  // namespace

Precision select_mutable_precision(const Map& initial_map, const Rows& rows) {
  const Hooks& hooks = initial_map.space().hooks;
  if (hooks.changes_search() || hooks.adapt_vector || hooks.adapt_neighborhood)
    return Precision::kFloat64;
  return std::max(initial_map.precision(), rows.precision());
}

template <class T>
MutableCodebook<T>::MutableCodebook(const Map& initial_map, bool is_complete)
    : initial_map_(initial_map),
      hooks_(initial_map.space().hooks),
      unit_count_(initial_map.units()),
      feature_count_(initial_map.features()),
      values_(copy_values<T>(initial_map)),
      evaluator_(initial_map.space(), values_.get(), unit_count_, feature_count_),
      distance_parameters_(evaluator_.get_parameters(is_complete)) {
  for (Index j = 0; j < feature_count_; ++j)
    is_missing_column_.push_back(std::isnan(get_unit(0)[j]));
  if (hooks_.changes_search()) {
    if constexpr (std::is_same_v<T, double>)
      scaled_codebook_ = {values_, unit_count_, feature_count_};
    if (!initial_map.space().feature_scale.empty())
      scaled_codebook_ = copy_codebook(initial_map.codebook());
    scaled_row_.resize(feature_count_);
  } else if (feature_count_ <= kMaxBlockFeatures) {
    unit_indices_.assign(round_up(unit_count_, kBlockUnits), kNoUnit);
    std::iota(unit_indices_.begin(), unit_indices_.begin() + unit_count_, 0);
    blocks_.resize(unit_indices_.size() * feature_count_);
    for (Index unit = 0; unit < unit_count_; ++unit) copy_to_block(unit);
  }
}

template <class T>
void MutableCodebook<T>::copy_to_block(Index unit) {
  // The last unit also fills the padding lanes, as in PackedCodebook.
  const Index end = unit + 1 < unit_count_ ? unit + 1 : std::ssize(unit_indices_);
  for (Index index = unit; index < end; ++index) {
    T* lane =
        &blocks_[(index / kBlockUnits * kBlockUnits * feature_count_) + (index % kBlockUnits)];
    const T* w = get_unit(unit);
    for (Index j = 0; j < feature_count_; ++j) lane[j * kBlockUnits] = w[j];
  }
}

template <class T>
bool MutableCodebook<T>::find_winners(const T* x, Index row, Index k, Index* units,
                                      double* distances) {
  if (!(hooks_.distance ? evaluator_.has_active_value(x) : evaluator_.has_defined_distance(x)))
    return false;
  if constexpr (std::is_same_v<T, double>) {
    if (hooks_.changes_search()) {
      find_winners_with_hooks(x, row, k, units, distances);
      return true;
    }
  }
  find_winners_with_kernels(x, row, k, units, distances);
  if (distances != nullptr && !distance_parameters_.use_fast_path) {
    const double factor = evaluator_.compute_missing_factor(x);
    for (Index i = 0; i < k; ++i) distances[i] *= factor;
  }
  return true;
}

template <class T>
void MutableCodebook<T>::find_winners_with_hooks(const T* x, Index row, Index k, Index* units,
                                                 double* distances) {
  if constexpr (std::is_same_v<T, double>) {
    std::span<const double> scaled_row(x, feature_count_);
    if (const Space& space = initial_map_.space(); !space.feature_scale.empty()) {
      apply_scale(space, std::span(get_unit(0), unit_count_ * feature_count_),
                  scaled_codebook_.values.get());
      apply_scale(space, scaled_row, scaled_row_.data());
      scaled_row = scaled_row_;
    }
    HookQuery{hooks_, scaled_codebook_, scaled_row, row}.find_winners(std::span(units, k),
                                                                      distances, ranked_);
    if (hooks_.distance || distances == nullptr) return;
    for (Index i = 0; i < k; ++i) {
      get_kernels<T>().compute_distances(distance_parameters_,
                                         {get_unit(0), nullptr, unit_count_, unit_count_}, x,
                                         units[i], 1, distances + i);
      if (!std::isfinite(distances[i])) throw_out_of_range(row);
      distances[i] =
          evaluator_.finalize_distance(distances[i]) * evaluator_.compute_missing_factor(x);
    }
  }
}

template <class T>
void MutableCodebook<T>::find_winners_with_kernels(const T* x, Index row, Index k, Index* units,
                                                   double* distances) {
  kernels::UnitGroups<T> groups{get_unit(0), nullptr, unit_count_, unit_count_};
  if (!blocks_.empty())
    groups = {blocks_.data(), unit_indices_.data(), std::ssize(unit_indices_) / kBlockUnits,
              unit_count_};
  const auto has_underflowed = [&](T value, Index unit) {
    return evaluator_.has_underflowed(value, x, get_unit(unit)) &&
           evaluator_.has_values_near_underflow(x);
  };
  if (!blocks_.empty() && k <= 2) {
    const kernels::NearestUnits nearest =
        get_kernels<T>().find_nearest_units(distance_parameters_, groups, x, k == 2);
    if (!std::isfinite(nearest.distance + nearest.second_distance) ||
        has_underflowed(static_cast<T>(nearest.distance), nearest.unit))
      throw_out_of_range(row);
    for (Index i = 0; i < k; ++i) {
      units[i] = i == 0 ? nearest.unit : nearest.second;
      if (distances != nullptr)
        distances[i] =
            evaluator_.finalize_distance(i == 0 ? nearest.distance : nearest.second_distance);
    }
    return;
  }
  kernel_distances_.resize(k);
  get_kernels<T>().select_exact_top_k(distance_parameters_, groups,
                                      {x, 1, k, units, kernel_distances_.data()}, nullptr);
  if (units[k - 1] == kNoUnit || std::isinf(kernel_distances_[0]) ||
      has_underflowed(kernel_distances_[0], units[0]))
    throw_out_of_range(row);
  if (distances == nullptr) return;
  for (Index i = 0; i < k; ++i) distances[i] = evaluator_.finalize_distance(kernel_distances_[i]);
}

template <class T>
void MutableCodebook<T>::adapt_vector(T* w, const T* x, double amount) const {
  if constexpr (std::is_same_v<T, double>) {
    if (hooks_.adapt_vector)
      return hooks_.adapt_vector(std::span(w, feature_count_), std::span(x, feature_count_),
                                 amount);
  }
  const auto rounded_amount = static_cast<T>(amount);
  get_kernels<T>().update_units(distance_parameters_, w, 1, x, &rounded_amount);
}

template <class T>
void MutableCodebook<T>::adapt_unit(Index unit, const T* x, double amount) {
  adapt_vector(get_unit(unit), x, amount);
  if (hooks_.adapt_vector) check_units(unit, 1, "adapt_vector");
  if (!blocks_.empty()) copy_to_block(unit);
}

template <class T>
void MutableCodebook<T>::adapt_all_units(const T* x, const T* amounts) {
  blocks_.clear();
  if (!hooks_.adapt_vector)
    return get_kernels<T>().update_units(distance_parameters_, get_unit(0), unit_count_, x,
                                         amounts);
  for (Index unit = 0; unit < unit_count_; ++unit) {
    if (amounts[unit] != 0) adapt_vector(get_unit(unit), x, amounts[unit]);
  }
  validate_hook_update("adapt_vector");
}

template <class T>
void MutableCodebook<T>::validate_hook_update(const char* hook) {
  blocks_.clear();
  check_units(0, unit_count_, hook);
}

template <class T>
void MutableCodebook<T>::check_units(Index first, Index count, const char* hook) const {
  const kernels::ValueRange range =
      get_kernels<T>().scan_values(get_unit(first), count * feature_count_);
  const double max_value = initial_map_.precision() == Precision::kFloat32
                               ? std::numeric_limits<float>::max()
                               : std::numeric_limits<double>::max();
  const bool all_present =
      distance_parameters_.use_fast_path || std::ranges::count(is_missing_column_, true) == 0;
  if (all_present && range.all_finite && range.max_abs <= max_value) return;
  for (Index unit = first; unit < first + count; ++unit) {
    for (Index j = 0; j < feature_count_; ++j) {
      T& value = get_unit(unit)[j];
      if (is_missing_column_[j]) {
        value = NAN;
      } else if (!(std::abs(value) <= max_value)) {
        throw_invalid_argument(
            "the ", hook, " hook wrote ", value, " to unit ", unit, ", column ", j,
            ", expected a finite value in the map's precision",
            std::isnan(value) ? " (it must skip missing values, which are NaN)" : "");
      }
    }
  }
}

template <class T>
Map MutableCodebook<T>::to_map() const {
  return initial_map_.with_codebook(Rows::of(get_unit(0), unit_count_, feature_count_));
}

template class MutableCodebook<float>;
template class MutableCodebook<double>;

}  // namespace somforge
