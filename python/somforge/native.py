"""The hook types of ``<somforge/hooks.h>``, for ctypes. `somforge.jit` has them for Numba."""

from ctypes import CFUNCTYPE, POINTER, Structure, c_double, c_int, c_int64, c_void_p
from typing import Any

_DOUBLES = POINTER(c_double)

map_distance = CFUNCTYPE(c_int, c_void_p, c_int64, c_int64, _DOUBLES)
distance = CFUNCTYPE(c_int, c_void_p, _DOUBLES, _DOUBLES, c_int64, _DOUBLES)
winner = CFUNCTYPE(c_int, c_void_p, _DOUBLES, c_int64, c_int64, _DOUBLES, c_int64, POINTER(c_int64))
adapt_vector = CFUNCTYPE(c_int, c_void_p, _DOUBLES, _DOUBLES, c_int64, c_double)
rate = CFUNCTYPE(c_int, c_void_p, c_int64, c_int64, _DOUBLES)


class Step(Structure):
    """The ctypes layout of ``somforge_step``."""

    _fields_ = (
        ("codebook", _DOUBLES),
        ("units", c_int64),
        ("features", c_int64),
        ("x", _DOUBLES),
        ("row", c_int64),
        ("index", c_int64),
        ("winner", c_int64),
        ("radius", c_double),
        ("rate", c_double),
        ("context", c_void_p),
        ("map_distance", map_distance),
        ("adapt_vector", adapt_vector),
        ("influence", CFUNCTYPE(c_int, c_void_p, _DOUBLES)),
    )


adapt_neighborhood = CFUNCTYPE(c_int, c_void_p, POINTER(Step))

PROTOTYPES: dict[str, Any] = {
    "map_distance": map_distance,
    "distance": distance,
    "winner": winner,
    "adapt_neighborhood": adapt_neighborhood,
    "adapt_vector": adapt_vector,
    "rate": rate,
}
