"""Finds the keys that are one slip away from a word: a character added, lost, wrong or moved."""

from collections.abc import Sequence

import numpy as np

from w2v_core.vectors.spelling import Spellings

SEARCHED = 200_000  # most frequent keys; it is those that people misspell
# The odds that a word is a slip for a key, and no word in its own right, fall with the key's rank.
# They grow with each letter, since long words seldom come that close by chance.
ODDS_PER_LETTER = 4.0
LETTERS_PER_IDEOGRAPH = 2.5


class Misspellings:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` go by falling count."""
        ranks, hashes = Spellings(words[:SEARCHED]).deletions()
        order = np.argsort(hashes)
        self._ranks, self._hashes = ranks[order], hashes[order]

    def of(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        """The ranks of the keys that may have been meant, ascending, and the odds of each."""
        spelling = Spellings([word])
        _, hashes = spelling.deletions()
        firsts, stops = (np.searchsorted(self._hashes, hashes, side) for side in ("left", "right"))
        ranks = np.unique(
            np.concatenate([self._ranks[a:b] for a, b in zip(firsts, stops, strict=True)])
        )
        letters = len(hashes) - 1 + (LETTERS_PER_IDEOGRAPH - 1) * spelling.ideographs()[0]
        if len(word) < 3:  # too little of it is left after one slip
            ranks = ranks[:0]
        return ranks, ODDS_PER_LETTER ** min(letters, 20) / (ranks + 1)
