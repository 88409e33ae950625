"""Opening, decoding and compressing. The core parses and formats."""

from __future__ import annotations

import gzip
import io
import os
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from somforge import _core
from somforge._grid import Grid
from somforge._io.files import PathLike, open_atomic_writer
from somforge._utils.arguments import check_instance
from somforge.pak._table import Labels, Table

File = PathLike | IO[bytes]

# Bytes that are not text in the encoding pass through reading and writing unchanged.
ENCODING_ERRORS = "surrogateescape"
CHUNK_CHARACTER_COUNT = 2**16
CHUNK_VALUE_COUNT = 2**16


def read(
    file: File,
    *,
    missing: str = "x",
    keep_empty: bool = False,
    dtype: DTypeLike | None = None,
    encoding: str = "utf-8",
    codebook: bool = False,
    labelled: bool = False,
    fixed_within: Grid | None = None,
) -> Table:
    """Read a .dat or .cod file.

    Parameters
    ----------
    file : path-like or binary file
        File to read. A name that ends in .gz or .z is decompressed.
    missing : str, default="x"
        Token for a missing value.
    keep_empty : bool, default=False
        Whether to keep rows in which all values are missing.
    dtype : {float32, float64}, optional
        Type of the values. By default float64, or float32 for a file written from float32.
    encoding : str, default="utf-8"
        Text encoding. Undecodable bytes pass through reading and writing unchanged.
    codebook : bool, default=False
        Whether to require a valid codebook header, no missing values and, for a map, one row per
        unit.
    labelled : bool, default=False
        Whether to require a label on each row.
    fixed_within : Grid, optional
        Grid that must contain each ``fixed=`` position.

    Returns
    -------
    Table
        The file's rows, labels, qualifiers and header.

    Raises
    ------
    ValueError
        If the file is malformed. The message names the file, the line and the cause.

    Examples
    --------
    >>> import io
    >>> from somforge import pak
    >>> table = pak.read(io.BytesIO(b"2\\n1.5 x oak\\n0.5 2\\n"))
    >>> table.values.tolist(), table.labels
    ([[1.5, nan], [0.5, 2.0]], [('oak',), ()])
    """
    if dtype is not None and np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    if fixed_within is not None:
        check_instance(fixed_within, Grid, "fixed_within")
    options = _core.PakReadOptions(
        missing=encode_text(missing),
        precision=None if dtype is None else _core.Precision.__members__[np.dtype(dtype).name],
        keep_empty=bool(keep_empty),
        codebook=bool(codebook),
        labelled=bool(labelled),
        fixed_within=None if fixed_within is None else fixed_within._native,
    )
    reader = _core.PakReader(options)
    with _open_text(file, encoding) as text:
        try:
            chunk = text.read(CHUNK_CHARACTER_COUNT).removeprefix("\ufeff")
            while chunk:
                reader.feed(encode_text(chunk))
                chunk = text.read(CHUNK_CHARACTER_COUNT)
            kind, grid, values, label_lists, label_indices, weights, fixed, comments = (
                reader.finish()
            )
        except ValueError as error:
            raise ValueError(f"{get_file_name(file)}, {error}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{get_file_name(file)} is not a valid gzip file: {error}") from None
    table = Table(
        values,
        fixed=None if fixed is None else fixed.reshape(-1, 2),
        comments=_decode_all(comments),
        kind=kind.name,
        grid=None if grid is None else Grid._from_native(grid),
    )
    table.weights = weights
    if label_indices is not None:
        distinct = [_decode_all(labels) for labels in label_lists]
        # Preallocated, since reallocating a growing list raises the peak memory.
        table.labels = [()] * len(label_indices)
        for offset in range(0, len(label_indices), CHUNK_VALUE_COUNT):
            rows = slice(offset, offset + CHUNK_VALUE_COUNT)
            table.labels[rows] = [distinct[index] for index in label_indices[rows].data]
    return table


def write(file: File, table: Table, *, missing: str = "x") -> None:
    """Write a table as a UTF-8 .dat or .cod file.

    Parameters
    ----------
    file : path-like or binary file
        Destination. A name that ends in .gz or .z is compressed. A path is replaced atomically.
    table : Table
        Content to write.
    missing : str, default="x"
        Token for a missing value.

    Warns
    -----
    UserWarning
        If a line or a count exceeds the limits of the original programs.

    Examples
    --------
    >>> import io
    >>> from somforge import pak
    >>> file = io.BytesIO()
    >>> pak.write(file, pak.Table([[1.5, 2]], ["oak"]))
    >>> file.getvalue().decode().splitlines()
    ['2', '1.5 2 oak']
    """
    if not isinstance(table, Table):
        raise TypeError(f"table must be a somforge.pak.Table, not {type(table).__name__}")
    table._validate_fields()
    distinct: dict[Labels, int] = {}
    label_indices = None
    if table.labels is not None:
        label_indices = np.array(
            [distinct.setdefault(row, len(distinct)) for row in table.labels], int
        )
    writer = _core.PakWriter(
        [list(map(encode_text, row)) for row in distinct], encode_text(missing)
    )
    header = writer.head(
        _core.PakKind.__members__[table.kind],
        None if table.grid is None else table.grid._native,
        table.values,
        list(map(encode_text, table.comments)),
    )
    fixed = None if table.fixed is None else np.ascontiguousarray(table.fixed)
    chunk_row_count = 1 + CHUNK_VALUE_COUNT // table.values.shape[1]
    with open_output(file) as stream:
        stream.write(header)
        for offset in range(0, len(table.values), chunk_row_count):
            stream.write(
                writer.lines(
                    table.values, offset, chunk_row_count, label_indices, table.weights, fixed
                )
            )
    if not writer.suits_originals:
        warnings.warn(
            "somforge can read this file, but SOM_PAK and LVQ_PAK cannot: their limits are "
            "9,999 characters per line and 32,767 for the counts in the header",
            stacklevel=2,
        )


def get_file_name(file: File) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    return str(getattr(file, "name", "the file"))


def encode_text(text: str) -> bytes:
    """Encode text as UTF-8.

    Parameters
    ----------
    text : str
        Text to encode.

    Returns
    -------
    bytes
        Encoded text, with the undecodable bytes of the input file restored.
    """
    return text.encode(errors=ENCODING_ERRORS)


def _decode_all(texts: tuple[bytes, ...]) -> tuple[str, ...]:
    return tuple(text.decode(errors=ENCODING_ERRORS) for text in texts)


def is_compressed(path: PathLike) -> bool:
    """Return whether the suffix selects gzip. Raise ValueError for .Z and .lra files."""
    name = os.fspath(path)
    if name.endswith(".Z"):
        raise ValueError(f"{name}: .Z files are not supported; use .gz (gzip -d unpacks a .Z file)")
    if name.endswith(".lra"):
        raise ValueError(f"{name}: .lra files are not supported; olvq1 starts all rates at -alpha")
    return name.lower().endswith((".gz", ".z"))


@contextmanager
def _open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    with ExitStack() as stack:
        stream: Any = file
        if isinstance(file, str | os.PathLike):
            stream = stack.enter_context((gzip.open if is_compressed(file) else open)(file, "rb"))
        text = io.TextIOWrapper(stream, encoding, ENCODING_ERRORS)
        stack.callback(text.detach)  # Otherwise the wrapper closes the caller's file.
        yield text


@contextmanager
def open_output(file: File) -> Iterator[Any]:
    """Open a binary stream for writing, as a context manager.

    Parameters
    ----------
    file : path-like or binary file
        Destination. A path is replaced only if the block exits without an exception.
    """
    if not isinstance(file, str | os.PathLike):
        yield file
    elif is_compressed(file):
        # An empty name and mtime=0 make the output reproducible.
        with (
            open_atomic_writer(file) as raw,
            gzip.GzipFile("", "wb", 6, raw, mtime=0) as compressed,
        ):
            yield compressed
    else:
        with open_atomic_writer(file) as raw:
            yield raw
