"""Atomic file replacement that preserves permissions and ownership."""

import errno
import io
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_MAX_SYMLINK_DEPTH = 40


class _SequentialFile(io.FileIO):
    """A descriptor in append mode ignores seeks, which would corrupt a ZIP archive."""

    def seekable(self) -> bool:
        return False


def find_descriptor(path: PathLike) -> int | None:
    """Return the file descriptor that `path` names, such as 1 for /dev/stdout, or None."""
    link = Path(path)
    for _ in range(_MAX_SYMLINK_DEPTH):
        if link.name.isdecimal() and link.parent.resolve() == Path("/dev/fd").resolve():
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextmanager
def open_atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` if the block raises no exception.

    Open descriptors, pipes and devices cannot be replaced, and are written to directly.
    """
    if (descriptor := find_descriptor(path)) is not None:
        # Opening the path again would truncate a file that the shell opened for appending.
        if sys.stdout is not None:
            sys.stdout.flush()
        with io.BufferedWriter(_SequentialFile(descriptor, "w", closefd=False)) as stream:
            yield stream
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            yield device
    else:
        with _replace_file(path) as file:
            yield file


@contextmanager
def _replace_file(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    # A rename ignores the target's permissions, and os.access ignores them for root.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "File is write-protected", os.fspath(path))
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.part")
    try:
        with open(temporary, "xb") as file:
            can_rename = not target.exists() or _copy_owner_and_mode(target, temporary)
            yield file
            _sync_file(file)
        if can_rename:
            os.replace(temporary, target)
            _sync_directory(target.parent)
        else:
            with open(temporary, "rb") as source, open(target, "r+b") as file:
                shutil.copyfileobj(source, file)
                file.truncate()
                _sync_file(file)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename = os.fspath(path)
        raise
    finally:
        if temporary.exists():
            temporary.unlink()


def _copy_owner_and_mode(source: Path, destination: Path) -> bool:
    """Return False if this user may not give `destination` the owner and group of `source`."""
    expected, actual = source.stat(), destination.stat()
    if (actual.st_uid, actual.st_gid) != (expected.st_uid, expected.st_gid):
        try:
            os.chown(destination, expected.st_uid, expected.st_gid)
        except OSError:
            destination.chmod(stat.S_IRUSR | stat.S_IWUSR)
            return False
    shutil.copymode(source, destination)
    return True


def _sync_file(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _sync_directory(directory: Path) -> None:
    """Make a rename durable. Windows and some network file systems cannot sync a directory."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
