"""C function pointers as hooks."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from somforge.native import PROTOTYPES


def is_native(function: object) -> bool:
    """Return whether `function` is a ctypes function or a Numba cfunc."""
    return isinstance(function, ctypes._CFuncPtr) or hasattr(type(function), "native_name")  # type: ignore[attr-defined]


@dataclass(frozen=True, eq=False)
class NativeHook:  # numpydoc ignore=PR02
    """A compiled hook, which runs without the GIL.

    Parameters
    ----------
    function : Numba cfunc or ctypes function
        A function with one of the types in ``<somforge/hooks.h>``.
    user : ndarray, ctypes object or int, optional
        What the function's first argument points to: a contiguous array or a ctypes object, which
        is kept alive, or an address.
    thread_safe : bool, default=False
        Whether several threads may call a `distance` or `winner` hook concurrently.
    """

    function: Any
    user: Any = None
    thread_safe: bool = False

    def __post_init__(self) -> None:
        if not is_native(self.function):
            raise TypeError(
                "a NativeHook takes a Numba cfunc or a ctypes function, "
                f"not {type(self.function).__name__}"
            )
        if not self._address:
            raise ValueError("the hook's function is a null pointer")
        if self._user_address < 0:
            raise ValueError(f"user must be a nonnegative address, not {self.user}")

    @property
    def _pointer(self) -> Any:
        return getattr(self.function, "ctypes", self.function)

    @property
    def _address(self) -> int:
        return ctypes.cast(self._pointer, ctypes.c_void_p).value or 0

    @property
    def _user_address(self) -> int:
        user = self.user
        if user is None or isinstance(user, int):
            return user or 0
        if isinstance(user, np.ndarray):
            if not user.flags.c_contiguous:
                raise ValueError("user must be a contiguous array")
            return int(user.ctypes.data)
        if isinstance(user, (ctypes.c_void_p, ctypes._Pointer)):
            return ctypes.cast(user, ctypes.c_void_p).value or 0
        try:
            return ctypes.addressof(user)
        except TypeError:
            raise TypeError(
                f"user must be an array, a ctypes object or an address, not {type(user).__name__}"
            ) from None

    def _check_type(self, name: str) -> None:
        """Check the signature. Functions from shared libraries may have no declared `argtypes`."""
        expected_types, actual_types = PROTOTYPES[name]._argtypes_, self._pointer.argtypes
        is_compatible = actual_types is None or (
            len(actual_types) == len(expected_types)
            and _match_argument_types(actual_types, expected_types)
            and _is_pointer_type(actual_types[0])
        )
        if not is_compatible or self._pointer.restype is not ctypes.c_int:
            actual = _format_signature(self._pointer.restype, actual_types or ())
            raise TypeError(
                f"a native {name} hook has the type "
                f"{_format_signature(ctypes.c_int, expected_types)}, not {actual}"
            )

    def __deepcopy__(self, memo: object) -> NativeHook:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a native hook is an address in this process, so it cannot be pickled: "
            "save the map, and pass the hooks to load"
        )


def _is_pointer_type(argument_type: type) -> bool:
    return issubclass(argument_type, (ctypes.c_void_p, ctypes._Pointer))


def _match_argument_types(actual_types: tuple[type, ...], expected_types: tuple[type, ...]) -> bool:
    return all(
        actual is expected or (actual is ctypes.c_void_p and issubclass(expected, ctypes._Pointer))
        for actual, expected in zip(actual_types[1:], expected_types[1:], strict=True)
    )


def _format_signature(result: type | None, arguments: tuple[type, ...]) -> str:
    names = ", ".join(argument.__name__ for argument in arguments)
    return f"{'void' if result is None else result.__name__}({names})"
