"""Native hooks in Numba: the C signatures, and access to a step from compiled code.

``@numba.cfunc(jit.SIGNATURES["distance"])`` compiles a hook. An `adapt_neighborhood` hook passes
its second argument to the functions in this module. If one of them fails, the run raises.
"""

# Numba ships no types for compiled code, and supplies the first argument of an intrinsic itself.
# mypy: disable-error-code="no-untyped-call, no-untyped-def, untyped-decorator, attr-defined"
# mypy: disable-error-code="call-arg"

import numpy as np

from somforge import native
from somforge._utils.extras import require_extra

with require_extra("numba"):
    from llvmlite import ir
    from numba import carray, njit, types
    from numba.extending import intrinsic

_DOUBLES, _INDEX, _USER = types.CPointer(types.float64), types.int64, types.voidptr

SIGNATURES = {
    "map_distance": types.intc(_USER, _INDEX, _INDEX, _DOUBLES),
    "distance": types.intc(_USER, _DOUBLES, _DOUBLES, _INDEX, _DOUBLES),
    "winner": types.intc(_USER, _DOUBLES, _INDEX, _INDEX, _DOUBLES, _INDEX, types.CPointer(_INDEX)),
    "adapt_neighborhood": types.intc(_USER, types.voidptr),
    "adapt_vector": types.intc(_USER, _DOUBLES, _DOUBLES, _INDEX, types.float64),
    "rate": types.intc(_USER, _INDEX, _INDEX, _DOUBLES),
}

# Pointers are read as addresses. Every member takes 8 bytes.
_STEP = np.dtype(
    [(name, "f8" if name in ("radius", "rate") else "i8") for name, *_ in native.Step._fields_]
)


@intrinsic
def _to_pointer(typing_context, address):
    def generate(context, builder, signature, values):
        return builder.inttoptr(values[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


@intrinsic
def _get_data_pointer(typing_context, vector):
    if (vector.dtype, vector.ndim, vector.layout) != (types.float64, 1, "C"):
        raise TypeError(f"expected a contiguous float64 vector, not {vector}")

    def generate(context, builder, signature, values):
        return context.make_array(vector)(context, builder, values[0]).data

    return _DOUBLES(vector), generate


@intrinsic
def _call_address(typing_context, address, arguments):
    def generate(context, builder, signature, values):
        unpacked = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        function = ir.FunctionType(ir.IntType(32), [value.type for value in unpacked])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), unpacked)

    return types.intc(address, arguments), generate


@njit
def fields(step):
    """Access the scalar fields of a step.

    Parameters
    ----------
    step : pointer
        The second argument of the `adapt_neighborhood` hook.

    Returns
    -------
    record
        Has `units`, `features`, `row`, `index`, `winner`, `radius` and `rate`.
    """
    return carray(step, 1, _STEP)[0]


@njit
def codebook(step):
    """Access the codebook of a step.

    Parameters
    ----------
    step : pointer
        The second argument of the `adapt_neighborhood` hook.

    Returns
    -------
    ndarray of shape (n_units, n_features)
        A view, to be modified in place.
    """
    record = fields(step)
    return carray(_to_pointer(record.codebook), (record.units, record.features), np.float64)


@njit
def x(step):
    """Access the row of a step.

    Parameters
    ----------
    step : pointer
        The second argument of the `adapt_neighborhood` hook.

    Returns
    -------
    ndarray of shape (n_features,)
        A view of the current row.
    """
    record = fields(step)
    return carray(_to_pointer(record.x), record.features, np.float64)


@njit
def map_distance(step, i, j):
    """Compute the map distance with the `map_distance` hook, or else on the grid.

    Parameters
    ----------
    step : pointer
        The second argument of the `adapt_neighborhood` hook.
    i, j : int
        Indices of the winner and of another unit.

    Returns
    -------
    float
        The distance, or NaN after a failure, which the run then raises.
    """
    record, out = fields(step), np.full(1, np.nan)
    _call_address(
        record.map_distance, (record.context, np.int64(i), np.int64(j), _get_data_pointer(out))
    )
    return out[0]


@njit
def adapt_vector(step, w, target, amount):
    """Move `w` toward `target` with the `adapt_vector` hook, or else with the metric's rule.

    Parameters
    ----------
    step : pointer
        The second argument of the `adapt_neighborhood` hook.
    w, target : ndarray of shape (n_features,)
        Contiguous float64 vectors. `w` is modified in place.
    amount : float
        Step size, usually ``rate * h``.

    Returns
    -------
    int
        Status code: 0 on success.
    """
    record = fields(step)
    size = len(w) if len(target) == len(w) else 0  # The core rejects a size of 0.
    return _call_address(
        record.adapt_vector,
        (record.context, _get_data_pointer(w), _get_data_pointer(target), size, float(amount)),
    )


@njit
def influence(step):
    """Evaluate the neighborhood function at the step's winner and radius.

    Parameters
    ----------
    step : pointer
        The second argument of the `adapt_neighborhood` hook.

    Returns
    -------
    ndarray of shape (n_units,)
        Weight h of each unit.
    """
    record = fields(step)
    h = np.zeros(record.units)
    _call_address(record.influence, (record.context, _get_data_pointer(h)))
    return h
