#include "training/descent/working_map.hpp"

#include <algorithm>
#include <array>

#include "data/row_conversion.hpp"
#include "geometry/neighbor_table.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"

namespace somforge {
namespace {

// An edge is long if it exceeds this multiple of the 90th percentile of the edge lengths.
constexpr double kLongEdgeFactor = 3;
// A larger connected component is never detached.
constexpr double kMaxDetachedFraction = 0.32;

// Two indices along one axis of the source grid, and the weight of the second.
struct Interpolation {
  Index first;
  Index second;
  double fraction;
};

Interpolation compute_interpolation(double position, Index size, Index source_size, bool wrap) {
  const auto source_length = static_cast<double>(source_size);
  double x = ((position + 0.5) * source_length / static_cast<double>(size)) - 0.5;
  x = wrap ? x + source_length : std::clamp(x, 0.0, source_length - 1);
  const auto first = static_cast<Index>(x);
  return {first % source_size, (first + 1) % source_size, x - static_cast<double>(first)};
}

template <class T>
Map normalize_and_make_map(const Grid& grid, Buffer<T>& codebook, const Space& space) {
  const Index feature_count = std::ssize(codebook) / grid.units();
  for (Index unit = 0; unit < grid.units(); ++unit)
    normalize_unit(space, &codebook[unit * feature_count], feature_count);
  return Map(grid, Rows::of(codebook.data(), grid.units(), feature_count), space);
}

}  // namespace

Space make_working_space(Space space) {
  space.metric = get_metric_traits(space.metric).nonnegative_equivalent;
  space.hooks = space.hooks.for_search();
  return space;
}

Space make_auxiliary_space(Space space) {
  space.hooks.winner = {};
  return make_working_space(std::move(space));
}

Map make_working_map(const Grid& grid, const Rows& codebook, const Space& space) {
  return with_precision(codebook.precision(), [&]<class T>(T) {
    Buffer<T> values(codebook.count * codebook.features);
    copy_rows(codebook, values.data());
    return normalize_and_make_map(grid, values, space);
  });
}

std::vector<double> compute_winner_lengths(const Map& map, const Rows& rows,
                                           const Execution& execution) {
  std::vector<Index> winners(rows.count);
  std::vector<double> lengths(rows.count);
  map.winners(rows, 1, winners.data(), lengths.data(), execution);
  for (double& length : lengths) length = convert_to_length(map.space(), length);
  return lengths;
}

Map make_row_map(const Rows& rows, const Space& space, const Execution& execution) {
  return with_precision(rows.precision(), [&]<class T>(T) {
    Buffer<T> values(rows.count * rows.features);
    copy_rows(rows, values.data());
    if (!get_kernels<T>().scan_values(values.data(), std::ssize(values)).all_finite) {
      const std::vector<double> mean = summarize(rows, execution).mean();
      for (Index i = 0; i < std::ssize(values); ++i) {
        if (std::isnan(values[i])) values[i] = static_cast<T>(mean[i % rows.features]);
      }
    }
    return Map(Grid(1, rows.count), Rows::of(values.data(), rows.count, rows.features), space);
  });
}

Map make_mean_map(const Rows& rows, const std::vector<double>& weights, const Space& space,
                  const Execution& execution) {
  Rows weighted_rows = rows;
  weighted_rows.weights = weights.data();
  const std::vector<double> mean = summarize(weighted_rows, execution).mean();
  return with_precision(rows.precision(), [&]<class T>(T) {
    Buffer<T> codebook(mean.begin(), mean.end());
    return normalize_and_make_map(Grid(1, 1), codebook, space);
  });
}

Map resample_map(const Map& map, const Grid& grid, const Space& space, const Execution& execution) {
  const Grid& source = map.grid();
  const Index feature_count = map.features();
  return with_precision(map.precision(), [&]<class T>(T) {
    const auto* values = static_cast<const T*>(map.codebook().values);
    const auto get_unit = [&](Index row, Index col) {
      return values + (((row * source.cols()) + col) * feature_count);
    };
    Buffer<T> codebook(grid.units() * feature_count);
    for_each_index(
        grid.units(), static_cast<double>(60 + feature_count), execution, [&](Index unit) {
          const Index row = unit / grid.cols();
          const double shift = grid.row_shift(row) - (grid.row_shift(1) / 2);
          const Interpolation y = compute_interpolation(static_cast<double>(row), grid.rows(),
                                                        source.rows(), grid.wrap());
          const Interpolation x =
              compute_interpolation(static_cast<double>(unit % grid.cols()) + shift, grid.cols(),
                                    source.cols(), grid.wrap());
          const std::array corners{get_unit(y.first, x.first), get_unit(y.first, x.second),
                                   get_unit(y.second, x.first), get_unit(y.second, x.second)};
          const auto fx = static_cast<T>(x.fraction);
          const auto fy = static_cast<T>(y.fraction);
          T* out = &codebook[unit * feature_count];
          for (Index j = 0; j < feature_count; ++j) {
            const T top = corners[0][j] + (fx * (corners[1][j] - corners[0][j]));
            const T bottom = corners[2][j] + (fx * (corners[3][j] - corners[2][j]));
            out[j] = top + (fy * (bottom - top));
          }
        });
    return normalize_and_make_map(grid, codebook, space);
  });
}

Map replace_units(const Map& map, const std::vector<Index>& units, const Map& replacement) {
  const Index feature_count = map.features();
  return with_precision(map.precision(), [&]<class T>(T) {
    Buffer<T> codebook(map.units() * feature_count);
    Buffer<T> values(replacement.units() * feature_count);
    copy_rows(map.codebook(), codebook.data());
    copy_rows(replacement.codebook(), values.data());
    for (Index i = 0; i < std::ssize(values); ++i) {
      T& value = codebook[(units[i / feature_count] * feature_count) + (i % feature_count)];
      if (!std::isnan(value) && !std::isnan(values[i])) value = values[i];
    }
    return map.with_codebook(Rows::of(codebook.data(), map.units(), feature_count));
  });
}

std::vector<Index> find_detached_units(const Map& map, const Execution& execution) {
  constexpr Index kMaxDegree = NeighborTable::kMaxDegree;
  const Index unit_count = map.units();
  std::vector<Index> neighbors(unit_count * kMaxDegree, kNoUnit);
  for (Index unit = 0; unit < unit_count; ++unit)
    std::ranges::copy(map.grid().neighbors(unit), &neighbors[unit * kMaxDegree]);
  std::vector<double> lengths(neighbors.size());
  const Space euclidean{.feature_scale = map.space().feature_scale};
  Map(map.grid(), map.codebook(), euclidean)
      .distances_to(map.codebook(), neighbors.data(), kMaxDegree, lengths.data(), execution);

  std::vector<Index> detached;
  std::vector<double> sorted = lengths;
  std::erase_if(sorted, [](double length) { return std::isnan(length); });
  if (sorted.empty()) return detached;
  const auto percentile = sorted.begin() + (std::ssize(sorted) * 9 / 10);
  std::ranges::nth_element(sorted, percentile);
  const double max_length = kLongEdgeFactor * *percentile;

  std::vector<bool> visited(unit_count);
  std::vector<Index> component;
  for (Index root = 0; root < unit_count && max_length > 0; ++root) {
    if (visited[root]) continue;
    visited[root] = true;
    component = {root};
    for (std::size_t next = 0; next < component.size(); ++next) {
      const Index first_edge = component[next] * kMaxDegree;
      for (Index edge = first_edge; edge < first_edge + kMaxDegree; ++edge) {
        if (!(lengths[edge] <= max_length) || visited[neighbors[edge]]) continue;
        visited[neighbors[edge]] = true;
        component.push_back(neighbors[edge]);
      }
    }
    const double fraction = static_cast<double>(component.size()) / static_cast<double>(unit_count);
    if (fraction <= kMaxDetachedFraction)
      detached.insert(detached.end(), component.begin(), component.end());
  }
  std::ranges::sort(detached);
  return detached;
}

}  // namespace somforge
