"""Columns as categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from somforge._schema.cells import (
    MISSING_NUMBER,
    MISSING_TEXT,
    Cells,
    clean_text,
    decode_dictionary,
    is_numeric,
    is_scalar,
)
from somforge._schema.notation import Notation

MISSING_CODE, UNKNOWN_CODE = -1, -2
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.0*)?")
_BOOLEAN_NUMBERS = {"no": 0, "false": 0, "yes": 1, "true": 1}


def find_categories(cells: Cells, notation: Notation, max_count: int) -> tuple[str, ...]:
    """Return the `max_count` most frequent categories in sorted order, as most often spelled."""
    text, counts = pc.value_counts(cells).flatten()
    if is_numeric(text):
        order = pc.sort_indices(text)
        text, counts = text.take(order), counts.take(order)
    spellings: dict[str, Counter[str]] = {}
    words = clean_text(text, notation, MISSING_TEXT).to_pylist()
    for word, count in zip(words, counts.to_pylist(), strict=True):
        if word is not None:
            spellings.setdefault(_normalize_spelling(word), Counter())[word] += count
    keys = list(spellings) if is_numeric(text) else sorted(spellings)
    selected = set(sorted(keys, key=lambda key: -spellings[key].total())[:max_count])
    return tuple(spellings[key].most_common(1)[0][0] for key in keys if key in selected)


def read_codes(cells: Cells, categories: Sequence[str], notation: Notation) -> NDArray[np.int32]:
    """Return each cell's index in `categories`, `MISSING_CODE` or `UNKNOWN_CODE`."""
    encoded = pc.dictionary_encode(cells.combine_chunks(), null_encoding="encode")
    codes = {_normalize_spelling(word): code for code, word in enumerate(categories)}
    # Another reader may turn 02134 into 2134.0, or Yes into true. That matches if it is unique.
    codes_by_value: dict[object, int] = {}
    for code, value in enumerate(map(_normalize_value, categories)):
        codes_by_value[value] = UNKNOWN_CODE if value in codes_by_value else code

    def get_code(word: str | None) -> int:
        if word is None:
            return MISSING_CODE
        code = codes.get(_normalize_spelling(word))
        return codes_by_value.get(_normalize_value(word), UNKNOWN_CODE) if code is None else code

    words = clean_text(encoded.dictionary, notation, MISSING_TEXT).to_pylist()
    return np.array(list(map(get_code, words)), np.int32)[np.asarray(encoded.indices, np.intp)]


def read_labels(
    name: str, cells: Cells, notation: Notation, is_verbatim: bool = False
) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted labels, as integers if all are, and each cell's index or `MISSING_CODE`.

    Unlike categories, labels keep their spelling. With `is_verbatim`, only empty cells are missing.
    """
    if not is_scalar(cells := decode_dictionary(cells)):
        raise TypeError(f"the label column {name!r} has type {cells.type}")
    encoded = pc.dictionary_encode(cells.combine_chunks(), null_encoding="encode")
    words = clean_text(
        encoded.dictionary, notation, [""] if is_verbatim else MISSING_TEXT
    ).to_pylist()
    numbers = [None if word in MISSING_NUMBER else word for word in words]
    if any(numbers) and all(map(_INTEGER.fullmatch, filter(None, numbers))):
        words = [number and int(number.partition(".")[0]) for number in numbers]
    if not (labels := sorted(set(words) - {None})):
        raise ValueError(f"the label column {name!r} is empty")
    codes = {label: code for code, label in enumerate(labels)}
    return np.array(labels), np.take([codes.get(w, MISSING_CODE) for w in words], encoded.indices)


def _normalize_spelling(word: str) -> str:
    """Fold spacing, character width, a final period and letter case.

    Codes of one or two characters, such as the genotypes Aa and AA, keep their case.
    """
    word = " ".join(unicodedata.normalize("NFKC", word).replace("\0", "").split())
    word = word[:-1] if word.endswith(".") and word[-2:-1].isalpha() else word
    folded = word.casefold()
    return folded if len(word) > 2 or folded in ("no", "n", "y") else word


def _normalize_value(word: str) -> object:
    folded = _normalize_spelling(word).casefold()
    try:
        number = Decimal(_BOOLEAN_NUMBERS.get(folded, folded))
    except InvalidOperation:
        return folded
    return number if number.is_finite() else folded
