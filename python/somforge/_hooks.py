"""Replacements for the steps of search and training."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge import _core
from somforge._native_hook import NativeHook, is_native

Vector = NDArray[np.float64]
SEARCH_HOOKS = ("distance", "winner")


class Step:  # numpydoc ignore=PR01
    """One step of online training, as passed to the `adapt_neighborhood` hook.

    Attributes
    ----------
    codebook : ndarray of shape (n_units, n_features)
        Unit vectors, to be modified in place.
    x : ndarray of shape (n_features,)
        The current row.
    row : int
        Index of `x` in the data.
    index : int
        Step number, from 0.
    winner : int
        Index of the winning unit.
    radius : float
        Current neighborhood radius.
    rate : float
        Current learning rate, with the row's weight applied.
    """

    __slots__ = ("_codebook", "_functions", "index", "radius", "rate", "row", "winner", "x")

    def __init__(
        self,
        codebook: Vector,
        x: Vector,
        row: int,
        index: int,
        winner: int,
        radius: float,
        rate: float,
        functions: _core.StepFunctions,
    ) -> None:
        self._codebook, self.x, self.row, self.index = codebook, x, row, index
        self.winner, self.radius, self.rate, self._functions = winner, radius, rate, functions

    @property
    def codebook(self) -> Vector:
        """Array of shape (n_units, n_features), to be modified in place."""
        return self._codebook

    @codebook.setter
    def codebook(self, values: ArrayLike) -> None:  # numpydoc ignore=GL08
        if values is not self._codebook:
            self._codebook[...] = values

    def map_distance(self, i: int, j: int) -> float:
        """Compute the map distance with the `map_distance` hook, or else on the grid.

        Parameters
        ----------
        i, j : int
            Indices of the winner and of another unit.

        Returns
        -------
        float
            Distance from unit `i` to unit `j`.
        """
        return self._functions.map_distance(i, j)

    def adapt_vector(self, w: Vector, x: ArrayLike, amount: float) -> None:
        """Move `w` toward `x` with the `adapt_vector` hook, or else with the metric's rule.

        Parameters
        ----------
        w : ndarray of shape (n_features,)
            Unit vector. It is modified in place.
        x : array-like of shape (n_features,)
            Target vector.
        amount : float
            Step size, usually ``rate * h``.
        """
        w[...] = self._functions.adapted(w, x, amount)

    def influence(self) -> Vector:
        """Evaluate the neighborhood function at this step's winner and radius.

        Returns
        -------
        ndarray of shape (n_units,)
            Weight h of each unit.
        """
        return self._functions.influence()


@dataclass(frozen=True, kw_only=True)
class Hooks:  # numpydoc ignore=PR02
    """Replacements for any of six steps. The default of an omitted step calls the other hooks.

    Each hook is a callable, a Numba cfunc, a ctypes function or a `NativeHook`. Vectors are
    float64, with NaN for a missing value. `distance` and `winner` receive them multiplied by the
    map's `feature_scale`.

    Parameters
    ----------
    map_distance : callable, optional
        ``map_distance(i, j)`` returns the distance on the map from the winner i to unit j.
    distance : callable, optional
        ``distance(x, w)`` returns the distance from a row to a unit vector.
    winner : callable, optional
        ``winner(codebook, x, k)`` returns the indices of the k best units, best first.
    adapt_neighborhood : callable, optional
        ``adapt_neighborhood(step)`` receives a `Step` and modifies ``step.codebook`` in place.
    adapt_vector : callable, optional
        ``adapt_vector(w, x, amount)`` moves w toward x, in place.
    rate : callable, optional
        ``rate(step, steps)`` returns the learning rate, in [0, 1].

    Examples
    --------
    >>> import somforge as sf
    >>> hooks = sf.Hooks(distance=lambda x, w: abs(x[0] - w[0]))
    >>> sf.Map(sf.Grid(1, 2), [[0.0, 9.0], [1.0, 0.0]], hooks=hooks).winner([0.2, 0.0])
    0
    """

    map_distance: Callable[[int, int], float] | NativeHook | None = None
    distance: Callable[[Vector, Vector], float] | NativeHook | None = None
    winner: Callable[[Vector, Vector, int], ArrayLike] | NativeHook | None = None
    adapt_neighborhood: Callable[[Step], object] | NativeHook | None = None
    adapt_vector: Callable[[Vector, Vector, float], object] | NativeHook | None = None
    rate: Callable[[int, int], float] | NativeHook | None = None

    _step: ClassVar[type[Step]] = Step

    def __post_init__(self) -> None:
        for name, hook in self._get_defined_hooks().items():
            if is_native(hook):
                hook = NativeHook(hook)
                object.__setattr__(self, name, hook)
            if isinstance(hook, NativeHook):
                hook._check_type(name)
            elif not callable(hook):
                raise TypeError(f"the {name} hook must be a function, not {type(hook).__name__}")

    def _get_defined_hooks(self) -> dict[str, Any]:
        hooks = {field.name: getattr(self, field.name) for field in fields(Hooks)}
        return {name: hook for name, hook in hooks.items() if hook is not None}

    @property
    def _only_python(self) -> bool:
        return all(map(callable, self._get_defined_hooks().values()))

    @property
    def _thread_safe(self) -> bool:
        hooks = self._select_search_hooks()._get_defined_hooks().values()
        return all(isinstance(hook, NativeHook) and hook.thread_safe for hook in hooks)

    def _override_hooks(self, base_hooks: Hooks | None) -> Hooks:
        return (
            self
            if base_hooks is None
            else Hooks(**base_hooks._get_defined_hooks() | self._get_defined_hooks())
        )

    def _select_search_hooks(self) -> Hooks:
        return Hooks(distance=self.distance, winner=self.winner)


def get_search_hook_names(hooks: Hooks | None) -> list[str]:
    """Return the names of the hooks that a map's queries depend on."""
    return [name for name in SEARCH_HOOKS if getattr(hooks, name, None) is not None]
