"""The workloads: their cases, the implementations compared, and the target speedups."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.common.runner import Implementation
from bench.speed import calls, cases

SOMFORGE, BRUTE, REFERENCE = "somforge", "brute", "reference"
SEARCH_PEERS = ("faiss", "matmul", "sklearn", "kdtree")
KMEANS_PEERS = ("faiss", "sklearn", "superkmeans")


@dataclass(frozen=True)
class Speedup:
    """How many times faster `subject` is than the fastest of `baselines`."""

    label: str
    subject: str
    baselines: tuple[str, ...]
    target: str = ""


@dataclass(frozen=True)
class Workload:
    title: str
    generate_cases: cases.CaseGenerator
    implementations: list[Implementation]
    speedups: list[Speedup]
    per_item: bool = False  # Report the time per step or per call.
    in_sweep: bool = True
    applies: Callable[[str, cases.Case], bool] = lambda _name, _case: True  # Per implementation.


def _make_reference(prepare, work_fraction: float = 1) -> Implementation:
    return Implementation(REFERENCE, prepare, time_budget=0.3, work_fraction=work_fraction)


_REFERENCE_SPEEDUP = Speedup("vs. the NumPy reference", SOMFORGE, (REFERENCE,))

WORKLOADS = {
    "search": Workload(
        "predict on a new map, including index construction",
        cases.generate_trained_by_both,
        [
            Implementation(SOMFORGE, calls.prepare_predict),
            Implementation(BRUTE, calls.prepare_predict),
            Implementation("faiss", calls.prepare_faiss_predict, ("index", "knn")),
            Implementation("matmul", calls.prepare_matmul_predict, (256, 1024, 4096)),
            Implementation("sklearn", calls.prepare_sklearn_predict, time_budget=0.4),
            Implementation("kdtree", calls.prepare_kdtree_predict, time_budget=0.4),
            _make_reference(calls.prepare_reference_predict),
        ],
        [
            Speedup("predict vs. the best peer", SOMFORGE, SEARCH_PEERS, "2 each, mean 4"),
            Speedup("brute force vs. the best peer", BRUTE, SEARCH_PEERS, "0.9 each, mean 1.3"),
            Speedup("predict vs. brute force", SOMFORGE, (BRUTE,)),
            _REFERENCE_SPEEDUP,
        ],
    ),
    "batch": Workload(
        f"train_batch, {calls.EPOCHS} epochs from sampled rows",
        cases.generate_sampled,
        [
            Implementation(SOMFORGE, calls.prepare_batch),
            Implementation(BRUTE, calls.prepare_batch),
            Implementation("fastersom", calls.prepare_fastersom_batch, (1024, 4096)),
            _make_reference(calls.prepare_reference_epoch, 1 / calls.EPOCHS),
        ],
        [Speedup("vs. fastersom", SOMFORGE, ("fastersom",), "5 each, mean 15"), _REFERENCE_SPEEDUP],
    ),
    "online": Workload(
        "a step of train_online, with numbasom's schedule and window (features/side)",
        cases.generate_online,
        [
            Implementation(SOMFORGE, calls.prepare_online),
            Implementation("numbasom", calls.prepare_numbasom_online, ("float32", "float64")),
            _make_reference(calls.prepare_reference_online),
        ],
        [Speedup("vs. numbasom", SOMFORGE, ("numbasom",), "5 each, mean 10"), _REFERENCE_SPEEDUP],
        per_item=True,
    ),
    "winner": Workload(
        "winner(x) (features/side)",
        cases.generate_single_rows,
        [
            Implementation(SOMFORGE, calls.prepare_winner),
            Implementation("minisom", calls.prepare_minisom_winner),
            _make_reference(calls.prepare_reference_winner),
        ],
        [Speedup("vs. MiniSom", SOMFORGE, ("minisom",), "20"), _REFERENCE_SPEEDUP],
        per_item=True,
    ),
    "compete": Workload(
        f"compete, {calls.ROUND_COUNT} rounds from sampled rows",
        cases.generate_sampled_for_kmeans,
        [
            Implementation(SOMFORGE, calls.prepare_compete),
            Implementation(BRUTE, calls.prepare_compete),
            Implementation("sklearn", calls.prepare_kmeans, ("lloyd", "elkan")),
            Implementation("faiss", calls.prepare_faiss_kmeans),
            Implementation("superkmeans", calls.prepare_superkmeans),
            # n rounds search n + 1 times.
            _make_reference(calls.prepare_reference_round, 2 / (calls.ROUND_COUNT + 1)),
        ],
        [
            Speedup("vs. the best peer", SOMFORGE, KMEANS_PEERS, "2 each, mean 4"),
            _REFERENCE_SPEEDUP,
        ],
        # SuperKMeans is designed for embeddings.
        applies=lambda name, case: name != "superkmeans" or case.X.shape[1] >= 128,
    ),
    "fallback": Workload(
        "predict where there is little structure to prune by",
        cases.generate_unstructured,
        [
            Implementation(SOMFORGE, calls.prepare_predict),
            Implementation(BRUTE, calls.prepare_predict),
        ],
        [Speedup("automatic search vs. brute force", SOMFORGE, (BRUTE,), "0.91 each")],
        in_sweep=False,
    ),
    "missing": Workload(
        "predict with 10 % of the values missing",
        cases.generate_trained,
        [
            Implementation("missing", calls.prepare_predict_with_missing, library=SOMFORGE),
            Implementation(BRUTE, calls.prepare_predict),
        ],
        [Speedup("vs. brute force on complete rows", "missing", (BRUTE,), "0.33 each")],
        in_sweep=False,
    ),
    "threads": Workload(
        f"Python threads that query one map, {calls.ROWS_PER_QUERY} rows a call",
        cases.generate_trained,
        [
            Implementation("1 caller", calls.prepare_queries, (1,), library=SOMFORGE),
            Implementation("2 callers", calls.prepare_queries, (2,), library=SOMFORGE),
        ],
        [Speedup("two callers vs. one", "2 callers", ("1 caller",))],
        in_sweep=False,
    ),
    "train": Workload(
        "the default train, on four fifths of the rows",
        cases.generate_training_rows,
        [
            Implementation(SOMFORGE, calls.prepare_train),
            Implementation("fastersom", calls.prepare_fastersom_default),
        ],
        [Speedup("vs. fastersom's default", SOMFORGE, ("fastersom",), "2 each, mean 8")],
        in_sweep=False,
    ),
}
