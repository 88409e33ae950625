"""Measurement of one call in the current process: time, and memory on Linux."""

import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Call = Callable[[], object]


def measure_best_time(call: Call, duration: float = 0.2, series_duration: float = 0) -> float:
    """Return the shortest time per call over the series that start within `duration` seconds.

    A series repeats `call` for `series_duration` seconds. There is at least one series, of at least
    one call.
    """
    times = []
    deadline = time.perf_counter() + duration
    while not times or time.perf_counter() < deadline:
        call_count, elapsed, start = 0, 0.0, time.perf_counter()
        while not call_count or elapsed < series_duration:
            call()
            elapsed = time.perf_counter() - start
            call_count += 1
        times.append(elapsed / call_count)
    return min(times)


def read_memory_megabytes(field: str = "VmHWM") -> float:
    """Read a field of /proc/self/status. The default is the peak resident size."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def run_traced(call: Callable[[], T]) -> tuple[T, float, float]:
    """Return one call's result, its seconds, and its increase of the peak resident size in MB."""
    ctypes.CDLL(None).malloc_trim(0)  # Reuse of freed memory would hide the call's allocations.
    Path("/proc/self/clear_refs").write_text("5")  # Resets VmHWM.
    initial_megabytes, start = read_memory_megabytes(), time.perf_counter()
    result = call()
    return result, time.perf_counter() - start, read_memory_megabytes() - initial_megabytes
