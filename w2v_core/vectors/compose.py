"""A vector for a word that has none, from its characters."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from w2v_core.vectors.geometry import unit
from w2v_core.vectors.misspellings import Misspellings
from w2v_core.vectors.subwords import Subwords
from w2v_core.vectors.table import VectorTable

MOST_FITTED = 500_000  # n-grams, for vectors that came without any


class Composed(NamedTuple):
    """A word's own vector, or one that stands in for it.

    Attributes:
        vector: The vector.
        pieces: What it was composed from: the keys that the word may be a misspelling of, then its
            longest known n-grams. None for a word's own vector.
    """

    vector: np.ndarray
    pieces: tuple[str, ...]

    @property
    def is_composed(self) -> bool:
        """Whether the word has no vector of its own."""
        return bool(self.pieces)


def compose(table: VectorTable, word: str) -> Composed | None:
    """The sum of a word's n-grams, drawn towards any key that it may be a misspelling of.

    Args:
        table: The known words. If they have no subwords, the first call fits some to them.
        word: The word to compose.

    Returns:
        None if nothing in the word is known.
    """
    composer = _composers.get(table)
    if composer is None or composer.norms is not table.fill_norms():  # the vectors have changed
        composer = _composers[table] = _Composer(table)
    return composer(table, table.normalized(word))


class _Composer:
    def __init__(self, table: VectorTable) -> None:
        self.norms, self._rows = table.fill_norms(), table.rows_by_count()
        self._words = [str(table.index_to_key[row]) for row in self._rows]
        self._misspellings = Misspellings(self._words)
        self._length = float(np.median(self.norms)) if len(table) else 0.0
        self._subwords = table.subwords or self._fitted(table)

    def _fitted(self, table: VectorTable) -> Subwords:
        counts = np.zeros(len(table)) if table.counts is None else table.counts
        return Subwords.fit(list(map(str, table.index_to_key)), table.vectors, counts, MOST_FITTED)

    def __call__(self, table: VectorTable, word: str) -> Composed | None:
        ngrams, (ranks, odds) = self._subwords.known_pieces(word), self._misspellings.of(word)
        if not (ngrams or len(ranks)):
            return None
        mean = self._subwords.mean
        spread = np.sqrt(max(1 - mean @ mean, 0))  # of unit vectors around their mean
        spelt = mean + spread * unit(self._subwords.predict([word])[0])
        direction = unit(bool(ngrams) * spelt + odds @ unit(table.vectors[self._rows[ranks]]))
        meant = [self._words[rank] for rank in ranks[(odds >= 1) | (not ngrams)]]
        vector = (self._length * direction).astype(
            np.promote_types(table.vectors.dtype, np.float32)
        )
        return Composed(vector, tuple(dict.fromkeys(meant + ngrams)))


_composers = WeakKeyDictionary[VectorTable, _Composer]()
