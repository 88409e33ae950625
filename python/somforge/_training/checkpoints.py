"""Checkpoint files, from which an interrupted batch run resumes."""

import hashlib
import json
import os
from dataclasses import astuple, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import _core
from somforge._data.names import FeatureNames
from somforge._data.sources import as_source
from somforge._history import History
from somforge._io import storage
from somforge._io.files import PathLike
from somforge._map import Map
from somforge._neighborhoods import Gaussian

_MAX_SCHEDULE_SAMPLES = 10_000


class Checkpoint:
    """A map file that also stores the completed epoch count and a fingerprint of the run.

    `settings` is (epochs, native radius schedule, neighborhood, track).
    """

    def __init__(
        self,
        path: PathLike,
        start: Map,
        names: FeatureNames | None,
        source: _core.Source,
        settings: tuple[int, _core.Schedule | None, Any, bool],
        thread_count: int,
    ) -> None:
        self._path, self._feature_names = path, names
        if not os.path.isdir(os.path.dirname(os.path.abspath(path))):
            raise FileNotFoundError(f"the directory of the checkpoint {path} does not exist")
        summary = source.summarize(thread_count)
        self._fingerprint: dict[str, Any] = {
            "run": _serialize_settings(start, *settings),
            "rows": summary.rows,
            "columns": np.array([summary.low, summary.high, summary.mean, summary.weight]),
        }
        if start.hooks is not None:
            self._fingerprint["answers"] = _compute_hook_outputs(start)
        self.start, self.completed_epochs, self._history = start, 0, History()
        if os.path.exists(path):
            self._load_checkpoint()

    def _load_checkpoint(self) -> None:
        stored = storage.read_extras(self._path)
        if "run" not in stored:
            raise ValueError(
                f"{self._path} is a map file without checkpoint data: use another path"
            )
        run, saved_run = json.loads(self._fingerprint["run"]), json.loads(stored["run"].item())
        changed = [name for name in run if run[name] != saved_run[name]]
        if (
            not changed
            and "answers" in stored
            and not np.allclose(
                stored["answers"], self._fingerprint["answers"], 1e-5, 0, equal_nan=True
            )
        ):
            changed.append("set of hooks")
        if stored["rows"] != self._fingerprint["rows"] or not _compare_statistics(
            stored["columns"], self._fingerprint["columns"]
        ):
            changed.append("X or sample_weight")
        if changed:
            raise ValueError(
                f"{self._path} is the checkpoint of a run with another {', '.join(changed)}: "
                "delete it to restart, or use another path"
            )
        saved: dict[str, Any]
        saved, _ = storage.read_map(self._path, dict)
        self.start = self.start.replace(codebook=saved["codebook"])
        self.completed_epochs, self._history = int(stored["epochs_done"]), saved["history"]

    def prepend_history(self, som: Map) -> Map:
        """Return `som` with the history of the earlier epochs before its own."""
        earlier, later = self._history, som.history
        return som.replace(
            history=replace(later, qe=earlier.qe + later.qe, te=earlier.te + later.te)
        )

    def write(self, trained: _core.Trained, completed_epochs: int) -> None:
        som = self.prepend_history(
            Map._from_native(trained.map, self._feature_names, trained.history)
        )
        storage.write_map(
            self._path, som._get_fields(), self._fingerprint | {"epochs_done": completed_epochs}
        )


def _serialize_settings(
    start: Map, epochs: int, radius: _core.Schedule | None, neighborhood: Any, track: bool
) -> str:
    neighborhood = neighborhood or Gaussian()
    digest = hashlib.sha256(start.codebook.data).hexdigest()
    run = {
        "start": [digest, astuple(start.grid), start.metric, start.feature_scale],
        "epochs": epochs,
        "radius": radius and _sample_schedule(radius, epochs),
        "neighborhood": [type(neighborhood).__name__, astuple(neighborhood)],
        "track": track,
        "set of hooks": start.hooks and sorted(start.hooks._get_defined_hooks()),
    }
    return json.dumps(run, default=lambda value: value.tolist())


def _sample_schedule(radius: _core.Schedule, epochs: int) -> list[float]:
    """Return values that identify `radius`: three for a formula, one per epoch for a function."""
    count = min(epochs, _MAX_SCHEDULE_SAMPLES) if radius.is_function else 3
    return [radius.at(index / max(count - 1, 1)) for index in range(count)]


def _compute_hook_outputs(start: Map) -> NDArray[np.float64]:
    """Return the hooks' outputs for a few units used as rows, since code cannot be compared."""
    probe_units = slice(None, None, 1 + start.grid.units // 8)
    rows = start.codebook[probe_units]
    trained = _core.train_batch(
        start._native, as_source(rows, None), _core.BatchOptions(epochs=1), threads=1
    )
    updated_vectors = trained.map.codebook[probe_units]
    return np.hstack(
        [*start.winners(rows, min(3, start.grid.units)), updated_vectors], dtype=np.float64
    )


def _compare_statistics(stored: Any, current: Any) -> bool:
    """Compare (min, max, mean, weight) per feature. Sums may differ by block-order rounding."""
    if stored.shape != current.shape or not np.array_equal(stored[:2], current[:2]):
        return False
    magnitudes = np.array([np.abs(current[:2]).max(axis=0), current[3]])
    return not (np.abs(stored[2:] - current[2:]) > 1e-11 * magnitudes).any()
