"""Matches the words of a benchmark file to rows."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from w2v_core.errors import UserError
from w2v_core.vectors.search import NO_ROW
from w2v_core.vectors.table import VectorTable


class Lexicon:
    """The first `limit` keys, as text. Of those that differ only in case, the first counts."""

    def __init__(self, table: VectorTable, limit: int | None, ignore_case: bool) -> None:
        if limit is not None and limit < 1:
            raise UserError(f"The restricted vocabulary must have at least 1 word, not {limit}.")
        self.fold = str.upper if ignore_case else str  # gensim reports questions in upper case
        self.vectors = table.vectors[:limit]
        self._normalized = table.normalized
        self._rows: dict[str, int] = {}
        spellings = enumerate(self.fold(str(key)) for key in table.index_to_key[:limit])
        # For each row, the row that stands for it.
        self.canonical = np.array([self._rows.setdefault(s, row) for row, s in spellings], np.intp)

    def rows(self, words: Iterable[str]) -> np.ndarray:
        """The row of each word, or NO_ROW."""
        return np.fromiter(map(cache(self._row), words), np.intp)

    def _row(self, word: str) -> int:
        row = self._rows.get(self.fold(word))
        return self._rows.get(self.fold(self._normalized(word)), NO_ROW) if row is None else row
