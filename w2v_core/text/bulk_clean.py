"""Cleans many paragraphs at once, with the results of `Cleaner`.

Most paragraphs need no more than another spelling of some characters, and single spaces. A table,
filled in by asking the normaliser, does that for all of them. The few that hold anything else go
through the rules one by one.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from w2v_core.config import Settings
from w2v_core.text.arrow_text import with_rows
from w2v_core.text.clean import LOST_MARKS, MISREAD_STARTS, REMOVALS, Cleaner
from w2v_core.text.normalize import Normalizer
from w2v_core.text.utf8 import NEWLINE, SPACE, is_between, occurrences, strings_at

FEWEST_CHARACTERS = 2000  # with less, the calls to NumPy cost more than they save
# The table's entries that are not characters.
NEEDS_RULES, NOT_LOOKED_UP = 0, 0xFFFF
_HANGUL_JAMO = range(0x1100, 0x1200)


class BulkCleaner(Cleaner):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._spellings = _spellings(settings.fold_width, settings.fold_case)
        self._hints = [hint for rule in self._removals for hint in REMOVALS[rule]]
        self._converts_words = settings.opencc != "none"  # which no table of characters can

    def all(self, paragraphs: Sequence[str]) -> pa.StringArray:
        text = "\n".join([*paragraphs, ""])
        if self._converts_words or len(text) < FEWEST_CHARACTERS:
            return self._one_by_one(paragraphs)
        codes = self._spellings.of(np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2"))
        data = np.frombuffer(str(_single_spaced(codes).data, "utf-16-le").encode(), np.uint8)

        ends = occurrences(data, "\n")
        if len(ends) > len(paragraphs):  # one has a newline of its own
            return self._one_by_one(paragraphs)
        cleaned = strings_at(data[data != NEWLINE], np.append(0, ends - np.arange(len(ends))))

        def rows_with(hint: str) -> list[int]:
            return list(np.unique(np.searchsorted(ends, occurrences(data, hint))).tolist())

        redone = {row: self(paragraphs[row]) for row in rows_with(chr(NEEDS_RULES))}
        for row in {row for hint in self._hints for row in rows_with(hint)} - redone.keys():
            redone[row] = self._strip(cleaned[row].as_py())
        return with_rows(cleaned, redone)

    def _one_by_one(self, paragraphs: Sequence[str]) -> pa.StringArray:
        return pa.array(map(self, paragraphs), pa.string())


class _Spellings:
    """The normal form of each character, where that is one character whatever stands beside it."""

    def __init__(self, normalize: Normalizer) -> None:
        self._normalize, self._table = normalize, np.full(2**16, NOT_LOOKED_UP, np.uint16)
        self._table[NEWLINE] = NEWLINE

    def of(self, codes: np.ndarray) -> np.ndarray:
        normal = self._table.take(codes)
        if normal.max() == NOT_LOOKED_UP:
            for code in np.unique(codes[normal == NOT_LOOKED_UP]).tolist():
                self._table[code] = self._look_up(chr(code))
            normal = self._table.take(codes)
        may_be_misread = is_between(codes[:-1], *map(ord, MISREAD_STARTS)) & (codes[1:] > 0x7F)
        normal[:-1][may_be_misread] = NEEDS_RULES
        return normal

    def _look_up(self, char: str) -> int:
        if char.isspace():
            return SPACE
        normal = self._normalize(f"0{char}0")[1:-1]
        if len(normal) != 1 or ord(normal) >= NOT_LOOKED_UP or char in LOST_MARKS:
            return NEEDS_RULES
        # A capital sigma has one small form at the end of a word, and another within it.
        is_sigma = normal == "σ" != char
        return NEEDS_RULES if is_sigma or any(map(_leans_on_others, char + normal)) else ord(normal)


@cache
def _spellings(fold_width: bool, fold_case: bool) -> _Spellings:
    return _Spellings(Normalizer(Settings(fold_width=fold_width, fold_case=fold_case)))


def _leans_on_others(char: str) -> bool:
    """Marks and jamo combine with what precedes them, a control may start a colour code, and a
    surrogate is half of a character.
    """
    return unicodedata.category(char)[0] in "MC" or ord(char) in _HANGUL_JAMO


def _single_spaced(codes: np.ndarray) -> np.ndarray:
    """Without spaces that follow another, or that start or end a line. A newline ends the text."""
    is_extra = (codes == SPACE) & np.roll((codes == SPACE) | (codes == NEWLINE), 1)
    codes = codes[~is_extra] if is_extra.any() else codes
    is_extra = (codes == SPACE) & np.roll(codes == NEWLINE, -1)
    return codes[~is_extra] if is_extra.any() else codes
