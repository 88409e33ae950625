"""Single-pass training on a stream of rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from somforge import _core
from somforge._chunks import Chunks
from somforge._data.names import FeatureNames, get_column_names, is_positional, unwrap_row
from somforge._data.scaling import check_scaling_method
from somforge._data.sources import iter_blocks
from somforge._grid import Grid
from somforge._hooks import Hooks
from somforge._io import storage
from somforge._io.files import PathLike
from somforge._map import Map, load
from somforge._schema.names import apply_schema
from somforge._schema.schema import Schema
from somforge._space import make_native_space
from somforge._utils.arguments import check_instance, check_real, resolve_seed, resolve_thread_count
from somforge._utils.locks import ForkAwareLock

START_ROWS_PER_UNIT = 50


class IncrementalTrainer:
    """Trains a map one chunk at a time, in bounded memory.

    Each chunk is one step of the descent of `train`, at the rate of a running mean. The trainer
    also keeps a uniform sample of the stream, and runs `train` on it whenever the stream has
    doubled or drifted. The result therefore depends little on the row order, but retraining may
    rearrange the units.

    Parameters
    ----------
    grid : Grid, optional
        Layout of the units, by default 20 x 20 hex.
    topology : float, optional
        Trade-off between QE and TE, as in `train`.
    metric : str, optional
        Distance metric, as in `train`. The default is "euclidean".
    feature_scale : {"standard", "robust"} or array-like of shape (n_features,), optional
        Multiplies each feature of rows and units before distances are computed. "standard" is
        1 / standard deviation, and "robust" is 1.349 / interquartile range. Both give a constant
        or empty feature the scale 0. They are recomputed from the sample at each retraining.
    schema : Schema, optional
        Converts data frames to features and sets their scales, as in `train`.
    hooks : Hooks, optional
        Replacements for `distance` and `winner`. The other hooks raise `ValueError`.
    start : Map, optional
        A trained map to update. It is never retrained, so its units keep their arrangement. It
        excludes `grid`, `topology`, `metric`, `feature_scale` and `schema`.
    start_weight : float, optional
        Number of rows that `start` represents, by default 50 per unit.
    seed : int or None, default=0
        Random seed. Equal seeds give bitwise-identical results, and None draws a new seed.
    n_threads : int, optional
        Number of threads, by default OpenMP's setting. It never changes the result.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> trainer = sf.IncrementalTrainer(sf.Grid(4, 4))
    >>> for chunk in np.random.default_rng(0).random((3, 100, 2)):
    ...     trainer = trainer.partial_fit(chunk)
    >>> trainer.rows_seen, trainer.map.codebook.shape
    (300, (16, 2))
    """

    def __init__(
        self,
        grid: Grid | None = None,
        *,
        topology: float | None = None,
        metric: str | None = None,
        feature_scale: ArrayLike | None = None,
        schema: Schema | None = None,
        hooks: Hooks | None = None,
        start: Map | None = None,
        start_weight: float | None = None,
        seed: int | None = 0,
        n_threads: int | None = None,
    ) -> None:
        self._seed = resolve_seed(seed)
        self._topology = 1.0 if topology is None else check_real(topology, "topology")
        self._thread_count = resolve_thread_count(n_threads)
        self._lock = ForkAwareLock("IncrementalTrainer")
        self._feature_names = unwrap_row(feature_scale).names  # Frames are matched to them.
        if schema is not None:
            check_instance(schema, Schema, "schema")
            self._feature_names, feature_scale = apply_schema(None, schema, feature_scale)
        self._has_start = start is not None
        self._scaling_method = feature_scale if isinstance(feature_scale, str) else None
        if start is None:
            if start_weight is not None:
                raise ValueError(f"start_weight={start_weight!r} requires a map as start")
            self._grid = Grid(20, 20) if grid is None else check_instance(grid, Grid, "grid")
            scaling = None
            if self._scaling_method is not None:
                scaling, feature_scale = check_scaling_method(self._scaling_method), None
            space = make_native_space(
                metric or "euclidean", feature_scale, hooks, self._feature_names
            )
            self._native = _core.IncrementalTrainer(
                self._grid._native, space, self._seed, self._topology, scaling
            )
            return
        if grid is not None or metric is not None or feature_scale is not None:
            raise ValueError(
                "grid, metric, feature_scale and schema must be None with start, "
                "which has its own grid and distance"
            )
        if topology is not None:
            raise ValueError(
                f"topology must be None with start, which is never retrained, not {topology!r}"
            )
        start = check_instance(start, Map, "start")._with_hooks(hooks)
        self._grid = start.grid
        self._feature_names = start.feature_names
        weight = START_ROWS_PER_UNIT * start.grid.units if start_weight is None else start_weight
        self._native = _core.IncrementalTrainer(start._native, check_real(weight, "start_weight"))

    def partial_fit(
        self, X: Any, sample_weight: ArrayLike | None = None, *, value_weight: Any = None
    ) -> IncrementalTrainer:
        """Update the map with more rows. An invalid chunk raises and leaves the state unchanged.

        Parameters
        ----------
        X : {array-like, sparse matrix, Chunks} of shape (n_rows, n_features)
            Training rows. NaN marks a missing value.
        sample_weight : array-like of shape (n_rows,), optional
            Nonnegative weight of each row. By default every row has weight 1.
        value_weight : array-like of shape (n_rows, n_features), optional
            Nonnegative weight of each value in the squared Euclidean distance, such as 1 / error^2.
            Weight 0 is equivalent to a missing value.

        Returns
        -------
        IncrementalTrainer
            This trainer.
        """
        with self._lock:
            X = Chunks(X) if isinstance(X, Iterator) else X
            names = self._resolve_feature_names(get_column_names(X))
            for block in iter_blocks(X, sample_weight, names, value_weight=value_weight):
                self._native.partial_fit(block, self._thread_count)
                self._feature_names = names
        return self

    def _resolve_feature_names(self, column_names: FeatureNames | None) -> FeatureNames | None:
        # The index 0..n-1 of a feature_scale Series names features only if X has those columns.
        names = self._feature_names
        if (
            type(names) is tuple
            and is_positional(names)
            and not self._has_start
            and not self._native.rows()
        ):
            return names if set(column_names or ()) == set(names or ()) else column_names
        return names or column_names

    @property
    def map(self) -> Map:
        """Snapshot of the current map. Later chunks do not modify it."""
        with self._lock:
            return Map._from_native(self._native.map(), self._feature_names)

    @property
    def rows_seen(self) -> int:
        """Number of rows processed."""
        with self._lock:
            return self._native.rows()

    def save(self, path: PathLike) -> None:
        """Write the trainer's state, including its sampled rows, to an .npz file.

        `IncrementalTrainer.load` restores the trainer, and `somforge.load` reads only the map.

        Parameters
        ----------
        path : str or path-like
            Output file. It is replaced atomically.
        """
        som, arrays = self._export_state()
        storage.write_map(path, (som or self.map)._get_fields(), arrays)

    @classmethod
    def load(
        cls, path: PathLike, *, hooks: Hooks | None = None, n_threads: int | None = None
    ) -> IncrementalTrainer:
        """Restore a trainer from a file that `save` wrote.

        Parameters
        ----------
        path : str or path-like
            Input file.
        hooks : Hooks, optional
            Required if the saved trainer had a `distance` or `winner` hook.
        n_threads : int, optional
            Number of threads, by default OpenMP's setting. It never changes the result.

        Returns
        -------
        IncrementalTrainer
            A trainer whose results are bitwise-identical to those of the saved one.
        """
        som, arrays = load(path, hooks=hooks), storage.read_extras(path)
        if "trainer_seed" not in arrays:
            raise ValueError(
                f"{path} holds a map but no trainer: use IncrementalTrainer(start=map)"
            )
        trainer = cls.__new__(cls)
        trainer._restore_state(
            som.grid, som.metric, som.feature_scale, som.hooks, n_threads, som, arrays
        )
        return trainer

    def _export_state(self) -> tuple[Map | None, dict[str, Any]]:
        with self._lock:
            native = self._native
            som = Map._from_native(native.map(), self._feature_names) if native.has_map() else None
            state: dict[str, Any] = {
                "seed": self._seed,
                "topology": self._topology,
                "has_start": self._has_start,
            }
            state |= native.state()
            if self._scaling_method is not None:
                state["scaling"] = self._scaling_method
            arrays = {f"trainer_{name}": value for name, value in state.items()}
            return som, arrays | {f"sample_{k}": v for k, v in native.sample().arrays().items()}

    def _restore_state(
        self,
        grid: Grid,
        metric: str,
        feature_scale: ArrayLike | None,
        hooks: Hooks | None,
        n_threads: int | None,
        som: Map | None,
        arrays: dict[str, Any],
    ) -> None:
        state, sample = (
            {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            for prefix in ("trainer_", "sample_")
        )
        settings = {"grid": grid, "metric": metric, "feature_scale": feature_scale, "hooks": hooks}
        settings["topology"] = float(state.get("topology", 1))
        if "scaling" in state:
            settings["feature_scale"] = str(state["scaling"])
        arguments: dict[str, Any] = {"start": som} if state["has_start"] else settings
        IncrementalTrainer.__init__(self, seed=int(state["seed"]), n_threads=n_threads, **arguments)
        self._feature_names = som.feature_names if som else None
        self._native.restore(som._native if som else None, state, _core.Sample.from_arrays(sample))

    def __getstate__(self) -> tuple[Any, ...]:
        space = self._native.space
        scale = np.array(space.feature_scale) if space.feature_scale else None
        hooks = None if self._has_start else space.hooks
        settings = self._grid, space.metric.name, scale, hooks
        return *settings, self._thread_count or None, *self._export_state(), self._feature_names

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._restore_state(*state[:-1])
        self._feature_names = state[-1]

    def __repr__(self) -> str:
        grid = f"{self._grid.rows} x {self._grid.cols} {self._grid.lattice}"
        return f"<IncrementalTrainer: {grid}, {self.rows_seen} rows seen>"
