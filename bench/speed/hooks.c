/* The C side of bench/speed/hooks.py: two hooks, and a loop of one-row searches. */

#include <math.h>
#include <somforge/somforge.h>
#include <stddef.h>

int distance(void* user, const double* x, const double* w, int64_t features, double* out) {
  double total = 0;
  (void)user;
  for (int64_t j = 0; j < features; ++j) total += (x[j] - w[j]) * (x[j] - w[j]);
  *out = sqrt(total);
  return 0;
}

int adapt_vector(void* user, double* w, const double* x, int64_t features, double amount) {
  (void)user;
  for (int64_t j = 0; j < features; ++j) w[j] += amount * (x[j] - w[j]);
  return 0;
}

int search_single_rows(int side, int features, int count, int rounds, const float* codebook,
                       const float* values, int64_t* units) {
  const somforge_rows vectors = {codebook, SOMFORGE_FLOAT32, side * side, features, 0, NULL};
  somforge_grid* grid = NULL;
  somforge_map* map = NULL;
  int failed = somforge_grid_new(side, side, SOMFORGE_RECT, 0, &grid) ||
               somforge_map_new(grid, &vectors, NULL, &map);
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < count && !failed; ++i) {
      const somforge_rows row = {values + i * features, SOMFORGE_FLOAT32, 1, features, 0, NULL};
      failed = somforge_winners(map, &row, 1, NULL, units + i, NULL);
    }
  }
  somforge_map_free(map);
  somforge_grid_free(grid);
  return failed;
}
