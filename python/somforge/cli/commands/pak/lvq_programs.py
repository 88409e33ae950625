"""LVQ_PAK's programs."""

import math
import warnings
from argparse import Namespace
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from somforge import lvq
from somforge._analysis.voting import rank_labels
from somforge._data.scaling import compute_column_moments
from somforge.cli.commands.pak.files import ProgramFiles, resolve_output, write_lines
from somforge.cli.commands.pak.flags import require_flags
from somforge.cli.commands.pak.training import make_training_options
from somforge.pak._text import open_output

INIT_METHODS = {"eveninit": "even", "propinit": "proportional"}
# The required flags of each rule.
RULES = {
    "lvq1": ["alpha"],
    "olvq1": [],
    "lvq2": ["alpha", "win"],
    "lvq3": ["alpha", "win", "epsilon"],
}


def initialize(flags: Namespace, files: ProgramFiles) -> None:
    if flags.type not in INIT_METHODS:
        raise ValueError(f"-type must be {' or '.join(INIT_METHODS)}, not {flags.type!r}")
    data = files.read_data(labelled=True)
    initial_map = lvq.initialize(
        data.values,
        data.first_labels,
        flags.noc,
        INIT_METHODS[flags.type],
        k=flags.knn,
        shuffle=False,
        keep_outvoted=False,
    )
    files.write_initial_codebook(initial_map, kind="lvq")


def mindist(flags: Namespace, files: ProgramFiles) -> None:
    codebook, som = files.read_codebook(labelled=True)
    spacings, counts = lvq.spacings(som), Counter(codebook.first_labels)
    deviations = {} if flags.din is None else _compute_class_deviations(files)
    lines = (
        f"In class {label:>8} {counts[label]:4} units, min dist.: {spacings[label]:6.3f}"
        + (f", stand. dev.: {deviations[label]:6.3f}" if label in deviations else "")
        for label in _rank_labels(codebook.first_labels)
    )
    write_lines("-", lines)


def _compute_class_deviations(files: ProgramFiles) -> dict[str, float]:
    """Return each class's root mean squared distance from its rows to their mean."""
    data, rows_by_label = files.read_data(labelled=True), defaultdict(list)
    for row, label in enumerate(data.first_labels):
        rows_by_label[label].append(row)
    return {
        label: math.sqrt(np.nansum(compute_column_moments(data.values[rows])[1] ** 2))
        for label, rows in rows_by_label.items()
    }


def balance(flags: Namespace, files: ProgramFiles) -> None:
    codebook, initial_map = files.read_codebook(labelled=True)
    data = files.read_data(labelled=True)
    balanced = lvq.balance(initial_map, data.values, data.first_labels, k=flags.knn, shuffle=False)
    files.write_initial_codebook(balanced, kind="lvq", comments=codebook.comments)


def train(flags: Namespace, files: ProgramFiles) -> None:
    require_flags("lvqtrain", flags, ["type"])
    if (rule := flags.type) not in RULES:
        raise ValueError(f"-type must be {' or '.join(RULES)}, not {rule!r}")
    require_flags(rule, flags, RULES[rule])
    for flag in ("win", "epsilon"):
        if flag not in RULES[rule] and getattr(flags, flag) is not None:
            raise ValueError(f"{rule} has no flag '-{flag}'")
    codebook, initial_map = files.read_codebook(labelled=True)
    data = files.read_data(labelled=True)
    options = make_training_options(flags, files, codebook, data)
    if rule == "olvq1":
        options["rate"] = flags.alpha or None
        if not flags.alpha and (rate_file := Path(flags.cin).with_suffix(".lra")).exists():
            warnings.warn(f"{rate_file} is not read, so every rate starts at 0.3", stacklevel=1)
    if flags.win is not None:
        options["window"] = convert_window(flags.win)
    if flags.epsilon is not None:
        options["epsilon"] = flags.epsilon
    som = lvq.train(initial_map, data.values, data.first_labels, rule, **options)
    files.write(flags.cout, codebook.replace(values=som.codebook))


def convert_window(win: float) -> float:
    """Convert -win, which bounds a ratio of squared distances, to `lvq.train`'s `window`."""
    ratio = math.sqrt((1 - win) / (1 + win))
    return (1 - ratio) / (1 + ratio)


def classify(flags: Namespace, files: ProgramFiles) -> None:
    _, som = files.read_codebook(labelled=True)
    data = files.read_data()
    labels = lvq.classify(som, data.values).tolist()
    with ExitStack() as stack:  # Neither file is replaced until both are written.
        files.write(
            stack.enter_context(open_output(resolve_output(flags.dout))),
            data.replace(labels=labels),
        )
        if flags.cfout is not None:
            write_lines(flags.cfout, labels)


def accuracy(flags: Namespace, files: ProgramFiles) -> None:
    _report_accuracy(flags, *_classify_labeled_data(flags, files))


def cmatr(flags: Namespace, files: ProgramFiles) -> None:
    true, predicted = _classify_labeled_data(flags, files)
    _report_accuracy(flags, true, predicted)
    rows = _rank_labels(true)
    columns = list(dict.fromkeys(rows + _rank_labels(predicted)))
    counts = Counter(zip(true, predicted, strict=True))
    table = [["", *columns], *([a, *(str(counts[a, b]) for b in columns)] for a in rows)]
    width = max(len(cell) for line in table for cell in line)
    lines = (" ".join(cell.rjust(width) for cell in line) for line in table)
    write_lines(
        "-", ["", "Confusion matrix (rows are true classes, columns predicted):", "", *lines]
    )


def _classify_labeled_data(
    flags: Namespace, files: ProgramFiles
) -> tuple[NDArray[Any], NDArray[Any]]:
    _, som = files.read_codebook(labelled=True)
    if flags.knn > som.grid.units:
        raise ValueError(f"-knn is {flags.knn}, but {flags.cin} has {som.grid.units} vectors")
    data = files.read_data(labelled=True)
    return data.first_labels, lvq.classify(som, data.values, flags.knn).data.astype(object)


def _report_accuracy(flags: Namespace, true: NDArray[Any], predicted: NDArray[Any]) -> None:
    is_correct = true == predicted
    row_counts, correct_counts = Counter(true), Counter(true[is_correct])
    percent = {label: 100 * correct_counts[label] / count for label, count in row_counts.items()}
    lines = [
        f"{label:>9}: {row_counts[label]:4} entries {percent[label]:6.2f} %"
        for label in _rank_labels(true)
    ]
    total = f"Total accuracy: {len(true):5} entries {100 * is_correct.mean():6.2f} %"
    write_lines("-", ["Recognition accuracy:", "", *lines, "", total])
    if flags.cfout is not None:
        write_lines(flags.cfout, map(str, is_correct.astype(int).tolist()))


def _rank_labels(labels: NDArray[Any]) -> list[str]:
    return list(rank_labels(np.zeros(len(labels), np.int64), 1, labels)[1].tolist())
