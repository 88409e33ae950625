"""A lock that cannot deadlock a forked child."""

import os
import threading
import weakref


class ForkAwareLock:
    """A mutex that raises in a child process if it was held at the fork.

    The holder does not exist in the child, and may have left the guarded state half updated.
    """

    def __init__(self, owner_name: str) -> None:
        self._lock = threading.Lock()
        self._owner_name = owner_name
        self._held_at_fork = False
        _LOCKS.add(self)

    def __enter__(self) -> None:
        if self._held_at_fork:
            raise RuntimeError(
                f"this {self._owner_name} was in use when the process forked, so its state is "
                "undefined in the child: fork between calls, or use the 'spawn' start method"
            )
        self._lock.acquire()

    def __exit__(self, *exception_info: object) -> None:
        self._lock.release()


_LOCKS: weakref.WeakSet[ForkAwareLock] = weakref.WeakSet()


def _mark_held_locks() -> None:
    for lock in _LOCKS:
        lock._held_at_fork = lock._lock.locked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_mark_held_locks)
