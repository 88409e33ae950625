#ifndef SOMFORGE_H
#define SOMFORGE_H

/* The C99 interface.
 *
 * A function that can fail returns a status, and somforge_last_error() then names the cause.
 * Results are written to caller-owned buffers. Handles are immutable and thread-safe, and must
 * be released with the matching free function. On failure, an output handle is set to NULL. A
 * NULL pointer to options, a space or an execution selects the defaults. */

#include <stdint.h>

#include "somforge/export.h"
#include "somforge/hooks.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum somforge_status {
  SOMFORGE_OK = 0,
  SOMFORGE_INVALID_ARGUMENT = 1, /* Invalid input, or an invalid result from a hook. */
  SOMFORGE_OUT_OF_MEMORY = 2,
  SOMFORGE_HOOK_FAILED = 3, /* A hook returned a nonzero status. */
  SOMFORGE_OTHER_ERROR = 4
} somforge_status;

/* @return The library version, as a static string. */
SOMFORGE_API const char* somforge_version(void);
/* @return The message of this thread's last failure, valid until its next failure. Never NULL. */
SOMFORGE_API const char* somforge_last_error(void);

/* Grids. Unit i is at row i / cols, column i % cols. */

typedef struct somforge_grid somforge_grid;

enum { SOMFORGE_RECT = 0, SOMFORGE_HEX = 1 };
/* Grid flags: a torus, and 4 instead of 8 adjacent units on a rectangular lattice. */
enum { SOMFORGE_WRAP = 1, SOMFORGE_NO_DIAGONALS = 2 };
enum { SOMFORGE_MOST_NEIGHBORS = 8 };

/* @param rows,cols Grid shape; each at least 1.
 * @param lattice SOMFORGE_RECT or SOMFORGE_HEX.
 * @param flags A bitwise OR of grid flags, or 0.
 * @param[out] grid The new handle. */
SOMFORGE_API somforge_status somforge_grid_new(int64_t rows, int64_t cols, int lattice, int flags,
                                               somforge_grid** grid);
/* @param grid A handle, or NULL. */
SOMFORGE_API void somforge_grid_free(somforge_grid* grid);
/* @param[out] rows,cols,lattice,flags The arguments of somforge_grid_new. Each may be NULL. */
SOMFORGE_API somforge_status somforge_grid_shape(const somforge_grid* grid, int64_t* rows,
                                                 int64_t* cols, int* lattice, int* flags);
/* @param unit Unit index.
 * @param[out] x,y The unit's coordinates on the grid. */
SOMFORGE_API somforge_status somforge_grid_position(const somforge_grid* grid, int64_t unit,
                                                    double* x, double* y);
/* @param i,j Unit indices.
 * @param[out] distance Their distance on the grid. */
SOMFORGE_API somforge_status somforge_grid_distance(const somforge_grid* grid, int64_t i, int64_t j,
                                                    double* distance);
/* @param unit Unit index.
 * @param[out] neighbors Adjacent unit indices, ascending; size SOMFORGE_MOST_NEIGHBORS.
 * @param[out] count The number of indices written. */
SOMFORGE_API somforge_status somforge_grid_neighbors(const somforge_grid* grid, int64_t unit,
                                                     int64_t* neighbors, int64_t* count);

/* Data. */

enum { SOMFORGE_FLOAT32 = 0, SOMFORGE_FLOAT64 = 1 };

/* A non-owning view of a row-major matrix. NaN is a missing value. */
typedef struct somforge_rows {
  const void* values;
  int element; /* SOMFORGE_FLOAT32 or SOMFORGE_FLOAT64. */
  int64_t count;
  int64_t features;
  int64_t stride;        /* Row stride in elements, or 0 for `features`. */
  const double* weights; /* Row weights of size `count`, or NULL. */
} somforge_rows;

enum {
  SOMFORGE_EUCLIDEAN = 0,
  SOMFORGE_MANHATTAN = 1,
  SOMFORGE_CHEBYSHEV = 2,
  SOMFORGE_COSINE = 3,
  SOMFORGE_DOT = 4,
  SOMFORGE_CORRELATION = 5
};

/* The metric, feature scale and hooks. A map copies them, but the hooks' `user` must outlive the
 * map and all maps trained from it. */
typedef struct somforge_space {
  int metric;
  const double* feature_scale; /* Size `features`, or NULL. */
  const somforge_hooks* hooks; /* Or NULL. */
} somforge_space;

/* Threads and progress. */

typedef struct somforge_map somforge_map;
typedef struct somforge_progress somforge_progress;

/* Called periodically by trainers, on the calling thread.
 * @param user The pointer in somforge_execution.
 * @param done,total Completed and planned iterations.
 * @param progress A handle for somforge_snapshot, valid during the call.
 * @return 0 to continue. Any other value stops training, which succeeds with the current map. */
typedef int (*somforge_callback)(void* user, int64_t done, int64_t total,
                                 const somforge_progress* progress);
/* Copies the current map during a callback.
 * @param progress The callback's argument.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_snapshot(const somforge_progress* progress,
                                               somforge_map** map);

typedef struct somforge_execution {
  int threads; /* 0 selects OpenMP's setting. Results do not depend on it. */
  somforge_callback callback;
  void* user;
} somforge_execution;

/* Maps. */

/* @param grid The grid, which is copied.
 * @param codebook One row per unit, which is copied.
 * @param space Metric, feature scale and hooks, or NULL.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_map_new(const somforge_grid* grid,
                                              const somforge_rows* codebook,
                                              const somforge_space* space, somforge_map** map);
/* Creates a copy of `map` with additional hooks. A trainer uses all hooks of its initial map,
 * and its result retains `distance` and `winner`.
 * @param hooks Its non-NULL members override the hooks of `map`.
 * @param[out] hooked The new handle. */
SOMFORGE_API somforge_status somforge_map_with_hooks(const somforge_map* map,
                                                     const somforge_hooks* hooks,
                                                     somforge_map** hooked);
/* @param map A handle, or NULL. */
SOMFORGE_API void somforge_map_free(somforge_map* map);
/* @param[out] units,features Shape of the codebook. Each may be NULL.
 * @param[out] element SOMFORGE_FLOAT32 or SOMFORGE_FLOAT64. May be NULL. */
SOMFORGE_API somforge_status somforge_map_shape(const somforge_map* map, int64_t* units,
                                                int64_t* features, int* element);
/* @param[out] grid A new handle to a copy of the map's grid. */
SOMFORGE_API somforge_status somforge_map_grid(const somforge_map* map, somforge_grid** grid);
/* @param element The type of `values`: SOMFORGE_FLOAT32 or SOMFORGE_FLOAT64.
 * @param[out] values The row-major codebook; size `units * features`. */
SOMFORGE_API somforge_status somforge_map_codebook(const somforge_map* map, int element,
                                                   void* values);

enum {
  SOMFORGE_HISTORY_QE = 0,
  SOMFORGE_HISTORY_TE = 1,
  SOMFORGE_HISTORY_SQUARED_ERROR = 2,
  SOMFORGE_HISTORY_RUNNING_QE = 3,
  SOMFORGE_HISTORY_RUNNING_TE = 4
};
/* Reads a series that the map's trainer recorded.
 * @param series A SOMFORGE_HISTORY_* constant.
 * @param[out] values The first min(capacity, length) values; size `capacity`.
 * @param capacity Size of `values`, or 0 to query only the length.
 * @param[out] length The full length of the series. */
SOMFORGE_API somforge_status somforge_map_history(const somforge_map* map, int series,
                                                  double* values, int64_t capacity,
                                                  int64_t* length);

/* Search and errors. */

/* Finds the k nearest units of each row, nearest first. Ties select the lowest index.
 * @param rows Input rows.
 * @param k Units per row, in [1, units].
 * @param execution Thread count and callback, or NULL.
 * @param[out] units Unit indices, or -1 for an all-NaN row; size `rows->count * k`.
 * @param[out] distances Distances, or NaN for an all-NaN row; size `rows->count * k`. May be
 *   NULL. */
SOMFORGE_API somforge_status somforge_winners(const somforge_map* map, const somforge_rows* rows,
                                              int64_t k, const somforge_execution* execution,
                                              int64_t* units, double* distances);
/* Computes the distance from each row to each unit.
 * @param rows Input rows.
 * @param execution Thread count and callback, or NULL.
 * @param[out] distances Row-major; size `rows->count * units`. */
SOMFORGE_API somforge_status somforge_distances(const somforge_map* map, const somforge_rows* rows,
                                                const somforge_execution* execution,
                                                double* distances);
/* @param rows Input rows.
 * @param execution Thread count and callback, or NULL.
 * @param[out] quantization Mean distance to the winner.
 * @param[out] topographic Fraction of rows whose two nearest units are not adjacent. NULL skips
 *   the search for second winners. */
SOMFORGE_API somforge_status somforge_errors(const somforge_map* map, const somforge_rows* rows,
                                             const somforge_execution* execution,
                                             double* quantization, double* topographic);

/* Feature scaling. */

enum { SOMFORGE_SCALING_STANDARD = 0, SOMFORGE_SCALING_ROBUST = 1 };

/* Computes the somforge_space.feature_scale that gives every feature a spread of 1.
 * @param rows Input rows.
 * @param scaling The spread: the standard deviation, or the interquartile range / 1.349.
 * @param execution Thread count, or NULL.
 * @param[out] feature_scale Size `rows->features`. A constant or empty feature gets 0. */
SOMFORGE_API somforge_status somforge_compute_feature_scale(const somforge_rows* rows, int scaling,
                                                            const somforge_execution* execution,
                                                            double* feature_scale);

/* Training. Obtain an options struct from its *_defaults function, then set members. */

enum {
  SOMFORGE_DEFAULT_SCHEDULE = 0, /* The trainer's default. */
  SOMFORGE_LINEAR = 1,
  SOMFORGE_EXPONENTIAL = 2,
  SOMFORGE_INVERSE_TIME = 3 /* Ignores `end`. */
};

typedef struct somforge_schedule {
  int shape;
  double start;
  double end;
} somforge_schedule;

enum { SOMFORGE_NO_WINDOW = 0, SOMFORGE_DISC = 1, SOMFORGE_SQUARE = 2 };

/* h = exp(-q (d / radius)^p) inside the window, so q = 0 is a bubble. If beta != 1, h is
 * asymmetric along `direction`. */
typedef struct somforge_neighborhood {
  double q;
  double p;
  int window;
  double beta;
  double direction[2];
} somforge_neighborhood;

typedef struct somforge_train_options {
  const somforge_grid* grid; /* NULL selects a hexagonal grid sized from the row count. */
  somforge_space space;
  uint64_t seed;
  double topology; /* In [0, 10]. Higher values reduce TE at the cost of QE. */
} somforge_train_options;

SOMFORGE_API somforge_train_options somforge_train_defaults(void);
/* Initializes and trains a map with the default algorithm.
 * @param rows Training rows.
 * @param options Options, or NULL.
 * @param execution Thread count and callback, or NULL.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_train(const somforge_rows* rows,
                                            const somforge_train_options* options,
                                            const somforge_execution* execution,
                                            somforge_map** map);

enum { SOMFORGE_START_PCA = 0, SOMFORGE_START_SAMPLE = 1, SOMFORGE_START_UNIFORM = 2 };

/* Creates an initial map.
 * @param rows Training rows.
 * @param grid The grid of the map.
 * @param method A SOMFORGE_START_* constant.
 * @param space Metric, feature scale and hooks, or NULL.
 * @param seed Random seed.
 * @param execution Thread count and callback, or NULL.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_initialize(const somforge_rows* rows,
                                                 const somforge_grid* grid, int method,
                                                 const somforge_space* space, uint64_t seed,
                                                 const somforge_execution* execution,
                                                 somforge_map** map);

enum { SOMFORGE_SHUFFLE = 0, SOMFORGE_RANDOM = 1, SOMFORGE_SEQUENTIAL = 2 };

typedef struct somforge_online_options {
  int64_t steps; /* 0 selects `row_order_length`, or else max(500 * units, rows). */
  somforge_schedule radius;
  somforge_schedule rate;
  somforge_neighborhood neighborhood;
  int order;
  const int64_t* row_order; /* Row indices that override `order` and repeat, or NULL. */
  int64_t row_order_length;
  /* NULL, or for each row a unit index that replaces its winner, or -1. */
  const int64_t* fixed_winners;
  uint64_t seed;
  int track;
} somforge_online_options;

SOMFORGE_API somforge_online_options somforge_online_defaults(void);
/* Trains online, one row per step.
 * @param start The initial map.
 * @param rows Training rows.
 * @param options Options, or NULL.
 * @param execution Thread count and callback, or NULL.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_train_online(const somforge_map* start,
                                                   const somforge_rows* rows,
                                                   const somforge_online_options* options,
                                                   const somforge_execution* execution,
                                                   somforge_map** map);

typedef struct somforge_batch_options {
  int64_t epochs;
  somforge_schedule radius;
  somforge_neighborhood neighborhood;
  int track;
} somforge_batch_options;

SOMFORGE_API somforge_batch_options somforge_batch_defaults(void);
/* Trains the batch map, one pass over the rows per epoch.
 * @param start The initial map.
 * @param rows Training rows.
 * @param options Options, or NULL.
 * @param execution Thread count and callback, or NULL.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_train_batch(const somforge_map* start,
                                                  const somforge_rows* rows,
                                                  const somforge_batch_options* options,
                                                  const somforge_execution* execution,
                                                  somforge_map** map);

enum { SOMFORGE_SCOPE_ALL = 0, SOMFORGE_SCOPE_ADJACENT = 1 };

/* Runs the different-elements competition.
 * @param start The initial map.
 * @param rows Training rows.
 * @param scope A SOMFORGE_SCOPE_* constant: the units to which a row may be reassigned.
 * @param max_rounds Round limit, at least 1.
 * @param execution Thread count and callback, or NULL.
 * @param[out] map The new handle. */
SOMFORGE_API somforge_status somforge_compete(const somforge_map* start, const somforge_rows* rows,
                                              int scope, int64_t max_rounds,
                                              const somforge_execution* execution,
                                              somforge_map** map);
/* Searches for a map with a lower QE and no higher TE.
 * @param start The initial map.
 * @param rows Training rows.
 * @param seed Random seed.
 * @param execution Thread count and callback, or NULL.
 * @param[out] map A new handle to the improved map, or to a copy of `start` if none is found. */
SOMFORGE_API somforge_status somforge_refine(const somforge_map* start, const somforge_rows* rows,
                                             uint64_t seed, const somforge_execution* execution,
                                             somforge_map** map);

#ifdef __cplusplus
}
#endif

#endif
