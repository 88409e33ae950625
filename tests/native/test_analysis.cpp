#include <array>
#include <cmath>
#include <vector>

#include "check.hpp"

using namespace somforge;
using testing::is_close;

namespace {

constexpr std::array kCodebook{0.0, 0.0, 3.0, 4.0, 9.0, 12.0};
constexpr std::array<double, 8> kValues{1, 0, -1, 0, 10, NAN, NAN, NAN};
constexpr std::array kWeights{1.0, 3.0, 2.0, 5.0};

Map make_chain() { return {Grid(1, 3), Rows::of(kCodebook.data(), 3, 2)}; }
Rows get_rows() { return Rows::of(kValues.data(), 4, 2, kWeights.data()); }

void test_compute_umatrix_on_chain_has_median_edge_lengths() {
  CHECK(compute_umatrix(make_chain()) == std::vector{5.0, 7.5, 10.0});
  CHECK(compute_full_umatrix(make_chain()).cells == std::vector{5.0, 5.0, 7.5, 10.0, 10.0});
}

void test_count_hits_and_unit_means_use_weights() {
  ArraySource source(get_rows());
  CHECK(count_hits(make_chain(), source) == std::vector{4.0, 0.0, 2.0});
  CHECK(count_hits(make_chain(), get_rows()) == std::vector{4.0, 0.0, 2.0});
  const std::vector<double> means = compute_unit_means(make_chain(), get_rows(), get_rows());
  CHECK(means[0] == -0.5 && std::isnan(means[2]) && means[4] == 10 && std::isnan(means[5]));
}

void test_impute_fills_rows_that_have_a_winner() {
  std::array<float, 8> filled{};
  impute(make_chain(), get_rows(), 1, filled.data());
  CHECK(filled[4] == 10 && filled[5] == 12 && std::isnan(filled[6]));
  CHECK_THROWS("k must", impute(make_chain(), get_rows(), 4, filled.data()));
}

void test_rank_labels_tie_selects_first_to_reach_count() {
  const std::vector<Index> groups{1, 1, 1, 1, kNoUnit};
  const std::vector<Index> labels{0, 1, 1, 0, 0};
  const LabelRankings rankings = rank_labels(groups, 2, labels, 2);
  CHECK(rankings.offsets == std::vector<Index>{0, 0, 2});
  CHECK(rankings.labels == std::vector<Index>{1, 0});
  CHECK_THROWS("labels must be in", rank_labels(groups, 2, labels, 1));
}

void test_evaluate_quality_combined_error_adds_path_length() {
  const std::array row{0.0, -1.0};
  ArraySource source(Rows::of(row.data(), 1, 2));
  CHECK(is_close(evaluate_quality(make_chain(), source).combined_error, 6));
}

}  // namespace

int main() {
  test_compute_umatrix_on_chain_has_median_edge_lengths();
  test_count_hits_and_unit_means_use_weights();
  test_impute_fills_rows_that_have_a_winner();
  test_rank_labels_tie_selects_first_to_reach_count();
  test_evaluate_quality_combined_error_adds_path_length();
}
