"""How hooks are called: failures, invalid results, threads, the GIL and argument lifetimes."""

import _thread
import ctypes
import gc
import threading

import numpy as np
import pytest
from numba import cfunc, types
from numpy.testing import assert_allclose, assert_array_equal

import somforge as sf
from somforge import jit, native
from support import builtin_steps
from support.builtin_steps import HOOK_NAMES
from support.problems import make_blobs

X = make_blobs(60, 3)
INITIAL_MAP = sf.initialize(X, sf.Grid(3, 4))


def train_with_hooks(initial_map=INITIAL_MAP, rows=X, **hooks):
    return sf.train_online(initial_map, rows, steps=10, track=True, hooks=sf.Hooks(**hooks))


class CustomError(Exception):
    pass


def raise_custom_error(*_):
    raise CustomError


@pytest.mark.parametrize("name", HOOK_NAMES)
def test_hook_exception_propagates(name):
    with pytest.raises(CustomError):
        train_with_hooks(**{name: raise_custom_error})


@pytest.mark.parametrize("name", ["map_distance", "adapt_vector"])
def test_hook_exception_propagates_through_native_hook(name):
    with pytest.raises(CustomError):
        train_with_hooks(
            adapt_neighborhood=builtin_steps.adapt_neighborhood, **{name: raise_custom_error}
        )


@pytest.mark.parametrize("name", HOOK_NAMES)
def test_native_hook_nonzero_status_raises_hook_failure(name):
    with pytest.raises(sf.HookFailure, match=f"the {name} hook failed with status 7"):
        train_with_hooks(**{name: native.PROTOTYPES[name](lambda *_: 7)})


@pytest.mark.parametrize("name", ["map_distance", "distance", "winner", "rate"])
def test_native_hook_unwritten_result_is_rejected(name):
    with pytest.raises(ValueError, match=f"the {name} hook returned (nan|unit -1)"):
        train_with_hooks(**{name: native.PROTOTYPES[name](lambda *_: 0)})


@pytest.mark.parametrize(
    ("name", "result", "error"),
    [
        *(("distance", value, ValueError) for value in (np.nan, np.inf)),
        *(("distance", value, TypeError) for value in (None, "1", [1, 2])),
        *(("map_distance", value, ValueError) for value in (np.nan, -1)),
        *(("rate", value, ValueError) for value in (np.nan, -0.1, 1.1)),
        *(("winner", value, ValueError) for value in ([0, 12], [-1, 0], [3, 3], [0, 2**62])),
        *(("winner", value, TypeError) for value in (None, [0], [0, 1, 2], [0.0, 1.0], [[0], []])),
        ("adapt_vector", np.zeros(3), TypeError),
        ("adapt_neighborhood", np.zeros((12, 3)), TypeError),
    ],
    ids=str,
)
def test_hook_invalid_result_error_names_hook(name, result, error):
    with pytest.raises(error, match=f"the {name} hook"):
        train_with_hooks(**{name: lambda *_: result})
    if name in ("distance", "winner"):
        with pytest.raises(error, match=f"the {name} hook"):
            INITIAL_MAP.replace(hooks=sf.Hooks(**{name: lambda *_: result})).errors(X)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e39])
def test_hook_nonfinite_codebook_update_is_rejected(value):
    float32_arguments = sf.Map(INITIAL_MAP.grid, np.float32(INITIAL_MAP.codebook)), np.float32(X)
    with pytest.raises(ValueError, match="the adapt_vector hook wrote"):
        train_with_hooks(*float32_arguments, adapt_vector=lambda w, x, amount: w.fill(value))
    with pytest.raises(ValueError, match=r"the adapt_neighborhood hook wrote .* to unit 5"):
        train_with_hooks(
            *float32_arguments, adapt_neighborhood=lambda step: step.codebook[5].fill(value)
        )


def test_distance_hook_nan_result_error_mentions_missing_values():
    som = INITIAL_MAP.replace(hooks=sf.Hooks(distance=lambda x, w: np.abs(x - w).sum()))
    with pytest.raises(ValueError, match=r"row 1 .* missing values"):
        som.predict([[0, 0, 0], [0, np.nan, 0]])
    with pytest.raises(ValueError, match="infinite value at row 1, column 2"):
        som.predict([[0, 0, 0], [0, 0, np.inf]])


def test_step_methods_validate_arguments():
    with pytest.raises(ValueError, match="unit 12"):
        train_with_hooks(adapt_neighborhood=lambda step: step.map_distance(0, 12))
    with pytest.raises(ValueError, match="two vectors of 3 values"):
        train_with_hooks(
            adapt_neighborhood=lambda step: step.adapt_vector(step.codebook, step.x, 1)
        )


def test_hook_input_arrays_are_read_only():
    for hooks in [
        {"distance": lambda x, w: w.fill(0)},
        {"winner": lambda codebook, x, k: codebook.fill(0)},
        {"adapt_vector": lambda w, x, amount: x.fill(0)},
    ]:
        with pytest.raises(ValueError, match="read-only"):
            train_with_hooks(**hooks)


def test_hook_retained_arguments_stay_valid():
    steps = []
    som = sf.train_online(
        INITIAL_MAP, X, order=[3, 8], hooks=sf.Hooks(adapt_neighborhood=steps.append)
    )
    gc.collect()
    train_with_hooks(
        INITIAL_MAP.replace(codebook=-INITIAL_MAP.codebook),
        adapt_vector=lambda w, x, amount: w.fill(0),
    )
    assert_array_equal([step.x for step in steps], X[[3, 8]])
    assert_array_equal(steps[0].codebook, INITIAL_MAP.codebook)
    steps[0].codebook[:] = 0
    assert_array_equal(som.codebook, INITIAL_MAP.codebook)
    with pytest.raises(RuntimeError, match="only during its hook"):
        steps[0].influence()


def test_hooks_reject_invalid_callables():
    with pytest.raises(TypeError, match="the rate hook must be a function"):
        sf.Hooks(rate=0.5)
    with pytest.raises(TypeError, match=r"hooks must be a somforge\.Hooks"):
        sf.train_online(INITIAL_MAP, X, hooks={"rate": raise_custom_error})
    with pytest.raises(TypeError, match="a Numba cfunc or a ctypes function"):
        sf.NativeHook(raise_custom_error)
    with pytest.raises(ValueError, match="null pointer"):
        sf.Hooks(rate=native.rate())
    with pytest.raises(TypeError, match="user must be"):
        sf.NativeHook(builtin_steps.rate, user=[1, 2])
    for wrong_signature in builtin_steps.rate, cfunc(types.float64(types.float64))(lambda x: x):
        with pytest.raises(TypeError, match="a native distance hook has the type"):
            sf.Hooks(distance=wrong_signature)


def test_ctypes_hook_receives_step_and_user_data():
    @native.adapt_neighborhood
    def adapt_neighborhood(user, pointer):
        step, h = pointer.contents, (ctypes.c_double * 12)()
        codebook = np.ctypeslib.as_array(step.codebook, (step.units, step.features))
        step.influence(step.context, h)
        for unit in range(step.units):
            w = np.ctypeslib.as_ctypes(codebook[unit])
            step.adapt_vector(step.context, w, step.x, step.features, step.rate * h[unit])
        ctypes.c_int64.from_address(user).value += step.index
        return 0

    total = ctypes.c_int64()
    som = train_with_hooks(adapt_neighborhood=sf.NativeHook(adapt_neighborhood, user=total))
    assert_allclose(som.codebook, train_with_hooks().codebook)
    assert total.value == sum(range(10))


def test_native_hooks_run_without_gil():
    holds_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))

    @cfunc(jit.SIGNATURES["distance"])
    def distance(user, x, w, features, out):
        out[0] = holds_gil()
        return 0

    assert train_with_hooks(distance=distance, rate=lambda *_: 0).history.running_qe == 0
    assert not INITIAL_MAP.replace(hooks=sf.Hooks(distance=distance)).distances(X[:1]).any()


def get_calling_thread_ids(operation, thread_safe):
    thread_ids = set()

    @native.distance
    def distance(user, x, w, features, out):
        thread_ids.add(threading.get_ident())
        out[0] = (x[0] - w[0]) ** 2 + (x[1] - w[1]) ** 2
        return 0

    operation(sf.Hooks(distance=sf.NativeHook(distance, thread_safe=thread_safe)))
    return thread_ids


X_LARGE = make_blobs(1500, 3)
LARGE_MAP = sf.initialize(X_LARGE, sf.Grid(8, 8))
OPERATIONS = {
    "predict": lambda hooks: INITIAL_MAP.replace(hooks=hooks).predict(X_LARGE, n_threads=2),
    "compete": lambda hooks: sf.compete(
        INITIAL_MAP, X_LARGE, scope="adjacent", max_rounds=1, n_threads=2, hooks=hooks
    ),
    "distortion": lambda hooks: LARGE_MAP.replace(hooks=hooks).distortion(
        X_LARGE[:500], n_threads=2
    ),
    "product": lambda hooks: LARGE_MAP.replace(hooks=hooks).topographic_product(n_threads=2),
    "sweep": lambda hooks: sf.tune_neighborhood(
        INITIAL_MAP.replace(hooks=hooks), X, q=0.5, runs=4, steps=200, n_threads=2
    ),
}


@pytest.mark.parametrize("operation", OPERATIONS)
def test_hooks_run_on_calling_thread(operation):
    assert get_calling_thread_ids(OPERATIONS[operation], thread_safe=False) == {
        threading.get_ident()
    }


def test_thread_safe_hook_runs_in_parallel_with_same_result():
    assert len(get_calling_thread_ids(OPERATIONS["predict"], thread_safe=True)) == 2
    hooks = sf.Hooks(distance=sf.NativeHook(builtin_steps.distance, thread_safe=True))
    assert_array_equal(OPERATIONS["predict"](hooks), INITIAL_MAP.predict(X_LARGE))


def test_native_hooks_stop_on_keyboard_interrupt():
    hooks = sf.Hooks(adapt_vector=builtin_steps.adapt_vector)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        sf.train_online(INITIAL_MAP, X, steps=10**8, hooks=hooks)
