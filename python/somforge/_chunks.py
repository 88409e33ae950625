"""A data set that is read as a sequence of chunks."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from somforge._data.names import FeatureNames, unwrap_rows

SINGLE_PASS_MESSAGE = (
    "this function needs several passes over X, but an iterator yields its chunks only once: use "
    "Chunks(make_iterator) with a function that returns a new iterator, or an IncrementalTrainer"
)


class Chunks:
    """A data set that is read one chunk at a time, such as the row groups of a Parquet file.

    Parameters
    ----------
    make_iterator : callable or iterable
        A function that returns an iterable of chunks. It is called once per pass, and must yield
        the same rows each time. A list of chunks is also accepted, and so is an iterator if the
        function that reads it makes one pass. A chunk is an array, a data frame or a sparse
        matrix, and may be empty. Labeled columns are matched by name in each chunk.
    weighted : bool, default=False
        Whether each item is a pair ``(chunk, sample_weight)``.

    Examples
    --------
    >>> import numpy as np
    >>> import somforge as sf
    >>> X = np.random.default_rng(0).random((1000, 3))
    >>> chunks = sf.Chunks(lambda: (X[start : start + 100] for start in range(0, 1000, 100)))
    >>> som = sf.train(chunks, sf.Grid(4, 4))
    >>> som.predict(chunks).shape
    (1000,)
    """

    def __init__(
        self,
        make_iterator: Callable[[], Iterable[Any]] | Iterable[Any],
        *,
        weighted: bool = False,
    ) -> None:
        if not callable(make_iterator) and not isinstance(make_iterator, Iterable):
            raise TypeError(
                f"make_iterator must be a function that returns the chunks, not {make_iterator!r}"
            )
        self._make_iterator = make_iterator
        self._weighted = weighted
        self._one_shot = isinstance(make_iterator, Iterator)
        # Empty until a pass is opened, and then the column names.
        self._names: list[FeatureNames | None] = []
        # The pass that `column_names` opened. The next reader continues it, so no chunk is lost.
        self._opened: list[Iterator[tuple[Any, Any]]] = []

    @property
    def column_names(self) -> FeatureNames | None:
        """The column names of the first chunk that has rows, or None if it has no names."""
        if not self._names:
            self._opened.append(self._open_pass())
        return self._names[0]

    def _open_pass(self) -> Iterator[tuple[Any, Any]]:
        """Return an iterator of (chunk, sample_weight or None)."""
        if self._opened:
            return self._opened.pop()
        if self._one_shot and self._names:
            raise ValueError(SINGLE_PASS_MESSAGE)
        items = self._make_iterator() if callable(self._make_iterator) else self._make_iterator
        pairs = map(self._split_weights, items)
        leading_pairs = []
        for pair in pairs:
            leading_pairs.append(pair)
            if not is_empty_chunk(pair[0]):
                break
        if not leading_pairs:
            raise ValueError(f"X has no chunks{': ' + SINGLE_PASS_MESSAGE if self._names else ''}")
        self._names = [unwrap_rows(leading_pairs[-1][0]).names]
        # An exhausted list iterator releases the list, and with it the leading chunks.
        return chain(iter(leading_pairs), pairs)

    def _split_weights(self, item: Any) -> tuple[Any, Any]:
        if not self._weighted:
            return item, None
        if not isinstance(item, tuple) or len(item) != 2:
            raise TypeError(
                f"a weighted chunk must be a pair (rows, weights), not {type(item).__name__}"
            )
        return item

    def __repr__(self) -> str:
        return f"Chunks({self._make_iterator!r}, weighted={self._weighted})"


def is_empty_chunk(chunk: Any) -> bool:
    """Return whether `chunk` has no rows. Its width and dtype are then ignored, so [] is valid."""
    values = unwrap_rows(chunk).values
    if isinstance(values, list | tuple):
        return not values
    row_count = next(iter(getattr(values, "shape", ())), None)
    return isinstance(row_count, int) and row_count == 0
