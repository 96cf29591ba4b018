"""A vector for each character n-gram, such that a word's n-grams add up to about its own vector.

fastText learns these while it trains, at twenty times the work for each token. Here they are fitted
to the finished vectors, which takes time for each word of the vocabulary and none for a token.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from w2v_core.vectors.geometry import unit
from w2v_core.vectors.spelling import Pieces, Spellings

FITTED_WORDS = 300_000  # the most frequent; it bounds the memory, and rarer words teach little
# An n-gram of one word alone can only repeat that word, which is worth its room if words are few.
FEW_WORDS = 1000
HALF_TRUSTED = 50  # occurrences, at which a word counts half as much as a frequent one


def assumed_counts(counts: np.ndarray) -> np.ndarray:
    """A word that the corpus lacks has come with its vector, which is then taken to be sound."""
    return np.where(counts > 0, counts, HALF_TRUSTED)


@dataclass(frozen=True)
class Subwords:
    hashes: np.ndarray  # of the n-grams, ascending. The first is 0, for what all words share
    vectors: np.ndarray  # float16
    lengths: Sequence[int] | None = None  # of the n-grams, unless they go by the script

    @classmethod
    def fit(
        cls, words: Sequence[str], vectors: np.ndarray, counts: np.ndarray, most: int | None = None,
        lengths: Sequence[int] | None = None,
    ) -> Self:  # fmt: skip
        """By default, there are at `most` as many n-grams as fit in the bytes of `vectors`."""
        from w2v_core.vectors.ridge import solve  # loads Numba, which queries do without

        size = vectors.shape[1]
        most = most or len(words) * 4 * size // (2 * size + 8)
        counts = assumed_counts(counts)
        rows = np.argsort(-counts, kind="stable")[:FITTED_WORDS]
        pieces = Spellings([words[row] for row in rows]).ngrams(lengths)
        hashes = np.append(
            np.uint64(0), _most_shared(pieces, most - 1, 1 if len(rows) < FEW_WORDS else 2)
        )
        fitted = cls(hashes, np.empty((len(hashes), size), np.float16), lengths)
        targets, weights = unit(vectors[rows]), counts[rows] / (counts[rows] + HALF_TRUSTED)
        targets -= (mean := targets.sum(axis=0, dtype=np.float64) / max(len(rows), 1))
        solve(*fitted._features(pieces, len(rows)), targets, weights, fitted.vectors)
        fitted.vectors[0] = mean
        return fitted

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self.vectors[0], np.float32)

    def widened(self) -> Self:
        """In float32, for many calls of `predict`, which would each convert their own rows."""
        return replace(self, vectors=self.vectors.astype(np.float32))

    def transformed(self, matrix: np.ndarray) -> Self:
        return replace(self, vectors=(self.vectors @ matrix).astype(np.float16))

    def predict(self, words: Sequence[str]) -> np.ndarray:
        """How each word's unit vector differs from the mean, as far as its spelling tells."""
        from scipy.sparse import csr_array

        offsets, rows, scales = self._features(Spellings(words).ngrams(self.lengths), len(words))
        vectors = self.vectors
        if vectors.dtype != np.float32 and len(rows) < len(vectors):  # convert only what is used
            vectors, rows = vectors[rows], np.arange(len(rows))
        ones = csr_array(
            (np.ones(len(rows), np.float32), rows, offsets), (len(words), len(vectors))
        )
        return np.asarray(ones @ vectors.astype(np.float32, copy=False) * scales[:, None])

    def known_pieces(self, word: str) -> list[str]:
        """The word's n-grams that have a vector, and lie within no longer one that has."""
        spellings, found, reached = Spellings([word]), [], 0
        pieces = spellings.ngrams(self.lengths)
        is_known = self._rows(pieces.hashes) > 0
        longest = dict(zip(pieces.starts[is_known], pieces.stops[is_known], strict=True))
        for start, stop in longest.items():
            if stop > reached:
                found.append(spellings.text[start : (reached := stop)].strip())
        return found

    def _rows(self, hashes: np.ndarray) -> np.ndarray:
        """0 for an unknown n-gram."""
        # Searching in about their order is several times faster, and so is `sort` than `argsort`.
        order = np.sort(hashes.view(np.int64) >> 32 << 32 | np.arange(len(hashes))) & 0xFFFFFFFF
        rows = np.empty_like(order)
        rows[order] = np.searchsorted(self.hashes, hashes[order], side="right") - 1
        return np.where(self.hashes[rows] == hashes, rows, 0)

    def _features(self, pieces: Pieces, words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The offset of each word's rows, those rows, and what to scale the word's sum by."""
        rows = self._rows(pieces.hashes)
        offsets = np.searchsorted(pieces.words[rows > 0], np.arange(words + 1))
        scales = np.bincount(pieces.words, minlength=words).clip(1) ** -0.5
        return offsets, rows[rows > 0].astype(np.uint32), scales.astype(np.float32)


def _most_shared(pieces: Pieces, most: int, least: int) -> np.ndarray:
    """The n-grams that occur `least` times. A character counts once more, for its own meaning."""
    hashes, counts = np.unique(pieces.hashes, return_counts=True)
    characters = np.flatnonzero(pieces.stops - pieces.starts == 1)
    counts += np.isin(hashes, np.unique(pieces.hashes[characters]), assume_unique=True)
    best = np.argsort(-counts, kind="stable")[: max(most, 0)]
    return np.sort(hashes[best[(counts[best] >= least) & (hashes[best] > 0)]])
