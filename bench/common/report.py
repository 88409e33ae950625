"""Number formats of the benchmark reports."""

from collections.abc import Iterable
from importlib.metadata import version


def format_duration(seconds: float) -> str:
    units = (("s", 1), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9))
    name, scale = next((unit for unit in units if seconds >= unit[1]), units[-1])
    return f"{seconds / scale:.4g} {name}"


def format_speedup(value: float) -> str:
    return f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x"


def format_versions(packages: Iterable[str]) -> str:
    return ", ".join(f"{name} {version(name)}" for name in packages)
