"""Writing a file preserves its permissions, its owner and what a shell has appended to it."""

import os
import stat
import subprocess
import sys

import numpy as np
import pytest

import somforge as sf

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions and /dev")
requires_root = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() != 0, reason="only root can change a file's owner"
)

SOM = sf.Map(sf.Grid(1, 2), [[0.0], [1.0]])
OTHER_USER_ID = 12345


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "map.npz"
    path.write_bytes(b"previous content" * 1000)
    return path


def test_save_write_protected_file_raises(existing_path):
    existing_path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"write-protected.*map\.npz"):
        SOM.save(existing_path)
    assert existing_path.read_bytes() == b"previous content" * 1000
    assert list(existing_path.parent.iterdir()) == [existing_path]


@requires_root
def test_save_as_root_keeps_owner_and_mode(existing_path):
    os.chown(existing_path, OTHER_USER_ID, OTHER_USER_ID + 1)
    existing_path.chmod(0o640)
    SOM.save(existing_path)
    status = existing_path.stat()
    assert (status.st_uid, status.st_gid) == (OTHER_USER_ID, OTHER_USER_ID + 1)
    assert stat.S_IMODE(status.st_mode) == 0o640
    assert np.array_equal(sf.load(existing_path).codebook, SOM.codebook)


@requires_root
def test_save_without_chown_permission_keeps_owner(existing_path, monkeypatch):
    def deny_chown(*arguments):
        raise PermissionError

    os.chown(existing_path, OTHER_USER_ID, OTHER_USER_ID)
    monkeypatch.setattr(os, "chown", deny_chown)
    SOM.save(existing_path)
    assert existing_path.stat().st_uid == OTHER_USER_ID
    assert np.array_equal(sf.load(existing_path).codebook, SOM.codebook)
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_save_syncs_directory_after_rename(tmp_path, monkeypatch):
    path, events = tmp_path / "map.npz", []

    def record_sync(descriptor):
        events.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.exists()))

    monkeypatch.setattr(os, "fsync", record_sync)
    SOM.save(path)
    assert events == [(False, False), (True, True)]


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_save_to_standard_output_appends(existing_path, tmp_path, name):
    previous = existing_path.read_bytes()
    script = f"import somforge as sf; sf.Map(sf.Grid(1, 2), [[0.0], [1.0]]).save({name!r})"
    with existing_path.open("ab") as file:
        subprocess.run([sys.executable, "-c", script], stdout=file, check=True)
    content = existing_path.read_bytes()
    assert content.startswith(previous)
    (tmp_path / "appended.npz").write_bytes(content[len(previous) :])
    assert np.array_equal(sf.load(tmp_path / "appended.npz").codebook, SOM.codebook)
