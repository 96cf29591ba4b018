"""Hashes of the pieces of many words at once, with no Python string for a piece.

A piece's hash is the polynomial of its code points, modulo 2^64. Models store these hashes, so the
function is part of their format.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BASE = 0x9E3779B97F4A7C15  # odd, and so has an inverse
_INVERSE = pow(BASE, -1, 2**64)
LONGEST_WORD = 64  # characters that are looked at; anything longer is no word
ALPHABETIC, IDEOGRAPHIC = range(3, 7), range(1, 4)  # the lengths of n-grams
_FIRST_IDEOGRAPH = 0x2E80  # Chinese, and from there on Japanese and Korean


class Pieces(NamedTuple):
    words: np.ndarray  # the index of the word that each is from, ascending
    hashes: np.ndarray
    starts: np.ndarray  # in `Spellings.text`
    stops: np.ndarray


class Spellings:
    """Words end to end, each between two spaces, which mark its edges for its n-grams."""

    def __init__(self, words: Sequence[str]) -> None:
        padded = [f" {word[:LONGEST_WORD]} " for word in words]
        self.text = "".join(padded)
        self._codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4")
        sizes = np.fromiter(map(len, padded), np.intp, len(padded))
        self._word_at = np.repeat(np.arange(len(padded)), sizes)
        self._stops = np.cumsum(sizes)
        self._starts = self._stops - sizes
        self._sums = _running(self._codes * _powers(BASE, len(self._codes)))
        self._shifts = _powers(_INVERSE, len(self._codes))
        self._ideographs = _running((self._codes >= _FIRST_IDEOGRAPH).astype(np.uint64))

    def ideographs(self) -> np.ndarray:
        """How many each word has."""
        return np.asarray(self._ideographs[self._stops] - self._ideographs[self._starts], np.intp)

    def ngrams(self, lengths: Sequence[int] | None = None) -> Pieces:
        """By default, short ones where they have an ideograph, which means much by itself."""
        tried = np.array(lengths or range(IDEOGRAPHIC.start, ALPHABETIC.stop))
        room = self._stops[self._word_at] - np.arange(len(self._codes))
        is_wanted = (tried <= room[:, None]) & ((tried > 1) | (self._codes != ord(" "))[:, None])
        if lengths is None:
            for column, length in enumerate(tried):
                has_ideograph = self._ideographs[length:] > self._ideographs[:-length]
                fits = np.where(has_ideograph, length in IDEOGRAPHIC, length in ALPHABETIC)
                is_wanted[: len(fits), column] &= fits
        starts, columns = np.nonzero(is_wanted)
        stops = starts + tried[columns]
        return Pieces(self._word_at[starts], self._hashes(starts, stops), starts, stops)

    def deletions(self) -> tuple[np.ndarray, np.ndarray]:
        """Words and hashes: of each word whole, then of each without any one of its characters.

        Two words have one of these in common if a character was added, dropped, replaced or moved.
        """
        is_inner = np.ones(len(self._codes), bool)
        is_inner[self._starts] = is_inner[self._stops - 1] = False
        places = np.flatnonzero(is_inner)
        words = self._word_at[places]
        starts, stops = self._starts[words], self._stops[words]
        after = (self._sums[stops] - self._sums[places + 1]) * np.uint64(_INVERSE)
        shortened = (self._sums[places] - self._sums[starts] + after) * self._shifts[starts]
        whole = self._hashes(self._starts, self._stops)
        return np.append(np.arange(len(whole)), words), np.append(whole, shortened)

    def _hashes(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        return np.asarray((self._sums[stops] - self._sums[starts]) * self._shifts[starts])


def _powers(base: int, count: int) -> np.ndarray:
    """The first to the `count`th."""
    return np.full(count, base, np.uint64).cumprod()


def _running(values: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(values, include_initial=True)
