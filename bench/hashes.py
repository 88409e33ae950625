"""Print a hash of the codebook for each trainer, metric, input and instruction set.

A refactoring must leave the output of ``python -m bench.hashes`` unchanged.
"""

import hashlib
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse

import somforge as sf
from somforge import _core

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine", "dot")
GRID = sf.Grid(7, 6)


def generate_inputs() -> dict[str, Any]:
    generator = np.random.default_rng(0)
    narrow = generator.normal(size=(600, 5)) + 3 * generator.integers(0, 3, (600, 1))
    wide = generator.normal(size=(400, 8)) @ generator.normal(size=(8, 90))
    return {
        "float32": narrow.astype(np.float32),
        "float64": narrow,
        "wide": wide.astype(np.float32),
        "missing": np.where(generator.random(narrow.shape) < 0.1, np.nan, narrow),
        "sparse": scipy.sparse.csr_array(np.where(wide > 3, wide, 0)),
    }


def list_trainers(X: Any, metric: str) -> Iterator[tuple[str, Callable[[], sf.Map]]]:
    initial_map = sf.initialize(X, GRID, "sample", metric=metric)
    labels = np.arange(X.shape[0]) % 3
    labeled_map = initial_map.replace(labels=np.arange(GRID.units) % 3)
    rate_hook = sf.Hooks(rate=lambda step, steps: 0.1 * (1 - step / steps))

    def train_incrementally() -> sf.Map:
        trainer = sf.IncrementalTrainer(GRID, metric=metric)
        trainer.partial_fit(X[:300])
        trainer.partial_fit(X[300:])
        return trainer.map

    yield "initialize", lambda: sf.initialize(X, GRID, metric=metric)
    yield "train", lambda: sf.train(X, GRID, metric=metric)
    yield "refine", lambda: sf.refine(initial_map, X)
    yield "train_batch", lambda: sf.train_batch(initial_map, X)
    yield "train_online", lambda: sf.train_online(initial_map, X, steps=2000)
    yield "train_online_hooks", lambda: sf.train_online(initial_map, X, steps=200, hooks=rate_hook)
    yield "compete", lambda: sf.compete(initial_map, X, max_rounds=5)
    yield "incremental", train_incrementally
    yield "lvq", lambda: sf.lvq.train(labeled_map, X, labels, steps=1000)


def main() -> None:
    inputs = generate_inputs()
    for instruction_set, input_name, metric in product(_core.instruction_sets(), inputs, METRICS):
        _core.use_instruction_set(instruction_set)
        for trainer_name, run_trainer in list_trainers(inputs[input_name], metric):
            try:
                digest = hashlib.sha256(run_trainer().codebook.tobytes()).hexdigest()[:16]
            except ValueError:
                digest = "unsupported"
            print(instruction_set, input_name, metric, trainer_name, digest)


if __name__ == "__main__":
    main()
