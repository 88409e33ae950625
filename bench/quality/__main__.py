"""Held-out quality of `train` and `refine`, beside a tuned batch map and the peers."""

import argparse

import numpy as np
from scipy.stats import gmean

import somforge as sf
from bench.common.report import format_versions
from bench.quality import datasets, trainers

MEASURES = ("QE", "TE", "combined", "1 - trust", "1 - contin", "TE gap")
NEIGHBOR_SAMPLE_SIZE = 1500
GRID_SIDES = (10, 20, 40, 64, 100)


def score_map(som: sf.Map, name: str) -> np.ndarray:
    """Return MEASURES. The gap is the held-out TE minus the training TE."""
    X, held_out, _ = trainers.load_split(name)
    errors = som.evaluate_quality(held_out, sample_size=0)
    ranks = som.evaluate_quality(held_out[:NEIGHBOR_SAMPLE_SIZE], sample_size=NEIGHBOR_SAMPLE_SIZE)
    te = errors.topographic_error
    distances = [errors.quantization_error, te, errors.combined_error]
    gap = te - som.topographic_error(X)
    return np.array([*distances, 1 - ranks.trustworthiness, 1 - ranks.continuity, gap])


def load_map(library: str, name: str, seed: int) -> sf.Map:
    side = trainers.load_split(name)[2]
    return sf.Map(sf.Grid(side, side, "rect"), trainers.get_trained_codebook(library, name, seed))


def score_library(library: str, name: str, seed_count: int) -> np.ndarray:
    """Return the mean over the seeds. MiniSom takes minutes on the larger sets, and gets one."""
    seeds = range(1 if library == "minisom" else seed_count)
    return np.mean([score_map(load_map(library, name, seed), name) for seed in seeds], axis=0)


def print_row(title: str, values: np.ndarray) -> None:
    print(f"    {title:<10}" + "".join(f"{value:11.3f}" for value in values), flush=True)


def compare_train(names: list[str], libraries: list[str], seed_count: int) -> None:
    print("\ntrain: the baseline's scores, and multiples of them. The TE gap is a difference.")
    print(" " * 14 + "".join(f"{measure:>11}" for measure in MEASURES))
    ratios = {library: [] for library in libraries}
    for name in names:
        X, _, side = trainers.load_split(name)
        print(f"  {name}: {len(X):,} x {X.shape[1]:,}, map {side} x {side}")
        baseline = score_library("baseline", name, seed_count)
        print_row("baseline", baseline)
        for library in libraries:
            score = score_library(library, name, seed_count)
            ratios[library].append([*(score[:-1] / baseline[:-1]), score[-1] - baseline[-1]])
            print_row(library, ratios[library][-1])
    print("  geometric means, and the largest gap")
    for library, rows in ratios.items():
        table = np.array(rows)
        print_row(library, [*gmean(table[:, :-1]), table[:, -1].max()])


def compare_sides(names: list[str]) -> None:
    print(f"\nheld-out QE on square grids of sides {GRID_SIDES}")
    for name in names:
        X, held_out, _ = trainers.load_split(name)
        maps = (sf.train(X, sf.Grid(side, side, "rect")) for side in GRID_SIDES)
        print_row(name, [som.quantization_error(held_out) for som in maps])


def make_initial_maps(name: str, seed: int) -> dict[str, sf.Map]:
    X, _, side = trainers.load_split(name)
    sampled = sf.initialize(X, sf.Grid(side, side, "rect"), method="sample", seed=seed)
    return {
        "fastersom": load_map("fastersom", name, seed),
        "batch": sf.train_batch(sampled, X, epochs=20, radius=sf.Exponential(side / 4, 1)),
    }


def compare_refine(names: list[str], seed_count: int) -> None:
    print("\nrefine: held-out QE and TE as multiples of the initial map's")
    ratios = []
    for name in names:
        X, held_out, _ = trainers.load_split(name)
        for seed in range(seed_count):
            for origin, initial_map in make_initial_maps(name, seed).items():
                refined = sf.refine(initial_map, X, seed=seed)
                ratios.append(np.divide(refined.errors(held_out), initial_map.errors(held_out)))
                print_row(f"{name:<10} {origin:<10}", ratios[-1])
    print_row(f"{'geometric mean':<21}", gmean(ratios))
    print_row(f"{'worst':<21}", np.max(ratios, axis=0))


def main() -> None:
    libraries = [library for library in trainers.TRAINERS if library != "baseline"]
    all_names = [name for group in datasets.GROUPS.values() for name in group]
    parser = argparse.ArgumentParser(prog="python -m bench.quality", description=__doc__)
    parser.add_argument(
        "--work", nargs="+", choices=["train", "refine", "sides"], default=["train"]
    )
    parser.add_argument(
        "--data", nargs="+", choices=[*datasets.GROUPS, *all_names], default=["tuned"]
    )
    parser.add_argument("--library", nargs="+", choices=libraries, default=libraries)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    names = [name for item in options.data for name in datasets.GROUPS.get(item, [item])]
    print(format_versions(name for name in options.library if name != "somforge"))
    if "train" in options.work:
        compare_train(names, options.library, options.seeds)
    if "refine" in options.work:
        compare_refine(names, options.seeds)
    if "sides" in options.work:
        compare_sides(names)


if __name__ == "__main__":
    main()
