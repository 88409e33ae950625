"""A circular distance: the angles 359 and 1 are 2 degrees apart.

A distance hook alone changes the winners. Units must also move along the shorter arc, or one at 359
would traverse 358 degrees to reach a row at 1.
"""

import numpy as np

import somforge as sf


def compute_signed_angle(x, w):
    """Return the signed angle from w to x, in [-180, 180)."""
    return (x - w + 180) % 360 - 180


def distance(x, w):
    return np.linalg.norm(compute_signed_angle(x, w))


def adapt_vector(w, x, amount):
    w[:] = (w + amount * compute_signed_angle(x, w)) % 360


HOOKS = sf.Hooks(distance=distance, adapt_vector=adapt_vector)

if __name__ == "__main__":
    wind_directions = np.random.default_rng(0).normal(0, 20, (500, 1)) % 360
    initial_map = sf.initialize(wind_directions, sf.Grid(1, 8, "rect"), "sample")
    som = sf.train_online(initial_map, wind_directions, steps=2000, hooks=HOOKS)
    print(
        "units:",
        som.codebook.ravel().round(),
        "QE:",
        round(som.quantization_error(wind_directions), 1),
    )
