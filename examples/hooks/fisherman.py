"""Lee and Verleysen's fisherman rule, as Le Anh Tu (2019) describes it.

The winner moves toward the row, and each other unit inside the radius toward an adjacent unit one
level nearer the winner. A level is a breadth-first distance from the winner.

The chapter notes that the order of the units on a 2-D grid is left open, and gives no amounts. Here
a unit follows the unit of the level before that is nearest the winner on the grid (of two, the
lower index), after that one has moved, and by the usual rate times h.
"""

from functools import cache

import numpy as np

import somforge as sf


def make_fisherman_hooks(grid):
    @cache
    def list_links(winner):
        """Return the pairs (unit, unit that it follows), in breadth-first order."""
        links, level, visited = [], [winner], {winner}
        while level:
            leaders, level = sorted(level, key=lambda u: (grid.distance(winner, u), u)), []
            for leader in leaders:
                followers = [unit for unit in grid.neighbors(leader) if unit not in visited]
                visited.update(followers)
                level += followers
                links += [(unit, leader) for unit in followers]
        return links

    def adapt_neighborhood(step):
        w, amounts = step.codebook, step.rate * step.influence()
        step.adapt_vector(w[step.winner], step.x, amounts[step.winner])
        for unit, leader in list_links(step.winner):
            if step.map_distance(step.winner, unit) <= step.radius:
                step.adapt_vector(w[unit], w[leader], amounts[unit])

    return sf.Hooks(adapt_neighborhood=adapt_neighborhood)


if __name__ == "__main__":
    X = np.random.default_rng(0).random((500, 2))
    initial_map = sf.initialize(X, sf.Grid(5, 5))
    som = sf.train_online(initial_map, X, steps=2000, hooks=make_fisherman_hooks(initial_map.grid))
    print("QE and TE:", np.round(som.errors(X), 3))
