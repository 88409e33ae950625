#ifndef SOMFORGE_HOOKS_H
#define SOMFORGE_HOOKS_H

/* The six customizable operations, as C function pointers.
 *
 * Each hook takes the user pointer first. It returns 0 on success; any other value makes the
 * enclosing call fail. Vectors are doubles at any map precision, with NaN for a missing value. A
 * codebook is a row-major (units, features) matrix. Pointer arguments are valid until the hook
 * returns. */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Computes a distance on the map.
 * @param i Index of the winner.
 * @param j Index of another unit.
 * @param[out] distance The distance from `i` to `j`. */
typedef int (*somforge_map_distance_hook)(void* user, int64_t i, int64_t j, double* distance);

/* Computes the distance from a row to a unit.
 * @param x,w The row and the unit's vector, multiplied by the feature scale; size `features`.
 * @param[out] distance The distance from `x` to `w`. */
typedef int (*somforge_distance_hook)(void* user, const double* x, const double* w,
                                      int64_t features, double* distance);

/* Selects the winners of a row.
 * @param codebook Unit vectors multiplied by the feature scale; size `units * features`.
 * @param x The row multiplied by the feature scale; size `features`.
 * @param[out] winners Distinct unit indices, best first; size `k`. */
typedef int (*somforge_winner_hook)(void* user, const double* codebook, int64_t units,
                                    int64_t features, const double* x, int64_t k, int64_t* winners);

/* Moves a unit's vector toward a row.
 * @param[in,out] w The unit's vector; size `features`.
 * @param x The row; size `features`.
 * @param amount Step size. The default operation is w += amount * (x - w). */
typedef int (*somforge_adapt_vector_hook)(void* user, double* w, const double* x, int64_t features,
                                          double amount);

/* Computes the learning rate of a step.
 * @param step Step index, in [0, steps).
 * @param steps Total step count.
 * @param[out] rate The learning rate, in [0, 1]. */
typedef int (*somforge_rate_hook)(void* user, int64_t step, int64_t steps, double* rate);

/* One online step. Its three functions are the active implementations (hook or default), and
 * take `context` as their first argument. */
typedef struct somforge_step {
  double* codebook; /* Size `units * features`. */
  int64_t units;
  int64_t features;
  const double* x; /* Size `features`. */
  int64_t row;     /* Row index of x in the data. */
  int64_t index;   /* Zero-based step index. */
  int64_t winner;
  double radius;
  double rate; /* Learning rate, adjusted for the row's weight. */
  void* context;
  somforge_map_distance_hook map_distance;
  somforge_adapt_vector_hook adapt_vector;
  /* Writes the neighborhood weights for this winner and radius to `h`, of size `units`. */
  int (*influence)(void* context, double* h);
} somforge_step;

/* Performs the update of one online step.
 * @param step The current step. The hook modifies step->codebook in place. */
typedef int (*somforge_adapt_neighborhood_hook)(void* user, const somforge_step* step);

/* A NULL member selects the default operation. */
typedef struct somforge_hooks {
  somforge_map_distance_hook map_distance;
  somforge_distance_hook distance;
  somforge_winner_hook winner;
  somforge_adapt_neighborhood_hook adapt_neighborhood;
  somforge_adapt_vector_hook adapt_vector;
  somforge_rate_hook rate;
  void* user;      /* Passed to every hook. */
  int thread_safe; /* Nonzero allows concurrent calls to `distance` and `winner`. */
} somforge_hooks;

#ifdef __cplusplus
}
#endif

#endif
