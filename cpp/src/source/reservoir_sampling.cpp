#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/csr_block.hpp"
#include "data/row_conversion.hpp"
#include "data/validation.hpp"
#include "data/weighted_block.hpp"
#include "runtime/cpu_dispatch.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"
#include "somforge/source.hpp"
#include "source/gather_sample.hpp"

namespace somforge {
namespace {

// Makes the row indices of a sample negative, so that error messages omit them.
constexpr Index kSampleFirstRow = std::numeric_limits<Index>::min();

// Returns the rows of positive weight with keys in [min_key, max_key], sorted by key.
std::vector<KeyedRow> find_rows_in_key_range(const Rows& rows, const Random& random,
                                             std::uint64_t min_key, std::uint64_t max_key,
                                             const Execution& execution) {
  std::vector<KeyedRow> matches;
  for (Index row = 0; row < rows.count; ++row) {
    if (row % (1 << 20) == 0) poll_caller(execution);
    const std::uint64_t key = random.peek(rows.first_row + row);
    if (key - min_key <= max_key - min_key && rows.weight(row) > 0) matches.emplace_back(key, row);
  }
  // Bucket sort followed by insertion sort. Keys are uniform, so the expected time is linear.
  const std::uint64_t bucket_width = ((max_key - min_key) / (matches.size() + 2)) + 1;
  std::vector<Index> bucket_offsets(matches.size() + 3);
  for (const KeyedRow& item : matches)
    ++bucket_offsets[((item.first - min_key) / bucket_width) + 1];
  std::partial_sum(bucket_offsets.begin(), bucket_offsets.end(), bucket_offsets.begin());
  std::vector<KeyedRow> sorted(matches.size());
  for (const KeyedRow& item : matches) {
    sorted[bucket_offsets[(item.first - min_key) / bucket_width]++] = item;
  }
  for (auto item = sorted.begin(); item != sorted.end(); ++item) {
    for (auto position = item; position != sorted.begin() && position[0] < position[-1]; --position)
      std::iter_swap(position, position - 1);
  }
  return sorted;
}

// Copies rows into a sample, in the order of their keys.
template <class T>
class SampleBuilder {
 public:
  SampleBuilder(Index feature_count, bool is_sparse, bool is_weighted)
      : feature_count_(feature_count), is_sparse_(is_sparse), is_weighted_(is_weighted) {}

  [[nodiscard]] Index count() const { return std::ssize(keys_); }
  void reserve(Index row_count) {
    if (!is_sparse_) storage_->values.reserve(row_count * feature_count_);
  }

  // Appends the selected rows, except those whose values are all missing.
  void append(const Rows& rows, std::span<const KeyedRow> selected_rows) {
    if (is_sparse_) {
      if (rows.has_value_weights())
        throw_invalid_argument("rows with value_weight cannot be combined with sparse rows");
      append_sparse(rows, selected_rows);
    } else {
      append_dense(rows, selected_rows);
    }
  }

  Sample finish() && {
    const double* weights = is_weighted_ ? storage_->weights.data() : nullptr;
    Rows rows = is_sparse_ ? storage_->entries.rows(feature_count_, weights)
                           : Rows::of(storage_->values.data(), count(), feature_count_, weights);
    rows.first_row = kSampleFirstRow;
    if (!storage_->value_weights.empty()) {
      storage_->value_weights.resize(count() * feature_count_, 1);
      rows = rows.with_value_weights(
          Rows::of(storage_->value_weights.data(), count(), feature_count_));
    }
    return {rows, std::move(keys_), std::move(storage_)};
  }

 private:
  struct Storage {
    Buffer<T> values;
    CsrBlock<T> entries;
    std::vector<double> weights;
    // Ends after the last row that had value weights. Other rows get 1.
    std::vector<double> value_weights;
  };

  [[nodiscard]] bool is_all_missing(std::span<const T> values) const {
    return std::ssize(values) == feature_count_ &&
           std::ranges::all_of(values, [](T x) { return std::isnan(x); });
  }

  void append_key_and_weight(const Rows& rows, const KeyedRow& item) {
    if (is_weighted_) storage_->weights.push_back(rows.weight(item.second));
    keys_.push_back(item.first);
  }

  void append_dense(const Rows& rows, std::span<const KeyedRow> selected_rows) {
    row_indices_.clear();
    for (const KeyedRow& item : selected_rows) row_indices_.push_back(item.second);
    Buffer<T>& values = storage_->values;
    values.resize((count() + selected_rows.size()) * feature_count_);
    T* row = values.data() + (count() * feature_count_);
    const double* value_weights = nullptr;
    if (rows.has_value_weights()) {
      weighted_block_.assign(rows, row_indices_);
      std::copy_n(weighted_block_.values(), std::ssize(row_indices_) * feature_count_, row);
      value_weights = weighted_block_.weights();
    } else {
      gather_rows(rows, row_indices_.data(), std::ssize(row_indices_), row);
    }
    for (const KeyedRow& item : selected_rows) {
      if (!is_all_missing({row, row + feature_count_})) {
        T* destination = &values[count() * feature_count_];
        if (destination != row) std::copy_n(row, feature_count_, destination);
        if (value_weights != nullptr) {
          std::vector<double>& stored = storage_->value_weights;
          stored.resize(count() * feature_count_, 1);
          stored.insert(stored.end(), value_weights, value_weights + feature_count_);
        }
        append_key_and_weight(rows, item);
      }
      row += feature_count_;
      if (value_weights != nullptr) value_weights += feature_count_;
    }
  }

  void append_sparse(const Rows& rows, std::span<const KeyedRow> selected_rows) {
    for (const KeyedRow& item : selected_rows) {
      row_.assign(rows.slice(item.second, 1));
      if (is_all_missing(row_.values())) continue;
      storage_->entries.append(row_.rows(feature_count_, nullptr));
      append_key_and_weight(rows, item);
    }
  }

  Index feature_count_;
  bool is_sparse_;
  bool is_weighted_;
  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  std::vector<std::uint64_t> keys_;
  std::vector<Index> row_indices_;
  CsrBlock<T> row_;
  WeightedBlock<T> weighted_block_;
};

template <class T>
Sample draw_sample(const Rows& rows, Index limit, std::uint64_t seed, std::uint64_t last_key,
                   const Execution& execution) {
  SampleBuilder<T> builder(rows.features, rows.sparse(), rows.weights != nullptr);
  // Scans a key range that holds `limit` rows with high probability, and doubles it while
  // all-missing or zero-weight rows leave the sample short.
  std::uint64_t min_key = 0;
  for (Index target_count = limit; builder.count() < limit; target_count *= 2) {
    const std::uint64_t max_key = std::min(likely_last_key(target_count, rows.count), last_key);
    const std::vector<KeyedRow> keyed_rows =
        find_rows_in_key_range(rows, Random(seed), min_key, max_key, execution);
    builder.reserve(std::min<Index>(limit, builder.count() + std::ssize(keyed_rows)));
    for (Index next = 0; next < std::ssize(keyed_rows) && builder.count() < limit;) {
      poll_caller(execution);
      const Index count = std::min<Index>({std::ssize(keyed_rows) - next, limit - builder.count(),
                                           1 + ((1 << 20) / rows.stored_per_row())});
      builder.append(rows, std::span(keyed_rows).subspan(next, count));
      next += count;
    }
    if (max_key == last_key) break;
    min_key = max_key + 1;
  }
  return std::move(builder).finish();
}

}  // namespace

std::uint64_t likely_last_key(Index limit, Index rows) {
  const auto target_count = static_cast<double>(limit);
  const double fraction = (target_count + (5 * std::sqrt(target_count)) + 5) /
                          static_cast<double>(std::max<Index>(rows, 1));
  return fraction < 1 ? static_cast<std::uint64_t>(fraction * 0x1p64) : kLastKey;
}

Sample sample(const Rows& rows, Index limit, std::uint64_t seed, const Execution& execution,
              std::uint64_t last_key) {
  return with_precision(rows.precision(), [&]<class T>(T) {
    return draw_sample<T>(rows, std::clamp<Index>(limit, 0, rows.count), seed, last_key, execution);
  });
}

Sample gather_sample(const Rows& rows, std::span<const KeyedRow> selected_rows) {
  return with_precision(rows.precision(), [&]<class T>(T) {
    SampleBuilder<T> builder(rows.features, rows.sparse(), rows.weights != nullptr);
    builder.append(rows, selected_rows);
    return std::move(builder).finish();
  });
}

Sample replace_weights(const Sample& sample, std::vector<double> weights) {
  const auto storage =
      std::make_shared<std::pair<std::shared_ptr<const void>, std::vector<double>>>(
          sample.storage, std::move(weights));
  Rows rows = sample.rows;
  rows.weights = storage->second.data();
  return {rows, sample.keys, storage};
}

std::vector<double> copy_weights(const Rows& rows) {
  return rows.weights != nullptr ? std::vector<double>(rows.weights, rows.weights + rows.count)
                                 : std::vector<double>(rows.count, 1);
}

Sample merge(std::span<const Sample> parts, Index limit) {
  if (parts.empty()) return {};
  std::vector<std::pair<KeyedRow, const Rows*>> order;
  Precision precision = Precision::kFloat32;
  bool is_sparse = false;
  bool is_weighted = false;
  for (const Sample& block_sample : parts) {
    if (block_sample.rows.features != parts[0].rows.features ||
        block_sample.rows.count != std::ssize(block_sample.keys))
      throw_invalid_argument("cannot merge a sample with ", block_sample.rows.features,
                             " features, ", block_sample.rows.count, " rows and ",
                             block_sample.keys.size(), " keys: expected ", parts[0].rows.features,
                             " features and one key per row");
    precision = std::max(precision, block_sample.rows.precision());
    is_sparse = is_sparse || block_sample.rows.sparse();
    is_weighted = is_weighted || block_sample.rows.weights != nullptr;
    for (Index row = 0; row < block_sample.rows.count; ++row)
      order.emplace_back(KeyedRow{block_sample.keys[row], row}, &block_sample.rows);
  }
  std::ranges::sort(order, {}, [](const auto& item) { return item.first.first; });
  order.resize(std::clamp<Index>(limit, 0, std::ssize(order)));
  return with_precision(precision, [&]<class T>(T) {
    SampleBuilder<T> builder(parts[0].rows.features, is_sparse, is_weighted);
    builder.reserve(std::ssize(order));
    for (const auto& [item, rows] : order) builder.append(*rows, {&item, 1});
    return std::move(builder).finish();
  });
}

void Reservoir::add(const Rows& rows, const Execution& execution) {
  add(sample(rows, limit_, seed_, execution, last_key_));
}

void Reservoir::add(Sample part) {
  if (part.keys.empty() && !parts_.empty()) return;
  stored_row_count_ += part.rows.count;
  parts_.push_back(std::move(part));
  // Merging copies every row, so it is deferred until its amortized cost per new row is constant.
  if (stored_row_count_ > limit_ + (limit_ / 2)) compact();
}

const Sample& Reservoir::compact() {
  if (parts_.size() != 1 || stored_row_count_ > limit_) parts_ = {merge(parts_, limit_)};
  stored_row_count_ = parts_[0].rows.count;
  if (stored_row_count_ == limit_ && stored_row_count_ > 0) last_key_ = parts_[0].keys.back();
  return parts_[0];
}

}  // namespace somforge
