"""The built-in steps for the Euclidean metric, reimplemented as Python hooks and native hooks.

The rate is Linear(0.5, 0).
"""

import numpy as np
from numba import carray, cfunc

import somforge as sf
from somforge import jit

HOOK_NAMES = list(jit.SIGNATURES)


def make_python_hooks(grid):
    def winner(codebook, x, k):
        return np.argsort(np.nansum((codebook - x) ** 2, axis=1), kind="stable")[:k]

    def adapt_neighborhood(step):
        for w, h in zip(step.codebook, step.influence(), strict=True):
            step.adapt_vector(w, step.x, step.rate * h)

    def adapt_vector(w, x, amount):
        w += amount * np.where(np.isnan(x), 0, x - w)

    units = np.arange(grid.units)
    grid_distances = grid.distance(units[:, None], units)
    return {
        "map_distance": lambda i, j: grid_distances[i, j],
        "distance": lambda x, w: (len(x) * np.nanmean((x - w) ** 2)) ** 0.5,
        "winner": winner,
        "adapt_neighborhood": adapt_neighborhood,
        "adapt_vector": adapt_vector,
        "rate": lambda step, steps: 0.5 * (1 - step / steps),
    }


@cfunc(jit.SIGNATURES["map_distance"])
def map_distance(user, i, j, out):
    """Distance on a non-toroidal grid. `user` points to the unit positions."""
    positions = carray(user, (max(i, j) + 1, 2), np.float64)
    out[0] = np.hypot(positions[i, 0] - positions[j, 0], positions[i, 1] - positions[j, 1])
    return 0


@cfunc(jit.SIGNATURES["distance"])
def distance(user, x, w, features, out):
    total, present_count = 0.0, 0
    for j in range(features):
        if not np.isnan(x[j]):
            total += (x[j] - w[j]) ** 2
            present_count += 1
    out[0] = np.sqrt(total * features / present_count)
    return 0


@cfunc(jit.SIGNATURES["winner"])
def winner(user, codebook, units, features, x, k, out):
    previous = (-1.0, -1)
    for rank in range(k):
        best = (np.inf, -1)
        for unit in range(units):
            total = 0.0
            for j in range(features):
                if not np.isnan(x[j]):
                    total += (x[j] - codebook[unit * features + j]) ** 2
            if previous < (total, unit) < best:
                best = (total, unit)
        previous = best
        out[rank] = best[1]
    return 0


@cfunc(jit.SIGNATURES["adapt_neighborhood"])
def adapt_neighborhood(user, step):
    """The default Gaussian, evaluated on the active `map_distance` hook."""
    state, codebook = jit.fields(step), jit.codebook(step)
    for unit in range(state.units):
        h = np.exp(-0.5 * (jit.map_distance(step, state.winner, unit) / state.radius) ** 2)
        jit.adapt_vector(step, codebook[unit], jit.x(step), state.rate * h)
    return 0


@cfunc(jit.SIGNATURES["adapt_vector"])
def adapt_vector(user, w, x, features, amount):
    for j in range(features):
        if not np.isnan(x[j]):
            w[j] += amount * (x[j] - w[j])
    return 0


@cfunc(jit.SIGNATURES["rate"])
def rate(user, step, steps, out):
    out[0] = 0.5 * (1 - step / steps)
    return 0


def make_numba_hooks(grid):
    hooks = {name: globals()[name] for name in HOOK_NAMES}
    return hooks | {"map_distance": sf.NativeHook(map_distance, user=grid.positions)}
