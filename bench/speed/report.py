"""The lines of the speed report."""

from statistics import geometric_mean

import numpy as np

from bench.common.report import format_duration, format_speedup
from bench.common.runner import Measurement
from bench.speed.calls import make_grid
from bench.speed.cases import Case
from bench.speed.workloads import BRUTE, SOMFORGE, Speedup

Measurements = dict[str, Measurement]


def format_case(case: Case) -> str:
    rows, features = case.X.shape
    shape = f"{rows:,} x {features:,}, map {case.side} x {case.side}"
    return "  " + ", ".join(filter(None, [f"{case.group}: {shape}", case.variant]))


def format_measurement(
    name: str, case: Case, measurements: Measurements, per_item: bool, peak_gflops: float | None
) -> str:
    measurement = measurements[name]
    time = format_duration(measurement.seconds / (case.size if per_item else 1))
    if measurement.is_extrapolated:
        return f"    {name:<10}{'~' + time:>11}  extrapolated from part of the workload"
    notes = [] if measurement.setting is None else [f"at {measurement.setting}"]
    somforge_result = (
        measurements[SOMFORGE].result if name != SOMFORGE and SOMFORGE in measurements else None
    )
    if isinstance(measurement.result, np.ndarray) and measurement.result.ndim == 2:
        notes.append(_format_errors(case, measurement.result))
        if name == BRUTE and somforge_result is not None:
            notes.append(
                "bitwise-identical"
                if np.array_equal(somforge_result, measurement.result)
                else "RESULTS DIFFER"
            )
    elif isinstance(measurement.result, np.ndarray):
        if somforge_result is not None:
            notes.append(
                f"{np.count_nonzero(somforge_result != measurement.result):,} different winners"
            )
        if name == BRUTE and peak_gflops:
            gflops = 2 * case.X.size * len(case.codebook) / measurement.seconds / 1e9
            notes.append(f"{gflops:.0f} GFLOP/s, {gflops / peak_gflops:.0%} of the peak")
    memory = f"{measurement.megabytes:>8.1f} MB"
    return f"    {name:<10}{time:>11}{memory}  {'; '.join(notes)}".rstrip()


def _format_errors(case: Case, codebook: np.ndarray) -> str:
    import somforge as sf

    som = sf.Map(make_grid(case), codebook.astype(case.X.dtype))
    return f"QE {som.quantization_error(case.X):.5g}, TE {som.topographic_error(case.X):.4f}"


def format_speedups(speedup: Speedup, runs: list[tuple[str, Measurements]]) -> str | None:
    """Format each group's lowest speedup and their geometric mean. None if a side was not run."""
    worst: dict[str, float] = {}
    for group, measurements in runs:
        baseline_seconds = [
            measurements[name].seconds for name in speedup.baselines if name in measurements
        ]
        if baseline_seconds and speedup.subject in measurements:
            value = min(baseline_seconds) / measurements[speedup.subject].seconds
            worst[group] = min(value, worst.get(group, value))
    if not worst:
        return None
    by_group = ", ".join(f"{group} {format_speedup(value)}" for group, value in worst.items())
    target = f" (target {speedup.target})" if speedup.target else ""
    mean = format_speedup(geometric_mean(worst.values()))
    return f"{speedup.label}: {by_group}; geometric mean {mean}{target}"
