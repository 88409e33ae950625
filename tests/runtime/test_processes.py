"""Training in worker processes, and beside libraries that bundle their own OpenMP runtime."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

# Each kind of worker starts after the parent has used its threads.
WORKER_SCRIPT = """
import multiprocessing, numpy as np, somforge as sf

def train_map(seed):
    X = np.random.default_rng(0).random((5000, 16), np.float32)
    return sf.train(X, sf.Grid(10, 10), seed=seed, n_threads=2)

if __name__ == "__main__":
    from joblib import Parallel, delayed

    expected = [train_map(seed).codebook for seed in (1, 2)]
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            maps = pool.map(train_map, (1, 2))
        assert np.array_equal([som.codebook for som in maps], expected), method
    maps = Parallel(2)(delayed(train_map)(seed) for seed in (1, 2))
    assert np.array_equal([som.codebook for som in maps], expected), "joblib"
"""

# name: (import statement, multithreaded expression for each row's distance to its winner)
LIBRARIES = {
    "sklearn": (
        "from sklearn import metrics",
        "metrics.pairwise_distances_argmin_min(X, units)[1]",
    ),
    "torch": ("import torch", "torch.cdist(torch.tensor(X), torch.tensor(units)).amin(1).numpy()"),
}
COEXISTENCE_SCRIPT = """
{}
{}
import numpy as np
X = np.random.default_rng(0).random((5000, 16))
for _ in range(2):
    som = sf.train_batch(sf.initialize(X, sf.Grid(10, 10)), X, epochs=2, n_threads=2)
    units = som.codebook
    assert np.allclose({}, som.winners(X, n_threads=2)[1][:, 0])
"""


def run_script(script, directory):
    (directory / "script.py").write_text(script)
    subprocess.run([sys.executable, directory / "script.py"], check=True, timeout=300)


def test_train_in_fork_spawn_and_joblib_workers_matches_parent(tmp_path):
    run_script(WORKER_SCRIPT, tmp_path)


@pytest.mark.parametrize("is_first", [True, False], ids=["imported first", "imported last"])
@pytest.mark.parametrize("library", LIBRARIES)
def test_train_batch_beside_other_openmp_library_is_exact(library, is_first, tmp_path):
    if not find_spec(library):
        pytest.skip(f"{library} is not installed")
    library_import, distances = LIBRARIES[library]
    somforge_import = "import somforge as sf"
    run_script(
        COEXISTENCE_SCRIPT.format(
            *((library_import, somforge_import) if is_first else (somforge_import, library_import)),
            distances,
        ),
        tmp_path,
    )
