"""Compilation and execution of the programs that the benchmarks need."""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path


def run_python(directory: str | Path, *arguments: str) -> None:
    """Run a new interpreter, so that a timing includes its startup and imports."""
    subprocess.run([sys.executable, *arguments], cwd=directory, check=True, capture_output=True)


@cache
def compile_shared_library(directory: str | Path, source: Path) -> str:
    """Compile a C file, link it to the installed core, and return the library's path."""
    from somforge import _core

    prefix, library = Path(_core.__file__).parent, Path(directory, f"{source.stem}.so")
    flags = ["-O3", "-shared", "-fPIC", f"-I{prefix}/include", f"-L{prefix}/lib"]
    links = ["-lsomforge", "-lm", f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run(["cc", *flags, source, "-o", library, *links], check=True)
    return str(library)


def measure_peak_gflops(thread_count: int, instruction_set: str | None, dtype: str) -> float:
    """Measure the throughput of multiply-adds whose operands stay in registers."""
    flags = {"baseline": [], "avx2": ["-mavx2", "-mfma"]}.get(instruction_set, ["-march=native"])
    flags += ["-std=c++20", "-O2", "-ffp-contract=fast", "-fopenmp"]
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "peak")
        subprocess.run(
            ["c++", *flags, Path(__file__).with_name("peak.cpp"), "-o", program], check=True
        )
        float32_peak = float(subprocess.check_output([program, str(thread_count)]))
    return float32_peak / 2 if dtype == "float64" else float32_peak
