"""Corrupt .dat and .cod files, against an independent implementation of the grammar.

For a longer run: SOMFORGE_FUZZ_SECONDS=600 SOMFORGE_FUZZ_SEED=1 pytest tests/io/test_pak_fuzz.py
"""

import io
import math
import os
import random
import re
import time
from collections import Counter

import numpy as np
import pytest

from somforge import pak
from somforge.pak import _text

MIN_FILE_COUNT = 5000
MIN_SECONDS = float(os.environ.get("SOMFORGE_FUZZ_SECONDS", "0"))
SEED = int(os.environ.get("SOMFORGE_FUZZ_SEED", "0"))

SEED_FILES = [
    b"2\n1 2\n-3.5 4e1\n",
    b"# note\n3\n1 x 3 a b\nx x x c\n.5 6. -7e-3 weight=2.5 fixed=1,0 #\n",
    b"2 hexa 2 2 bubble\n0 0 a\n1 0\n0 1 b c\n1 1\n",
    b"1 lvq\r\n0.25 A\r\n\r\n+8\tB\r\n",
]
FRAGMENTS = [
    *(bytes([byte]) for byte in b"0123456789 \t\r\n\0\x0b\x7f\xe4\xff#xe.,+-"),
    *b"weight= fixed= nan inf 1e308 1e309 1e-320 1e-400 0x10 rect lvq 4194304 16777216".split(),
    b"9" * 25,
    b"\xef\xbb\xbf",
]
NUMBER_PATTERN = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def generate_corrupt_file(rng):
    text = bytearray(rng.choice(SEED_FILES))
    for _ in range(rng.randint(1, 3)):
        offset, donor = rng.randint(0, len(text)), rng.choice(SEED_FILES)
        patch = rng.choice(
            [b"", rng.choice(FRAGMENTS), rng.randbytes(1), donor[rng.randrange(9) :]]
        )
        text[offset : offset + rng.choice([0, 0, 1, 4])] = patch
    return bytes(text)


def parse_number(token):
    if not NUMBER_PATTERN.fullmatch(token) or math.isinf(value := float(token)):
        raise ValueError
    if value == 0 and re.match(rb"[^eE]*[1-9]", token):
        raise ValueError
    return value


def parse_row(tokens, feature_count):
    values = [None if token == b"x" else parse_number(token) for token in tokens[:feature_count]]
    if len(values) < feature_count:
        raise ValueError
    if not any(value is not None for value in values):
        return None
    weights = [
        parse_number(token[7:]) for token in tokens[feature_count:] if token.startswith(b"weight=")
    ]
    coordinates = [
        token[6:].split(b",") for token in tokens[feature_count:] if token.startswith(b"fixed=")
    ]
    labels = [
        token for token in tokens[feature_count:] if not token.startswith((b"weight=", b"fixed="))
    ]
    if len(weights) > 1 or len(coordinates) > 1 or re.search(rb"[\0-\x1f\x7f]", b"".join(labels)):
        raise ValueError
    if coordinates and (
        len(coordinates[0]) != 2 or not all(n.isdigit() and int(n) < 2**22 for n in coordinates[0])
    ):
        raise ValueError
    weight = weights[0] if weights and weights[0] > 0 else 1
    return values, labels, weight, list(map(int, coordinates[0])) if coordinates else [-1, -1]


def parse_rows(text):
    """Parse the file's rows. Raise ValueError for a malformed file."""
    lines = text.removeprefix(b"\xef\xbb\xbf").splitlines()
    header, *rows = (line.split() for line in lines if line.strip() and line[:1] != b"#")
    if b"\0" in b"".join(header) or not header[0].isdigit() or not 1 <= int(header[0]) <= 2**24:
        raise ValueError
    shape = re.match(
        rb"(?i)\d+ (?:hexa|rect) (\d+) (\d+) (bubble|gaussian) ", b" ".join([*header, b""])
    )
    if shape and int(shape[1]) * int(shape[2]) > 2**22:
        raise ValueError
    return list(filter(None, (parse_row(tokens, int(header[0])) for tokens in rows)))


def convert_table_to_rows(table):
    return [
        (
            [None if math.isnan(value) else value for value in values],
            [] if table.labels is None else list(map(_text.encode_text, table.labels[row])),
            1 if table.weights is None else table.weights[row],
            [-1, -1] if table.fixed is None else table.fixed[row].tolist(),
        )
        for row, values in enumerate(table.values.tolist())
    ]


def check_file(text):
    try:
        expected = parse_rows(text)
    except ValueError:
        for read in (pak.read, pak.read_map):
            with pytest.raises(ValueError, match=r"^the file, line \d+: [ -~]+$"):
                read(io.BytesIO(text))
        return "rejected"
    table, copy = pak.read(io.BytesIO(text)), io.BytesIO()
    assert convert_table_to_rows(table) == expected
    pak.write(copy, table)
    assert convert_table_to_rows(pak.read(io.BytesIO(copy.getvalue()))) == expected
    try:
        som = pak.read_map(io.BytesIO(text))
    except ValueError:
        return "data"
    assert np.array_equal(som.codebook, table.values)
    return "codebook"


@pytest.mark.filterwarnings("ignore:somforge can read this file")
def test_pak_read_corrupt_file_matches_grammar_or_raises_with_line(monkeypatch):
    rng, outcomes = random.Random(SEED), Counter()
    deadline = time.monotonic() + MIN_SECONDS
    while outcomes.total() < MIN_FILE_COUNT or time.monotonic() < deadline:
        text = generate_corrupt_file(rng)
        with monkeypatch.context() as patch:
            patch.setattr(_text, "CHUNK_CHARACTER_COUNT", rng.choice([2, 7, 1000]))
            try:
                outcomes[check_file(text)] += 1
            except BaseException:
                print(f"The file was {text!r}")
                raise
    assert min(outcomes[kind] for kind in ("rejected", "data", "codebook")) > outcomes.total() / 50
