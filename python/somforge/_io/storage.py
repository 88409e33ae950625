"""Map files: NumPy's .npz format, without pickled objects."""

import math
import os
from collections.abc import Callable
from dataclasses import asdict, fields
from typing import Any, TypeVar
from zipfile import ZipFile

import numpy as np

from somforge._grid import Grid
from somforge._history import History
from somforge._hooks import get_search_hook_names
from somforge._io.files import PathLike, open_atomic_writer
from somforge._schema.schema import Schema
from somforge._statistics import MapStatistics

_T = TypeVar("_T")

VERSION = 2
EXTRA_PREFIX = "resume_"
STATISTICS_PREFIX = "statistics_"
_MAX_COMPRESSION_RATIO = 100  # Maps are written uncompressed, but a user may repack one.


def write_map(
    path: PathLike, map_fields: dict[str, Any], extras: dict[str, Any] | None = None
) -> None:
    """Write the arguments of `Map`'s constructor, and the `extras` that a trainer resumes from."""
    schema, statistics = map_fields["schema"], map_fields["statistics"]
    # A version 1 reader ignores unknown arrays, so only a map without them may have that version.
    version = 1 if schema is None and statistics is None else VERSION
    arrays = {"version": version, **asdict(map_fields["grid"])}
    arrays["schema"] = schema and np.frombuffer(schema.to_json().encode(), np.uint8)
    arrays |= {
        name: map_fields[name] for name in ("codebook", "metric", "feature_scale", "feature_names")
    }
    arrays |= {f"history_{name}": value for name, value in asdict(map_fields["history"]).items()}
    if statistics is not None:
        arrays |= {STATISTICS_PREFIX + name: value for name, value in vars(statistics).items()}
    if map_fields["labels"] is not None:
        arrays |= {
            "labels": map_fields["labels"].data,
            "unlabelled": np.ma.getmaskarray(map_fields["labels"]),
        }
    arrays["hooks"] = get_search_hook_names(map_fields["hooks"]) or None
    arrays |= {EXTRA_PREFIX + name: value for name, value in (extras or {}).items()}
    arrays = {name: value for name, value in arrays.items() if value is not None}
    with open_atomic_writer(path) as file:
        np.savez(file, contents=list(arrays), **arrays)


def read_map(path: PathLike, build: Callable[..., _T]) -> tuple[_T, list[str]]:
    """Return ``build(**stored_arguments)`` and the names of the hooks that the map requires."""
    return _read_archive(
        path,
        lambda archive: (
            build(**_read_map_arguments(archive)),
            list(map(str, archive.get("hooks", ()))),
        ),
    )


def read_extras(path: PathLike) -> dict[str, Any]:
    return _read_archive(
        path,
        lambda archive: {
            k[len(EXTRA_PREFIX) :]: archive[k] for k in archive if k.startswith(EXTRA_PREFIX)
        },
    )


def _read_archive(path: PathLike, extract: Callable[[Any], _T]) -> _T:
    name = os.fspath(path)
    with open(path, "rb") as file:
        if file.read(4) != b"PK\x03\x04":
            raise ValueError(f"{name} is not a somforge map: it is not an .npz file")
        file.seek(0)
        try:
            with np.load(file) as archive:
                _check_sizes(archive.zip, os.fstat(file.fileno()).st_size)
                if not {"version", "codebook"} <= set(archive):
                    error_message = "is not a somforge map: it has no version or no codebook"
                elif (version := archive["version"].item()) > VERSION:
                    error_message = (
                        f"has format version {version}, and this somforge reads up to {VERSION}: "
                        "upgrade somforge"
                    )
                else:
                    _check_manifest(archive)
                    return extract(archive)
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy raise many types for corrupt data.
            raise ValueError(f"{name} is truncated or corrupt: {error}") from error
    raise ValueError(f"{name} {error_message}")


def _check_sizes(archive: ZipFile, file_size: int) -> None:
    """Validate sizes first: NumPy allocates what a header declares, before any checksum test."""
    if sum(member.file_size for member in archive.infolist()) > _MAX_COMPRESSION_RATIO * file_size:
        raise ValueError(f"it expands to more than {_MAX_COMPRESSION_RATIO} times its size")
    for member in archive.infolist():
        with archive.open(member) as stored:
            np.lib.format.read_magic(stored)
            shape, _, dtype = np.lib.format.read_array_header_1_0(stored)
            if math.prod(shape) * max(dtype.itemsize, 1) != member.file_size - stored.tell():
                raise ValueError(f"{member.filename} does not hold an array of shape {shape}")


def _check_manifest(archive: Any) -> None:
    """Detect missing optional arrays, because a zip file's directory has no checksum."""
    if missing_names := set(archive["contents"].tolist()) - set(archive):
        raise ValueError(f"missing arrays: {', '.join(sorted(missing_names))}")


def _read_statistics(archive: Any) -> MapStatistics | None:
    names = [STATISTICS_PREFIX + field.name for field in fields(MapStatistics)]
    if not any(name in archive for name in names):
        return None
    return MapStatistics(*(archive[name][()] for name in names))


def _read_map_arguments(archive: Any) -> dict[str, Any]:
    history: dict[str, Any] = {}
    for field in fields(History):
        if (value := archive.get(f"history_{field.name}")) is not None:
            history[field.name] = tuple(value.tolist()) if value.ndim else value.item()
    labels = archive.get("labels")
    return {
        "grid": Grid(*(archive[field.name].item() for field in fields(Grid))),
        "codebook": archive["codebook"],
        "metric": archive["metric"].item(),
        "feature_scale": archive.get("feature_scale"),
        "feature_names": archive.get("feature_names"),
        "labels": None if labels is None else np.ma.MaskedArray(labels, archive["unlabelled"]),
        "history": History(**history),
        "statistics": _read_statistics(archive),
        "schema": Schema.from_json(archive["schema"].tobytes()) if "schema" in archive else None,
    }
