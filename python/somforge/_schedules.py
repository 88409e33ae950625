"""Schedules: a radius or rate as a function of the completed fraction f of a run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

from somforge import _core

# A `Schedule` is also such a function.
ScheduleLike = Callable[[float], float] | float


class Schedule:
    """Base class of the schedules. Calling one with f in [0, 1] evaluates it."""

    def __post_init__(self) -> None:
        self._to_native()

    def _to_native(self) -> _core.Schedule:
        raise NotImplementedError

    def __call__(self, fraction: float) -> float:
        return self._to_native().at(fraction)


@dataclass(frozen=True)
class Linear(Schedule):  # numpydoc ignore=PR02
    """Schedule with the value ``start + (end - start) * f`` at the completed fraction f.

    Parameters
    ----------
    start, end : float
        Values at f = 0 and f = 1.

    Examples
    --------
    >>> import somforge as sf
    >>> sf.Linear(4, 1)(0.5)
    2.5
    """

    start: float
    end: float

    def _to_native(self) -> _core.Schedule:
        return _core.Schedule.linear(self.start, self.end)


@dataclass(frozen=True)
class Exponential(Schedule):  # numpydoc ignore=PR02
    """Schedule with the value ``start * (end / start) ** f`` at the completed fraction f.

    Parameters
    ----------
    start, end : float
        Positive values at f = 0 and f = 1.
    """

    start: float
    end: float

    def _to_native(self) -> _core.Schedule:
        return _core.Schedule.exponential(self.start, self.end)


@dataclass(frozen=True)
class InverseTime(Schedule):  # numpydoc ignore=PR02
    """SOM_PAK's schedule, with the value ``start / (1 + 100 * f)`` at the completed fraction f.

    Parameters
    ----------
    start : float
        Value at f = 0.
    """

    start: float

    def _to_native(self) -> _core.Schedule:
        return _core.Schedule.inverse_time(self.start)


def to_native_schedule(schedule: ScheduleLike | None, name: str) -> _core.Schedule | None:
    """Convert the trainer argument `name`. None selects the trainer's default."""
    if schedule is None:
        return None
    if isinstance(schedule, Schedule):
        return schedule._to_native()
    if isinstance(schedule, Real):
        return Linear(schedule, schedule)._to_native()
    if callable(schedule):
        return _core.Schedule.from_function(schedule, name)
    raise TypeError(
        f"{name} must be a number, a schedule such as Linear, or a function of the fraction "
        f"completed, not {schedule!r}"
    )
