"""Progress bars and callbacks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from somforge import _core
from somforge._map import Map
from somforge._utils.extras import require_extra

NativeCallback = Callable[[int, int, Callable[[], _core.Map]], bool]


class Progress:  # numpydoc ignore=PR01
    """State of a training run, as passed to a trainer's `callback`.

    Attributes
    ----------
    done : int
        Number of completed steps, epochs or rounds.
    total : int
        Planned number of steps, epochs or rounds.
    """

    def __init__(self, done: int, total: int, snapshot: Callable[[], Map]) -> None:
        self.done = done
        self.total = total
        self._snapshot: Callable[[], Map] | None = snapshot

    def snapshot(self) -> Map:
        """Copy the current map. This is valid only during the callback.

        Returns
        -------
        Map
            The map after `done` steps, epochs or rounds.
        """
        if self._snapshot is None:
            raise RuntimeError("snapshot() can be called only during the callback")
        return self._snapshot()

    def __repr__(self) -> str:
        return f"Progress(done={self.done}, total={self.total})"


Callback = Callable[[Progress], object]


@contextmanager
def report_progress(
    title: str,
    progress: bool,
    callback: Callback | None,
    wrap_native_map: Callable[[_core.Map], Map],
) -> Iterator[NativeCallback | None]:
    """Yield the core's callback, which updates the progress bar and calls `callback`."""
    with ExitStack() as stack:
        bar = None
        if progress:
            with require_extra("progress"):
                from tqdm.auto import tqdm
            bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
            bar = stack.enter_context(tqdm(desc=title, total=1, bar_format=bar_format))

        def report(done: int, total: int, snapshot: Callable[[], _core.Map]) -> bool:
            if bar is not None:
                bar.total = total
                bar.update(done - bar.n)
            state = Progress(done, total, lambda: wrap_native_map(snapshot()))
            try:
                return callback is not None and bool(callback(state))
            finally:
                state._snapshot = None

        yield report if progress or callback is not None else None
        if bar is not None and bar.n:
            bar.total = bar.n
