"""The errors that a trainer recorded."""

from dataclasses import dataclass

from somforge import _core


@dataclass(frozen=True)
class History:
    """Record of the run that produced a map. Fields that it did not record are empty or None.

    Attributes
    ----------
    qe, te : tuple of float
        Quantization and topographic errors.

        - `compete`: `qe` has one entry per round.
        - `train` with ``track=True``: one entry per step, on a sample of up to 2,048 rows.
        - `refine`: the errors of the initial map, then those of the result if it differs.
        - `train_batch` with ``track=True``: one entry per epoch, measured before its update.
        - `train_online` with ``track=True``: one entry per hundredth of the steps.
    squared_error : tuple of float
        Mean squared distance to the winner in each round of `compete`.
    running_qe, running_te : float or None
        Means over all steps of `train_online` with ``track=True``.
    """

    qe: tuple[float, ...] = ()
    te: tuple[float, ...] = ()
    squared_error: tuple[float, ...] = ()
    running_qe: float | None = None
    running_te: float | None = None

    @classmethod
    def _from_native(cls, record: _core.History) -> "History":
        series = tuple(record.qe), tuple(record.te), tuple(record.squared_error)
        return cls(*series, record.running_qe, record.running_te)
