from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NoReturn, overload, type_check_only

import numpy as np
from numpy.typing import ArrayLike, NDArray

from somforge._hooks import Hooks

_Floats = NDArray[np.float64]
_Indices = NDArray[np.int64]
_Callback = Callable[[int, int, Callable[[], Map]], bool] | None

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...
def use_search_route(name: str, /) -> None: ...

@type_check_only
class _Pybind11Type(type): ...

@type_check_only
class _Object(metaclass=_Pybind11Type):
    def __init__(self, *args: NoReturn, **kwargs: NoReturn) -> None: ...

@type_check_only
class _Enum(_Object):
    __members__: ClassVar[dict[str, Any]]
    @property
    def name(self) -> str: ...
    @property
    def value(self) -> int: ...
    def __init__(self, value: int) -> None: ...
    def __index__(self) -> int: ...
    def __int__(self) -> int: ...

class Lattice(_Enum):
    rect: ClassVar[Lattice]
    hex: ClassVar[Lattice]

class Metric(_Enum):
    euclidean: ClassVar[Metric]
    manhattan: ClassVar[Metric]
    chebyshev: ClassVar[Metric]
    cosine: ClassVar[Metric]
    dot: ClassVar[Metric]
    correlation: ClassVar[Metric]

class Precision(_Enum):
    float32: ClassVar[Precision]
    float64: ClassVar[Precision]

class Start(_Enum):
    pca: ClassVar[Start]
    sample: ClassVar[Start]
    uniform: ClassVar[Start]

class Order(_Enum):
    shuffle: ClassVar[Order]
    random: ClassVar[Order]
    sequential: ClassVar[Order]

class Scope(_Enum):
    all: ClassVar[Scope]
    adjacent: ClassVar[Scope]

class FeatureScaling(_Enum):
    standard: ClassVar[FeatureScaling]
    robust: ClassVar[FeatureScaling]

class Window(_Enum):
    none: ClassVar[Window]
    disc: ClassVar[Window]
    square: ClassVar[Window]

class Grid(_Object):
    @property
    def rows(self) -> int: ...
    @property
    def cols(self) -> int: ...
    @property
    def lattice(self) -> Lattice: ...
    @property
    def wrap(self) -> bool: ...
    @property
    def diagonals(self) -> bool: ...
    def __init__(
        self, rows: int, cols: int, lattice: Lattice, wrap: bool, diagonals: bool
    ) -> None: ...
    def distance(self, a: _Indices, b: _Indices, /) -> Any: ...
    def adjacent(self, a: _Indices, b: _Indices, /) -> Any: ...
    def neighbors(self, unit: int, /) -> list[int]: ...
    def positions(self) -> _Floats: ...

class Neighborhood(_Object):
    def __init__(
        self, q: float, p: float, window: Window, beta: float, direction: Sequence[float]
    ) -> None: ...
    def influence(self, grid: Grid, winner: int, radius: float, /) -> _Floats: ...

class Schedule(_Object):
    @staticmethod
    def linear(start: float, end: float, /) -> Schedule: ...
    @staticmethod
    def exponential(start: float, end: float, /) -> Schedule: ...
    @staticmethod
    def inverse_time(start: float, /) -> Schedule: ...
    @staticmethod
    def from_function(function: Callable[[float], float], name: str) -> Schedule: ...
    @property
    def is_function(self) -> bool: ...
    def at(self, fraction: float, /) -> float: ...

class Space(_Object):
    @property
    def metric(self) -> Metric: ...
    @property
    def feature_scale(self) -> list[float]: ...
    @property
    def hooks(self) -> Hooks | None: ...
    def __init__(self, metric: Metric, feature_scale: list[float], hooks: Hooks | None) -> None: ...

class HookFailure(RuntimeError): ...

class StepFunctions(_Object):
    def map_distance(self, i: int, j: int, /) -> float: ...
    def adapted(self, w: ArrayLike, x: ArrayLike, amount: float, /) -> _Floats: ...
    def influence(self) -> _Floats: ...

class Map(_Object):
    @property
    def grid(self) -> Grid: ...
    @property
    def space(self) -> Space: ...
    @property
    def codebook(self) -> NDArray[np.floating[Any]]: ...
    def __init__(self, grid: Grid, codebook: NDArray[Any], space: Space, /) -> None: ...
    def winner(self, row: object, /) -> int | None: ...
    @overload
    def predict(self, rows: ArraySource, threads: int, /) -> _Indices: ...
    @overload
    def predict(self, rows: object, threads: int, /) -> _Indices | None: ...
    def winners(self, rows: ArraySource, k: int, threads: int, /) -> tuple[_Indices, _Floats]: ...
    def distances(self, rows: ArraySource, threads: int, /) -> NDArray[np.floating[Any]]: ...
    def distances_to(self, rows: NDArray[Any], units: _Indices, threads: int, /) -> _Floats: ...

class Source(_Object):
    @property
    def features(self) -> int: ...
    @property
    def precision(self) -> np.dtype[Any]: ...
    def summarize(self, threads: int, /) -> Summary: ...

class ArraySource(Source):
    @property
    def count(self) -> int: ...
    @overload
    def __init__(
        self, values: NDArray[Any], weights: _Floats | None, first_row: int = 0
    ) -> None: ...
    @overload
    def __init__(
        self,
        values: NDArray[Any],
        columns: NDArray[Any],
        starts: NDArray[Any],
        features: int,
        weights: _Floats | None,
        first_row: int,
    ) -> None: ...

class PythonSource(Source):
    def __init__(self, delegate: object, example: ArraySource, /) -> None: ...

class Summary(_Object):
    @property
    def rows(self) -> int: ...
    @property
    def low(self) -> _Floats: ...
    @property
    def high(self) -> _Floats: ...
    @property
    def weight(self) -> _Floats: ...
    @property
    def mean(self) -> _Floats: ...
    @property
    def deviation(self) -> _Floats: ...
    def add(self, block: ArraySource, threads: int, /) -> None: ...
    @staticmethod
    def merge(parts: Sequence[Summary], /) -> Summary: ...

class Request(_Object): ...

class Statistics(_Object):
    def add(self, block: ArraySource, som: Map, request: Request, threads: int, /) -> None: ...
    @staticmethod
    def merge(parts: Sequence[Statistics], /) -> Statistics: ...

class Sample(_Object):
    def __init__(
        self, block: ArraySource, limit: int, seed: int, last_key: int, threads: int, /
    ) -> None: ...
    def __len__(self) -> int: ...
    def arrays(self) -> dict[str, Any]: ...
    @staticmethod
    def from_arrays(arrays: dict[str, Any], /) -> Sample: ...
    @staticmethod
    def likely_last_key(limit: int, rows: int, /) -> int: ...
    @staticmethod
    def merge(parts: Sequence[Sample], limit: int, /) -> Sample: ...

class Reservoir(_Object):
    def __init__(self, limit: int, seed: int, /) -> None: ...
    def add(self, block: ArraySource, threads: int, /) -> None: ...
    def compact(self) -> Sample: ...

class IncrementalTrainer(_Object):
    @property
    def space(self) -> Space: ...
    @overload
    def __init__(
        self, grid: Grid, space: Space, seed: int, topology: float, scaling: FeatureScaling | None
    ) -> None: ...
    @overload
    def __init__(self, start: Map, weight: float) -> None: ...
    def partial_fit(self, block: ArraySource, threads: int, /) -> None: ...
    def map(self) -> Map: ...
    def has_map(self) -> bool: ...
    def rows(self) -> int: ...
    def sample(self) -> Sample: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, som: Map | None, state: dict[str, Any], sample: Sample, /) -> None: ...

def compute_feature_scale(source: Source, scaling: FeatureScaling, threads: int, /) -> _Floats: ...
def check_sample_weight_shape(shape: Sequence[int], row_count: int) -> None: ...
def listed_rows(rows: list[Any], /) -> _Floats | None: ...
def quantization_error(som: Map, source: Source, threads: int, /) -> float: ...
def errors(som: Map, source: Source, threads: int, /) -> tuple[float, float]: ...

class History(_Object):
    @property
    def qe(self) -> list[float]: ...
    @property
    def te(self) -> list[float]: ...
    @property
    def squared_error(self) -> list[float]: ...
    @property
    def running_qe(self) -> float | None: ...
    @property
    def running_te(self) -> float | None: ...

class Trained(_Object):
    @property
    def map(self) -> Map: ...
    @property
    def history(self) -> History: ...

# In the option classes, None selects the core's default.

class StartOptions(_Object):
    @property
    def method(self) -> Start: ...
    @property
    def seed(self) -> int: ...
    def __init__(
        self, *, method: Start | None = None, space: Space | None = None, seed: int | None = None
    ) -> None: ...

def initialize(source: Source, grid: Grid, options: StartOptions, threads: int) -> Map: ...

class TrainOptions(_Object):
    @property
    def seed(self) -> int: ...
    @property
    def topology(self) -> float: ...
    def __init__(
        self,
        *,
        grid: Grid | None = None,
        space: Space | None = None,
        seed: int | None = None,
        topology: float | None = None,
    ) -> None: ...

def train(
    source: Source, options: TrainOptions, threads: int, callback: _Callback = None
) -> Trained: ...

class OnlineOptions(_Object):
    @property
    def order(self) -> Order: ...
    @property
    def seed(self) -> int: ...
    @property
    def track(self) -> bool: ...
    def __init__(
        self,
        *,
        steps: int | None = None,
        radius: Schedule | None = None,
        rate: Schedule | None = None,
        neighborhood: Neighborhood | None = None,
        order: Order | None = None,
        row_order: _Indices | None = None,
        fixed_winners: _Indices | None = None,
        seed: int | None = None,
        track: bool | None = None,
        checkpoints: _Indices | None = None,
    ) -> None: ...

def train_online(
    start: Map,
    source: ArraySource,
    options: OnlineOptions,
    threads: int,
    callback: _Callback = None,
) -> Trained: ...

class BatchOptions(_Object):
    @property
    def epochs(self) -> int: ...
    @property
    def track(self) -> bool: ...
    @property
    def first_epoch(self) -> int: ...
    def __init__(
        self,
        *,
        epochs: int | None = None,
        radius: Schedule | None = None,
        neighborhood: Neighborhood | None = None,
        track: bool | None = None,
        first_epoch: int | None = None,
        after_epoch: Callable[[Trained, int], None] | None = None,
    ) -> None: ...

def train_batch(
    start: Map, source: Source, options: BatchOptions, threads: int, callback: _Callback = None
) -> Trained: ...

class CompeteOptions(_Object):
    @property
    def scope(self) -> Scope: ...
    @property
    def max_rounds(self) -> int: ...
    def __init__(self, *, scope: Scope | None = None, max_rounds: int | None = None) -> None: ...

def compete(
    start: Map, source: Source, options: CompeteOptions, threads: int, callback: _Callback = None
) -> Trained: ...

class RefineOptions(_Object):
    @property
    def seed(self) -> int: ...
    def __init__(self, *, seed: int | None = None) -> None: ...

def refine(
    start: Map, source: Source, options: RefineOptions, threads: int, callback: _Callback = None
) -> Trained: ...

class SweepOptions(_Object):
    @property
    def q(self) -> list[float]: ...
    @property
    def p(self) -> list[float]: ...
    @property
    def runs(self) -> int: ...
    def __init__(
        self,
        *,
        q: list[float] | None = None,
        p: list[float] | None = None,
        runs: int | None = None,
        online: OnlineOptions | None = None,
    ) -> None: ...

def tune_neighborhood(
    start: Map, source: ArraySource, options: SweepOptions, threads: int
) -> tuple[list[tuple[float, ...]], int, Trained]: ...

class DistortionOptions(_Object):
    @property
    def radius(self) -> float: ...
    @property
    def squared(self) -> bool: ...
    @property
    def average(self) -> bool: ...
    def __init__(
        self,
        *,
        radius: float | None = None,
        neighborhood: Neighborhood | None = None,
        squared: bool | None = None,
        average: bool | None = None,
    ) -> None: ...

def distortion(
    som: Map, source: ArraySource, options: DistortionOptions, threads: int
) -> float: ...
def topographic_product(som: Map, threads: int, /) -> float: ...

class ClusterMethod:
    __members__: ClassVar[dict[str, ClusterMethod]]

class OutlierScorer:
    def __init__(self, som: Map, mass: float | None, threads: int, /) -> None: ...
    def score_rows(self, block: ArraySource, threads: int, /) -> NDArray[np.float64]: ...

def get_statistics(
    som: Map, /
) -> (
    tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float64], NDArray[np.float64], float]
    | None
): ...
def attach_statistics(
    som: Map,
    hits: NDArray[Any],
    edges: NDArray[np.int64],
    edge_weights: NDArray[Any],
    spreads: NDArray[Any],
    effective_row_count: float,
    /,
) -> Map: ...
def add_computed_statistics(
    som: Map, source: Source, max_rows: int, seed: int, threads: int, /
) -> Map: ...
def cluster_units(
    som: Map, count: int | None, method: ClusterMethod, threads: int, /
) -> NDArray[np.int64]: ...
def predict_clusters(
    som: Map, unit_clusters: NDArray[np.int64], block: ArraySource, threads: int, /
) -> NDArray[np.int64]: ...
def compute_unit_vectors(som: Map, /) -> NDArray[np.float64]: ...
def self_intersections(som: Map, threads: int, /) -> int: ...

class PakKind(_Enum):
    data: ClassVar[PakKind]
    lvq: ClassVar[PakKind]
    bubble: ClassVar[PakKind]
    gaussian: ClassVar[PakKind]

class PakReadOptions(_Object):
    @property
    def keep_empty(self) -> bool: ...
    @property
    def codebook(self) -> bool: ...
    @property
    def labelled(self) -> bool: ...
    def __init__(
        self,
        *,
        missing: bytes | None = None,
        precision: Precision | None = None,
        keep_empty: bool | None = None,
        codebook: bool | None = None,
        labelled: bool | None = None,
        fixed_within: Grid | None = None,
    ) -> None: ...

class PakReader(_Object):
    def __init__(self, options: PakReadOptions) -> None: ...
    def feed(self, text: bytes, /) -> None: ...
    def finish(
        self,
    ) -> tuple[
        PakKind,
        Grid | None,
        NDArray[np.floating[Any]],
        list[tuple[bytes, ...]],
        _Indices | None,
        _Floats | None,
        _Indices | None,
        tuple[bytes, ...],
    ]: ...

class PakWriter(_Object):
    @property
    def suits_originals(self) -> bool: ...
    def __init__(self, label_lists: list[list[bytes]], missing: bytes, /) -> None: ...
    def head(
        self, kind: PakKind, grid: Grid | None, values: NDArray[Any], comments: list[bytes], /
    ) -> bytes: ...
    def lines(
        self,
        values: NDArray[Any],
        first: int,
        count: int,
        labels: _Indices | None,
        weights: _Floats | None,
        fixed: _Indices | None,
        /,
    ) -> bytes: ...

class LvqShares(_Enum):
    even: ClassVar[LvqShares]
    proportional: ClassVar[LvqShares]

class LvqRule(_Enum):
    lvq1: ClassVar[LvqRule]
    olvq1: ClassVar[LvqRule]
    lvq2: ClassVar[LvqRule]
    lvq3: ClassVar[LvqRule]

class LvqPicking(_Object):
    @property
    def k(self) -> int: ...
    @property
    def shuffle(self) -> bool: ...
    @property
    def seed(self) -> int: ...
    def __init__(
        self, *, k: int | None = None, shuffle: bool | None = None, seed: int | None = None
    ) -> None: ...

class LvqStartOptions(_Object):
    @property
    def shares(self) -> LvqShares: ...
    @property
    def keep_outvoted(self) -> bool: ...
    def __init__(
        self,
        *,
        units: int | None = None,
        shares: LvqShares | None = None,
        space: Space | None = None,
        picking: LvqPicking | None = None,
        keep_outvoted: bool | None = None,
    ) -> None: ...

class LvqTrainOptions(_Object):
    @property
    def rule(self) -> LvqRule: ...
    @property
    def window(self) -> float: ...
    @property
    def epsilon(self) -> float: ...
    @property
    def order(self) -> Order: ...
    @property
    def seed(self) -> int: ...
    def __init__(
        self,
        *,
        rule: LvqRule | None = None,
        steps: int | None = None,
        rate: Schedule | None = None,
        window: float | None = None,
        epsilon: float | None = None,
        order: Order | None = None,
        row_order: _Indices | None = None,
        checkpoints: _Indices | None = None,
        seed: int | None = None,
    ) -> None: ...

class LvqClassifier(_Object):
    @property
    def map(self) -> Map: ...
    @property
    def classes(self) -> list[int]: ...
    def __init__(self, som: Map, classes: _Indices) -> None: ...

def lvq_initialize(
    source: ArraySource, classes: _Indices, options: LvqStartOptions, threads: int
) -> LvqClassifier: ...
def lvq_balance(
    start: LvqClassifier, source: ArraySource, classes: _Indices, picking: LvqPicking, threads: int
) -> LvqClassifier: ...
def lvq_train(
    start: LvqClassifier,
    source: ArraySource,
    classes: _Indices,
    options: LvqTrainOptions,
    threads: int,
    callback: _Callback = None,
) -> Map: ...
def lvq_spacings(classifier: LvqClassifier, threads: int, /) -> list[float]: ...
def lvq_classify(
    classifier: LvqClassifier, rows: ArraySource, k: int, threads: int, /
) -> _Indices: ...
