// Compiled once per instruction set, with SOMFORGE_TABLE naming the only symbol that it exports.

#include "kernels/chunked_int8_products.hpp"
#include "kernels/exact_distances.hpp"
#include "kernels/exact_top_k.hpp"
#include "kernels/int8_products.hpp"
#include "kernels/lower_bounds.hpp"
#include "kernels/online_steps.hpp"
#include "kernels/reductions.hpp"
#include "kernels/selection.hpp"
#include "kernels/single_row_argmin.hpp"
#include "kernels/sparse_products.hpp"
#include "kernels/unit_update.hpp"
#include "kernels/weighted_distances.hpp"

namespace somforge::kernels {
namespace {

template <class T>
constexpr TypedKernelTable<T> kTypedTable = {
    .lane_count = kLanes<T>,
    .scan_values = scan_values<T>,
    .center_unit = center_unit<T>,
    .pack_tile = pack_tile<T>,
    .pack_block = pack_block<T>,
    .select_exact_top_k = select_exact_top_k<T>,
    .compute_distances = compute_distances<T>,
    .select_top_k_candidates = select_top_k_candidates<T>,
    .find_nearest_units = find_nearest_units<T>,
    .multiply = multiply<T>,
    .scatter_add_rows = scatter_add_rows<T>,
    .compute_column_statistics = compute_column_statistics<T>,
    .compute_neighborhood_weights = compute_neighborhood_weights<T>,
    .update_units = update_units<T>,
    .run_online_steps = run_online_steps<T>,
    .sparse = kSparseTable<T>,
    .weighted = kWeightedTable<T>,
};

}  // namespace

constinit const KernelTable SOMFORGE_TABLE = {
    .float32 = kTypedTable<float>,
    .float64 = kTypedTable<double>,
    .compute_squared_norms = compute_squared_norms,
    .append_presence_mask = append_presence_mask,
    .compute_products = compute_products<float>,
    .compute_box_distances = compute_box_distances,
    .max_level = kMaxLevel,
    .supports_wrapping = SOMFORGE_VECTOR_BYTES == 32,
    .quantize_tile = quantize_tile,
    .compute_int8_products = compute_int8_products,
    .quantize_chunks = quantize_chunks,
    .compute_chunked_products = compute_chunked_products,
};

}  // namespace somforge::kernels
