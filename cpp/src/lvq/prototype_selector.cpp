#include "lvq/prototype_selector.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "metric/space_validation.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace somforge::lvq {
namespace {

constexpr Index kBlockValues = Index{1} << 18;

// Calls visit(row index, values) for each row. Returns true if no value is missing.
template <class Visit>
bool for_each_row(const Rows& rows, const Execution& execution, Visit visit) {
  const Index block_size = divide_up(Index{1} << 15, rows.features);
  Buffer<double> conversion_buffer;
  bool is_complete = true;
  for (Index first = 0; first < rows.count; first += block_size) {
    const Rows block = rows.slice(first, block_size);
    const double* values = get_contiguous_rows(block, conversion_buffer);
    is_complete &= check_values(values, block.count, rows.features, block.first_row);
    for (Index i = 0; i < block.count; ++i) {
      visit(first + i, std::span(values + (i * rows.features), rows.features));
    }
    poll_caller(execution);
  }
  return is_complete;
}

}  // namespace

PrototypeSelector::PrototypeSelector(const Examples& examples, Index class_count,
                                     const Space& space, const Picking& picking,
                                     const Execution& execution)
    : rows_(examples.rows),
      class_count_(class_count),
      space_(space),
      k_(picking.k),
      execution_(execution),
      row_classes_(examples.classes.begin(), examples.classes.end()),
      candidates_(class_count) {
  if (k_ < 1) throw_invalid_argument("k must be at least 1, not ", k_);
  check_rows(rows_);
  check_space(space, rows_.features);
  find_usable_rows();
  k_ = std::min(k_, usable_row_count());
  Random random(picking.seed);
  for (Index scan_index = 0; scan_index < usable_row_count(); ++scan_index) {
    if (scan_index % kBlockValues == 0) poll_caller(execution);
    if (picking.shuffle)
      std::swap(scan_order_[scan_index],
                scan_order_[scan_index + random.draw_index(usable_row_count() - scan_index)]);
    candidates_[row_classes_[scan_order_[scan_index]]].scan_indices.push_back(scan_index);
  }
}

void PrototypeSelector::find_usable_rows() {
  const bool is_complete =
      for_each_row(rows_, execution_, [&](Index row, std::span<const double> x) {
        const bool all_missing =
            std::ranges::all_of(x, [](double value) { return std::isnan(value); });
        if (all_missing || rows_.weight(row) == 0) row_classes_[row] = kNoClass;
        if (row_classes_[row] == kNoClass) return;
        scan_order_.push_back(row);
        candidates_[row_classes_[row]].weight += rows_.weight(row);
      });
  if (scan_order_.empty()) throw_empty_data();
  if (!is_complete) compute_class_means();
}

void PrototypeSelector::compute_class_means() {
  // The last row of the tables pools all classes. It is the fallback for a class with no value in a
  // column.
  const Index feature_count = rows_.features;
  std::vector<double> sums((class_count_ + 1) * feature_count);
  std::vector<double> weights(sums.size());
  for_each_row(rows_, execution_, [&](Index row, std::span<const double> x) {
    if (row_classes_[row] == kNoClass) return;
    for (Index j = 0; j < feature_count; ++j) {
      if (std::isnan(x[j])) continue;
      for (const Index c : {row_classes_[row], class_count_}) {
        sums[(c * feature_count) + j] += rows_.weight(row) * x[j];
        weights[(c * feature_count) + j] += rows_.weight(row);
      }
    }
  });
  for (Index index = 0; index < class_count_ * feature_count; ++index) {
    const Index source_index =
        weights[index] > 0 ? index : (class_count_ * feature_count) + (index % feature_count);
    means_.push_back(sums[source_index] / weights[source_index]);
  }
}

template <class T>
Buffer<T> PrototypeSelector::gather_imputed(std::span<const Index> rows) const {
  const Index feature_count = rows_.features;
  Buffer<T> values(rows.size() * feature_count);
  gather_rows(rows_, rows.data(), std::ssize(rows), values.data());
  for (Index i = 0; i < std::ssize(rows) && !means_.empty(); ++i) {
    for (Index j = 0; j < feature_count; ++j) {
      T& value = values[(i * feature_count) + j];
      if (std::isnan(value))
        value = static_cast<T>(means_[(row_classes_[rows[i]] * feature_count) + j]);
    }
  }
  return values;
}

bool PrototypeSelector::insert_if_new(std::span<const double> vector, Index c) {
  // Only hashes are stored. A collision merely skips one candidate row.
  std::vector<double> key{static_cast<double>(c)};
  for (const double value : vector) key.push_back(std::isnan(value) ? 0 : value + 0.0);
  const std::string_view bytes(reinterpret_cast<const char*>(key.data()),
                               key.size() * sizeof(double));
  return seen_hashes_.insert(std::hash<std::string_view>()(bytes)).second;
}

void PrototypeSelector::add_prototype(std::span<const double> vector, Index c) {
  insert_if_new(vector, c);
  for (std::size_t j = 0; j < vector.size(); ++j) {
    // The first unit determines the missing columns, because a codebook column is either all NaN or
    // has no NaN.
    const double first = units() > 0 ? unit_vectors_[j] : vector[j];
    unit_vectors_.push_back(std::isnan(first) || std::isnan(vector[j]) ? first : vector[j]);
  }
  unit_classes_.push_back(c);
}

void PrototypeSelector::append_candidates(Index c, Index required_count,
                                          std::vector<Index>& batch) {
  ClassCandidates& class_candidates = candidates_[c];
  // Each vote scans all rows, so the batch size doubles.
  Index count = std::max(required_count + (required_count / 4) + 4,
                         static_cast<Index>(class_candidates.examined_count));
  while (count > 0 && class_candidates.examined_count < class_candidates.scan_indices.size()) {
    const Index scan_index = class_candidates.scan_indices[class_candidates.examined_count++];
    if (class_candidates.examined_count % 4096 == 0) poll_caller(execution_);
    if (!insert_if_new(gather_imputed<double>({&scan_order_[scan_index], 1}), c)) continue;
    batch.push_back(scan_index);
    --count;
  }
}

template <class T>
void PrototypeSelector::run_knn_vote(std::span<const Index> scan_indices) {
  const Index count = std::ssize(scan_indices);
  const Index feature_count = rows_.features;
  std::vector<Index> rows;
  for (const Index scan_index : scan_indices) rows.push_back(scan_order_[scan_index]);
  Buffer<T> candidates(count * feature_count);
  gather_rows(rows_, rows.data(), count, candidates.data());

  // Each block of rows is searched as a codebook, and its k nearest rows are merged into `nearest`.
  using Neighbor = std::pair<double, Index>;
  std::vector<Neighbor> nearest(count * k_, {INFINITY, kNoUnit});
  std::vector<Neighbor> merged;
  std::vector<Index> neighbor_rows(nearest.size());
  std::vector<double> distances(nearest.size());
  for (Index row = 0; row < rows_.count;) {
    std::vector<Index> block;
    for (; row < rows_.count && std::ssize(block) * feature_count < kBlockValues; ++row) {
      if (row_classes_[row] != kNoClass) block.push_back(row);
    }
    if (block.empty()) break;
    const Index k = std::min<Index>(k_, std::ssize(block));
    make_linear_map(Rows::of(gather_imputed<T>(block).data(), std::ssize(block), feature_count),
                    space_)
        .winners(Rows::of(candidates.data(), count, feature_count), k, neighbor_rows.data(),
                 distances.data(), execution_);
    for (Index i = 0; i < count; ++i) {
      if (neighbor_rows[i * k] == kNoUnit) continue;
      merged.assign(&nearest[i * k_], &nearest[i * k_] + k_);
      for (Index n = i * k; n < (i + 1) * k; ++n)
        merged.emplace_back(distances[n], block[neighbor_rows[n]]);
      std::ranges::sort(merged);
      std::copy_n(merged.begin(), k_, &nearest[i * k_]);
    }
    poll_caller(execution_);
  }

  VoteCounter vote_counter(class_count_);
  std::ranges::transform(nearest, neighbor_rows.begin(), &Neighbor::second);
  for (Index i = 0; i < count; ++i) {
    const Index c = row_classes_[rows[i]];
    if (vote_counter.find_majority_class(std::span(&neighbor_rows[i * k_], k_), row_classes_) ==
        c) {
      candidates_[c].accepted.push_back(scan_indices[i]);
    }
  }
}

void PrototypeSelector::select_prototypes(std::vector<Index>& quota, bool keep_outvoted) {
  const Index max_batch_size = divide_up(4 * kBlockValues, std::max(4 * k_, rows_.features));
  std::vector<Index> selected;
  std::vector<Index> batch;
  do {
    batch.clear();
    for (Index c = 0; c < class_count_; ++c) {
      ClassCandidates& class_candidates = candidates_[c];
      for (; quota[c] > 0 && class_candidates.selected_count < class_candidates.accepted.size();
           --quota[c]) {
        selected.push_back(class_candidates.accepted[class_candidates.selected_count++]);
      }
      if (quota[c] > 0) append_candidates(c, quota[c], batch);
    }
    for (Index first = 0; first < std::ssize(batch); first += max_batch_size) {
      const std::span part(&batch[first],
                           std::min<Index>(max_batch_size, std::ssize(batch) - first));
      with_precision(rows_.precision(), [&]<class T>(T) { run_knn_vote<T>(part); });
    }
  } while (!batch.empty());

  for (Index c = 0; c < class_count_ && keep_outvoted; ++c) {
    const ClassCandidates& class_candidates = candidates_[c];
    if (quota[c] > 0 && class_candidates.accepted.empty())
      selected.push_back(class_candidates.scan_indices.front());
  }
  std::ranges::sort(selected);
  for (const Index scan_index : selected)
    add_prototype(gather_imputed<double>({&scan_order_[scan_index], 1}),
                  row_classes_[scan_order_[scan_index]]);
}

Classifier PrototypeSelector::finish(Precision precision) const {
  if (units() == 0) {
    throw_invalid_argument("no row's ", k_,
                           " nearest rows vote for its own label; use a smaller k");
  }
  return with_precision(precision, [&]<class T>(T) {
    Buffer<T> narrowed;
    const T* values =
        get_contiguous_rows(Rows::of(unit_vectors_.data(), units(), rows_.features), narrowed);
    return Classifier{make_linear_map(Rows::of(values, units(), rows_.features), space_),
                      unit_classes_};
  });
}

}  // namespace somforge::lvq
