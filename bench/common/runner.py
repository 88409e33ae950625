"""The runner of every comparison between libraries.

Each library runs in its own process, since the spinning threads of one thread pool slow another.
Repetitions are interleaved, so that a drift in machine speed affects all implementations equally.
"""

import dataclasses
import math
import multiprocessing
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from unittest import mock

from bench.common.timing import Call, measure_best_time, run_traced

T = TypeVar("T")

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Inherited values of these variables could slow a library down.
UNSET_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OMP_WAIT_POLICY", "SOMFORGE_SEARCH")


@dataclass(frozen=True)
class Implementation:
    """One library's implementation of a workload.

    Attributes
    ----------
    name : str
        Name in the report.
    prepare : callable
        ``prepare(case, setting)`` returns the call to time. It must be picklable.
    settings : tuple
        Hashable settings, of which the fastest is reported.
    library : str, optional
        Name of the process to run in. By default, `name`.
    time_budget : float, optional
        If the case would take more seconds than this, its time is extrapolated from truncated
        cases. The case must have a ``size`` and a method ``truncate(size)``.
    timeout : float
        Seconds after which the first call is interrupted, or 0 for no timeout.
    work_fraction : float
        Fraction of the workload that one call performs. The time is divided by it.
    """

    name: str
    prepare: Callable[[Any, Any], Call]
    settings: tuple[Any, ...] = (None,)
    library: str | None = None
    time_budget: float | None = None
    timeout: float = 0
    work_fraction: float = 1

    @property
    def process_name(self) -> str:
        return self.library or self.name


@dataclass(frozen=True)
class Measurement:
    """The best time of an implementation, and the setting that gave it.

    After a timeout, `seconds` is a lower bound. `megabytes` and `result` are from a traced call.
    """

    seconds: float
    setting: Any = None
    is_extrapolated: bool = False
    timed_out: bool = False
    megabytes: float | None = None
    result: Any = None


@dataclass
class Runner:
    """A context manager that owns one worker process per library.

    Attributes
    ----------
    thread_count : int
        Number of threads of each process.
    repetition_count : int
        Number of timings of each setting, after a first call that also serves as the warm-up.
    duration, series_duration : float
        Arguments of `measure_best_time` in each repetition.
    repetition_budget : float
        A call is not repeated once its repetitions would take more seconds than this.
    trace : bool
        Whether a last call at the best setting records the result and the peak memory.
    get_environment : callable
        Returns the additional environment variables of a library.
    """

    thread_count: int = 2
    repetition_count: int = 3
    duration: float = 0.2
    series_duration: float = 0
    repetition_budget: float = math.inf
    trace: bool = True
    get_environment: Callable[[str], Mapping[str, str]] = lambda _: {}
    _processes: dict[str, ProcessPoolExecutor] = field(default_factory=dict, init=False)

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes.values():
            process.shutdown()

    def call_in_worker(self, library: str, function: Callable[..., T], *arguments: Any) -> T:
        """Call `function` in the process of `library`, which is started on first use."""
        if library not in self._processes:
            self._processes[library] = self._start_process(library)
        return self._processes[library].submit(function, *arguments).result()

    def compare_implementations(
        self, implementations: Sequence[Implementation], case: Any
    ) -> dict[str, Measurement]:
        """Measure each implementation on one case, and return the measurements by name."""
        measurements = self.measure_trials(
            [(implementation, case) for implementation in implementations]
        )
        return dict(
            zip(
                (implementation.name for implementation in implementations),
                measurements,
                strict=True,
            )
        )

    def measure_trials(self, trials: Sequence[tuple[Implementation, Any]]) -> list[Measurement]:
        """Measure each pair of an implementation and a case."""
        libraries = [implementation.process_name for implementation, _ in trials]
        best = [
            self.call_in_worker(libraries[i], _start_trial, i, *trial)
            for i, trial in enumerate(trials)
        ]
        active = [
            i for i, first in enumerate(best) if not (first.is_extrapolated or first.timed_out)
        ]
        for repetition in range(1, self.repetition_count + 1):
            for i in active:
                if repetition * best[i].seconds < self.repetition_budget:
                    new = self.call_in_worker(
                        libraries[i], _repeat_trial, i, self.duration, self.series_duration
                    )
                    best[i] = min(best[i], new, key=_get_seconds)
        for i in active:
            fraction = trials[i][0].work_fraction
            trace = self.trace and fraction == 1
            best[i] = self.call_in_worker(libraries[i], _finish_trial, i, best[i], trace)
            if fraction < 1:
                best[i] = Measurement(best[i].seconds / fraction, is_extrapolated=True)
        return best

    def _start_process(self, library: str) -> ProcessPoolExecutor:
        environment = {k: v for k, v in os.environ.items() if k not in UNSET_VARIABLES}
        environment.update(dict.fromkeys(THREAD_VARIABLES, str(self.thread_count)))
        environment.update(self.get_environment(library))
        process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        with mock.patch.dict(os.environ, environment, clear=True):
            process.submit(int).result()  # The first task starts the interpreter.
        return process


def _get_seconds(measurement: Measurement) -> float:
    return measurement.seconds


# The code below runs in the worker processes. This holds their calls, by trial index and setting.
_prepared_calls: dict[int, dict[Any, Call]] = {}


def _start_trial(index: int, implementation: Implementation, case: Any) -> Measurement:
    """Prepare the calls of a trial and time each once, unless the time is extrapolated."""
    warnings.simplefilter("ignore")
    if implementation.time_budget and (seconds := _extrapolate_time(implementation, case)):
        return Measurement(seconds / implementation.work_fraction, is_extrapolated=True)
    calls = {setting: implementation.prepare(case, setting) for setting in implementation.settings}
    try:
        first = _find_best_setting(calls, partial(_time_call, timeout=implementation.timeout))
    except _Timeout:
        return Measurement(implementation.timeout, timed_out=True)
    _prepared_calls[index] = calls
    return first


def _repeat_trial(index: int, duration: float, series_duration: float) -> Measurement:
    return _find_best_setting(
        _prepared_calls[index], lambda call: measure_best_time(call, duration, series_duration)
    )


def _finish_trial(index: int, best: Measurement, trace: bool) -> Measurement:
    call = _prepared_calls.pop(index)[best.setting]
    if not trace:
        return best
    result, seconds, megabytes = run_traced(call)
    seconds = min(seconds, best.seconds)
    return dataclasses.replace(best, seconds=seconds, megabytes=megabytes, result=result)


def _find_best_setting(calls: dict[Any, Call], measure: Callable[[Call], float]) -> Measurement:
    measurements = (Measurement(measure(call), setting) for setting, call in calls.items())
    return min(measurements, key=_get_seconds)


def _extrapolate_time(implementation: Implementation, case: Any) -> float | None:
    """Extrapolate linearly from two truncated cases. Return None if the case is within budget."""

    def measure_truncated(size: int) -> float:
        calls = (
            implementation.prepare(case.truncate_to_size(size), s) for s in implementation.settings
        )
        return min(measure_best_time(call, 0.005) for call in calls)

    budget = implementation.time_budget
    base_size = size = min(16, case.size)
    measure_truncated(base_size)  # Warm-up: imports and JIT compilation.
    base_seconds = measure_truncated(base_size)
    while (size := size * 4) < case.size:
        seconds = measure_truncated(size)
        estimate = seconds + (seconds - base_seconds) * (case.size - size) / (size - base_size)
        if seconds - base_seconds > budget / 4 and estimate > budget:
            return estimate
    return None


class _Timeout(BaseException):
    """Derives from BaseException, so that a library's `except Exception` does not catch it."""


def _raise_timeout(*_: object) -> None:
    raise _Timeout


def _time_call(call: Call, timeout: float) -> float:
    """Time one call. Raise _Timeout if `timeout` is not 0 and the call exceeds it."""
    signal.signal(signal.SIGALRM, _raise_timeout)
    sys.unraisablehook = lambda _: None
    start = time.perf_counter()
    try:
        try:
            # The timer repeats, since Python discards an exception raised in a finalizer.
            signal.setitimer(signal.ITIMER_REAL, timeout, 0.05)
            return measure_best_time(call, 0)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Exception:
        if 0 < timeout <= time.perf_counter() - start:  # A library converted the _Timeout.
            raise _Timeout from None
        raise
