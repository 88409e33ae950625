"""Reading and writing .dat and .cod files."""

import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import somforge as sf
from somforge import pak
from support.problems import make_blobs

CLEAN = """# before
3
1 -2.5 3e2 A
#inside
+4 x .5 weight=2.9 # 7 fixed=1,0
x x x dropped
0 0 1e-320 weight=-3
"""


def parse_text(text, **options):
    return pak.read(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n \n"),
        CLEAN.replace(" ", "\t").replace("#\tbefore", "# before"),
        CLEAN.replace("3\n1", "  3 words that are ignored\n  1"),
        "\ufeff" + CLEAN,
    ],
)
def test_pak_read_parses_all_fields_for_any_whitespace_and_line_ending(content):
    table = parse_text(content)
    assert_array_equal(table.values, [[1, -2.5, 300], [4, np.nan, 0.5], [0, 0, 1e-320]])
    assert table.labels == [("A",), ("#", "7"), ()]
    assert table.first_labels.tolist() == ["A", "#", None]
    assert table.weights.tolist() == [1, 2.9, 1]
    assert table.fixed_winners(sf.Grid(2, 2)).tolist() == [-1, 1, -1]
    assert table.comments == (" before", "inside")
    assert (table.kind, table.grid) == ("data", None)


def test_pak_read_applies_options():
    assert parse_text(CLEAN, keep_empty=True).labels[2] == ("dropped",)
    assert parse_text(CLEAN, dtype="float32").values[2].tolist() == [0, 0, 0]
    assert_array_equal(parse_text("2\n-999 1 x", missing="-999").values, [[np.nan, 1]])
    assert parse_text("1\n1 \xe4".encode("utf-16"), encoding="utf-16").labels == [("\xe4",)]
    minimal = parse_text("2 HEXA 3 2 Bubble\n1 2")
    assert (minimal.labels, minimal.weights, minimal.fixed) == (None, None, None)
    assert (minimal.kind, minimal.grid) == ("bubble", sf.Grid(2, 3, "hex"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "line 1: the file ends before its header"),
        ("5.1 3.5\n", {}, "line 1: the header must start with the number of features, not '5.1'"),
        ("#\n0\n", {}, "line 2: the header must start"),
        ("1\n1".encode("utf-16"), {}, "line 1: .*UTF-16"),
        ("2\n\n1\n", {}, "line 3: the row has 1 values, but the header says 2"),
        ("2\r\n1,5 2\r\n", {}, "line 2: '1,5' is not a number: the decimal mark"),
        *[(f"1\n{word}", {}, "line 2: .* is not a finite") for word in ["1abc", "nan", "inf", "X"]],
        ("1\n+-1", {}, "line 2: '\\+-1' is not a finite"),
        ("1\n1e999", {}, "line 2: '1e999' is outside the range of float64"),
        ("1\n1e39", {"dtype": "float32"}, "line 2: '1e39' is outside the range of float32"),
        ("1\n1 weight=", {}, "line 2: weight= needs a number"),
        ("1\n1 weight=1 weight=2", {}, "line 2: the row has weight= twice"),
        ("1\n1 fixed=3", {}, "line 2: 'fixed=3' must give a unit's column and row"),
        ("1\n1 fixed=-1,0", {}, "line 2: 'fixed=-1,0' must give"),
        (
            "1\n1 fixed=0,2",
            {"fixed_within": sf.Grid(2, 3)},
            "line 2: 'fixed=0,2' is outside the grid",
        ),
        ("1\n1 a\x1b[0m", {}, "line 2: the label .* has a control character"),
        ("1\n1 " + "a" * 1025, {}, "line 2: the label .* exceeds the limit"),
        ("1\n1 a\n2\n", {"labelled": True}, "line 3: the row has no label"),
        ("2 lvq\n1 x a", {"codebook": True}, "line 2: value 2 is missing"),
        ("1 lvq\n", {"codebook": True}, "line 1: the codebook has no vectors"),
        ("1 hex 1 1 bubble", {"codebook": True}, "line 1: the topology .* not 'hex'"),
        ("1 rect 0 1 bubble", {"codebook": True}, "line 1: xdim and ydim"),
        ("1 rect 1 1", {"codebook": True}, "line 1: the neighborhood"),
        ("1 rect 2 1 bubble\n1\n", {"codebook": True}, "line 2: .* 2 units, but the file ends"),
        ("1 rect 1 1 bubble\n1\n2", {"codebook": True}, "line 3: .* this is one more"),
    ],
)
def test_pak_read_malformed_file_error_has_name_line_and_cause(tmp_path, text, options, message):
    path = tmp_path / "bad.dat"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    with pytest.raises(ValueError, match=f"bad.dat, {message}"):
        pak.read(path, **options)


# Each file must be rejected within 1 s of CPU time and 100 MB of additional address space.
OVERSIZED_HEADER_SCRIPT = """
import io, resource, signal
from somforge import pak

class InfiniteStream(io.RawIOBase):
    def readable(self): return True
    def read(self, size): return b"7" * size

files = [InfiniteStream()] + [io.BytesIO(header.encode() + b"\\n1 2\\n") for header in [
    "16777217", "9" * 30, "2 hexa 2049 2048 bubble", "2 rect 4294967296 4294967296 bubble",
    "2 rect 1 " + "9" * 30 + " gaussian", "16777216 hexa 2048 2048 bubble",
    "2 hexa 2048 2048 bubble",
]]
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 10**8,) * 2)
for file in files:
    signal.setitimer(signal.ITIMER_PROF, 1)
    try:
        pak.read_map(file)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_pak_read_map_rejects_oversized_header_before_allocation():
    lines = subprocess.check_output(
        [sys.executable, "-c", OVERSIZED_HEADER_SCRIPT], text=True
    ).splitlines()
    assert len(lines) == 8
    assert all("line 1: " in line and "limit" in line for line in lines[:6])
    assert "the row has 2 values" in lines[6]
    assert "the file ends after 1" in lines[7]


PEAK_MEMORY_SCRIPT = """
import re, sys
from pathlib import Path
import numpy as np
from somforge import pak

def get_peak_memory():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])

np.empty(30 * 2**20, "u1")  # Once this is freed, glibc serves smaller blocks from its heap.
before = get_peak_memory()
values = pak.read(sys.argv[1]).values
print((get_peak_memory() - before) / values.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_pak_read_peak_memory_is_below_twice_array_size(tmp_path):
    (tmp_path / "a.dat").write_text("4\n" + "1.25 -2.5 3.75 4.125 label\n" * 500_000)
    ratio = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_SCRIPT, tmp_path / "a.dat"])
    assert 0.9 < float(ratio) < 2


def test_pak_rejects_corrupt_gzip_and_unsupported_compression(tmp_path):
    (tmp_path / "cut.dat.gz").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    (tmp_path / "plain.dat.gz").write_text(CLEAN)
    for name in ("cut.dat.gz", "plain.dat.gz"):
        with pytest.raises(ValueError, match=f"{name} is not a valid gzip file"):
            pak.read(tmp_path / name)
    with pytest.raises(ValueError, match=r"\.Z files are not supported"):
        pak.write(tmp_path / "old.dat.Z", parse_text(CLEAN))


def test_pak_write_produces_expected_text(tmp_path):
    pak.write(tmp_path / "a.dat.gz", parse_text(CLEAN))
    assert gzip.decompress((tmp_path / "a.dat.gz").read_bytes()) == (
        b"3\n# before\n#inside\n1 -2.5 300 A\n4 x 0.5 # 7 weight=2.9 fixed=1,0\n0 0 1e-320\n"
    )


def test_pak_write_preserves_label_bytes():
    content, copy = b"1\n1 \xe4 \xc3\xa4\n", io.BytesIO()
    pak.write(copy, parse_text(content))
    assert copy.getvalue() == content


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_pak_multi_chunk_round_trip_is_bitwise_identical(tmp_path, dtype):
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(8 * 90_000), dtype).reshape(-1, 3).copy()
    values[~np.isfinite(values)] = np.nan
    values[0] = -1, -0.0, np.finfo(dtype).smallest_subnormal
    table = pak.Table(values[::-1], rng.integers(5, size=len(values)))
    pak.write(tmp_path / "a.dat", table, missing="-1")
    loaded = pak.read(tmp_path / "a.dat", missing="-1")
    assert loaded.values.dtype == dtype
    assert loaded.values[::-1].tobytes() == values.tobytes()
    assert loaded.labels == table.labels


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("lattice", ["hex", "rect"])
def test_pak_write_map_round_trip_preserves_predictions(tmp_path, dtype, lattice):
    X = pd.DataFrame(make_blobs(500, 4, dtype) + 1000, columns=["a", "b c", '"', "\xe4\n"])
    som = sf.train(X, sf.Grid(5, 7, lattice)).with_labels(X[:20], list("ab#7") * 5)
    pak.write_map(tmp_path / "map.cod", som, "bubble")
    loaded = pak.read_map(tmp_path / "map.cod")
    assert (loaded.grid, loaded.labels.tolist()) == (som.grid, som.labels.tolist())
    assert_array_equal(loaded.codebook, som.codebook, strict=True)
    assert_array_equal(loaded.predict(X[X.columns[::-1]]), som.predict(X))
    assert pak.read(tmp_path / "map.cod").kind == "bubble"


def test_pak_write_lvq_round_trips_labeled_units(tmp_path):
    som = sf.Map(sf.Grid(2, 1), [[0.1], [2]], labels=[7, 8])
    pak.write_lvq(tmp_path / "a.cod", som)
    assert (tmp_path / "a.cod").read_text() == "1 lvq\n0.1 7\n2 8\n"
    assert pak.read_map(tmp_path / "a.cod").classify([[3], [0]]).tolist() == ["8", "7"]
    with pytest.raises(ValueError, match="a label on every unit"):
        pak.write_lvq(tmp_path / "a.cod", som.replace(labels=["a", None]))


@pytest.mark.parametrize(
    ("changed_fields", "message"),
    [
        ({"grid": sf.Grid(2, 1, wrap=True)}, "torus"),
        ({"grid": sf.Grid(2, 1, "rect", diagonals=False)}, "diagonals"),
        ({"metric": "cosine"}, "metric 'cosine'"),
        ({"feature_scale": [1, 2]}, "feature_scale"),
        ({"codebook": [[0, np.nan], [1, np.nan]]}, "column 1 has no values"),
        *[
            ({"labels": ["a", label]}, "cannot hold the label")
            for label in ["", "b c", "b\n", "weight=1", "fixed=", "b" * 1025]
        ],
    ],
)
def test_pak_write_map_rejects_unrepresentable_map(tmp_path, changed_fields, message):
    with pytest.raises(ValueError, match=message):
        pak.write_map(
            tmp_path / "a.cod", sf.Map(sf.Grid(2, 1), np.eye(2)).replace(**changed_fields)
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changed_fields", "message"),
    [
        ({"values": [[1], [np.inf]]}, "infinite value at row 1"),
        ({"weights": [1, 0]}, "row 1 has weight 0"),
        ({"fixed": [[0, 0], [-1, 2]]}, "row 1 is fixed at -1,2"),
        ({"comments": ["a\nb"]}, "more than one line"),
        ({"labels": ["a"]}, "1 entries for 2 rows"),
        ({"kind": "bubble"}, "grid must be given if and only if"),
    ],
)
def test_pak_write_failure_preserves_existing_file(tmp_path, changed_fields, message):
    (tmp_path / "a.dat").write_text("old")
    with pytest.raises(ValueError, match=message):
        pak.write(tmp_path / "a.dat", pak.Table([[1], [2]]).replace(**changed_fields))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_pak_write_warns_on_lines_too_long_for_original_programs(tmp_path):
    table = pak.Table(make_blobs(2, 40_000))
    with pytest.warns(UserWarning, match="SOM_PAK and LVQ_PAK cannot"):
        pak.write(tmp_path / "a.dat", table)
    assert_array_equal(pak.read(tmp_path / "a.dat").values, table.values)
