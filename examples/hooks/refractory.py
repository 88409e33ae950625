"""Neme's selective refractoriness, as Le Anh Tu (2019) describes it.

The radius does not shrink. Instead, each unit that a winner has moved decides whether to ignore
that winner the next time. The chapter does not say how it decides, or for how long. Here it does so
with a probability that grows with its distance from the winner, from 0 there to 1 at the radius,
and then ignores that winner's next `period` wins.
"""

import numpy as np

import somforge as sf


class Refractory:
    def __init__(self, period=10, seed=0):
        self.period = period
        self.random = np.random.default_rng(seed)
        self.rest = {}  # (winner, unit): remaining wins that the unit ignores
        self.hooks = sf.Hooks(adapt_neighborhood=self.adapt_neighborhood)

    def adapt_neighborhood(self, step):
        for unit, h in enumerate(step.influence()):
            pair = step.winner, unit
            if self.rest.get(pair):
                self.rest[pair] -= 1
            elif (distance := step.map_distance(*pair)) <= step.radius:
                step.adapt_vector(step.codebook[unit], step.x, step.rate * h)
                if self.random.random() * step.radius < distance:
                    self.rest[pair] = self.period


if __name__ == "__main__":
    X = np.random.default_rng(0).random((500, 2))
    initial_map = sf.initialize(X, sf.Grid(5, 5))
    som = sf.train_online(initial_map, X, steps=2000, radius=2, hooks=Refractory().hooks)
    print("QE and TE:", np.round(som.errors(X), 3))
