#pragma once

// Online training steps. Each SIMD lane holds a unit. One loop applies the update of step t and
// computes the distances to the row of step t + 1, so the codebook is read once per step.

#include "kernels/distance_functions.hpp"
#include "kernels/neighborhood_weights.hpp"

namespace somforge::kernels {
namespace {

// The update rule of the dot metric: w = (w + amount x) / |w + amount x| where amount > 0.
template <class T>
void update_and_normalize(const DistanceParameters<T>& distance_parameters, T* units, const T* x,
                          Vector<T> amount) {
  const auto compute_updated = [&](Index j) {
    return load(units + (j * kLanes<T>)) + zero_where_nan(splat(x[j]), amount * x[j]);
  };
  Vector<T> norm{};
  for (Index j = 0; j < distance_parameters.feature_count; ++j) {
    const Vector<T> w = compute_updated(j) * distance_parameters.scale[j];
    norm += zero_where_nan(w, w * w);
  }
  const Vector<T> length = ((amount > 0) & (norm > 0)) ? sqrt(norm) : splat(T{1});
  for (Index j = 0; j < distance_parameters.feature_count; ++j)
    store(units + (j * kLanes<T>), compute_updated(j) / length);
}

// Moves one SIMD vector of units toward `x` if kUpdate, and returns their distances to `next`.
template <class D, bool kUpdate, class T>
SOMFORGE_INLINE Vector<T> update_and_compute_distance(
    const DistanceParameters<T>& distance_parameters, T* units, const T* x, Vector<T> amount,
    const T* next) {
  if constexpr (kUpdate && D::kMetric == Metric::kDot) {
    update_and_normalize(distance_parameters, units, x, amount);
    return update_and_compute_distance<D, false>(distance_parameters, units, x, amount, next);
  }
  const auto process_feature = [&](D& sum, Index j) {
    Vector<T> w = load(units + (j * kLanes<T>));
    if constexpr (kUpdate) {
      const Vector<T> difference = x[j] - w;
      w += amount * (D::kFastPath ? difference : zero_where_nan(difference, difference));
      store(units + (j * kLanes<T>), w);
    }
    sum.add(splat(next[j]), w, splat(distance_parameters.scale[j]));
  };
  constexpr int kChains = 4;
  const Index feature_count = distance_parameters.feature_count;
  D sums[kChains];
  Index j = 0;
  if (feature_count >= kChains) {
    for (; j + kChains <= feature_count; j += kChains) {
      SOMFORGE_UNROLL
      for (int chain = 0; chain < kChains; ++chain) process_feature(sums[chain], j + chain);
    }
    sums[0].merge(sums[1]);
    sums[2].merge(sums[3]);
    sums[0].merge(sums[2]);
  }
  SOMFORGE_UNROLL
  for (int tail = 0; tail < kChains - 1; ++tail) {
    if (j + tail < feature_count) process_feature(sums[0], j + tail);
  }
  return sums[0].get_distance();
}

// Tracks the minimum distance. Ties select the lowest unit index.
template <class T>
class RunningArgmin {
 public:
  SOMFORGE_INLINE void update(Vector<T> distances, Index first_unit, bool is_descending = false) {
    const auto unit_offset = splat(static_cast<Integer<T>>(first_unit));
    if (is_descending) {
      first_unit_ = distances <= distance_ ? unit_offset : first_unit_;
    } else {
      first_unit_ = distances < distance_ ? unit_offset : first_unit_;
    }
    distance_ = min(distances, distance_);
  }

  SOMFORGE_INLINE void get_result(double& distance, std::int32_t& unit) const {
    const Vector<T> minimum = reduce_min(distance_);
    const Vector<Integer<T>> units = first_unit_ + make_lane_indices<Integer<T>>();
    unsigned lanes = compare_less_equal(distance_, minimum);
    Integer<T> lowest_unit = units[__builtin_ctz(lanes)];
    while ((lanes &= lanes - 1) != 0) {
      if (units[__builtin_ctz(lanes)] < lowest_unit) lowest_unit = units[__builtin_ctz(lanes)];
    }
    distance = minimum[0];
    unit = static_cast<std::int32_t>(lowest_unit);
  }

 private:
  Vector<T> distance_ = splat(kInfinity<T>);
  Vector<Integer<T>> first_unit_{};
};

// Returns the offset in grid rows beyond which h = 0. On a torus, returns the row count.
SOMFORGE_INLINE Index count_affected_rows(const NeighborhoodParameters& neighborhood_parameters,
                                          const RadiusParameters& radius,
                                          double squared_tail_radius) {
  if (neighborhood_parameters.wrap_rows > 0)
    return static_cast<Index>(neighborhood_parameters.wrap_rows);
  const double window = neighborhood_parameters.square_window
                            ? radius.cutoff * radius.cutoff
                            : radius.cutoff / neighborhood_parameters.squared_row_height;
  const double tail = squared_tail_radius /
                      (radius.inverse_squared_radius * neighborhood_parameters.squared_row_height);
  return static_cast<Index>(__builtin_sqrt(tail < window ? tail : window) * 1.001);
}

// With kSmallCodebook all units are updated, most by 0, which costs less than a mispredicted
// branch. Otherwise the scan direction alternates, so that each scan starts with the units that are
// still in cache.
template <class D, bool kCommonCase, bool kSmallCodebook, class T>
[[gnu::noinline]] Index run_online_steps_with(const OnlineStepArguments<T> arguments) {
  const Index feature_count = arguments.distance_parameters.feature_count;
  const Index stride = kSmallCodebook ? kLanes<T> : arguments.vector_stride * kLanes<T>;
  const Index final_vector = (arguments.unit_count - 1) / kLanes<T> * kLanes<T>;
  const Index first_offset = kSmallCodebook ? 0 : arguments.first_vector * kLanes<T>;
  const Index last_offset = final_vector - ((final_vector - first_offset) % stride);
  // Added to the distances of the final vector, so that its padding lanes never win.
  const Vector<T> padding_penalty =
      make_lane_indices<T>() < static_cast<T>(arguments.unit_count - final_vector)
          ? Vector<T>{}
          : splat(kInfinity<T>);
  NeighborhoodFunction<T, kCommonCase> neighborhood(arguments.neighborhood_parameters,
                                                    arguments.coordinates);
  const double squared_tail_radius = neighborhood.compute_squared_tail_radius();

  Index count = arguments.count;
  const T* x = arguments.rows;
  // The vectors that start in [update_begin, update_end) contain all units with h > 0.
  Index update_begin = 0;
  Index update_end = 0;
  for (Index t = 0;; ++t) {
    const T* next = t < count ? arguments.rows + (t * feature_count) : x;
    const bool is_descending = !kSmallCodebook && t % 2 != 0;
    const Index step = is_descending ? -stride : stride;
    const Index end = (is_descending ? first_offset : last_offset) + step;
    const auto needs_update = [&](Index offset) {
      return kSmallCodebook || (offset >= update_begin && offset < update_end);
    };
    // A separate loop lets the evaluations of h for several vectors overlap.
    for (Index offset = first_offset; offset <= last_offset; offset += stride) {
      if (needs_update(offset)) store(arguments.scratch + offset, neighborhood(offset));
    }
    RunningArgmin<T> argmin;
    for (Index offset = is_descending ? last_offset : first_offset; offset != end; offset += step) {
      T* units = arguments.codebook + (offset * feature_count);
      Vector<T> distance =
          needs_update(offset)
              ? update_and_compute_distance<D, true>(arguments.distance_parameters, units, x,
                                                     load(arguments.scratch + offset), next)
              : update_and_compute_distance<D, false>(arguments.distance_parameters, units, x,
                                                      Vector<T>{}, next);
      if (offset == final_vector) distance += padding_penalty;
      argmin.update(distance, offset, is_descending);
      store(arguments.scratch + offset, distance);
    }
    if (t == count) return count;

    NearestUnits nearest{};
    argmin.get_result(nearest.distance, nearest.unit);
    if (arguments.track) {
      RunningArgmin<T> second;
      for (Index offset = first_offset; offset <= last_offset; offset += stride) {
        const auto is_winner =
            make_lane_indices<Integer<T>>() == static_cast<Integer<T>>(nearest.unit - offset);
        second.update(is_winner ? splat(kInfinity<T>) : load(arguments.scratch + offset), offset);
      }
      second.get_result(nearest.second_distance, nearest.second);
    }
    if (!kSmallCodebook && arguments.all_reduce != nullptr) {
      NearestUnits reduced = nearest;
      if (!arguments.all_reduce(arguments.reduction_context, &reduced)) count = t + 1;
      nearest = reduced;
    }
    if (arguments.nearest != nullptr) arguments.nearest[t] = nearest;

    const bool is_fixed =
        arguments.fixed_winners != nullptr && arguments.fixed_winners[t] != kNoUnit;
    const Index winner = is_fixed ? arguments.fixed_winners[t] : nearest.unit;
    const GridCoordinates<T>& coordinates = arguments.coordinates;
    neighborhood.set_winner(arguments.radii[t], coordinates.x[winner], coordinates.row[winner],
                            coordinates.col[winner], arguments.rates[t]);
    if constexpr (!kSmallCodebook) {
      const Index row_count = count_affected_rows(arguments.neighborhood_parameters,
                                                  arguments.radii[t], squared_tail_radius);
      const auto row = static_cast<Index>(coordinates.row[winner]);
      update_begin =
          ((row - row_count) * arguments.neighborhood_parameters.col_count) - kLanes<T> + 1;
      update_end = (row + row_count + 1) * arguments.neighborhood_parameters.col_count;
    }
    x = next;
  }
}

template <class T>
Index run_online_steps(const OnlineStepArguments<T>& arguments) {
  return dispatch_distance(arguments.distance_parameters, [&]<class D>(D) {
    if constexpr (D::kFastPath) {
      if (NeighborhoodFunction<T, true>::supports_parameters(arguments.neighborhood_parameters)) {
        const bool is_small =
            arguments.all_reduce == nullptr &&
            arguments.unit_count * arguments.distance_parameters.feature_count <= 32 * kLanes<T>;
        return is_small ? run_online_steps_with<D, true, true>(arguments)
                        : run_online_steps_with<D, true, false>(arguments);
      }
    }
    return run_online_steps_with<D, false, false>(arguments);
  });
}

}  // namespace
}  // namespace somforge::kernels
