"""Time somforge and its peers, each in its own process, warmed up and at its best setting.

A time is the best of all repetitions, which are interleaved. An extrapolated time has one
repetition. MB is the peak memory of a call, excluding its input.
"""

import argparse
from functools import partial

from bench.common.programs import measure_peak_gflops
from bench.common.report import format_versions
from bench.common.runner import Runner
from bench.speed import report
from bench.speed.cases import Selection
from bench.speed.workloads import BRUTE, REFERENCE, SOMFORGE, WORKLOADS

PACKAGES = (
    *("numpy", "scipy", "scikit-learn", "faiss-cpu", "fastersom", "torch"),
    *("numbasom", "numba", "minisom", "superkmeans"),
)
PEERS_ON_AVX2 = {
    "OPENBLAS_CORETYPE": "Haswell",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}


def parse_arguments() -> argparse.Namespace:
    libraries = sorted({i.process_name for w in WORKLOADS.values() for i in w.implementations})
    parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
    add = parser.add_argument
    add("--work", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), dest="workloads")
    add("--data", nargs="+", default=(), help="cases by printed name, such as cytof or 24/10")
    add("--library", nargs="+", choices=libraries, default=libraries)
    add("--skip", nargs="+", choices=libraries, default=(), metavar="LIBRARY")
    add("--float64", action="store_const", const="float64", default="float32", dest="dtype")
    add("--isa", choices=["baseline", "avx2", "avx512"], help="somforge's instruction set")
    add("--peers-on-avx2", action="store_true", help="as on a machine without AVX-512")
    add("--strategy", choices=["pruned"], help="force somforge's search strategy")
    add("--threads", type=int, default=2)
    add("--turns", type=int, default=3, dest="repetition_count")
    add("--shapes", action="store_true", help="sweep generated data of many shapes")
    add("--unseen", action="store_true", help="five real sets that nothing was tuned on")
    return parser.parse_args()


def get_environment(options: argparse.Namespace, library: str) -> dict[str, str]:
    if library not in (SOMFORGE, BRUTE):
        return PEERS_ON_AVX2 if options.peers_on_avx2 and library != REFERENCE else {}
    strategy = "brute" if library == BRUTE else options.strategy
    variables = {"SOMFORGE_SEARCH": strategy, "SOMFORGE_ISA": options.isa}
    return {name: value for name, value in variables.items() if value}


def run_workloads(options: argparse.Namespace, runner: Runner) -> None:
    libraries = set(options.library) - set(options.skip)
    print(format_versions(PACKAGES))
    print(f"{options.threads} threads, {options.dtype}, instruction set {options.isa or 'native'}")
    peak_gflops = None
    if "search" in options.workloads and BRUTE in libraries:
        peak_gflops = measure_peak_gflops(options.threads, options.isa, options.dtype)
        print(f"Peak throughput: {peak_gflops:.0f} GFLOP/s")

    selection = Selection(tuple(options.data), options.shapes, options.unseen)
    summary = []
    for name in options.workloads:
        workload = WORKLOADS[name]
        implementations = [i for i in workload.implementations if i.process_name in libraries]
        if not implementations or (options.shapes and not workload.in_sweep):
            continue
        print(f"\n{name}: {workload.title}")
        runs = []
        for case in workload.generate_cases(selection):
            case = case.astype(options.dtype)
            print(report.format_case(case))
            applicable = [i for i in implementations if workload.applies(i.name, case)]
            measurements = runner.compare_implementations(applicable, case)
            for key in measurements:
                line = report.format_measurement(
                    key, case, measurements, workload.per_item, peak_gflops
                )
                print(line, flush=True)
            runs.append((case.group, measurements))
        lines = (report.format_speedups(speedup, runs) for speedup in workload.speedups)
        summary += [f"  {name}, {line}" for line in lines if line]
    print("\nSpeedups, with the lowest over a data set's codebooks", *summary, sep="\n")


def main() -> None:
    options = parse_arguments()
    environment = partial(get_environment, options)
    with Runner(options.threads, options.repetition_count, get_environment=environment) as runner:
        run_workloads(options, runner)


if __name__ == "__main__":
    main()
