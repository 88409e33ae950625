"""Germen's hit counts, as Le Anh Tu (2019) describes them: a unit that has won often moves less.

The chapter gives no formula. Here a unit's update is divided by 1 + its hits over the mean hits of
all units, counted before the step.
"""

import numpy as np

import somforge as sf


class HitCounts:
    def __init__(self, grid):
        self.hits = np.zeros(grid.units)
        self.hooks = sf.Hooks(adapt_neighborhood=self.adapt_neighborhood)

    def adapt_neighborhood(self, step):
        relative_hits = self.hits / (self.hits.mean() or 1)
        amounts = step.rate * step.influence() / (1 + relative_hits)
        for w, amount in zip(step.codebook, amounts, strict=True):
            step.adapt_vector(w, step.x, amount)
        self.hits[step.winner] += 1


if __name__ == "__main__":
    X = np.random.default_rng(0).random((500, 2))
    initial_map = sf.initialize(X, sf.Grid(5, 5))
    som = sf.train_online(initial_map, X, steps=2000, hooks=HitCounts(initial_map.grid).hooks)
    print("QE and TE:", np.round(som.errors(X), 3))
