"""Stored version 2 files, which together have every optional field, keep loading."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import somforge as sf

STORED_DIRECTORY = Path(__file__).with_name("stored_maps")
MANHATTAN = sf.Hooks(distance=lambda x, w: float(np.nansum(np.abs(x - w))))
SCHEMA = sf.Schema(
    [
        sf.Column("id", "identifier", reason="named as an ID"),
        sf.Column("größe", scale=0.5, minimum=1, maximum=9, fill_values=[-9999], group="g"),
        sf.Column("spend", scale=2, log_offset=1, minimum=0, maximum=150, unit="€", group="g"),
        sf.Column("plan", "category", 1.5, ["basic", "NA"]),
        sf.Column("member", "boolean", 0.25, minimum=0, maximum=1),
        sf.Column("joined", "date", 0.125, day_first=True),
        sf.Column("note", "ignored"),
    ],
    sf.Notation(decimal=",", thousands=".", day_first=True, missing_values=("n.d.",)),
)
CODEBOOK = np.array(
    [
        [1, 0, 1, 0, 0, 18262],
        [3, 2, 1, 0, 1, 18293],
        [5, 4, 0, 1, 1, 18322],
        [9, 5, 0, 1, 0, 18353],
    ],
    float,
)
# Row i is nearest to unit 3 - i.
FRAME = pd.DataFrame(
    {
        "joined": ["01/04/2020", "01/03/2020", "01/02/2020", "01/01/2020"],
        "member": [False, True, True, False],
        "plan": ["NA", "NA", "basic", "gold"],
        "spend": ["147,4 €", "53,6 €", "n.d.", "0 €"],
        "größe": [9, -9999, 3, 1],
    }
)


def load_pickle(path):
    pytest.importorskip("numpy._core", reason="the arrays were pickled by NumPy 2")
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("name", "load"), [("v2_full.npz", sf.load), ("v2_full.pickle", load_pickle)]
)
def test_load_v2_restores_all_optional_fields(name, load):
    som = load(STORED_DIRECTORY / name)
    assert (som.grid, som.metric) == (sf.Grid(2, 2, "rect", diagonals=False), "manhattan")
    assert som.schema == SCHEMA
    assert som.feature_names == ("größe", "spend", "plan=basic", "plan=NA", "member", "joined")
    assert_array_equal(som.codebook, CODEBOOK, strict=True)
    assert_array_equal(som.feature_scale, [0.5, 2, 1.5, 1.5, 0.25, 0.125])
    assert som.labels.tolist() == ["x", None, "ÿ", "x"]
    assert som.history == sf.History((3.0, 2.0), (0.5, 0.25), (9.5,), 2.5, 0.375)
    assert_array_equal(som.statistics.hits, [4, 3, 0, 1.5])
    assert_array_equal(som.statistics.edges, [[0, 1], [1, 3]])
    assert_array_equal(som.statistics.edge_weights, [2.5, 0.25])
    assert_array_equal(som.statistics.spreads, [0.5, 0.25, 0, 1])
    assert som.statistics.effective_row_count == 8
    assert som.predict(FRAME).tolist() == [3, 2, 1, 0]


def test_incremental_trainer_load_v2_keeps_schema_and_requires_hook():
    path = STORED_DIRECTORY / "v2_incremental.npz"
    with pytest.raises(ValueError, match="distance"):
        sf.IncrementalTrainer.load(path)
    trainer = sf.IncrementalTrainer.load(path, hooks=MANHATTAN).partial_fit(FRAME)
    assert (trainer.rows_seen, trainer.map.schema) == (44, SCHEMA)
    assert len(set(trainer.map.predict(FRAME))) == 4
