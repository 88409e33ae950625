"""Lopez-Rubio's rule for 2-D data, as Le Anh Tu (2019) describes it: a step that makes the map
intersect itself is reverted.

The chapter says that such a step is redone, but not how. Here it is discarded, and training
continues with the next row. Nor does it cover an initial map that already intersects itself: here a
step is kept if it does not add intersections.
"""

import numpy as np

import somforge as sf


def undo_intersections(grid):
    def count_intersections(codebook):
        return sf.Map(grid, codebook).self_intersections()

    def adapt_neighborhood(step):
        previous_codebook = step.codebook.copy()
        for w, h in zip(step.codebook, step.influence(), strict=True):
            step.adapt_vector(w, step.x, step.rate * h)
        if (new_count := count_intersections(step.codebook)) and new_count > count_intersections(
            previous_codebook
        ):
            step.codebook[:] = previous_codebook

    return sf.Hooks(adapt_neighborhood=adapt_neighborhood)


if __name__ == "__main__":
    X = np.random.default_rng(0).random((500, 2))
    initial_map = sf.initialize(X, sf.Grid(6, 6))
    options = {"steps": 1000, "radius": 0.3, "rate": 0.8}
    for name, hooks in [("plain", None), ("undoing", undo_intersections(initial_map.grid))]:
        som = sf.train_online(initial_map, X, hooks=hooks, **options)
        print(name, "intersections:", som.self_intersections())
