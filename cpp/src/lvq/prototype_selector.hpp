#pragma once

#include <unordered_set>

#include "lvq/voting.hpp"
#include "runtime/aligned_buffer.hpp"

namespace somforge::lvq {

// Selects rows as prototypes, as documented for Picking. The k-NN vote is evaluated lazily for the
// scanned rows, and the data is never copied whole.
class PrototypeSelector {
 public:
  // Validates every row. `examples`, `space` and `execution` must outlive this object.
  PrototypeSelector(const Examples& examples, Index class_count, const Space& space,
                    const Picking& picking, const Execution& execution);

  // A row is usable if it has a class, a non-missing value and a positive weight.
  [[nodiscard]] Index usable_row_count() const { return std::ssize(scan_order_); }
  [[nodiscard]] double get_class_weight(Index c) const { return candidates_[c].weight; }
  [[nodiscard]] std::vector<Index> rank_usable_classes() const {
    return rank_classes(row_classes_, class_count_);
  }

  // Adds a prototype, which later selections do not duplicate.
  void add_prototype(std::span<const double> vector, Index c);
  // Adds up to quota[c] rows of each class c in scan order, and decrements quota[c] for each. With
  // `keep_outvoted`, a class with a positive quota and no accepted row gets its first row.
  void select_prototypes(std::vector<Index>& quota, bool keep_outvoted);

  [[nodiscard]] Index units() const { return std::ssize(unit_classes_); }
  [[nodiscard]] Classifier finish(Precision precision) const;

 private:
  // The rows of one class, as indices into scan_order_.
  struct ClassCandidates {
    std::vector<Index> scan_indices;
    std::size_t examined_count = 0;
    std::vector<Index> accepted;  // Those whose vote matched their class.
    std::size_t selected_count = 0;
    double weight = 0;
  };

  void find_usable_rows();
  void compute_class_means();
  // Gathers `rows`, replacing each missing value by the class mean.
  template <class T>
  Buffer<T> gather_imputed(std::span<const Index> rows) const;
  // Records (vector, c), and returns whether it was not recorded before.
  bool insert_if_new(std::span<const double> vector, Index c);
  // Appends the next unexamined scan indices of class c to `batch`.
  void append_candidates(Index c, Index required_count, std::vector<Index>& batch);
  template <class T>
  void run_knn_vote(std::span<const Index> scan_indices);

  Rows rows_;
  Index class_count_;
  const Space& space_;
  Index k_;
  const Execution& execution_;
  std::vector<Index> row_classes_;  // Per row; kNoClass if not usable.
  std::vector<Index> scan_order_;
  std::vector<ClassCandidates> candidates_;
  std::vector<double> means_;  // (classes, features). Empty if no value is missing.
  std::unordered_set<std::size_t> seen_hashes_;
  Buffer<double> unit_vectors_;
  std::vector<Index> unit_classes_;
};

}  // namespace somforge::lvq
