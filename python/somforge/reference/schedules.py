"""Radius and learning-rate schedules."""

from __future__ import annotations

from collections.abc import Callable

from somforge import Exponential, InverseTime, Linear

Schedule = Callable[[float], float] | float


def value_at(schedule: Schedule, fraction: float) -> float:
    """Evaluate a schedule.

    Parameters
    ----------
    schedule : {Linear, Exponential, InverseTime, callable, float}
        Schedule, function of `fraction`, or constant.
    fraction : float
        Fraction of the training completed, in [0, 1].

    Returns
    -------
    float
        Value of `schedule` at `fraction`.
    """
    match schedule:
        case Linear(start=start, end=end):
            return start + (end - start) * fraction
        case Exponential(start=start, end=end):
            return float(start * (end / start) ** fraction)
        case InverseTime(start=start):
            return start / (1 + 100 * fraction)
        case _:
            return schedule(fraction) if callable(schedule) else schedule
