import numpy as np
import pytest
from numpy.testing import assert_array_equal

import somforge as sf
from support.problems import add_missing_values, make_blobs

X = add_missing_values(make_blobs(500, 5, np.float32))
INITIAL_MAP = sf.initialize(X, sf.Grid(5, 6))
OPTIONS = {"epochs": 6, "radius": sf.Linear(3, 1), "track": True}


@pytest.fixture
def checkpoint_path(tmp_path):
    """The checkpoint of a run that stopped after two epochs."""
    path = tmp_path / "run.npz"
    sf.train_batch(
        INITIAL_MAP, X, checkpoint=path, callback=lambda progress: progress.done == 2, **OPTIONS
    )
    return path


def test_checkpoint_resume_is_bitwise_identical(checkpoint_path):
    expected, epochs = sf.train_batch(INITIAL_MAP, X, **OPTIONS), []
    assert sf.load(checkpoint_path).history.qe == expected.history.qe[:2]
    for _ in range(2):  # The second call loads a completed checkpoint.
        som = sf.train_batch(
            INITIAL_MAP,
            X,
            checkpoint=checkpoint_path,
            callback=lambda progress: epochs.append(progress.done),
            **OPTIONS,
        )
        assert_array_equal(som.codebook, expected.codebook)
        assert som.history == expected.history
    assert epochs == [3, 4, 5, 6]


def test_checkpoint_resumes_after_read_error_with_different_chunks(checkpoint_path):
    pass_counter = iter(range(100))

    def read_chunks_and_fail():
        yield X[:100]
        if next(pass_counter) == 2:
            raise OSError("disk read failed")
        yield X[100:]

    with pytest.raises(OSError, match="disk"):
        sf.train_batch(
            INITIAL_MAP, sf.Chunks(read_chunks_and_fail), checkpoint=checkpoint_path, **OPTIONS
        )
    assert len(sf.load(checkpoint_path).history.qe) == 3
    som = sf.train_batch(
        INITIAL_MAP, sf.Chunks(np.split(X, 5)), checkpoint=checkpoint_path, **OPTIONS
    )
    assert_array_equal(som.codebook, sf.train_batch(INITIAL_MAP, X, **OPTIONS).codebook)


@pytest.mark.parametrize(
    ("changed_arguments", "parameter"),
    [
        ({"epochs": 7}, "epochs"),
        ({"radius": sf.Exponential(3, 1)}, "radius"),
        ({"neighborhood": sf.Gaussian(q=1)}, "neighborhood"),
        ({"track": False}, "track"),
        ({"start": INITIAL_MAP.replace(codebook=INITIAL_MAP.codebook + 1)}, "start"),
        ({"start": INITIAL_MAP.replace(feature_scale=np.arange(5))}, "start"),
        ({"X": X[1:]}, "X"),
        ({"X": np.where(np.arange(500)[:, None] == 7, X[8], X)}, "X"),
        ({"sample_weight": np.arange(500) % 2 + 1}, "X or sample_weight"),
    ],
)
def test_checkpoint_of_different_run_is_rejected_and_preserved(
    checkpoint_path, changed_arguments, parameter
):
    original_bytes = checkpoint_path.read_bytes()
    with pytest.raises(ValueError, match=f"another {parameter}"):
        sf.train_batch(
            **{"start": INITIAL_MAP, "X": X, "checkpoint": checkpoint_path}
            | OPTIONS
            | changed_arguments
        )
    assert checkpoint_path.read_bytes() == original_bytes


def test_checkpoint_never_overwrites_other_files(tmp_path):
    INITIAL_MAP.save(tmp_path / "map.npz")
    (tmp_path / "notes.txt").write_text("notes")
    for name, message in (("map.npz", "without checkpoint"), ("notes.txt", "not a somforge map")):
        with pytest.raises(ValueError, match=message):
            sf.train_batch(INITIAL_MAP, X, checkpoint=tmp_path / name)
    with pytest.raises(FileNotFoundError, match="directory"):
        sf.train_batch(INITIAL_MAP, X, checkpoint=tmp_path / "absent" / "run.npz")
