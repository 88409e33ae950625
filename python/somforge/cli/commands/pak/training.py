"""Trainer options derived from the flags: the learning rate, the row order and snapshots."""

import re
import secrets
from argparse import Namespace
from typing import Any

import numpy as np

import somforge as sf
from somforge import pak
from somforge.cli.commands.pak.files import ProgramFiles

# The only printf conversion supported in -snapfile: %d, with optional padding.
STEP_FORMAT = re.compile(r"%(0?[1-9]?)l?d")
MAX_SNAPSHOT_COUNT = 1_000_000


def get_seed(flags: Namespace) -> int:
    return flags.rand or 1 + secrets.randbelow(2**31 - 1)


def make_training_options(
    flags: Namespace, files: ProgramFiles, codebook: pak.Table, data: pak.Table
) -> dict[str, Any]:
    alpha = flags.alpha or 0
    options: dict[str, Any] = {
        "steps": flags.rlen,
        "rate": sf.Linear(alpha, 0) if flags.alpha_type == "linear" else sf.InverseTime(alpha),
        "order": "sequential",
    }
    if flags.rand is not None:
        options["order"] = np.random.default_rng(get_seed(flags)).permutation(len(data.values))
    if flags.snapinterval and flags.snapinterval < flags.rlen:
        options |= _make_snapshot_options(flags, files, codebook)
    return options


def _make_snapshot_options(
    flags: Namespace, files: ProgramFiles, codebook: pak.Table
) -> dict[str, Any]:
    """Steps count from 0, so snapshot t is taken when t + 1 are done."""
    steps = range(flags.snapinterval, flags.rlen, flags.snapinterval)
    if len(steps) > MAX_SNAPSHOT_COUNT:
        raise ValueError(f"-snapinterval asks for more than {MAX_SNAPSHOT_COUNT:,} snapshots")

    def save_snapshot(progress: sf.Progress) -> None:
        if (step := progress.done - 1) in steps:
            name = STEP_FORMAT.sub(lambda m: format(step, m[1]), flags.snapfile or flags.cout)
            comments = ["SNAPSHOT FILE", f"iterations: {step} ({flags.rlen} total)"]
            values = progress.snapshot().codebook
            files.write(name, codebook.replace(values=values, comments=comments))

    return {"checkpoints": np.add(steps, 1), "callback": save_snapshot}
