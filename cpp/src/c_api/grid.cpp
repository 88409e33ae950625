// Grids in the C API.

#include <algorithm>
#include <array>
#include <vector>

#include "c_api/boundary.hpp"

using namespace somforge;
using namespace somforge::c_api;

somforge_status somforge_grid_new(Index row_count, Index col_count, int lattice, int flags,
                                  somforge_grid** grid) {
  return create_handle(grid, [&] {
    if ((flags & ~(SOMFORGE_WRAP | SOMFORGE_NO_DIAGONALS)) != 0)
      throw_invalid_argument("invalid flags ", flags,
                             ": expected a combination of SOMFORGE_WRAP and SOMFORGE_NO_DIAGONALS");
    return Grid(row_count, col_count, to_enum(lattice, Lattice::kHex, "lattice"),
                (flags & SOMFORGE_WRAP) != 0, (flags & SOMFORGE_NO_DIAGONALS) == 0);
  });
}

void somforge_grid_free(somforge_grid* grid) { delete grid; }

somforge_status somforge_grid_shape(const somforge_grid* grid, Index* rows, Index* cols,
                                    int* lattice, int* flags) {
  return translate_exceptions([&] {
    const Grid& shape = get_grid(grid);
    write_optional(rows, shape.rows());
    write_optional(cols, shape.cols());
    write_optional(lattice, shape.lattice());
    write_optional(flags, (shape.wrap() ? SOMFORGE_WRAP : 0) |
                              (shape.diagonals() ? 0 : SOMFORGE_NO_DIAGONALS));
  });
}

somforge_status somforge_grid_position(const somforge_grid* grid, Index unit, double* x,
                                       double* y) {
  return translate_exceptions([&] {
    const std::array<double, 2> position = get_grid(grid).position(unit);
    *require_non_null(x, "x") = position[0];
    *require_non_null(y, "y") = position[1];
  });
}

somforge_status somforge_grid_distance(const somforge_grid* grid, Index i, Index j,
                                       double* distance) {
  return translate_exceptions(
      [&] { *require_non_null(distance, "distance") = get_grid(grid).distance(i, j); });
}

somforge_status somforge_grid_neighbors(const somforge_grid* grid, Index unit, Index* neighbors,
                                        Index* count) {
  return translate_exceptions([&] {
    const std::vector<Index> indices = get_grid(grid).neighbors(unit);
    std::ranges::copy(indices, require_non_null(neighbors, "neighbors"));
    *require_non_null(count, "count") = std::ssize(indices);
  });
}
