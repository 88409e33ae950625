"""The files that a program's flags name."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from somforge import Map, pak
from somforge.pak._maps import as_map
from somforge.pak._text import File, encode_text, is_compressed, open_output

SNAPSHOT_COMMENTS = ("SNAPSHOT FILE", "iterations: ")


class ProgramFiles:
    """A program's input and output files. "-" is stdin or stdout. Names are validated first."""

    def __init__(self, flags: Namespace) -> None:
        self._flags = flags
        self._feature_count: int | None = None
        outputs = [name for name in (flags.cout, flags.dout, flags.cfout) if name is not None]
        for name in filter(None, [flags.din, flags.cin, flags.snapfile, *outputs]):
            if name.startswith("|"):
                raise ValueError(
                    f"{name!r}: commands are not run; use '-' and the shell's own pipe"
                )
            is_compressed(name)
        for name in outputs:
            if not Path(name).parent.is_dir():
                raise ValueError(f"cannot write {name}: its directory does not exist")
            if Path(name).is_dir():
                raise ValueError(f"cannot write {name}: it is a directory")
        if len(set(map(os.path.realpath, outputs))) < len(outputs):
            raise ValueError(f"{outputs[0]} is named for two outputs")
        if flags.din == flags.cin == "-":
            raise ValueError("only one of -din and -cin can be standard input")

    def read_codebook(self, *, labelled: bool = False) -> tuple[pak.Table, Map]:
        table = self._read_table(self._flags.cin, codebook=True, labelled=labelled)
        self._feature_count = table.values.shape[1]
        comments = [line for line in table.comments if not line.startswith(SNAPSHOT_COMMENTS)]
        return table.replace(comments=comments), as_map(table)

    def read_map(self) -> tuple[pak.Table, Map]:
        table, som = self.read_codebook()
        if table.grid is None:
            raise ValueError(
                f"{self._flags.cin} is not a map: its header needs a topology, xdim, ydim and a "
                "neighborhood"
            )
        return table, som

    def read_data(self, **checks: Any) -> pak.Table:
        """Read -din. Its feature count must match the codebook's, if one has been read."""
        name = self._flags.din
        table = self._read_table(name, **checks)
        if self._feature_count not in (None, table.values.shape[1]):
            raise ValueError(
                f"{name} has {table.values.shape[1]} features, but {self._flags.cin} has "
                f"{self._feature_count}"
            )
        if not len(table.values):
            raise ValueError(f"{name} has no row with a value")
        return table

    def _read_table(self, name: str, **checks: Any) -> pak.Table:
        source: File = sys.stdin.buffer if name == "-" else name
        return pak.read(source, missing=self._flags.mask_str, **checks)

    def write(self, file: File, table: pak.Table) -> None:
        pak.write(resolve_output(file), table, missing=self._flags.mask_str)

    def write_initial_codebook(self, som: Map, **header: Any) -> None:
        """Write -cout. An all-missing feature is written as 0: the format requires a number."""
        self.write(self._flags.cout, pak.Table(np.nan_to_num(som.codebook), som.labels, **header))


def resolve_output(file: File) -> File:
    return sys.stdout.buffer if file == "-" else file


def write_lines(file: File, lines: Iterable[str]) -> None:
    """Write lines, preserving the labels' input bytes regardless of the terminal's encoding."""
    with open_output(resolve_output(file)) as stream:
        stream.write(encode_text("".join(f"{line}\n" for line in lines)))
