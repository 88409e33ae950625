/* The C side of native.py. Each function makes one call of the C interface. */

#include <somforge/somforge.h>
#include <stdlib.h>

typedef struct context {
  somforge_rows rows;
  somforge_grid* grid;
  somforge_map* map;
  int64_t* units;
} context;

context* context_new(int grid_rows, int grid_cols, const float* codebook, int count, int features,
                     const float* values) {
  const somforge_rows vectors = {codebook, SOMFORGE_FLOAT32, grid_rows * grid_cols, features};
  context* c = calloc(1, sizeof *c);
  c->rows = (somforge_rows){values, SOMFORGE_FLOAT32, count, features};
  c->units = malloc(count * sizeof *c->units);
  if (somforge_grid_new(grid_rows, grid_cols, SOMFORGE_HEX, 0, &c->grid) ||
      somforge_map_new(c->grid, &vectors, NULL, &c->map)) {
    abort();
  }
  return c;
}

static somforge_map* result;

static int free_result(somforge_status status) {
  somforge_map_free(result);
  return status;
}

int winners(const context* c) {
  return somforge_winners(c->map, &c->rows, 1, NULL, c->units, NULL);
}

int distances(const context* c, double* out) {
  return somforge_distances(c->map, &c->rows, NULL, out);
}

int errors(const context* c) {
  double qe = 0;
  double te = 0;
  return somforge_errors(c->map, &c->rows, NULL, &qe, &te);
}

int initialize(const context* c) {
  return free_result(
      somforge_initialize(&c->rows, c->grid, SOMFORGE_START_PCA, NULL, 0, NULL, &result));
}

int train(const context* c) {
  somforge_train_options options = somforge_train_defaults();
  options.grid = c->grid;
  return free_result(somforge_train(&c->rows, &options, NULL, &result));
}

int train_batch(const context* c) {
  return free_result(somforge_train_batch(c->map, &c->rows, NULL, NULL, &result));
}

int train_online(const context* c) {
  somforge_online_options options = somforge_online_defaults();
  options.steps = c->rows.count;
  return free_result(somforge_train_online(c->map, &c->rows, &options, NULL, &result));
}

int compete(const context* c, int rounds) {
  return free_result(somforge_compete(c->map, &c->rows, SOMFORGE_SCOPE_ALL, rounds, NULL, &result));
}

int refine(const context* c) {
  return free_result(somforge_refine(c->map, &c->rows, 0, NULL, &result));
}
