"""The dot-product rule as hooks: the largest product wins, and updated vectors are normalized.

`metric="dot"` is the same rule, built in.
"""

import numpy as np

import somforge as sf


def distance(x, w):
    return -(x @ w)


def winner(codebook, x, k):
    """The default would give the same units from `distance`, at one call per unit."""
    return np.argsort(-(codebook @ x), kind="stable")[:k]


def adapt_vector(w, x, amount):
    w += amount * x
    w /= np.linalg.norm(w)


HOOKS = sf.Hooks(distance=distance, winner=winner, adapt_vector=adapt_vector)

if __name__ == "__main__":
    X = np.random.default_rng(0).normal(size=(500, 3))
    som = sf.train_online(sf.initialize(X, sf.Grid(4, 4)), X, steps=2000, hooks=HOOKS)
    print("norms:", np.linalg.norm(som.codebook, axis=1).round(6))
