"""Import errors for optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Add the installation command for `extra` to a `ModuleNotFoundError` from the block."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name or error} is missing. It comes with somforge's '{extra}' extra: "
            f'in the source directory, run pip install ".[{extra}]"',
            name=error.name,
        ) from error
