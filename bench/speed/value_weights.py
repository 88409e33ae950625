"""Time the search with value weights against NumPy, and score photometric redshifts."""

from argparse import ArgumentParser
from functools import partial
from time import perf_counter

import numpy as np

import somforge as sf
from bench.common import datasets
from bench.common.report import format_duration, format_speedup
from bench.common.runner import Implementation, Runner
from bench.common.timing import Call

GALAXY_PATH = datasets.REAL_DATA_DIRECTORY / "boss_galaxies.npz"
GALAXY_GRID = sf.Grid(64, 64)
MAGNITUDE_ERROR = 0.3
COLOR_ERROR_FLOOR = 0.02
QUERY_VALUE_COUNT = 2_000_000
MAX_QUERY_ROW_COUNT = 30_000
NUMPY_BLOCK_SIZES = (64, 256, 1024)

SearchCase = tuple[sf.Map, np.ndarray, np.ndarray]


def load_galaxies() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the i magnitude and four colors, their standard errors, and the redshifts."""
    with np.load(GALAXY_PATH) as file:
        magnitudes, errors, redshifts = file["X"], file["errors"], file["y"]
    features = np.column_stack([magnitudes[:, 3], magnitudes[:, :-1] - magnitudes[:, 1:]])
    color_errors = np.sqrt(errors[:, :-1] ** 2 + errors[:, 1:] ** 2 + COLOR_ERROR_FLOOR**2)
    return features, np.insert(color_errors, 0, MAGNITUDE_ERROR, axis=1), redshifts


def predict_numpy(
    codebook: np.ndarray, X: np.ndarray, weights: np.ndarray, block_size: int
) -> np.ndarray:
    """Minimize [v, -2 v x] . [w^2, w] over the units, in blocks of rows."""
    unit_terms = np.vstack([codebook.T**2, codebook.T])
    row_terms = np.hstack([weights, -2 * weights * X])
    starts = range(0, len(X), block_size)
    return np.concatenate([(row_terms[i : i + block_size] @ unit_terms).argmin(1) for i in starts])


def prepare_somforge(case: SearchCase, _: None) -> Call:
    som, X, weights = case
    return partial(som.predict, X, value_weight=weights)


def prepare_numpy(case: SearchCase, block_size: int) -> Call:
    som, X, weights = case
    return partial(predict_numpy, som.codebook, X, weights, block_size)


def make_search_case(name: str) -> SearchCase:
    """Return a batch map and query rows. Sets without errors get lognormal weights."""
    if name == "galaxies":
        X, errors, _ = load_galaxies()
        grid, weights = GALAXY_GRID, errors**-2
    else:
        dataset = datasets.load_dataset(name)
        X, grid = dataset.X, sf.Grid(dataset.side, dataset.side)
        weights = np.random.default_rng(0).lognormal(0, 1, X.shape).astype(np.float32)
    step = max(1, len(X) // min(MAX_QUERY_ROW_COUNT, QUERY_VALUE_COUNT // X.shape[1]))
    training_rows = X[step - 1 :: step]
    som = sf.train_batch(sf.initialize(training_rows, grid), training_rows)
    return som, np.ascontiguousarray(X[::step]), np.ascontiguousarray(weights[::step])


def report_search() -> None:
    print("set, rows x features, units: somforge, NumPy, ratio, fraction of equal winners")
    implementations = [
        Implementation("somforge", prepare_somforge, (None,)),
        Implementation("numpy", prepare_numpy, NUMPY_BLOCK_SIZES),
    ]
    with Runner(duration=0.1) as runner:
        for name in ["galaxies"] * GALAXY_PATH.exists() + list(datasets.REAL_DATASETS):
            som, X, _ = case = make_search_case(name)
            subject, peer = runner.compare_implementations(implementations, case).values()
            print(
                f"{name:10}{len(X):7,} x {X.shape[1]:<4}{som.grid.units:5}"
                f"{format_duration(subject.seconds):>10}{format_duration(peer.seconds):>10}"
                f"{format_speedup(peer.seconds / subject.seconds):>8}"
                f"{np.mean(subject.result == peer.result):8.4f}"
            )


def compute_nmad(
    som: sf.Map, X: np.ndarray, redshifts: np.ndarray, weights: np.ndarray | None
) -> float:
    """Calibrate each unit's median redshift on the first half, and score the second half."""
    half = len(X) // 2
    winners = som.predict(X, value_weight=weights)
    calibrated = np.unique(winners[:half])
    medians = np.array([np.median(redshifts[:half][winners[:half] == unit]) for unit in calibrated])
    # A unit without calibration rows takes the value of the nearest unit that has some.
    lookup = sf.Map(
        sf.Grid(1, len(calibrated)), som.codebook[calibrated], feature_scale=som.feature_scale
    )
    estimates = medians[lookup.predict(som.codebook)][winners[half:]]
    residuals = (estimates - redshifts[half:]) / (1 + redshifts[half:])
    return float(1.4826 * np.median(np.abs(residuals - np.median(residuals))))


def report_redshifts() -> None:
    if not GALAXY_PATH.exists():
        print(f"redshifts: skipped, since {GALAXY_PATH} does not exist")
        return
    X, errors, redshifts = load_galaxies()
    half = len(X) // 2
    print("weighting: training time, and NMAD for seeds 0 to 2")
    for name, scale, weights in (
        ("none", None, None),
        ("feature_scale", 1 / np.median(errors, axis=0), None),
        ("value_weight", None, errors**-2),
    ):
        options = {"feature_scale": scale}
        options["value_weight"] = None if weights is None else weights[half:]
        start = perf_counter()
        maps = [sf.train(X[half:], GALAXY_GRID, seed=seed, **options) for seed in range(3)]
        seconds = (perf_counter() - start) / len(maps)
        scores = "".join(f"{compute_nmad(som, X, redshifts, weights):8.4f}" for som in maps)
        print(f"{name:14}{format_duration(seconds):>9}{scores}")


def main() -> None:
    parts = {"search": report_search, "redshifts": report_redshifts}
    parser = ArgumentParser("python -m bench.speed.value_weights", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().part:
        parts[name]()


if __name__ == "__main__":
    main()
