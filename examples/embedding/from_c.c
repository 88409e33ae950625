/* Runs each trainer on generated rows, and prints each result as a named line of numbers. */

#include <somforge/somforge.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 300, FEATURES = 3, UNITS = 4 * 5 };

static double values[ROWS * FEATURES];
static const somforge_rows rows = {values, SOMFORGE_FLOAT64, ROWS, FEATURES, 0, NULL};

static void check(somforge_status status) {
  if (status == SOMFORGE_OK) return;
  fprintf(stderr, "somforge: %s\n", somforge_last_error());
  exit(EXIT_FAILURE);
}

/* Prints the codebook, QE, TE and the winner of each row, then frees the map. */
static void report(const char* name, somforge_map* map) {
  double codebook[UNITS * FEATURES], qe, te;
  int64_t winners[ROWS];
  check(somforge_map_codebook(map, SOMFORGE_FLOAT64, codebook));
  check(somforge_errors(map, &rows, NULL, &qe, &te));
  check(somforge_winners(map, &rows, 1, NULL, winners, NULL));
  printf("%s", name);
  for (int i = 0; i < UNITS * FEATURES; ++i) printf(" %.17g", codebook[i]);
  printf(" %.17g %.17g", qe, te);
  for (int i = 0; i < ROWS; ++i) printf(" %d", (int)winners[i]);
  printf("\n");
  somforge_map_free(map);
}

/* The absolute difference in the feature whose index `user` points to. */
static int one_feature(void* user, const double* x, const double* w, int64_t features,
                       double* distance) {
  const int feature = *(const int*)user;
  if (feature >= features) return 1;
  *distance = x[feature] > w[feature] ? x[feature] - w[feature] : w[feature] - x[feature];
  return 0;
}

static int stop_at_third_epoch(void* user, int64_t done, int64_t total,
                               const somforge_progress* progress) {
  (void)total;
  if (done == 2) check(somforge_snapshot(progress, (somforge_map**)user));
  return done == 3;
}

int main(void) {
  somforge_grid* grid;
  somforge_map *initial_map, *hooked, *map, *snapshot = NULL;
  somforge_train_options train_options = somforge_train_defaults();
  somforge_online_options online = somforge_online_defaults();
  const somforge_execution execution = {0, stop_at_third_epoch, &snapshot};
  int feature = 1;
  const somforge_hooks hooks = {.distance = one_feature, .user = &feature};

  for (int i = 0; i < ROWS * FEATURES; ++i) values[i] = (i * i % 1009) / 1024.0;
  check(somforge_grid_new(4, 5, SOMFORGE_HEX, 0, &grid));
  check(somforge_initialize(&rows, grid, SOMFORGE_START_PCA, NULL, 0, NULL, &initial_map));

  train_options.grid = grid;
  check(somforge_train(&rows, &train_options, NULL, &map));
  report("train", map);

  online.steps = 2000;
  online.radius = (somforge_schedule){SOMFORGE_EXPONENTIAL, 3, 0.5};
  online.seed = 7;
  check(somforge_train_online(initial_map, &rows, &online, NULL, &map));
  report("online", map);

  check(somforge_map_with_hooks(initial_map, &hooks, &hooked));
  check(somforge_train_online(hooked, &rows, &online, NULL, &map));
  report("hooked", map);

  check(somforge_train_batch(initial_map, &rows, NULL, &execution, &map));
  report("stopped", map);
  report("snapshot", snapshot);

  check(somforge_compete(initial_map, &rows, SOMFORGE_SCOPE_ALL, 100, NULL, &map));
  report("compete", map);

  check(somforge_refine(initial_map, &rows, 0, NULL, &map));
  report("refine", map);

  somforge_map_free(hooked);
  somforge_map_free(initial_map);
  somforge_grid_free(grid);
  printf("version %s\n", somforge_version());
  return EXIT_SUCCESS;
}
