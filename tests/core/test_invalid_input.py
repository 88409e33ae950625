"""Invalid input raises an error that names its cause."""

import numpy as np
import pytest

import somforge as sf
from support.problems import make_blobs

X = make_blobs(40, 3)
GRID = sf.Grid(2, 3)
SOM = sf.Map(GRID, X[:6])

WEIGHTED_FUNCTIONS = {
    "train": lambda X, **options: sf.train(X, GRID, **options),
    "initialize": lambda X, **options: sf.initialize(X, GRID, **options),
    "online": lambda X, **options: sf.train_online(SOM, X, steps=1, **options),
    "batch": lambda X, **options: sf.train_batch(SOM, X, **options),
    "compete": lambda X, **options: sf.compete(SOM, X, **options),
    "qe": SOM.quantization_error,
    "te": SOM.topographic_error,
}
FUNCTIONS = WEIGHTED_FUNCTIONS | {"predict": SOM.predict, "winners": SOM.winners}
parametrize_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
parametrize_weighted_function = pytest.mark.parametrize(
    "function", WEIGHTED_FUNCTIONS.values(), ids=WEIGHTED_FUNCTIONS
)


@parametrize_function
@pytest.mark.parametrize("value", [np.inf, -np.inf])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_infinite_value_error_names_first_row_and_column(function, value, dtype):
    rows = make_blobs(30_000, 3, dtype)
    rows[5, 1] = np.nan
    rows[12_345, 2] = rows[29_000, 0] = value
    with pytest.raises(ValueError, match=r"(?i)(?=.*infinit).*row 12345\b.*column 2"):
        function(rows)


@pytest.mark.parametrize("strategy", ["brute", "pruned"])
@pytest.mark.parametrize("feature_count", [2, 20, 200])
def test_search_rejects_infinite_value(
    instruction_set, set_search_strategy, strategy, feature_count
):
    set_search_strategy(strategy)
    rows = make_blobs(500, feature_count, "f4")
    som = sf.Map(sf.Grid(15, 15), rows[:225])
    rows[499, -1] = np.inf
    with pytest.raises(ValueError, match="row 499"):
        som.predict(rows)
    with pytest.raises(ValueError, match=f"column {feature_count - 1}"):
        som.winner(rows[499])


@parametrize_function
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X[0], "2-D|dimension|shape"),
        (X[None], "2-D|dimension|shape"),
        (X[:, :0], "feature|column"),
        (X + 1j, "complex"),
        (X.astype(str), "text"),
        ([["a", "b", "c"]], "text"),
        (np.zeros((4, 3), "datetime64[s]"), "datetime"),
        ([[1, 2, 3], [1, 2]], "shape|length"),
    ],
    ids=["1-D", "3-D", "no columns", "complex", "digits", "text", "dates", "ragged"],
)
def test_non_numeric_or_non_2d_input_is_rejected(function, rows, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(rows)


@pytest.mark.parametrize("name", sorted(set(FUNCTIONS) - {"train", "initialize"}))
@pytest.mark.parametrize("feature_count", [2, 4])
def test_feature_count_mismatch_error_names_both_counts(name, feature_count):
    with pytest.raises(ValueError, match=f"{feature_count} features.*3"):
        FUNCTIONS[name](make_blobs(10, feature_count))


@parametrize_weighted_function
@pytest.mark.parametrize("rows", [X[:0], X * np.nan], ids=["no rows", "no values"])
def test_input_without_values_is_rejected(function, rows):
    with pytest.raises(ValueError, match=r"no row|no value"):
        function(rows)


def test_queries_on_empty_input_return_empty_arrays():
    assert SOM.predict(X[:0]).shape == (0,)
    assert [part.shape for part in SOM.winners(X[:0], k=2)] == [(0, 2), (0, 2)]


@parametrize_weighted_function
@pytest.mark.parametrize(
    "weights",
    [
        np.ones(39),
        np.ones((40, 2)),
        np.zeros(40),
        np.full(40, 1e307),
        *(np.r_[np.ones(39), v] for v in (-1, np.nan, np.inf)),
    ],
    ids=["short", "2-D", "zeros", "overflowing", "negative", "NaN", "infinite"],
)
def test_invalid_sample_weight_is_rejected(function, weights):
    with pytest.raises(ValueError, match="weight"):
        function(X, sample_weight=weights)


def make_codebook_with(value):
    codebook = X[:6].copy()
    codebook[4, 1] = value
    return codebook


INVALID_CALLS = [
    ("rows", lambda: sf.Grid(0, 3)),
    ("cols", lambda: sf.Grid(3, -1)),
    ("lattice", lambda: sf.Grid(3, 3, "triangle")),
    ("even", lambda: sf.Grid(3, 4, "hex", wrap=True)),
    ("units", lambda: sf.Grid(2**40, 2**40)),
    ("unit 6", lambda: GRID.neighbors(6)),
    ("unit -1", lambda: GRID.distance(0, -1)),
    ("codebook", lambda: sf.Map(GRID, X[:5])),
    ("codebook", lambda: sf.Map(GRID, X[:6, :0])),
    ("codebook", lambda: sf.Map(GRID, make_codebook_with(np.nan))),
    ("codebook", lambda: sf.Map(GRID, make_codebook_with(np.inf))),
    ("codebook", lambda: sf.Map(GRID, X[:6] * np.nan)),
    ("metric", lambda: sf.Map(GRID, X[:6], metric="hamming")),
    ("feature_scale", lambda: sf.Map(GRID, X[:6], feature_scale=[1, 1])),
    ("feature_scale", lambda: sf.Map(GRID, X[:6], feature_scale=[])),
    ("feature_scale", lambda: sf.Map(GRID, X[:6], feature_scale=[1, -1, 1])),
    ("feature_scale", lambda: sf.Map(GRID, X[:6], feature_scale=[1, np.nan, 1])),
    ("feature_scale", lambda: sf.train(X, feature_scale=[1, 1])),
    (r"\bk\b", lambda: SOM.winners(X, k=0)),
    (r"\bk\b", lambda: SOM.winners(X, k=-1)),
    (r"\bk\b", lambda: SOM.winners(X, k=7)),
    (r"\bk\b", lambda: SOM.winners(X, k=10**15)),
    ("features", lambda: SOM.winner(X[0, :2])),
    ("one row|1-D", lambda: SOM.winner(X[:3])),
    ("threads", lambda: SOM.predict(X, n_threads=-3)),
    ("method", lambda: sf.initialize(X, GRID, method="kmeans")),
    ("seed", lambda: sf.initialize(X, GRID, seed=-1)),
    ("steps", lambda: sf.train_online(SOM, X, steps=-1)),
    ("order", lambda: sf.train_online(SOM, X, order="backwards")),
    ("order", lambda: sf.train_online(SOM, X, order=[0, 40])),
    ("order", lambda: sf.train_online(SOM, X, order=[-1])),
    ("order", lambda: sf.train_online(SOM, X, order=[0.5])),
    ("order", lambda: sf.train_online(SOM, X, order=np.array([], int))),
    ("rate", lambda: sf.train_online(SOM, X, rate=2.5)),
    ("rate|schedule", lambda: sf.train_online(SOM, X, rate=-0.1)),
    ("radius|schedule", lambda: sf.train_online(SOM, X, radius=np.nan)),
    ("radius|schedule", lambda: sf.train_batch(SOM, X, radius=sf.Linear(2, -1))),
    ("radius|schedule", lambda: sf.train_batch(SOM, X, radius="wide")),
    ("(?i)exponential", lambda: sf.train_batch(SOM, X, radius=sf.Exponential(2, 0))),
    ("epochs", lambda: sf.train_batch(SOM, X, epochs=-1)),
    ("neighborhood", lambda: sf.train_batch(SOM, X, neighborhood="gaussian")),
    (r"\bq\b", lambda: sf.train_batch(SOM, X, neighborhood=sf.Gaussian(q=-1))),
    (r"\bp\b", lambda: sf.train_batch(SOM, X, neighborhood=sf.Gaussian(p=np.nan))),
    ("window", lambda: sf.train_batch(SOM, X, neighborhood=sf.Gaussian(window="star"))),
    ("beta", lambda: sf.train_batch(SOM, X, neighborhood=sf.Asymmetric(0, (1, 0)))),
    ("direction", lambda: sf.train_batch(SOM, X, neighborhood=sf.Asymmetric(2, (0, 0)))),
    ("scope", lambda: sf.compete(SOM, X, scope="near")),
    ("max_rounds", lambda: sf.compete(SOM, X, max_rounds=-1)),
]


@pytest.mark.parametrize(("message", "call"), INVALID_CALLS)
def test_invalid_argument_error_names_parameter(message, call):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("function", [sf.initialize, sf.train])
def test_oversized_codebook_raises_memory_error_with_size(function):
    with pytest.raises(MemoryError, match=r"\d ?[GT]i?B"):
        function(np.ones((3, 1_000_000)), sf.Grid(2000, 2000))


def test_predict_rejects_float64_values_whose_squares_overflow():
    with pytest.raises(ValueError, match="too large"):
        SOM.predict(X * 1e200)
