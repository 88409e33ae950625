"""The inputs. Each representation of the data is created on first use, outside the timing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

import somforge as sf
from bench.common import datasets
from bench.common.timing import Call
from somforge import lvq, pak

SEED = 41
CLASS_NAMES = np.array(["alder", "birch", "cedar", "elm", "fir", "hazel", "larch"])


@dataclass(frozen=True)
class Case:
    row_count: int
    feature_count: int
    grid: sf.Grid
    scratch_directory: Path

    @cached_property
    def X(self) -> np.ndarray:
        return datasets.make_clusters(self.row_count, self.feature_count, SEED)

    @cached_property
    def X_missing(self) -> np.ndarray:
        return datasets.add_missing_values(self.X, 0.1)

    @cached_property
    def y(self) -> np.ndarray:
        """Classes of equal size that overlap a little."""
        noisy = self.X[:, 0] + np.random.default_rng(SEED).normal(0, 0.1, self.row_count)
        return noisy.argsort().argsort() * len(CLASS_NAMES) // self.row_count

    @cached_property
    def class_names(self) -> np.ndarray:
        return CLASS_NAMES[self.y]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows, rounded to 3 decimals like typical measurements."""
        return pd.DataFrame(self.X.astype(float).round(3)).add_prefix("x")

    @cached_property
    def initial_map(self) -> sf.Map:
        return sf.initialize(self.X, self.grid, "sample")

    @cached_property
    def som(self) -> sf.Map:
        return self.train_map(self.X)

    @cached_property
    def codebook(self) -> np.ndarray:
        return self.som.codebook.copy()

    @cached_property
    def labeled(self) -> sf.Map:
        return self.som.with_labels(self.X, self.class_names)

    @cached_property
    def classifier(self) -> sf.Map:
        return lvq.initialize(self.X, self.y, self.grid.units, k=1)

    def train_map(self, X: np.ndarray) -> sf.Map:
        return sf.train_batch(sf.initialize(X, self.grid), X[:30_000], epochs=5)

    def get_path(self, name: str) -> Path:
        directory = self.scratch_directory / f"{self.row_count}-{self.grid.units}"
        directory.mkdir(exist_ok=True)
        return directory / name

    def get_input_file(self, name: str) -> Path:
        """Return the path of an input file, writing the file if it does not exist."""
        writers = {
            "rows.csv": lambda path: self.frame.to_csv(path, index=False),
            "rows.parquet": lambda path: self.frame.to_parquet(path),
            "rows.npy": lambda path: np.save(path, self.X),
            "rows.dat": lambda path: pak.write(
                path, pak.Table(self.frame.to_numpy(), self.class_names)
            ),
            "map.npz": lambda path: self.som.replace(feature_names=list(self.frame)).save(path),
            "map.cod": lambda path: pak.write_map(path, self.som),
            "lvq.cod": lambda path: pak.write_lvq(
                path, self.classifier.replace(labels=CLASS_NAMES[self.classifier.labels])
            ),
        }
        if not (path := self.get_path(name)).exists():
            writers[name](path)
        return path


Prepare = Callable[[Case], Call]


@dataclass(frozen=True)
class Feature:
    """A public function and its peer. `prepare` and `prepare_peer` return the calls to time.

    With `scales_with_units`, the tenfold case multiplies the unit count instead of the row count.
    """

    name: str
    prepare: Prepare
    peer: str = ""
    prepare_peer: Prepare | None = None
    interface: str = "functions"
    scales_with_units: bool = False
